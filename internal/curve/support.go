package curve

import "math"

// A point is an argument with the computed value and slope there.
type point struct{ z, value, slope float64 }

// An arc is the part of a curve over one range, cut into pieces: piece i runs
// from ends[i] to ends[i+1].
type arc struct {
	Curve
	pieces             int
	ends               [4]point
	bends              [3]bend
	relative, absolute float64
}

func (c Curve) point(z float64) point {
	value, slope := c.eval(z)
	return point{z, value, slope}
}

// cut makes a the part of c over [lo, hi], where c must be defined.
func (a *arc) cut(c Curve, lo, hi float64) {
	a.Curve, a.relative, a.absolute = c, c.relativeError(), c.absoluteError()
	a.ends[0], a.pieces = c.point(lo), 0
	s := c.shape()
	for i, b := range s.bends[:s.pieces] {
		end := hi
		if i < s.pieces-1 {
			if s.knots[i] <= lo {
				continue
			}
			end = min(hi, s.knots[i])
		}
		a.bends[a.pieces] = b
		a.pieces++
		a.ends[a.pieces] = c.point(end)
		if end == hi {
			return
		}
	}
}

// height returns a proved lower bound on side·(f − slope·z) at p.
func (a *arc) height(p point, slope float64, side bend) float64 {
	rise := slope * p.z
	return side*(p.value-rise) - (a.relative*(math.Abs(p.value)+math.Abs(rise)) + a.absolute)
}

// lowest returns a proved lower bound on g = side·(f − slope·z) over the arc, and
// a point that nearly attains it. Where g is concave, its minimum is at an end.
// Where it is convex, it lies above its tangent at any point, which is nearly
// level if the point is well chosen.
func (a *arc) lowest(slope float64, side bend) (bound float64, at point) {
	bound = math.Inf(1)
	for i, b := range a.bends[:a.pieces] {
		left, right := a.ends[i], a.ends[i+1]
		var p point
		var h float64
		if b == side {
			p, h = a.underTangent(left, right, slope, side)
		} else {
			p, h = left, a.height(left, slope, side)
			other := a.height(right, slope, side)
			if other < h {
				p = right
			}
			h = min(h, other)
		}
		if math.IsNaN(h) {
			return math.Inf(-1), p
		}
		if h < bound {
			bound, at = h, p
		}
	}
	return bound, at
}

// underTangent is lowest for one piece on which g is convex.
func (a *arc) underTangent(left, right point, slope float64, side bend) (point, float64) {
	p := left
	switch {
	case side*(left.slope-slope) >= 0:
	case side*(right.slope-slope) <= 0:
		p = right
	default:
		p = a.point(min(max(a.touch(slope, left.z, right.z, side), left.z), right.z))
	}
	if math.IsInf(p.slope, 0) { // a root at zero, or overflow: only monotony is left
		rise := max(side*slope*left.z, side*slope*right.z)
		return p, min(a.height(left, 0, side), a.height(right, 0, side)) - rise - a.relative*math.Abs(rise)
	}
	tilt, doubt := side*(p.slope-slope), a.slopeError(p.slope)
	drop := max(0, (tilt+doubt)*(p.z-left.z), (doubt-tilt)*(right.z-p.z))
	return p, a.height(p, slope, side) - drop*(1+margin)
}

// Support returns proved bounds on f(z) − slope·z over [lo, hi], so that the lines
// slope·z + below and slope·z + above enclose the curve. They are tight to about
// 1e-11 of the terms' size. They are infinite if the curve is not Defined, or if
// the range is infinite and the slope is not zero.
func (c Curve) Support(slope, lo, hi float64) (below, above float64) {
	if slope == 0 {
		return c.Range(lo, hi)
	}
	if !c.Defined(lo, hi) || math.IsInf(hi-lo, 0) {
		return math.Inf(-1), math.Inf(1)
	}
	var a arc
	a.cut(c, lo, hi)
	below, _ = a.lowest(slope, convex)
	above, _ = a.lowest(slope, concave)
	return below, -above
}

// Range returns proved bounds on the values over [lo, hi], which may be infinite.
// The bounds are infinite if the curve is not Defined or is unbounded.
func (c Curve) Range(lo, hi float64) (least, most float64) {
	if !c.Defined(lo, hi) {
		return math.Inf(-1), math.Inf(1)
	}
	var a arc
	a.cut(c, lo, hi)
	least, most = math.Inf(1), math.Inf(-1)
	for _, p := range a.ends[:a.pieces+1] {
		// An overflowed value is at least the largest float, less the margin.
		value := min(max(p.value, -math.MaxFloat64), math.MaxFloat64)
		doubt := a.relative*math.Abs(value) + a.absolute
		least, most = min(least, value-doubt), max(most, value+doubt)
	}
	// No curve has a peak inside a piece, but a convex piece may hold a valley.
	for i, b := range a.bends[:a.pieces] {
		if left, right := a.ends[i], a.ends[i+1]; b == convex && left.slope <= 0 && right.slope >= 0 && left.z < 0 {
			least = min(least, a.valley(left, right))
		}
	}
	floor, ceiling := c.limits(lo)
	if math.IsNaN(least) || math.IsNaN(most) {
		return floor, ceiling
	}
	return max(least, floor), min(most, ceiling)
}

// valley bounds from below a convex piece whose slope may pass through zero.
func (a *arc) valley(left, right point) float64 {
	switch {
	case a.Kind == Gelu || a.Kind == GeluTanh:
		_, h := a.underTangent(left, right, 0, convex)
		return h
	case a.Kind == Power && right.z > 0:
		return 0
	}
	return math.Inf(1) // monotone: the slope has only underflowed
}
