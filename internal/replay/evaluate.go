package replay

import (
	"math"
	"math/big"

	"holdfast/internal/graph"
	"holdfast/internal/query"
)

// A truth is ordered so that and is min and or is max.
type truth uint8

const (
	no truth = iota
	maybe
	yes
)

const (
	// roundoff is twice the relative error of one float64 operation.
	roundoff = 0x1p-52
	// underflow exceeds what any sum here loses to numbers that are too small.
	underflow = 0x1p-1000
)

// An assignment is a point with what is known of its outputs, which is nothing
// while outputs is nil.
type assignment struct {
	point
	outputs []graph.Interval
	// exactOutputs may be nil, and so may each of its elements.
	exactOutputs []*big.Rat
}

func (a *assignment) formula(f *query.Formula) truth {
	t := a.all(&f.All)
	if t != no && !a.inBall(f.Ball) {
		return no
	}
	return t
}

func (a *assignment) all(all *query.All) truth {
	for i := range all.Bounds {
		b := &all.Bounds[i]
		order := a.input(b.Var).Cmp(b.Value)
		if !b.Upper {
			order = -order
		}
		if meets(order, b.Strict) == no {
			return no
		}
	}
	t := yes
	for i := 0; i < len(all.Rows) && t != no; i++ {
		t = min(t, a.row(&all.Rows[i]))
	}
	for i := 0; i < len(all.Ors) && t != no; i++ {
		t = min(t, a.any(all.Ors[i]))
	}
	return t
}

func (a *assignment) any(alternatives query.Any) truth {
	t := no
	for i := 0; i < len(alternatives) && t != yes; i++ {
		t = max(t, a.all(&alternatives[i]))
	}
	return t
}

// meets tells whether a value of this sign is ≤ 0, or < 0 if strict.
func meets(sign int, strict bool) truth {
	if sign < 0 || sign == 0 && !strict {
		return yes
	}
	return no
}

// row decides in float64 where rounding cannot matter, and exactly otherwise.
func (a *assignment) row(r *query.Row) truth {
	lo, hi := r.Const.Down, r.Const.Up
	size := math.Abs(lo) + math.Abs(hi)
	for _, t := range r.Terms {
		v := a.interval(t.Var)
		p, q, s, u := t.Coef.Down*v.Lo, t.Coef.Down*v.Hi, t.Coef.Up*v.Lo, t.Coef.Up*v.Hi
		least, most := min(p, q, s, u), max(p, q, s, u)
		lo, hi, size = lo+least, hi+most, size+max(-least, most)
	}
	slack := size*roundoff*float64(len(r.Terms)+2) + underflow
	switch {
	case hi+slack < 0:
		return yes
	case lo-slack > 0:
		return no
	case !(size <= math.MaxFloat64) && a.exactOutputs == nil:
		return maybe
	}
	return a.rowExactly(r)
}

func (a *assignment) rowExactly(r *query.Row) truth {
	lo, hi := r.Const, r.Const
	for _, t := range r.Terms {
		least, most := a.ends(t.Var)
		if !least.Finite() || !most.Finite() {
			return maybe
		}
		if t.Coef.Sign() < 0 {
			least, most = most, least
		}
		lo, hi = lo.Add(t.Coef.Mul(least)), hi.Add(t.Coef.Mul(most))
	}
	if t := meets(lo.Sign(), r.Strict); t == meets(hi.Sign(), r.Strict) {
		return t
	}
	return maybe
}

func (a *assignment) interval(v int32) graph.Interval {
	output := int(v) - len(a.native)
	switch {
	case output < 0:
		n := a.input(v)
		return graph.Interval{Lo: n.Down, Hi: n.Up}
	case a.outputs == nil:
		return graph.Interval{Lo: math.Inf(-1), Hi: math.Inf(1)}
	}
	return a.outputs[output]
}

// ends returns the least and the greatest value that a variable may have.
func (a *assignment) ends(v int32) (least, most query.Number) {
	output := int(v) - len(a.native)
	switch {
	case output < 0:
		least = a.input(v)
	case a.exactOutputs != nil && a.exactOutputs[output] != nil:
		least = query.Rational(a.exactOutputs[output])
	default:
		i := a.interval(v)
		return query.Float(i.Lo), query.Float(i.Hi)
	}
	return least, least
}
