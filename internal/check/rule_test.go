package check

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"holdfast/internal/graph"
	"holdfast/internal/proof"
	"holdfast/internal/query"
)

// passOn returns a pass in the root state of a formula's only region.
func passOn(t *testing.T, g *graph.Graph, f *query.Formula, narrow bool) *pass {
	n, err := build(t.Context(), g, narrow)
	if err != nil {
		t.Fatal(err)
	}
	q := compile(t, f)
	p := newPass(newGauge(newState(&checker{net: n, file: &proof.File{Head: proof.Head{Query: q}}})))
	if err := p.applyRoot(&proof.Outline{}); err != nil {
		t.Fatal(err)
	}
	p.measure(len(n.layers))
	return p
}

// randomInference gives random multipliers, of any size, to a prefix of the neurons.
func randomInference(r *rand.Rand, p *pass) *inference {
	f := &inference{rows: []int32{0}, dual: &proof.Dual{Mu: proof.Vector{F64: []float64{1}}}, plain: proof.Pass(r.IntN(3))}
	for _, l := range p.net.layers {
		for i, arg := range l.args {
			v := l.first + int32(i)
			p.narrow(v, p.reach[arg].lo, p.reach[arg].hi, r.IntN(2) == 0)
			f.frame = append(f.frame, v)
		}
	}
	f.frame = f.frame[:r.IntN(2)*r.IntN(len(f.frame)+1)]
	f.dual.Lambda.F64 = randomFloats(r, len(f.frame), math.Pow10(r.IntN(12)-6))
	return f
}

// The graph's own evaluators are the judges: no bound may pass a value that they
// find, and float64 must stay within its slack of exact arithmetic.
func TestRuleNeverPassesATrueValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 400 {
		g, narrow := randomGraph(t, r), round%2 == 1
		x := randomFloats(r, 2, 1)
		f := &query.Formula{Inputs: 2, Outputs: 2}
		f.Rows = []query.Row{{Terms: []query.Term{{Var: 2, Coef: decimal("0.3")}}, Const: decimal("0.1")}}
		width := []float64{0, 1e-9, 0.01, 1}[r.IntN(4)]
		for i, center := range x {
			f.Bounds = append(f.Bounds,
				query.Bound{Var: int32(i), Value: query.Float(center - width*r.Float64())},
				query.Bound{Var: int32(i), Upper: true, Value: query.Float(center + width*r.Float64())})
		}
		if round%3 == 0 { // x lies just inside the ball
			norm, radius := 1+r.IntN(2), 0.7
			if norm == 2 {
				radius = 0.5
			}
			f.Ball = &query.ExactBall{
				Norm: norm, Radius: query.Float(radius + 1e-9), Scale: []query.Number{query.Float(2), query.Float(0.5)},
				Center: []query.Number{query.Float(x[0] + 0.6), query.Float(x[1] - 0.2)},
			}
		}
		p := passOn(t, g, f, narrow)
		use := randomInference(r, p)
		p.backward(use)
		estimate, slack := p.least(1)
		bound, _ := p.exactly(t.Context(), use).Float64()
		if !(estimate-slack <= bound+1e-15*math.Abs(bound) && bound <= estimate+slack) {
			t.Fatalf("round %d: float64 gives %v ± %v, and exact arithmetic %v", round, estimate, slack, bound)
		}
		y := g.Enclose([]graph.Interval{{Lo: x[0], Hi: x[0]}, {Lo: x[1], Hi: x[1]}})[0].Hi
		if narrow {
			y = min(y, g.Eval(x)[0])
		}
		if value := 0.3*y + 0.1; bound > value+1e-15 {
			t.Fatalf("round %d: the bound %v passes the value %v", round, bound, value)
		}
		if value := 0.3*y + 0.1; width == 0 && !narrow && len(use.frame) == 0 && bound < value-1e-9 {
			t.Fatalf("round %d: at a single point, the bound %v misses the value %v", round, bound, value)
		}
	}
}

// Without error terms, float64 would find y = 0 here, where it is −x.
func TestRuleAllowsForCancellation(t *testing.T) {
	g := mustBuild(t, 1, func(b *graph.Builder, x graph.Tensor) graph.Tensor {
		return b.Dense(b.Dense(x, []float64{0x1p60, -1, -0x1p60}, make([]float64, 3)), []float64{1, 1, 1}, []float64{0})
	})
	p := passOn(t, g, cube(g, "1", "2", atMost(1, 0)), false)
	use := &inference{rows: []int32{0}, dual: &proof.Dual{Mu: proof.Vector{F64: []float64{1}}}}
	p.backward(use)
	if estimate, slack := p.least(1); estimate != 0 || estimate-slack > -2 {
		t.Errorf("got %v ± %v, want 0 with a slack of 2 or more", estimate, slack)
	}
	if bound := p.exactly(t.Context(), use); bound.Cmp(big.NewRat(-2, 1)) != 0 {
		t.Errorf("exact bound %v, want -2", bound)
	}
}

func TestBallBoundIsTight(t *testing.T) {
	g := mustBuild(t, 2, func(b *graph.Builder, x graph.Tensor) graph.Tensor { return b.Dense(x, []float64{3, 4}, []float64{0}) })
	for _, c := range []struct {
		norm   int
		lo     string
		wanted float64
	}{
		{1, "-5", -4}, {2, "-5", -5},
		{1, "-0.75", -3.75}, {2, "-0.75", -3 - 3*math.Sqrt(1-0.75*0.75)},
		{1, "-0.25", -1.75}, {2, "0.5", 3.5},
	} {
		f := cube(g, c.lo, "5", atMost(2, 0))
		one := query.Float(1)
		f.Ball = &query.ExactBall{Norm: c.norm, Center: make([]query.Number, 2), Scale: []query.Number{one, one}, Radius: one}
		p := passOn(t, g, f, false)
		p.backward(&inference{rows: []int32{0}, dual: &proof.Dual{Mu: proof.Vector{F64: []float64{1}}}})
		if estimate, slack := p.least(1); estimate-slack > c.wanted || estimate-slack < c.wanted-1e-12 {
			t.Errorf("L%d ball, inputs from %s: got %v, want %v", c.norm, c.lo, estimate-slack, c.wanted)
		}
	}
}
