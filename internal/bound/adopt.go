package bound

import (
	"holdfast/internal/network"
	"holdfast/internal/reduce"
)

// Adopt makes the next pass set a lane's parameters so that its multipliers come
// as near to lambda as they can. A NaN leaves that neuron as it is. The multipliers
// may come from another query: the pass that follows is as sound as any other.
func (b *Batch) Adopt(lane int, lambda []float32) {
	b.lanes[lane].adopted, b.adopting = lambda, true
}

// adopt does that for a panel, whose coefficients the pass has just completed.
func (b *Batch) adopt(p *reduce.Panel) {
	if b.net.Layers[p.Layer].Kind != network.ReLU {
		return
	}
	for i := range b.used {
		adopted := b.lanes[i].adopted
		if adopted == nil {
			continue
		}
		for r, lambda := range adopted[p.First:][:p.Rows] {
			v, a := &b.state[p.First+r], b.vars[b.net.Inputs+p.First+r][i]
			switch {
			case lambda != lambda:
			case v.Hi[i] <= 0:
				v.Param[i] = -lambda
			case v.Lo[i] >= 0:
				v.Param[i] = a - lambda
			case a > 0:
				v.Param[i] = min(max(lambda/a, 0), 1)
			}
		}
	}
	b.Work += int64(2 * b.used * p.Rows)
}

// Parallel gives each open ReLU, in all lanes, a lower line parallel to its upper
// one. The pass then computes what a zonotope does.
func (b *Batch) Parallel() {
	for _, r := range b.neurons {
		for k := r.from; k < r.to && r.kind == network.ReLU; k++ {
			if lo, hi := b.net.Lo[k], b.net.Hi[k]; lo < 0 && hi > 0 {
				for i := range Lanes {
					b.state[k].Param[i] = hi / (hi - lo)
				}
			}
		}
	}
}
