package solve

import (
	"fmt"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/network"
	"holdfast/internal/proof"
	"holdfast/internal/query"
	"holdfast/internal/search"
)

// warmth is what earlier runs suggest for this one.
type warmth struct {
	memos map[int]*search.Memo
	guess []float64
}

// reuse is the part of a plan that concerns an earlier proof.
type reuse struct {
	// memo is nil once it has been used, or found to be of no use.
	memo     *search.Memo
	trial    *search.Trial
	sweeps   []*search.Sweep
	distance float64
	// replayed indexes the effort that the last sweep was found with.
	replayed int
	// patience is the work that the searches get first, since they may need less.
	patience int64
	// leaves, if not nil, is what a replay has left open.
	leaves []*search.Node
}

// Queries are the same up to small changes within the first distance, and have
// nothing to teach each other beyond the second.
const near, unrelated = 0.03, 0.2

// Finding a leaf takes about this many times the work of replaying it.
const finding = 10

// repairs is the splits that a lemma of a near query gets if it falls short.
const repairs = 8

// recall reads the hints, and tries an earlier counterexample as it stands.
func (s *Solver) recall() {
	const fewRegions = 8
	s.warm.guess = s.options.Guess
	if file := s.options.Warm; file != nil {
		s.warm.memos = search.NewMemos(file, rename(&file.Head, s.problem.Net))
		if s.warm.guess == nil {
			s.warm.guess = file.End.Point
		}
	}
	if len(s.warm.guess) != s.problem.Net.Inputs {
		s.warm.guess = nil
	}
	for i := 0; s.warm.guess != nil && i < min(len(s.regions), fewRegions) && s.best != Confirmed; i++ {
		s.judge(i, slices.Clone(s.warm.guess))
	}
}

// rename matches a proof's neurons with a network's, by their places in the graph.
func rename(head *proof.Head, net *network.Net) (names []int32) {
	type piece struct{ node, piece int }
	layers := map[piece][]*network.Layer{}
	for i := range net.Layers {
		if l := &net.Layers[i]; l.Kind == network.ReLU {
			key := piece{l.Origin.Node, l.Origin.Piece}
			layers[key] = append(layers[key], l)
		}
	}
	// The proof's numbers are not trusted to be small.
	names = slices.Repeat([]int32{-1}, 4*net.Values())
	for _, old := range head.Neurons {
		values := map[int32]int32{}
		for _, l := range layers[piece{old.Node, old.Piece}] {
			for i, element := range l.Origin.Elements {
				values[element] = int32(l.First + i)
			}
		}
		for i, element := range old.Elements {
			if value, ok := values[element]; ok && old.First >= 0 && old.First+i < len(names) {
				names[old.First+i] = value
			}
		}
	}
	return names
}

// reduceFirst makes the first scene, and reports whether there is more to do. If old lemmas may
// be tried, and no old counterexample comes before them, that scene may have them already.
func (r *region) reduceFirst(try bool) bool {
	// Distances grow from layer to layer.
	const nearAtFirst = near / 3
	if m := r.warm.memos[r.index]; m != nil && try && r.warm.guess == nil {
		r.plan.trial = m.Try(nearAtFirst, repairs)
	}
	return r.reduce(search.Effort{Trial: r.plan.trial}, 0)
}

// revisit attacks from an earlier counterexample, and reports whether there is more to do.
func (r *region) revisit() bool {
	if r.warm.guess != nil && !r.options.NoAttack {
		r.team.Revisit(r.scene, r.roots, r.warm.guess)
	}
	return !r.run.Crew.Stopped()
}

// assess decides, from the plain bounds, whether and when to use an earlier proof.
func (r *region) assess() {
	m := r.warm.memos[r.index]
	if m == nil {
		return
	}
	p := &r.plan
	if sweeps, _, ok := p.trial.Held(); ok {
		p.memo, p.sweeps, p.distance = m, sweeps, p.trial.Distance
		return
	}
	var growth float64
	// Leaves close with little to spare, so few hold once the ranges have grown.
	if p.distance, growth = m.Distance(r.scene); p.distance > unrelated || growth > near {
		return
	}
	// Lemmas hold four bytes for each neuron of each leaf.
	var leaves int64
	p.sweeps = m.Sweeps()
	for _, s := range p.sweeps {
		leaves += s.Bytes / int64(2*r.scene.Net.Hidden()+1)
	}
	for _, clause := range r.earlierClauses() {
		leaves += int64(m.Leaves(clause))
	}
	if leaves == 0 {
		return
	}
	if p.memo = m; p.distance > near {
		p.patience = int64(2*p.distance*float64(leaves*bound.Cost(r.scene.Net)))/bound.Lanes + 1
	}
}

// earlierClauses returns, for each root, the earlier query's clause on the same
// variables, or −1.
func (r *region) earlierClauses() []int {
	old, matches := map[string]int{}, make([]int, len(r.roots))
	if regions := r.options.Warm.Head.Query.Regions; r.index < len(regions) {
		for i, c := range regions[r.index].Clauses {
			old[signature(&regions[r.index], c)] = i + 1
		}
	}
	for i, n := range r.roots {
		matches[i] = old[signature(&r.problem.Query.Regions[r.index], n.Goal.Clause)] - 1
	}
	return matches
}

func signature(region *query.Region, c query.Clause) string {
	var text []byte
	for _, row := range c.Rows {
		for _, t := range region.Rows[row].Terms {
			text = fmt.Append(text, t.Var, t.Coef.Sign(), " ")
		}
		text = append(text, ';')
	}
	return string(text)
}

// replaySweeps repeats the earlier proof's tightenings, and reports whether there is more to do.
func (r *region) replaySweeps() bool {
	p := &r.plan
	e, sweeps, open := search.Effort{Splits: repairs}, p.sweeps, r.scene.Open()
	if _, _, ok := p.trial.Held(); ok {
		sweeps = sweeps[1:]
	}
	if p.distance > near {
		e.Steps, e.Splits = 2, 0
	}
	for _, e.Memo = range sweeps {
		if open = r.scene.Open(); !r.reduce(e, 0) {
			return false
		}
	}
	if len(p.sweeps) == 0 {
		return true
	}
	last := p.sweeps[len(p.sweeps)-1]
	work, splits := last.Replayed()
	for p.replayed < len(efforts)-1 && 2*efforts[p.replayed].Splits < splits {
		p.replayed++
	}
	if p.distance > near {
		return true
	}
	// The old bounds have come back, so the efforts go on from the last one.
	if p.level = p.replayed; splits > 0 {
		p.price = finding * work
	}
	if last.Whole(r.scene) {
		r.nextEffort(p.price, open)
	}
	return true
}

// replay proves the earlier proof's lemmas and leaves again, as far as they still
// hold, and reports whether there is more to do.
func (r *region) replay() bool {
	p, m := &r.plan, r.plan.memo
	p.memo = nil
	if !r.replaySweeps() {
		return false
	}
	before := r.team.Work()
	_, auto := r.engine.(automatic)
	if auto {
		if scene := r.team.Restore(r.scene, r.roots, m); scene != nil {
			r.takeCuts(scene, search.Roots(scene, search.Goals(r.roots)))
		}
	}
	if p.distance > near && !r.raise(rootSteps) {
		return false
	}
	var whole, short []*search.Node
	for i, clause := range r.earlierClauses() {
		if open := r.team.Replay(r.scene, r.roots[i], m, clause, auto); len(open) == 1 && open[0] == r.roots[i] {
			whole = append(whole, open[0])
		} else {
			short = append(short, open...)
		}
	}
	leaves := map[*search.Goal][]*search.Node{}
	for _, n := range append(whole, r.team.Mend(r.scene, short)...) {
		leaves[n.Goal] = append(leaves[n.Goal], n)
	}
	if r.run.Crew.Stopped() {
		return false
	}
	if p.distance <= near && r.options.Warm.End.Outcome == proof.Unsat { // starting afresh would lose a whole tree
		p.price += finding * (r.team.Work() - before)
	}
	r.roots = slices.DeleteFunc(r.roots, func(n *search.Node) bool { return leaves[n.Goal] == nil })
	if !r.raise(rootSteps) {
		return false
	}
	for _, root := range r.roots {
		p.leaves = append(p.leaves, leaves[root.Goal]...)
	}
	return true
}
