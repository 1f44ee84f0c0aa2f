package curve

import "math"

const (
	// margin is the relative error allowed to a computed value or slope: 32,768
	// units of rounding. Go's Exp, Expm1, Log1p, Tanh and Erfc lose a few units. The
	// worst cases here are an exponential whose argument, up to 745, was itself
	// rounded, which costs some 3,000, and Pow, which costs 750 + |Param|. What is
	// left over pays for the few sums and products that make a bound.
	margin = 0x1p-38
	// underflow is the absolute error allowed to a value or slope.
	underflow = 0x1p-960

	invSqrt2Pi = 1 / (math.Sqrt2 * math.SqrtPi)
	// GeluTanh is z·sigmoid(geluLinear·z + geluCubic·z³).
	geluLinear = 2 * math.Sqrt2 / math.SqrtPi
	geluCubic  = geluLinear * 0.044715
	// Beyond ±geluFlat, both forms of Gelu equal ReLU to within underflow.
	geluFlat = 40
)

// At returns the curve's value at z: NaN or an infinity where it has none.
func (c Curve) At(z float64) float64 {
	switch c.Kind {
	case Tanh:
		return math.Tanh(z)
	case Power:
		return power(z, c.Param)
	}
	value, _ := c.eval(z)
	return value
}

// Slope returns the derivative at z; at Elu's corner, the one from the left.
func (c Curve) Slope(z float64) float64 {
	_, slope := c.eval(z)
	return slope
}

// Defined reports whether the curve has a value everywhere in [lo, hi].
func (c Curve) Defined(lo, hi float64) bool {
	switch p := c.Param; {
	case math.IsNaN(lo) || math.IsNaN(hi):
		return false
	case c.Kind != Power:
		return true
	case p == math.Trunc(p):
		return p >= 0 || lo > 0 || hi < 0
	default:
		return lo > 0 || lo == 0 && p > 0
	}
}

func (c Curve) eval(z float64) (value, slope float64) {
	switch c.Kind {
	case Sigmoid:
		return sigmoid(z)
	case Tanh:
		_, slope = sigmoid(2 * z)
		return math.Tanh(z), 4 * slope
	case Elu:
		if z > 0 {
			return z, 1
		}
		return c.Param * math.Expm1(z), c.Param * math.Exp(z)
	case Softplus:
		e := math.Exp(-math.Abs(z))
		if z > 0 {
			return z + math.Log1p(e), 1 / (1 + e)
		}
		return math.Log1p(e), e / (1 + e)
	case Gelu, GeluTanh:
		value, slope, _ = c.gelu(z)
		return value, slope
	case Power:
		if c.Param == 0 {
			return 1, 0
		}
		return power(z, c.Param), c.Param * power(z, c.Param-1)
	}
	return math.NaN(), math.NaN()
}

func sigmoid(z float64) (value, slope float64) {
	e := math.Exp(-math.Abs(z))
	r := 1 / (1 + e)
	if z > 0 {
		return r, e * r * r
	}
	return e * r, e * r * r
}

// gelu returns either form of Gelu with its first two derivatives.
func (c Curve) gelu(z float64) (value, slope, second float64) {
	switch {
	case z < -geluFlat:
		return 0, 0, 0
	case z > geluFlat:
		return z, 1, 0
	case c.Kind == Gelu:
		gate, density := math.Erfc(-z/math.Sqrt2)/2, invSqrt2Pi*math.Exp(-z*z/2)
		return z * gate, gate + z*density, density * (2 - z*z)
	}
	gate, density := sigmoid(z * (geluLinear + geluCubic*z*z))
	rate := geluLinear + 3*geluCubic*z*z
	return z * gate, gate + z*density*rate, density * (2*rate + z*(6*geluCubic*z+(1-2*gate)*rate*rate))
}

func power(z, p float64) float64 {
	switch p {
	case 1:
		return z
	case 2:
		return z * z
	case 3:
		return z * z * z
	case -1:
		return 1 / z
	case -2:
		r := 1 / z
		return r * r
	}
	return math.Pow(z, p)
}

// relativeError returns the margin, grown for the curves whose Param adds error.
func (c Curve) relativeError() float64 {
	if c.Kind == Power {
		return margin * (1 + math.Abs(c.Param)/1024)
	}
	return margin
}

// absoluteError is the error of a value or slope that has underflowed.
func (c Curve) absoluteError() float64 { return underflow * (1 + math.Abs(c.Param)) }

// slopeError bounds the error of a computed slope. Gelu's is a difference that
// passes through zero, so its error is not relative.
func (c Curve) slopeError(slope float64) float64 {
	size := math.Abs(slope)
	if c.Kind == Gelu || c.Kind == GeluTanh {
		size = 1
	}
	return c.relativeError()*size + c.absoluteError()
}
