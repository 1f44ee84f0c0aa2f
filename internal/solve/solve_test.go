package solve

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"holdfast/internal/crew"
	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/tiny"
)

// tinyProblem judges by plain evaluation, which shares nothing with the engine.
func tinyProblem(net *network.Net, regions ...query.Region) Problem {
	neurons := tiny.Neurons(net)
	q := &query.Query{Inputs: net.Inputs, Outputs: len(net.Outputs), Regions: regions}
	return Problem{Net: net, Query: q, Judge: func(region int, x []float64) (Judgement, []float64) {
		r := &regions[region]
		for i := range x {
			if x[i] < r.Lo[i].Down || x[i] > r.Hi[i].Up {
				return Rejected, x
			}
		}
		if tiny.Margin(net, r, tiny.Eval(neurons, x)) < 0 {
			return Confirmed, x
		}
		return Rejected, x
	}}
}

func randomNet(rng *rand.Rand) *network.Net {
	s := tiny.Shape{Inputs: 1 + rng.IntN(3), Outputs: 1 + rng.IntN(3), Residual: rng.IntN(3) == 0}
	for range 1 + rng.IntN(3) {
		s.Widths = append(s.Widths, 2+rng.IntN(5))
	}
	return tiny.Random(rng, s)
}

// withMargin moves all rows alike, so that the region's least margin is the given one.
func withMargin(r *query.Region, least, margin float64) query.Region {
	moved := *r
	moved.Rows = slices.Clone(r.Rows)
	for i := range moved.Rows {
		moved.Rows[i].Const = query.Float(r.Rows[i].Const.Down + margin - least)
	}
	return moved
}

// closeCalls visits random problems whose least margin is near zero, with their answers.
func closeCalls(seeds int, visit func(seed int, p Problem, want Verdict)) {
	for seed := range seeds {
		rng := rand.New(rand.NewPCG(uint64(seed), 7))
		net := randomNet(rng)
		region := tiny.RandomRegion(rng, net)
		least, _ := tiny.Minimum(net, region)
		margin := math.Pow(10, -float64(2+rng.IntN(6)))
		visit(seed, tinyProblem(net, withMargin(region, least, margin)), Unsat)
		visit(seed, tinyProblem(net, withMargin(region, least, -margin)), Sat)
	}
}

func verdict(t *testing.T, p Problem, o Options) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute) // only ends a test that hangs
	defer cancel()
	r, err := Solve(ctx, p, o)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestCompleteEnginesAgreeWithBruteForce(t *testing.T) {
	names := []string{"auto", "reluplex", "planet", "bab-input", "babsb", "milp"}
	for order := range orders {
		names = append(names, order+",fsb,dual")
	}
	for rule := range rules {
		names = append(names, "depth,"+rule+",dual", "lowest,"+rule+",cuts")
	}
	seeds := 120
	if testing.Short() {
		seeds = 8
	}
	closeCalls(seeds, func(seed int, p Problem, want Verdict) {
		for _, name := range names {
			o := Options{Engine: name, NoAttack: seed%3 > 0, Crew: crew.New(1 + seed%2)}
			if r := verdict(t, p, o); r.Verdict != want {
				t.Errorf("seed %d, %s: verdict %d (%s), want %d", seed, name, r.Verdict, r.Reason, want)
			}
		}
	})
}

func TestOneViolatedRegionAmongMany(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	net := tiny.Random(rng, tiny.Shape{Inputs: 2, Widths: []int{6, 5}, Outputs: 2})
	var regions []query.Region
	var last query.Region
	for range 40 {
		region := tiny.RandomRegion(rng, net)
		least, _ := tiny.Minimum(net, region)
		regions, last = append(regions, withMargin(region, least, 1e-4)), withMargin(region, least, -1e-4)
	}
	if r := verdict(t, tinyProblem(net, regions...), Options{Crew: crew.New(2)}); r.Verdict != Unsat {
		t.Errorf("safe regions: verdict %d", r.Verdict)
	}
	if r := verdict(t, tinyProblem(net, append(regions, last)...), Options{Crew: crew.New(2), NoAttack: true}); r.Verdict != Sat {
		t.Errorf("with a violated one: verdict %d", r.Verdict)
	}
}

// hardProblem is far too hard to decide, and has no counterexample that the judge takes.
func hardProblem() Problem {
	net := tiny.Random(rand.New(rand.NewPCG(5, 6)), tiny.Shape{Inputs: 40, Widths: []int{60, 60, 60}, Outputs: 1})
	region := tiny.Region(net, 1, query.Clause{Rows: []int32{0}})
	p := tinyProblem(net, withMargin(region, 0, 8))
	p.Judge = func(_ int, x []float64) (Judgement, []float64) { return Rejected, x }
	return p
}

func TestEndOfContextIsTimeoutWithABound(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var status Status
	go func() {
		for status.Read().Open == 0 {
			time.Sleep(time.Millisecond)
		}
		cancel()
	}()
	r, err := Solve(ctx, hardProblem(), Options{Crew: crew.New(2), Status: &status})
	if err != nil || r.Verdict != Timeout || !(r.Bound < 0 && r.Bound > math.Inf(-1)) {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestMemoryCapIsUnknown(t *testing.T) {
	if r := verdict(t, hardProblem(), Options{Memory: 200 << 10}); r.Verdict != Unknown || r.Reason != "the memory cap was reached" {
		t.Errorf("got %+v", r)
	}
}

func TestOneWorkerRepeats(t *testing.T) {
	net := tiny.Random(rand.New(rand.NewPCG(8, 9)), tiny.Shape{Inputs: 12, Widths: []int{14, 14}, Outputs: 1})
	region := tiny.Region(net, 1, query.Clause{Rows: []int32{0}})
	most := int64(0)
	for margin := -2.0; margin < 12; margin += 0.25 {
		p := tinyProblem(net, withMargin(region, 0, margin))
		a, b := verdict(t, p, Options{}), verdict(t, p, Options{})
		if a.Verdict != b.Verdict || a.Progress != b.Progress || !slices.Equal(a.Point, b.Point) {
			t.Errorf("margin %g: %+v, then %+v", margin, a, b)
		}
		most = max(most, a.Subproblems)
	}
	if most < 20 {
		t.Errorf("no run searched: at most %d subproblems", most)
	}
}

func TestUnknownEngineIsAnError(t *testing.T) {
	for _, name := range []string{"fast", "depth,fsb,best", "depth,fsb"} {
		if _, err := Solve(t.Context(), hardProblem(), Options{Engine: name}); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
