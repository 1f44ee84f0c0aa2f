package milp

import (
	"bytes"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"holdfast/internal/curve"
	"holdfast/internal/format/mps"
	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/reduce"
	"holdfast/internal/tiny"
)

// A judge is an outside solver, with the pattern of the optimum in what it prints.
type judge struct {
	name    string
	args    []string
	optimum string
}

var judges = []judge{
	{"highs", []string{"model.mps"}, `Status +Optimal\s+Primal bound +(\S+)|status +: Optimal[\s\S]*Objective value +: +(\S+)`},
	{"cbc", []string{"model.mps", "solve"}, `Optimal solution found\s+Objective value: +(\S+)|Optimal objective (\S+)`},
	{"symphony", []string{"-F", "model.mps"}, `Optimal Solution Found[\s\S]*Solution Cost: +(\S+)`},
}

// check has the judge solve a model, and compares its optimum with want.
func (j judge) check(t *testing.T, m *mps.Model, want float64) {
	t.Helper()
	var text bytes.Buffer
	dir := t.TempDir()
	if err := errors.Join(m.Write(&text), os.WriteFile(filepath.Join(dir, "model.mps"), text.Bytes(), 0o600)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.CommandContext(t.Context(), j.name, j.args...)
	cmd.Dir = dir
	out, _ := cmd.CombinedOutput() // a warning also sets the exit status
	got := math.NaN()
	if match := regexp.MustCompile(j.optimum).FindSubmatch(out); match != nil {
		got, _ = strconv.ParseFloat(string(bytes.Join(match[1:], nil)), 64)
	}
	// HiGHS stops at a relative gap of 1e-4.
	if !(math.Abs(got-want) <= 1e-5+1e-4*math.Abs(want)) {
		t.Fatalf("optimum %g, want %g\n%s\n%s", got, want, out, text.Bytes())
	}
}

func eachJudge(t *testing.T, test func(t *testing.T, j judge)) {
	for _, j := range judges {
		t.Run(j.name, func(t *testing.T) {
			if _, err := exec.LookPath(j.name); err != nil {
				t.Skip(j.name, "is not on PATH")
			}
			test(t, j)
		})
	}
}

func encode(net *network.Net, regions ...*query.Region) (*mps.Model, error) {
	e := NewEncoder(len(regions))
	var b reduce.Builder
	for _, region := range regions {
		start := reduce.Start(net, region)
		n, err := b.Reduce(start, start.Min, start.Max)
		if err != nil {
			return nil, err
		}
		if err := e.Add(n); err != nil {
			return nil, err
		}
	}
	return e.Model(), nil
}

// throughIndicators writes a model with its indicators, and reads it back.
func throughIndicators(t *testing.T, m *mps.Model) *mps.Model {
	t.Helper()
	var text bytes.Buffer
	if err := m.Write(&text); err != nil {
		t.Fatal(err)
	}
	m, err := mps.Parse("model.mps", text.Bytes())
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestSolversAgreeWithBruteForce(t *testing.T) {
	eachJudge(t, func(t *testing.T, j judge) {
		for seed := range uint64(30) {
			rng := rand.New(rand.NewPCG(seed, 0))
			net := tiny.Random(rng, tiny.Shape{Inputs: 2 + rng.IntN(2), Widths: []int{5, 4}, Outputs: 3, Residual: seed%2 == 0})
			want, regions := math.Inf(1), make([]*query.Region, 1+seed%3)
			for r := range regions {
				regions[r] = tiny.RandomRegion(rng, net)
				least, _ := tiny.Minimum(net, regions[r])
				want = min(want, least)
			}
			m, err := encode(net, regions...)
			if err != nil {
				t.Fatal(err)
			}
			if seed%2 == 0 {
				m = throughIndicators(t, m)
			}
			if err := m.BigM(); err != nil {
				t.Fatal(err)
			}
			j.check(t, m, want)
		}
	})
}

func TestTrivialQueries(t *testing.T) {
	net := tiny.Random(rand.New(rand.NewPCG(1, 1)), tiny.Shape{Inputs: 2, Widths: []int{3}, Outputs: 1})
	eachJudge(t, func(t *testing.T, j judge) {
		for want, regions := range map[float64][]*query.Region{1: nil, -1: {tiny.Region(net, 1, query.Clause{})}} {
			m, err := encode(net, regions...)
			if err != nil {
				t.Fatal(err)
			}
			j.check(t, m, want)
		}
	})
}

func TestCurvesAreRefused(t *testing.T) {
	net := tiny.Random(rand.New(rand.NewPCG(1, 1)), tiny.Shape{Inputs: 2, Widths: []int{3}, Outputs: 1})
	net.Layers[0].Kind, net.Layers[0].Curve = network.Smooth, curve.Curve{Kind: curve.Tanh}
	if _, err := encode(net, tiny.Region(net, 1, query.Clause{Rows: []int32{0}})); !errors.Is(err, ErrCurved) {
		t.Error(err)
	}
}
