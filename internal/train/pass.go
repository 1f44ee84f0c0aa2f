package train

import (
	"slices"

	"holdfast/internal/curve"
	"holdfast/internal/graph"
	"holdfast/internal/kernel"
)

// A Pass runs a model on one input at a time, and gathers gradients until the next
// step. It belongs to one goroutine.
type Pass struct {
	// Lines, if not nil, replaces some neurons by lines, by node and then element. The
	// pass then computes a bound where it would compute a value.
	Lines map[int]map[int]curve.Line

	model             *Model
	values, gradients [][]float64
	outputs, byInput  []float64
	joined            []float64
}

// NewPass returns a pass that follows the model's steps.
func (m *Model) NewPass() *Pass {
	p := &Pass{model: m, values: slices.Clone(m.constants.values), gradients: make([][]float64, len(m.moving))}
	for i := range m.graph.Nodes {
		if n := &m.graph.Nodes[i]; !n.Constant {
			p.values[i] = make([]float64, n.Size)
		}
	}
	return p
}

// Forward returns the outputs at x. They last until the next call.
func (p *Pass) Forward(x []float64) []float64 {
	g := p.model.graph
	for i := range g.Nodes {
		if n := &g.Nodes[i]; n.Op == graph.Input {
			copy(p.values[i], x[n.Offset:])
		} else if !n.Constant {
			p.evaluate(i)
		}
	}
	p.outputs = p.outputs[:0]
	for _, port := range g.Outputs {
		p.outputs = append(p.outputs, p.values[port.Node]...)
	}
	return p.outputs
}

// Backward takes a loss's gradient by the last outputs, and returns that by the input,
// which lasts until the next call. If learn is set, it adds to the weights' gradients.
func (p *Pass) Backward(byOutput []float64, learn bool) []float64 {
	g := p.model.graph
	for i := range g.Nodes {
		if !g.Nodes[i].Constant {
			clear(p.gradient(i))
		}
	}
	for _, port := range g.Outputs {
		if !g.Nodes[port.Node].Constant {
			kernel.Axpy(p.gradients[port.Node], byOutput[:port.Size()], 1)
		}
		byOutput = byOutput[port.Size():]
	}
	p.byInput = append(p.byInput[:0], make([]float64, g.InputSize())...)
	for i := len(g.Nodes) - 1; i >= 0; i-- {
		if n := &g.Nodes[i]; n.Op == graph.Input {
			kernel.Axpy(p.byInput[n.Offset:], p.gradients[i], 1)
		} else if !n.Constant {
			p.propagate(i, learn)
		}
	}
	return p.byInput
}

func (p *Pass) gradient(i int) []float64 {
	if p.gradients[i] == nil {
		p.gradients[i] = make([]float64, p.model.graph.Nodes[i].Size)
	}
	return p.gradients[i]
}

// operands returns a node's first two arguments. Those of a Gather are joined.
func (p *Pass) operands(n *graph.Node) (a, b []float64) {
	if a = p.values[n.Args[0]]; len(n.Args) == 1 {
		return a, nil
	}
	if n.Op != graph.Gather {
		return a, p.values[n.Args[1]]
	}
	p.joined = p.joined[:0]
	for _, arg := range n.Args {
		p.joined = append(p.joined, p.values[arg]...)
	}
	return p.joined, nil
}

func (p *Pass) evaluate(i int) {
	n, out := &p.model.graph.Nodes[i], p.values[i]
	a, b := p.operands(n)
	if n.Op == graph.MatMul {
		multiply(n.Dims, out, a, b)
		return
	}
	for k := range out {
		switch n.Op {
		case graph.Gather:
			if from := n.Index[k]; from >= 0 {
				out[k] = a[from]
			}
		case graph.Add:
			out[k] = a[k] + b[k]
		case graph.Sub:
			out[k] = a[k] - b[k]
		case graph.Mul:
			out[k] = a[k] * b[k]
		case graph.Div:
			out[k] = a[k] / b[k]
		case graph.Relu:
			out[k] = max(a[k], 0)
		case graph.Smooth:
			out[k] = n.Curve.At(a[k])
		case graph.Max:
			out[k] = slices.Max(a[n.Starts[k]:n.Starts[k+1]])
		case graph.Sum:
			out[k] = 0
			for _, x := range a[n.Starts[k]:n.Starts[k+1]] {
				out[k] += x
			}
		default: // a Cast
			out[k] = a[k]
		}
	}
	if n.Op == graph.Relu || n.Op == graph.Smooth {
		for k, line := range p.Lines[i] {
			out[k] = line.Slope*a[k] + line.Offset
		}
	}
}

// propagate adds a node's gradient to those of its arguments that need one.
func (p *Pass) propagate(i int, learn bool) {
	m := p.model
	n, g := &m.graph.Nodes[i], p.gradients[i]
	needs := func(side int) []float64 {
		if side < len(n.Args) && (!m.graph.Nodes[n.Args[side]].Constant || learn && m.moving[n.Args[side]]) {
			return p.gradient(n.Args[side])
		}
		return nil
	}
	if n.Op == graph.Gather {
		start := int32(0)
		for side, arg := range n.Args {
			if to := needs(side); to != nil {
				scatter(to, g, n.Index, start)
			}
			start += int32(m.graph.Nodes[arg].Size)
		}
		return
	}
	a, b := p.operands(n)
	if n.Op == graph.MatMul {
		differentiateProduct(n.Dims, g, a, b, needs(0), needs(1))
		return
	}
	if to := needs(0); to != nil {
		p.byFirst(i, to, a, b)
	}
	for k, to := 0, needs(1); k < len(to); k++ {
		switch n.Op {
		case graph.Sub:
			to[k] -= g[k]
		case graph.Mul:
			to[k] += g[k] * a[k]
		case graph.Div:
			to[k] -= g[k] * p.values[i][k] / b[k]
		default:
			to[k] += g[k]
		}
	}
}

func scatter(to, g []float64, index []int32, start int32) {
	for k, from := range index {
		if from -= start; from >= 0 && int(from) < len(to) {
			to[from] += g[k]
		}
	}
}

// byFirst is propagate for the first argument of a node that is no Gather or MatMul.
func (p *Pass) byFirst(i int, to, a, b []float64) {
	n, lines := &p.model.graph.Nodes[i], p.Lines[i]
	for k, g := range p.gradients[i] {
		if g == 0 {
			continue
		}
		switch n.Op {
		case graph.Mul:
			to[k] += g * b[k]
		case graph.Div:
			to[k] += g / b[k]
		case graph.Relu, graph.Smooth:
			if line, ok := lines[k]; ok {
				to[k] += g * line.Slope
			} else if n.Op == graph.Smooth {
				to[k] += g * n.Curve.Slope(a[k])
			} else if a[k] > 0 {
				to[k] += g
			}
		case graph.Max:
			first := int(n.Starts[k])
			to[first+max(slices.Index(a[first:n.Starts[k+1]], p.values[i][k]), 0)] += g
		case graph.Sum:
			for j := n.Starts[k]; j < n.Starts[k+1]; j++ {
				to[j] += g
			}
		default:
			to[k] += g
		}
	}
}

// eachRow visits a product's rows, with the offsets of the row in the result and in the
// first factor, and that of its matrix in the second.
func eachRow(d graph.Dims, visit func(out, a, b int)) {
	for row := range d.Batch * d.Rows {
		visit(row*d.Cols, row*d.Inner, d.Weight(row/d.Rows, 0, 0))
	}
}

func multiply(d graph.Dims, out, a, b []float64) {
	clear(out)
	eachRow(d, func(o, i, w int) {
		x, y := a[i:][:d.Inner], out[o:][:d.Cols]
		if d.Transposed {
			for c := range y {
				y[c] = kernel.Dot(x, b[w+c*d.Inner:])
			}
			return
		}
		for k, v := range x {
			if v != 0 {
				kernel.Axpy(y, b[w+k*d.Cols:][:d.Cols], v)
			}
		}
	})
}

// differentiateProduct adds to the gradients of the two factors, unless they are nil.
func differentiateProduct(d graph.Dims, g, a, b, byA, byB []float64) {
	eachRow(d, func(o, i, w int) {
		x, y := a[i:][:d.Inner], g[o:][:d.Cols]
		for c := 0; d.Transposed && c < len(y); c++ {
			if y[c] != 0 && byA != nil {
				kernel.Axpy(byA[i:], b[w+c*d.Inner:][:d.Inner], y[c])
			}
			if y[c] != 0 && byB != nil {
				kernel.Axpy(byB[w+c*d.Inner:], x, y[c])
			}
		}
		for k := 0; !d.Transposed && k < len(x); k++ {
			if byA != nil {
				byA[i+k] += kernel.Dot(y, b[w+k*d.Cols:])
			}
			if x[k] != 0 && byB != nil {
				kernel.Axpy(byB[w+k*d.Cols:], y, x[k])
			}
		}
	})
}
