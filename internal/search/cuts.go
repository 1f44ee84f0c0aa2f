package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/lp"
	"holdfast/internal/network"
	"holdfast/internal/proof"
	"holdfast/internal/reduce"
)

// A chord is all that one ReLU's range says of it. Its inputs say more: over their box it
// lies under the ideal cuts of Anderson et al., which meet it at every corner. Cuts gain a
// little on each of thousands of neurons at once, where a split gains on one.

// cutRates settle more slowly than coldRates, since each cut brings a multiplier from zero.
var cutRates = bound.Rates{Alpha: 0.2, Beta: 0.15, Weight: 0.1, Decay: 0.97}

// Strengthen returns the scene with ideal cuts on its first layer, and the nodes that stay
// open on it. The scene is nil if there is no cut to be had.
func (t *Team) Strengthen(base *Scene, roots []*Node) (s *Scene, open []*Node) {
	const rounds, steps = 6, 50
	if len(base.Net.Layers) < 2 || base.Net.Layers[0].Kind != network.ReLU {
		return nil, nil
	}
	c := t.newCutter(base, roots)
	for round := 0; round < rounds && c.separate(s, steps); round++ {
		if s != nil {
			t.Drop(s)
		}
		if s = c.scene(t); s == nil {
			return nil, nil
		}
	}
	if s == nil {
		return nil, nil
	}
	c.state(s)
	return s, t.boundAt(s, Roots(s, Goals(roots)), schedule{steps: 2 * steps, rates: cutRates})
}

// newCutter returns one that serves the worst few of the roots.
func (t *Team) newCutter(base *Scene, roots []*Node) *cutter {
	const few = 4
	roots = slices.SortedFunc(slices.Values(roots), func(a, b *Node) int { return worstLast(b, a) })
	w := t.workers[0]
	return &cutter{worker: w, base: base, goals: Goals(roots[:min(len(roots), few)]), mason: w.newMason(base)}
}

func (w *worker) newMason(s *Scene) *lp.Mason {
	w.precise.Pose(s.Net, nil)
	return lp.NewMason(&s.Net.Net, w.precise.Lo, w.precise.Hi)
}

type cutter struct {
	*worker
	base  *Scene
	goals []*Goal
	mason *lp.Mason
	// built holds the cuts of the last scene.
	cuts, built []*lp.Cut
	// weights holds, for each goal, how hard its bound pulls each first-layer neuron upward.
	weights [][]float64
}

// A stated is a cut of a scene: its step in the proof, and what its row is multiplied by.
type stated struct {
	step  proof.ID
	scale float64
}

// scene returns the base with the cuts, or nil. Each is scaled by a power of two near its
// neuron's weight, so that β is about one.
func (c *cutter) scene(t *Team) *Scene {
	rows, all := make([]reduce.Cut, len(c.cuts)), make([]stated, len(c.cuts))
	for i, cut := range c.cuts {
		weight := 0.0
		for _, weights := range c.weights {
			weight = max(weight, weights[int(cut.Neuron)-c.base.Net.Inputs])
		}
		scale := math.Ldexp(1, min(max(math.Ilogb(weight), -40), 40))
		rows[i], all[i].scale = reduce.Cut{Cols: cut.Cols, Coefs: slices.Clone(cut.Coefs), Const: cut.Const * scale}, scale
		for k := range rows[i].Coefs {
			rows[i].Coefs[k] *= scale
		}
	}
	with := *c.base
	with.Net = with.Net.WithCuts(rows)
	s := t.Reduce(&with, Effort{keep: true})
	if s == nil || s.Net.Empty {
		return nil
	}
	s.cuts, c.built = all, slices.Clone(c.cuts)
	return s
}

// state tells the proof of the cuts of a scene that is to be searched.
func (c *cutter) state(s *Scene) {
	for i := 0; i < len(s.cuts) && c.log != nil; i++ {
		s.cuts[i].step = c.logCut(c.base.Net, s.state, c.built[i])
	}
}

// separate bounds the goals on the scene with the cuts so far, if any. It drops the cuts
// that go unused, adds those that the minimiser violates, and reports whether there were any.
func (c *cutter) separate(s *Scene, steps int) bool {
	if s == nil {
		s = c.base
	}
	if !c.bind(s.Net) {
		return false
	}
	means, used := c.minimisers(s, steps)
	kept := c.cuts[:0]
	for i, cut := range c.cuts {
		if used[i] {
			kept = append(kept, cut)
		}
	}
	c.cuts = kept
	before, net, p := len(c.cuts), c.base.Net, &c.precise
	p.Pose(net, nil)
	for lane, mean := range means {
		c.cuts = append(c.cuts, c.violated(mean, c.weights[lane])...)
	}
	// Neighbours in a convolution share their columns, and so should share a panel.
	slices.SortStableFunc(c.cuts, func(a, b *lp.Cut) int { return int(a.Neuron - b.Neuron) })
	return len(c.cuts) > before && !c.Crew.Stopped()
}

// minimisers returns, for each goal, the mean of the corners that the late steps visit,
// which approaches the relaxation's minimiser; and which cuts end with a multiplier.
func (c *cutter) minimisers(s *Scene, steps int) (means [][]float64, used []bool) {
	net, step := s.Net, 0
	for range c.goals {
		means = append(means, make([]float64, c.base.Net.Values()))
	}
	used = make([]bool, len(c.cuts))
	c.load(Roots(s, c.goals))
	c.ascend(steps, cutRates, func(last bool) bool {
		step++
		for lane := 0; lane < len(means) && step > steps/2+1; lane++ {
			for i, corner := range c.batch.Corners() {
				means[lane][i] += float64(corner[lane]) * net.Radius[i] / float64(steps/2)
			}
		}
		for lane := 0; lane < len(means) && last; lane++ {
			c.repeatPrecisely(s, &Node{Goal: c.goals[lane]}, lane, c.batch.Weights(lane), math.Inf(1))
			for i, lambda := range c.precise.Lambda[net.Hidden()-len(used) : net.Hidden()] {
				used[i] = used[i] || lambda > 0
			}
			if s == c.base {
				weights := slices.Clone(c.precise.Coef[net.Inputs:][:net.Layers[0].Size])
				for v := range weights {
					weights[v] = max(-weights[v], 0)
				}
				c.weights = append(c.weights, weights)
			}
		}
		return true
	})
	return means, used
}

// violated returns the new cuts that gain most at a point, where each neuron is as high as
// its chord and its cuts allow. The base must be posed in c.precise.
func (c *cutter) violated(point, weights []float64) []*lp.Cut {
	// A cut must gain this share of what the mean neuron's chord costs.
	const share = 0.1
	net, p := c.base.Net, &c.precise
	value, cost, count := net.Inputs, 0.0, 0.0
	for _, b := range net.Layers[0].Blocks {
		for r := range b.Rows {
			z, lo, hi := b.Bias[r], p.Lo[value], p.Hi[value]
			for k, col := range b.Cols {
				z += b.Weights[k*b.Stride()+r] * point[col]
			}
			if weight := weights[value-net.Inputs]; lo < 0 && hi > 0 && weight > 0 {
				point[value], cost, count = hi*(z-lo)/(hi-lo), cost+weight*-lo*hi/(hi-lo), count+1
			}
			value++
		}
		c.other += int64(10 * len(b.Weights))
	}
	for _, cut := range c.cuts {
		point[cut.Neuron] -= max(cut.At(point), 0)
	}
	enough := make([]float64, len(weights))
	for v, weight := range weights {
		if enough[v] = share * cost / count / weight; point[net.Inputs+v] <= 0 {
			enough[v] = math.Inf(1)
		}
	}
	return c.mason.FirstLayer(point, enough)
}
