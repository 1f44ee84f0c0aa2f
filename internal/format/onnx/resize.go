package onnx

import (
	"math"
	"math/big"

	"holdfast/internal/graph"
)

// A resizing maps the positions of one resized axis to the original one.
type resizing struct {
	transform string
	in, out   int
	scale     *big.Rat
	// nearest makes each step round to float32. Which element is nearest is a matter
	// of indices, which runtimes compute in that type; linear weights stay exact.
	nearest bool
}

// resize converts Resize and its predecessor Upsample, one axis at a time.
func (c *call) resize() graph.Tensor {
	x, early := c.arg(0), c.node.op == "Upsample" || c.file.opset < 11
	r := resizing{transform: "asymmetric", nearest: c.choice("mode", "nearest", "linear", "bilinear") == "nearest"}
	scales, sizes := c.floats("scales", 1), []int(nil)
	if !early {
		r.transform = c.choice("coordinate_transformation_mode", "half_pixel", "asymmetric", "align_corners",
			"pytorch_half_pixel", "half_pixel_symmetric", "tf_half_pixel_for_nn")
		scales, sizes = c.floats("scales", 2), c.ints("sizes", 3)
	}
	axes := c.axes(c.ints("axes", noInput), len(x.Shape))
	if len(scales)+len(sizes) != len(axes) || len(scales)*len(sizes) != 0 || x.Size() == 0 {
		c.Fail("it needs either scales or sizes, one for each of %d axes", len(axes))
	}
	common := c.commonScale(axes, sizes)
	for i, axis := range axes {
		switch r.in = x.Shape[axis]; {
		case len(scales) > 0:
			r.out, r.scale = whole(float64(float32(scales[i])*float32(r.in))), new(big.Rat).SetFloat64(scales[i])
		case common != nil:
			scale, _ := common.Float32()
			r.out, r.scale = whole(math.Round(float64(scale*float32(r.in)))), common
		default:
			r.out, r.scale = sizes[i], big.NewRat(int64(sizes[i]), int64(r.in))
		}
		switch {
		case r.out < 1 || r.out > maxResized:
			c.Fail("it resizes axis %d to %d elements; from 1 to %d are supported", axis, r.out, maxResized)
		case r.scale.Cmp(big.NewRat(1, 1)) == 0:
		case r.nearest:
			x = c.resizeNearest(x, axis, r, early)
		case c.flag("antialias") && r.scale.Cmp(big.NewRat(1, 1)) < 0:
			c.Fail("antialias is not supported")
		default:
			x = c.resizeLinear(x, axis, r)
		}
	}
	return x
}

// maxResized limits a resized axis, whose positions are slow to compute.
const maxResized = 1 << 14

// commonScale returns the scale of all axes, if the aspect ratio is to be kept.
func (c *call) commonScale(axes, sizes []int) *big.Rat {
	policy := c.choice("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
	var common *big.Rat
	for i := 0; policy != "stretch" && i < len(sizes); i++ {
		scale := big.NewRat(int64(sizes[i]), int64(c.arg(0).Shape[axes[i]]))
		if common == nil || (scale.Cmp(common) < 0) == (policy == "not_larger") {
			common = scale
		}
	}
	return common
}

// original returns the coordinate that position i stands for, within the axis.
func (r resizing) original(i int) *big.Rat {
	step := func(q *big.Rat) *big.Rat {
		if f, _ := q.Float32(); r.nearest {
			return new(big.Rat).SetFloat64(float64(f))
		}
		return q
	}
	unscaled := func(halves int) *big.Rat { return step(new(big.Rat).Quo(big.NewRat(int64(halves), 2), step(r.scale))) }
	x := new(big.Rat)
	switch {
	case r.transform == "asymmetric":
		x = unscaled(2 * i)
	case r.transform == "tf_half_pixel_for_nn":
		x = unscaled(2*i + 1)
	case r.out == 1 && (r.transform == "align_corners" || r.transform == "pytorch_half_pixel"):
	case r.transform == "align_corners":
		x = step(big.NewRat(int64(i*(r.in-1)), int64(r.out-1)))
	case r.transform == "half_pixel_symmetric": // the centres of both axes coincide
		x = step(x.Add(unscaled(2*i+1-r.out), big.NewRat(int64(r.in-1), 2)))
	default:
		x = step(x.Sub(unscaled(2*i+1), big.NewRat(1, 2)))
	}
	if last := big.NewRat(int64(r.in-1), 1); x.Cmp(last) > 0 {
		return last
	}
	if x.Sign() < 0 {
		return new(big.Rat)
	}
	return x
}

func (c *call) resizeNearest(x graph.Tensor, axis int, r resizing, early bool) graph.Tensor {
	mode := c.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	if early {
		if mode = "floor"; r.scale.Cmp(big.NewRat(1, 1)) < 0 {
			mode = "ceil"
		}
	}
	source := make([]int, c.Spend(r.out, 64)/64) // a position costs as much as many elements
	for i := range source {
		switch at, _ := r.original(i).Float64(); mode {
		case "floor":
			source[i] = int(at)
		case "ceil":
			source[i] = int(math.Ceil(at))
		case "round_prefer_ceil":
			source[i] = int(at + 0.5)
		default:
			source[i] = int(math.Ceil(at - 0.5))
		}
	}
	return c.take(x, axis, r.out, func(i int) int { return source[i] })
}

// resizeLinear keeps each weight as a quotient of whole numbers, which the graph holds exactly.
func (c *call) resizeLinear(x graph.Tensor, axis int, r resizing) graph.Tensor {
	n := c.Spend(r.out, 64) / 64
	source, shares, totals := make([]int, 2*n), make([]float64, 2*n), make([]float64, 2*n)
	// Runtimes work the weights out in floats, each in its own way. That is exact only in halves.
	halves := func(x *big.Int) bool { return x.TrailingZeroBits() == uint(x.BitLen()-1) }
	exact := halves(r.scale.Num()) && halves(r.scale.Denom())
	for i := range n {
		at := r.original(i)
		exact = exact && halves(at.Denom())
		if at.Denom().BitLen() > 53 {
			c.Fail("its scale is out of range")
		}
		floor, rest := new(big.Int).QuoRem(at.Num(), at.Denom(), new(big.Int))
		total, share := float64(at.Denom().Int64()), float64(rest.Int64())
		source[2*i], source[2*i+1] = int(floor.Int64()), min(int(floor.Int64())+1, r.in-1)
		shares[2*i], shares[2*i+1], totals[2*i], totals[2*i+1] = total-share, share, total, total
	}
	weights := c.Cast(c.Binary(graph.Div, c.numbers(graph.Float64, shares, n, 1, 2), c.numbers(graph.Float64, totals, n, 1, 2)), c.Type(x))
	outer, inner := graph.Size(x.Shape[:axis]), graph.Size(x.Shape[axis+1:])
	pairs := c.Transpose(c.Reshape(c.take(x, axis, 2*n, func(i int) int { return source[i] }), outer, n, 2, inner), 0, 1, 3, 2)
	y := c.total(c.Binary(graph.Mul, pairs, weights), 2, with(x.Shape, axis, n))
	if !exact {
		c.LeaveOpen(y)
	}
	return y
}
