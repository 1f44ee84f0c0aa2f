package graph

import (
	"math"

	"holdfast/internal/curve"
)

// An arithmetic is a kind of number that a graph can be evaluated in. Each has a
// value for "undefined or unknown", which number(NaN) gives and every operation
// passes on.
type arithmetic[T any] interface {
	number(x float64) T
	// binary applies Add, Sub, Mul, Div or Max.
	binary(op Op, a, b T) T
	curve(c curve.Curve, a T) T
	// round is the identity, except in native arithmetic.
	round(typ Type, a T) T
	// order returns the sign of a − b, if it is known.
	order(a, b T) (sign int, known bool)
	// product is MatMul with stored weights.
	product(typ Type, dst, a []T, w Data, d Dims)
}

// An evaluator computes each node when it is first needed, straight from the
// definitions on Op. It shares no arithmetic with the lowering.
type evaluator[T any] struct {
	arithmetic[T]
	nodes  []Node
	input  []T
	values [][]T
}

func evaluate[T any](g *Graph, in arithmetic[T], x []T) []T {
	e := evaluator[T]{in, g.Nodes, x, make([][]T, len(g.Nodes))}
	y := make([]T, 0, g.OutputSize())
	for _, p := range g.Outputs {
		y = append(y, e.value(p.Node)...)
	}
	return y
}

func (e *evaluator[T]) value(node int) []T {
	if e.values[node] == nil {
		e.values[node] = e.compute(&e.nodes[node])
	}
	return e.values[node]
}

func (e *evaluator[T]) compute(n *Node) []T {
	out := make([]T, n.Size)
	switch n.Op {
	case Input:
		copy(out, e.input[n.Offset:n.Offset+n.Size])
	case Const:
		for i := range out {
			out[i] = e.number(n.Data.At(i))
		}
		return out
	case Gather:
		e.gather(out, n)
		return out
	case Cast:
		copy(out, e.value(n.Args[0]))
	case Add, Sub, Mul, Div:
		a, b := e.value(n.Args[0]), e.value(n.Args[1])
		for i := range out {
			out[i] = e.binary(n.Op, a[i], b[i])
		}
	case MatMul:
		e.matMul(out, n)
	case Relu:
		zero := e.number(0)
		for i, a := range e.value(n.Args[0]) {
			out[i] = e.binary(Max, a, zero)
		}
		return out
	case Smooth:
		for i, a := range e.value(n.Args[0]) {
			out[i] = e.curve(n.Curve, a)
		}
	default:
		e.segments(out, n)
	}
	for i := range out {
		out[i] = e.round(n.Type, out[i])
	}
	return out
}

func (e *evaluator[T]) gather(out []T, n *Node) {
	all := e.value(n.Args[0])
	all = all[:len(all):len(all)]
	for _, a := range n.Args[1:] {
		all = append(all, e.value(a)...)
	}
	zero := e.number(0)
	for i, j := range n.Index {
		if out[i] = zero; j >= 0 {
			out[i] = all[j]
		}
	}
}

// accumulator returns the type in which sums of the given type are formed.
func accumulator(typ Type) Type {
	if typ == Float16 || typ == BFloat16 {
		return Float32
	}
	return typ
}

func (e *evaluator[T]) matMul(out []T, n *Node) {
	a, d, typ := e.value(n.Args[0]), n.Dims, accumulator(n.Type)
	if w, ok := stored(e.nodes, n.Args[1]); ok {
		e.product(typ, out, a, w, d)
		return
	}
	w := e.value(n.Args[1])
	for i := range out {
		row, sum := i/d.Cols, e.number(0)
		for k := range d.Inner {
			term := e.round(typ, e.binary(Mul, a[row*d.Inner+k], w[d.Weight(row/d.Rows, k, i%d.Cols)]))
			sum = e.round(typ, e.binary(Add, sum, term))
		}
		out[i] = sum
	}
}

// segments computes the operations that work on segments.
func (e *evaluator[T]) segments(out []T, n *Node) {
	all := e.value(n.Args[0])
	for i := range len(n.Starts) - 1 {
		a := all[n.Starts[i]:n.Starts[i+1]]
		switch n.Op {
		case Sum:
			out[i] = e.fold(Add, accumulator(n.Type), a)
		case Max:
			out[i] = e.fold(Max, Float64, a)
		case ArgMax:
			out[i] = e.argMax(n, a)
		default:
			e.softmax(n.Op, out[n.Starts[i]:], a)
		}
	}
}

func (e *evaluator[T]) fold(op Op, typ Type, a []T) T {
	result := a[0]
	for _, x := range a[1:] {
		result = e.round(typ, e.binary(op, result, x))
	}
	return result
}

func (e *evaluator[T]) argMax(n *Node, a []T) T {
	top := e.fold(Max, Float64, a)
	winner, candidates, tied := 0, 0, true
	for i, x := range a {
		sign, known := e.order(x, top)
		if known && sign < 0 {
			continue
		}
		if candidates == 0 || n.Last {
			winner = i
		}
		candidates, tied = candidates+1, tied && known
	}
	if candidates > 1 && !tied {
		return e.number(math.NaN())
	}
	return e.number(n.Data.At(winner))
}

// softmax is written with the curves that every arithmetic has: exp(t) is σ(t)/σ(−t).
func (e *evaluator[T]) softmax(op Op, out, a []T) {
	total, sigmoid := e.logSumExp(a), curve.Curve{Kind: curve.Sigmoid}
	for i, x := range a {
		out[i] = e.binary(Sub, x, total)
		if op == Softmax {
			out[i] = e.binary(Div, e.curve(sigmoid, out[i]), e.curve(sigmoid, e.binary(Sub, total, x)))
		}
	}
}

func (e *evaluator[T]) logSumExp(a []T) T {
	if len(a) == 1 {
		return a[0]
	}
	x, y := e.logSumExp(a[:len(a)/2]), e.logSumExp(a[len(a)/2:])
	if sign, _ := e.order(x, y); sign < 0 {
		x, y = y, x
	}
	return e.binary(Add, x, e.curve(curve.Curve{Kind: curve.Softplus}, e.binary(Sub, y, x)))
}
