// Package graphtest checks, for tests, that a graph's evaluators and its lowering
// describe the same function.
package graphtest

import (
	"math"
	"slices"
	"testing"

	"holdfast/internal/graph"
	"holdfast/internal/network"
)

func enclose(g *graph.Graph, x []float64) []graph.Interval {
	box := make([]graph.Interval, len(x))
	for i, v := range x {
		box[i] = graph.Interval{Lo: v, Hi: v}
	}
	return g.Enclose(box)
}

// Midpoints returns the middle of each output's enclosure at x.
func Midpoints(g *graph.Graph, x []float64) []float64 {
	var y []float64
	for _, v := range enclose(g, x) {
		y = append(y, v.Lo/2+v.Hi/2)
	}
	return y
}

// Check lowers g in both arithmetics, and compares the results with the evaluators at x.
func Check(tb testing.TB, g *graph.Graph, x []float64) {
	tb.Helper()
	g, _ = g.Logits()
	want := enclose(g, x)
	got, _ := Run(Lower(tb, g, graph.LowerOptions{}), x)
	for i, y := range want {
		if slack := 1e-9 * (1 + math.Abs(got[i])); !(y.Lo-slack <= got[i] && got[i] <= y.Hi+slack && y.Hi-y.Lo <= 1e4*slack) {
			tb.Fatalf("lowered output %d is %v, and its enclosure is %v", i, got[i], y)
		}
	}
	if slices.ContainsFunc(g.Nodes, func(n graph.Node) bool { return n.Type == graph.Float16 || n.Type == graph.BFloat16 }) {
		return
	}
	Covers(tb, g, x, g.Eval(x))
}

// Covers checks that the lowering for float32 arithmetic allows these outputs at x.
func Covers(tb testing.TB, g *graph.Graph, x, outputs []float64) {
	tb.Helper()
	if g.Rounds() != nil {
		if _, err := g.Lower(graph.LowerOptions{Float32: true}); err == nil {
			tb.Fatal("rounding that is left open was lowered")
		}
		return
	}
	got, radius := Run(Lower(tb, g, graph.LowerOptions{Float32: true}), x)
	for i, y := range outputs {
		if !(math.Abs(y-got[i]) <= radius[i]) {
			tb.Fatalf("native output %d is %v, outside %v ± %v", i, y, got[i], radius[i])
		}
	}
}

// Lower lowers g, and checks what package network promises of the result.
func Lower(tb testing.TB, g *graph.Graph, opts graph.LowerOptions) *network.Net {
	tb.Helper()
	net, err := g.Lower(opts)
	if err != nil {
		tb.Fatal(err)
	}
	next, neurons := net.Inputs, 0
	for i := range net.Layers {
		layer := &net.Layers[i]
		rows := len(layer.Factors)
		for k := range layer.Blocks {
			checkBlock(tb, &layer.Blocks[k], layer.First)
			rows += layer.Blocks[k].Rows
		}
		named := layer.Kind == network.ReLU || layer.Kind == network.Smooth
		if layer.First != next || rows != layer.Size || rows == 0 || named && len(layer.Origin.Elements) != rows {
			tb.Fatalf("layer %d starts at %d after %d values, with %d rows for a size of %d", i, layer.First, next, rows, layer.Size)
		}
		if next += rows; layer.Kind == network.ReLU {
			neurons += rows
		}
	}
	if neurons != g.Summary().ReLUs || len(net.Outputs) != g.OutputSize() {
		tb.Fatalf("got %d ReLUs and %d outputs, want %d and %d", neurons, len(net.Outputs), g.Summary().ReLUs, g.OutputSize())
	}
	return net
}

func checkBlock(tb testing.TB, b *network.Block, first int) {
	tb.Helper()
	cols := slices.Compact(slices.Sorted(slices.Values(b.Cols)))
	if len(cols) != len(b.Cols) || len(cols) > 0 && (cols[0] < 0 || int(cols[len(cols)-1]) >= first) {
		tb.Fatalf("a block of the layer at %d reads %v", first, b.Cols)
	}
	if len(b.Weights) != len(cols)*b.Stride() || len(b.Bias) != b.Stride() {
		tb.Fatalf("a block of %d×%d has %d weights and %d biases", b.Rows, len(cols), len(b.Weights), len(b.Bias))
	}
}

// Run evaluates a lowered network in float64. The radii say how far its Err, Drift,
// Noise and Floor allow each output to stray.
func Run(net *network.Net, x []float64) (y, radii []float64) {
	r := run{slices.Clone(x), make([]float64, len(x))}
	for i := range net.Layers {
		layer := &net.Layers[i]
		for _, f := range layer.Factors {
			a, b := math.Abs(r.value[f[0]]), math.Abs(r.value[f[1]])
			most := (a + r.radius[f[0]]) * (b + r.radius[f[1]])
			r.push(r.value[f[0]]*r.value[f[1]], most-a*b+most*layer.Noise+layer.Floor)
		}
		for k := range layer.Blocks {
			for row := range layer.Blocks[k].Rows {
				r.push(r.neuron(layer, &layer.Blocks[k], row))
			}
		}
	}
	for _, v := range net.Outputs {
		y, radii = append(y, r.value[v]), append(radii, r.radius[v])
	}
	return y, radii
}

type run struct{ value, radius []float64 }

func (r *run) push(value, radius float64) {
	r.value, r.radius = append(r.value, value), append(r.radius, radius)
}

func (r *run) neuron(layer *network.Layer, b *network.Block, row int) (z, radius float64) {
	z = b.Bias[row]
	size, largest := math.Abs(z), 0.0
	for k, v := range b.Cols {
		most := math.Abs(r.value[v]) + r.radius[v]
		if w := b.Weights[k*b.Stride()+row]; w != 0 {
			z, radius, size = z+w*r.value[v], radius+math.Abs(w)*r.radius[v], size+math.Abs(w)*most
		}
		largest = max(largest, most)
	}
	radius += (layer.Noise+0x1p-45)*min(size, math.MaxFloat64) + layer.Floor
	if b.Err != nil {
		radius += b.Err[row]
	}
	if b.Drift != nil {
		radius += b.Drift[row] * largest
	}
	switch layer.Kind {
	case network.ReLU:
		return max(z, 0), min(radius, max(z+radius, 0))
	case network.Smooth:
		lo, hi := layer.Curve.Range(z-radius, z+radius)
		z = layer.Curve.At(z)
		return z, max(hi-z, z-lo)
	default:
		return z, radius
	}
}
