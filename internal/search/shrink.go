package search

import "math"

// shrink cuts from the box lo…hi what the lanes' linear bounds refute, and returns
// the share of its volume that is left. Zero means that the node is closed.
//
// Over the scene's box, a lane proves margin(ξ) ≥ Bound + Σ|g| + g·ξ, with g its slopes.
func (w *worker) shrink(s *Scene, n *Node, lo, hi []float64, lanes int) (volume float64) {
	// The cut stays this far, in radii, from where the line reaches the target.
	const clearance = 1e-6
	// Less than this is not worth a step in the proof.
	const worthwhile = 0.02
	b, x, net, target := &w.batch, &w.boxes, s.Net, w.target.get()
	x.lo, x.hi = x.lo[:0], x.hi[:0]
	for range lo {
		x.lo, x.hi = append(x.lo, -1), append(x.hi, 1)
	}
	volume = 1
	for k := range lanes {
		lane := lanes - 1 - k
		least := b.Bound[lane]
		for i := range lo {
			g := float64(b.Slopes[i][lane])
			least += math.Abs(g) + min(g*x.lo[i], g*x.hi[i]) - clearance*math.Abs(g)
		}
		if least > target {
			if w.log != nil {
				w.log.Leaf(n.state, n.Goal.Index, w.laneDual(s, lane, w.boxWeights(n, lane)))
			}
			return 0
		}
		before := volume
		for i := range lo {
			g, width := float64(b.Slopes[i][lane]), x.hi[i]-x.lo[i]
			reach := (target-least)/math.Abs(g) + clearance
			if !(reach < (1-worthwhile)*width) {
				continue
			}
			if volume *= reach / width; g > 0 {
				x.hi[i] = x.lo[i] + reach
				hi[i] = max(min(hi[i], math.Nextafter(net.Center[i]+x.hi[i]*net.Radius[i], math.Inf(1))), lo[i])
			} else {
				x.lo[i] = x.hi[i] - reach
				lo[i] = min(max(lo[i], math.Nextafter(net.Center[i]+x.lo[i]*net.Radius[i], math.Inf(-1))), hi[i])
			}
		}
		if volume < before && w.log != nil {
			x.wholeLo, x.wholeHi = net.Whole(x.wholeLo, x.wholeHi, lo, hi)
			n.state = w.log.Shrink(n.state, n.Goal.Index, x.wholeLo, x.wholeHi, w.laneDual(s, lane, w.boxWeights(n, lane)))
		}
	}
	// Rounding outward may have undone the cut of a box that is a few floats wide.
	volume = 1
	for i := range lo {
		if old := net.Max[i] - net.Min[i]; old > 0 {
			volume *= (hi[i] - lo[i]) / old
		}
	}
	return max(volume, math.SmallestNonzeroFloat64)
}
