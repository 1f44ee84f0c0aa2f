package check

import (
	"context"
	"errors"
	"go/parser"
	"go/token"
	"math/big"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/curve"
	"holdfast/internal/graph"
	"holdfast/internal/proof"
	"holdfast/internal/query"
)

// either returns the formula that one of the two outputs is at most its least
// sampled value, less gap.
func either(g *graph.Graph, gap float64) *query.Formula {
	least, f := sampledLeast(g), cube(g, "-0.9", "0.9")
	f.Or(query.Any{{Rows: []query.Row{atMost(2, least[0]-gap)}}, {Rows: []query.Row{atMost(3, least[1]-gap)}}})
	return f
}

// asChoice turns a query's clauses into the alternatives of one.
func asChoice(q *query.Query) *query.Query {
	q.Regions[0].Clauses = []query.Clause{{Choices: [][]query.Clause{q.Regions[0].Clauses}}}
	return q
}

func TestAcceptsRandomProofs(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	var total Report
	proved := 0
	for round := range 200 {
		g, narrow := randomGraph(t, r), round%2 == 1
		f := either(g, 0.1)
		q, done := compile(t, f), false
		if round%3 == 0 {
			q = asChoice(q)
		}
		data := writeProof(t, g, q, narrow, func(p *prover) { done = p.prove(q) })
		report, err := checkBytes(g, f, data, Options{Float32: narrow, Workers: 1 + round%4})
		if !done {
			expect(t, err, "incomplete")
			continue
		}
		if err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
		proved++
		total.Claims, total.Shrinks, total.Leaves = total.Claims+report.Claims, total.Shrinks+report.Shrinks, total.Leaves+report.Leaves
	}
	if proved < 150 || total.Shrinks < 200 || total.Leaves < 600 {
		t.Errorf("only %d proofs, with %+v", proved, total)
	}
}

// Steps that refute a query must not pass for a like one that a sample satisfies.
func TestRefusesProofsOfFalseQueries(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 100 {
		g := randomGraph(t, r)
		wrong := either(g, -1e-4)
		data := writeProof(t, g, compile(t, wrong), false, func(p *prover) { p.prove(compile(t, either(g, 0.05))) })
		_, err := checkBytes(g, wrong, data, Options{Workers: 2})
		expect(t, err, " ")
	}
}

// hard returns a network and a true query whose proof has a tree.
func hard(t testing.TB, seed uint64) (*graph.Graph, *query.Formula) {
	r := rand.New(rand.NewPCG(seed, 4))
	g := mustBuild(t, 2, func(b *graph.Builder, x graph.Tensor) graph.Tensor {
		for range 2 {
			x = b.Relu(b.Dense(x, randomFloats(r, 8*x.Size(), 1), randomFloats(r, 8, 0.3)))
		}
		return b.Dense(x, randomFloats(r, 16, 0.3), make([]float64, 2))
	})
	return g, either(g, 0.3)
}

func TestRefusesEachSpoiltStep(t *testing.T) {
	g, f := hard(t, 1)
	q := asChoice(compile(t, f))
	for kind, words := range map[proof.Kind]string{
		proof.Leaf: "no leaf refutes clause 0 of region 0", proof.Case: "incomplete", proof.Split: "does not refute clause 0",
		proof.Bounds: "overstates the upper bound of neuron", proof.Shrink: "too far",
	} {
		for victim, seen := 0, 1; victim < seen && victim < 40; victim++ {
			seen = 0
			data := writeProof(t, g, q, false, func(p *prover) {
				p.cheat = func(k proof.Kind) bool {
					if k == kind {
						seen++
					}
					return k == kind && seen == victim+1
				}
				p.prove(q)
			})
			_, err := checkBytes(g, f, data, Options{})
			expect(t, err, words)
		}
	}
}

func TestOtherInputs(t *testing.T) {
	g, f := hard(t, 1)
	q := compile(t, f)
	data := writeProof(t, g, q, false, func(p *prover) { p.prove(q) })
	other, _ := hard(t, 2)
	resized := func(lo, hi string) *query.Formula {
		resized := cube(g, lo, hi)
		resized.Ors = f.Ors
		return resized
	}
	linear := func(inputs int) *graph.Graph {
		return mustBuild(t, inputs, func(b *graph.Builder, x graph.Tensor) graph.Tensor {
			return b.Dense(x, make([]float64, 2*inputs), make([]float64, 2))
		})
	}
	for name, c := range map[string]struct {
		g     *graph.Graph
		f     *query.Formula
		words string
	}{
		"the same":          {g, f, ""},
		"a smaller box":     {g, resized("-0.5", "0.9"), ""},
		"a safer threshold": {g, either(g, 0.4), ""},
		"a larger box":      {g, resized("-0.9", "0.900000000000000000000000000001"), "inputs outside its regions"},
		"a nearer one":      {g, either(g, 0.29), "none of its clauses covers"},
		"other weights":     {other, f, "overstates"},
		"other layers":      {linear(2), f, "another network: this one has no neuron"},
		"other inputs":      {linear(3), cube(linear(3), "0", "1"), "another network: it has 2 inputs"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := checkBytes(c.g, c.f, data, Options{})
			expect(t, err, c.words)
		})
	}
}

func rowsOnly(mu ...float32) proof.Dual { return proof.Dual{Mu: proof.Vector{F32: mu}} }

// vee is |x| for x in [−1, 1], with a ReLU after it. Its neurons are relu(x),
// relu(−x) and relu(|x|). Plain passes cannot show that the last is below 2.
func vee(t *testing.T, limit float64, write func(l *proof.Log, root proof.ID, p *prover)) error {
	g := mustBuild(t, 1, func(b *graph.Builder, x graph.Tensor) graph.Tensor {
		return b.Relu(b.Dense(b.Relu(b.Dense(x, []float64{1, -1}, []float64{0, 0})), []float64{1, 1}, []float64{0}))
	})
	f := cube(g, "-1", "1", atMost(1, limit).Negated())
	data := writeProof(t, g, compile(t, f), false, func(p *prover) { write(p.log(), p.log().Root(0), p) })
	_, err := checkBytes(g, f, data, Options{})
	return err
}

func TestLemmas(t *testing.T) {
	for name, c := range map[string]struct {
		bound, claim float64
		whole        bool
		aside        bool
		words        string
	}{
		"right":               {1.25, 1.25, true, false, ""},
		"overstated":          {0.99, 1, true, false, "the lemma at step 3 overstates the upper bound of neuron 0"},
		"claimed beyond":      {1.25, 1.24, true, false, "step 4 overstates the upper bound"},
		"a leaf short":        {1.25, 1.25, false, false, "a leaf is missing from the lemma"},
		"proved in a sibling": {1.25, 1.25, true, true, "overstates the upper bound"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, vee(t, 1.5, func(l *proof.Log, root proof.ID, p *prover) {
				var tree proof.Tree
				for _, v := range p.neurons[:2] {
					tree.Split(v, 0)
					tree.Leaf(proof.Dual{})
				}
				if c.whole {
					tree.Leaf(proof.Dual{Frame: p.frame, Lambda: proof.Vector{F32: []float32{-1, -1}}})
				}
				parent := root
				if c.aside {
					parent = l.Split(root, 0, 5, false)
				}
				l.Lemma(parent, p.neurons[2], proof.Upper, c.bound, &tree)
				l.Leaf(l.Bounds(root, []proof.Claim{{Value: p.neurons[2], Lo: float32(-inf), Hi: float32(c.claim)}}), 0, rowsOnly(1))
			}), c.words)
		})
	}
}

func TestStructure(t *testing.T) {
	good, bad := rowsOnly(1), rowsOnly(0)
	for name, c := range map[string]struct {
		write func(l *proof.Log, root proof.ID, p *prover)
		words string
	}{
		"no leaf": {func(*proof.Log, proof.ID, *prover) {}, "no leaf refutes clause 0 of region 0 in all of step 2"},
		"an abandoned subtree": {func(l *proof.Log, root proof.ID, p *prover) {
			l.Leaf(l.Split(l.Bounds(root, []proof.Claim{{Value: p.neurons[0], Lo: 7, Hi: 8}}), 0, 0, true), 0, bad)
			l.Leaf(root, 0, good)
		}, ""},
		"a split made twice": {func(l *proof.Log, root proof.ID, _ *prover) {
			l.Leaf(l.Split(root, 0, 0, false), 0, good)
			l.Split(root, 0, 0, true)
			l.Split(root, 0, 0, false)
			l.Leaf(l.Split(root, 0, 0, true), 0, good)
		}, ""},
		"a gap between halves": {func(l *proof.Log, root proof.ID, _ *prover) {
			l.Leaf(l.Split(root, 0, 0, false), 0, good)
			l.Leaf(l.Split(root, 0, 1e-300, true), 0, good)
		}, "incomplete"},
		"halves of two splits": {func(l *proof.Log, root proof.ID, p *prover) {
			l.Leaf(l.Split(root, p.neurons[0], 0, false), 0, good)
			l.Leaf(l.Split(root, p.neurons[1], 0, true), 0, good)
		}, "incomplete"},
		"a half outside the box": {func(l *proof.Log, root proof.ID, _ *prover) {
			l.Leaf(l.Split(root, 0, 2, false), 0, good)
			l.Split(root, 0, 2, true)
		}, ""},
		"an empty half": {func(l *proof.Log, root proof.ID, p *prover) {
			l.Leaf(l.Split(root, p.neurons[0], 2, false), 0, good)
			l.Leaf(l.Split(root, p.neurons[0], 2, true), proof.NoClause, proof.Dual{Frame: p.frame, Lambda: proof.Vector{F32: []float32{-1}}})
		}, ""},
		"falsely empty": {func(l *proof.Log, root proof.ID, _ *prover) { l.Leaf(root, proof.NoClause, proof.Dual{}) }, "does not show its state empty"},
		"crossed claims": {func(l *proof.Log, root proof.ID, p *prover) {
			l.Bounds(root, []proof.Claim{{Value: p.neurons[0], Lo: 2, Hi: 1}})
		}, "overstates the lower"},
		"a crossed box":  {func(l *proof.Log, root proof.ID, _ *prover) { l.Shrink(root, 0, []float64{2}, []float64{1}, bad) }, "too far"},
		"a negative μ":   {func(l *proof.Log, root proof.ID, _ *prover) { l.Leaf(root, 0, rowsOnly(-1)) }, "negative multiplier"},
		"too many μ":     {func(l *proof.Log, root proof.ID, _ *prover) { l.Leaf(root, 0, rowsOnly(1, 1)) }, "more multipliers"},
		"no such neuron": {func(l *proof.Log, root proof.ID, _ *prover) { l.Split(root, 99, 0, true) }, "value 99"},
		"no such frame": {func(l *proof.Log, root proof.ID, _ *prover) {
			l.Leaf(root, 0, proof.Dual{Frame: root, Lambda: good.Mu})
		}, "for a frame"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, vee(t, 3, c.write), c.words) })
	}
}

// A box that was cut for one clause says nothing of another.
func TestShrinkHoldsForOneClause(t *testing.T) {
	g := mustBuild(t, 1, func(b *graph.Builder, x graph.Tensor) graph.Tensor { return b.Scale(x, 2) })
	f := cube(g, "0", "1")
	f.Or(query.Any{{Rows: []query.Row{atMost(1, -1)}}, {Rows: []query.Row{atMost(1, 1.5).Negated()}}})
	data := writeProof(t, g, compile(t, f), false, func(p *prover) {
		cut := p.log().Shrink(p.log().Root(0), 0, []float64{0}, []float64{0.5}, rowsOnly(1))
		p.log().Leaf(cut, 0, rowsOnly(1))
		p.log().Leaf(cut, 1, rowsOnly(1))
	})
	_, err := checkBytes(g, f, data, Options{})
	expect(t, err, "no leaf refutes clause 1")
}

// oneLeaf checks the proof that is a single leaf at the root.
func oneLeaf(t *testing.T, g *graph.Graph, f *query.Formula, d proof.Dual, o Options) error {
	data := writeProof(t, g, compile(t, f), false, func(p *prover) { p.log().Leaf(p.log().Root(0), 0, d) })
	_, err := checkBytes(g, f, data, o)
	return err
}

func TestTies(t *testing.T) {
	g := mustBuild(t, 1, func(b *graph.Builder, x graph.Tensor) graph.Tensor {
		return b.Binary(graph.Div, x, b.Scalar(graph.Float32, 3))
	})
	row := query.Row{Terms: []query.Term{{Var: 1, Coef: query.Float(1)}}, Const: decimal("-0.1")}
	third := proof.Dual{Mu: proof.Vector{Rat: []*big.Rat{big.NewRat(1, 3)}}}
	expect(t, oneLeaf(t, g, cube(g, "0.3", "1", row), third, Options{}), "its bound is 0,")
	expect(t, oneLeaf(t, g, cube(g, "0.3000000000000000000000001", "1", row), rowsOnly(1), Options{}), "")
	row.Strict = true
	expect(t, oneLeaf(t, g, cube(g, "0.3", "1", row), third, Options{}), "")
	expect(t, oneLeaf(t, g, cube(g, "0.3", "1", row), rowsOnly(0), Options{}), "does not refute")
	expect(t, oneLeaf(t, g, cube(g, "0.2999999999999999999999999", "1", row), third, Options{}), "does not refute")
}

func TestFloat32(t *testing.T) {
	for _, detour := range []func(b *graph.Builder, x graph.Tensor) graph.Tensor{
		func(b *graph.Builder, x graph.Tensor) graph.Tensor {
			large := b.Scalar(graph.Float32, 0x1p24)
			return b.Binary(graph.Sub, b.Binary(graph.Add, x, large), large)
		},
		func(b *graph.Builder, x graph.Tensor) graph.Tensor { // the rounding is among constants
			large := b.Scalar(graph.Float32, 0x1p24)
			return b.Binary(graph.Mul, x, b.Binary(graph.Sub, b.Binary(graph.Add, b.Scalar(graph.Float32, 1), large), large))
		},
		func(b *graph.Builder, x graph.Tensor) graph.Tensor { // underflow
			return b.Scale(b.Scale(b.Scale(b.Scale(x, 0x1p-100), 0x1p-100), 0x1p100), 0x1p100)
		},
		func(b *graph.Builder, x graph.Tensor) graph.Tensor { // overflow, to −Inf
			return b.Binary(graph.Sub, x, b.Scale(b.Scale(b.Scale(b.Scale(x, 0x1p100), 0x1p100), 0x1p-110), 0x1p-110))
		},
	} {
		g := mustBuild(t, 1, detour)
		if y := g.Eval([]float64{0.5})[0]; y > 0.1 {
			t.Fatalf("float32 gives %v, which is no violation", y)
		}
		f := cube(g, "0.25", "0.75", atMost(1, 0.1))
		expect(t, oneLeaf(t, g, f, rowsOnly(1), Options{}), "")
		expect(t, oneLeaf(t, g, f, rowsOnly(1), Options{Float32: true}), "does not refute")
	}
}

// The claims of a long step are shared among workers, and none may fall between.
func TestSharesCoverAllClaims(t *testing.T) {
	const n = 1000
	g := mustBuild(t, 1, func(b *graph.Builder, x graph.Tensor) graph.Tensor {
		return b.Reduce(graph.Sum, b.Relu(b.Broadcast(x, []int{n})), []int32{0, n}, 1)
	})
	f := cube(g, "-1", "1", atMost(1, -1))
	data := writeProof(t, g, compile(t, f), false, func(p *prover) { p.prove(compile(t, f)) })
	if report, err := checkBytes(g, f, data, Options{Workers: 3}); err != nil || report.Claims != n {
		t.Errorf("got %+v and %v, want %d claims", report, err, n)
	}
}

func TestStopsWithItsContext(t *testing.T) {
	g, f := hard(t, 1)
	data := writeProof(t, g, compile(t, f), false, func(p *prover) { p.prove(compile(t, f)) })
	file, _ := proof.Open(strings.NewReader(string(data)), int64(len(data)))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Unsat(ctx, g, f, file, Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestProvable(t *testing.T) {
	for _, describe := range []func(b *graph.Builder, x graph.Tensor) graph.Tensor{
		func(b *graph.Builder, x graph.Tensor) graph.Tensor {
			return b.Smooth(curve.Curve{Kind: curve.Sigmoid}, x)
		},
		func(b *graph.Builder, x graph.Tensor) graph.Tensor { return b.Binary(graph.Mul, x, b.Relu(x)) },
		func(b *graph.Builder, x graph.Tensor) graph.Tensor {
			return b.Binary(graph.Div, b.Scalar(graph.Float32, 1), x)
		},
	} {
		if err := Provable(mustBuild(t, 1, describe)); err == nil || !strings.Contains(err.Error(), "piecewise-linear") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSharesNothingWithTheEngine(t *testing.T) {
	names, _ := filepath.Glob("*.go")
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return strings.HasSuffix(name, "_test.go") }) {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			own, ok := strings.CutPrefix(strings.Trim(spec.Path.Value, `"`), "holdfast/internal/")
			if ok && !slices.Contains([]string{"curve", "graph", "proof", "query"}, own) {
				t.Errorf("%s imports %s", name, own)
			}
		}
	}
}
