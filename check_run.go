package holdfast

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"holdfast/internal/format/source"
	"holdfast/internal/runfolder"
)

// CheckRun checks the proof of each sat and unsat in a folder that RunOptions.Proofs
// filled, against the files that the run names. Report receives each outcome as Check
// returns it, and its error ends the check.
func CheckRun(ctx context.Context, dir string, o Options, report func(index int, c *Checked, err error) error) (err error) {
	defer rescue(&err)
	run, err := runfolder.Read(dir)
	if err != nil {
		return err
	}
	if run.Manifest.Settings["proofs"] == "" {
		return source.Errorf(dir, 0, "this run kept no proofs; make it with --proofs")
	}
	s, err := reopen(run)
	if err != nil {
		return err
	}
	if o.Arithmetic == "" {
		o.Arithmetic = Arithmetic(run.Manifest.Settings["arithmetic"])
	}
	for _, result := range run.Results {
		if result.Verdict != runfolder.Sat && result.Verdict != runfolder.Unsat {
			continue
		}
		path := filepath.Join(dir, runfolder.ProofFile(result.Index))
		c, err := checkResult(ctx, s, result, path, o)
		if err := errors.Join(report(result.Index, c, err), ctx.Err()); err != nil {
			return err
		}
	}
	return nil
}

func checkResult(ctx context.Context, s *survey, result runfolder.Result, path string, o Options) (*Checked, error) {
	if result.Index >= s.manifest.Total {
		return nil, &RefusedError{path, "the run has no such query"}
	}
	p, err := s.question(result.Index).pose()
	if err != nil {
		return nil, err
	}
	if p == nil {
		return nil, &RefusedError{path, "the sample is misclassified"}
	}
	c, err := CheckNetworks(ctx, p.networks, p.property, path, o)
	if err == nil && string(c.Verdict) != result.Verdict {
		return nil, &RefusedError{path, fmt.Sprintf("it shows %s, but the run recorded %s", c.Verdict, result.Verdict)}
	}
	return c, err
}
