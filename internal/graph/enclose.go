package graph

import (
	"math"

	"holdfast/internal/curve"
)

// An Interval is the real numbers from Lo to Hi.
type Interval struct{ Lo, Hi float64 }

// Enclose returns intervals that hold the real outputs for every input in x. An
// output that may be undefined, or an ArgMax that is too close to call, gets
// (−Inf, +Inf).
func (g *Graph) Enclose(x []Interval) []Interval {
	y := evaluate(g, intervals{}, x)
	for i, v := range y {
		if !(v.Lo <= v.Hi) {
			y[i] = Interval{math.Inf(-1), math.Inf(1)}
		}
	}
	return y
}

// intervals is interval arithmetic with outward rounding. NaN stands for undefined.
type intervals struct{}

func (intervals) number(x float64) Interval         { return Interval{x, x} }
func (intervals) round(_ Type, a Interval) Interval { return a }

func (in intervals) curve(c curve.Curve, a Interval) Interval {
	if !(a.Lo <= a.Hi) || !c.Defined(a.Lo, a.Hi) {
		return in.number(math.NaN())
	}
	lo, hi := c.Range(a.Lo, a.Hi)
	return Interval{lo, hi}
}

func (intervals) order(a, b Interval) (int, bool) {
	switch {
	case a.Hi < b.Lo:
		return -1, true
	case a.Lo > b.Hi:
		return 1, true
	}
	return 0, a == b && a.Lo == a.Hi
}

func (in intervals) binary(op Op, a, b Interval) Interval {
	switch op {
	case Add:
		return Interval{addDown(a.Lo, b.Lo), -addDown(-a.Hi, -b.Hi)}
	case Sub:
		return Interval{addDown(a.Lo, -b.Hi), -addDown(-a.Hi, b.Lo)}
	case Mul:
		p, q, r, s := a.Lo*b.Lo, a.Lo*b.Hi, a.Hi*b.Lo, a.Hi*b.Hi
		if a == (Interval{}) || b == (Interval{}) {
			return in.number(p + s)
		}
		return Interval{before(min(p, q, r, s)), -before(-max(p, q, r, s))}
	case Div:
		if !(b.Lo > 0 || b.Hi < 0) {
			return in.number(math.NaN())
		}
		p, q, r, s := a.Lo/b.Lo, a.Lo/b.Hi, a.Hi/b.Lo, a.Hi/b.Hi
		return Interval{before(min(p, q, r, s)), -before(-max(p, q, r, s))}
	default:
		return Interval{max(a.Lo, b.Lo), max(a.Hi, b.Hi)}
	}
}

func before(x float64) float64 { return math.Nextafter(x, math.Inf(-1)) }

// addDown returns a + b, rounded down.
func addDown(a, b float64) float64 {
	s := a + b
	if t := s - a; (a-(s-t))+(b-t) >= 0 {
		return s
	}
	return before(s)
}

func (intervals) product(_ Type, dst, a []Interval, w Data, d Dims) {
	if w.narrow != nil {
		encloseProduct(dst, a, w.narrow, d)
	} else {
		encloseProduct(dst, a, w.wide, d)
	}
}

// spread is a midpoint, and a radius that includes the midpoint's share of a sum's
// rounding error.
type spread struct{ mid, radius float64 }

// encloseProduct is MatMul on midpoints and radii. A sum of n products is off by at
// most γ·Σ|product|, with γ < (n+1)·2⁻⁵², and by underflow.
func encloseProduct[W float](dst, a []Interval, w []W, d Dims) {
	const underflow = 0x1p-900
	gamma := float64(d.Inner+8) * 0x1p-52
	step := d.Weight(0, 1, 0)
	row := make([]entry[spread], 0, d.Inner)
	for r := range d.Batch * d.Rows {
		row = row[:0]
		for k, x := range a[r*d.Inner : (r+1)*d.Inner] {
			if x != (Interval{}) {
				mid := x.Lo/2 + x.Hi/2
				row = append(row, entry[spread]{k * step, spread{mid, max(x.Hi-mid, mid-x.Lo) + gamma*math.Abs(mid) + underflow}})
			}
		}
		for c := 0; c < d.Cols; c += 2 {
			next := min(c+1, d.Cols-1)
			sums := twoSpreads(row, w[d.Weight(r/d.Rows, 0, c):], w[d.Weight(r/d.Rows, 0, next):])
			for i, s := range sums[:next-c+1] {
				radius := s.radius*(1+gamma) + underflow*float64(len(row))
				dst[r*d.Cols+c+i] = Interval{addDown(s.mid, -radius), -addDown(-s.mid, -radius)}
				if !finite(s.mid) {
					dst[r*d.Cols+c+i] = Interval{math.NaN(), math.NaN()}
				}
			}
		}
	}
}

func twoSpreads[W float](row []entry[spread], w0, w1 []W) [2]spread {
	var m0, m1, r0, r1 float64
	for _, x := range row {
		a, b := float64(w0[x.at]), float64(w1[x.at])
		m0 += a * x.value.mid
		m1 += b * x.value.mid
		r0 += math.Abs(a) * x.value.radius
		r1 += math.Abs(b) * x.value.radius
	}
	return [2]spread{{m0, r0}, {m1, r1}}
}
