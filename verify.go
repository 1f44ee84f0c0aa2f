package holdfast

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"holdfast/internal/crew"
	"holdfast/internal/format/source"
	"holdfast/internal/solve"
)

const (
	// grace is how long a run has to wind up after its context ends. A phase that
	// takes longer is left behind.
	grace = 80 * time.Millisecond
	// progressPeriod is the time between calls of Options.Progress.
	progressPeriod = 100 * time.Millisecond
)

// ErrMemory makes the verdict Unknown in place of Timeout, if it is the cause with which
// the context is cancelled. It serves programs that watch their own memory.
var ErrMemory = errors.New("the memory cap was reached")

// Verify decides whether some input of the network violates the property. It
// returns within 0.2 s of the end of ctx.
func Verify(ctx context.Context, n *Network, p *Property, o Options) (*Result, error) {
	return VerifyNetworks(ctx, map[string]*Network{"": n}, p, o)
}

// VerifyNetworks is Verify for a VNN-LIB 2.0 property, with a network for each
// name in p.Networks.
func VerifyNetworks(ctx context.Context, networks map[string]*Network, p *Property, o Options) (*Result, error) {
	return guard(ctx, &o, func(ctx context.Context, status *solve.Status) (*Result, error) {
		return decide(ctx, networks, p, &o, status)
	})
}

// Files names the inputs of a verification.
type Files struct {
	// Network is the only network. Networks has them by name, for VNN-LIB 2.0.
	Network  string
	Networks map[string]string
	// Property may be empty if the network is a .rlv file, which holds its own.
	Property string
}

// VerifyFiles loads and verifies. The deadline covers the loading too.
func VerifyFiles(ctx context.Context, files Files, o Options) (*Result, error) {
	return guard(ctx, &o, func(ctx context.Context, status *solve.Status) (*Result, error) {
		networks, p, err := files.load(&o)
		if err != nil {
			return nil, err
		}
		return decide(ctx, networks, p, &o, status)
	})
}

// A loader returns networks by their declared names, and a property.
type loader func() (map[string]*Network, *Property, error)

// load reads the files side by side.
func (f Files) load(o *Options) (map[string]*Network, *Property, error) {
	paths := map[string]string{}
	maps.Copy(paths, f.Networks)
	if f.Network != "" {
		paths[""] = f.Network
	}
	names := slices.Sorted(maps.Keys(paths))
	loaded, errs := make([]*Network, len(names)), make([]error, len(names)+1)
	ownProperty := f.Property == "" || f.Property == f.Network && source.Ext(f.Network) == ".rlv"
	var p *Property
	crew.New(o.workers()).Each(len(errs), func(_, i int) {
		switch {
		case i < len(names):
			loaded[i], errs[i] = LoadNetwork(paths[names[i]])
			if errs[i] == nil && len(names) == 1 && o.workers() > 1 && o.Arithmetic != Float32 {
				_, _ = loaded[i].lowered[Real]() // while the property is read; any error comes again
			}
		case !ownProperty:
			p, errs[i] = LoadProperty(f.Property)
		}
	})
	if err := cmp.Or(errs...); err != nil {
		return nil, nil, err
	}
	networks := map[string]*Network{}
	for i, name := range names {
		networks[name] = loaded[i]
	}
	if only := networks[""]; ownProperty && only != nil {
		p = only.property
	}
	if p == nil {
		return nil, nil, errors.New("no property is given; name one after the network")
	}
	return networks, p, nil
}

func decide(ctx context.Context, networks map[string]*Network, p *Property, o *Options, status *solve.Status) (*Result, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	if o.Cluster != nil {
		return decideRemotely(ctx, networks, p, o)
	}
	t, err := prepareNamed(ctx, networks, p, o.Arithmetic)
	if err != nil {
		return nil, err
	}
	r, err := t.warmed(ctx, o, status)
	if err != nil {
		return nil, err
	}
	return t.result(r), nil
}

// solve runs the engine. The end of ctx is a verdict, and no error.
func (t *prepared) solve(ctx context.Context, o solve.Options) (solve.Result, error) {
	if len(t.problem.Query.Regions) == 0 {
		return solve.Result{Verdict: solve.Unsat}, nil
	}
	r, err := solve.Solve(ctx, t.problem, o)
	if err != nil && errors.Is(err, ctx.Err()) {
		r.Verdict, err = solve.Timeout, nil
	}
	return r, err
}

// guard runs work under the options' deadline. It answers in time even if work
// does not, reports progress meanwhile, and turns a panic into an error.
func guard(ctx context.Context, o *Options, work func(context.Context, *solve.Status) (*Result, error)) (*Result, error) {
	start := time.Now()
	ctx, cancel := o.deadline(ctx)
	defer cancel()
	var (
		status solve.Status
		r      *Result
		err    error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer rescue(&err)
		r, err = work(ctx, &status)
	}()
	if !await(ctx, done, o.Progress, &status, start) {
		late := newResult(solve.Result{Verdict: solve.Timeout, Progress: status.Read()})
		return late.finished(ctx, start), nil
	}
	if err != nil {
		return nil, err
	}
	return r.finished(ctx, start), nil
}

// await reports whether done was closed before the grace after ctx ran out.
func await(ctx context.Context, done <-chan struct{}, report func(Progress), status *solve.Status, start time.Time) bool {
	var tick, late <-chan time.Time
	if report != nil {
		tick = time.Tick(progressPeriod)
	}
	for ended := ctx.Done(); ; {
		select {
		case <-done:
			return true
		case <-late:
			return false
		case <-ended:
			ended, late = nil, time.After(grace)
		case <-tick:
			p := status.Read()
			report(Progress{p.Phase, p.Bound, p.Open, p.Subproblems, time.Since(start)})
		}
	}
}

// rescue, when deferred, turns a panic into an InternalError.
func rescue(err *error) {
	if cause := recover(); cause != nil {
		*err = &InternalError{Cause: cause, Stack: debug.Stack()}
	}
}
