package holdfast

import (
	"context"
	"errors"
	"sync/atomic"

	"holdfast/internal/check"
	"holdfast/internal/format/source"
	"holdfast/internal/proof"
	"holdfast/internal/solve"
)

// A Reuse carries what one verification has learnt to the next, in memory. It holds
// only hints: an unrelated query can cost time, never the verdict. The zero value is
// empty, and it is safe for concurrent use.
type Reuse struct{ last atomic.Pointer[proof.File] }

// warmed runs the engine as the options ask: from an earlier proof, and to a new one.
func (t *prepared) warmed(ctx context.Context, o *Options, status *solve.Status) (solve.Result, error) {
	s, release := o.solver(status), func() {}
	s.Offload, _ = o.offload() // which has been checked
	switch {
	case o.Reuse != nil && (o.Warm != "" || o.Proof != ""):
		return solve.Result{}, errors.New("Options.Reuse cannot go with Warm or Proof")
	case o.Reuse != nil:
		return o.Reuse.run(t, s, func(s solve.Options) (solve.Result, error) { return t.solve(ctx, s) })
	case o.Warm != "":
		var err error
		if s.Warm, release, err = openProof(o.Warm); err != nil {
			release()
			return solve.Result{}, source.Wrap(o.Warm, err)
		}
	}
	return t.prove(ctx, s, o.Proof, release)
}

// run calls work with options that start from the last proof, and keeps the new one.
func (u *Reuse) run(t *prepared, o solve.Options, work func(solve.Options) (solve.Result, error)) (solve.Result, error) {
	const memoryShare = 8
	memory := proof.NewMemory(t.head(), o.Memory/memoryShare)
	if o.Warm = u.last.Load(); check.Provable(t.solverGraph) == nil && solve.Complete(o.Engine) {
		o.Proof = memory.Writer
	}
	r, err := work(o)
	if err == nil {
		u.last.Store(memory.Finish(ending(r)))
	}
	return r, err
}
