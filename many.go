package holdfast

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/outside"
	"holdfast/internal/runfolder"
	"holdfast/internal/schedule"
)

// RunOptions steer a run over many queries. The zero value schedules them on all
// cores and keeps nothing on disk.
type RunOptions struct {
	// Options hold for each query, except that Workers and Memory are shared by all
	// and Progress is not used. Timeout counts only the time in which a query runs,
	// and takes the place of the time-outs in a list of instances.
	Options
	Scheduler Scheduler
	// Outside, if its Path is set, decides the queries in place of our own engine.
	Outside Outside
	// Folder, if set, records each answer durably before it is reported. A run
	// resumes what the folder holds: it reports those answers first, and solves again
	// only errors, and time-outs that now have more time.
	Folder string
	// Proofs writes the proof of each query to the folder, as proofs/INDEX.proof.
	Proofs bool
	// Shard restricts the run to a share of the queries.
	Shard Shard

	// Report receives each answer once, as it is settled. An error ends the run.
	Report func(*Answer) error
	// Watch receives the counts so far, about ten times a second.
	Watch func(Summary)
	// Note receives remarks for the user, such as how the data were read. No two
	// calls of Report, Watch and Note overlap.
	Note func(string)
}

// A Scheduler holds the settings of the parallel framework. None needs to be set.
type Scheduler struct {
	// Mode is "sch" (the default), "seq", "par", "spar" or "spo".
	Mode string
	// Parts is the number of sub-queries that "spar" and "spo" make of a query, and
	// MaxParts caps their total in "spo".
	Parts, MaxParts int
	// SplitOn is "input" or "relu", and Score ranks those targets: "width", "gradient",
	// "babsr", "fsb" or "polarity".
	SplitOn, Score string
	// Slice is the first time slice, after which a task makes way for easier ones.
	Slice time.Duration
	// A worker's load is Alpha times its use of a core plus Beta times how full its
	// queue is. It gets no work while that is above MaxLoad.
	Alpha, Beta, MaxLoad float64
}

// Outside names a verifier that follows the script interface of VNN-COMP. Its
// counterexamples are replayed, and its Unsat is taken on trust.
type Outside struct {
	// Path is its run_instance.sh, or the folder that holds it.
	Path string
	// Category is the benchmark's name, by which many verifiers choose their settings.
	Category string
	// Prepare runs its prepare_instance.sh before each query. Read that script first:
	// several well-known ones kill every Python process of the user.
	Prepare bool
}

// A Shard is the queries whose index leaves the remainder Index when divided by
// Count. The zero value is all of them.
type Shard struct{ Index, Count int }

// ParseShard reads "I/N", where I counts from 0.
func ParseShard(text string) (Shard, error) {
	index, count, _ := strings.Cut(text, "/")
	i, badIndex := strconv.Atoi(index)
	n, badCount := strconv.Atoi(count)
	if badIndex != nil || badCount != nil || i < 0 || i >= n {
		return Shard{}, errors.New("expected I/N with I from 0 to N-1, such as 0/4")
	}
	return Shard{i, n}, nil
}

// config checks the options, and returns them in the scheduler's terms.
func (o *RunOptions) config() (schedule.Config, error) {
	s := o.Scheduler
	mode, err := schedule.ParseMode(s.Mode)
	if err != nil {
		return schedule.Config{}, err
	}
	c := schedule.Config{
		Mode: mode, Workers: o.workers(), Memory: cmp.Or(max(o.Memory, 0), DefaultMemory()),
		Cut: schedule.Cut{Parts: s.Parts, On: s.SplitOn, Score: s.Score}, MaxParts: s.MaxParts,
		Slice: s.Slice, Alpha: s.Alpha, Beta: s.Beta, MaxLoad: s.MaxLoad,
	}
	_, err = new(Property).arithmetic(o.Arithmetic)
	if o.Shard != (Shard{}) && (o.Shard.Index < 0 || o.Shard.Index >= o.Shard.Count) {
		err = fmt.Errorf("there is no shard %d of %d; they count from 0", o.Shard.Index, o.Shard.Count)
	}
	if o.Proofs && (o.Folder == "" || o.Outside.Path != "" || mode == schedule.Spar || mode == schedule.Spo) {
		err = errors.New("--proofs needs --out and our own engine on whole queries: no --verifier, and no --mode spar or spo")
	}
	if o.Cluster != nil && (mode != schedule.Sch || o.Outside != Outside{}) {
		err = errors.New("with --server, --mode and --verifier are the workers' own: give them to holdfast worker")
	}
	return c, cmp.Or(err, s.check(mode), o.check())
}

// maxParts is far more sub-queries than any machine has cores.
const maxParts = 1 << 16

func (s Scheduler) check(mode schedule.Mode) error {
	switch lowest := min(s.Alpha, s.Beta, s.MaxLoad); {
	case !(lowest >= 0) || math.IsInf(s.Alpha+s.Beta, 0) || s.Slice < 0:
		return errors.New("--alpha, --beta, --max-load and --slice must be finite and not negative")
	case min(s.Parts, s.MaxParts) < 0 || max(s.Parts, s.MaxParts) > maxParts:
		return fmt.Errorf("--parts and --max-parts must be from 1 to %d", maxParts)
	case !slices.Contains([]string{"", "input", "relu"}, s.SplitOn):
		return fmt.Errorf("cannot split on %q; choose input or relu", s.SplitOn)
	case !slices.Contains([]string{"", "width", "gradient", "babsr", "fsb", "polarity"}, s.Score):
		return fmt.Errorf("unknown score %q; choose width, gradient, babsr, fsb or polarity", s.Score)
	case s.SplitOn == "input" && s.Score == "polarity":
		return errors.New("polarity ranks ReLUs, not inputs; use --split relu or another score")
	case mode != schedule.Spar && mode != schedule.Spo && (s.Parts+s.MaxParts > 0 || s.SplitOn+s.Score != ""):
		return fmt.Errorf("mode %v splits no query, so --parts, --max-parts, --split and --score need --mode spar or spo", mode)
	}
	return nil
}

// verifier opens the outside verifier, or returns nil if there is none.
func (o *RunOptions) verifier() (*outside.Verifier, error) {
	switch {
	case o.Outside == Outside{}:
		return nil, nil
	case o.Outside.Path == "":
		return nil, errors.New("--category and --prepare need --verifier")
	case o.Scheduler.SplitOn == "relu" || o.Scheduler.Score == "polarity":
		return nil, errors.New("VNN-LIB cannot tell an outside verifier of a split ReLU; use --split input")
	case o.Arithmetic == Float32 || o.Engine != "" || o.NoAttack:
		return nil, errors.New("--arithmetic float32, --engine and --attack steer our own engine, and cannot go with --verifier")
	}
	return outside.Open(o.Outside.Path, o.Outside.Category, o.Outside.Prepare)
}

// manifest describes a run, with the settings that could change its verdicts.
func (o *RunOptions) manifest(c schedule.Config, v *outside.Verifier, s *survey) runfolder.Manifest {
	settings := map[string]string{"arithmetic": string(o.Arithmetic), "engine": o.Engine, "category": o.Outside.Category}
	if o.NoAttack {
		settings["attack"] = "false"
	}
	if o.Proofs {
		settings["proofs"] = "true"
	}
	if v != nil {
		settings["verifier"] = v.Script
	}
	m := s.manifest
	m.Settings = withoutEmpty(m.Settings, settings)
	m.Shard, m.Mode, m.Workers, m.Timeout = runfolder.Shard(o.Shard), c.Mode.String(), c.Cores(), max(o.Timeout, 0).Seconds()
	return m
}

func withoutEmpty(all ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, settings := range all {
		for name, value := range settings {
			if value != "" {
				merged[name] = value
			}
		}
	}
	return merged
}

func (o *RunOptions) note(format string, args ...any) {
	if o.Note != nil {
		o.Note(fmt.Sprintf(format, args...))
	}
}
