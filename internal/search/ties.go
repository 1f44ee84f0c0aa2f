package search

import (
	"errors"
	"math"

	"holdfast/internal/exact"
	"holdfast/internal/lp"
	"holdfast/internal/network"
	"holdfast/internal/proof"
)

// exactWork is what a call of exact arithmetic is charged.
const exactWork = 1_000_000

// lastResort takes a node that floating point can neither refute nor improve on,
// which is posed in w.precise. It reports whether the fork is to be split after all.
func (w *worker) lastResort(s *Scene, f *fork, solution *lp.Solution) bool {
	n := f.node
	if solution != nil && solution.Status == lp.Optimal {
		w.Judge(s.Region, s.Net.Point(func(i int) float64 { return solution.Values[i] / s.Net.Radius[i] }))
	}
	if w.Crew.Stopped() || n.Bound > w.target.get() {
		return false
	}
	if len(n.Goal.Choices) > 0 {
		w.decide(n, 0)
		return false
	}
	// Ties matter only to the sign of the margin, and not to its least value.
	ties := w.target.get() == 0 && w.record.get() == 0
	var node *exact.Node
	if ties {
		node = w.exactNode(s, n)
		if solution != nil && w.refute(s, n, node, solution.Mu) {
			return false
		}
	}
	w.nominateBy(s, f, func(layer *network.Layer, v int) float64 {
		if layer.Kind != network.ReLU {
			return 0
		}
		return w.cost(v) + math.SmallestNonzeroFloat64
	})
	if f.count > 0 {
		return true
	}
	if !ties || !w.decideExactly(s, n, node, n.state, exactSplits) {
		w.giveUp(n)
	}
	return false
}

// exactNode states the node that is posed in w.precise on the lowered network.
func (w *worker) exactNode(s *Scene, n *Node) *exact.Node {
	values, net := w.Lowered.Values(), s.Net
	e := &exact.Node{Net: w.Lowered, Region: net.Region, Rows: n.Goal.Rows, Lo: make([]float64, values), Hi: make([]float64, values)}
	for v := range values {
		e.Lo[v], e.Hi[v] = math.Inf(-1), math.Inf(1)
	}
	for i, input := range net.Free {
		e.Lo[input], e.Hi[input] = net.Min[i], net.Max[i]
	}
	for h := s.past; h != nil; h = h.before {
		for _, c := range h.settled {
			e.Lo[c.Value], e.Hi[c.Value] = float64(c.Lo), float64(c.Hi)
		}
	}
	for v, name := range net.Names[:net.Hidden()] {
		if name >= 0 {
			e.Lo[name], e.Hi[name] = w.precise.Lo[net.Inputs+v], w.precise.Hi[net.Inputs+v]
		}
	}
	return e
}

// refute repeats the last float64 pass in exact arithmetic.
func (w *worker) refute(s *Scene, n *Node, node *exact.Node, mu []float64) bool {
	var hints []exact.Hint
	for v, name := range s.Net.Names[:s.Net.Hidden()] {
		if name >= 0 {
			hints = append(hints, exact.Hint{Value: name, Lambda: w.precise.Lambda[v], Coef: w.precise.Coef[s.Net.Inputs+v]})
		}
	}
	w.other += exactWork
	dual, _ := exact.Refute(w.Context, node, mu, hints) // an error is one more way not to refute
	if dual != nil {
		w.logExact(n.state, n.Goal, dual)
	}
	return dual != nil
}

func (w *worker) logExact(state proof.ID, g *Goal, d *exact.Dual) {
	w.log.Leaf(state, g.Index, proof.Dual{Mu: proof.Vector{Rat: d.Mu}, Frame: w.log.Frame(d.Values), Lambda: proof.Vector{Rat: d.Lambda}})
}

// exactSplits caps the splits, along one path, of neurons that the reduction took
// for settled because only rounding left them open.
const exactSplits = 8

// decideExactly reports whether exact arithmetic refutes a node. A point that it
// finds instead goes to the judge.
func (w *worker) decideExactly(s *Scene, n *Node, node *exact.Node, state proof.ID, splits int) bool {
	w.other += exactWork
	decision, err := exact.Decide(w.Context, node)
	var open exact.NotLinear
	switch {
	case err == nil && decision.Dual != nil:
		w.logExact(state, n.Goal, decision.Dual)
		return true
	case err == nil:
		w.Judge(s.Region, decision.Floats())
		return false
	case !errors.As(err, &open) || open.Value < 0 || splits == 0:
		return false
	}
	refuted := true
	for side, bounds := range [2][]float64{node.Hi, node.Lo} {
		old := bounds[open.Value]
		bounds[open.Value] = 0
		refuted = refuted && w.decideExactly(s, n, node, w.log.Split(state, open.Value, 0, side == 1), splits-1)
		bounds[open.Value] = old
	}
	return refuted
}
