// Package schedule runs many queries on one machine's cores. It is a master and
// its workers, built from five modules that know little of each other:
//
//	split.go       splitting: S(N, λ), under the cap H_TL
//	monitor.go     monitoring: each worker's load L = α·C + β·Q, and memory
//	distribute.go  distribution: which worker gets which task
//	verify.go      verification: any Job, and how it is started, paused and ended
//	collect.go     collection: one verdict from a query's parts, and H_TO
//
// A task is a query or one part of it. The master (master.go, enforce.go) is one goroutine
// that owns all of this state, so none of it is locked. It wakes when a task ends
// or a time slice does, and never waits for a job, the source or the disk.
package schedule

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A Query is a job with its place in the run.
type Query struct {
	Index int
	// Timeout limits the time during which any part of the query runs. Time spent
	// waiting or suspended does not count. Zero means no limit.
	Timeout time.Duration
	Job     Job
}

// A Result is the outcome of a whole query.
type Result struct {
	Query Query
	Outcome
	// Ran is the time that counted against the time-out.
	Ran time.Duration
	// At is when the query was settled, counted from the start of the run.
	At time.Duration
	// Parts counts the pieces that it ended in; 1 if it was never split.
	Parts int
}

// A Mode says which modules take part. The zero value is Sch.
type Mode uint8

// The modes.
const (
	Sch  Mode = iota // whole queries, with the scheduler
	Seq              // whole queries, one after another on one core
	Par              // whole queries, each to the next free core
	Spar             // every query split, each part to the next free core
	Spo              // every query split, with the cap and the scheduler
)

var modeNames = []string{"sch", "seq", "par", "spar", "spo"}

func (m Mode) String() string { return modeNames[m] }

// ParseMode returns the mode with this name; the empty name is Sch.
func ParseMode(name string) (Mode, error) {
	i := slices.Index(modeNames, cmp.Or(strings.ToLower(name), "sch"))
	if i < 0 {
		return Sch, fmt.Errorf("unknown mode %q; choose seq, par, sch, spar or spo", name)
	}
	return Mode(i), nil
}

// scheduled modes distribute by load, slice time, and lend idle cores.
func (m Mode) scheduled() bool { return m == Sch || m == Spo }

// A Config steers a run. Each zero field takes its default.
type Config struct {
	Mode Mode
	// Workers is the number of cores; by default, all. Seq uses one.
	Workers int
	// Memory caps the bytes that all tasks hold together; by default there is no cap.
	Memory int64

	// Cut is S(N, λ). By default N is the number of workers, and at least 2.
	Cut Cut
	// MaxParts is H_TL, the most parts that a query may have in Spo; by default 4·N.
	MaxParts int
	// Slice is H_TO, the first time slice of a task. The default depends on the job.
	Slice time.Duration
	// Alpha and Beta weigh the load L = α·C + β·Q; if both are zero, both are ½.
	Alpha, Beta float64
	// MaxLoad is H_load: a worker gets no work while L is above it. By default it is
	// nine tenths of α + β.
	MaxLoad float64

	// Deliver receives results as they are settled: all that gathered while its last
	// call lasted. An error ends the run. Deliver and Observe are called from one
	// goroutine, and the workers go on meanwhile.
	Deliver func([]Result) error
	// Observe receives the monitor's readings.
	Observe func(Reading) error
}

// Cores returns the number of workers that a run will have.
func (c Config) Cores() int {
	if c.Mode == Seq {
		return 1
	}
	return cmp.Or(c.Workers, runtime.GOMAXPROCS(0))
}

func (c Config) withDefaults() Config {
	c.Workers = c.Cores()
	c.Memory = cmp.Or(c.Memory, math.MaxInt64)
	c.Cut.Parts = cmp.Or(c.Cut.Parts, max(c.Workers, 2))
	c.MaxParts = cmp.Or(c.MaxParts, 4*c.Cut.Parts)
	if c.Alpha == 0 && c.Beta == 0 {
		c.Alpha, c.Beta = 0.5, 0.5
	}
	c.MaxLoad = cmp.Or(c.MaxLoad, 0.9*(c.Alpha+c.Beta))
	return c
}

// Run settles every query and delivers each result once. It takes queries only a
// little ahead of the workers, on a goroutine of its own; a source that blocks must
// return when ctx ends. If ctx ends, Run delivers what is settled, ends the other
// jobs without a result, and returns the context's error.
func Run(ctx context.Context, queries iter.Seq[Query], c Config) error {
	c = c.withDefaults()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	out := startDelivery(c, cancel)
	newMaster(ctx, c, feed(ctx, queries, c.Workers), out).run()
	return cmp.Or(out.close(), context.Cause(ctx))
}

// feed reads the source ahead, so that the master need not wait for it.
func feed(ctx context.Context, queries iter.Seq[Query], workers int) <-chan Query {
	const aheadPerWorker = 32
	ch := make(chan Query, aheadPerWorker*workers)
	go func() {
		defer close(ch)
		for q := range queries {
			select {
			case ch <- q:
			case <-ctx.Done():
				return
			}
		}
	}()
	return ch
}
