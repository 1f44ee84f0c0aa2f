package schedule

import (
	"context"
	"time"
)

// A ledger collects the outcomes of one query's parts, and keeps its clock.
type ledger struct {
	Query
	ctx context.Context
	// parts counts the pieces of the query, and open those without an outcome.
	parts, open int
	outcome     Outcome
	// closed says that no part may start any more: the query is settled or has timed out.
	closed, settled bool

	running int // parts that have a worker
	since   time.Time
	ran     time.Duration // up to since
}

// collect adds one part's outcome, and reports whether that settles the query: all
// parts must be unsat for it to be, but one counterexample is enough.
func (q *ledger) collect(o Outcome) bool {
	if q.settled {
		return false
	}
	total := q.outcome.Subproblems + o.Subproblems
	if o.Verdict > q.outcome.Verdict {
		q.outcome = o
	}
	q.outcome.Subproblems = total
	q.open--
	q.settled = q.open == 0 || o.Verdict == Sat
	return q.settled
}

// tick changes by delta the number of parts that run.
func (q *ledger) tick(now time.Time, delta int) {
	q.ran, q.since = q.elapsed(now), now
	q.running += delta
}

func (q *ledger) elapsed(now time.Time) time.Duration {
	if q.running == 0 {
		return q.ran
	}
	return q.ran + now.Sub(q.since)
}

// remaining returns what is left of the time-out, or zero if there is none.
func (q *ledger) remaining(now time.Time) time.Duration {
	if q.Timeout == 0 {
		return 0
	}
	return max(q.Timeout-q.elapsed(now), 1)
}

// deadline returns when a running query times out, or zero if it never will.
func (q *ledger) deadline() time.Time {
	if q.Timeout == 0 || q.closed {
		return time.Time{}
	}
	return q.since.Add(q.Timeout - q.ran)
}

const (
	// firstSlice is H_TO for an elastic job. Suspending costs it little more than
	// its caches, and most easy queries take less than this.
	firstSlice = 25 * time.Millisecond
	// sliceGrowth is how much longer each slice is than the last, up to maxLevel.
	sliceGrowth, maxLevel = 4, 8
	// A job that loses its work when it is stopped gets rigidShare of its time-out
	// first, but at least rigidSlice, which covers a slow start.
	rigidShare, rigidSlice = 8, 5 * time.Second
)

// slice returns the length of a task's next time slice, or zero if it is to run to
// the end.
func slice(t *task, c *Config, remaining time.Duration) time.Duration {
	if !c.Mode.scheduled() || t.cut.Parts != 0 {
		return 0
	}
	first, elastic := c.Slice, t.job.Elastic()
	switch {
	case first != 0:
	case elastic:
		first = firstSlice
	default:
		first = max(t.query.Timeout/rigidShare, rigidSlice)
	}
	length := first
	for range min(t.level, maxLevel) {
		length = min(length, 24*time.Hour) * sliceGrowth
	}
	// Stopping is of no use to a job that would then have less time than it has had.
	if !elastic && remaining != 0 && length > remaining/2 {
		return 0
	}
	return length
}
