package graph

import (
	"context"
	"errors"
	"math"
	"math/big"
	"math/bits"
	"slices"

	"holdfast/internal/curve"
)

// ErrInexact says that some output has no rational value that Exact can find.
var ErrInexact = errors.New("an output is irrational or undefined, so it cannot be evaluated exactly")

// maxExactBits bounds the size of an exact product or power, beyond which the
// result counts as unknown. Repeated squaring would otherwise fill the memory.
const maxExactBits = 1 << 17

// Exact returns the real outputs, which the caller must not change. Outputs that
// are irrational or undefined are nil, and the error is then ErrInexact. It stops
// early with the context's error.
func (g *Graph) Exact(ctx context.Context, x []*big.Rat) ([]*big.Rat, error) {
	y := evaluate(g, rationals{ctx.Done()}, x)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if slices.Contains(y, nil) {
		return y, ErrInexact
	}
	return y, nil
}

// rationals is exact arithmetic. Nil stands for unknown, which is also what
// everything gives once stop is closed.
type rationals struct{ stop <-chan struct{} }

func (r rationals) stopped() bool {
	select {
	case <-r.stop:
		return true
	default:
		return false
	}
}

func (rationals) number(x float64) *big.Rat         { return new(big.Rat).SetFloat64(x) }
func (rationals) round(_ Type, a *big.Rat) *big.Rat { return a }

func (rationals) order(a, b *big.Rat) (int, bool) {
	if a == nil || b == nil {
		return 0, false
	}
	return a.Cmp(b), true
}

func bitLen(a *big.Rat) int { return a.Num().BitLen() + a.Denom().BitLen() }

func (r rationals) binary(op Op, a, b *big.Rat) *big.Rat {
	switch {
	case a == nil || b == nil || r.stopped() || bitLen(a)+bitLen(b) > maxExactBits:
		return nil
	case op == Add:
		return new(big.Rat).Add(a, b)
	case op == Sub:
		return new(big.Rat).Sub(a, b)
	case op == Mul:
		return new(big.Rat).Mul(a, b)
	case op == Div && b.Sign() == 0:
		return nil
	case op == Div:
		return new(big.Rat).Quo(a, b)
	case a.Cmp(b) < 0:
		return b
	}
	return a
}

// curve knows the points at which a curve is rational.
func (r rationals) curve(c curve.Curve, a *big.Rat) *big.Rat {
	switch {
	case a == nil || r.stopped():
		return nil
	case c.Kind == curve.Power:
		return exactPower(a, c.Param)
	case c.Kind == curve.Elu && a.Sign() > 0:
		return a
	case a.Sign() != 0 || c.Kind == curve.Softplus:
		return nil
	case c.Kind == curve.Sigmoid:
		return big.NewRat(1, 2)
	}
	return a
}

// exactPower handles whole exponents, and halves where the root is rational.
func exactPower(a *big.Rat, p float64) *big.Rat {
	if p != math.Trunc(p) && a.Sign() >= 0 {
		root := new(big.Rat).SetFrac(new(big.Int).Sqrt(a.Num()), new(big.Int).Sqrt(a.Denom()))
		if new(big.Rat).Mul(root, root).Cmp(a) == 0 {
			a, p = root, 2*p
		}
	}
	if p != math.Trunc(p) || math.Abs(p)*float64(bitLen(a)) > maxExactBits || p < 0 && a.Sign() == 0 {
		return nil
	}
	n := big.NewInt(int64(math.Abs(p)))
	num, den := new(big.Int).Exp(a.Num(), n, nil), new(big.Int).Exp(a.Denom(), n, nil)
	if p < 0 {
		num, den = den, num
	}
	return new(big.Rat).SetFrac(num, den)
}

// product sums in integers, over a common denominator, since reducing a fraction at
// each step would take a hundred times as long.
func (r rationals) product(_ Type, dst, a []*big.Rat, w Data, d Dims) {
	finest := 0
	for i := range w.Len() {
		_, exp := dyadic(w.At(i))
		finest = min(finest, exp)
	}
	var sum, weight, term big.Int
	for row := range d.Batch * d.Rows {
		x, den := overOneDenominator(a[row*d.Inner : (row+1)*d.Inner])
		if x == nil {
			continue
		}
		den.Lsh(den, uint(-finest))
		for c := range d.Cols {
			if r.stopped() {
				return
			}
			sum.SetInt64(0)
			for k := range x {
				if x[k].Sign() == 0 {
					continue
				}
				if odd, exp := dyadic(w.At(d.Weight(row/d.Rows, k, c))); odd != 0 {
					sum.Add(&sum, term.Mul(&x[k], weight.Lsh(weight.SetInt64(odd), uint(exp-finest))))
				}
			}
			dst[row*d.Cols+c] = new(big.Rat).SetFrac(&sum, den)
		}
	}
}

// dyadic writes x as odd·2^exp, and zero as 0·2^0.
func dyadic(x float64) (odd int64, exp int) {
	if x == 0 {
		return 0, 0
	}
	fraction, exp := math.Frexp(x)
	whole := int64(fraction * (1 << 53))
	zeros := bits.TrailingZeros64(uint64(whole))
	return whole >> zeros, exp - 53 + zeros
}

// overOneDenominator returns the numerators of a over their least common
// denominator, or nil if an element is unknown or the denominator too large.
func overOneDenominator(a []*big.Rat) ([]big.Int, *big.Int) {
	den := big.NewInt(1)
	var t big.Int
	for _, x := range a {
		if x == nil || den.BitLen() > maxExactBits {
			return nil, nil
		}
		if t.Rem(den, x.Denom()).Sign() != 0 {
			den.Mul(den, t.Quo(x.Denom(), t.GCD(nil, nil, den, x.Denom())))
		}
	}
	nums := make([]big.Int, len(a))
	for i, x := range a {
		nums[i].Mul(x.Num(), t.Quo(den, x.Denom()))
	}
	return nums, den
}
