// Package global decides global robustness: whether any two inputs of a box that are
// within δ of each other have outputs that differ by ε or more.
//
// It splits the range of the first input, highest bound first, and bounds each part by
// the differences of twin neurons (difference.go). Where splitting can do no more, the
// part goes to the engine as two copies of the network, which makes the method complete.
package global

import (
	"container/heap"
	"context"
	"math"
	"slices"
	"sync"

	"holdfast/internal/graph"
	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/reduce"
	"holdfast/internal/search"
	"holdfast/internal/solve"
)

// A Problem is a network on a box.
type Problem struct {
	Graph *graph.Graph
	Net   *network.Net
	// Domain has no rows or clauses. Delta has an entry for each input.
	Domain query.Region
	Delta  []query.Number
	// Twin returns the query on two copies of the network, with the first input between
	// lo and hi, whose violation is a pair that differs by at least eps.
	Twin func(lo, hi []query.Number, eps query.Number) (solve.Problem, error)
	// Eps is the difference to decide. If it is nil, the largest is bracketed, until the
	// upper end is within the share Precision of the lower.
	Eps       *query.Number
	Precision float64
}

// A Result brackets the largest difference. With Eps, the verdict is that of a query
// whose violation is a pair; without, it is Sat once the bracket is narrow.
type Result struct {
	Verdict solve.Verdict
	Reason  string
	// Pair holds the two inputs, one after the other, that differ by Lower.
	Lower, Upper float64
	Pair         []float64
	Subproblems  int64
}

// A part is a range of the first input.
type part struct {
	lo, hi []float64
	bound  float64
	// split is the input to halve, or −1 if the part is the engine's; budget is then its next.
	split  int
	budget int64
}

type byBound []*part

func (h byBound) Len() int           { return len(h) }
func (h byBound) Less(i, j int) bool { return h[i].bound > h[j].bound }
func (h byBound) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byBound) Push(x any)        { *h = append(*h, x.(*part)) }
func (h *byBound) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

type solver struct {
	Problem
	ctx     context.Context
	options solve.Options
	team    *search.Team
	root    *search.Scene
	// delta is Delta rounded up.
	delta   []float64
	workers []worker

	mu sync.Mutex
	Result
	open byBound
	// closed is the highest bound of the parts that were dropped.
	closed float64
	err    error
}

type worker struct {
	differ
	pairs *pairs
}

// Solve works until the verdict is known or ctx ends.
func Solve(ctx context.Context, p Problem, o solve.Options) (Result, error) {
	o.Crew = o.Crew.Gang()
	defer o.Crew.StopWith(ctx)()
	run := &search.Run{Context: ctx, Crew: o.Crew, Lowered: p.Net, Memory: o.Memory}
	s := &solver{Problem: p, ctx: ctx, options: o, team: search.NewTeam(run), workers: make([]worker, o.Crew.Max())}
	s.Verdict, s.Upper = solve.Timeout, math.Inf(1)
	for _, d := range p.Delta {
		s.delta = append(s.delta, d.Up)
	}
	for i := range p.Net.Outputs {
		s.Domain.Rows = append(s.Domain.Rows, query.Row{Terms: []query.Term{{Var: int32(p.Net.Inputs + i), Coef: query.Float(1)}}})
	}
	if s.root = s.team.Reduce(s.team.Begin(reduce.Start(p.Net, &s.Domain), 0), search.Effort{Steps: 6}); s.root != nil {
		s.search()
	}
	if run.Full.Load() && s.Verdict == solve.Timeout {
		s.Verdict, s.Reason = solve.Unknown, reduce.ErrMemory.Error()
	}
	// The engine's bounds were recorded just below what it proved.
	s.Upper = max(s.Upper*(1+0x1p-50), s.Lower)
	return s.Result, s.err
}

// target returns the bound below which a part is of no more interest.
func (s *solver) target() float64 {
	if s.Eps != nil {
		return s.Eps.Down
	}
	return max(s.Lower*(1+s.Precision), math.SmallestNonzeroFloat32)
}

func (s *solver) search() {
	const perWorker, firstAttacks = 16, 32
	net, crew := s.root.Net, s.options.Crew
	if forms := 8 * int64(net.Values()) * int64(net.Values()) * int64(crew.Max()); s.options.Memory > 0 && forms > s.options.Memory {
		s.team.Full.Store(true)
		return
	}
	whole := &part{lo: slices.Clone(net.Min), hi: slices.Clone(net.Max), bound: math.Inf(1)}
	s.measure(0, whole)
	s.keep(whole)
	for round := 0; s.err == nil && s.Verdict != solve.Sat; round++ {
		if s.Upper = s.closed; len(s.open) > 0 {
			s.Upper = max(s.closed, s.open[0].bound)
		}
		var parts []*part
		for target := s.target(); len(s.open) > 0 && len(parts) < min(round+1, perWorker)*crew.Max() && s.open[0].bound >= target; {
			parts = append(parts, heap.Pop(&s.open).(*part))
		}
		if len(parts) == 0 {
			s.conclude()
			return
		}
		if round == 0 {
			crew.Each(firstAttacks, func(worker, _ int) { s.attack(worker, whole) })
		}
		// Attacks thin out as the search goes on.
		if round < 8 || round%max(int(math.Sqrt(float64(round)))/2, 1) == 0 {
			crew.Each(min(len(parts), crew.Max()), func(worker, i int) { s.attack(worker, parts[i]) })
		}
		crew.Each(len(parts), func(worker, i int) { s.expand(worker, parts[i]) })
		if held := int64(len(s.open)) * int64(100+16*net.Inputs); s.options.Memory > 0 && held > s.options.Memory/2 {
			s.team.Full.Store(true)
			return
		}
		if crew.Stopped() {
			return
		}
	}
}

func (s *solver) conclude() {
	switch {
	case s.Reason != "" && s.Upper >= s.target():
		s.Verdict = solve.Unknown
	case s.Eps != nil:
		s.Verdict, s.Reason = solve.Unsat, ""
	default:
		s.Verdict, s.Reason = solve.Sat, ""
	}
}

func (s *solver) keep(p *part) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Subproblems++; p.bound < s.target() {
		s.closed = max(s.closed, p.bound)
	} else {
		heap.Push(&s.open, p)
	}
}

func (s *solver) expand(worker int, p *part) {
	if p.split < 0 {
		s.askEngine(p)
		return
	}
	for side := range 2 {
		ends := [2][]float64{slices.Clone(p.lo), slices.Clone(p.hi)}
		ends[side][p.split] = p.lo[p.split]/2 + p.hi[p.split]/2
		half := &part{lo: ends[0], hi: ends[1], bound: p.bound}
		s.measure(worker, half)
		s.keep(half)
	}
}

// measure bounds a part, and decides how to go on with it.
func (s *solver) measure(worker int, p *part) {
	// With this few ReLUs the engine is quick. Splitting does little once the part's own
	// width accounts for less than that share of the doubt.
	const fewNeurons, narrow = 2, 0.5
	root, lo, hi := s.root.Net, slices.Clone(p.lo), slices.Clone(p.hi)
	for i, input := range root.Free {
		lo[i] = max(math.Nextafter(lo[i]-s.delta[input], math.Inf(-1)), root.Min[i])
		hi[i] = min(math.Nextafter(hi[i]+s.delta[input], math.Inf(1)), root.Max[i])
	}
	p.split, p.budget = -1, firstBudget
	scene := s.team.Solo(worker).Glimpse(s.root, lo, hi)
	if scene == nil || scene.Net.Empty {
		return
	}
	d, blame := &s.workers[worker].differ, make([]float64, len(lo))
	bound, worst := d.bound(scene.Net, s.delta)
	if p.bound = min(p.bound, bound); scene.Open() <= fewNeurons && !scene.Net.Curved {
		return
	}
	d.blame(scene.Net, worst, blame)
	most, all, own := 0.0, 0.0, 0.0
	for i, input := range root.Free {
		// Only the part's own width shrinks, and not the δ on either side of it.
		width := p.hi[i] - p.lo[i]
		blame[i] += 1e-9 * bound * width / root.Radius[i]
		gain := blame[i] * width / (width + 2*s.delta[input])
		all, own = all+blame[i], own+gain
		if middle := p.lo[i]/2 + p.hi[i]/2; p.lo[i] < middle && middle < p.hi[i] && !(gain <= most) {
			p.split, most = i, gain
		}
	}
	if own < narrow*all {
		p.split = -1
	}
}

const firstBudget = 20_000_000

// askEngine lowers a part's bound by a query on two copies, or finds a pair.
func (s *solver) askEngine(p *part) {
	// A bracket's bounds come down to a multiple of its lower end first, and then by a
	// share at a time, so that all fall together.
	const first, step = 1.9, 0.8
	s.mu.Lock()
	eps, lower := query.Float(s.target()), s.Lower
	s.mu.Unlock()
	if s.Eps != nil {
		eps = *s.Eps
	} else {
		eps = query.Float(max(eps.Down, min(step*p.bound, first*lower)))
	}
	twin, err := s.twin(p, eps)
	var engine *solve.Solver
	if err == nil {
		engine, err = solve.Start(s.ctx, twin, solve.Options{Memory: s.options.Memory / int64(2*len(s.workers)), NoAttack: s.options.NoAttack})
	}
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.err = err
		return
	}
	engine.Advance(p.budget)
	r := engine.End()
	switch r.Verdict {
	case solve.Unsat:
		p.bound = math.Nextafter(eps.Down, math.Inf(-1))
	case solve.Sat:
		s.accept(r.Point, true)
	case solve.Timeout:
		p.budget *= 4
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.Reason, s.closed = r.Reason, max(s.closed, p.bound)
		return
	}
	s.keep(p)
}

func (s *solver) twin(p *part, eps query.Number) (solve.Problem, error) {
	lo, hi := slices.Clone(s.Domain.Lo), slices.Clone(s.Domain.Hi)
	for i := 0; p != nil && i < len(p.lo); i++ {
		input := s.root.Net.Free[i]
		if low := query.Float(p.lo[i]); low.Cmp(lo[input]) > 0 {
			lo[input] = low
		}
		if high := query.Float(p.hi[i]); high.Cmp(hi[input]) < 0 {
			hi[input] = high
		}
	}
	return s.Twin(lo, hi, eps)
}

// accept takes a pair, which must be replayed first unless it is confirmed.
func (s *solver) accept(pair []float64, confirmed bool) {
	if !confirmed {
		// Replaying against a little less leaves room for the rounding of the model's own run.
		eps := query.Float(s.difference(pair) * (1 - 1e-3))
		if s.Eps != nil && eps.Cmp(*s.Eps) >= 0 {
			eps, confirmed = *s.Eps, true
		}
		twin, err := s.twin(nil, eps)
		if err != nil || len(twin.Query.Regions) == 0 {
			return
		}
		var judgement solve.Judgement
		if judgement, pair = twin.Judge(0, pair); judgement != solve.Confirmed {
			return
		}
	}
	difference := s.difference(pair)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Verdict != solve.Sat && (difference > s.Lower || confirmed && s.Eps != nil) {
		s.Lower, s.Pair = difference, pair
	}
	if confirmed && s.Eps != nil {
		s.Verdict = solve.Sat
		s.options.Crew.Stop()
	}
}

// difference returns a proved lower bound on how far a pair's outputs differ.
func (s *solver) difference(pair []float64) (most float64) {
	var outputs [2][]graph.Interval
	for side, x := range [2][]float64{pair[:s.Net.Inputs], pair[s.Net.Inputs:]} {
		point := make([]graph.Interval, len(x))
		for i, v := range x {
			point[i] = graph.Interval{Lo: v, Hi: v}
		}
		outputs[side] = s.Graph.Enclose(point)
	}
	for i, a := range outputs[0] {
		if gap := max(a.Lo-outputs[1][i].Hi, outputs[1][i].Lo-a.Hi) * (1 - 0x1p-52); gap > most {
			most = gap
		}
	}
	return most
}
