package graph

import "math"

// A ball is a real number that is known to lie within rad of mid. The lowering
// folds constants as balls. Rounding errors are measured, not estimated, so the
// radius stays zero for as long as the arithmetic is exact.
type ball struct{ mid, rad float64 }

const (
	// inflate covers the rounding of a sum of up to 2^30 error terms.
	inflate = 1 + 0x1p-20
	// Below tinyProduct, underflow may hide a product's error, which is then at most lostProduct.
	tinyProduct = 0x1p-900
	lostProduct = 0x1p-950
)

// twoSum returns a + b and the size of its rounding error.
func twoSum(a, b float64) (sum, lost float64) {
	sum = a + b
	t := sum - a
	return sum, math.Abs((a - (sum - t)) + (b - t))
}

// twoProduct returns a·b and a bound on its rounding error.
func twoProduct(a, b float64) (product, lost float64) {
	product = float64(a * b)
	if math.Abs(product) < tinyProduct && a != 0 && b != 0 {
		return product, lostProduct
	}
	return product, math.Abs(math.FMA(a, b, -product))
}

// timesUp returns a·b for a, b ≥ 0, short by no more than inflate makes up.
func timesUp(a, b float64) float64 {
	if a == 0 || b == 0 {
		return 0
	}
	return a*b + lostProduct
}

func (a ball) largest() float64 { return math.Abs(a.mid) + a.rad }

func (a ball) neg() ball { return ball{-a.mid, a.rad} }

func (a ball) add(b ball) ball {
	sum, lost := twoSum(a.mid, b.mid)
	return ball{sum, (a.rad + b.rad + lost) * inflate}
}

func (a ball) mul(b ball) ball {
	product, lost := twoProduct(a.mid, b.mid)
	return ball{product, (lost + timesUp(a.largest(), b.rad) + timesUp(a.rad, math.Abs(b.mid))) * inflate}
}

// div returns a/b, which is not finite if b may be zero.
func (a ball) div(b ball) ball {
	q := ball{mid: a.mid / b.mid}
	rest := a.add(q.mul(b).neg()).largest()
	least := math.Abs(b.mid) - b.rad
	if !(least > 0) {
		return ball{math.NaN(), math.NaN()}
	}
	if rest != 0 {
		q.rad = rest/least*inflate + lostProduct
	}
	return q
}

func (a ball) max(b ball) ball { return ball{max(a.mid, b.mid), max(a.rad, b.rad)} }

// A lane is the elements v[0], v[step], v[2·step], …
type lane struct {
	v    []float64
	step int
}

// addScaled adds s times n elements of src to dst, and each one's error to lost.
func addScaled(dst, src, lost lane, n int, s ball) {
	for i := range n {
		w := src.v[i*src.step]
		if w == 0 {
			continue
		}
		product := float64(w * s.mid)
		sum, err := twoSum(dst.v[i*dst.step], product)
		err += math.Abs(math.FMA(w, s.mid, -product)) + math.Abs(w)*s.rad
		if math.Abs(product) < tinyProduct && s != (ball{}) || s.rad != 0 {
			err += lostProduct
		}
		dst.v[i*dst.step] = sum
		lost.v[i*lost.step] += err
	}
}
