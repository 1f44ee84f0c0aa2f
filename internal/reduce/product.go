package reduce

import (
	"math"

	"holdfast/internal/curve"
	"holdfast/internal/kernel"
	"holdfast/internal/network"
)

// multiply reduces a layer of products. With each factor written as its middle
// plus a rest, x·y = mx·y + my·x − mx·my + dx·dy. Where the last term matters it is
// (p² − q²)/(4·sx·sy), with p and q = sx·dx ± sy·dy, and the scales making the two
// rests about equally wide.
func (b *Builder) multiply(layer *network.Layer) {
	first := len(b.values)
	var squares []sparseRow
	products := make([]sparseRow, layer.Size)
	for i, pair := range layer.Factors {
		mx, rx := b.around(pair[0])
		my, ry := b.around(pair[1])
		largest := (math.Abs(mx) + rx) * (math.Abs(my) + ry)
		row := &products[i]
		row.terms, row.bias = []term{{pair[0], my}, {pair[1], mx}}, -mx*my
		row.err = 2*unit*largest + layer.Floor
		if layer.Noise > 0 {
			row.err += layer.Noise * largest * (1 + 1e-6)
			if !(largest < math.MaxFloat32/2) {
				row.err = math.Inf(1)
			}
		}
		if rest := rx * ry; !(rest > negligible*largest) {
			row.err += rest * (1 + unit)
			continue
		}
		sx, sy := math.Ldexp(1, -math.Ilogb(rx)), math.Ldexp(1, -math.Ilogb(ry))
		for _, sign := range []float64{1, -1} {
			bias := -(sx*mx + sign*sy*my)
			row.terms = append(row.terms, term{int32(first + len(squares)), sign / (4 * sx * sy)})
			squares = append(squares, sparseRow{terms: []term{{pair[0], sx}, {pair[1], sign * sy}}, bias: bias, err: unit * math.Abs(bias)})
		}
	}
	b.values, b.factors = append(b.values, make([]value, len(squares))...), append(b.factors, make([]kernel.Factor, len(squares))...)
	if len(squares) > 0 {
		made := sparseLayer(network.Smooth, first, squares)
		made.Curve = curve.Curve{Kind: curve.Power, Param: 2}
		b.reduceLayer(&made, false)
	}
	if !b.Crew.Stopped() && !b.full() {
		made := sparseLayer(network.Linear, layer.First, products)
		b.reduceLayer(&made, false)
	}
}

// around returns the middle of a value's range, and a radius about it.
func (b *Builder) around(i int32) (mid, reach float64) {
	v := &b.values[i]
	if v.sheet == constant {
		f := &b.factors[i]
		return f.Signed[constantPart], f.Absolute[errorPart]
	}
	lo, hi := v.lo, v.hi
	mid = lo/2 + hi/2
	return mid, max(hi-mid, mid-lo)*(1+unit) + b.gamma*math.Abs(mid)
}
