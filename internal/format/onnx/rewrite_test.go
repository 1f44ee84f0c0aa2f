package onnx

import (
	"os"
	"slices"
	"testing"

	"holdfast/internal/graph"
)

// TestRewriteOfEveryKindOfTensor gives each stored tensor of the random models other
// values, and reads them back.
func TestRewriteOfEveryKindOfTensor(t *testing.T) {
	types := map[graph.Type]bool{}
	for _, c := range judgedModels(t, 6) {
		if c.Name != "Gemm" && c.Name != "MatMul" && c.Name != "Conv" && c.Name != "Add" && c.Name != "Cast" {
			continue
		}
		weights := map[string][]float64{}
		for _, n := range mustRead(t, c.Model).Nodes {
			for i := 0; n.Op == graph.Const && n.Name != "" && n.Type != graph.Integer && i < n.Size && len(weights[n.Name]) < n.Size; i++ {
				weights[n.Name], types[n.Type] = append(weights[n.Name], n.Type.Round(0.3-float64(i%5)/7)), true
			}
		}
		file, err := Rewrite(c.Model, weights)
		if err != nil {
			t.Fatal(c.Text, err)
		}
		for _, n := range mustRead(t, file).Nodes {
			if want := weights[n.Name]; n.Op == graph.Const && want != nil && !slices.Equal(n.Data.Values(), want) {
				t.Errorf("%s: %v, want %v", n.Name, n.Data.Values(), want)
			}
		}
	}
	if !types[graph.Float32] {
		t.Error("no tensor was rewritten")
	}
}

func TestHalfPrecisionEncoding(t *testing.T) {
	for x, want := range map[float64][2]byte{1: {0, 0x3c}, -2: {0, 0xc0}, 65504: {0xff, 0x7b}, 0x1p-24: {1, 0}, 0: {0, 0}} {
		if got := appendElement(nil, graph.Float16, x); !slices.Equal(got, want[:]) {
			t.Errorf("%v: %x", x, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	model, err := os.ReadFile("../../../examples/braking.onnx")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(model)
	f.Add(model[:400])
	f.Fuzz(func(t *testing.T, data []byte) {
		const small = 1 << 16
		g, err := Read(data, nil)
		if err != nil || slices.ContainsFunc(g.Nodes, func(n graph.Node) bool { return n.Size > small }) {
			return
		}
		if len(g.Eval(make([]float64, g.InputSize()))) != g.OutputSize() {
			t.Error("the sizes disagree")
		}
		logits, _ := g.Logits()
		_, _ = logits.Lower(graph.LowerOptions{})
	})
}
