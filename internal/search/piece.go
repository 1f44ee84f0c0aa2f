package search

import (
	"math"
	"slices"

	"holdfast/internal/proof"
	"holdfast/internal/reduce"
)

// A Piece is an open subproblem with all that is known of it, for another machine to
// take over. Floats are held as their bits, which any encoding keeps.
type Piece struct {
	Region, Clause int
	// Box holds each input's two ends.
	Box [][2]uint64
	// Neurons holds each one's value in the lowered network, its two bounds, and 1 if those
	// are assumed and not implied.
	Neurons [][4]uint32
	// State is the piece in the giver's proof. The taker's proof has it for its root.
	State proof.ID
	// Level is for the strategy: how far the neurons have been tightened.
	Level int
}

// Detach takes the largest waiting subproblem out of the search, unless it is the last
// one. No worker may be busy.
func (s *Search) Detach() *Piece {
	var largest *Node
	size := func(n *Node) float64 { return n.share * min(s.run.target.get()-n.Bound, math.MaxFloat32) }
	s.visit(func(n *Node) {
		whole := len(n.Goal.Choices) == 0 && len(s.scene.Net.Region.Clauses[n.Goal.Index].Choices) == 0
		if whole && (largest == nil || size(n) > size(largest)) {
			largest = n
		}
	})
	if largest == nil || s.open.Load() < 2 {
		return nil
	}
	s.remove(largest)
	scene, lo, hi := s.scene, s.scene.Net.Min, s.scene.Net.Max
	if b := largest.box; b != nil {
		scene, lo, hi = &b.from.Scene, b.lo, b.hi
	}
	net := scene.Net
	p := &Piece{Region: scene.Region, Clause: largest.Goal.Index, State: largest.state}
	lo, hi = net.Whole(nil, nil, lo, hi)
	for i := range lo {
		p.Box = append(p.Box, [2]uint64{math.Float64bits(lo[i]), math.Float64bits(hi[i])})
	}
	add := func(value int32, lo, hi float32, assumed uint32) {
		p.Neurons = append(p.Neurons, [4]uint32{uint32(value), math.Float32bits(lo), math.Float32bits(hi), assumed})
	}
	for h := scene.past; h != nil; h = h.before {
		for _, c := range h.settled {
			add(c.Value, c.Lo, c.Hi, 0)
		}
	}
	los, his := slices.Clone(net.Lo), slices.Clone(net.Hi)
	for split := largest.splits; split != nil; split = split.Parent {
		los[split.Neuron], his[split.Neuron] = max(los[split.Neuron], split.Lo), min(his[split.Neuron], split.Hi)
	}
	for v, name := range net.Names[:net.Hidden()] {
		if name >= 0 && (los[v] >= 0 || his[v] <= 0) { // a reduction would have taken it out
			add(name, los[v], his[v], 1)
		} else if name >= 0 {
			add(name, los[v], his[v], 0)
		}
	}
	return p
}

// Restrict narrows a network from reduce.Start to the piece.
func (p *Piece) Restrict(start *reduce.Net) {
	for i, ends := range p.Box {
		start.Min[i], start.Max[i] = max(start.Min[i], math.Float64frombits(ends[0])), min(start.Max[i], math.Float64frombits(ends[1]))
	}
	for _, n := range p.Neurons {
		v := int(n[0]) - start.Inputs
		if start.Lo[v], start.Hi[v] = math.Float32frombits(n[1]), math.Float32frombits(n[2]); n[3] == 1 {
			start.Pin(int32(n[0]))
		}
	}
}
