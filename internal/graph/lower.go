package graph

import (
	"errors"
	"fmt"
	"slices"

	"holdfast/internal/curve"
	"holdfast/internal/network"
)

// The lowering walks the graph once. It describes each element of each node as
//
//	scale·source + shift,
//
// where the source is a value of the lowered network, a row that no layer holds yet,
// or nothing. Shape operators then only move indices, and arithmetic with constants
// only changes scales and shifts. A matrix product takes its argument's scales and
// shifts into its weights and makes new rows. Rows become a layer when a neuron is
// applied to them, or as a Linear layer where going on would multiply or repeat them.

// LowerOptions chooses the arithmetic that the lowered network models.
type LowerOptions struct {
	// Float32 sets each layer's Noise and Floor, so that the network covers every
	// evaluation in IEEE float32 that does not overflow, in any order of summation.
	Float32 bool
}

// The lowering may use loweredWords words of memory, and wordsPerWeight more for
// each stored weight. That keeps a small file from describing a huge network.
const (
	loweredWords   = 1 << 26
	wordsPerWeight = 2
)

type lowering struct {
	LowerOptions
	nodes   []Node
	tensors []tensor
	net     network.Net
	// blocks hold all rows made so far, and blockOf the block of each row.
	blocks   []block
	blockOf  []int32
	columns  columnSet
	budget   int
	matrices int32 // how many have been made
}

// Lower returns the lowered network. The graph must have no heads: see Logits.
func (g *Graph) Lower(opts LowerOptions) (*network.Net, error) {
	if err := g.Rounds(); err != nil && opts.Float32 {
		return nil, err
	}
	l := &lowering{LowerOptions: opts, nodes: g.Nodes, tensors: make([]tensor, len(g.Nodes)), budget: loweredWords}
	l.net.Inputs = g.InputSize()
	uses := make([]int, len(g.Nodes))
	for i := range g.Nodes {
		l.budget += wordsPerWeight * g.Nodes[i].Data.Len()
		for _, a := range g.Nodes[i].Args {
			uses[a]++
		}
	}
	for _, p := range g.Outputs {
		uses[p.Node]++
	}
	at := 0
	err := catch(func() {
		for at = range g.Nodes {
			l.visit(at, uses)
		}
		for _, p := range g.Outputs {
			at = p.Node
			l.net.Outputs = append(l.net.Outputs, l.values(l.tensor(p.Node))...)
		}
	})
	switch {
	case err == nil:
		return &l.net, nil
	case g.Nodes[at].Name == "":
		return nil, err
	}
	return nil, fmt.Errorf("%s: %w", g.Nodes[at].Name, err)
}

func fail(reason string) { panic(failure{errors.New(reason)}) }

// spend accounts for memory that is about to be allocated.
func (l *lowering) spend(words int) {
	if l.budget -= words; l.budget < 0 {
		fail(fmt.Sprintf("the network is too large: it unfolds to over %d MB more than its weights take", loweredWords>>17))
	}
}

// visit lowers a node that depends on the inputs. Uses counts the readers that each
// node still has.
func (l *lowering) visit(node int, uses []int) {
	n := &l.nodes[node]
	if n.Constant {
		return
	}
	t := l.lower(node, n)
	if l.Float32 && (n.Type == Float16 || n.Type == BFloat16) {
		fail("it computes in " + n.Type.String() + ", which float32 arithmetic does not cover")
	}
	if uses[node] > 1 && t.hasRows {
		t = l.settle(t)
	}
	l.tensors[node] = t
	for _, a := range n.Args {
		if uses[a]--; uses[a] == 0 && !l.nodes[a].Constant {
			l.tensors[a] = tensor{}
		}
	}
}

// tensor returns a node's description. Constants are folded when first needed.
func (l *lowering) tensor(node int) tensor {
	if l.tensors[node].table == nil {
		l.tensors[node] = l.constant(&l.nodes[node])
	}
	return l.tensors[node]
}

func (l *lowering) lower(node int, n *Node) tensor {
	if n.Op != Gather {
		l.spend(4 * n.Size)
	}
	switch n.Op {
	case Input:
		t := &table{size: n.Size, src: make([]source, n.Size)}
		for i := range t.src {
			t.src[i] = valueSource(n.Offset + i)
		}
		t.rounding = l.afterCast(rounding{}, n.Type == Float64)
		return tensor{table: t}
	case Gather:
		return l.gather(n)
	case Cast:
		t := l.tensor(n.Args[0])
		base := *t.table
		base.rounding = l.afterCast(t.rounding, n.Type == Float32)
		return tensor{&base, t.at}
	case Add, Sub:
		return l.add(n)
	case Mul, Div:
		return l.multiply(node, n)
	case MatMul:
		return l.matMul(n)
	case Sum:
		return l.sum(n)
	case Max:
		return l.max(node, n)
	case Relu, Smooth:
		return l.neurons(node, n)
	default:
		fail("its result cannot be bounded; only comparisons between classes are supported")
		return tensor{}
	}
}

func (l *lowering) gather(n *Node) tensor {
	if len(n.Args) == 1 {
		t := l.tensor(n.Args[0])
		if t.hasRows && n.Size > t.len() {
			t = l.settle(t)
		}
		if t.at == nil {
			return tensor{t.table, n.Index}
		}
		l.spend(n.Size / 2)
		at := make([]int32, n.Size)
		for i, j := range n.Index {
			if at[i] = -1; j >= 0 {
				at[i] = t.at[j]
			}
		}
		return tensor{t.table, at}
	}
	all := &table{}
	for _, a := range n.Args {
		t := l.tensor(a)
		l.spend(5 * t.len())
		for i := range t.len() {
			e := t.element(i)
			all.src, all.scale, all.shift = append(all.src, e.src), append(all.scale, e.scale), append(all.shift, e.shift)
		}
		all.hasRows, all.rounding = all.hasRows || t.hasRows, all.rounding.either(t.rounding)
	}
	all.size = len(all.src)
	return tensor{all, n.Index}
}

func (l *lowering) add(n *Node) tensor {
	a, b := l.tensor(n.Args[0]), l.tensor(n.Args[1])
	sign := ball{mid: 1}
	if n.Op == Sub {
		sign.mid = -1
	}
	switch {
	case l.nodes[n.Args[1]].Constant:
		return l.shifted(a, b, sign)
	case l.nodes[n.Args[0]].Constant && n.Op == Sub:
		return l.shifted(l.scaled(b, Mul, func(int) ball { return sign }), a, sign.neg())
	case l.nodes[n.Args[0]].Constant:
		return l.shifted(b, a, sign)
	}
	// A runtime may accumulate one operand's sum onto the other, so their steps add up.
	rounded := l.afterSum(a.rounding.steps + b.rounding.steps + 1)
	if l.Float32 {
		a, b = l.settle(a), l.settle(b)
	}
	s := newSums(n.Size, 2*n.Size)
	for i := range n.Size {
		s.add(a.element(i), 1)
		s.add(b.element(i), sign.mid)
		s.next()
	}
	return l.rows(s, rounded)
}

// shifted returns t + sign·c, for a constant c.
func (l *lowering) shifted(t, c tensor, sign ball) tensor {
	out := t.flat()
	shift, largest := make([]ball, out.size), 0.0
	for i := range shift {
		shift[i] = c.element(i).shift
		shift[i].mid *= sign.mid
		largest = max(largest, shift[i].largest())
		if out.shift != nil {
			shift[i] = shift[i].add(out.shift[i])
		}
	}
	if largest == 0 {
		return t
	}
	out.shift, out.rounding = shift, l.afterShift(t.rounding, largest)
	return tensor{table: out}
}

// scaled multiplies or divides t by constants.
func (l *lowering) scaled(t tensor, op Op, by func(i int) ball) tensor {
	apply, one := ball.mul, ball{mid: 1}
	if op == Div {
		apply = ball.div
	}
	out := t.flat()
	scale, shift := make([]ball, out.size), make([]ball, out.size)
	largest, signsOnly := 0.0, true
	var last, factor ball
	for i := range scale {
		c := by(i)
		if i == 0 || c != last {
			if last, factor = c, apply(one, c); !finite(factor.largest()) {
				fail("it divides by zero, or a constant overflows")
			}
			largest, signsOnly = max(largest, factor.largest()), signsOnly && (c == one || c == one.neg())
		}
		if scale[i] = factor; out.scale != nil {
			scale[i] = apply(out.scale[i], c)
		}
		if out.shift != nil {
			shift[i] = apply(out.shift[i], c)
		}
	}
	out.scale, out.shift = scale, shift
	if !signsOnly {
		out.rounding = l.afterScale(t.rounding, largest)
	}
	return tensor{table: out}
}

func (l *lowering) multiply(node int, n *Node) tensor {
	a, b := l.tensor(n.Args[0]), l.tensor(n.Args[1])
	if l.nodes[n.Args[1]].Constant {
		return l.scaled(a, n.Op, func(i int) ball { return b.element(i).shift })
	}
	if n.Op == Div {
		b = l.reciprocal(node, b)
	}
	if l.nodes[n.Args[0]].Constant {
		if n.Op == Div { // it rounds even if the dividend is ±1
			b.rounding = l.afterSum(1)
		}
		return l.scaled(b, Mul, func(i int) ball { return a.element(i).shift })
	}
	left, right := l.values(a), l.values(b)
	layer := network.Layer{Kind: network.Product, First: l.net.Values(), Size: n.Size, Factors: make([][2]int32, n.Size)}
	layer.Origin.Node = node
	layer.Noise, layer.Floor = l.afterSum(2).bounds()
	out := &table{size: n.Size, src: make([]source, n.Size)}
	// Factors that are repeated or rearranged keep the order of the left one.
	order := ranking(n.Size, func(i int) int32 { return left[i] })
	for r, i := range order {
		layer.Factors[r], out.src[i] = [2]int32{left[i], right[i]}, valueSource(layer.First+r)
	}
	if n.Size > 0 {
		l.net.Layers = append(l.net.Layers, layer)
	}
	return tensor{table: out}
}

// reciprocal returns 1/t, with one neuron for each distinct element.
func (l *lowering) reciprocal(node int, t tensor) tensor {
	if slices.ContainsFunc(t.at, func(j int32) bool { return j < 0 }) {
		fail("it divides by zero")
	}
	s := newSums(t.size, t.size)
	var elements []int32
	at, made := make([]int32, t.len()), make([]int32, t.size)
	for i := range at {
		j := t.index(i)
		if made[j] == 0 {
			s.add(t.element(i), 1)
			s.next()
			elements = append(elements, int32(i))
			made[j] = int32(len(elements))
		}
		at[i] = made[j] - 1
	}
	layer := network.Layer{Kind: network.Smooth, Curve: curve.Curve{Kind: curve.Power, Param: -1}}
	layer.Origin = network.Origin{Node: node, Elements: elements}
	return tensor{&table{size: len(elements), src: l.emit(layer, s, t.rounding)}, at}
}

func (l *lowering) neurons(node int, n *Node) tensor {
	t := l.tensor(n.Args[0])
	s := newSums(n.Size, n.Size)
	layer := network.Layer{Kind: network.ReLU, Origin: network.Origin{Node: node, Elements: make([]int32, n.Size)}}
	for i := range n.Size {
		s.add(t.element(i), 1)
		s.next()
		layer.Origin.Elements[i] = int32(i)
	}
	out := &table{size: n.Size}
	if n.Op == Smooth {
		layer.Kind, layer.Curve, out.rounding = network.Smooth, n.Curve, l.afterCurve(n.Curve)
	}
	out.src = l.emit(layer, s, t.rounding)
	return tensor{table: out}
}

func (l *lowering) sum(n *Node) tensor {
	t := l.settle(l.tensor(n.Args[0]))
	l.spend(3 * t.len())
	s, widest := newSums(n.Size, t.len()), 0
	for i := range n.Size {
		for j := n.Starts[i]; j < n.Starts[i+1]; j++ {
			s.add(t.element(int(j)), 1)
		}
		s.next()
		widest = max(widest, int(n.Starts[i+1]-n.Starts[i]))
	}
	return l.rows(s, l.afterSum(widest-1))
}

// max builds the tree that Node describes, one layer for each round.
func (l *lowering) max(node int, n *Node) tensor {
	t := l.settle(l.tensor(n.Args[0]))
	l.spend(16 * t.len())
	neuron := make([]source, t.len())
	// running adds ±m[j] as it stands before the round that compares across span.
	running := func(s *sums, j, span, end int32, sign float64) {
		s.add(t.element(int(j)), sign)
		for step := int32(1); step < span && j+step < end; step *= 2 {
			s.add(element{src: neuron[j+step], scale: ball{mid: 1}}, sign)
		}
	}
	for round := 0; ; round++ {
		span, pairs := int32(1)<<round, t.len()>>(round+1)
		s := newSums(pairs, 2*(round+1)*pairs)
		elements := make([]int32, 0, pairs)
		for i := range n.Size {
			for j, end := n.Starts[i]+span, n.Starts[i+1]; j < end; j += 2 * span {
				running(s, j-span, span, end, -1)
				running(s, j, span, end, 1)
				s.next()
				elements = append(elements, j)
			}
		}
		if len(elements) == 0 {
			for i := range n.Size {
				running(s, n.Starts[i], span, n.Starts[i+1], 1)
				s.next()
			}
			return l.rows(s, rounding{})
		}
		layer := network.Layer{Kind: network.ReLU, Origin: network.Origin{Node: node, Piece: round, Elements: elements}}
		for k, h := range l.emit(layer, s, rounding{}) {
			neuron[elements[k]] = h
		}
	}
}
