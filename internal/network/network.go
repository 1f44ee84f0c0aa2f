// Package network defines the lowered network: linear maps and one-argument
// neurons. A graph is lowered to it, and a reduction is another one, smaller.
package network

import "holdfast/internal/curve"

// RowAlign is the multiple to which a block's rows are padded, so that vector
// kernels need no tail loop.
const RowAlign = 8

// A Net computes numbered values. The first Inputs values are its inputs, and
// each layer then defines the next Size values from earlier ones.
type Net struct {
	Inputs int
	Layers []Layer
	// Outputs holds the value that each flattened output equals.
	Outputs []int32
}

// Values returns the number of values, inputs included.
func (n *Net) Values() int {
	if len(n.Layers) == 0 {
		return n.Inputs
	}
	last := &n.Layers[len(n.Layers)-1]
	return last.First + last.Size
}

// Kind says what a layer applies to its rows.
type Kind uint8

// The kinds of layer.
const (
	Linear  Kind = iota // value = row
	ReLU                // value = max(row, 0)
	Smooth              // value = Curve(row)
	Product             // value = the product of two earlier values; no rows
)

// A Layer defines the values First, …, First+Size-1. They depend only on values
// before First.
type Layer struct {
	Kind        Kind
	First, Size int
	// Blocks hold the rows in order, one row for each value.
	Blocks []Block
	// Curve is the function of a Smooth layer.
	Curve curve.Curve
	// Factors holds the two factors of each value of a Product layer.
	Factors [][2]int32
	// Noise is zero over the reals. Otherwise it models rounding in the network's
	// own arithmetic: a row may be off by Noise·(Σ|weight·value| + |bias|), and a
	// product by Noise·|product|, plus Floor in either case, for underflow.
	Noise, Floor float64
	// Origin names the layer's neurons in the graph as it was read.
	Origin Origin
}

// Origin ties the neurons of a ReLU or Smooth layer to a graph. Proofs and warm
// starts name a neuron by Node, Piece and its element.
type Origin struct {
	// Node is the index of the graph node.
	Node int
	// Piece counts the neurons that one element of that node is made of.
	Piece int
	// Elements holds each row's element of that node, as graph.Node counts them.
	Elements []int32
}

// A Block is a run of rows that read the same values: a dense layer, one
// position of a convolution, or a few rows of a sparse matrix. Row r is
//
//	Bias[r] + Σ_k Weights[k·Stride()+r] · value[Cols[k]].
//
// Blocks may share their slices, which nobody changes once the block is built.
type Block struct {
	Rows int
	// Cols is free of repeats, and in any order.
	Cols []int32
	// Weights and Bias are padded with zeros to Stride rows.
	Weights, Bias []float64
	// Err and Drift bound what folding constants has lost: the true row r is within
	// Err[r] + Drift[r]·max_k|value[Cols[k]]| of the stored one. Nil means zero.
	Err, Drift []float64
}

// Stride returns the distance in Weights from one column to the next.
func (b *Block) Stride() int { return Pad(b.Rows) }

// Pad rounds rows up to a multiple of RowAlign.
func Pad(rows int) int { return (rows + RowAlign - 1) &^ (RowAlign - 1) }
