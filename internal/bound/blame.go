package bound

import (
	"math"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
)

// A tracer follows the inputs through the network, one in each lane, with every
// neuron replaced by its chord.
type tracer struct {
	slopes []kernel.Vec
	args   *[kernel.PanelRows]kernel.Vec
}

// Blame shares out what each neuron has cost a lane among the inputs, by their
// parts in the neuron's width, and returns each input's total. It follows Finish.
func (b *Batch) Blame(dst []float32, lane int) []float32 {
	n, t := b.net, &b.tracer
	dst = append(dst[:0], make([]float32, n.Inputs)...)
	if t.slopes = kernel.Grow(t.slopes, len(b.vars)); t.args == nil {
		t.args = &kernel.Aligned[[kernel.PanelRows]kernel.Vec](1)[0]
	}
	for first := 0; first < n.Inputs; first += Lanes {
		blame := dst[first:min(first+Lanes, n.Inputs)]
		clear(t.slopes[:n.Inputs])
		for i := range blame {
			t.slopes[first+i][i] = 1
		}
		for k := range b.top {
			p := n.Panels[k]
			p.Bias = [kernel.PanelRows]float32{}
			kernel.Gather(t.args, &p.Panel, t.slopes)
			for r := range p.Rows {
				v, z := p.First+r, t.args[r][:len(blame)]
				width, chord := n.Hi[v]-n.Lo[v], chord(&n.Layers[p.Layer], n.Lo[v], n.Hi[v])
				if n.Inputs <= Lanes {
					width = 1e-30
					for _, x := range z {
						width += abs(x)
					}
				}
				h, share := &t.slopes[n.Inputs+v], b.Score(lane, v)/width
				if !(share < math.MaxFloat32) {
					share = 0
				}
				*h = kernel.Vec{}
				for i, x := range z {
					h[i], blame[i] = chord*x, blame[i]+share*abs(x)
				}
			}
		}
		b.Work += 2 * b.cost
	}
	return dst
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// chord returns the mean slope of a layer's function over a range.
func chord(layer *network.Layer, lo, hi float32) float32 {
	slope := float32(1)
	switch layer.Kind {
	case network.ReLU:
		slope = (max(hi, 0) - max(lo, 0)) / (hi - lo)
	case network.Smooth:
		slope = float32((layer.Curve.At(float64(hi)) - layer.Curve.At(float64(lo))) / float64(hi-lo))
	default:
	}
	if !(abs(slope) < math.MaxFloat32) {
		return 1
	}
	return slope
}
