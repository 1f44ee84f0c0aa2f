// Package repair changes a network's weights until its queries are unsat, and keeps
// its behaviour otherwise.
//
// Each round verifies, gathers what stands in the way, and trains on it. Counterexamples
// are pushed a margin clear of the violation. A query that stays undecided yields the
// lines that bound its open subproblems, and those bounds are pushed up in the same way;
// without that, training would chase points for ever while the proof came no nearer.
package repair

import (
	"context"
	"math/rand/v2"

	"holdfast/internal/crew"
	"holdfast/internal/graph"
	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/search"
	"holdfast/internal/solve"
	"holdfast/internal/train"
)

// A Problem is a network without heads, and the queries that must become unsat.
type Problem struct {
	Graph   *graph.Graph
	Queries []*query.Query
	// Verify decides the queries for new weights, each within a budget of work.
	Verify func(weights map[string][]float64, budgets []int64) ([]Finding, error)
	// Sample draws an input at which behaviour should be kept. It may be called by several
	// workers at once, each with its own random numbers.
	Sample func(random *rand.Rand) Example
	// Spurious retrains on spurious counterexamples as the network itself labels them,
	// and on nothing else that the verifier finds.
	Spurious bool
}

// An Example is an input, with the right answer if that is known.
type Example struct {
	Input []float64
	// Label is a class, or −1. Targets are a regressor's, or nil.
	Label   int
	Targets []float64
}

// A Finding is what verifying one query gave.
type Finding struct {
	solve.Result
	Witnesses []search.Witness
	// Net names the witnesses' neurons.
	Net *network.Net
}

// Repair trains until Verify finds every query unsat, or ctx ends. It returns the last
// weights that were verified, and the number of rounds of training.
func Repair(ctx context.Context, p Problem, workers *crew.Crew) (weights map[string][]float64, rounds int, err error) {
	const firstBudget, largestBudget = 200_000_000, 30_000_000_000
	workers = workers.Gang()
	defer workers.StopWith(ctx)()
	t := newTrainer(p, workers)
	budgets := make([]int64, len(p.Queries))
	for i := range budgets {
		budgets[i] = firstBudget
	}
	for ; !workers.Stopped(); rounds++ {
		weights = t.snapshot()
		findings, err := p.Verify(weights, budgets)
		if err != nil {
			return nil, rounds, err
		}
		proved, broken := true, false
		for _, f := range findings {
			proved, broken = proved && f.Verdict == solve.Unsat, broken || f.Verdict == solve.Sat
		}
		if proved || p.Spurious && broken || workers.Stopped() {
			break
		}
		for i, f := range findings {
			if f.Verdict == solve.Timeout && (!broken || rounds%4 == 3) {
				budgets[i] = min(2*budgets[i], largestBudget)
			}
			t.goals[i].learn(&f, p.Spurious)
		}
		t.train(rounds)
	}
	return weights, rounds, nil
}

// Trainable reports whether the graph has any weights to change.
func Trainable(g *graph.Graph) bool { return len(train.New(g).Tensors) > 0 }
