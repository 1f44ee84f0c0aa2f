package graph

import (
	"fmt"
	"math"

	"holdfast/internal/curve"
)

// Constants of the float32 model.
const (
	unit32 = 0x1p-24 // the relative error of one rounding
	// tiny32 is the most that one result loses to underflow, even if flushed to zero.
	tiny32 = 0x1p-126
	// IEEE 754 does not fix how curves are computed. We assume that a runtime's
	// result is within curveUnits·unit32·(|result| + 1), and a power's within
	// curveUnits·unit32·|result|. Elu's 1 is |α|, if that is larger.
	curveUnits = 16
)

// A rounding bounds how far a float32 evaluation of a table's elements may be from
// their description. With an element written out as Σ weight·value + bias, that is
//
//	γ(steps)·(Σ|weight·value| + |bias| + mass) + floor,  γ(n) = n·u/(1 − n·u).
//
// This is the usual bound for a sum in any order in which no term is rounded more
// than steps times, with or without fused multiplication. Mass bounds the constants
// that were added on the way, since they may have cancelled in the bias. The bound
// thus also holds for a runtime that starts a sum from its bias, or folds a
// normalisation into the weights before it. Over the reals, a rounding is always zero.
type rounding struct {
	steps       int
	mass, floor float64
}

// bounds returns the rounding as a layer's Noise and Floor.
func (r rounding) bounds() (noise, floor float64) {
	nu := float64(r.steps) * unit32
	if nu > 0.5 {
		fail("a sum is too long for its rounding in float32 to be bounded")
	}
	noise = nu / (1 - nu) * inflate
	floor = (noise*r.mass + r.floor) * (1 + noise) * inflate
	if !finite(floor) {
		fail("a constant overflows")
	}
	return noise, floor
}

// either covers both roundings.
func (r rounding) either(s rounding) rounding {
	return rounding{max(r.steps, s.steps), max(r.mass, s.mass), max(r.floor, s.floor)}
}

// afterSum is the rounding of a sum of settled elements, or of their multiples.
func (l *lowering) afterSum(steps int) rounding {
	if !l.Float32 {
		return rounding{}
	}
	return rounding{steps: steps, floor: 2 * float64(steps) * tiny32}
}

// afterCast adds the rounding of a conversion to float32, if there is one.
func (l *lowering) afterCast(r rounding, narrows bool) rounding {
	if !narrows {
		return r
	}
	return l.afterShift(r, 0)
}

// afterShift adds the rounding of adding constants of at most that size.
func (l *lowering) afterShift(r rounding, largest float64) rounding {
	if !l.Float32 {
		return r
	}
	return rounding{r.steps + 1, (r.mass + largest) * inflate, (r.floor + tiny32) * inflate}
}

// afterScale adds the rounding of multiplying by constants of at most that size. It
// counts two steps, since a runtime may divide through the reciprocal.
func (l *lowering) afterScale(r rounding, largest float64) rounding {
	if !l.Float32 {
		return r
	}
	return rounding{r.steps + 2, r.mass * largest * inflate, (r.floor*max(largest, 1) + tiny32) * inflate}
}

// afterCurve is the rounding of a curve's result.
func (l *lowering) afterCurve(c curve.Curve) rounding {
	r := l.afterSum(curveUnits)
	if l.Float32 && c.Kind != curve.Power {
		r.floor += curveUnits * unit32 * max(1, math.Abs(c.Param))
	}
	return r
}

// Rounds returns an error unless the graph's rounding in float32 can be bounded.
func (g *Graph) Rounds() error {
	for i := range g.Nodes {
		if n := &g.Nodes[i]; n.Open {
			return fmt.Errorf("%s: runtimes differ in how they round this, so nothing can be proved of it in float32; use --arithmetic real", n.Name)
		}
	}
	return nil
}
