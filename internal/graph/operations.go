package graph

import (
	"slices"

	"holdfast/internal/curve"
)

// Gather picks elements of the concatenated tensors. A negative index gives zero.
func (b *Builder) Gather(shape []int, index []int32, from ...Tensor) Tensor {
	n := Node{Op: Gather, Type: b.Type(from[0]), Index: index}
	total := 0
	for _, t := range from {
		n.Args = append(n.Args, t.Node)
		total += t.Size()
	}
	if len(from) > 1 {
		b.Spend(total)
	}
	same := len(from) == 1 && len(index) == total
	for i, j := range index {
		if int(j) >= total {
			b.Fail("index %d is outside a tensor of %d elements", j, total)
		}
		same = same && int(j) == i
	}
	if b.Check(shape...) != len(index) {
		b.Fail("%d indices do not fill the shape %v", len(index), shape)
	}
	if same {
		return Tensor{from[0].Node, shape}
	}
	return b.add(n, shape)
}

// View returns the tensor whose element (i, j, …) is element
// offset + i·strides[0] + j·strides[1] + … of t.
func (b *Builder) View(t Tensor, offset int, shape, strides []int) Tensor {
	index := make([]int32, b.Fit(shape...))
	if len(index) > 0 {
		// Fill in the last axis, and then repeat what is there for each axis before it.
		index[0] = int32(offset)
		done := 1
		for axis := len(shape) - 1; axis >= 0; axis-- {
			step, rest := int32(strides[axis]), index[done:done*shape[axis]]
			for i := range rest {
				rest[i] = index[i] + step
			}
			done *= shape[axis]
		}
	}
	return b.Gather(shape, index, t)
}

// Strides returns the distance between neighbours along each axis of a shape.
func Strides(shape []int) []int {
	strides := make([]int, len(shape))
	step := 1
	for axis := len(shape) - 1; axis >= 0; axis-- {
		strides[axis] = step
		step *= shape[axis]
	}
	return strides
}

// Transpose makes axis order[i] of t the axis i.
func (b *Builder) Transpose(t Tensor, order ...int) Tensor {
	if len(order) != len(t.Shape) {
		b.Fail("%v is not an order of the axes of %v", order, t.Shape)
	}
	old := Strides(t.Shape)
	shape, strides := make([]int, len(order)), make([]int, len(order))
	for i, axis := range order {
		if axis < 0 || axis >= len(order) || slices.Contains(order[:i], axis) {
			b.Fail("%v is not an order of the axes of %v", order, t.Shape)
		}
		shape[i], strides[i] = t.Shape[axis], old[axis]
	}
	return b.View(t, 0, shape, strides)
}

// CommonShape returns the shape to which both shapes broadcast, by NumPy's rule.
func (b *Builder) CommonShape(x, y []int) []int {
	if len(x) < len(y) {
		x, y = y, x
	}
	shape := slices.Clone(x)
	for i, d := range y {
		switch at := &shape[len(x)-len(y)+i]; {
		case *at == 1:
			*at = d
		case d != 1 && d != *at:
			b.Fail("the shapes %v and %v do not broadcast", x, y)
		}
	}
	return shape
}

// Broadcast repeats t to fill a shape.
func (b *Builder) Broadcast(t Tensor, shape []int) Tensor {
	if !slices.Equal(b.CommonShape(t.Shape, shape), shape) {
		b.Fail("the shape %v does not broadcast to %v", t.Shape, shape)
	}
	if t.Size() == Size(shape) {
		return Tensor{t.Node, shape}
	}
	strides := make([]int, len(shape))
	for axis, step := range Strides(t.Shape) {
		if t.Shape[axis] != 1 {
			strides[len(shape)-len(t.Shape)+axis] = step
		}
	}
	return b.View(t, 0, shape, strides)
}

// Concat joins tensors along an axis.
func (b *Builder) Concat(axis int, parts ...Tensor) Tensor {
	shape := slices.Clone(parts[0].Shape)
	shape[axis] = 0
	for _, p := range parts {
		if len(p.Shape) != len(shape) || !slices.Equal(p.Shape[:axis], shape[:axis]) || !slices.Equal(p.Shape[axis+1:], shape[axis+1:]) {
			b.Fail("cannot join the shapes %v and %v along axis %d", parts[0].Shape, p.Shape, axis)
		}
		shape[axis] += p.Shape[axis]
	}
	index := make([]int32, b.Fit(shape...))
	whole := Size(shape[axis:])
	source, column := 0, 0
	for _, p := range parts {
		run, size := Size(p.Shape[axis:]), p.Size()
		for i := range size {
			index[i/run*whole+column+i%run] = int32(source + i)
		}
		source, column = source+size, column+run
	}
	return b.Gather(shape, index, parts...)
}

// Binary applies Add, Sub, Mul or Div, with broadcasting.
func (b *Builder) Binary(op Op, x, y Tensor) Tensor {
	shape := b.CommonShape(x.Shape, y.Shape)
	x, y = b.Broadcast(x, shape), b.Broadcast(y, shape)
	if op == Mul && x.Node == y.Node && !b.IsConstant(x) {
		return b.Smooth(curve.Curve{Kind: curve.Power, Param: 2}, x)
	}
	return b.add(Node{Op: op, Args: []int{x.Node, y.Node}, Type: b.Type(x)}, shape)
}

// Scale multiplies t by a number.
func (b *Builder) Scale(t Tensor, factor float64) Tensor {
	if factor == 1 {
		return t
	}
	return b.Binary(Mul, t, b.Scalar(b.Type(t), factor))
}

// Relu returns max(t, 0).
func (b *Builder) Relu(t Tensor) Tensor {
	return b.add(Node{Op: Relu, Args: []int{t.Node}, Type: b.Type(t)}, t.Shape)
}

// Smooth applies a curve to each element.
func (b *Builder) Smooth(c curve.Curve, t Tensor) Tensor {
	if !finite(c.Param) {
		b.Fail("the function's parameter is %v", c.Param)
	}
	return b.add(Node{Op: Smooth, Args: []int{t.Node}, Type: b.Type(t), Curve: c}, t.Shape)
}

// Cast changes the element type, which changes nothing over the reals.
func (b *Builder) Cast(t Tensor, typ Type) Tensor {
	if b.Type(t) == typ {
		return t
	}
	return b.add(Node{Op: Cast, Args: []int{t.Node}, Type: typ}, t.Shape)
}

// Reduce applies Sum or Max to the segments t[starts[i]:starts[i+1]].
func (b *Builder) Reduce(op Op, t Tensor, starts []int32, shape ...int) Tensor {
	b.checkSegments(t, starts, Size(shape))
	return b.add(Node{Op: op, Args: []int{t.Node}, Type: b.Type(t), Starts: starts}, shape)
}

// Segments returns the starts of count segments of equal width.
func (b *Builder) Segments(count, width int) []int32 {
	starts := make([]int32, b.Fit(count)+1)
	for i := range starts {
		starts[i] = int32(i * width)
	}
	return starts
}

func (b *Builder) checkSegments(t Tensor, starts []int32, count int) {
	if len(starts) != count+1 || starts[0] != 0 || int(starts[count]) != t.Size() {
		b.Fail("%d segments do not cover a tensor of shape %v", count, t.Shape)
	}
	for i := range count {
		if starts[i] >= starts[i+1] {
			b.Fail("a window or a reduced axis holds no element")
		}
	}
}

// Max returns the element-wise maximum of the tensors, with broadcasting.
func (b *Builder) Max(parts ...Tensor) Tensor {
	var shape []int
	for _, p := range parts {
		shape = b.CommonShape(shape, p.Shape)
	}
	columns := make([]Tensor, len(parts))
	for i, p := range parts {
		columns[i] = b.Reshape(b.Broadcast(p, shape), Size(shape), 1)
	}
	return b.Reduce(Max, b.Concat(1, columns...), b.Segments(Size(shape), len(parts)), shape...)
}

// Softmax applies Softmax or LogSoftmax along the last axis.
func (b *Builder) Softmax(op Op, t Tensor) Tensor {
	return b.add(Node{Op: op, Args: []int{t.Node}, Type: b.Type(t), Starts: b.lastAxis(t)}, t.Shape)
}

// ArgMax returns the position of the first, or last, largest element along the last axis.
func (b *Builder) ArgMax(t Tensor, last bool) Tensor {
	n := Node{Op: ArgMax, Args: []int{t.Node}, Type: Integer, Starts: b.lastAxis(t), Last: last}
	labels := make([]float64, b.Spend(t.Shape[len(t.Shape)-1]))
	for i := range labels {
		labels[i] = float64(i)
	}
	n.Data = Float64s(labels)
	return b.add(n, t.Shape[:len(t.Shape)-1])
}

// Relabel looks the result of ArgMax up in a table.
func (b *Builder) Relabel(t Tensor, typ Type, table []float64) Tensor {
	n := b.graph.Nodes[t.Node]
	if n.Op != ArgMax {
		b.Fail("its indices depend on the input, which is supported only directly after ArgMax")
	}
	labels := make([]float64, b.Spend(n.Data.Len()))
	for i := range labels {
		at := n.Data.At(i)
		if !(at >= 0 && at < float64(len(table))) {
			b.Fail("class %v is outside a table of %d labels", at, len(table))
		}
		labels[i] = table[int(at)]
	}
	n.Type, n.Data = typ, Float64s(labels)
	return b.add(n, t.Shape)
}

func (b *Builder) lastAxis(t Tensor) []int32 {
	if len(t.Shape) == 0 || t.Size() == 0 {
		b.Fail("a tensor of shape %v has no classes", t.Shape)
	}
	width := t.Shape[len(t.Shape)-1]
	return b.Segments(t.Size()/width, width)
}

// MatMul multiplies x, of shape [batch…, rows, inner], by w, of shape
// [batch…, inner, cols] or, if transposed, [batch…, cols, inner]. The batch
// dimensions broadcast.
func (b *Builder) MatMul(x, w Tensor, transposed bool) Tensor {
	nx, nw := len(x.Shape)-2, len(w.Shape)-2
	if nx < 0 || nw < 0 {
		b.Fail("cannot multiply the shapes %v and %v", x.Shape, w.Shape)
	}
	d := Dims{Batch: 1, Rows: x.Shape[nx], Inner: w.Shape[nw], Cols: w.Shape[nw+1], Transposed: transposed}
	if transposed {
		d.Inner, d.Cols = d.Cols, d.Inner
	}
	if x.Shape[nx+1] != d.Inner || d.Inner == 0 {
		b.Fail("cannot multiply a %d×%d matrix by a %d×%d matrix", d.Rows, x.Shape[nx+1], d.Inner, d.Cols)
	}
	batch := b.CommonShape(x.Shape[:nx], w.Shape[:nw])
	shape := append(slices.Clone(batch), d.Rows, d.Cols)
	switch size := b.Fit(shape...); {
	case size == 0:
		return b.Const("", b.Type(x), Float64s(nil), shape...)
	case !b.IsConstant(w):
		return b.variableProduct(x, w, d, shape)
	case Size(w.Shape[:nw]) == 1:
		d.Rows = size / d.Cols
	default:
		d.Batch = Size(batch)
		x = b.Broadcast(x, slices.Concat(batch, x.Shape[nx:]))
		w = b.Broadcast(w, slices.Concat(batch, w.Shape[nw:]))
	}
	if b.products += Size(shape) * d.Inner; b.products > MaxProducts {
		b.Fail("the network needs more than %d multiplications, which is the limit", MaxProducts)
	}
	return b.add(Node{Op: MatMul, Args: []int{x.Node, w.Node}, Type: b.Type(x), Dims: d}, shape)
}

// variableProduct is MatMul where the right factor depends on the inputs.
func (b *Builder) variableProduct(x, w Tensor, d Dims, shape []int) Tensor {
	if !d.Transposed {
		w = b.swapLast(w)
	}
	if b.IsConstant(x) {
		return b.swapLast(b.MatMul(w, x, true))
	}
	x = b.Reshape(x, slices.Insert(slices.Clone(x.Shape), len(x.Shape)-1, 1)...)
	w = b.Reshape(w, slices.Insert(slices.Clone(w.Shape), len(w.Shape)-2, 1)...)
	return b.Reduce(Sum, b.Binary(Mul, x, w), b.Segments(Size(shape), d.Inner), shape...)
}

func (b *Builder) swapLast(t Tensor) Tensor {
	order := make([]int, len(t.Shape))
	for i := range order {
		order[i] = i
	}
	slices.Reverse(order[len(order)-2:])
	return b.Transpose(t, order...)
}

// Dense returns weights·x + bias for the flattened x. The weights hold one row
// for each element of bias.
func (b *Builder) Dense(x Tensor, weights, bias []float64) Tensor {
	typ, rows := b.Type(x), len(bias)
	y := b.MatMul(b.Reshape(x, 1, x.Size()), b.Const("", typ, Float64s(weights), rows, x.Size()), true)
	return b.Binary(Add, b.Reshape(y, rows), b.Const("", typ, Float64s(bias), rows))
}
