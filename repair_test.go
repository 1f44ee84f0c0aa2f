package holdfast_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"holdfast"
	"holdfast/internal/format/onnxout"
)

func TestGlobalAgreesWithBruteForce(t *testing.T) {
	// On a grid that δ is a multiple of, every pair can be tried.
	const cells, reach = 40, 4
	for seed := range 8 {
		n := model{seed: uint64(seed), sizes: []int{2, 5, 4, 2}, activation: []string{"Relu", "Tanh"}[seed%2]}.load(t)
		var y [cells + 1][cells + 1][]float64
		most := 0.0
		for i := range y {
			for j := range y {
				y[i][j] = ok(n.Run([]float64{2*float64(i)/cells - 1, 2*float64(j)/cells - 1}))
				for k := range (reach + 1) * (2*reach + 1) {
					if a, b := i-k/(2*reach+1), j+k%(2*reach+1)-reach; a >= 0 && b >= 0 && b <= cells && y[a][b] != nil {
						most = max(most, math.Abs(y[i][j][0]-y[a][b][0]), math.Abs(y[i][j][1]-y[a][b][1]))
					}
				}
			}
		}
		domain, c := parse(cube(n, 1)), holdfast.Continuity{Delta: fmt.Sprint(2.0 * reach / cells), Precision: 0.02}
		r := ok(holdfast.Global(t.Context(), n, domain, c, patient))
		if r.Verdict != holdfast.Sat || r.Upper < most-1e-6 || r.Upper > r.Lower*1.0201 || r.Lower > most*1.1 {
			t.Errorf("seed %d: %s, %v to %v; the grid has %v", seed, r.Verdict, r.Lower, r.Upper, most)
		}
		for eps, want := range map[float64]holdfast.Verdict{r.Upper * 1.01: holdfast.Unsat, most * 0.99: holdfast.Sat} {
			c.Eps = fmt.Sprint(eps)
			got := ok(holdfast.Global(t.Context(), n, domain, c, with(func(o *holdfast.Options) { o.NoAttack = seed%4 < 2 })))
			if got.Verdict != want || want == holdfast.Sat && (got.Lower < eps*(1-1e-9) || math.Abs(got.Inputs[0][0]-got.Inputs[1][0]) > 0.2) {
				t.Errorf("seed %d, ε %v: %+v", seed, eps, got)
			}
		}
	}
}

func TestCETARRefinesUntilItDecides(t *testing.T) {
	for seed, sizes := range [][]int{{2, 3, 1}, {3, 6, 1}, {2, 4, 4, 1}, {2, 5, 1}} {
		n := model{seed: uint64(seed), sizes: sizes, activation: []string{"Sigmoid", "Tanh"}[seed%2]}.load(t)
		low, o := least(t, n, 2), with(func(o *holdfast.Options) { o.Engine = "cetar" })
		safe := ok(holdfast.Verify(t.Context(), n, below(n, 2, low.Bound-3e-3), o))
		if last := len(safe.Rounds) - 1; safe.Verdict != holdfast.Unsat || last < 1 || safe.Rounds[0].Spurious == nil || safe.Rounds[last].Narrowest >= 1 {
			t.Errorf("%v: %s after %+v", sizes, safe.Verdict, safe.Rounds)
		}
		if r := ok(holdfast.Verify(t.Context(), n, below(n, 2, low.Attained+3e-3), o)); r.Verdict != holdfast.Sat {
			t.Errorf("%v: %s, want sat", sizes, r.Verdict)
		}
	}
}

// repaired repairs a network, and checks the written file by the engine and by sampling.
func repaired(t *testing.T, n *holdfast.Network, radius float64, violation string, holds func(y []float64) bool) (string, *holdfast.Repaired) {
	t.Helper()
	p, path := parse(cube(n, radius, violation)), filepath.Join(t.TempDir(), "fixed.onnx")
	r := ok(holdfast.Repair(t.Context(), n, []*holdfast.Property{p}, path, holdfast.RepairOptions{Options: patient}))
	if !r.Proved || r.Rounds == 0 {
		t.Fatalf("%+v", r)
	}
	fixed, random := ok(holdfast.LoadNetwork(path)), rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		if y := ok(fixed.Run(sample(random, n.Inputs(), radius))); !holds(y) {
			t.Fatal("a sample still violates:", y)
		}
	}
	if v := ok(holdfast.Verify(t.Context(), fixed, p, patient)).Verdict; v != holdfast.Unsat {
		t.Error(v)
	}
	return path, r
}

func TestRepairOfRegressors(t *testing.T) {
	for seed, activation := range []string{"Relu", "Sigmoid"} {
		n := model{seed: uint64(seed), sizes: []int{3, 10, 10, 1}, activation: activation}.load(t)
		floor := least(t, n, 1).Attained + 0.03
		if _, r := repaired(t, n, 1, fmt.Sprintf("(<= Y_0 %.6f)", floor), func(y []float64) bool { return y[0] > floor }); r.Drift.MeanChange > 0.03 {
			t.Errorf("%s: %+v", activation, r.Drift)
		}
	}
}

func TestRepairOfAConvolutionLoadsInOnnxruntime(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var m onnxout.Model
	x := m.Node("Conv", nil, m.Input("x", 1, 1, 4, 4), m.Const(sample(random, 18, 0.5), 2, 1, 3, 3), m.Const(sample(random, 2, 0.2), 2))
	x = m.Node("MaxPool", onnxout.Attributes{"kernel_shape": []int{2, 1}}, m.Node("Relu", nil, x))
	m.Output(m.Dense(m.Node("Flatten", nil, x), sample(random, 8, 0.7), []float64{0, 0}), 1, 2)
	n := ok(holdfast.LoadNetwork(write(t, "conv.onnx", m.Bytes())))
	b := ok(holdfast.Bounds(t.Context(), n, parse(cube(n, 0.3, "(<= Y_0 Y_1)")), holdfast.BoundsMethod{Name: "exact"}, patient))
	lead := b.Boxes[0].Clauses[0].Least.Attained + 0.05
	path, _ := repaired(t, n, 0.3, fmt.Sprintf("(<= (- Y_0 Y_1) %.6f)", lead), func(y []float64) bool { return y[0]-y[1] > lead })
	var got float64
	ok(fmt.Sscan(python(t, `
import sys, numpy, onnxruntime
print(onnxruntime.InferenceSession(sys.argv[1]).run(None, {"x": numpy.zeros((1, 1, 4, 4), numpy.float32)})[0][0, 0])`, path), &got))
	if want := ok(ok(holdfast.LoadNetwork(path)).Run(make([]float64, 16)))[0]; math.Abs(got-want) > 1e-5 {
		t.Errorf("onnxruntime gives %v, and we give %v", got, want)
	}
}

func TestFailedRepairWritesNothing(t *testing.T) {
	path := model{seed: 1, sizes: []int{2, 4, 1}, activation: "Relu"}.file(t)
	n, folder := ok(holdfast.LoadNetwork(path)), t.TempDir()
	both := []*holdfast.Property{below(n, 1, 0), parse(cube(n, 1, "(>= Y_0 0)"))}
	o := holdfast.RepairOptions{Options: holdfast.Options{Timeout: 200 * time.Millisecond}}
	if r := ok(holdfast.Repair(t.Context(), n, both, filepath.Join(folder, "fixed.onnx"), o)); r.Proved || len(ok(os.ReadDir(folder))) > 0 {
		t.Errorf("%+v, and %v", r, ok(os.ReadDir(folder)))
	}
	if _, err := holdfast.Repair(t.Context(), n, both, path, o); err == nil {
		t.Error("the input may be replaced")
	}
}
