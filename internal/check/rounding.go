package check

import (
	"math"
	"math/big"
)

const (
	// unit bounds the relative error of one float64 operation. It is larger than
	// 2⁻⁵³ by enough that n·unit bounds that of n operations, for n up to 2³², and
	// also covers the rounding of the error terms themselves.
	unit = 0x1p-53 * (1 + 0x1p-16)
	// roomy is the like factor for an error term that is no multiple of unit.
	roomy = 1 + 0x1p-16
	// huge is the largest magnitude that the error terms allow for. An underflow
	// loses at most 2⁻¹⁰⁷⁴, so all of them together, each times huge, stay below tiny.
	huge = 0x1p400
	tiny = 0x1p-600
)

var inf = math.Inf(1)

// up and down turn the rounded result of one operation into a bound on the exact one.
func up(x float64) float64   { return math.Nextafter(x, inf) }
func down(x float64) float64 { return math.Nextafter(x, -inf) }

// rat returns x exactly, or nil if it is not finite.
func rat(x float64) *big.Rat { return new(big.Rat).SetFloat64(x) }

const (
	// unit32 is the relative error of one float32 operation, and tiny32 the most
	// that one loses to underflow, even if it flushes to zero.
	unit32 = 0x1p-24
	tiny32 = 0x1p-126
	// curveRoundings is the accuracy assumed of a runtime that applies a curve to
	// a constant, such as the square root in a normalisation.
	curveRoundings = 16
)

// noise32 bounds the error of a float32 sum, in any order, none of whose terms is
// rounded more than n times: it is at most noise·Σ|term| + floor.
func noise32(n int) (noise, floor float64) {
	if nu := float64(n) * unit32; nu <= 0.5 {
		noise = nu / (1 - nu) * (1 + 4*unit)
		return noise, float64(max(2*n-1, 0)) * tiny32 * (1 + noise) * (1 + 4*unit)
	}
	return inf, inf
}
