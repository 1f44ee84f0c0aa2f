package onnx

import (
	"math"
	"slices"

	"holdfast/internal/graph"
)

// This file holds the operators that exporters use to compute shapes and indices.
// They are computed while reading, as a runtime would compute them.

// fixed returns an input that must be constant.
func (c *call) fixed(i int) graph.Tensor {
	if !c.IsConstant(c.arg(i)) {
		c.Fail("it is supported only on constants and shapes, and here depends on the network's input")
	}
	return c.arg(i)
}

func (c *call) constantNode() graph.Tensor {
	if len(c.node.attributes) != 1 {
		c.Fail("it must have exactly one value")
	}
	a, name := c.node.attributes[0], c.node.outputs[0]
	if a.name == "value" {
		return c.constant(name, a.tensor)
	}
	typ, shape := graph.Float32, []int{len(a.numbers)}
	if a.name == "value_int" || a.name == "value_ints" {
		typ = graph.Integer
	}
	if a.name == "value_int" || a.name == "value_float" {
		shape = nil
	}
	return c.Const(name, typ, graph.Float64s(a.numbers), shape...)
}

func (c *call) constantOfShape() graph.Tensor {
	value := c.Scalar(graph.Float32, 0)
	if a := c.attribute("value"); a != nil {
		value = c.Reshape(c.constant("", a.tensor))
	}
	shape := c.required("shape", 0)
	c.Check(shape...)
	return c.Broadcast(value, shape)
}

func (c *call) shape() graph.Tensor {
	shape := c.arg(0).Shape
	clamp := func(at int) int {
		if at < 0 {
			at += len(shape)
		}
		return min(max(at, 0), len(shape))
	}
	var values []float64
	for i := clamp(c.int("start", 0)); i < clamp(c.int("end", len(shape))); i++ {
		values = append(values, float64(shape[i]))
	}
	return c.numbers(graph.Integer, values, len(values))
}

func (c *call) rangeNode() graph.Tensor {
	setting := func(name string, i int) float64 { return c.single(name, c.floats(name, i)) }
	start, limit, delta := setting("start", 0), setting("limit", 1), setting("delta", 2)
	if delta == 0 {
		c.Fail("its delta is zero")
	}
	values, typ := make([]float64, c.Spend(max(0, whole(math.Ceil((limit-start)/delta))))), c.Type(c.arg(0))
	for i := range values {
		values[i] = typ.Round(start + float64(i)*delta)
	}
	return c.numbers(typ, values, len(values))
}

// mapped applies f to each element of a constant.
func (c *call) mapped(x graph.Tensor, typ graph.Type, f func(float64) float64) graph.Tensor {
	values := slices.Clone(c.Static(x))
	for i, v := range values {
		values[i] = f(v)
	}
	return c.numbers(typ, values, x.Shape...)
}

// zipped applies f to the elements of two constant inputs, with broadcasting.
func (c *call) zipped(typ graph.Type, f func(a, b float64) float64) graph.Tensor {
	shape := c.CommonShape(c.fixed(0).Shape, c.fixed(1).Shape)
	values, b := slices.Clone(c.Static(c.Broadcast(c.arg(0), shape))), c.Static(c.Broadcast(c.arg(1), shape))
	for i := range values {
		values[i] = f(values[i], b[i])
	}
	return c.numbers(typ, values, shape...)
}

func rounding(f func(float64) float64) func(*call) graph.Tensor {
	return func(c *call) graph.Tensor { return c.mapped(c.fixed(0), c.Type(c.arg(0)), f) }
}

func truth(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func predicate(f func(a, b float64) bool) func(*call) graph.Tensor {
	return func(c *call) graph.Tensor {
		return c.zipped(graph.Integer, func(a, b float64) float64 { return truth(f(a, b)) })
	}
}

func (c *call) mod() graph.Tensor {
	signOfDivisor := !c.flag("fmod")
	return c.zipped(c.Type(c.arg(0)), func(a, b float64) float64 {
		r := math.Mod(a, b)
		if signOfDivisor && r*b < 0 {
			r += b
		}
		return r
	})
}

func (c *call) product(t graph.Tensor, width int, shape []int) graph.Tensor {
	typ := c.Type(c.fixed(0))
	values := slices.Repeat([]float64{1}, c.Spend(shape...))
	for i, x := range c.Static(t) {
		values[i/width] = typ.Round(values[i/width] * x)
	}
	return c.numbers(typ, values, shape...)
}

func (c *call) cast() graph.Tensor {
	code := c.int("to", 0)
	typ := c.elementType(code)
	switch {
	case code == codeBool:
		return c.mapped(c.fixed(0), graph.Integer, func(x float64) float64 { return truth(x != 0) })
	case typ.Type == graph.Integer && (typ.bytes < 4 || !typ.signed):
		// Narrow integers wrap around.
		return c.mapped(c.fixed(0), graph.Integer, func(x float64) float64 { return typ.number(uint64(int64(x))) })
	}
	return c.castTo(c.arg(0), typ.Type)
}

// castTo rounds stored weights, which then are the network's weights. On anything
// computed, a cast between floating-point types is the identity over the reals.
func (c *call) castTo(x graph.Tensor, typ graph.Type) graph.Tensor {
	switch from := c.Type(x); {
	case from == typ:
		return x
	case typ == graph.Integer:
		return c.mapped(c.fixed(0), typ, typ.Round)
	case c.IsStored(x) && !typ.Holds(from):
		return c.mapped(x, typ, typ.Round)
	}
	return c.Cast(x, typ)
}
