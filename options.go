package holdfast

import (
	"cmp"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"holdfast/internal/crew"
	"holdfast/internal/solve"
)

// An Arithmetic is the meaning given to a network's operations.
type Arithmetic string

// The arithmetics.
const (
	// Real is exact arithmetic on the stored weights.
	Real Arithmetic = "real"
	// Float32 makes Unsat hold in IEEE float32 too, in any order of summation, and
	// makes a violation in float32 enough for Sat.
	Float32 Arithmetic = "float32"
)

// Options steer a verification. The zero value is the default strategy on all
// cores, with no time limit.
type Options struct {
	// Timeout, if positive, ends the run as the end of its context does.
	Timeout time.Duration
	// Workers is the number of cores to use; zero means all. With one, a run
	// repeats exactly.
	Workers int
	// Memory caps the bytes that the search holds; zero means DefaultMemory.
	Memory int64
	// NoAttack turns the gradient attack off.
	NoAttack bool
	// Engine names a method in place of the default strategy: one of [Engines], or the
	// three choices of a branch and bound as "ORDER,SPLIT,BOUND".
	Engine string
	// Device is "auto", "cpu", "opencl" or the name of one of [Devices], for Verify, Batch,
	// Robust, Radius and Work. The empty name is "auto", and "opencl" prefers a GPU.
	Device string
	// Arithmetic is by default Real, or Float32 if a VNN-LIB 2.0 property declares it.
	Arithmetic Arithmetic
	// Proof, if set, names the file that the proof is written to, for [Check]. An
	// undecided run leaves a partial one. The network must be piecewise linear.
	Proof string
	// Warm, if set, names an earlier proof, whole or partial, to start from. Reuse, if
	// not nil, does the same in memory: the run starts from what it holds, and refills it.
	Warm  string
	Reuse *Reuse
	// Cluster, if not nil, does the work of Verify, Batch, Robust and Radius.
	Cluster Cluster
	// Progress, if not nil, is called about ten times a second, on the caller's goroutine.
	Progress func(Progress)
}

// Progress is a reading of a run.
type Progress struct {
	Phase string
	// Bound is as in Result.
	Bound float64
	// Open counts the subproblems that wait, and Subproblems those bounded so far.
	Open, Subproblems int64
	Elapsed           time.Duration
}

func (o *Options) workers() int {
	if o.Workers > 0 {
		return o.Workers
	}
	return runtime.GOMAXPROCS(0)
}

// check refuses an engine or a device that there is not.
func (o *Options) check() error {
	_, err := o.offload()
	return cmp.Or(solve.CheckEngine(o.Engine), err)
}

// deadline applies the time limit.
func (o *Options) deadline(ctx context.Context) (context.Context, context.CancelFunc) {
	if o.Timeout > 0 {
		return context.WithTimeout(ctx, o.Timeout)
	}
	return ctx, func() {}
}

// solver returns the engine's options for one run.
func (o *Options) solver(status *solve.Status) solve.Options {
	memory := o.Memory
	if memory <= 0 {
		memory = DefaultMemory()
	}
	return solve.Options{Crew: crew.New(o.workers()), Memory: memory, NoAttack: o.NoAttack, Engine: o.Engine, Status: status}
}

// Engines returns the names that Options.Engine takes.
func Engines() []string { return solve.Engines() }

// DefaultMemory returns half of the memory of the machine or, if that is less,
// of the container.
func DefaultMemory() int64 { return defaultMemory() }

var defaultMemory = sync.OnceValue(func() int64 {
	const assumed = 4 << 30 // where the system does not say
	total, err := memlimit.FromSystem()
	if err != nil {
		total = assumed
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total / 2)
})
