package curve

import "math"

// A bend is the sign of the second derivative on a piece. A side of the curve
// uses the same numbers: the lines below touch convex pieces, and those above
// touch concave ones.
type bend = float64

const (
	concave  bend = -1
	straight bend = 0
	convex   bend = 1
)

// geluTanhInflection is where GeluTanh's second derivative is zero. Like √2 for
// Gelu, it is off by under 1e-15, so a piece may bend the wrong way along a
// sliver. That moves its slope by under 1e-29, far inside slopeError.
const geluTanhInflection = 1.4185040087908283

// A shape cuts the real line into pieces: piece i ends at knots[i], and the last
// one goes on for ever.
type shape struct {
	pieces int
	knots  [2]float64
	bends  [3]bend
}

// shape is the table on which every bound rests.
func (c Curve) shape() shape {
	switch c.Kind {
	case Sigmoid, Tanh:
		return shape{pieces: 2, bends: [3]bend{convex, concave}}
	case Elu:
		return shape{pieces: 2, bends: [3]bend{sign(c.Param), straight}}
	case Gelu:
		return shape{3, [2]float64{-math.Sqrt2, math.Sqrt2}, [3]bend{concave, convex, concave}}
	case GeluTanh:
		return shape{3, [2]float64{-geluTanhInflection, geluTanhInflection}, [3]bend{concave, convex, concave}}
	case Power:
		right := sign(c.Param) * sign(c.Param-1)
		if !isEven(c.Param) {
			return shape{pieces: 2, bends: [3]bend{-right, right}}
		}
		return shape{pieces: 1, bends: [3]bend{right}}
	}
	return shape{pieces: 1, bends: [3]bend{convex}}
}

// limits returns exact bounds on the values over a range that starts at lo. They
// keep the margin from carrying, say, a square below zero.
func (c Curve) limits(lo float64) (least, most float64) {
	switch {
	case c.Kind == Sigmoid:
		return 0, 1
	case c.Kind == Tanh:
		return -1, 1
	case c.Kind == Softplus, lo >= 0, c.Kind == Power && isEven(c.Param):
		return 0, math.Inf(1)
	}
	return math.Inf(-1), math.Inf(1)
}

// touch estimates the point of a bent piece [lo, hi] that has the given slope.
// A poor estimate makes a bound loose, never wrong.
func (c Curve) touch(slope, lo, hi float64, b bend) float64 {
	switch c.Kind {
	case Sigmoid:
		return b * sigmoidTouch(slope)
	case Tanh:
		return b * sigmoidTouch(slope/4) / 2
	case Elu:
		return math.Log(slope / c.Param)
	case Softplus:
		return math.Log(slope / (1 - slope))
	case Power:
		z := power(math.Abs(slope/c.Param), 1/(c.Param-1))
		if hi <= 0 || lo < 0 && slope < 0 {
			return -z
		}
		return z
	}
	return c.geluTouch(slope, lo, hi, b)
}

// sigmoidTouch returns the negative point where the sigmoid has the given slope.
func sigmoidTouch(slope float64) float64 {
	r := 1 + math.Sqrt(max(0, 1-4*slope))
	return math.Log(4 * slope / (r * r))
}

// geluTouch runs Newton's method inside a bracket.
func (c Curve) geluTouch(slope, lo, hi float64, b bend) float64 {
	const steps, tolerance, tail = 40, 1e-6, 2.2
	z := (slope - 0.5) / (2 * invSqrt2Pi)
	if b == concave {
		z = math.Copysign(tail, lo)
	}
	lo, hi = max(lo, min(hi, -geluFlat/4)), min(hi, max(lo, geluFlat/4))
	for range steps {
		if !(lo < z && z < hi) {
			z = (lo + hi) / 2
		}
		_, here, second := c.gelu(z)
		if b*(here-slope) < 0 {
			lo = z
		} else {
			hi = z
		}
		step := (slope - here) / second
		z += step
		if math.Abs(step) < tolerance {
			break
		}
	}
	return z
}

// Slopes returns bounds on the derivative over [lo, hi], which are infinite if the
// curve is not Defined there.
func (c Curve) Slopes(lo, hi float64) (least, most float64) {
	// Slope is accurate to far less than this, and is all but level around a knot.
	const room = 1e-9
	least, most = min(c.Slope(lo), c.Slope(hi)), max(c.Slope(lo), c.Slope(hi))
	s := c.shape()
	for _, knot := range s.knots[:s.pieces-1] {
		if lo <= knot && knot <= hi { // there may be a corner
			for _, z := range [2]float64{knot, math.Nextafter(knot, hi)} {
				least, most = min(least, c.Slope(z)), max(most, c.Slope(z))
			}
		}
	}
	if !c.Defined(lo, hi) || !(least <= most) {
		return math.Inf(-1), math.Inf(1)
	}
	spare := room*max(-least, most) + 1e-14
	return least - spare, most + spare
}

// SplitPoint returns a good place to cut [lo, hi] in two: the inflection nearest
// to the middle, unless that is in the outer tenth at either end, else the middle.
func (c Curve) SplitPoint(lo, hi float64) float64 {
	switch {
	case math.IsInf(lo, -1) && hi > 0, math.IsInf(hi, 1) && lo < 0:
		return 0
	case math.IsInf(lo, -1):
		return 2*hi - 1
	case math.IsInf(hi, 1):
		return 2*lo + 1
	}
	middle := lo/2 + hi/2
	best, reach := middle, 0.8*(hi/2-lo/2)
	s := c.shape()
	for _, knot := range s.knots[:s.pieces-1] {
		if away := math.Abs(knot - middle); away < reach {
			best, reach = knot, away
		}
	}
	return best
}

func isEven(p float64) bool { return p/2 == math.Trunc(p/2) }

func sign(x float64) float64 {
	switch {
	case x > 0:
		return 1
	case x < 0:
		return -1
	}
	return 0
}
