package lp

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"holdfast/internal/curve"
	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/tiny"
)

// A node is a subproblem of a network.
type node struct {
	net     *network.Net
	neurons []tiny.Neuron // with the last layer
	lo, hi  []float64
	clause  []int32
}

func newRoot(net *network.Net, radius float64, clause ...int32) node {
	lo, hi := tiny.Intervals(net, radius)
	return node{net, tiny.Neurons(net), lo, hi, clause}
}

func randomRoot(rng *rand.Rand) node {
	shape := tiny.Shape{Inputs: 1 + rng.IntN(8), Outputs: 3, Residual: rng.IntN(2) == 0}
	for range rng.IntN(4) {
		shape.Widths = append(shape.Widths, 1+rng.IntN(12))
	}
	return newRoot(tiny.Random(rng, shape), 1, 0, 1)
}

func (n node) hidden() []tiny.Neuron { return n.neurons[:len(n.neurons)-len(n.net.Outputs)] }

// child splits or narrows a few ranges, and may ask about another clause.
func (n node) child(rng *rand.Rand) node {
	n.lo, n.hi = slices.Clone(n.lo), slices.Clone(n.hi)
	for range rng.IntN(6) {
		v := rng.IntN(n.net.Inputs + len(n.hidden()))
		at := n.lo[v] + rng.Float64()*(n.hi[v]-n.lo[v])
		if n.lo[v] < 0 && n.hi[v] > 0 && rng.IntN(3) > 0 {
			at = 0
		}
		[2][]float64{n.lo, n.hi}[rng.IntN(2)][v] = at
	}
	if rng.IntN(4) == 0 {
		n.clause = [][]int32{{2}, {1, 0}, {0, 1, 2}}[rng.IntN(3)]
	}
	return n
}

func (n node) solve(r *Relaxation, l Limits) *Solution { return r.Solve(n.lo, n.hi, n.clause, l) }

// proved evaluates the bound that a Solution's documentation promises.
func (n node) proved(s *Solution) (bound float64) {
	a := make([]float64, n.net.Values())
	add := func(row tiny.Neuron, by float64) {
		bound += by * row.Bias
		for v, w := range row.Weights {
			a[v] += by * w
		}
	}
	for k, i := range n.clause {
		add(n.neurons[len(n.hidden())+int(i)], s.Mu[k])
	}
	for _, row := range n.hidden() {
		add(row, s.Lambda[row.Value])
	}
	for _, c := range s.Cuts {
		bound += c.Multiplier * c.Const
		for k, v := range c.Cols {
			a[v] += c.Multiplier * c.Coefs[k]
		}
	}
	for v := range n.net.Inputs {
		bound += min(a[v]*n.lo[v], a[v]*n.hi[v])
	}
	for _, row := range n.hidden() {
		v := row.Value
		if row.Layer.Kind == network.Smooth && a[v] != 0 {
			below, above := row.Layer.Curve.Support(s.Lambda[v]/a[v], n.lo[v], n.hi[v])
			bound += min(a[v]*below, a[v]*above)
			continue
		}
		at := func(z float64) float64 { return a[v]*row.Apply(z) - s.Lambda[v]*z }
		bound += min(at(n.lo[v]), at(n.hi[v]), at(min(max(0, n.lo[v]), n.hi[v])))
	}
	return bound
}

// check holds a Solution to its documentation.
func (n node) check(s *Solution, l Limits) error {
	proved, sum := n.proved(s), 0.0
	for _, mu := range s.Mu {
		sum += mu
	}
	room := 1e-7 * (1 + math.Abs(s.Bound))
	switch {
	case s.Status == Infeasible && proved > 0 && sum == 0:
		return nil
	case s.Status > CutOff, slices.Min(s.Mu) < 0, math.Abs(sum-1) > 1e-12, proved < s.Bound-room,
		s.Status == CutOff && s.Bound <= l.Cutoff:
		return fmt.Errorf("status %d, bound %g, proved %g, mu %v", s.Status, s.Bound, proved, s.Mu)
	case s.Status == CutOff:
		return nil
	}
	worst := math.Inf(-1)
	for _, i := range n.clause {
		worst = max(worst, n.neurons[len(n.hidden())+int(i)].Arg(s.Values))
	}
	if math.Abs(worst-s.Bound) > room {
		return fmt.Errorf("bound %g, but the point gives %g", s.Bound, worst)
	}
	for _, row := range n.hidden() {
		v, z := row.Value, row.Arg(s.Values)
		room := 1e-7 * (1 + math.Abs(n.lo[v]) + math.Abs(n.hi[v]))
		if math.Abs(z-s.Args[v]) > room || z < n.lo[v]-room || z > n.hi[v]+room {
			return fmt.Errorf("value %d: z is %g, given as %g, in [%g, %g]", v, z, s.Args[v], n.lo[v], n.hi[v])
		}
	}
	return nil
}

func TestMultipliersProveTheBound(t *testing.T) {
	curves := []curve.Curve{{Kind: curve.Tanh}, {Kind: curve.Sigmoid}, {Kind: curve.Gelu}, {Kind: curve.Elu, Param: 1}}
	seen := map[Status]int{}
	for seed := range uint64(600) {
		rng := rand.New(rand.NewPCG(seed, 1))
		root := randomRoot(rng)
		if layer := &root.net.Layers[rng.IntN(len(root.net.Layers))]; layer.Kind == network.ReLU && seed%3 == 0 {
			layer.Kind, layer.Curve = []network.Kind{network.Linear, network.Smooth}[rng.IntN(2)], curves[rng.IntN(len(curves))]
		}
		root = newRoot(root.net, []float64{1, 1, 1e-3, 300}[rng.IntN(4)], 0, 1)
		r := NewRelaxation(root.net, root.lo, root.hi).WithCuts(int(seed % 4 / 3 * 2))
		if seed%7 == 0 {
			r.WithoutChords()
		}
		var saved Basis
		n := root
		for round := range 30 {
			l := []Limits{optimum, {}}[rng.IntN(2)]
			s := n.solve(r, l)
			seen[s.Status]++
			if err := n.check(s, l); err != nil {
				t.Fatalf("seed %d, round %d: %v", seed, round, err)
			}
			if round == 0 {
				r.Save(&saved)
			} else if s.Status == Infeasible || round%8 == 0 {
				n = root
				r.Restore(&saved)
			}
			n = n.child(rng)
		}
	}
	if min(seen[Optimal], seen[CutOff], seen[Infeasible]) < 100 {
		t.Errorf("some outcome is rare: %v", seen)
	}
}

// triangles writes the node's relaxation the textbook way, in the LP file format.
func (n node) triangles() string {
	var rows, bounds strings.Builder
	sum := func(row tiny.Neuron) (s string) {
		for v, w := range row.Weights {
			s += fmt.Sprintf(" %+.17g h%d", w, v)
		}
		return s
	}
	for v := range n.net.Inputs {
		fmt.Fprintf(&bounds, "%.17g <= h%d <= %.17g\n", n.lo[v], v, n.hi[v])
	}
	for _, row := range n.hidden() {
		v := row.Value
		lo, hi := n.lo[v], n.hi[v]
		slope := (max(hi, 0) - max(lo, 0)) / (hi - lo)
		fmt.Fprintf(&rows, "%s - z%d = %.17g\nh%d - z%d >= 0\n", sum(row), v, -row.Bias, v, v)
		fmt.Fprintf(&rows, "h%d %+.17g z%d <= %.17g\n", v, -slope, v, max(lo, 0)-slope*lo)
		fmt.Fprintf(&bounds, "%.17g <= z%d <= %.17g\n", lo, v, hi)
	}
	for _, i := range n.clause {
		row := n.neurons[len(n.hidden())+int(i)]
		fmt.Fprintf(&rows, "%s - t <= %.17g\n", sum(row), -row.Bias)
	}
	return "min\nt\nst\n" + rows.String() + "bounds\nt free\n" + bounds.String() + "end\n"
}

func TestRelaxationAgreesWithHiGHS(t *testing.T) {
	if _, err := exec.LookPath("highs"); err != nil {
		t.Skip("highs is not on PATH")
	}
	dir := t.TempDir()
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 2))
		n := randomRoot(rng)
		r := NewRelaxation(n.net, n.lo, n.hi)
		n.solve(r, optimum)
		n = n.child(rng).child(rng)
		if err := os.WriteFile(filepath.Join(dir, "node.lp"), []byte(n.triangles()), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := exec.CommandContext(t.Context(), "highs", "node.lp")
		cmd.Dir = dir
		out, _ := cmd.Output() // a warning also sets the exit status
		want := math.NaN()
		if regexp.MustCompile(`status *: Infeasible`).Match(out) {
			want = math.Inf(1)
		} else if m := regexp.MustCompile(`Objective value *: *(\S+)`).FindSubmatch(out); m != nil {
			want, _ = strconv.ParseFloat(string(m[1]), 64)
		}
		if got := n.solve(r, optimum).Bound; got != want && !(math.Abs(got-want) < 1e-6) {
			t.Fatalf("seed %d: bound %g, HiGHS says\n%s", seed, got, out)
		}
	}
}

func TestIdealCutsHoldAndHelp(t *testing.T) {
	helped := 0
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 3))
		n := newRoot(tiny.Random(rng, tiny.Shape{Inputs: 3, Widths: []int{5, 5}, Outputs: 2, Residual: seed%2 == 0}), 1, 0, 1)
		plain := n.solve(NewRelaxation(n.net, n.lo, n.hi), optimum).Bound
		s := n.solve(NewRelaxation(n.net, n.lo, n.hi).WithCuts(5), optimum)
		truth, _ := tiny.Minimum(n.net, tiny.Region(n.net, 1, query.Clause{Rows: n.clause}))
		if s.Bound < plain-1e-9 || s.Bound > truth+1e-9 {
			t.Fatalf("seed %d: %g with cuts, %g without, truth %g", seed, s.Bound, plain, truth)
		}
		if s.Bound > plain+1e-3 {
			helped++
		}
		for _, c := range s.Cuts {
			mason := NewMason(n.net, n.lo, n.hi)
			again := mason.Cut(c.Neuron, func(v int32) float64 {
				if k := slices.Index(c.Cols, v); k >= 0 {
					return -c.Coefs[k]
				}
				return 0
			})
			if !slices.Equal(again.Coefs, c.Coefs) || again.Const != c.Const {
				t.Fatalf("seed %d: %v was made again as %v", seed, c.Cut, again)
			}
			arbitrary := mason.Cut(c.Neuron, func(int32) float64 { return rng.NormFloat64() })
			for range 200 {
				x := make([]float64, 3)
				for j := range x {
					x[j] = min(max(rng.NormFloat64()*2, -1), 1)
				}
				if by := max(c.At(tiny.Eval(n.neurons, x)), arbitrary.At(tiny.Eval(n.neurons, x))); by > 0 {
					t.Fatalf("seed %d: %v cuts off %v by %g", seed, c.Cut, x, by)
				}
			}
		}
	}
	if helped < 40 {
		t.Errorf("cuts raised only %d bounds", helped)
	}
}

func TestBallGivesTheDualNorm(t *testing.T) {
	net := &network.Net{Inputs: 3}
	tiny.Append(net, network.Linear, []float64{1, -4, 2, 0})
	n := newRoot(net, 1, 0)
	// In the ball's units the row is (2, −2, 1), and it is 0.25 at the centre.
	for norm, want := range map[int]float64{1: 0.25 - 0.25*2, 2: 0.25 - 0.25*3} {
		ball := &query.Ball{Norm: norm, Center: []float64{0.25, 0, 0}, Scale: []float64{2, 0.5, 0.5}, Radius: 0.25}
		s := n.solve(NewRelaxation(net, n.lo, n.hi).WithBall(ball), optimum)
		if err := n.check(s, optimum); err != nil || n.proved(s) > want || s.Bound < want-1e-7 {
			t.Errorf("L%d: bound %g, want %g; %v", norm, s.Bound, want, err)
		}
	}
}

func TestUnusualNodes(t *testing.T) {
	root := newRoot(tiny.Random(rand.New(rand.NewPCG(1, 4)), tiny.Shape{Inputs: 4, Widths: []int{6, 6}, Outputs: 1}), 1, 0)
	r := NewRelaxation(root.net, root.lo, root.hi)
	want := root.solve(r, optimum).Bound
	for _, bad := range []float64{math.NaN(), math.Inf(-1), 1e9} {
		n := root
		n.lo = slices.Clone(n.lo)
		n.lo[5] = bad
		if s := n.solve(r, optimum); s.Status != Failed || !math.IsInf(s.Bound, -1) {
			t.Errorf("a lower bound of %g gives status %d and bound %g", bad, s.Status, s.Bound)
		}
	}
	if s := r.Solve(root.lo, root.hi, nil, Limits{}); s.Status != Optimal || !math.IsInf(s.Bound, -1) {
		t.Errorf("the empty clause gives status %d and bound %g", s.Status, s.Bound)
	}
	if got := root.solve(r, optimum).Bound; math.Abs(got-want) > 1e-9 {
		t.Errorf("afterwards the root's bound is %g, want %g", got, want)
	}
}

func TestStopIsHeard(t *testing.T) {
	n := newRoot(tiny.Random(rand.New(rand.NewPCG(1, 5)), tiny.Shape{Inputs: 200, Widths: []int{80, 80}, Outputs: 1}), 1, 0)
	r := NewRelaxation(n.net, n.lo, n.hi)
	if s := n.solve(r, Limits{Cutoff: math.Inf(1), Stop: func() bool { return true }}); s.Status != Stopped || n.proved(s) < s.Bound-1e-6 {
		t.Errorf("status %d, bound %g, proved %g", s.Status, s.Bound, n.proved(s))
	}
	if err := n.check(n.solve(r, optimum), optimum); err != nil {
		t.Error(err)
	}
}

// A diver searches depth first, splitting the ReLU that the point violates most.
type diver struct {
	node
	r            *Relaxation
	bases        []Basis // by depth; nil to go on from the last basis
	nodes, steps int
}

func newDiver(shape tiny.Shape, radius float64) *diver {
	n := newRoot(tiny.Random(rand.New(rand.NewPCG(1, 6)), shape), radius, 0)
	return &diver{node: n, r: NewRelaxation(n.net, n.lo, n.hi)}
}

func (d *diver) dive(depth, budget int) {
	s := d.solve(d.r, optimum)
	d.nodes, d.steps = d.nodes+1, d.steps+s.Steps
	split, gap := -1, 1e-7
	for v := d.net.Inputs; v < d.r.t; v++ {
		if g := s.Values[v] - max(s.Args[v], 0); g > gap {
			split, gap = v, g
		}
	}
	if s.Status != Optimal || split < 0 || depth == 10 {
		return
	}
	if d.bases != nil {
		d.r.Save(&d.bases[depth])
	}
	for _, side := range [2][]float64{d.lo, d.hi} {
		if d.nodes >= budget {
			return
		}
		if d.bases != nil {
			d.r.Restore(&d.bases[depth])
		}
		old := side[split]
		side[split] = 0
		d.dive(depth+1, budget)
		side[split] = old
	}
}

func TestSearchAllocatesNothing(t *testing.T) {
	d := newDiver(tiny.Shape{Inputs: 10, Widths: []int{10, 10}, Outputs: 1}, 1)
	d.bases = make([]Basis, 10)
	search := func() { d.dive(0, d.nodes+100) }
	search()
	if allocs := testing.AllocsPerRun(10, search); allocs > 0 {
		t.Errorf("%g allocations in a search", allocs)
	}
}

// One operation is one node of a search.
func BenchmarkNode(b *testing.B) {
	for _, shape := range []tiny.Shape{{Inputs: 6, Widths: []int{12, 8}}, {Inputs: 30, Widths: []int{60}}, {Inputs: 30, Widths: []int{30, 30}}, {Inputs: 784, Widths: []int{100, 100}}} {
		for _, saved := range []bool{false, true} {
			b.Run(fmt.Sprint(shape.Inputs, shape.Widths, " saved=", saved), func(b *testing.B) {
				shape.Outputs = 1
				d := newDiver(shape, 0.3)
				if saved {
					d.bases = make([]Basis, 10)
				}
				for d.nodes < b.N {
					d.dive(0, b.N)
				}
				b.ReportMetric(float64(d.steps)/float64(d.nodes), "pivots/op")
			})
		}
	}
}

// One operation solves 1,000 rows and 3,500 columns from nothing.
func BenchmarkLargeRoot(b *testing.B) {
	n := newRoot(tiny.Random(rand.New(rand.NewPCG(1, 7)), tiny.Shape{Inputs: 3000, Widths: []int{300, 200}, Outputs: 1}), 0.02, 0)
	for b.Loop() {
		s := n.solve(NewRelaxation(n.net, n.lo, n.hi), optimum)
		if err := n.check(s, optimum); err != nil {
			b.Fatal(err)
		}
		b.ReportMetric(float64(s.Steps), "pivots/op")
	}
}
