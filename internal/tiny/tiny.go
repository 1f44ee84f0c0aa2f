// Package tiny makes small random networks and decides them by brute force. It is
// for tests, and shares no code with the engine.
package tiny

import (
	"math"
	"math/rand/v2"

	"holdfast/internal/network"
)

// A Shape describes a random network.
type Shape struct {
	Inputs int
	// Widths holds the size of each hidden layer.
	Widths  []int
	Outputs int
	// Residual lets each layer read every earlier value, not just the last layer's.
	Residual bool
}

// Random returns a network of ReLU layers and a Linear last one. Its weights are
// float32 values, and its values are of about unit size for inputs in [−1, 1].
func Random(rng *rand.Rand, s Shape) *network.Net {
	net := &network.Net{Inputs: s.Inputs}
	from := 0
	for l, size := range append(s.Widths[:len(s.Widths):len(s.Widths)], s.Outputs) {
		first := net.Values()
		rows := make([][]float64, size)
		for i := range rows {
			rows[i] = make([]float64, first+1)
			for v := from; v < first; v++ {
				rows[i][v] = float64(float32(rng.NormFloat64() * math.Sqrt(2/float64(first-from))))
			}
			rows[i][first] = float64(float32(rng.NormFloat64() / 4))
		}
		kind := network.ReLU
		if l == len(s.Widths) {
			kind = network.Linear
		}
		Append(net, kind, rows...)
		if !s.Residual {
			from = first
		}
	}
	return net
}

// Append adds a layer, whose values become the outputs. Each row holds a weight for
// every earlier value, then its bias.
func Append(net *network.Net, kind network.Kind, rows ...[]float64) {
	first := net.Values()
	block := network.Block{Rows: len(rows), Bias: make([]float64, network.Pad(len(rows)))}
	layer := network.Layer{Kind: kind, First: first, Size: len(rows), Origin: network.Origin{Node: len(net.Layers)}}
	net.Outputs = nil
	for i, row := range rows {
		block.Bias[i] = row[first]
		layer.Origin.Elements = append(layer.Origin.Elements, int32(i))
		net.Outputs = append(net.Outputs, int32(first+i))
	}
	for v := range first {
		column, used := make([]float64, block.Stride()), false
		for i, row := range rows {
			column[i], used = row[v], used || row[v] != 0
		}
		if used {
			block.Cols, block.Weights = append(block.Cols, int32(v)), append(block.Weights, column...)
		}
	}
	layer.Blocks = []network.Block{block}
	net.Layers = append(net.Layers, layer)
}

// A Neuron is one value's definition, with its row written out.
type Neuron struct {
	Layer *network.Layer
	Value int
	// Weights has an entry for each value before the layer.
	Weights []float64
	Bias    float64
}

// Neurons lists the values after the inputs.
func Neurons(net *network.Net) (all []Neuron) {
	for l := range net.Layers {
		layer := &net.Layers[l]
		for _, b := range layer.Blocks {
			for i := range b.Rows {
				n := Neuron{layer, net.Inputs + len(all), make([]float64, layer.First), b.Bias[i]}
				for k, v := range b.Cols {
					n.Weights[v] = b.Weights[k*b.Stride()+i]
				}
				all = append(all, n)
			}
		}
	}
	return all
}

// Arg returns the neuron's argument, given the earlier values.
func (n *Neuron) Arg(values []float64) float64 {
	z := n.Bias
	for v, w := range n.Weights {
		z += w * values[v]
	}
	return z
}

// Apply returns the neuron's value for the argument z.
func (n *Neuron) Apply(z float64) float64 {
	switch n.Layer.Kind {
	case network.ReLU:
		return max(z, 0)
	case network.Smooth:
		return n.Layer.Curve.At(z)
	}
	return z
}

// Eval returns every value for the input x.
func Eval(neurons []Neuron, x []float64) []float64 {
	values := append(make([]float64, 0, len(x)+len(neurons)), x...)
	for i := range neurons {
		values = append(values, neurons[i].Apply(neurons[i].Arg(values)))
	}
	return values
}

// Intervals bounds each input by [−radius, radius], and each argument by interval
// arithmetic with a little room for rounding.
func Intervals(net *network.Net, radius float64) (lo, hi []float64) {
	const room = 1e-12
	var least, most []float64
	for range net.Inputs {
		lo, hi, least, most = append(lo, -radius), append(hi, radius), append(least, -radius), append(most, radius)
	}
	for _, n := range Neurons(net) {
		a, b := n.Bias-room, n.Bias+room
		for v, w := range n.Weights {
			a, b = a+min(w*least[v], w*most[v]), b+max(w*least[v], w*most[v])
		}
		lo, hi = append(lo, a), append(hi, b)
		if n.Layer.Kind == network.Smooth {
			a, b = n.Layer.Curve.Range(a, b)
		} else {
			a, b = n.Apply(a), n.Apply(b)
		}
		least, most = append(least, a), append(most, b)
	}
	return lo, hi
}
