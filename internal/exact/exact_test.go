package exact

import (
	"context"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"holdfast/internal/curve"
	"holdfast/internal/lp"
	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/tiny"
)

// newNode asks that every output be at most zero over [−1, 1], and knows nothing.
func newNode(net *network.Net) *Node {
	n := &Node{Net: net, Region: tiny.Region(net, 1)}
	for i := range net.Outputs {
		n.Rows = append(n.Rows, int32(i))
	}
	n.Lo, n.Hi = slices.Repeat([]float64{math.Inf(-1)}, net.Values()), slices.Repeat([]float64{math.Inf(1)}, net.Values())
	return n
}

// absolute is relu(x) + relu(−x), plus bias.
func absolute(bias float64) *Node {
	net := &network.Net{Inputs: 1}
	tiny.Append(net, network.ReLU, []float64{1, 0}, []float64{-1, 0})
	tiny.Append(net, network.Linear, []float64{0, 1, 1, bias})
	return newNode(net)
}

func decimal(s string) query.Number {
	r, _ := new(big.Rat).SetString(s)
	return query.Rational(r)
}

func TestRefuteSettlesTies(t *testing.T) {
	thirds := &network.Net{Inputs: 1}
	tiny.Append(thirds, network.Linear, []float64{3, 0}, []float64{-1, 0})

	tenth := absolute(0) // |x| < 0.1 on [0.1, 1]
	tenth.Region.Lo[0], tenth.Region.Rows[0].Const, tenth.Lo[1], tenth.Hi[2] = decimal("0.1"), decimal("-0.1"), 0, 0

	square := &network.Net{Inputs: 1}
	tiny.Append(square, network.Smooth, []float64{1, 0})
	square.Layers[0].Curve = curve.Curve{Kind: curve.Power, Param: 2}

	hinge := &network.Net{Inputs: 1} // relu(x) − x/4
	tiny.Append(hinge, network.ReLU, []float64{1, 0})
	tiny.Append(hinge, network.Linear, []float64{-0.25, 1, 0})

	corner := &network.Net{Inputs: 1} // 3 − relu(2x + 1)
	tiny.Append(corner, network.ReLU, []float64{2, 1})
	tiny.Append(corner, network.Linear, []float64{0, -1, 3})
	atCorner := newNode(corner)
	atCorner.Lo[1], atCorner.Hi[1] = -1.0009765625, 3

	for name, test := range map[string]struct {
		node  *Node
		mu    []float64
		hints []Hint
	}{
		"no hints":     {absolute(0), nil, nil},
		"thirds":       {newNode(thirds), []float64{0.25000003, 0.75}, nil},
		"decimals":     {tenth, nil, nil},
		"square":       {newNode(square), nil, nil},
		"inner slope":  {newNode(hinge), []float64{2}, []Hint{{1, 0.5000001, 2}}},
		"chord's end":  {atCorner, nil, []Hint{{1, float64(float32(-3 / 4.0009765625)), -1}}},
		"useless hint": {absolute(0), nil, []Hint{{1, math.NaN(), 1}}},
	} {
		for _, strict := range []bool{false, true} {
			test.node.Region.Rows[0].Strict = strict
			if d, err := Refute(t.Context(), test.node, test.mu, test.hints); err != nil || (d != nil) != strict {
				t.Errorf("%s, strict %t: %v, %v", name, strict, d, err)
			}
		}
	}
}

func TestErrorsCountAgainstARefutation(t *testing.T) {
	for name, spoil := range map[string]func(*network.Layer){
		"Err":   func(l *network.Layer) { l.Blocks[0].Err = []float64{1e-9} },
		"Drift": func(l *network.Layer) { l.Blocks[0].Drift = []float64{1e-9} },
		"Noise": func(l *network.Layer) { l.Noise = 1e-9 },
		"Floor": func(l *network.Layer) { l.Floor = 1e-9 },
	} {
		for bias, want := range map[float64]error{1e-10: ErrInexact, 1e-8: nil} {
			n := absolute(bias)
			n.Lo[1], n.Hi[2] = 0, 0
			spoil(&n.Net.Layers[1])
			if d, err := Decide(t.Context(), n); !errors.Is(err, want) || (d.Dual != nil) != (want == nil) {
				t.Errorf("%s with a margin of %g: %v, %v", name, bias, d, err)
			}
		}
	}
}

func TestDecideSaysWhyNot(t *testing.T) {
	n := absolute(0)
	if _, err := Decide(t.Context(), n); !errors.As(err, &NotLinear{}) {
		t.Errorf("open ReLUs: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Decide(ctx, n); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
	j := &job{Node: n, ctx: t.Context(), work: MaxWork}
	if _, err := j.backward([]*big.Rat{whole(1)}, j.withExtras(nil)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("no work left: %v", err)
	}
}

// holds evaluates the node at a point, in plain fractions.
func holds(n *Node, point []*big.Rat) bool {
	values := slices.Clone(point)
	ok := !slices.ContainsFunc(point, func(x *big.Rat) bool { return mul(x, x).Cmp(whole(1)) > 0 })
	for _, neuron := range tiny.Neurons(n.Net) {
		z := fromFloat(neuron.Bias)
		for v, w := range neuron.Weights {
			z.Add(z, mul(fromFloat(w), values[v]))
		}
		if neuron.Layer.Kind == network.ReLU {
			ok = ok && (n.Lo[neuron.Value] < 0 || z.Sign() >= 0) && (n.Hi[neuron.Value] > 0 || z.Sign() <= 0)
			if z.Sign() < 0 {
				z = new(big.Rat)
			}
		}
		values = append(values, z)
	}
	for i, row := range n.Region.Rows {
		sign := add(values[n.Net.Outputs[i]], row.Const.Rat()).Sign()
		ok = ok && (sign < 0 || sign == 0 && !row.Strict)
	}
	return ok
}

// randomLeaf fixes the phases that some point has, and perhaps flips one. Coarse
// weights are small whole numbers, which make many ties.
func randomLeaf(rng *rand.Rand, shape tiny.Shape, coarse, flip bool) *Node {
	n := newNode(tiny.Random(rng, shape))
	for _, layer := range n.Net.Layers {
		for _, v := range [][]float64{layer.Blocks[0].Weights, layer.Blocks[0].Bias} {
			for i := 0; coarse && i < len(v); i++ {
				v[i] = math.Round(v[i])
			}
		}
	}
	x := make([]float64, shape.Inputs)
	for i := range x {
		x[i] = 2*rng.Float64() - 1
	}
	values, hidden := tiny.Eval(tiny.Neurons(n.Net), x), n.Net.Values()-shape.Inputs-shape.Outputs
	flipped := shape.Inputs + rng.IntN(hidden)
	for v := shape.Inputs; v < shape.Inputs+hidden; v++ {
		if (values[v] > 0) != (flip && v == flipped) {
			n.Lo[v] = 0
		} else {
			n.Hi[v] = 0
		}
	}
	for i := range n.Region.Rows {
		n.Region.Rows[i].Strict = rng.IntN(2) == 0
	}
	return n
}

func TestDecideAgreesWithFloatingPoint(t *testing.T) {
	seen := map[[2]bool]int{}
	for seed := range uint64(1000) {
		rng := rand.New(rand.NewPCG(seed, 0))
		shape := tiny.Shape{Inputs: 1 + rng.IntN(5), Widths: []int{5, 4}, Outputs: 1 + rng.IntN(3), Residual: seed%3 == 0}
		n := randomLeaf(rng, shape, seed%2 == 0, rng.IntN(3) == 0)
		d, err := Decide(t.Context(), n)
		if err != nil || (d.Point == nil) == (d.Dual == nil) || d.Point != nil && !holds(n, d.Point) {
			t.Fatalf("seed %d: %v, %v", seed, d, err)
		}
		rootLo, rootHi := tiny.Intervals(n.Net, 1)
		lo, hi := slices.Clone(rootLo), slices.Clone(rootHi)
		for v := range lo {
			lo[v], hi[v] = max(lo[v], n.Lo[v]), min(hi[v], n.Hi[v])
		}
		s := lp.NewRelaxation(n.Net, rootLo, rootHi).Solve(lo, hi, n.Rows, lp.Limits{Cutoff: math.Inf(1)})
		tie := math.Abs(s.Bound) < 1e-9
		if crossed := !slices.EqualFunc(lo, hi, func(a, b float64) bool { return a <= b }); !crossed && (s.Status == lp.Failed || !tie && (s.Bound > 0) != (d.Dual != nil)) {
			t.Fatalf("seed %d: %v, but the least margin is %g", seed, d, s.Bound)
		}
		seen[[2]bool{tie, d.Dual != nil}]++
	}
	for _, tie := range []bool{false, true} {
		if seen[[2]bool{tie, false}] < 20 || seen[[2]bool{tie, true}] < 20 {
			t.Errorf("some outcome is rare: %v", seen)
		}
	}
}

func TestDecideFindsTheMiddleOfABand(t *testing.T) {
	net := &network.Net{Inputs: 1}
	tiny.Append(net, network.ReLU, []float64{1, 0})
	tiny.Append(net, network.Linear, []float64{0, 1, 0}, []float64{0, -1, 0})
	n := newNode(net)
	n.Lo[1], n.Region.Rows[0].Const, n.Region.Rows[1].Const = 0, decimal("-0.2501"), decimal("0.25")
	if d, err := Decide(t.Context(), n); err != nil || !slices.Equal(d.Floats(), []float64{0.25005}) {
		t.Errorf("%v, %v", d, err)
	}
}

func BenchmarkDecide(b *testing.B) {
	for name, shape := range map[string]tiny.Shape{
		"5-6x50":   {Inputs: 5, Widths: []int{50, 50, 50, 50, 50, 50}, Outputs: 4},
		"30-128":   {Inputs: 30, Widths: []int{128}, Outputs: 1},
		"784-2x64": {Inputs: 784, Widths: []int{64, 64}, Outputs: 1},
	} {
		b.Run(name, func(b *testing.B) {
			n := randomLeaf(rand.New(rand.NewPCG(1, 1)), shape, false, false)
			var err error
			for b.Loop() {
				_, err = Decide(b.Context(), n)
			}
			b.Log(err)
		})
	}
}
