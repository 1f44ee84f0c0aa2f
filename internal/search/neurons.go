package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/lp"
)

const (
	// childSteps is enough for a child, which starts from its parent's parameters.
	childSteps = 3
	// trials is the fewest neurons that FSB tries. Dearer nodes are worth more.
	trials = 4
	// A split that closes less than this share of the gap has stalled, and after
	// stallLimit of them in a row the LP is asked.
	stallGain  = 0.005
	stallLimit = 5
)

// Bound raises the nodes' bounds by gradient steps, for as long as those gain, and returns
// the nodes that stay open.
func (t *Team) Bound(s *Scene, nodes []*Node, steps int) []*Node {
	const leastGain = 0.02
	return t.boundAt(s, nodes, schedule{steps, coldRates, leastGain})
}

// A schedule is a run of gradient steps. It ends early once a few steps close less than the
// share leastGain of every gap.
type schedule struct {
	steps     int
	rates     bound.Rates
	leastGain float64
}

func (t *Team) boundAt(s *Scene, nodes []*Node, plan schedule) []*Node {
	groups := slices.Collect(slices.Chunk(nodes, bound.Lanes))
	t.each(nil, len(groups), int64(1+2*plan.steps)*bound.Cost(s.Net), func(w *worker, i int) {
		if group := groups[i]; w.bind(s.Net) {
			w.load(group)
			closed := w.climb(s, group, plan)
			w.tryCorners(s, group, &closed)
			for lane, n := range group {
				if closed[lane] {
					group[lane] = nil
				} else if len(n.Goal.Rows) > 0 {
					n.Bound, n.params = max(n.Bound, w.batch.Best[lane]), w.batch.Save(lane)
				}
			}
		}
	})
	return slices.DeleteFunc(nodes, func(n *Node) bool { return n == nil })
}

// Measure sets each node's bound to what the steps reach, and closes none.
func (t *Team) Measure(s *Scene, nodes []*Node, steps int) {
	groups := slices.Collect(slices.Chunk(nodes, bound.Lanes))
	t.each(nil, len(groups), int64(1+2*steps)*bound.Cost(s.Net), func(w *worker, i int) {
		if !w.bind(s.Net) {
			return
		}
		if w.load(groups[i]); s.parallel {
			w.batch.Parallel()
		}
		w.ascend(steps, coldRates, func(last bool) bool {
			for lane := 0; last && lane < len(groups[i]); lane++ {
				n := groups[i][lane]
				n.Bound = max(n.Bound, w.batch.Best[lane])
				w.repeatPrecisely(s, n, lane, w.batch.Weights(lane), math.Inf(1))
			}
			return true
		})
		w.Subproblems.Add(int64(len(groups[i])))
	})
}

// load puts a node in each lane.
func (w *worker) load(nodes []*Node) {
	w.batch.Begin()
	for _, n := range nodes {
		w.batch.Load(bound.Goal{Rows: n.Goal.Rows}, n.splits, n.params, n.fresh)
	}
}

// climb takes steps on the loaded nodes, until all are closed at the latest.
func (w *worker) climb(s *Scene, nodes []*Node, plan schedule) (closed [bound.Lanes]bool) {
	const few = 4
	b := &w.batch
	w.Subproblems.Add(int64(len(nodes)))
	open, step := len(nodes), 0
	var before [bound.Lanes]float64
	w.tune(plan.steps, plan.rates, func(last bool) bool {
		if plan.leastGain > 0 && step%few == 0 {
			gaining := step <= few
			for lane := range nodes {
				gaining = gaining || !closed[lane] && b.Best[lane]-before[lane] > plan.leastGain*(w.target.get()-b.Best[lane])
			}
			before, last = b.Best, last || !gaining
		}
		step++
		for lane, n := range nodes {
			if !closed[lane] && w.closes(s, n, lane, b.Weights(lane), last) {
				closed[lane], open = true, open-1
			}
		}
		return open > 0 && !last
	})
	return closed
}

// closes reports whether a lane's last pass refutes a node, and tells the proof if
// so. If careful is set and only the slack is in the way, it repeats the pass in float64.
func (w *worker) closes(s *Scene, n *Node, lane int, mu []float32, careful bool) bool {
	b, target := &w.batch, w.target.get()
	if len(n.Goal.Rows) == 0 {
		return false
	}
	if b.Bound[lane] > target {
		if n.Bound = b.Bound[lane]; w.log != nil {
			w.log.Leaf(n.state, n.Goal.Index, w.laneDual(s, lane, mu))
		}
		return true
	}
	if !careful || !(b.Bound[lane]+b.Slack[lane] > target) {
		return false
	}
	return w.repeatPrecisely(s, n, lane, mu, target)
}

// repeatPrecisely is confirms for the lines that a lane chose in its last pass.
func (w *worker) repeatPrecisely(s *Scene, n *Node, lane int, mu []float32, target float64) bool {
	weights := make([]float64, len(mu))
	for i, x := range mu {
		weights[i] = float64(x)
	}
	w.precise.Pose(s.Net, n.splits)
	w.precise.Follow(&w.batch, lane)
	return w.confirms(s, n, weights, nil, target)
}

// confirms runs the float64 pass that has been posed, on the given weights of the
// node's rows and of some cuts. It is closes for that pass.
func (w *worker) confirms(s *Scene, n *Node, mu []float64, cuts []lp.UsedCut, target float64) bool {
	for _, c := range cuts {
		w.precise.AddCut(c.Multiplier, c.Const, c.Cols, c.Coefs)
	}
	weighted := false
	for i, row := range n.Goal.Rows {
		w.precise.AddRow(row, mu[i])
		weighted = weighted || mu[i] > 0
	}
	proved, _ := w.precise.Bound()
	w.other += bound.Cost(s.Net)
	if w.surplus = proved - target; !weighted { // the multipliers can only show that the node is empty
		w.surplus, proved = proved, math.Copysign(math.Inf(1), proved-math.SmallestNonzeroFloat64)
	}
	if n.Bound = max(n.Bound, proved); !(proved > target) {
		return false
	}
	if w.log != nil {
		w.log.Leaf(n.state, n.Goal.Index, w.preciseDual(s, mu, cuts))
	}
	return true
}

// expand bounds nodes of one scene, and appends the children of those that stay
// open to w.children.
func (w *worker) expand(s *Scene, m Method, nodes []*Node, steps int) {
	if !w.bind(s.Net) {
		return
	}
	w.clearForks()
	if m.Bound == DualPass || m.Split == FSB {
		w.boundByDual(s, m, nodes, steps)
	} else {
		for _, n := range nodes {
			w.forks = append(w.forks, fork{node: n})
		}
	}
	w.forks = slices.DeleteFunc(w.forks, func(f fork) bool { return f.node == nil })
	kept := w.forks[:0]
	for i := range w.forks {
		f := &w.forks[i]
		asked := m.Bound != DualPass || m.Split == Violated || f.count == 0
		if !asked && f.node.stalls < stallLimit || w.boundByLP(s, m, f, asked) {
			kept = append(kept, *f)
		}
	}
	w.tryForks(kept)
	slices.SortStableFunc(kept, func(a, b fork) int { return worstLast(a.node, b.node) })
	for i := range kept {
		w.branch(s, m, &kept[i])
	}
}

// boundByDual makes a fork of each node that the dual pass leaves open.
func (w *worker) boundByDual(s *Scene, m Method, nodes []*Node, steps int) {
	b := &w.batch
	w.load(nodes)
	closed := w.climb(s, nodes, schedule{steps: steps, rates: warmRates})
	misses := w.tryCorners(s, nodes, &closed)
	w.forks = append(w.forks, make([]fork, len(nodes))...)
	for lane, n := range nodes {
		if closed[lane] {
			continue
		}
		n.rank = float64(misses[lane])
		if len(n.Goal.Rows) > 0 {
			before := n.Bound
			n.Bound, n.params, n.fresh = max(n.Bound, b.Best[lane]), b.Save(lane), 0
			n.noteGain(before, w.target.get(), stallGain)
		}
		if choice := w.brokenChoice(n.Goal, lane); choice >= 0 {
			w.decide(n, choice)
		} else {
			w.forks[lane] = fork{node: n, target: w.target.get(), slack: b.Slack[lane]}
		}
	}
	count := 1
	if m.Split == FSB {
		count = max(trials, 2*steps/3)
	}
	w.nominate(w.forks, count)
	if m.Split == Polarity {
		for i := range w.forks {
			if f := &w.forks[i]; f.count > 0 {
				w.precise.Pose(s.Net, f.node.splits)
				w.nominateBy(s, f, w.polarity)
			}
		}
	}
}

// branch appends the two children of a fork, the worse one last.
func (w *worker) branch(s *Scene, m Method, f *fork) {
	n, o := f.node, &f.options[0]
	if m.Order == LowestBound {
		n.rank = n.Bound
	}
	for _, side := range o.order() {
		// A trial's multipliers are not kept, so for a proof the half is bounded again.
		if o.bounds[side] > w.target.get() && w.log == nil && !f.estimated {
			w.Subproblems.Add(1)
			continue
		}
		split := o.halves[side]
		c := n.child(w.logSplit(s, n.state, &split), 2)
		c.splits, c.fresh = &split, n.fresh+1
		w.children = append(w.children, c)
	}
}
