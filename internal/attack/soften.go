package attack

import (
	"math"

	"holdfast/internal/kernel"
)

// A ReLU that is off has no gradient, so true gradients never find a violation that needs it
// on. A soft descent gives each ReLU a slope that rises from 0 to 1 over a band about zero, and
// narrows the band as it goes. The points are still evaluated on the true network.
type softening struct {
	// inverse holds, for each layer, one over the spread of its neurons' arguments.
	inverse []float32
	// sharpness is that spread over each lane's band.
	sharpness kernel.Vec
}

// exact is a sharpness that gives the true gradient.
const exact = 1e15

// harden makes the next gradients the true ones.
func (p *Points) harden() {
	p.inverse = p.inverse[:0]
	for range p.net.Layers {
		p.inverse = append(p.inverse, exact)
	}
	for i := range p.sharpness {
		p.sharpness[i] = exact
	}
}

// measure takes each layer's spread from a sample of its neurons, at the points as they were
// last evaluated. Bounds would not do: in deep layers they are loose by orders of magnitude.
func (p *Points) measure() {
	const samples = 16
	n := p.net
	p.harden()
	for k, l := 0, 0; k < p.top; l++ {
		size := n.Layers[l].Size
		var sum, count float32
		for v := 0; v < size; v += 1 + size/samples {
			z := &p.args[k+v/kernel.PanelRows][v%kernel.PanelRows]
			lo, hi := z[0], z[0]
			for _, x := range z {
				lo, hi = min(lo, x), max(hi, x)
			}
			sum, count = sum+hi-lo, count+1
		}
		if inverse := count / sum; inverse < exact {
			p.inverse[l] = inverse
		}
		k += (size + kernel.PanelRows - 1) / kernel.PanelRows
	}
}

// bands gives the lanes sharpnesses that differ eightfold, since no one suits every network.
var bands = func() (v kernel.Vec) {
	for i := range v {
		v[i] = float32(math.Pow(8, float64(i*11%Lanes)/(Lanes-1)-0.5))
	}
	return v
}()

// sharpness returns each lane's at one step of a plan.
func (plan *Plan) sharpness(step int) (v kernel.Vec) {
	const narrowing = 20
	factor := float32(exact)
	if plan.Band > 0 {
		factor = float32(math.Pow(narrowing, plan.progress(step)) / plan.Band)
	}
	for i := range v {
		v[i] = factor * bands[i]
	}
	return v
}
