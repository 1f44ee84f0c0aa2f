package search

import (
	"math"

	"holdfast/internal/curve"
	"holdfast/internal/network"
)

// A Witness shows why a subproblem is open: with the open neurons replaced by the
// lines that bound them, the weighted rows are not above zero at Point.
type Witness struct {
	Region  int
	Point   []float64
	Rows    []int32
	Weights []float32
	// Lines holds those lines, by the neurons' values in the lowered network.
	Lines map[int32]curve.Line
}

// Witnesses returns those of up to count open nodes, picked at random. No worker may
// be busy, and the search must not be advanced afterwards.
func (s *Search) Witnesses(count int) (all []Witness) {
	solo := s.team.Solo(0)
	w := solo.workers[0]
	var nodes []*Node
	s.visit(func(n *Node) { nodes = append(nodes, n) })
	w.random.Shuffle(len(nodes), func(i, j int) { nodes[i], nodes[j] = nodes[j], nodes[i] })
	for _, n := range nodes[:min(count, len(nodes))] {
		scene := s.scene
		if n.box != nil {
			scene = solo.Glimpse(&n.box.from.Scene, n.box.lo, n.box.hi)
		}
		if scene != nil && !scene.Net.Empty && len(n.Goal.Rows) > 0 && w.bind(scene.Net) {
			if witness, open := w.witness(scene, n); open {
				all = append(all, witness)
			}
		}
	}
	return all
}

func (w *worker) witness(s *Scene, n *Node) (_ Witness, open bool) {
	p, net := &w.precise, s.Net
	w.load([]*Node{n})
	found := Witness{Region: s.Region, Rows: n.Goal.Rows, Lines: map[int32]curve.Line{}}
	w.ascend(childSteps, warmRates, func(last bool) bool {
		if last {
			found.Weights = append(found.Weights, w.batch.Weights(0)...)
			found.Point = net.Point(func(i int) float64 { return float64(w.batch.Corners()[i][0]) })
			w.repeatPrecisely(s, n, 0, found.Weights, math.Inf(1))
		}
		return true
	})
	for v, name := range net.Names[:net.Hidden()] {
		layer, value := net.LayerOf(v), net.Inputs+v
		a, lo, hi := p.Coef[value], p.Lo[value], p.Hi[value]
		switch line := (curve.Line{Slope: p.Slope[v]}); {
		case name < 0 || a == 0:
		case layer.Kind == network.Smooth:
			line.Slope = p.Lambda[v] / a
			below, above := layer.Curve.Support(line.Slope, lo, hi)
			if line.Offset = below; a < 0 {
				line.Offset = above
			}
			found.Lines[name] = line
		case a < 0 && lo < 0 && hi > 0:
			found.Lines[name] = curve.Line{Slope: line.Slope, Offset: -lo * line.Slope}
		default:
			found.Lines[name] = line
		}
	}
	return found, !(w.batch.Best[0] > 0)
}
