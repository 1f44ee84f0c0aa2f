package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/reduce"
)

// chooseInput returns the input to halve, or −1 if halving is of no more use.
func (w *worker) chooseInput(rule Rule, root, scene *Scene, n *Node, lo, hi []float64) int {
	// Below this share of its first width, float32 cannot tell an input's halves apart.
	const narrowest = 1e-9
	// BaBSB leaves an input be once it is this many times narrower than another.
	const lopsided = 16
	best, most, widest := -1, math.Inf(-1), 0.0
	for i := range lo {
		if width := hi[i] - lo[i]; width > 0 {
			widest = max(widest, width/root.Net.Radius[i])
		}
	}
	for i := range lo {
		width, middle := hi[i]-lo[i], lo[i]/2+hi[i]/2
		if !(lo[i] < middle && middle < hi[i] && width > narrowest*root.Net.Radius[i]) {
			continue
		}
		score := width
		switch {
		case rule == Width:
		case n.stalls >= boxStalls && (n.stalls-boxStalls)%2 == 0:
			// A rule may starve an input that matters. This keeps the search complete.
			score /= root.Net.Radius[i]
		case rule == Gradient:
			blame := float64(w.boxes.blame[i]) + ownSlope*math.Abs(float64(w.batch.Slopes[i][0]))
			score = (blame + 1e-30*width) * width / scene.Net.Radius[i]
		case width/root.Net.Radius[i] < widest/lopsided:
			continue
		default:
			score = w.quickHalves(scene, n, lo, hi, i)
		}
		if score > most || best < 0 {
			best, most = i, score
		}
	}
	return best
}

// quickHalves returns the lower of the quick bounds on an input's two halves. They
// only rank the inputs, so they prove nothing.
func (w *worker) quickHalves(from *Scene, n *Node, lo, hi []float64, input int) float64 {
	builder := &w.boxes.quick
	builder.Crew, builder.Alone = w.Crew, true
	lowest, middle := math.Inf(1), lo[input]/2+hi[input]/2
	for side := range 2 {
		ends := [2][]float64{slices.Clone(lo), slices.Clone(hi)}
		ends[side][input] = middle
		net, err := builder.Reduce(from.Net, ends[0], ends[1])
		if err == nil && !net.Empty {
			w.other += builder.Work()
			lowest = min(lowest, w.boxes.quickBound(net, n))
		}
	}
	return lowest
}

func (x *boxScratch) quickBound(net *reduce.Net, n *Node) float64 {
	x.batch.Bind(net)
	x.batch.Begin()
	x.batch.Load(bound.Goal{Rows: n.Goal.Rows}, nil, bound.Params{Weights: n.params.Weights}, 0)
	x.batch.Backward()
	return x.batch.Bound[0]
}
