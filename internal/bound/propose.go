package bound

import (
	"math"
	"slices"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/reduce"
)

// ForDevice returns a network as a device takes it, or nil: curves and balls have no kernels.
func ForDevice(n *reduce.Net) *kernel.Network {
	if n.Curved || n.Ball != nil || len(n.Panels) == 0 {
		return nil
	}
	out := &kernel.Network{Inputs: n.Inputs, Hidden: n.Hidden(), Panels: make([]kernel.Placed, len(n.Panels))}
	for k := range n.Panels {
		p := &n.Panels[k]
		if out.Panels[k] = (kernel.Placed{Panel: &p.Panel, First: p.First, Linear: n.Layers[p.Layer].Kind == network.Linear}); p.First < out.Hidden {
			out.Top++
		}
	}
	return out
}

// describe starts a job on the loaded lanes.
func (b *Batch) describe(passes int, trial bool) *kernel.Ascent {
	a := &b.ascent
	*a = kernel.Ascent{Panels: b.panels, Seeded: b.seeded, Inputs: a.Inputs[:0], State: b.state, Passes: slices.Grow(a.Passes[:0], passes)[:passes], Trial: trial}
	clear(a.Passes)
	for _, r := range b.inputs {
		a.Inputs = append(a.Inputs, [2]int{r.from, r.to})
	}
	for i := range b.used {
		l := &b.lanes[i]
		a.Goals[i] = kernel.Goal{Rows: l.goal.Rows, Weights: l.weights, Negate: l.goal.Negate}
	}
	return a
}

// Propose has a device take that many steps on lanes that are freshly loaded, and then runs
// Backward on the best parameters that it found. So the device proves nothing itself.
//
// If the result is not done, the lanes are as they were. It is faulty if the device's own
// bounds were far from ours.
func (b *Batch) Propose(run kernel.Runner, steps int, r Rates) (done, faulty bool) {
	if b.adopting {
		return false, false
	}
	a := b.describe(steps+1, false)
	for i := range steps {
		p := &a.Passes[i]
		p.AlphaRate, p.BetaRate, p.WeightRate = r.next(i)
	}
	work := b.Work
	if b.Work += int64(2*steps) * b.cost; !run(a) {
		b.Work = work
		return false, false
	}
	b.exchange(a)
	b.Backward()
	if !b.agrees(a) {
		b.exchange(a)
		b.Work = work
		return false, true
	}
	tuned := a.Tuned
	for _, r := range b.neurons {
		for k := r.from; k < r.to && r.kind == network.ReLU; k++ {
			b.state[k].Score = tuned[k-r.from].Score
		}
		tuned = tuned[r.to-r.from:]
	}
	b.proposed = steps + 1
	return true, false
}

// exchange swaps the lanes' parameters with a device's. Any parameter of a ReLU gives a valid
// bound, but a linear value has none, and a goal's weights must be convex.
func (b *Batch) exchange(a *kernel.Ascent) {
	tuned := a.Tuned
	for _, r := range b.neurons {
		for k := r.from; k < r.to && r.kind == network.ReLU; k++ {
			own, theirs := &b.state[k].Param, &tuned[k-r.from].Best
			*own, *theirs = *theirs, *own
		}
		tuned = tuned[r.to-r.from:]
	}
	for i := range b.used {
		if l := &b.lanes[i]; len(l.weights) > 1 {
			for j := range l.weights {
				l.weights[j], a.Weights[j][i] = a.Weights[j][i], l.weights[j]
			}
			l.normalise()
		}
	}
}

// agrees reports whether the last pass bears out a device's best, in every lane. Where a sum
// overflows, the two may differ with no fault, but the device is then of no use either.
func (b *Batch) agrees(a *kernel.Ascent) bool {
	const slacks, share = 16, 1e-3
	for i := range b.used {
		claimed := math.Inf(-1)
		for k := range a.Bounds {
			claimed = max(claimed, float64(a.Bounds[k][i]))
		}
		if !(math.Abs(claimed-b.Bound[i]) <= slacks*b.Slack[i]+share*math.Abs(b.Bound[i])+1e-20) || b.Bound[i] == minusInfinity {
			return false
		}
	}
	return true
}

// ProposeTrials has a device do what Try does for each trial. Its bounds are only estimates.
func (b *Batch) ProposeTrials(run kernel.Runner, trials []Trial) (done bool) {
	a := b.describe(len(trials), true)
	for k := range trials {
		p := &a.Passes[k]
		for lane, s := range &trials[k].Splits {
			if p.Neuron[lane] = -1; s != nil {
				p.Neuron[lane], p.Lo[lane], p.Hi[lane] = s.Neuron, s.Lo, s.Hi
			}
		}
	}
	work := b.Work
	if b.Work += int64(len(trials)) * b.cost; !run(a) {
		b.Work = work
		return false
	}
	for k := range trials {
		for lane, bound := range &a.Bounds[k] {
			trials[k].Bounds[lane] = float64(bound)
		}
	}
	return true
}
