package replay

import (
	"math/big"
	"slices"

	"holdfast/internal/graph"
	"holdfast/internal/query"
)

// A point is a real point with the values that the model is run on.
type point struct {
	native []float64
	// real is nil if the real point is the native one.
	real []query.Number
}

func (p *point) input(v int32) query.Number {
	if p.real != nil {
		return p.real[v]
	}
	return query.Float(p.native[v])
}

// set gives an input a real value and the native one that stands for it.
func (p *point) set(v int32, value query.Number, native float64) {
	if p.real == nil && value != query.Float(native) {
		p.real = make([]query.Number, len(p.native))
		for i, x := range p.native {
			p.real[i] = query.Float(x)
		}
	}
	if p.native[v] = native; p.real != nil {
		p.real[v] = value
	}
}

func (p *point) clone() point { return point{slices.Clone(p.native), slices.Clone(p.real)} }

func (p *point) equal(q point) bool {
	for i := range p.native {
		if p.input(int32(i)) != q.input(int32(i)) {
			return false
		}
	}
	return true
}

func (p *point) intervals() []graph.Interval {
	out := make([]graph.Interval, len(p.native))
	for i := range out {
		n := p.input(int32(i))
		out[i] = graph.Interval{Lo: n.Down, Hi: n.Up}
	}
	return out
}

func (p *point) rationals() []*big.Rat {
	out := make([]*big.Rat, len(p.native))
	for i := range out {
		out[i] = p.input(int32(i)).Rat()
	}
	return out
}
