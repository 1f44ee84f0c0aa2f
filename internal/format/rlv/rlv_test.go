package rlv

import (
	"slices"
	"strings"
	"testing"
)

const sample = `Input a
Input b
ReLU up 0.0 1.0 a
ReLU down 0.5 -1.0 a 1.0 b
MaxPool most up down
Linear out -1.0 2.0 most
Assert <= -1.0 1.0 a
Assert >= 1.0 1.0 a
Assert <= 0.0 1.0 b
Assert >= 1.0 1.0 b
Assert <= 3.0 1.0 out
`

func TestTheConstantComesFirst(t *testing.T) {
	g, f, err := Parse("n", []byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	q, err := f.Compile()
	if err != nil {
		t.Fatal(err)
	}
	for x, want := range map[[2]float64]float64{{-1, 1}: 4, {1, 0}: 1} {
		if y := g.Eval(x[:]); !slices.Equal(y, []float64{want}) || q.Violates(append(x[:], y...)) != (want >= 3) {
			t.Errorf("at %v: %v", x, y)
		}
	}
	if _, _, err := Parse("n", []byte(strings.Replace(sample, "up down", "up later", 1))); err == nil || !strings.Contains(err.Error(), "n:5:") {
		t.Error("an unknown neuron:", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Fuzz(func(t *testing.T, text []byte) {
		g, formula, err := Parse("n", text)
		if err != nil {
			return
		}
		if len(g.Eval(make([]float64, g.InputSize()))) != g.OutputSize() {
			t.Error("the sizes disagree")
		}
		if formula != nil {
			_, _ = formula.Compile()
		}
	})
}
