package exact

import "math/big"

// A vector holds rationals as binary fractions over one odd denominator. Weights
// are binary fractions too, so a pass through the network needs no common divisors,
// which are most of the cost of big.Rat.
type vector struct {
	// parts holds the numerators; nil is zero.
	parts       []*big.Float
	denominator *big.Int
	// Scratch space for addProduct.
	weight, product, sum *big.Float
}

// exactly returns a zero whose precision no sum or product reaches.
func exactly() *big.Float { return new(big.Float).SetPrec(big.MaxPrec) }

func newVector(n int) *vector {
	return &vector{make([]*big.Float, n), big.NewInt(1), exactly(), exactly(), exactly()}
}

// numerator returns r times the denominator, which it first makes large enough.
func (v *vector) numerator(r *big.Rat) *big.Float {
	r = mul(r, new(big.Rat).SetInt(v.denominator))
	twos := r.Denom().TrailingZeroBits()
	if odd := new(big.Int).Rsh(r.Denom(), twos); odd.BitLen() > 1 {
		v.denominator.Mul(v.denominator, odd)
		factor := exactly().SetInt(odd)
		for _, part := range v.parts {
			if part != nil {
				part.Mul(part, factor)
			}
		}
	}
	part := exactly().SetInt(r.Num())
	return part.SetMantExp(part, -int(twos))
}

func (v *vector) add(i int, r *big.Rat) { v.addProduct(i, v.numerator(r), 1) }

// addProduct adds part·weight to the numerator of entry i.
func (v *vector) addProduct(i int, part *big.Float, weight float64) {
	if weight == 0 {
		return
	}
	if v.parts[i] == nil {
		v.parts[i] = exactly()
	}
	v.sum.Add(v.parts[i], v.product.Mul(part, v.weight.SetFloat64(weight)))
	v.parts[i], v.sum = v.sum, v.parts[i]
}

func (v *vector) isZero(i int) bool { return v.parts[i] == nil || v.parts[i].Sign() == 0 }

func (v *vector) at(i int) *big.Rat {
	if v.isZero(i) {
		return new(big.Rat)
	}
	r, _ := v.parts[i].Rat(nil)
	if v.denominator.BitLen() > 1 {
		r.Quo(r, new(big.Rat).SetInt(v.denominator))
	}
	return r
}

// cost is the work of multiplying a numerator by a weight.
func cost(part *big.Float) int { return 1 + int(part.MinPrec())/1024 }
