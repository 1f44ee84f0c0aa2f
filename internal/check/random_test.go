package check

import (
	"bytes"
	"context"
	"errors"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"holdfast/internal/curve"
	"holdfast/internal/graph"
	"holdfast/internal/proof"
	"holdfast/internal/query"
)

func randomFloats(r *rand.Rand, n int, scale float64) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = float64(float32(scale * r.NormFloat64()))
	}
	return x
}

func constant(b *graph.Builder, values []float64, shape ...int) graph.Tensor {
	return b.Const("", graph.Float32, graph.Float64s(values), shape...)
}

func mustBuild(t testing.TB, inputs int, describe func(b *graph.Builder, x graph.Tensor) graph.Tensor) *graph.Graph {
	t.Helper()
	g, err := graph.Build(func(b *graph.Builder) { b.Output("y", describe(b, b.Input("x", graph.Float32, inputs))) })
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// randomGraph has two inputs, two outputs, and any piecewise-linear operations between.
func randomGraph(t testing.TB, r *rand.Rand) *graph.Graph {
	const n = 6
	return mustBuild(t, 2, func(b *graph.Builder, x graph.Tensor) graph.Tensor {
		dense := func(x graph.Tensor, rows int) graph.Tensor {
			return b.Dense(x, randomFloats(r, rows*x.Size(), 0.6), randomFloats(r, rows, 0.3))
		}
		vector := func() graph.Tensor { return constant(b, randomFloats(r, n, 1), n) }
		positive := func() graph.Tensor { return b.Binary(graph.Add, b.Relu(vector()), b.Scalar(graph.Float32, 0.75)) }
		shuffle := func(size int, from ...graph.Tensor) graph.Tensor {
			index := make([]int32, size)
			for i := range index {
				index[i] = r.Int32N(int32(n*len(from)+1)) - 1
			}
			return b.Gather([]int{size}, index, from...)
		}
		x = b.Relu(dense(x, n))
		for range 1 + r.IntN(4) {
			switch r.IntN(9) {
			case 0:
				x = b.Relu(dense(x, n))
			case 1:
				x = b.Binary(graph.Sub, b.Relu(dense(x, n)), x)
			case 2:
				x = b.Reduce(graph.Max, shuffle(14, x, vector()), []int32{0, 1, 3, 6, 11, 13, 14}, n)
			case 3:
				x = b.Reduce(graph.Sum, shuffle(12, x), []int32{0, 1, 3, 6, 9, 11, 12}, n)
			case 4:
				x = b.Binary(graph.Div, b.Binary(graph.Sub, vector(), x), positive())
			case 5:
				root := b.Smooth(curve.Curve{Kind: curve.Power, Param: 0.5}, positive())
				x = b.Binary(graph.Mul, b.Binary(graph.Div, vector(), root), x)
			case 6: // a convolution in two groups
				y := b.MatMul(b.Reshape(shuffle(12, x), 2, 3, 2), constant(b, randomFloats(r, 8, 1), 2, 2, 2), false)
				x = shuffle(n, b.Relu(y))
			case 7:
				w := b.MatMul(constant(b, randomFloats(r, 2*n, 1), n, 2), constant(b, randomFloats(r, 2*n, 0.5), 2, n), false)
				x = b.Binary(graph.Add, b.Reshape(b.MatMul(b.Reshape(x, 1, n), w, true), n), dense(x, n))
			case 8:
				x = b.Max(b.Cast(b.Cast(x, graph.Float64), graph.Float32), b.Scalar(graph.Float32, 0.25))
			}
		}
		return dense(x, 2)
	})
}

func decimal(text string) query.Number {
	r, _ := new(big.Rat).SetString(text)
	return query.Rational(r)
}

// atMost is the row that says variable v ≤ limit.
func atMost(v int32, limit float64) query.Row {
	return query.Row{Terms: []query.Term{{Var: v, Coef: query.Float(1)}}, Const: query.Float(-limit)}
}

// cube returns a formula whose inputs each run from lo to hi, with the rows.
func cube(g *graph.Graph, lo, hi string, rows ...query.Row) *query.Formula {
	f := &query.Formula{Inputs: g.InputSize(), Outputs: g.OutputSize()}
	for v := range int32(f.Inputs) {
		f.Bounds = append(f.Bounds, query.Bound{Var: v, Value: decimal(lo)}, query.Bound{Var: v, Upper: true, Value: decimal(hi)})
	}
	f.Rows = rows
	return f
}

// sampledLeast returns each output's least value on a grid inside (−0.9, 0.9)².
func sampledLeast(g *graph.Graph) [2]float64 {
	least := [2]float64{inf, inf}
	for i := range 15 * 15 {
		y := g.Eval([]float64{float64(i%15-7) / 8, float64(i/15-7) / 8})
		least = [2]float64{min(least[0], y[0]), min(least[1], y[1])}
	}
	return least
}

func compile(t testing.TB, f *query.Formula) *query.Query {
	t.Helper()
	q, err := f.Compile()
	if err != nil {
		t.Fatal(err)
	}
	return q
}

func checkBytes(g *graph.Graph, f *query.Formula, data []byte, o Options) (Report, error) {
	file, err := proof.Open(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return Report{}, err
	}
	return Unsat(context.Background(), g, f, file, o)
}

// expect fails unless err is a refusal that has the words, or is nil if there are none.
func expect(t *testing.T, err error, words string) {
	t.Helper()
	refusal, refused := errors.AsType[*Refusal](err)
	if words == "" && err != nil || words != "" && !(refused && strings.Contains(refusal.Reason, words)) {
		t.Fatalf("got %v, want a refusal with %q, or none if that is empty", err, words)
	}
}
