package curve

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// The reference works in enough bits to survive the cancellation in Gelu's tail.
const bits = 1400

func wide(x float64) *big.Float      { return new(big.Float).SetPrec(bits).SetFloat64(x) }
func add(x, y *big.Float) *big.Float { return wide(0).Add(x, y) }
func sub(x, y *big.Float) *big.Float { return wide(0).Sub(x, y) }
func mul(x, y *big.Float) *big.Float { return wide(0).Mul(x, y) }
func quo(x, y *big.Float) *big.Float { return wide(0).Quo(x, y) }

// series sums terms, each made from the last, until they no longer count.
func series(term *big.Float, next func(k float64, term *big.Float) *big.Float) *big.Float {
	sum := term
	for k := 1.0; term.Sign() != 0 && term.MantExp(nil) > sum.MantExp(nil)-bits; k++ {
		term = next(k, term)
		sum = add(sum, term)
	}
	return sum
}

func wideExp(x *big.Float) *big.Float {
	x = mul(x, wide(0x1p-40))
	y := series(wide(1), func(k float64, term *big.Float) *big.Float { return quo(mul(term, x), wide(k)) })
	for range 40 {
		y = mul(y, y)
	}
	return y
}

// wideLog refines a guess by Newton's method.
func wideLog(x *big.Float, guess float64) *big.Float {
	y := wide(guess)
	for range 4 {
		y = add(y, sub(quo(x, wideExp(y)), wide(1)))
	}
	return y
}

func reference(c Curve, z, root2Pi *big.Float) *big.Float {
	one := wide(1)
	logistic := func(x *big.Float) *big.Float { return quo(one, add(one, wideExp(mul(x, wide(-1))))) }
	near, _ := z.Float64()
	square := mul(z, z)
	switch c.Kind {
	case Sigmoid:
		return logistic(z)
	case Tanh:
		return sub(mul(wide(2), logistic(add(z, z))), one)
	case Elu:
		if near > 0 {
			return z
		}
		return mul(wide(c.Param), sub(wideExp(z), one))
	case Softplus:
		return wideLog(add(one, wideExp(z)), c.At(near))
	case Gelu:
		sum := series(z, func(k float64, term *big.Float) *big.Float { return quo(mul(term, square), wide(2*k+1)) })
		return mul(z, add(wide(0.5), quo(mul(sum, wideExp(mul(square, wide(-0.5)))), root2Pi)))
	case GeluTanh:
		inner := mul(z, add(one, mul(square, quo(wide(44715), wide(1e6)))))
		return mul(z, logistic(quo(mul(wide(4), inner), root2Pi)))
	}
	return wideExp(mul(wide(c.Param), wideLog(z, math.Log(near))))
}

func TestErrorsStayWellInsideTheMargin(t *testing.T) {
	pi := series(wide(2), func(k float64, term *big.Float) *big.Float { return quo(mul(term, wide(k)), wide(2*k+1)) })
	root2Pi := wide(0).Sqrt(add(pi, pi))
	rng := rand.New(rand.NewPCG(3, 4))
	for _, c := range curves {
		for i := range 30 {
			z := (2*rng.Float64() - 1) * []float64{1e-6, 2, 37}[i%3]
			if c.Kind == Power {
				z = math.Exp(2 * z)
			}
			step := wide(0x1p-200)
			value := reference(c, wide(z), root2Pi)
			want, _ := value.Float64()
			wantSlope, _ := quo(sub(reference(c, add(wide(z), step), root2Pi), value), step).Float64()
			got, slope := c.eval(z)
			if math.Abs(got-want) > (c.relativeError()*math.Abs(got)+c.absoluteError())/8 || got != c.At(z) {
				t.Errorf("%v at %g: value %g, want %g", c, z, got, want)
			}
			if math.Abs(slope-wantSlope) > c.slopeError(slope)/8 {
				t.Errorf("%v at %g: slope %g, want %g", c, z, slope, wantSlope)
			}
		}
	}
}
