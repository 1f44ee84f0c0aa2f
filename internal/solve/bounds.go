package solve

import (
	"context"
	"fmt"
	"math"
	"slices"

	"holdfast/internal/query"
	"holdfast/internal/reduce"
	"holdfast/internal/search"
)

// An incomplete engine bounds each clause once, and does not search.
type incomplete struct {
	effort search.Effort
	// steps tunes the last pass.
	steps int
}

func (e incomplete) turn(r *region) {
	margins := e.margins(r)
	if margins == nil {
		return
	}
	lowest := slices.Min(append(margins, math.Inf(1)))
	r.report(func() { r.bound = lowest })
	if r.outcome = refuted; lowest > 0 {
		return
	}
	const attacks = 50
	r.outcome, r.roots = abandoned, nil
	for i, g := range r.goals() {
		if !(margins[i] > 0) {
			r.roots = append(r.roots, &search.Node{Goal: g, Bound: margins[i]})
		}
	}
	r.attack(attacks * firstBudget)
}

// margins returns a lower bound on each clause's margin, or nil if the crew was stopped.
func (e incomplete) margins(r *region) []float64 {
	r.announce("bounding")
	region := &r.problem.Query.Regions[r.index]
	if r.scene = r.team.Reduce(r.first(), e.effort); r.scene == nil {
		return nil
	}
	net, margins := r.scene.Net, slices.Repeat([]float64{math.Inf(1)}, len(region.Clauses))
	if net.Empty {
		return margins
	}
	// Each row is bounded alone, and then the rows of each clause together.
	var goals []*search.Goal
	for row := range region.Rows {
		goals = append(goals, &search.Goal{Clause: query.Clause{Rows: []int32{int32(row)}}})
	}
	for i, c := range region.Clauses {
		if len(c.Rows) > 1 && e.steps > 0 {
			goals = append(goals, &search.Goal{Index: i, Clause: query.Clause{Rows: c.Rows}})
		}
	}
	nodes := search.Roots(r.scene, goals)
	if !e.effort.Intervals {
		r.team.Measure(r.scene, nodes, e.steps)
	}
	row := func(i int32) float64 { return max(nodes[i].Bound, float64(net.Lo[net.Hidden()+int(i)])) }
	for i, c := range region.Clauses {
		margins[i] = c.Margin(row)
	}
	for _, n := range nodes[len(region.Rows):] {
		margins[n.Goal.Index] = max(margins[n.Goal.Index], n.Bound)
	}
	if r.run.Crew.Stopped() {
		return nil
	}
	return margins
}

// A Least brackets the least margin of a clause over its region.
type Least struct {
	// Lower is proved. Upper is the margin at Point, or +Inf if there is none.
	Lower, Upper float64
	Point        []float64
}

// Exact is the method that searches for each least margin itself.
const Exact = "exact"

// A Survey asks for the least margin of each clause of a region.
type Survey struct {
	// Method is Exact or an incomplete engine.
	Method string
	// Gap is the width at which Exact is content with a bracket.
	Gap float64
	// Evaluate moves a point into the region, and returns it with the network's outputs
	// appended. Several workers may call it at once.
	Evaluate func(x []float64) []float64
}

// Bounds answers a survey of p's only region. If ctx ends, the brackets are wider.
func Bounds(ctx context.Context, p Problem, v Survey, o Options) ([]Least, error) {
	if o.Engine = v.Method; v.Method == Exact {
		o.Engine = "alpha"
	}
	e, ok := engines[o.Engine].(incomplete)
	if !ok {
		return nil, fmt.Errorf("unknown method %q; use box, zonotope, deeppoly, alpha or exact", v.Method)
	}
	s, err := Start(ctx, p, o)
	if err != nil {
		return nil, err
	}
	r := s.regions[0]
	r.team = s.team
	margins := e.margins(r)
	if s.End(); s.run.Full.Load() {
		return nil, reduce.ErrMemory
	}
	all := slices.Repeat([]Least{{Lower: math.Inf(-1), Upper: math.Inf(1)}}, len(p.Query.Regions[0].Clauses))
	for i, m := range margins {
		all[i].Lower = m
	}
	if v.Method != Exact {
		return all, nil
	}
	// All get a short turn first, so that a hard one leaves no other without a point.
	o.Engine = ""
	for _, budget := range []int64{100 * firstBudget, math.MaxInt64} {
		for i := range all {
			if least := &all[i]; ctx.Err() == nil && !(least.Upper-least.Lower <= v.Gap) {
				v.minimise(ctx, p, i, least, budget, o)
			}
		}
	}
	return all, nil
}

// minimise narrows one bracket by branch and bound, which prunes by the best point so far.
func (v *Survey) minimise(ctx context.Context, p Problem, clause int, least *Least, budget int64, o Options) {
	region := p.Query.Regions[0]
	region.Clauses = region.Clauses[clause : clause+1]
	p.Query = &query.Query{Inputs: p.Query.Inputs, Outputs: p.Query.Outputs, Regions: []query.Region{region}}
	s, _ := Start(ctx, p, o) // the default engine has no errors
	// Rounding the target must not leave the bracket just too wide.
	aim := func() { s.run.Aim(least.Upper-0.99*v.Gap, least.Upper) }
	s.run.Judge = func(_ int, x []float64) {
		values := v.Evaluate(x)
		miss := region.Clauses[0].Margin(func(i int32) float64 { return region.Rows[i].Value(values) })
		s.mu.Lock()
		defer s.mu.Unlock()
		if miss < least.Upper {
			least.Upper, least.Point = miss, values[:p.Query.Inputs]
			aim()
		}
	}
	aim()
	s.Advance(budget)
	least.Lower = max(least.Lower, s.End().Bound)
}
