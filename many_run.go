package holdfast

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"time"

	"holdfast/internal/outside"
	"holdfast/internal/runfolder"
	"holdfast/internal/schedule"
)

// A survey is the questions of one run, which a command such as Batch or Robust asks.
type survey struct {
	// manifest has the command, the total, the inputs and the command's own settings.
	manifest runfolder.Manifest
	// question must be quick, and leave the reading of files to the question's methods.
	question func(index int) question
	// changed, if not nil, says how an earlier result's question is now another.
	changed func(runfolder.Result) string
}

// A question is one query of a survey.
type question interface {
	// timeout is the question's own, or zero.
	timeout() time.Duration
	// pose loads the question. It returns nil if there is nothing to solve, and
	// describe then gives the verdict.
	pose() (*posed, error)
	// describe adds what the question knows to its result, whose Example is set if the
	// verdict is sat. It is called whether or not pose was, or has returned.
	describe(*runfolder.Result)
}

// A run is a survey under way.
type run struct {
	*survey
	options  *RunOptions
	verifier *outside.Verifier
	// folder is nil if nothing is recorded.
	folder *runfolder.Writer
	// proofPath returns where a query's proof goes, or "" for nowhere.
	proofPath func(index int) string
	start     time.Time
	summary   Summary
}

// conduct answers a survey's questions. It returns the counts so far with any error.
func conduct(ctx context.Context, s *survey, o *RunOptions) (_ Summary, err error) {
	r := &run{survey: s, options: o, start: time.Now()}
	r.proofPath = func(index int) string {
		if !o.Proofs {
			return ""
		}
		return filepath.Join(o.Folder, runfolder.ProofFile(index))
	}
	c, err := o.config()
	if err != nil {
		return Summary{}, err
	}
	if r.verifier, err = o.verifier(); err != nil {
		return Summary{}, err
	}
	m := o.manifest(c, r.verifier, s)
	r.summary.Total = m.Shard.Size(m.Total)
	if o.Folder != "" {
		if r.folder, err = runfolder.Open(o.Folder, m, s.changed); err != nil {
			return Summary{}, err
		}
		defer func() { err = cmp.Or(err, r.folder.Close()) }()
	}
	open, err := r.resume(ctx, m)
	switch {
	case err != nil || len(open) == 0:
	case o.Cluster != nil:
		d := &dispatch{shipper: shipper{link: o.Cluster}, options: &o.Options, proofPath: r.proofPath}
		err = d.run(ctx, r.identity(), r.queries(open), r.deliver, r.watch)
	default:
		c.Deliver, c.Observe = r.deliver, r.observe
		err = schedule.Run(ctx, r.queries(open), c)
	}
	return r.counts(), err
}

// identity is the same for a run and its resumption, and empty if it cannot be resumed.
func (r *run) identity() string {
	if r.folder == nil {
		return ""
	}
	host, _ := os.Hostname()
	return host + ":" + absolute(r.options.Folder)
}

// resume reports the answers that stand, and returns the indices of the other queries.
func (r *run) resume(ctx context.Context, m runfolder.Manifest) (open []int, err error) {
	for index := range m.Total {
		if !m.Shard.Has(index) {
			continue
		}
		var earlier runfolder.Result
		found := false
		if r.folder != nil {
			earlier, found, err = r.folder.Result(index)
		}
		switch {
		case err != nil:
		case !found || !r.stands(earlier):
			open = append(open, index)
		default:
			if earlier.File != "" && r.options.Report != nil {
				earlier.Example, err = r.folder.Counterexample(earlier)
			}
			if err != nil { // the file was deleted or damaged, so find it again
				open, err = append(open, index), nil
				continue
			}
			err = r.report(earlier, true)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return nil, err
		}
	}
	return open, nil
}

// stands reports whether solving a query again could not do better.
func (r *run) stands(earlier runfolder.Result) bool {
	switch earlier.Verdict {
	case runfolder.Error:
		return false
	case runfolder.Timeout:
		limit := r.limit(r.question(earlier.Index)).Seconds()
		return limit != 0 && limit <= earlier.Limit
	}
	return true
}

func (r *run) limit(q question) time.Duration { return cmp.Or(max(r.options.Timeout, 0), q.timeout()) }

func (r *run) queries(indices []int) func(func(schedule.Query) bool) {
	return func(yield func(schedule.Query) bool) {
		for _, index := range indices {
			q := r.question(index)
			if !yield(schedule.Query{Index: index, Timeout: r.limit(q), Job: &job{run: r, index: index, question: q}}) {
				return
			}
		}
	}
}

// deliver records a group of results, and only then reports them.
func (r *run) deliver(group []schedule.Result) error {
	results := make([]runfolder.Result, len(group))
	for i, settled := range group {
		results[i] = r.record(settled)
	}
	if r.folder != nil {
		if err := r.folder.Commit(results); err != nil {
			return err
		}
	}
	for _, result := range results {
		if err := r.report(result, false); err != nil {
			return err
		}
	}
	return nil
}

var recordedVerdicts = [...]string{
	schedule.Unsat: runfolder.Unsat, schedule.Sat: runfolder.Sat, schedule.Timeout: runfolder.Timeout,
	schedule.Unknown: runfolder.Unknown, schedule.Error: runfolder.Error,
}

func (r *run) record(s schedule.Result) runfolder.Result {
	result := runfolder.Result{
		Index: s.Query.Index, Verdict: recordedVerdicts[s.Verdict], Reason: s.Reason, Subproblems: s.Subproblems, Device: cpu,
		Seconds: s.Ran.Seconds(), At: r.clock(s.At), Limit: s.Query.Timeout.Seconds(),
	}
	if s.Parts > 1 {
		result.Parts = s.Parts
	}
	if r.verifier != nil {
		result.Device = "outside"
	}
	found, _ := s.Evidence.(*Result)
	if b, ok := s.Evidence.(*bracketed); ok {
		found = &b.Result
		b.record(&result)
	} else if found != nil && s.Verdict == schedule.Sat {
		result.Example = &runfolder.Counterexample{Input: found.Input, Output: found.Output}
	}
	if found != nil && r.verifier == nil {
		result.Device = found.Device
	}
	if found != nil && len(found.Warnings) > 0 {
		result.Warning = found.Warnings[0]
	}
	s.Query.Job.(*job).question.describe(&result)
	if r.options.Proofs && (s.Verdict == schedule.Unsat || s.Verdict == schedule.Sat) {
		result.Proof = runfolder.ProofFile(result.Index)
	}
	return result
}

// clock returns a time since the scheduler's start as seconds on the run's clock.
func (r *run) clock(at time.Duration) float64 {
	if r.folder == nil {
		return at.Seconds()
	}
	return r.folder.Clock() + at.Seconds()
}

func (r *run) report(result runfolder.Result, resumed bool) error {
	r.summary.add(&result, resumed)
	if r.options.Report == nil {
		return nil
	}
	return r.options.Report(newAnswer(result, resumed, r.manifest.Command == "radius"))
}

func (r *run) watch() {
	if r.options.Watch != nil {
		r.options.Watch(r.counts())
	}
}

func (r *run) observe(reading schedule.Reading) error {
	if r.watch(); r.folder == nil {
		return nil
	}
	load := runfolder.Load{At: r.clock(reading.At), Span: reading.Span.Seconds(), Suspended: reading.Suspended, Bytes: reading.Bytes}
	for _, w := range reading.Workers {
		load.Workers = append(load.Workers, runfolder.WorkerLoad(w))
	}
	return r.folder.Observe(load)
}

func (r *run) counts() Summary {
	r.summary.Elapsed = time.Since(r.start)
	return r.summary
}
