package schedule

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// unit is the time that one unit of a fake job's work takes on one core. The tests
// run on a simulated clock, so their times are exact on any machine.
const unit = time.Millisecond

// A lab counts what the fake jobs of one run do.
type lab struct {
	mu                            sync.Mutex
	units, runs, alive, peakAlive int
	cuts                          []Cut
}

func (l *lab) note(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// A fake is a verifier that needs a given amount of work for a given verdict.
type fake struct {
	*lab
	work    int
	verdict Verdict
	rigid   bool
	bytes   int64
	// parts, if set, is what Split returns. Otherwise it divides the work evenly,
	// and the last part has the verdict.
	parts []Job
}

func (f fake) Elastic() bool { return !f.rigid }

func (f fake) Run(ctx context.Context, seat *Seat) Outcome {
	f.note(func() { f.runs++; f.alive++; f.peakAlive = max(f.peakAlive, f.alive) })
	defer f.note(func() { f.alive-- })
	seat.Report(func() Usage { return Usage{Bytes: f.bytes} })
	var done atomic.Int64
	step := func() {
		time.Sleep(unit)
		done.Add(1)
		f.note(func() { f.units++ })
	}
	if f.rigid {
		for int(done.Load()) < f.work && ctx.Err() == nil {
			step()
		}
	} else {
		crew := seat.Crew()
		defer crew.StopWith(ctx)()
		crew.Each(f.work, func(int, int) { step() })
	}
	if int(done.Load()) < f.work {
		return Outcome{Verdict: Timeout, Subproblems: done.Load()}
	}
	return Outcome{Verdict: f.verdict, Subproblems: done.Load(), Evidence: f.work}
}

func (f fake) Split(_ context.Context, cut Cut) ([]Job, error) {
	f.note(func() { f.cuts = append(f.cuts, cut) })
	if f.parts != nil {
		return f.parts, nil
	}
	jobs := make([]Job, cut.Parts)
	for i := range jobs {
		part := f
		if part.work = (f.work + i) / cut.Parts; i < cut.Parts-1 {
			part.verdict = Unsat
		}
		jobs[i] = part
	}
	return jobs, nil
}

// A jobFunc is a job that cannot be suspended or split.
type jobFunc func(context.Context, *Seat) Outcome

func (f jobFunc) Run(ctx context.Context, seat *Seat) Outcome { return f(ctx, seat) }
func (jobFunc) Split(context.Context, Cut) ([]Job, error)     { return nil, nil }
func (jobFunc) Elastic() bool                                 { return false }

func (l *lab) jobs(works ...int) []Job {
	jobs := make([]Job, len(works))
	for i, work := range works {
		jobs[i] = fake{lab: l, work: work, verdict: Unsat}
	}
	return jobs
}

func queries(timeout time.Duration, jobs []Job) func(func(Query) bool) {
	return func(yield func(Query) bool) {
		for i, job := range jobs {
			if !yield(Query{i, timeout, job}) {
				return
			}
		}
	}
}

// run returns the results by index, having checked that there is one for each job.
func run(t *testing.T, c Config, timeout time.Duration, jobs ...Job) []Result {
	t.Helper()
	var results []Result
	c.Deliver = func(group []Result) error {
		results = append(results, group...)
		return nil
	}
	if err := Run(t.Context(), queries(timeout, jobs), c); err != nil {
		t.Fatal(err)
	}
	slices.SortFunc(results, func(a, b Result) int { return a.Query.Index - b.Query.Index })
	if len(results) != len(jobs) {
		t.Fatalf("%d results for %d queries", len(results), len(jobs))
	}
	for i, r := range results {
		if r.Query.Index != i {
			t.Fatalf("result %d is for query %d", i, r.Query.Index)
		}
	}
	return results
}

func meanAndLast(results []Result) (mean, last time.Duration) {
	for _, r := range results {
		mean, last = mean+r.At, max(last, r.At)
	}
	return mean / time.Duration(len(results)), last
}

func near(t *testing.T, what string, got, want, slack time.Duration) {
	t.Helper()
	if (got - want).Abs() > slack {
		t.Errorf("%s: %v, want %v ± %v", what, got, want, slack)
	}
}
