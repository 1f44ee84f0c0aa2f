package search

import (
	"cmp"
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/network"
)

// A Side is one side of a split. Value numbers an input or a neuron of the lowered
// network; for a neuron it is the argument that is split.
type Side struct {
	Value int32
	Point float64
	Above bool
}

// Partition divides a scene into at most the given number of parts that cover it,
// by what matters most to a node. Any rule but Violated ranks either kind of target,
// except that Polarity ranks only neurons.
func (t *Team) Partition(s *Scene, n *Node, parts int, onInputs bool, rule Rule) [][]Side {
	w := t.workers[0]
	if !w.bind(s.Net) {
		return nil
	}
	w.load([]*Node{n})
	w.batch.KeepSlopes = true
	w.ascend(0, warmRates, func(bool) bool {
		w.precise.Pose(s.Net, nil)
		w.precise.Follow(&w.batch, 0)
		return true
	})
	w.batch.KeepSlopes = false

	type part struct {
		sides  []Side
		lo, hi []float64
	}
	var targets []bound.Split
	if onInputs {
		w.boxes.blame = w.batch.Blame(w.boxes.blame, 0)
		if counterpart, ok := map[Rule]Rule{FSB: BaBSB, BaBSR: Gradient}[rule]; ok {
			rule = counterpart
		}
	} else {
		targets = w.rankNeurons(s, n, rule)
	}
	queue := []part{{nil, s.Net.Min, s.Net.Max}}
	for len(queue) < parts && !w.Crew.Stopped() {
		p, input, side := queue[0], -1, Side{}
		if onInputs {
			input = w.chooseInput(rule, s, s, n, p.lo, p.hi)
		}
		switch depth := len(p.sides); {
		case input >= 0:
			side = Side{Value: s.Net.Free[input], Point: p.lo[input]/2 + p.hi[input]/2}
		case depth < len(targets):
			side = Side{Value: s.Net.Names[targets[depth].Neuron], Point: float64(targets[depth].Hi)}
		default:
			parts = 0
			continue
		}
		below, above := part{append(slices.Clip(p.sides), side), p.lo, slices.Clone(p.hi)}, part{nil, slices.Clone(p.lo), p.hi}
		side.Above = true
		if above.sides = append(slices.Clip(p.sides), side); input >= 0 {
			below.hi[input], above.lo[input] = side.Point, side.Point
		}
		queue = append(queue[1:], below, above)
	}
	all := make([][]Side, len(queue))
	for i, p := range queue {
		all[i] = p.sides
	}
	return all
}

// rankNeurons returns the lower halves of the best ReLUs to split, in order.
func (w *worker) rankNeurons(s *Scene, n *Node, rule Rule) []bound.Split {
	p, net := &w.precise, s.Net
	for i, row := range n.Goal.Rows {
		p.AddRow(row, float64(w.batch.Weights(0)[i]))
	}
	p.Bound()
	var open []int
	scores := make([]float64, net.Hidden())
	for v := range scores {
		layer, value := net.LayerOf(v), net.Inputs+v
		if layer.Kind != network.ReLU || net.Lo[v] >= 0 || net.Hi[v] <= 0 || net.Names[v] < 0 {
			continue
		}
		switch open = append(open, v); rule {
		case Width:
			scores[v] = p.Hi[value] - p.Lo[value]
		case Gradient:
			scores[v] = math.Abs(p.Coef[value])
		case Polarity:
			scores[v] = w.polarity(layer, value)
		default:
			scores[v] = float64(w.batch.Score(0, v))
		}
	}
	slices.SortStableFunc(open, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	w.clearForks()
	f := fork{node: n, target: math.Inf(1)}
	for _, v := range open[:min(len(open), maxOptions)] {
		w.propose(&f, bound.Candidate{Neuron: int32(v), Lo: net.Lo[v], Hi: net.Hi[v], Score: w.batch.Score(0, v)})
	}
	if f.count == 0 {
		return nil
	}
	options := f.options[:f.count]
	if rule == FSB {
		w.tryGroup([]*fork{&f})
		slices.SortStableFunc(options, func(a, b option) int { return cmp.Compare(f.merit(&b), f.merit(&a)) })
	}
	halves := make([]bound.Split, len(options))
	for i := range options {
		halves[i] = options[i].halves[0]
	}
	return halves
}
