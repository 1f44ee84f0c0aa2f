package lp

import (
	"math"

	"holdfast/internal/network"
)

// A netRow is one row of a block.
type netRow struct {
	block *network.Block
	index int
}

func netRows(layer *network.Layer) []netRow {
	rows := make([]netRow, 0, layer.Size)
	for b := range layer.Blocks {
		for i := range layer.Blocks[b].Rows {
			rows = append(rows, netRow{&layer.Blocks[b], i})
		}
	}
	return rows
}

func (r netRow) bias() float64 { return r.block.Bias[r.index] }

// weight returns the coefficient of the block's k-th column.
func (r netRow) weight(k int) float64 { return r.block.Weights[k*r.block.Stride()+r.index] }

// reach returns the most that the row can be from its bias, for values within ±units.
func (r netRow) reach(units []float64) (sum float64) {
	for k, v := range r.block.Cols {
		sum += math.Abs(r.weight(k)) * units[v]
	}
	return sum
}

// valueRange bounds a neuron's value, given bounds on its argument.
func valueRange(layer *network.Layer, lo, hi float64) (least, most float64) {
	switch layer.Kind {
	case network.ReLU:
		return max(lo, 0), max(hi, 0)
	case network.Smooth:
		return layer.Curve.Range(lo, hi)
	}
	return lo, hi
}

// valueBounds bounds every value before the last layer.
func valueBounds(net *network.Net, lo, hi []float64) (least, most []float64) {
	least, most = append(least, lo[:net.Inputs]...), append(most, hi[:net.Inputs]...)
	for l := range net.Layers[:len(net.Layers)-1] {
		layer := &net.Layers[l]
		for v := layer.First; v < layer.First+layer.Size; v++ {
			a, b := valueRange(layer, lo[v], hi[v])
			least, most = append(least, a), append(most, b)
		}
	}
	return least, most
}

// unit returns a power of two that is just above the size of a range.
func unit(lo, hi float64) float64 {
	_, exponent := math.Frexp(max(math.Abs(lo), math.Abs(hi)))
	return math.Ldexp(1, min(max(exponent, -300), 300))
}
