package graph

import (
	"cmp"
	"math"

	"holdfast/internal/curve"
)

// Eval runs the network in its own element types, after rounding x to them. Sums
// run from first to last, without fused multiplication. Curves and heads are
// computed in float64 and rounded once. Like the other evaluators, it needs
// InputSize elements in x.
func (g *Graph) Eval(x []float64) []float64 { return evaluate(g, native{}, x) }

// Static returns the elements of a constant tensor, in native arithmetic. It is for
// shapes, indices and other settings. The caller must not change them.
func (b *Builder) Static(t Tensor) []float64 {
	if !b.IsConstant(t) {
		b.Fail("a shape, index or setting depends on the input, which is not supported")
	}
	b.Spend(t.Shape...)
	b.static = append(b.static, make([][]float64, len(b.graph.Nodes)-len(b.static))...)
	e := evaluator[float64]{native{}, b.graph.Nodes, nil, b.static}
	return e.value(t.Node)
}

// native is floating-point arithmetic. Its numbers are held as float64, in which
// one operation followed by rounding gives what the narrower type would.
type native struct{}

func (native) number(x float64) float64               { return x }
func (native) round(typ Type, a float64) float64      { return typ.Round(a) }
func (native) curve(c curve.Curve, a float64) float64 { return c.At(a) }

func (native) order(a, b float64) (int, bool) {
	return cmp.Compare(a, b), !math.IsNaN(a) && !math.IsNaN(b)
}

func (native) binary(op Op, a, b float64) float64 {
	switch op {
	case Add:
		return a + b
	case Sub:
		return a - b
	case Mul:
		return a * b
	case Div:
		return a / b
	default:
		return max(a, b)
	}
}

func (native) product(typ Type, dst, a []float64, w Data, d Dims) {
	switch {
	case typ != Float32:
		nativeProduct[float64](dst, a, w.Values(), d)
	case w.narrow != nil:
		nativeProduct[float32](dst, a, w.narrow, d)
	default:
		nativeProduct[float32](dst, a, w.wide, d)
	}
}

// nativeProduct is MatMul in the type F. It forms four sums at a time, to hide the
// latency of addition.
func nativeProduct[F, W float](dst, a []float64, w []W, d Dims) {
	step := d.Weight(0, 1, 0)
	row := make([]entry[F], 0, d.Inner)
	for r := range d.Batch * d.Rows {
		row = row[:0]
		for k, x := range a[r*d.Inner : (r+1)*d.Inner] {
			if x != 0 {
				row = append(row, entry[F]{k * step, F(x)})
			}
		}
		out := dst[r*d.Cols : (r+1)*d.Cols]
		for c := 0; c < d.Cols; c += 4 {
			column := func(i int) []W { return w[d.Weight(r/d.Rows, 0, min(c+i, d.Cols-1)):] }
			sums := fourDots(row, column(0), column(1), column(2), column(3))
			copy(out[c:], sums[:])
		}
	}
}

// An entry is a non-zero element of a row, with the offset of its weight in a column.
type entry[T any] struct {
	at    int
	value T
}

func fourDots[F, W float](row []entry[F], w0, w1, w2, w3 []W) [4]float64 {
	var s0, s1, s2, s3 F
	for _, x := range row {
		// The outer conversions keep the compiler from fusing.
		s0 += F(x.value * F(w0[x.at]))
		s1 += F(x.value * F(w1[x.at]))
		s2 += F(x.value * F(w2[x.at]))
		s3 += F(x.value * F(w3[x.at]))
	}
	return [4]float64{float64(s0), float64(s1), float64(s2), float64(s3)}
}
