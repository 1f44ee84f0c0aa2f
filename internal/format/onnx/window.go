package onnx

import (
	"slices"

	"holdfast/internal/graph"
)

// A slide is how a window moves along one spatial axis.
type slide struct {
	in, out                  int
	kernel, stride, dilation int
	before, after            int // padding
	transposed               bool
}

// What a tap reads, where that is not an element of the input.
const (
	padding = -1
	beyond  = -2 // not even padding: a last, partial window hangs over the end
)

func (s slide) span() int { return (s.kernel-1)*s.dilation + 1 }

// tap returns the input position that tap k of output position o reads.
func (s slide) tap(o, k int) int {
	at := o*s.stride - s.before + k*s.dilation
	if s.transposed {
		if at = o + s.before - k*s.dilation; at%s.stride != 0 {
			return padding
		}
		at /= s.stride
	}
	switch {
	case at >= 0 && at < s.in:
		return at
	case !s.transposed && at >= s.in+s.after:
		return beyond
	}
	return padding
}

// image returns the first input, which has a batch axis, channels and spatial axes.
func (c *call) image() graph.Tensor {
	x := c.arg(0)
	if len(x.Shape) < 3 || x.Size() == 0 {
		c.Fail("its input has the shape %v, not [batch, channels, …]", x.Shape)
	}
	return x
}

// perAxis returns an attribute with n entries of at least least, which is also the default.
func (c *call) perAxis(name string, n, least int) []int {
	v := c.ints(name, noInput)
	if len(v) == 0 {
		return slices.Repeat([]int{least}, n)
	}
	if len(v) != n || slices.Min(v) < least || slices.Max(v) > graph.MaxTensor {
		c.Fail("%s is %v, but must be %d numbers from %d to %d", name, v, n, least, graph.MaxTensor)
	}
	return v
}

// slides reads the attributes that all windows share. It leaves out unset.
func (c *call) slides(kernel []int) (slides []slide, autoPad string) {
	in := c.image().Shape[2:]
	n := len(in)
	if len(kernel) != n || slices.Min(kernel) < 1 || c.attribute("kernel_shape") != nil && !slices.Equal(kernel, c.perAxis("kernel_shape", n, 1)) {
		c.Fail("a kernel of shape %v does not fit its attributes or an input of shape %v", kernel, c.arg(0).Shape)
	}
	autoPad = c.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
	strides, dilations, pads := c.perAxis("strides", n, 1), c.perAxis("dilations", n, 1), c.perAxis("pads", 2*n, 0)
	if autoPad != "NOTSET" && slices.Max(pads) > 0 {
		c.Fail("it has both pads and auto_pad")
	}
	for i := range n {
		slides = append(slides, slide{in: in[i], kernel: kernel[i], stride: strides[i], dilation: dilations[i], before: pads[i], after: pads[n+i]})
	}
	return slides, autoPad
}

// share splits padding between both ends. The odd one goes last only for SAME_UPPER.
func (s *slide) share(total int, autoPad string) {
	s.before, s.after = total-total/2, total/2
	if autoPad == "SAME_UPPER" {
		s.before, s.after = s.after, s.before
	}
}

// forward returns the slides of a convolution or a pool.
func (c *call) forward(kernel []int) []slide {
	slides, autoPad := c.slides(kernel)
	for i := range slides {
		s := &slides[i]
		if autoPad == "SAME_UPPER" || autoPad == "SAME_LOWER" {
			s.share(max(0, (s.in-1)/s.stride*s.stride+s.span()-s.in), autoPad)
		}
		room := s.in + s.before + s.after - s.span()
		if c.flag("ceil_mode") {
			room += s.stride - 1
		}
		if room < 0 {
			c.Fail("a window of %d does not fit in an axis of %d", s.span(), s.in)
		}
		s.out = room/s.stride + 1
		if c.flag("ceil_mode") && (s.out-1)*s.stride >= s.in+s.before {
			s.out--
		}
	}
	return slides
}

// taps returns, for each output position and then each tap, what it reads within one
// channel. It also returns the output's spatial shape.
func (c *call) taps(slides []slide) (taps []int32, out []int) {
	taps = []int32{0}
	positions, width := 1, 1
	for _, s := range slides {
		next := make([]int32, 0, c.Spend(positions, s.out, width, s.kernel))
		along := make([]int32, s.out*s.kernel)
		for i := range along {
			along[i] = int32(s.tap(i/s.kernel, i%s.kernel))
		}
		for p := range positions {
			for o := range s.out {
				next = extend(next, taps[p*width:][:width], along[o*s.kernel:][:s.kernel], int32(s.in))
			}
		}
		taps, positions, width, out = next, positions*s.out, width*s.kernel, append(out, s.out)
	}
	return taps, out
}

// extend appends the window that is the product of outer and of inner, which lies
// along a further axis of that size.
func extend(dst, outer, inner []int32, size int32) []int32 {
	for _, a := range outer {
		for _, b := range inner {
			if a < 0 || b < 0 {
				dst = append(dst, min(a, b))
			} else {
				dst = append(dst, a*size+b)
			}
		}
	}
	return dst
}

// groups returns the number of groups, and checks the weights' rank.
func (c *call) groups() int {
	x, w, groups := c.image(), c.arg(1), c.int("group", 1)
	if len(w.Shape) != len(x.Shape) || w.Size() == 0 || groups < 1 || x.Shape[1]%groups != 0 || w.Shape[0]%groups != 0 {
		c.mismatch()
	}
	return groups
}

func (c *call) mismatch() {
	c.Fail("weights of shape %v in %d groups do not fit an input of shape %v", c.arg(1).Shape, c.int("group", 1), c.arg(0).Shape)
}

func (c *call) conv() graph.Tensor {
	groups, w := c.groups(), c.arg(1)
	if w.Shape[1]*groups != c.arg(0).Shape[1] {
		c.mismatch()
	}
	return c.convolve(c.forward(w.Shape[2:]), c.Reshape(w, groups, w.Shape[0]/groups, graph.Size(w.Shape[1:])))
}

func (c *call) convTranspose() graph.Tensor {
	groups, w := c.groups(), c.arg(1)
	if w.Shape[0] != c.arg(0).Shape[1] {
		c.mismatch()
	}
	slides, autoPad := c.slides(w.Shape[2:])
	extra, wanted := c.perAxis("output_padding", len(slides), 0), c.ints("output_shape", noInput)
	if len(wanted) == len(slides)+2 {
		wanted = wanted[2:]
	}
	if len(wanted) != 0 && len(wanted) != len(slides) {
		c.Fail("output_shape is %v, for %d spatial axes", wanted, len(slides))
	}
	for i := range slides {
		s := &slides[i]
		full := s.stride*(s.in-1) + extra[i] + s.span()
		s.transposed, s.out = true, full-s.before-s.after
		switch {
		case len(wanted) > 0:
			s.out = wanted[i]
			s.share(max(0, full-s.out), autoPad)
		case autoPad == "SAME_UPPER" || autoPad == "SAME_LOWER":
			s.out = min(full, s.in*s.stride)
			s.share(full-s.out, autoPad)
		}
		if s.out < 1 {
			c.Fail("its padding leaves no output")
		}
	}
	in, out, width := w.Shape[0]/groups, w.Shape[1], graph.Size(w.Shape[2:])
	w = c.Transpose(c.Reshape(w, groups, in, out, width), 0, 2, 1, 3)
	return c.convolve(slides, c.Reshape(w, groups, out, in*width))
}

// convolve gathers each position's window and multiplies it by w, whose shape is
// [groups, output channels of a group, input channels of a group × taps].
func (c *call) convolve(slides []slide, w graph.Tensor) graph.Tensor {
	x := c.arg(0)
	taps, out := c.taps(slides)
	batch, groups, positions := x.Shape[0], w.Shape[0], graph.Size(out)
	channels, area, width := x.Shape[1]/groups, graph.Size(x.Shape[2:]), len(taps)/positions
	index := make([]int32, c.Fit(groups, batch, positions, channels, width))
	rest := index
	for i := range groups * batch {
		first := (i%batch*groups + i/batch) * channels
		for window := range slices.Chunk(taps, width) {
			for channel := first; channel < first+channels; channel++ {
				for k, at := range window {
					if rest[k] = padding; at >= 0 {
						rest[k] = int32(channel*area) + at
					}
				}
				rest = rest[width:]
			}
		}
	}
	y := c.MatMul(c.Gather([]int{groups, batch * positions, channels * width}, index, x), w, true)
	if c.has(2) {
		if c.arg(2).Size() != groups*w.Shape[1] {
			c.Fail("it has %d biases for %d channels", c.arg(2).Size(), groups*w.Shape[1])
		}
		y = c.Binary(graph.Add, y, c.Reshape(c.arg(2), groups, 1, w.Shape[1]))
	}
	y = c.Transpose(c.Reshape(y, groups, batch, positions, w.Shape[1]), 1, 0, 3, 2)
	return c.Reshape(y, append([]int{batch, groups * w.Shape[1]}, out...)...)
}

// pool applies Sum or Max to the elements of each window, without its padding. It
// also returns each window's number of elements, with its padding if so asked.
func (c *call) pool(op graph.Op, countPadding bool) (y, counts graph.Tensor) {
	x := c.image()
	c.required("kernel_shape", noInput)
	taps, out := c.taps(c.forward(c.perAxis("kernel_shape", len(x.Shape)-2, 1)))
	planes, area, positions := x.Shape[0]*x.Shape[1], graph.Size(x.Shape[2:]), graph.Size(out)
	index, starts := make([]int32, 0, c.Fit(planes, len(taps))), make([]int32, 1, planes*positions+1)
	sizes := make([]float64, positions)
	for plane := range planes {
		for p := range positions {
			sizes[p] = 0
			for _, at := range taps[p*len(taps)/positions:][:len(taps)/positions] {
				if at >= 0 {
					index = append(index, int32(plane*area)+at)
				}
				if at >= 0 || at == padding && countPadding {
					sizes[p]++
				}
			}
			starts = append(starts, int32(len(index)))
		}
	}
	y = c.Reduce(op, c.Gather([]int{len(index)}, index, x), starts, slices.Concat(x.Shape[:2], out)...)
	return y, c.numbers(c.Type(x), sizes, out...)
}

func (c *call) maxPool() graph.Tensor {
	y, _ := c.pool(graph.Max, false)
	return y
}

func (c *call) averagePool() graph.Tensor {
	y, counts := c.pool(graph.Sum, c.flag("count_include_pad"))
	return c.Binary(graph.Div, y, counts)
}
