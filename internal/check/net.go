package check

// A net is the checker's own reading of a graph: numbered values, each an input,
// a weighted sum of earlier values, or the ReLU of one. Nothing is folded, so
// every weight is a constant of the graph. The inputs are followed by two fixed
// values, one and zero, so that a bias is a weight like any other.
type net struct {
	inputs, values int
	layers         []layer
	outputs        []int32
	// layerOf gives the index of a value's layer, or −1.
	layerOf []int32
	// neurons finds a layer of neurons by its node and piece.
	neurons map[[2]int]int
	// fanOut is the most terms that one value appears in.
	fanOut int
	// limit is the magnitude above which a value counts as unbounded.
	limit float64
}

func (n *net) one() int32  { return int32(n.inputs) }
func (n *net) zero() int32 { return int32(n.inputs + 1) }

// argument returns the value that neuron v is the ReLU of.
func (n *net) argument(v int32) int32 {
	l := &n.layers[n.layerOf[v]]
	return l.args[v-l.first]
}

// A layer defines the values from first to end, from values before first.
type layer struct {
	first, end int32

	// In a layer of neurons, value first+i is max(args[i], 0). It is element
	// elements[i], in rising order, of a piece of the graph's node.
	args, elements []int32
	node, piece    int

	// Any other layer has rows. With starts, row i has the terms from starts[i] to
	// starts[i+1] of cols and of weights. Without, it is a matrix product: each
	// run of height rows reads the next width cols, and each run of span rows has
	// the next matrix of weights.
	cols, starts        []int32
	weights             constants
	height, width, span int
	// In float32 a row may be off by noise·Σ|weight·value| + floor.
	noise, floor float64
}

// row returns the values that row i reads, and where its weights start.
func (l *layer) row(i int) (cols []int32, at int) {
	if l.starts != nil {
		return l.cols[l.starts[i]:l.starts[i+1]], int(l.starts[i])
	}
	return l.cols[i/l.height*l.width:][:l.width], (i/l.span*l.height + i%l.height) * l.width
}
