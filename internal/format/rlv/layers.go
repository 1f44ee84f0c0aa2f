package rlv

import (
	"cmp"
	"slices"

	"holdfast/internal/graph"
)

// sparseShare is the share of non-zero weights below which a layer is summed
// term by term, and not kept as a matrix.
const sparseShare = 0.125

// A place is where the graph holds a neuron.
type place struct{ tensor, element int }

type assembler struct {
	*graph.Builder
	neurons []neuron
	tensors []graph.Tensor
	places  []place
}

// build makes one layer of the neurons of each depth and kind.
func (r *reader) build(b *graph.Builder, outputs []int) {
	a := assembler{Builder: b, neurons: r.neurons, places: make([]place, len(r.neurons))}
	operators := map[string]int{}
	order := make([]int, len(r.neurons))
	for i, n := range r.neurons {
		order[i] = i
		operators[n.kind]++
	}
	b.Describe(graph.Source{Format: "Planet", Operators: operators})
	byLayer := func(i, j int) int {
		return cmp.Or(r.neurons[i].depth-r.neurons[j].depth, cmp.Compare(r.neurons[i].kind, r.neurons[j].kind))
	}
	slices.SortStableFunc(order, byLayer)
	for len(order) > 0 {
		size := 1
		for size < len(order) && byLayer(order[0], order[size]) == 0 {
			size++
		}
		a.add(order[:size])
		order = order[size:]
	}
	b.Output("y", a.gather(outputs))
}

func (a *assembler) add(layer []int) {
	var t graph.Tensor
	switch a.neurons[layer[0]].kind {
	case "Input":
		t = a.Input("x", graph.Float64, len(layer))
	case "MaxPool":
		from, starts := a.arguments(layer)
		t = a.Reduce(graph.Max, a.gather(from), starts, len(layer))
	case "Linear":
		t = a.affine(layer)
	default:
		t = a.Relu(a.affine(layer))
	}
	for element, i := range layer {
		a.places[i] = place{len(a.tensors), element}
	}
	a.tensors = append(a.tensors, t)
}

// arguments lists what the neurons read, one after the other. A constant neuron
// reads the first input, so that no list is empty.
func (a *assembler) arguments(layer []int) (from []int, starts []int32) {
	starts = []int32{0}
	for _, i := range layer {
		n := &a.neurons[i]
		if len(n.from) == 0 {
			n.from, n.weights = []int{slices.IndexFunc(a.neurons, func(n neuron) bool { return n.depth == 0 })}, []float64{0}
		}
		from = append(from, n.from...)
		starts = append(starts, int32(len(from)))
	}
	return from, starts
}

func (a *assembler) affine(layer []int) graph.Tensor {
	from, starts := a.arguments(layer)
	var weights, bias []float64
	for _, i := range layer {
		weights, bias = append(weights, a.neurons[i].weights...), append(bias, a.neurons[i].bias)
	}
	columns := slices.Compact(slices.Sorted(slices.Values(from)))
	if matrix := dense(from, starts, weights, columns); matrix != nil {
		return a.Dense(a.gather(columns), matrix, bias)
	}
	terms := a.Binary(graph.Mul, a.gather(from), a.Const("", graph.Float64, graph.Float64s(weights), len(weights)))
	sums := a.Reduce(graph.Sum, terms, starts, len(layer))
	return a.Binary(graph.Add, sums, a.Const("", graph.Float64, graph.Float64s(bias), len(bias)))
}

// dense returns sparse rows as a matrix. It returns nil if they are too sparse,
// or if a row repeats a column, since adding the two weights would round.
func dense(from []int, starts []int32, weights []float64, columns []int) []float64 {
	rows := len(starts) - 1
	if float64(len(from)) < sparseShare*float64(rows)*float64(len(columns)) {
		return nil
	}
	matrix := make([]float64, rows*len(columns))
	for row := range rows {
		for k := starts[row]; k < starts[row+1]; k++ {
			column, _ := slices.BinarySearch(columns, from[k])
			cell := &matrix[row*len(columns)+column]
			if *cell != 0 {
				return nil
			}
			*cell = weights[k]
		}
	}
	return matrix
}

// gather returns the vector of the listed neurons.
func (a *assembler) gather(neurons []int) graph.Tensor {
	var parts []graph.Tensor
	offsets, size := map[int]int{}, 0
	index := make([]int32, len(neurons))
	for k, i := range neurons {
		at := a.places[i]
		if _, ok := offsets[at.tensor]; !ok {
			offsets[at.tensor] = size
			parts, size = append(parts, a.tensors[at.tensor]), size+a.tensors[at.tensor].Size()
		}
		index[k] = int32(offsets[at.tensor] + at.element)
	}
	return a.Gather([]int{len(index)}, index, parts...)
}
