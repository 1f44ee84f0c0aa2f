package schedule

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"holdfast/internal/crew"
)

// A Job is the verification module: a query, or a part of one, together with the
// verifier that decides it. It should hold next to nothing until it is run.
type Job interface {
	// Run decides the job. It returns soon after ctx ends, with the verdict Timeout
	// and whatever it has learnt. It is called again if the scheduler ended it early.
	Run(ctx context.Context, seat *Seat) Outcome
	// Split returns at most cut.Parts jobs that together cover this one, or none if
	// it is better run whole.
	Split(ctx context.Context, cut Cut) ([]Job, error)
	// Elastic reports whether Run works through its seat's crew, so that it can be
	// suspended and lent cores. Any other job loses its work when it is stopped.
	Elastic() bool
}

// A Verdict answers a job. The verdict of a query is the greatest of its parts'.
type Verdict uint8

// The verdicts.
const (
	Unsat Verdict = iota + 1
	Unknown
	Timeout
	Error
	Sat
)

// An Outcome is what a job found.
type Outcome struct {
	Verdict Verdict
	// Reason explains an Unknown or an Error.
	Reason      string
	Subproblems int64
	// Evidence is the job's own, such as a counterexample. It is passed on unread.
	Evidence any
}

// Failure is the outcome of a job that met an error.
func Failure(err error) Outcome { return Outcome{Verdict: Error, Reason: err.Error()} }

// A Seat is a running job's link to the scheduler.
type Seat struct {
	// Memory is the most that the job may hold, in bytes.
	Memory int64
	// Remaining is what is left of the query's time-out; zero if it has none.
	Remaining time.Duration

	crew     *crew.Crew
	pausable atomic.Bool
	usage    atomic.Pointer[func() Usage]
	interim  atomic.Pointer[func() Outcome]
}

// Usage is what a job takes from the machine.
type Usage struct {
	Bytes int64
	// CPU is the processor time spent so far in other processes, and Device the time that a
	// GPU has been busy for it.
	CPU, Device time.Duration
}

// Crew returns the workers of an elastic job. A job calls it once it has loaded
// its files: from then on it may be suspended.
func (s *Seat) Crew() *crew.Crew {
	s.pausable.Store(true)
	return s.crew
}

// Report has the monitor call read, from another goroutine. It must be quick.
func (s *Seat) Report(read func() Usage) { s.usage.Store(&read) }

// Leave gives the scheduler what the job has learnt so far, in case it has to go on without
// the job. It calls outcome from another goroutine.
func (s *Seat) Leave(outcome func() Outcome) { s.interim.Store(&outcome) }

// left returns the outcome of a job that is abandoned.
func (s *Seat) left() Outcome {
	if outcome := s.interim.Load(); outcome != nil {
		return (*outcome)()
	}
	return Outcome{Verdict: Timeout, Reason: "the verifier did not stop when told to"}
}

func (s *Seat) read() Usage {
	if read := s.usage.Load(); read != nil {
		return (*read)()
	}
	return Usage{}
}

// A task is a job with its scheduling state.
type task struct {
	query *ledger
	job   Job
	// level counts the time slices that it has used up.
	level int
	// cut is not zero if the task's next step is to be split.
	cut Cut
	// run is nil until the task starts, and again once it is stopped to start anew.
	run *attempt
}

// An attempt is one call of a job's Run or Split, on its own goroutine.
type attempt struct {
	task   *task
	seat   Seat
	cancel context.CancelFunc
	// worker is nil while the attempt is suspended.
	worker *worker
	// sliceEnd is when its time slice ends, or zero if it runs to the end.
	sliceEnd time.Time
	// giveUp is set when it is told to end. If it has not by then, it is abandoned.
	giveUp time.Time
	// again says that it was ended early, and that its task is to be tried again.
	again bool
	usage Usage

	// The goroutine sets these before it hands the attempt back.
	outcome Outcome
	parts   []Job
}

// These say how long an ended job may take to return before its worker moves on
// without it. The longer time is for jobs that have processes to kill or will be run again.
const (
	shortGrace = 150 * time.Millisecond
	longGrace  = 5 * time.Second
)

// launch starts a task on one core. The attempt comes back on done, unless the
// master has quit.
func launch(t *task, c *Config, remaining time.Duration, done chan<- *attempt, quit <-chan struct{}) *attempt {
	ctx, cancel := context.WithCancel(t.query.ctx)
	a := &attempt{task: t, cancel: cancel}
	a.seat.Memory, a.seat.Remaining, a.seat.crew = c.Memory, remaining, crew.New(1)
	if c.Mode.scheduled() {
		a.seat.crew = crew.New(c.Workers)
		a.seat.crew.SetSize(1)
	}
	job, cut := t.job, t.cut
	go func() {
		a.call(ctx, job, cut)
		cancel()
		select {
		case done <- a:
		case <-quit:
		}
	}()
	return a
}

// call keeps a job's panic to that job.
func (a *attempt) call(ctx context.Context, job Job, cut Cut) {
	defer func() {
		if r := recover(); r != nil {
			a.outcome = Failure(fmt.Errorf("internal error: %v", r))
		}
	}()
	if cut.Parts == 0 {
		if a.outcome = job.Run(ctx, &a.seat); a.outcome.Verdict == 0 {
			a.outcome = Outcome{Verdict: Error, Reason: "the verifier gave no verdict"}
		}
		return
	}
	parts, err := job.Split(ctx, cut)
	switch {
	case ctx.Err() != nil:
		a.outcome.Verdict = Timeout
	case err != nil:
		a.outcome = Failure(err)
	default:
		a.parts = parts
	}
}

// end tells the job to return, whether it is running or suspended.
func (a *attempt) end(now time.Time) {
	if a.ending() {
		return
	}
	a.cancel()
	a.seat.crew.Stop()
	a.giveUp, a.sliceEnd = now.Add(shortGrace), time.Time{}
	if a.again || !a.task.job.Elastic() {
		a.giveUp = now.Add(longGrace)
	}
}

func (a *attempt) ending() bool { return !a.giveUp.IsZero() }

// resize lets the job use n cores; none suspends it.
func (a *attempt) resize(n int) {
	if a.seat.crew.Size() != n {
		a.seat.crew.SetSize(n)
	}
}

// elastic reports whether more cores would help the attempt.
func (a *attempt) elastic() bool {
	return !a.ending() && a.task.cut.Parts == 0 && a.task.job.Elastic()
}
