package graph

import "holdfast/internal/network"

// A source is a value of the lowered network (positive), a row that no layer holds
// yet (negative), or nothing (zero).
type source int32

func valueSource(value int) source { return source(value + 1) }
func rowSource(row int) source     { return source(^row) }
func (s source) value() int32      { return int32(s) - 1 }
func (s source) row() int          { return int(^s) }

// An element is scale·src + shift.
type element struct {
	src          source
	scale, shift ball
}

// A table is a vector of elements. A nil slice stands for no sources, for scales of
// one, or for shifts of zero. Tables share their slices, and nobody changes them.
type table struct {
	size         int
	src          []source
	scale, shift []ball
	hasRows      bool
	rounding     rounding
}

// A tensor is a table seen through an index, so that the windows of a convolution
// cost nothing to describe. A nil index is the identity; a negative entry is zero.
type tensor struct {
	*table
	at []int32
}

func (t tensor) len() int {
	if t.at == nil {
		return t.size
	}
	return len(t.at)
}

func (t tensor) index(i int) int {
	if t.at == nil {
		return i
	}
	return int(t.at[i])
}

func (t tensor) element(i int) element {
	e, j := element{scale: ball{mid: 1}}, t.index(i)
	if j < 0 {
		return e
	}
	if t.src != nil {
		e.src = t.src[j]
	}
	if t.scale != nil {
		e.scale = t.scale[j]
	}
	if t.shift != nil {
		e.shift = t.shift[j]
	}
	return e
}

// flat returns a new table of t's elements.
func (t tensor) flat() *table {
	out := *t.table
	if t.at != nil {
		out.size, out.src, out.scale, out.shift = len(t.at), pick(t.src, t.at), pick(t.scale, t.at), pick(t.shift, t.at)
	}
	return &out
}

// settle returns t without rows, which it makes a Linear layer. In float32
// arithmetic the result has no rounding or shift left either, since a sum of such
// elements could cancel what they are relative to.
func (l *lowering) settle(t tensor) tensor {
	if !t.hasRows && (!l.Float32 || t.shift == nil && t.rounding == rounding{}) {
		return t
	}
	return l.define(t, func(e element) bool {
		return e.src < 0 || l.Float32 && (e.shift != ball{} || e.src != 0 && t.rounding != rounding{})
	})
}

// values returns the value that each element of t equals.
func (l *lowering) values(t tensor) []int32 {
	for _, j := range t.at {
		if j < 0 { // zeros need values too
			t = tensor{table: t.flat()}
			break
		}
	}
	t = l.define(t, func(e element) bool {
		return e.src <= 0 || e.scale != ball{mid: 1} || e.shift != ball{} || t.rounding != rounding{}
	})
	values := make([]int32, t.len())
	for i := range values {
		values[i] = t.element(i).src.value()
	}
	return values
}

// define makes a Linear layer of the chosen elements of t, each once however often
// t repeats it, and returns t in terms of that layer.
func (l *lowering) define(t tensor, choose func(element) bool) tensor {
	l.spend(8 * t.size)
	base := tensor{table: t.table}
	used := make([]bool, t.size)
	for _, j := range t.at {
		if j >= 0 {
			used[j] = true
		}
	}
	out := &table{size: t.size, src: make([]source, t.size)}
	s, chosen := newSums(t.size, t.size), make([]int32, 0, t.size)
	for j := range t.size {
		switch e := base.element(j); {
		case t.at != nil && !used[j]:
		case choose(e):
			s.add(e, 1)
			s.next()
			chosen = append(chosen, int32(j))
		default:
			out.set(j, e)
		}
	}
	for k, v := range l.emit(network.Layer{Kind: network.Linear}, s, t.rounding) {
		out.src[chosen[k]] = v
	}
	return tensor{out, t.at}
}

// set stores an element in a table that is still being built.
func (t *table) set(i int, e element) {
	t.src[i] = e.src
	if t.scale == nil && e.scale != (ball{mid: 1}) {
		t.scale = make([]ball, t.size)
		for j := range t.scale {
			t.scale[j].mid = 1
		}
	}
	if t.shift == nil && e.shift != (ball{}) {
		t.shift = make([]ball, t.size)
	}
	if t.scale != nil {
		t.scale[i] = e.scale
	}
	if t.shift != nil {
		t.shift[i] = e.shift
	}
}
