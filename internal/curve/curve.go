// Package curve holds the smooth functions that a neuron may apply, and lines
// that are proved to lie below and above them.
package curve

// Kind names a family of functions.
type Kind uint8

// The families. Param is used only where it is mentioned.
const (
	Sigmoid  Kind = iota + 1
	Tanh          // the hyperbolic tangent
	Elu           // z if z > 0, else Param·(exp(z) − 1)
	Softplus      // log(1 + exp(z))
	Gelu          // z·Φ(z)
	GeluTanh      // Gelu's approximation through tanh
	Power         // z^Param: squares, cubes, roots and reciprocals
)

// A Curve is one function of one argument.
type Curve struct {
	Kind  Kind
	Param float64
}

// A Line is Slope·z + Offset.
type Line struct{ Slope, Offset float64 }
