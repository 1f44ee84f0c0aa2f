package graph

import "math"

// Type is a tensor's element type.
type Type uint8

// The element types. Integer stands for every integer type and for booleans; only
// constants and class labels have it.
const (
	Float32 Type = iota
	Float64
	Float16
	BFloat16
	Integer
)

func (t Type) String() string {
	return [...]string{"float32", "float64", "float16", "bfloat16", "integer"}[t]
}

// Holds reports whether every number of type u is one of type t.
func (t Type) Holds(u Type) bool {
	return t == u || t == Float64 || t == Float32 && (u == Float16 || u == BFloat16)
}

// Round returns the number of this type that is nearest to x, or an infinity.
// Integer truncates.
func (t Type) Round(x float64) float64 {
	switch t {
	case Float32:
		return float64(float32(x))
	case Float16:
		return roundTo(x, 11, -24, 65504)
	case BFloat16:
		return roundTo(x, 8, -133, 0x1.fep127)
	case Integer:
		return math.Trunc(x)
	default:
		return x
	}
}

// roundTo rounds x to a format with so many significant bits, whose smallest step
// is 2^finest.
func roundTo(x float64, bits, finest int, largest float64) float64 {
	_, exp := math.Frexp(x)
	step := max(exp-bits, finest)
	r := math.Ldexp(math.RoundToEven(math.Ldexp(x, -step)), step)
	if math.Abs(r) > largest {
		return math.Copysign(math.Inf(1), x)
	}
	return r
}

// Data is a vector of constants. It holds float32 weights as they are, because
// widening them would cost more than the rest of reading a network.
type Data struct {
	narrow []float32
	wide   []float64
}

// Float32s returns Data that shares v.
func Float32s(v []float32) Data { return Data{narrow: v} }

// Float64s returns Data that shares v.
func Float64s(v []float64) Data {
	if v == nil {
		v = []float64{} // so that gathering zeros from it gives data
	}
	return Data{wide: v}
}

// Len returns the number of elements.
func (d Data) Len() int { return len(d.narrow) + len(d.wide) }

// At returns element i.
func (d Data) At(i int) float64 {
	if d.narrow != nil {
		return float64(d.narrow[i])
	}
	return d.wide[i]
}

// Values returns the elements, which the caller must not change.
func (d Data) Values() []float64 {
	if d.narrow == nil {
		return d.wide
	}
	v := make([]float64, len(d.narrow))
	for i, x := range d.narrow {
		v[i] = float64(x)
	}
	return v
}

// float is the type of the elements of Data.
type float interface{ float32 | float64 }

// firstNonFinite returns the index of the first NaN or infinity, or −1.
func (d Data) firstNonFinite() int {
	const exponent = 0xff << 23
	for i, x := range d.narrow {
		if math.Float32bits(x)&exponent == exponent {
			return i
		}
	}
	for i, x := range d.wide {
		if !finite(x) {
			return i
		}
	}
	return -1
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }
