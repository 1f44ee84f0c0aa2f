// Package reduce builds the reduced network, the one structure that bounds,
// searches and proofs work on.
//
// Over a box of inputs most neurons are settled. One that is always off is
// dropped, and one that is always on is substituted into its successors, so only
// open neurons remain as variables. The result is a network again, and can be
// reduced again over a smaller box or with tighter bounds.
package reduce

import (
	"math"
	"slices"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/query"
)

// A Net is a network over a box, with bounds on its neurons. Its inputs are
// offsets from the box's centre, and its last layer holds the query's rows.
// Neuron v, which may also be one of those rows, is value Inputs+v.
type Net struct {
	network.Net
	Box
	// Names gives each neuron's value in the lowered network, or Unnamed.
	Names []int32
	// Lo and Hi bound each neuron's argument.
	Lo, Hi []float32
	// Empty is set if the bounds contradict each other, so that no input is left.
	// The layers are then incomplete.
	Empty bool
	Packed

	// pins names the neurons whose bounds are assumed, and which must therefore
	// stay variables even if they are settled.
	pins []int32
	// noisy is set if errors model the network's own rounding, not only ours.
	noisy bool
	// reduced is false only for a network from Start.
	reduced bool
}

// Unnamed is the name of a row that is no neuron of the lowered network.
const Unnamed = -1

// A Box is the range of a network's inputs.
type Box struct {
	// Free gives each input's index among the original inputs.
	Free []int32
	// Min and Max are the box in the original units. It lies within Radius of Center.
	Min, Max, Center, Radius []float64
	// Region is where the box came from; it holds the inputs that are not free.
	Region *query.Region
	// Ball is the region's ball, if any, over the offsets from Center.
	Ball *query.Ball
}

// Packed holds the rows again, in float32 panels, over inputs scaled to [−1, 1].
type Packed struct {
	Panels []Panel
	// Depth is the most panels that use any one variable, the last layer left out.
	Depth int
	// Tiny covers all that underflow can cost one pass.
	Tiny float64
	// Curved is set if there is a Smooth layer.
	Curved bool
}

// A Panel is a few consecutive neurons of one layer.
type Panel struct {
	kernel.Panel
	First, Layer int
}

// Neurons returns the number of neurons, the last layer included.
func (n *Net) Neurons() int { return len(n.Lo) }

// Last returns the last layer: the query's rows or, for a Refiner, the neurons
// to tighten.
func (n *Net) Last() *network.Layer { return &n.Layers[len(n.Layers)-1] }

// Hidden returns the number of neurons before the last layer.
func (n *Net) Hidden() int { return n.Last().First - n.Inputs }

// LayerOf returns the layer of neuron v.
func (n *Net) LayerOf(v int) *network.Layer {
	i := len(n.Layers) - 1
	for n.Layers[i].First > n.Inputs+v {
		i--
	}
	return &n.Layers[i]
}

// PanelOf returns the index of the panel that holds neuron v.
func (n *Net) PanelOf(v int) int {
	i, _ := slices.BinarySearchFunc(n.Panels, v+1, func(p Panel, next int) int { return p.First - next })
	return i - 1
}

// Point returns the original input at which each free input i is at(i) radii
// from the centre, kept inside the box.
func (b *Box) Point(at func(i int) float64) []float64 {
	x := make([]float64, len(b.Region.Lo))
	for i := range x {
		x[i] = b.Region.Lo[i].Down/2 + b.Region.Hi[i].Up/2
	}
	for i, input := range b.Free {
		switch xi := at(i); {
		case xi >= 1:
			x[input] = b.Max[i]
		case xi > -1:
			x[input] = min(max(b.Center[i]+xi*b.Radius[i], b.Min[i]), b.Max[i])
		default:
			x[input] = b.Min[i]
		}
	}
	return x
}

// Whole spreads a box over the free inputs to one over all of them.
func (b *Box) Whole(lo, hi, freeLo, freeHi []float64) (wholeLo, wholeHi []float64) {
	lo, hi = lo[:0], hi[:0]
	for i := range b.Region.Lo {
		lo, hi = append(lo, b.Region.Lo[i].Down), append(hi, b.Region.Hi[i].Up)
	}
	for i, input := range b.Free {
		lo[input], hi[input] = freeLo[i], freeHi[i]
	}
	return lo, hi
}

// Bytes estimates the memory that the network holds.
func (n *Net) Bytes() int64 {
	const perWeight, perValue, perBlock = 12, 48, 300
	size := perValue * n.Values()
	for i := range n.Layers {
		for j := range n.Layers[i].Blocks {
			size += perBlock + perWeight*len(n.Layers[i].Blocks[j].Weights)
		}
	}
	return int64(size)
}

// A Copy is a network that outlives the builder's next reduction. It has no
// panels: it is only for reducing again.
type Copy struct {
	Net
	doubles []float64
	indices []int32
	singles []float32
	blocks  []network.Block
}

// Take makes c a copy of n, in the memory that c has already if that is enough.
func (c *Copy) Take(n *Net) {
	floats, ints, blocks := 4*n.Inputs, n.Inputs+len(n.Names), 0
	for i := range n.Layers {
		for j := range n.Layers[i].Blocks {
			b := &n.Layers[i].Blocks[j]
			floats, ints, blocks = floats+len(b.Weights)+2*len(b.Bias), ints+len(b.Cols), blocks+1
		}
	}
	c.doubles, c.indices = slices.Grow(c.doubles[:0], floats), slices.Grow(c.indices[:0], ints)
	c.singles, c.blocks = slices.Grow(c.singles[:0], 2*len(n.Lo)), slices.Grow(c.blocks[:0], blocks)
	f, k, s, layers := &c.doubles, &c.indices, &c.singles, append(c.Layers[:0], n.Layers...)
	c.Net = *n
	c.Packed, c.Layers = Packed{}, layers
	c.Free, c.Names, c.Lo, c.Hi = carve(k, n.Free), carve(k, n.Names), carve(s, n.Lo), carve(s, n.Hi)
	c.Min, c.Max, c.Center, c.Radius = carve(f, n.Min), carve(f, n.Max), carve(f, n.Center), carve(f, n.Radius)
	for i := range layers {
		layer := &layers[i]
		layer.Blocks = carve(&c.blocks, layer.Blocks)
		for j := range layer.Blocks {
			b := &layer.Blocks[j]
			b.Cols, b.Weights, b.Bias, b.Err = carve(k, b.Cols), carve(f, b.Weights), carve(f, b.Bias), carve(f, b.Err)
		}
	}
}

// carve copies src to the end of slab, and returns the copy.
func carve[T any](slab *[]T, src []T) []T {
	start := len(*slab)
	*slab = append(*slab, src...)
	return slices.Clip((*slab)[start:])
}

// Below returns a float32 that is at most x, and within three units in its last
// place unless x is next to zero: it avoids denormal numbers. NaN gives −Inf.
func Below(x float64) float32 {
	if size := math.Abs(x); size >= smallestBound && size <= largestBound {
		return float32(x - size*0x1p-23)
	}
	return belowExtreme(x)
}

const smallestBound, largestBound = 1e-30, 3e38

func belowExtreme(x float64) float32 {
	switch {
	case x > largestBound:
		return largestBound * (1 - 0x1p-23)
	case x >= 0:
		return 0
	case x > -1:
		return -2 * smallestBound
	}
	return float32(math.Inf(-1))
}

// Above is Below from the other side.
func Above(x float64) float32 { return -Below(-x) }
