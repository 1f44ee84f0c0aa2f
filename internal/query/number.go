package query

import (
	"math"
	"math/big"
)

// A Number is an exact rational with a float64 on either side of it.
type Number struct {
	// Down ≤ the number ≤ Up. They are equal only if a float64 holds it exactly.
	Down, Up float64
	exact    *big.Rat
}

// Float returns the number that is exactly f.
func Float(f float64) Number { return Number{Down: f, Up: f} }

// Rational returns the number r, which the caller must not change afterwards.
func Rational(r *big.Rat) Number {
	f, exact := r.Float64()
	if exact {
		return Float(f)
	}
	return Number{math.Nextafter(f, math.Inf(-1)), math.Nextafter(f, math.Inf(1)), r}
}

// Rat returns the exact value, which the caller must not change.
func (n Number) Rat() *big.Rat {
	if n.exact != nil {
		return n.exact
	}
	return new(big.Rat).SetFloat64(n.Down)
}
