package query

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
)

// A Number is an exact rational with a float64 on either side of it. The exact
// value is worked out only when it is asked for. The zero value is 0.
type Number struct {
	// Down ≤ the number ≤ Up. They are equal only if a float64 holds it exactly.
	Down, Up float64
	source   Source
	key      int64
}

// A Source gives the exact values of lazy numbers. Its type must be comparable,
// as a pointer is, and it must be safe for concurrent use.
type Source interface {
	Rat(key int64) *big.Rat
}

type rational struct{ value *big.Rat }

func (r rational) Rat(int64) *big.Rat { return r.value }

// Float returns the number that is exactly f.
func Float(f float64) Number { return Number{Down: f, Up: f} }

// Rational returns the number r, which the caller must not change afterwards.
func Rational(r *big.Rat) Number {
	f, exact := r.Float64()
	if exact {
		return Float(f)
	}
	return Lazy(math.Nextafter(f, math.Inf(-1)), math.Nextafter(f, math.Inf(1)), rational{r}, 0)
}

// Lazy returns the number source.Rat(key), which must lie in [down, up].
func Lazy(down, up float64, source Source, key int64) Number {
	if down == up {
		return Float(down)
	}
	return Number{down, up, source, key}
}

// Rat returns the exact value, which the caller must not change.
func (n Number) Rat() *big.Rat {
	if n.source != nil {
		return n.source.Rat(n.key)
	}
	return new(big.Rat).SetFloat64(n.Down)
}

// IsFloat reports whether Down and Up are the number itself.
func (n Number) IsFloat() bool { return n.Down == n.Up }

// Finite reports whether Down and Up are finite. Arithmetic needs finite numbers.
func (n Number) Finite() bool { return n.Down >= -math.MaxFloat64 && n.Up <= math.MaxFloat64 }

// Manageable reports whether n is finite, and short enough that arithmetic on it
// is quick. A reader checks it after each step, or products could grow for ever.
func (n Number) Manageable() bool {
	const maxBits = 1 << 14
	r, long := n.source.(rational)
	return n.Finite() && (!long || r.value.Denom().BitLen() <= maxBits)
}

// Mid returns a float64 close to the number.
func (n Number) Mid() float64 {
	if n.IsFloat() {
		return n.Down
	}
	return n.Down/2 + n.Up/2
}

// Cmp returns −1, 0 or +1 as n is less than, equal to or greater than m.
func (n Number) Cmp(m Number) int {
	switch {
	case n.Up < m.Down:
		return -1
	case n.Down > m.Up:
		return 1
	case n == m:
		return 0
	case !n.Finite() && n.IsFloat():
		return cmp.Compare(n.Down, 0)
	case !m.Finite() && m.IsFloat():
		return cmp.Compare(0, m.Down)
	}
	return n.Rat().Cmp(m.Rat())
}

// Sign returns −1, 0 or +1 as n is negative, zero or positive.
func (n Number) Sign() int { return n.Cmp(Number{}) }

func (n Number) is(f float64) bool { return n.Down == f && n.Up == f }

// Neg returns −n.
func (n Number) Neg() Number {
	switch n.source.(type) {
	case nil:
		return Float(0 - n.Down)
	case decimal:
		return Number{-n.Up, -n.Down, n.source, -n.key}
	}
	return Rational(new(big.Rat).Neg(n.Rat()))
}

// Add returns n + m.
func (n Number) Add(m Number) Number {
	switch {
	case n.is(0):
		return m
	case m.is(0):
		return n
	case n.IsFloat() && m.IsFloat():
		if s := n.Down + m.Down; s-n.Down == m.Down && s-m.Down == n.Down {
			return Float(s)
		}
	}
	return Rational(new(big.Rat).Add(n.Rat(), m.Rat()))
}

// Sub returns n − m.
func (n Number) Sub(m Number) Number { return n.Add(m.Neg()) }

// Mul returns n·m.
func (n Number) Mul(m Number) Number {
	switch {
	case n.is(0) || m.is(1):
		return n
	case m.is(0) || n.is(1):
		return m
	case n.is(-1):
		return m.Neg()
	case m.is(-1):
		return n.Neg()
	}
	return Rational(new(big.Rat).Mul(n.Rat(), m.Rat()))
}

// Quo returns n/m, where m is not zero.
func (n Number) Quo(m Number) Number {
	if m.is(1) || m.is(-1) {
		return n.Mul(m)
	}
	return Rational(new(big.Rat).Quo(n.Rat(), m.Rat()))
}

// Decimal returns the number in full as a decimal, if it has that form.
func (n Number) Decimal() (text string, ok bool) {
	r := n.Rat()
	digits, ok := r.FloatPrec()
	if !ok {
		return "", false
	}
	return r.FloatString(max(digits, 1)), true
}

// String returns a short decimal close to the number, for messages.
func (n Number) String() string { return strconv.FormatFloat(n.Mid(), 'g', 15, 64) }
