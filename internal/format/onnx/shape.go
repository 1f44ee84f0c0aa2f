package onnx

import (
	"slices"

	"holdfast/internal/graph"
)

func (c *call) identity() graph.Tensor { return c.arg(0) }

func (c *call) dropout() graph.Tensor {
	if c.has(2) && c.single("training_mode", c.floats("training_mode", 2)) != 0 {
		c.Fail("it is in training mode; export the model for inference")
	}
	return c.arg(0)
}

func (c *call) reshape() graph.Tensor {
	x, shape := c.arg(0), c.required("shape", 1)
	if len(shape) > graph.MaxRank {
		c.Check(shape...)
	}
	for i, size := range shape {
		if size == 0 && !c.flag("allowzero") && i < len(x.Shape) {
			shape[i] = x.Shape[i]
		}
	}
	if free := slices.Index(shape, -1); free >= 0 {
		known := graph.Size(with(shape, free, 1))
		if known == 0 || x.Size()%known != 0 {
			c.Fail("cannot reshape %v to %v", x.Shape, shape)
		}
		shape[free] = x.Size() / known
	}
	return c.Reshape(x, shape...)
}

func (c *call) flatten() graph.Tensor {
	x, axis := c.arg(0), c.int("axis", 1)
	if axis != len(x.Shape) {
		axis = c.axis(axis, len(x.Shape))
	}
	return c.Reshape(x, graph.Size(x.Shape[:axis]), graph.Size(x.Shape[axis:]))
}

func (c *call) squeeze() graph.Tensor {
	x, named := c.arg(0), c.ints("axes", 1)
	axes := c.axes(named, len(x.Shape))
	var shape []int
	for axis, size := range x.Shape {
		switch chosen := len(named) == 0 || slices.Contains(axes, axis); {
		case size != 1 && chosen && len(named) > 0:
			c.Fail("cannot squeeze axis %d of the shape %v", axis, x.Shape)
		case size != 1 || !chosen:
			shape = append(shape, size)
		}
	}
	return c.Reshape(x, shape...)
}

func (c *call) unsqueeze() graph.Tensor {
	x, axes := c.arg(0), c.required("axes", 1)
	c.Check(make([]int, len(axes))...)
	axes = c.axes(axes, len(x.Shape)+len(axes))
	slices.Sort(axes)
	shape := slices.Clone(x.Shape)
	for _, axis := range axes {
		shape = slices.Insert(shape, axis, 1)
	}
	return c.Reshape(x, shape...)
}

func (c *call) transpose() graph.Tensor {
	x, order := c.arg(0), c.ints("perm", noInput)
	if len(order) == 0 {
		order = sequence(len(x.Shape))
		slices.Reverse(order)
	}
	return c.Transpose(x, order...)
}

func (c *call) concat() graph.Tensor {
	axis := whole(c.single("axis", c.floats("axis", noInput)))
	return c.Concat(c.axis(axis, len(c.arg(0).Shape)), c.args()...)
}

func (c *call) expand() graph.Tensor {
	shape := c.required("shape", 1)
	c.Check(shape...)
	return c.Broadcast(c.arg(0), c.CommonShape(c.arg(0).Shape, shape))
}

// take returns the n slices of x along an axis that source chooses. Where source is
// negative the slice is zero or, if there is one, the single number in fill.
func (c *call) take(x graph.Tensor, axis, n int, source func(i int) int, fill ...graph.Tensor) graph.Tensor {
	shape := with(x.Shape, axis, n)
	index := make([]int32, c.Fit(shape...))
	run, outside := graph.Size(shape[axis+1:]), int32(-1)
	if len(fill) > 0 {
		outside = int32(x.Size())
	}
	for i := 0; i*run < len(index); i++ {
		from := source(i % n)
		for k := range run {
			if index[i*run+k] = outside; from >= 0 {
				index[i*run+k] = int32((i/n*x.Shape[axis]+from)*run + k)
			}
		}
	}
	return c.Gather(shape, index, append([]graph.Tensor{x}, fill...)...)
}

// lookUp is Gather.
func (c *call) lookUp(axis int, indices graph.Tensor) graph.Tensor {
	x := c.arg(0)
	axis = c.axis(axis, len(x.Shape))
	shape, size := slices.Concat(x.Shape[:axis], indices.Shape, x.Shape[axis+1:]), x.Shape[axis]
	if !c.IsConstant(indices) {
		if !c.IsConstant(x) || x.Size() != size {
			c.Fail("its indices must not depend on the network's input")
		}
		return c.Reshape(c.Relabel(indices, c.Type(x), c.Static(x)), shape...)
	}
	at := c.Static(indices)
	return c.Reshape(c.take(x, axis, len(at), func(i int) int {
		j := whole(at[i])
		if j < -size || j >= size {
			c.Fail("index %v is outside an axis of %d", at[i], size)
		}
		return (j + size) % size
	}), shape...)
}

func (c *call) slice() graph.Tensor {
	x, starts, ends := c.arg(0), c.required("starts", 1), c.required("ends", 2)
	axes, steps := c.ints("axes", 3), c.ints("steps", 4)
	if axes == nil {
		axes = sequence(len(starts))
	}
	if steps == nil {
		steps = slices.Repeat([]int{1}, len(starts))
	}
	if len(ends) != len(starts) || len(axes) != len(starts) || len(steps) != len(starts) || slices.Contains(steps, 0) {
		c.Fail("its starts, ends, axes and steps must be equally many, and no step zero")
	}
	offset, shape, strides := 0, slices.Clone(x.Shape), graph.Strides(x.Shape)
	for i, axis := range c.axes(axes, len(shape)) {
		size, step := shape[axis], steps[i]
		clamp := func(at, least, most int) int {
			if at < 0 {
				at += size
			}
			return min(max(at, least), most)
		}
		start := clamp(starts[i], 0, size)
		count := (clamp(ends[i], 0, size) - start + step - 1) / step
		if step < 0 {
			start = clamp(starts[i], 0, size-1)
			count = (clamp(ends[i], -1, size-1) - start + step + 1) / step
		}
		offset, shape[axis], strides[axis] = offset+start*strides[axis], max(count, 0), step*strides[axis]
	}
	return c.View(x, offset, shape, strides)
}

func (c *call) split() graph.Tensor {
	x, sizes, parts := c.arg(0), c.ints("split", 1), len(c.node.outputs)
	axis := c.axis(c.int("axis", 0), len(x.Shape))
	left := x.Shape[axis]
	if len(sizes) == 0 {
		each := (left + parts - 1) / parts
		sizes = with(slices.Repeat([]int{each}, parts), parts-1, left-each*(parts-1))
	}
	for _, size := range sizes {
		left -= size
	}
	if left != 0 || len(sizes) != parts || c.int("num_outputs", parts) != parts || slices.Min(sizes) < 0 {
		c.Fail("cannot split an axis of %d into its %d outputs", x.Shape[axis], parts)
	}
	strides, start := graph.Strides(x.Shape), 0
	results := make([]graph.Tensor, parts)
	for i, size := range sizes {
		results[i] = c.View(x, start*strides[axis], with(x.Shape, axis, size), strides)
		start += size
	}
	c.more = results[1:]
	return results[0]
}

func (c *call) tile() graph.Tensor {
	x, repeats := c.arg(0), c.required("repeats", 1)
	if len(repeats) != len(x.Shape) {
		c.Fail("it has %d repeats for %d axes", len(repeats), len(x.Shape))
	}
	for axis, size := range c.arg(0).Shape {
		x = c.take(x, axis, size*repeats[axis], func(i int) int { return i % size })
	}
	return x
}

func (c *call) pad() graph.Tensor {
	x, pads := c.arg(0), c.required("pads", 1)
	mode := c.choice("mode", "constant", "reflect", "edge", "wrap")
	axes := c.axes(c.ints("axes", 3), len(x.Shape))
	if len(pads) != 2*len(axes) {
		c.Fail("it has %d pads for %d axes", len(pads), len(axes))
	}
	var fill []graph.Tensor
	if v := c.floats("value", 2); len(v) > 0 && mode == "constant" && c.single("value", v) != 0 {
		fill = append(fill, c.like(v[0]))
	}
	for i, axis := range axes {
		before, after := pads[i], pads[len(axes)+i]
		if before == 0 && after == 0 {
			continue
		}
		// Negative pads crop first.
		first, kept := max(0, -before), x.Shape[axis]+min(0, before)+min(0, after)
		if kept < 1 && mode != "constant" {
			c.Fail("it crops away all of axis %d", axis)
		}
		x = c.take(x, axis, x.Shape[axis]+before+after, func(j int) int {
			if j = padded(mode, j-max(0, before), kept); j < 0 {
				return padding
			}
			return first + j
		}, fill...)
	}
	return x
}

// padded returns the position within an axis of that size that stands for position i.
func padded(mode string, i, size int) int {
	switch {
	case i >= 0 && i < size:
		return i
	case mode == "constant":
		return padding
	case mode == "edge" || size == 1:
		return min(max(i, 0), size-1)
	case mode == "wrap":
		return (i%size + size) % size
	}
	period := 2 * (size - 1)
	i = (i%period + period) % period
	return min(i, period-i)
}

// blocks returns the dimensions of the input, and the block size.
func (c *call) blocks() (n, channels, h, w, b int) {
	x, b := c.image(), c.int("blocksize", 0)
	if len(x.Shape) != 4 || b < 1 {
		c.Fail("it needs an input of four dimensions and a positive blocksize")
	}
	return x.Shape[0], x.Shape[1], x.Shape[2], x.Shape[3], b
}

func (c *call) depthToSpace() graph.Tensor {
	n, channels, h, w, b := c.blocks()
	channels /= b * b
	shape, order := []int{n, b, b, channels, h, w}, []int{0, 3, 4, 1, 5, 2}
	if c.choice("mode", "DCR", "CRD") == "CRD" {
		shape, order = []int{n, channels, b, b, h, w}, []int{0, 1, 4, 2, 5, 3}
	}
	return c.Reshape(c.Transpose(c.Reshape(c.arg(0), shape...), order...), n, channels, h*b, w*b)
}

func (c *call) spaceToDepth() graph.Tensor {
	n, channels, h, w, b := c.blocks()
	x := c.Transpose(c.Reshape(c.arg(0), n, channels, h/b, b, w/b, b), 0, 3, 5, 1, 2, 4)
	return c.Reshape(x, n, channels*b*b, h/b, w/b)
}

func (c *call) where() graph.Tensor {
	shape := c.CommonShape(c.fixed(0).Shape, c.CommonShape(c.arg(1).Shape, c.arg(2).Shape))
	condition := c.Static(c.Broadcast(c.arg(0), shape))
	index := make([]int32, len(condition))
	for i, holds := range condition {
		if index[i] = int32(i); holds == 0 {
			index[i] += int32(len(index))
		}
	}
	return c.Gather(shape, index, c.Broadcast(c.arg(1), shape), c.Broadcast(c.arg(2), shape))
}
