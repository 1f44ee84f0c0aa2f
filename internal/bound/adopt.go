package bound

import (
	"math"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
)

// Adopt makes the next pass set a lane's parameters so that its multipliers come as near as
// they can to lambda[i] for each neurons[i] that is not negative. The multipliers may come
// from another query: the pass that follows is as sound as any other. It must be the first.
func (b *Batch) Adopt(lane int, neurons []int32, lambda []float32) {
	if !b.adopting {
		var none kernel.Vec
		for i := range none {
			none[i] = float32(math.NaN())
		}
		for _, r := range b.neurons {
			for v := r.from; v < r.to; v++ {
				b.state[v].Best = none
			}
		}
	}
	lane, b.adopting = lane&(Lanes-1), true
	for i, v := range neurons[:len(lambda)] {
		if v >= 0 {
			b.state[v].Best[lane] = lambda[i]
		}
	}
	b.Work += int64(len(lambda))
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
