// Package check verifies proofs of unsat. It trusts nothing in a proof, and
// shares no code with the lowering or the engine: it reads the graph's nodes and
// the formula itself. docs/proofs.md gives the logic.
//
// A check has four parts. The query in the proof must cover the formula
// (cover.go). The steps must cover each of its clauses (plan.go). Each step that
// this needs must be right in its parent's state (steps.go), and so must each
// lemma and cut that one of them used (cuts.go).
// Every number comes from one rule, applied in
// float64 with error terms (pass.go, gauge.go) or in rationals (exact.go).
package check

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"holdfast/internal/graph"
	"holdfast/internal/proof"
	"holdfast/internal/query"
)

// A Refusal says why a proof does not show what it was checked for.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

func refuse(format string, args ...any) error { return &Refusal{fmt.Sprintf(format, args...)} }

// Options steer a check.
type Options struct {
	// Float32 asks that the proof also hold for the network run in float32.
	Float32 bool
	// Workers is the number of goroutines, at least one.
	Workers int
}

// A Report counts what a check went through.
type Report struct {
	// Claims counts neuron bounds, and Leaves includes those of lemmas.
	Claims, Lemmas, Shrinks, Leaves int64
	// Exact counts the bounds that were worked out in rationals.
	Exact int64
}

// A checker holds what all workers share.
type checker struct {
	index
	file  *proof.File
	net   *net
	names []naming
	// used marks the lemmas that a claim has rested on, and the cuts that a leaf has.
	used []atomic.Bool
}

// Unsat returns no error only if the file's steps show that no input satisfies
// the formula on the graph, which must have no heads. The error is a *Refusal if
// they do not.
func Unsat(ctx context.Context, g *graph.Graph, f *query.Formula, file *proof.File, o Options) (Report, error) {
	q := file.Head.Query
	if q.Inputs != f.Inputs || q.Outputs != f.Outputs || f.Inputs != g.InputSize() || f.Outputs != g.OutputSize() {
		return Report{}, refuse("the proof is of another network: it has %d inputs and %d outputs, and this one %d and %d",
			q.Inputs, q.Outputs, g.InputSize(), g.OutputSize())
	}
	if err := g.Rounds(); err != nil && o.Float32 {
		return Report{}, err
	}
	c := &checker{file: file, used: make([]atomic.Bool, len(file.Steps)+1)}
	var err error
	if c.net, err = build(ctx, g, o.Float32); err != nil {
		return Report{}, err
	}
	if c.names, err = nameNeurons(c.net, file.Head.Neurons); err != nil {
		return Report{}, err
	}
	if err = covers(q, f); err != nil {
		return Report{}, err
	}
	if c.index, err = newIndex(file); err != nil {
		return Report{}, err
	}
	steps, err := c.plan()
	if err != nil {
		return Report{}, err
	}
	var total Report
	if err := c.checkAll(ctx, steps, max(o.Workers, 1), &total); err != nil {
		return total, err
	}
	// A lemma or a cut rests on its parent's state, which the steps above have established.
	var lemmas []proof.ID
	for id := range c.used {
		if c.used[id].Load() {
			lemmas = append(lemmas, proof.ID(id))
		}
	}
	err = c.checkAll(ctx, lemmas, max(o.Workers, 1), &total)
	return total, err
}

// A task is a step, or one share of the claims of a long Bounds step.
type task struct {
	id            proof.ID
	share, shares int
}

const (
	// batchSize is the most tasks that a worker takes at once. Neighbours in
	// preorder have nearly the same state.
	batchSize = 32
	// shareBytes is the size of a Bounds step's share, some 250 claims.
	shareBytes = 3 << 10
)

// batches deals out the steps that need arithmetic.
func (c *checker) batches(steps []proof.ID, workers int) (batches [][]task) {
	var open []task
	size := min(batchSize, len(steps)/(8*workers)+1)
	for _, id := range steps {
		switch step := c.file.Step(id); {
		case step.Kind == proof.Root || step.Kind == proof.Split || step.Kind == proof.Case:
		case step.Kind == proof.Bounds && step.Size() >= 2*shareBytes && workers > 1:
			shares := min(step.Size()/shareBytes, 8*workers)
			for share := range shares {
				batches = append(batches, []task{{id, share, shares}})
			}
		default:
			if open = append(open, task{id, 0, 1}); len(open) == size {
				batches, open = append(batches, open), nil
			}
		}
	}
	return append(batches, open)
}

// checkAll judges the steps in parallel, up to the first fault, and adds to total.
func (c *checker) checkAll(ctx context.Context, steps []proof.ID, workers int, total *Report) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	batches := c.batches(steps, workers)
	judges := make([]judge, min(workers, len(batches), len(steps)))
	var next atomic.Int64
	var wg sync.WaitGroup
	for w := range judges {
		wg.Go(func() {
			j := &judges[w]
			j.pass = newPass(newGauge(newState(c)))
			for i := next.Add(1); i <= int64(len(batches)); i = next.Add(1) {
				for _, t := range batches[i-1] {
					if ctx.Err() != nil {
						return
					}
					if err := j.check(ctx, t); err != nil {
						stop(err)
					}
				}
			}
		})
	}
	wg.Wait()
	for i := range judges {
		t := &judges[i].tally
		total.Claims, total.Lemmas, total.Shrinks = total.Claims+t.Claims, total.Lemmas+t.Lemmas, total.Shrinks+t.Shrinks
		total.Leaves, total.Exact = total.Leaves+t.Leaves, total.Exact+t.Exact
	}
	return context.Cause(ctx)
}
