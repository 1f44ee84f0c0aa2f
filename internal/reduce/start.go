package reduce

import (
	"math"
	"slices"

	"holdfast/internal/network"
	"holdfast/internal/query"
)

// Start returns a lowered network with a region's rows as its last layer, ready
// for its first reduction. Nothing is known yet of its neurons.
func Start(lowered *network.Net, region *query.Region) *Net {
	inputs := lowered.Inputs
	n := &Net{Net: network.Net{Inputs: inputs}}
	n.Layers = append(slices.Clip(lowered.Layers), rowLayer(lowered, region.Rows))
	n.Box = Box{
		Free: make([]int32, inputs), Min: make([]float64, inputs), Max: make([]float64, inputs),
		Center: make([]float64, inputs), Region: region, Ball: region.Ball,
	}
	for i := range inputs {
		n.Free[i], n.Min[i], n.Max[i] = int32(i), region.Lo[i].Down, region.Hi[i].Up
	}
	neurons := n.Values() - inputs
	n.Names, n.Lo, n.Hi = make([]int32, neurons), make([]float32, neurons), make([]float32, neurons)
	for i := range n.Layers {
		layer := &n.Layers[i]
		n.noisy = n.noisy || layer.Noise > 0
		for value := layer.First; value < layer.First+layer.Size; value++ {
			v := value - inputs
			n.Names[v], n.Lo[v], n.Hi[v] = int32(value), float32(math.Inf(-1)), float32(math.Inf(1))
			if layer.Kind == network.Linear {
				n.Names[v] = Unnamed
			}
		}
	}
	return n
}

// Assume restricts a network from Start to one side of a split of an input, or
// of a neuron's argument.
func (n *Net) Assume(value int32, point float64, above bool) {
	switch v := int(value) - n.Inputs; {
	case v < 0 && above:
		n.Min[value] = max(n.Min[value], point)
	case v < 0:
		n.Max[value] = min(n.Max[value], point)
	case above:
		n.Lo[v] = max(n.Lo[v], Below(point))
		n.Pin(value)
	default:
		n.Hi[v] = min(n.Hi[v], Above(point))
		n.Pin(value)
	}
}

// Pin marks a neuron's bounds as assumed, in a network from Start.
func (n *Net) Pin(value int32) { n.pins = append(n.pins, value) }

// A Cut is the constraint Const + Σ Coefs·value[Cols] ≤ 0, which holds for the network.
type Cut struct {
	Cols  []int32
	Coefs []float64
	Const float64
}

// WithCuts returns a reduced network with the cuts as a last hidden layer, for reducing
// again. Each is a ReLU that is assumed to be off, so its multiplier is one more β.
func (n *Net) WithCuts(cuts []Cut) *Net {
	rows := make([]sparseRow, len(cuts))
	for i, c := range cuts {
		rows[i].bias = c.Const
		for k, col := range c.Cols {
			rows[i].terms = append(rows[i].terms, term{col, c.Coefs[k]})
		}
	}
	out, last, hidden := *n, *n.Last(), n.Hidden()
	layer := sparseLayer(network.ReLU, last.First, rows)
	last.First += len(cuts)
	out.Layers, out.pins = append(slices.Clone(n.Layers[:len(n.Layers)-1]), layer, last), append(slices.Clip(n.pins), Unnamed)
	insert := func(into []float32, x float32) []float32 {
		return slices.Concat(into[:hidden], slices.Repeat([]float32{x}, len(cuts)), into[hidden:])
	}
	out.Lo, out.Hi = insert(n.Lo, float32(math.Inf(-1))), insert(n.Hi, 0)
	out.Names = slices.Concat(n.Names[:hidden], slices.Repeat([]int32{Unnamed}, len(cuts)), n.Names[hidden:])
	return &out
}

// rowLayer turns a query's rows into a layer on top of the network.
func rowLayer(lowered *network.Net, rows []query.Row) network.Layer {
	sparse := make([]sparseRow, len(rows))
	for r, row := range rows {
		s := &sparse[r]
		s.bias, s.err = row.Const.Down, row.Const.Up-row.Const.Down
		for _, t := range row.Terms {
			value := t.Var
			if output := int(t.Var) - lowered.Inputs; output >= 0 {
				value = lowered.Outputs[output]
			}
			s.terms = append(s.terms, term{value, t.Coef.Down})
			s.drift += t.Coef.Up - t.Coef.Down
		}
	}
	return sparseLayer(network.Linear, lowered.Values(), sparse)
}

type term struct {
	value  int32
	weight float64
}

// A sparseRow is a row in the making. It may name a value twice.
type sparseRow struct {
	terms            []term
	bias, err, drift float64
}

// sparseLayer puts rows into blocks of a few, over the columns that they use.
func sparseLayer(kind network.Kind, first int, rows []sparseRow) network.Layer {
	const stride = network.RowAlign
	layer := network.Layer{Kind: kind, First: first, Size: len(rows)}
	column := map[int32]int{}
	for some := range slices.Chunk(rows, stride) {
		numbers := make([]float64, 3*stride)
		b := network.Block{Rows: len(some), Bias: numbers[:stride], Err: numbers[stride : 2*stride], Drift: numbers[2*stride:]}
		clear(column)
		for r, row := range some {
			b.Bias[r], b.Err[r], b.Drift[r] = row.bias, row.err, row.drift
			for _, t := range row.terms {
				k, ok := column[t.value]
				if !ok {
					k = len(b.Cols)
					column[t.value] = k
					b.Cols, b.Weights = append(b.Cols, t.value), append(b.Weights, make([]float64, stride)...)
				}
				w := &b.Weights[k*stride+r]
				if *w != 0 {
					b.Drift[r] += unit * math.Abs(*w+t.weight)
				}
				*w += t.weight
			}
		}
		layer.Blocks = append(layer.Blocks, b)
	}
	return layer
}
