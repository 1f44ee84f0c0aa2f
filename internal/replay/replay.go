// Package replay judges candidate counterexamples on the graph and the formula
// as they were read. It shares no lowering and no tolerance with the search.
//
// A candidate is moved onto values of the model's element type inside its
// region. One native run then rejects most candidates. The others are judged
// over the reals: by interval arithmetic, and by exact rationals if that is
// undecided.
package replay

import (
	"context"
	"math"
	"slices"
	"sync"

	"holdfast/internal/graph"
	"holdfast/internal/query"
	"holdfast/internal/solve"
)

// nearMiss is how far, relative to the largest output, a native run may miss
// the violation and still be tried over the reals. It spares work, and cannot
// confirm anything.
const nearMiss = 1e-4

// A Judge replays candidates for one query. It is safe for concurrent use.
type Judge struct {
	graph   *graph.Graph
	formula *query.Formula
	// nativeSuffices is the rule of float32 arithmetic.
	nativeSuffices bool
	grids          []func() *grid
}

// New returns the judge of f on g. The regions of q, which was compiled from f,
// only guide candidates to their place. If nativeSuffices, a counterexample
// need not violate over the reals too.
func New(g *graph.Graph, f *query.Formula, q *query.Query, nativeSuffices bool) *Judge {
	j := &Judge{graph: g, formula: f, nativeSuffices: nativeSuffices}
	types := sync.OnceValue(func() []graph.Type {
		types := make([]graph.Type, 0, f.Inputs)
		for _, port := range g.Inputs {
			types = append(types, slices.Repeat([]graph.Type{port.Type}, port.Size())...)
		}
		return types
	})
	for i := range q.Regions {
		j.grids = append(j.grids, sync.OnceValue(func() *grid { return newGrid(&q.Regions[i], types()) }))
	}
	return j
}

// Replay judges a point near a region, and returns the point that it tried.
// Once ctx ends, it no longer waits for exact arithmetic.
func (j *Judge) Replay(ctx context.Context, region int, x []float64) (solve.Judgement, []float64) {
	grid, p := j.grids[region](), j.place(region, x)
	judgement, near := j.judge(ctx, p)
	if judgement == solve.Confirmed {
		return judgement, p.native
	}
	if mended, changed := grid.mend(p); changed {
		if second, _ := j.judge(ctx, mended); second > judgement {
			return second, mended.native
		}
	}
	// The violation may lie between the values that the model can take.
	if judgement == solve.Rejected && near {
		if between := grid.clamp(x); !between.equal(p) && j.overReals(ctx, between) {
			return solve.OnlyReal, between.native
		}
	}
	return judgement, p.native
}

// Place returns the input near x that lies in the region and that the model can take.
func (j *Judge) Place(region int, x []float64) []float64 { return j.place(region, x).native }

func (j *Judge) place(region int, x []float64) point {
	grid := j.grids[region]()
	p := grid.place(x)
	if j.formula.Ball != nil {
		p = grid.intoBall(j.formula.Ball, p)
	}
	return p
}

// judge also reports whether the native run violates or nearly does.
func (j *Judge) judge(ctx context.Context, p point) (judgement solve.Judgement, near bool) {
	at := assignment{point: p}
	if at.formula(j.formula) == no {
		return solve.Rejected, false
	}
	y := j.graph.Eval(p.native)
	at.outputs = around(y, 0)
	native := at.all(&j.formula.All) == yes
	if native && j.nativeSuffices && at.inBall(j.formula.Ball) {
		return solve.Confirmed, true
	}
	if !native {
		at.outputs = around(y, nearMiss*(1+largest(y)))
		if at.all(&j.formula.All) == no {
			return solve.Rejected, false
		}
	}
	switch overReals := j.overReals(ctx, p); {
	case native && overReals:
		return solve.Confirmed, true
	case native:
		return solve.OnlyNative, true
	case overReals:
		return solve.OnlyReal, true
	}
	return solve.Rejected, true
}

// overReals reports whether p is shown to violate in exact arithmetic.
func (j *Judge) overReals(ctx context.Context, p point) bool {
	at := assignment{point: p, outputs: j.graph.Enclose(p.intervals())}
	if t := at.formula(j.formula); t != maybe {
		return t == yes
	}
	// Outputs that cannot be had exactly stay intervals, so the error adds nothing.
	at.exactOutputs, _ = j.graph.Exact(ctx, p.rationals())
	return at.formula(j.formula) == yes
}

func around(y []float64, radius float64) []graph.Interval {
	out := make([]graph.Interval, len(y))
	for i, v := range y {
		out[i] = graph.Interval{Lo: v - radius, Hi: v + radius}
	}
	return out
}

func largest(y []float64) float64 {
	m := 0.0
	for _, v := range y {
		m = max(m, math.Abs(v))
	}
	return m
}
