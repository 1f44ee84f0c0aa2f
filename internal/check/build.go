package check

import (
	"context"
	"fmt"
	"math"
	"slices"

	"holdfast/internal/graph"
)

// Provable returns an error unless the graph is piecewise linear, as a proof needs.
func Provable(g *graph.Graph) error {
	for i := range g.Nodes {
		n := &g.Nodes[i]
		variable := func(arg int) bool { return !g.Nodes[n.Args[arg]].Constant }
		var what string
		switch {
		case n.Constant:
			continue
		case n.Op >= graph.Smooth:
			what = "is a curve"
		case n.Op == graph.Mul && variable(0) && variable(1), n.Op == graph.Div && variable(1):
			what = "multiplies or divides by a variable"
		default:
			continue
		}
		name := n.Name
		if name == "" {
			name = fmt.Sprintf("node %d", i)
		}
		return fmt.Errorf("proofs are for piecewise-linear networks only, and %s %s", name, what)
	}
	return nil
}

// A builder makes a net from a graph, node by node, from the definitions on graph.Op.
type builder struct {
	*net
	folder
	// elements holds, for each node, the value that each of its elements equals.
	elements [][]int32
	// steps counts, for each node, the roundings of a sum that its only reader
	// may go on with.
	steps, readers []int
}

func build(ctx context.Context, g *graph.Graph, narrow bool) (*net, error) {
	if err := Provable(g); err != nil {
		return nil, err
	}
	count := len(g.Nodes)
	n := &net{inputs: g.InputSize(), values: g.InputSize() + 2, neurons: map[[2]int]int{}, limit: huge}
	b := &builder{
		net: n, folder: folder{ctx, g.Nodes, narrow, make([]*constants, count)},
		elements: make([][]int32, count), steps: make([]int, count), readers: make([]int, count),
	}
	if n.layerOf = slices.Repeat([]int32{-1}, n.values); narrow {
		n.limit = math.MaxFloat32
	}
	for i := range g.Nodes {
		for _, a := range g.Nodes[i].Args {
			b.readers[a]++
		}
	}
	for _, p := range g.Outputs {
		b.readers[p.Node]++
	}
	for i := range g.Nodes {
		node := &g.Nodes[i]
		if narrow && !node.Constant && (node.Type == graph.Float16 || node.Type == graph.BFloat16) {
			return nil, fmt.Errorf("%s computes in %s, which float32 arithmetic does not cover", node.Name, node.Type)
		}
		if !node.Constant {
			b.elements[i] = b.node(i, node)
		}
		if b.readers[i] > 1 {
			b.steps[i] = 0
		}
	}
	for _, p := range g.Outputs {
		n.outputs = append(n.outputs, b.valuesOf(p.Node)...)
	}
	n.countFanOut()
	return n, nil
}

func (n *net) countFanOut() {
	uses := make([]int, n.values)
	for i := range n.layers {
		l := &n.layers[i]
		for _, v := range l.args {
			uses[v]++
		}
		for _, v := range l.cols {
			uses[v] += max(l.height, 1)
		}
	}
	uses[n.zero()] = 0 // its coefficient counts for nothing
	n.fanOut = slices.Max(uses)
}

// valuesOf returns a node's elements. A constant's become multiples of one.
func (b *builder) valuesOf(node int) []int32 {
	if b.elements[node] == nil && b.nodes[node].Constant {
		b.elements[node] = b.combine(0, operand{b.ones(node), *b.constant(node)})
	}
	return b.elements[node]
}

func (b *builder) ones(node int) []int32 { return slices.Repeat([]int32{b.one()}, b.nodes[node].Size) }

func (b *builder) node(index int, n *graph.Node) []int32 {
	switch n.Op {
	case graph.Input:
		return b.cast(run(int32(n.Offset), n.Size), n.Type == graph.Float64)
	case graph.Cast:
		return b.cast(b.valuesOf(n.Args[0]), n.Type == graph.Float32)
	case graph.Gather:
		return b.gather(index, n)
	case graph.Add, graph.Sub:
		return b.plus(index, n)
	case graph.Mul, graph.Div:
		return b.scale(index, n)
	case graph.MatMul:
		return b.matMul(index, n)
	case graph.Sum:
		cols := b.valuesOf(n.Args[0])
		for i := range n.Size {
			b.steps[index] = max(b.steps[index], int(n.Starts[i+1]-n.Starts[i])-1)
		}
		return b.push(layer{cols: cols, starts: n.Starts, weights: uniform(1, len(cols))}, n.Size, b.steps[index])
	case graph.Max:
		return b.max(index, n)
	default:
		return b.relu(index, 0, b.valuesOf(n.Args[0]), run(0, n.Size))
	}
}

// run returns n numbers that count up from first.
func run(first int32, n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = first + int32(i)
	}
	return values
}

// push appends a layer whose terms are each rounded so many times in float32,
// and returns its values.
func (b *builder) push(l layer, size, roundings int) []int32 {
	l.first, l.end = int32(b.values), int32(b.values+size)
	if b.narrow {
		l.noise, l.floor = noise32(roundings)
	}
	b.layerOf = append(b.layerOf, slices.Repeat([]int32{int32(len(b.layers))}, size)...)
	b.layers, b.values = append(b.layers, l), b.values+size
	return run(l.first, size)
}

// An operand is values, each with a weight.
type operand struct {
	values  []int32
	weights constants
}

func plain(values []int32, weight float64) operand {
	return operand{values, uniform(weight, len(values))}
}

// combine appends the layer that sums the operands element by element.
func (b *builder) combine(roundings int, operands ...operand) []int32 {
	size, width := len(operands[0].values), len(operands)
	l := layer{cols: make([]int32, size*width), starts: make([]int32, size+1)}
	for k := range l.cols {
		l.cols[k], l.starts[k/width+1] = operands[k%width].values[k/width], int32(k+1)
	}
	l.weights = pick(len(l.cols), func(k int) (*constants, int) { return &operands[k%width].weights, k / width })
	return b.push(l, size, roundings)
}

func (b *builder) cast(values []int32, rounds bool) []int32 {
	if !rounds || !b.narrow {
		return values
	}
	return b.combine(1, plain(values, 1))
}

func (b *builder) gather(index int, n *graph.Node) []int32 {
	var all []int32
	for _, a := range n.Args {
		all = append(all, b.valuesOf(a)...)
	}
	if len(n.Args) == 1 && n.Size <= len(all) {
		b.steps[index] = b.steps[n.Args[0]]
	}
	out := make([]int32, n.Size)
	for i, j := range n.Index {
		if out[i] = b.zero(); j >= 0 {
			out[i] = all[j]
		}
	}
	return out
}

// plus adds or subtracts. A runtime may start one operand's sum from the other,
// which then goes through all of that sum's roundings.
func (b *builder) plus(index int, n *graph.Node) []int32 {
	var operands []operand
	for i, arg := range n.Args {
		var o operand
		if !b.nodes[arg].Constant {
			o = plain(b.elements[arg], 1)
		} else if o = (operand{b.ones(arg), *b.constant(arg)}); o.weights.allOf(0) {
			continue
		}
		if i == 1 && n.Op == graph.Sub {
			o.weights = o.weights.negated()
		}
		if other := b.steps[n.Args[1-i]]; other > 0 && b.narrow {
			noise, _ := noise32(other)
			o.weights = o.weights.widened(noise, 0, &o.weights)
		}
		operands = append(operands, o)
	}
	b.steps[index] = max(b.steps[n.Args[0]], b.steps[n.Args[1]]) + len(operands) - 1
	return b.combine(len(operands)-1, operands...)
}

// scale multiplies or divides by a constant. A runtime may divide through the
// reciprocal, which rounds twice.
func (b *builder) scale(index int, n *graph.Node) []int32 {
	x, c := n.Args[0], n.Args[1]
	if b.nodes[x].Constant {
		x, c = c, x
	}
	weights, roundings := *b.constant(c), 1
	if weights.allOf(1) {
		roundings = 0
	} else if n.Op == graph.Div {
		weights, roundings = b.evaluate(n, new(uniform(1, n.Size)), b.constant(c)), 2
	}
	b.steps[index] = b.steps[x] + roundings
	return b.combine(roundings, operand{b.elements[x], weights})
}

// matMul allows for one rounding more than its own sum has, for a bias.
func (b *builder) matMul(index int, n *graph.Node) []int32 {
	d, w := n.Dims, b.constant(n.Args[1])
	l := layer{cols: b.elements[n.Args[0]], weights: *w, height: d.Cols, width: d.Inner, span: d.Rows * d.Cols}
	if !d.Transposed {
		l.weights = pick(len(w.mid), func(i int) (*constants, int) {
			return w, d.Weight(i/d.Inner/d.Cols, i%d.Inner, i/d.Inner%d.Cols)
		})
	}
	b.steps[index] = d.Inner + 1
	return b.push(l, n.Size, d.Inner+1)
}

func (b *builder) relu(node, piece int, args, elements []int32) []int32 {
	if len(args) == 0 {
		return nil
	}
	b.neurons[[2]int{node, piece}] = len(b.layers)
	return b.push(layer{args: args, elements: elements, node: node, piece: piece}, len(args), 0)
}

// max plays each segment off in rounds, by max(x, y) = x + relu(y − x). It never rounds.
func (b *builder) max(index int, n *graph.Node) []int32 {
	m := slices.Clone(b.valuesOf(n.Args[0]))
	for piece, gap := 0, int32(1); ; piece, gap = piece+1, 2*gap {
		var elements, left, right []int32
		for i := range n.Size {
			for j := n.Starts[i] + gap; j < n.Starts[i+1]; j += 2 * gap {
				elements, left, right = append(elements, j), append(left, m[j-gap]), append(right, m[j])
			}
		}
		if len(elements) == 0 {
			break
		}
		h := b.relu(index, piece, b.combine(0, plain(right, 1), plain(left, -1)), elements)
		for i, v := range b.combine(0, plain(left, 1), plain(h, 1)) {
			m[elements[i]-gap] = v
		}
	}
	out := make([]int32, n.Size)
	for i := range out {
		out[i] = m[n.Starts[i]]
	}
	return out
}
