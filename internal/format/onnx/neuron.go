package onnx

import (
	"math"
	"slices"

	"holdfast/internal/curve"
	"holdfast/internal/graph"
)

// Each rewriting of a piecewise-linear operator here gives the operator's own result
// in floating point too, not only over the reals.

// leaky returns r + slope·(x − r) with r = relu(x), which needs only one neuron.
func (c *call) leaky(slope graph.Tensor) graph.Tensor {
	r := c.Relu(c.arg(0))
	return c.Binary(graph.Add, r, c.Binary(graph.Mul, c.Binary(graph.Sub, c.arg(0), r), slope))
}

func (c *call) min(parts ...graph.Tensor) graph.Tensor {
	negated := make([]graph.Tensor, len(parts))
	for i, p := range parts {
		negated[i] = c.Scale(p, -1)
	}
	return c.Scale(c.Max(negated...), -1)
}

func (c *call) clip() graph.Tensor {
	x := c.arg(0)
	// A bound at the end of the type's range, or beyond, is how exporters write "none".
	none := math.MaxFloat32
	bound := func(name string, input int, sign float64) (graph.Tensor, bool) {
		if c.has(input) && !c.IsConstant(c.arg(input)) {
			return c.Reshape(c.arg(input)), true
		}
		v := c.floats(name, input)
		switch {
		case len(v) == 0 || sign*c.single(name, v) >= none:
			return x, false
		case c.has(input):
			return c.Reshape(c.arg(input)), true
		}
		return c.like(v[0]), true
	}
	if lo, ok := bound("min", 1, -1); ok {
		x = c.Max(lo, x)
	}
	if hi, ok := bound("max", 2, 1); ok {
		x = c.min(hi, x)
	}
	return x
}

// ramp returns min(max(x + shift, 0), 1).
func (c *call) ramp(x graph.Tensor, shift float64) graph.Tensor {
	return c.min(c.like(1), c.Relu(c.Binary(graph.Add, x, c.like(shift))))
}

func (c *call) hardSigmoid() graph.Tensor {
	return c.ramp(c.Scale(c.arg(0), c.float("alpha", 0.2)), c.float("beta", 0.5))
}

// hardSwish takes its slope of 1/6 as a float32, as the operator's function body does.
func (c *call) hardSwish() graph.Tensor {
	return c.Binary(graph.Mul, c.arg(0), c.ramp(c.Scale(c.arg(0), float64(float32(1.0/6))), 0.5))
}

func smooth(kind curve.Kind, param float64) func(*call) graph.Tensor {
	return func(c *call) graph.Tensor { return c.Smooth(curve.Curve{Kind: kind, Param: param}, c.arg(0)) }
}

func (c *call) elu(x graph.Tensor, alpha float64) graph.Tensor {
	return c.Smooth(curve.Curve{Kind: curve.Elu, Param: alpha}, x)
}

func (c *call) selu() graph.Tensor {
	return c.Scale(c.elu(c.arg(0), c.float("alpha", 1.67326319217681884765625)), c.float("gamma", 1.05070102214813232421875))
}

func (c *call) celu() graph.Tensor {
	alpha := c.float("alpha", 1)
	if !(alpha > 0) {
		c.Fail("alpha must be positive")
	}
	return c.Scale(c.elu(c.Binary(graph.Div, c.arg(0), c.like(alpha)), 1), alpha)
}

func (c *call) gelu() graph.Tensor {
	if c.choice("approximate", "none", "tanh") == "tanh" {
		return smooth(curve.GeluTanh, 0)(c)
	}
	return smooth(curve.Gelu, 0)(c)
}

func (c *call) swish() graph.Tensor {
	return c.Binary(graph.Mul, c.arg(0), c.Smooth(curve.Curve{Kind: curve.Sigmoid}, c.Scale(c.arg(0), c.float("alpha", 1))))
}

func (c *call) mish() graph.Tensor {
	return c.Binary(graph.Mul, c.arg(0), c.Smooth(curve.Curve{Kind: curve.Tanh}, smooth(curve.Softplus, 0)(c)))
}

func (c *call) pow() graph.Tensor {
	exponents := c.floats("exponent", 1)
	if len(exponents) == 0 || slices.Min(exponents) != slices.Max(exponents) {
		c.Fail("its exponent must be one constant for all elements")
	}
	shape := c.CommonShape(c.arg(0).Shape, c.arg(1).Shape)
	if !c.IsStored(c.arg(1)) {
		c.Fail("its exponent must be a stored constant, not a computed one")
	}
	switch exponents[0] {
	case 0:
		return c.Broadcast(c.like(1), shape)
	case 1:
		return c.Broadcast(c.arg(0), shape)
	}
	return c.Broadcast(smooth(curve.Power, exponents[0])(c), shape)
}
