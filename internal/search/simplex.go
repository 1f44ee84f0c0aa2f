package search

import (
	"math"

	"holdfast/internal/lp"
	"holdfast/internal/network"
)

// simplex is a worker's LP, kept with its basis for as long as the scene is the same.
type simplex struct {
	*lp.Relaxation
	scene   *Scene
	bounder Bounder
	// work is what the LP has cost, and bytes what it holds.
	work, bytes int64
}

// pose returns the LP of a scene, or nil if there is no memory for it.
func (w *worker) pose(s *Scene, bounder Bounder) *lp.Relaxation {
	x := &w.simplex
	if x.scene == s && x.bounder == bounder {
		return x.Relaxation
	}
	need := lp.Bytes(&s.Net.Net)
	if w.Memory > 0 && w.Bytes.Load()+need-x.bytes > w.Memory {
		return nil
	}
	w.hold(need - x.bytes)
	w.precise.Pose(s.Net, nil)
	x.Relaxation = lp.NewRelaxation(&s.Net.Net, w.precise.Lo, w.precise.Hi).WithBall(s.Net.Ball)
	x.scene, x.bounder, x.bytes = s, bounder, need
	if bounder == Loose {
		x.WithoutChords()
	} else if bounder == Cuts && (w.log == nil || s.named()) {
		x.WithCuts(1)
	}
	w.chargeLP(need / 8)
	return x.Relaxation
}

func (w *worker) chargeLP(work int64) { w.other, w.simplex.work = w.other+work, w.simplex.work+work }

// PivotCost estimates the work of one pivot of a scene's LP.
func (s *Scene) PivotCost() int64 {
	return 1000 + int64(s.Net.Hidden())*int64(s.Net.Values())/6
}

// lightLP reports whether a scene's LP is small enough to be kept unless it is needed.
func (s *Scene) lightLP() bool { return lp.Bytes(&s.Net.Net) < 24<<20 }

// solveLP solves a node's LP, and leaves the node posed in w.precise with the LP's
// multipliers. The solution is nil if there is none to be had.
func (w *worker) solveLP(s *Scene, bounder Bounder, n *Node) (solution *lp.Solution, closed bool) {
	// The cut-off leaves room for the rounding of the pass that confirms it.
	const room = 1e-7
	relaxation := w.pose(s, bounder)
	p, target := &w.precise, w.target.get()
	p.Pose(s.Net, n.splits)
	if relaxation == nil {
		return nil, false
	}
	for _, cutoff := range [...]float64{target + room, math.Inf(1)} {
		solution = relaxation.Solve(p.Lo, p.Hi, n.Goal.Rows, lp.Limits{Cutoff: cutoff, Stop: w.Crew.Stopped})
		w.chargeLP(int64(solution.Steps+2) * s.PivotCost())
		if solution.Status == lp.Failed {
			return nil, false
		}
		if closed = w.confirmsLP(s, n, solution, target); closed || solution.Status != lp.CutOff {
			break
		}
	}
	return solution, closed
}

// confirmsLP is confirms for the multipliers of an LP.
func (w *worker) confirmsLP(s *Scene, n *Node, solution *lp.Solution, target float64) bool {
	p := &w.precise
	p.Restart()
	copy(p.Shift, solution.Lambda[s.Net.Inputs:])
	return w.confirms(s, n, solution.Mu, solution.Cuts, target)
}

// boundByLP reports whether a fork is still to be split after its LP. Unless the
// LP is needed, it is solved only while it takes a small share of the work.
func (w *worker) boundByLP(s *Scene, m Method, f *fork, needed bool) bool {
	const share = 16
	n := f.node
	if !needed && ((w.simplex.work+int64(s.Net.Hidden())*s.PivotCost())*share > w.work() || !s.lightLP()) {
		return true
	}
	if m.Bound != DualPass && m.Split != FSB {
		w.Subproblems.Add(1)
	}
	n.stalls = 0
	solution, closed := w.solveLP(s, m.Bound, n)
	if closed || w.Crew.Stopped() {
		return false
	}
	if solution != nil && solution.Status == lp.Optimal {
		n.rank = float64(w.tryOffsets(s, n.Goal, solution.Values))
		if choice := w.brokenChoice(n.Goal, 0); choice >= 0 {
			w.decide(n, choice)
			return false
		}
		if f.count == 0 || m.Split == Violated {
			w.nominateByLP(s, m.Split, f, solution)
		}
	}
	if f.count > 0 {
		return true
	}
	return w.lastResort(s, f, solution)
}

// violation returns how far the LP's point lies from a neuron's function, or zero
// if that is within the LP's own rounding.
func (w *worker) violation(layer *network.Layer, v int, solution *lp.Solution) float64 {
	z, width := solution.Args[v], w.precise.Hi[v]-w.precise.Lo[v]
	violation := solution.Values[v] - max(z, 0)
	if layer.Kind == network.Smooth {
		violation, width = math.Abs(solution.Values[v]-layer.Curve.At(z)), max(width, 1, math.Abs(z))
	}
	if !(violation > tolerance*width) {
		return 0
	}
	return violation
}

// tolerance is that rounding, as a share of a neuron's range.
const tolerance = 1e-7

// nominateByLP picks among the neurons that the LP's point violates.
func (w *worker) nominateByLP(s *Scene, rule Rule, f *fork, solution *lp.Solution) {
	w.nominateBy(s, f, func(layer *network.Layer, v int) float64 {
		violation := w.violation(layer, v, solution)
		switch {
		case violation == 0:
			return 0
		case rule == Violated:
			return violation
		case rule == Polarity && layer.Kind == network.ReLU:
			return w.polarity(layer, v)
		}
		return w.cost(v) + tolerance*violation
	})
	if f.count > 0 { // the side that the point leans to is the worse one
		o := &f.options[0]
		if solution.Args[s.Net.Inputs+int(o.halves[0].Neuron)] < float64(o.halves[0].Hi) {
			o.bounds[1] = -math.MaxFloat64
		}
	}
}
