package holdfast_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"holdfast"
)

func TestNoSampleLiesOutsideABound(t *testing.T) {
	// The network's own run in float32 may stray this far from the real value.
	const rounding = 1e-5
	random := rand.New(rand.NewPCG(1, 2))
	for seed := range 28 {
		activation := []string{"Relu", "Sigmoid", "Tanh", "Elu", "Softplus", "Abs", "HardSigmoid"}[seed%7]
		n := model{seed: uint64(seed), sizes: []int{1 + seed%3, 6, 7, 2}, activation: activation}.load(t)
		radius := []float64{0.01, 0.3, 1, 3}[seed%4]
		for _, method := range []string{"box", "zonotope", "deeppoly", "alpha", "exact"} {
			m := holdfast.BoundsMethod{Name: method, Gap: 0.01}
			box := ok(holdfast.Bounds(t.Context(), n, parse(cube(n, radius, "(<= Y_0 Y_1)")), m, patient)).Boxes[0]
			for range 300 {
				y := ok(n.Run(sample(random, n.Inputs(), radius)))
				for i, o := range box.Outputs {
					if y[i] < o.Least.Bound-rounding || y[i] > o.Greatest.Bound+rounding || y[0]-y[1] < box.Clauses[0].Least.Bound-rounding {
						t.Fatalf("seed %d, %s: %v is outside %+v", seed, method, y, box)
					}
				}
			}
			if e := box.Outputs[1].Greatest; method == "exact" && (ok(n.Run(e.Input))[1] != e.Attained || e.Bound-e.Attained > m.Gap) {
				t.Errorf("seed %d: %+v is not attained within the gap", seed, e)
			}
		}
	}
}

func TestMethodsTightenInOrder(t *testing.T) {
	n := model{seed: 5, sizes: []int{20, 30, 30, 30, 1}, activation: "Relu"}.load(t)
	last := math.Inf(-1)
	for _, method := range []string{"box", "zonotope", "deeppoly", "alpha"} {
		got := ok(holdfast.Bounds(t.Context(), n, below(n, 0.1, 0), holdfast.BoundsMethod{Name: method}, patient)).Boxes[0].Clauses[0].Least.Bound
		if got <= last {
			t.Errorf("%s gives %v after %v", method, got, last)
		}
		last = got
		// As an engine, the method decides just what its bound does.
		o := with(func(o *holdfast.Options) { o.Engine, o.NoAttack = method, true })
		for shift, want := range map[float64]holdfast.Verdict{-0.01: holdfast.Unsat, 0.01: holdfast.Unknown} {
			if r := ok(holdfast.Verify(t.Context(), n, below(n, 0.1, got+shift), o)); r.Verdict != want {
				t.Errorf("%s at %v: %s", method, shift, r.Verdict)
			}
		}
	}
}

func TestReferenceBounds(t *testing.T) {
	// The references are auto_LiRPA's intervals, CROWN and α-CROWN.
	for _, c := range []struct {
		network, property string
		references        [3]float64
	}{
		{"mnistfc/onnx/mnist-net_256x4.onnx.gz", "mnistfc/vnnlib/prop_0_0.03.vnnlib.gz", [3]float64{-407.302, -4.32716, -0.98641}},
		{"oval21/onnx/cifar_base_kw.onnx.gz", "oval21/vnnlib/cifar_base_kw-img4549-eps0.00392156862745098.vnnlib.gz", [3]float64{-2.10370, -0.001671, -0.000331}},
	} {
		files := holdfast.Files{Network: shared(t, "benchmarks/"+c.network), Property: shared(t, "benchmarks/"+c.property)}
		for i, method := range []string{"box", "deeppoly", "alpha"} {
			for _, clause := range ok(holdfast.BoundsFiles(t.Context(), files, holdfast.BoundsMethod{Name: method}, patient)).Boxes[0].Clauses {
				if clause.Least.Bound < c.references[i]*(1+1e-4) {
					t.Errorf("%s, %s: %v is below %v", c.network, method, clause.Least.Bound, c.references[i])
				}
			}
		}
	}
}
