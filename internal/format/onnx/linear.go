package onnx

import (
	"slices"

	"holdfast/internal/curve"
	"holdfast/internal/graph"
)

func arithmetic(op graph.Op) func(*call) graph.Tensor {
	return func(c *call) graph.Tensor { return c.Binary(op, c.arg(0), c.arg(1)) }
}

func (c *call) sum() graph.Tensor {
	total := c.arg(0)
	for _, t := range c.args()[1:] {
		total = c.Binary(graph.Add, total, t)
	}
	return total
}

func (c *call) gemm() graph.Tensor {
	a, b := c.arg(0), c.arg(1)
	if len(a.Shape) > 2 && !c.flag("transA") { // old exporters leave the flattening to Gemm
		a = c.Reshape(a, a.Shape[0], graph.Size(a.Shape[1:]))
	}
	if len(a.Shape) == 1 {
		a = c.Reshape(a, 1, a.Size())
	}
	if len(a.Shape) != 2 || len(b.Shape) != 2 {
		c.Fail("it multiplies matrices, not the shapes %v and %v", a.Shape, b.Shape)
	}
	if c.flag("transA") {
		a = c.Transpose(a, 1, 0)
	}
	y := c.Scale(c.MatMul(a, b, c.flag("transB")), c.float("alpha", 1))
	if !c.has(2) {
		return y
	}
	return c.Binary(graph.Add, y, c.Broadcast(c.Scale(c.arg(2), c.float("beta", 1)), y.Shape))
}

// matMul follows NumPy: a vector is a matrix for the product, and then loses that axis again.
func (c *call) matMul() graph.Tensor {
	a, b := c.arg(0), c.arg(1)
	rowVector, columnVector := len(a.Shape) == 1, len(b.Shape) == 1
	if rowVector {
		a = c.Reshape(a, 1, a.Size())
	}
	if columnVector {
		b = c.Reshape(b, b.Size(), 1)
	}
	y := c.MatMul(a, b, false)
	shape := slices.Clone(y.Shape)
	if rowVector {
		shape = slices.Delete(shape, len(shape)-2, len(shape)-1)
	}
	if columnVector {
		shape = shape[:len(shape)-1]
	}
	return c.Reshape(y, shape...)
}

// perChannel shapes t so that it broadcasts along axis 1 of x.
func (c *call) perChannel(t, x graph.Tensor) graph.Tensor {
	channels := 1
	if len(x.Shape) > 1 {
		channels = x.Shape[1]
	}
	if t.Size() != channels {
		c.Fail("it has %d numbers for %d channels", t.Size(), channels)
	}
	return c.Reshape(t, with(slices.Repeat([]int{1}, max(1, len(x.Shape)-1)), 0, channels)...)
}

func (c *call) batchNormalization() graph.Tensor {
	if c.flag("training_mode") || slices.ContainsFunc(c.node.outputs[1:], func(name string) bool { return name != "" }) {
		c.Fail("it is in training mode; export the model for inference")
	}
	x := c.arg(0)
	parameter := func(i int) graph.Tensor {
		if c.int("spatial", 1) == 0 && len(x.Shape) > 1 && c.arg(i).Size() == graph.Size(x.Shape[1:]) {
			return c.Reshape(c.arg(i), x.Shape[1:]...)
		}
		return c.perChannel(c.arg(i), x)
	}
	variance := c.Binary(graph.Add, parameter(4), c.like(c.float("epsilon", 1e-5)))
	gain := c.Binary(graph.Div, parameter(1), c.Smooth(curve.Curve{Kind: curve.Power, Param: 0.5}, variance))
	return c.Binary(graph.Add, c.Binary(graph.Mul, c.Binary(graph.Sub, x, parameter(3)), gain), parameter(2))
}

func (c *call) scaler() graph.Tensor {
	x := c.arg(0)
	apply := func(op graph.Op, name string) {
		if v := c.floats(name, noInput); len(v) > 0 {
			x = c.Binary(op, x, c.Broadcast(c.numbers(c.Type(x), v, len(v)), x.Shape))
		}
	}
	apply(graph.Sub, "offset")
	apply(graph.Mul, "scale")
	return c.castTo(x, graph.Float32)
}

// A reducer reduces t's consecutive segments of equal width to a tensor of that shape.
type reducer func(c *call, t graph.Tensor, width int, shape []int) graph.Tensor

func (c *call) total(t graph.Tensor, width int, shape []int) graph.Tensor {
	return c.Reduce(graph.Sum, t, c.Segments(graph.Size(shape), width), shape...)
}

func (c *call) average(t graph.Tensor, width int, shape []int) graph.Tensor {
	return c.Binary(graph.Div, c.total(t, width, shape), c.like(float64(width)))
}

func (c *call) largest(t graph.Tensor, width int, shape []int) graph.Tensor {
	return c.Reduce(graph.Max, t, c.Segments(graph.Size(shape), width), shape...)
}

func (c *call) least(t graph.Tensor, width int, shape []int) graph.Tensor {
	return c.Scale(c.largest(c.Scale(t, -1), width, shape), -1)
}

func reduction(reduce reducer) func(*call) graph.Tensor {
	return func(c *call) graph.Tensor {
		axes := c.ints("axes", 1)
		if len(axes) == 0 {
			if axes = nil; c.flag("noop_with_empty_axes") {
				return c.arg(0)
			}
		}
		return c.reduce(reduce, c.axes(axes, len(c.arg(0).Shape)), c.int("keepdims", 1) != 0)
	}
}

func globalPool(reduce reducer) func(*call) graph.Tensor {
	return func(c *call) graph.Tensor { return c.reduce(reduce, sequence(len(c.image().Shape))[2:], true) }
}

func (c *call) reduce(reduce reducer, axes []int, keep bool) graph.Tensor {
	x := c.arg(0)
	var kept, shape []int
	for axis, size := range x.Shape {
		switch {
		case !slices.Contains(axes, axis):
			kept, shape = append(kept, axis), append(shape, size)
		case keep:
			shape = append(shape, 1)
		}
	}
	slices.Sort(axes)
	x = c.Transpose(x, slices.Concat(kept, axes)...)
	return reduce(c, x, graph.Size(x.Shape[len(kept):]), shape)
}
