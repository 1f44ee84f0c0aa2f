package main

import (
	"fmt"
	"log"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"holdfast"
	"holdfast/internal/format/dataset"
	"holdfast/internal/format/onnx"
	"holdfast/internal/format/source"
	"holdfast/internal/train"
)

// hard is the cold time from which a query counts in a comparison.
const hard = 200 * time.Millisecond

var sourceNetworks = []string{"datasets/networks/mnist-net.onnx.gz", "benchmarks/mnistfc/onnx/mnist-net_256x2.onnx.gz", "benchmarks/mnistfc/onnx/mnist-net_256x4.onnx.gz"}

// robustness is violated by an image within eps of a digit that gets another class.
func robustness(s dataset.Sample, eps float64) *holdfast.Property {
	lo, hi, others := make([]float64, len(s.Values)), make([]float64, len(s.Values)), ""
	for i, grey := range s.Values {
		lo[i], hi[i] = max(grey/255-eps, 0), min(grey/255+eps, 1)
	}
	for class := range 10 {
		if class != s.Label {
			others += fmt.Sprintf(" (>= Y_%d Y_%d)", class, s.Label)
		}
	}
	return must(holdfast.ParseProperty("digit.vnnlib", []byte(box(lo, hi, 10)+"(assert (or"+others+"))")))
}

type query struct {
	n *holdfast.Network
	p *holdfast.Property
}

// A tally adds up a target's times, cold and from its source's proof.
type tally struct {
	pairs      int
	cold, warm time.Duration
	open       [2]int
}

func (t *tally) add(o holdfast.Options, from, to query, least time.Duration) {
	cold := must(holdfast.Verify(ctx, to.n, to.p, o))
	if cold.Elapsed < least {
		return
	}
	first := o
	if first.Proof = filepath.Join(*out, "source.proof"); from == to {
		first.Timeout = cold.Elapsed / 2
	}
	must(holdfast.Verify(ctx, from.n, from.p, first))
	o.Warm = first.Proof
	warm := must(holdfast.Verify(ctx, to.n, to.p, o))
	if decided(cold.Verdict) && decided(warm.Verdict) && cold.Verdict != warm.Verdict {
		log.Fatal("the warm and the cold verdict differ")
	}
	t.pairs, t.cold, t.warm = t.pairs+1, t.cold+cold.Elapsed, t.warm+warm.Elapsed
	for side, r := range []*holdfast.Result{cold, warm} {
		t.open[side] += map[bool]int{false: 1}[decided(r.Verdict)]
	}
}

func (t *tally) cells() []any {
	if t.pairs == 0 {
		return []any{0, "", "", ""}
	}
	return []any{t.pairs, took(t.cold, t.open[0]), took(t.warm, t.open[1]), fmt.Sprintf("%.1f×", t.cold.Seconds()/t.warm.Seconds())}
}

// nudged returns a network with every weight changed by up to 0.1%.
func nudged(path string) *holdfast.Network {
	file, random := must(source.Read(path)), rand.New(rand.NewPCG(1, 1))
	weights := train.New(must(onnx.Read(file, nil)))
	for _, t := range weights.Tensors {
		for i := range t.Values {
			t.Values[i] *= 1 + 1e-3*(2*random.Float64()-1)
		}
	}
	return must(holdfast.LoadNetwork(write("nudged.onnx", must(onnx.Rewrite(file, weights.Weights())))))
}

// warm times warm starts after a change of weights, and then the cases of "Exploring
// Solver-Level Warmstarting for Neural Network Verification", around each image's radius.
func warm() {
	header("Weights changed by up to 0.1%", "Queries", "Cold, s", "Warm, s", "Gain")
	for _, benchmark := range []string{"mnistfc", "mnistfc_2022", "oval21", "cifar10_resnet", "sri_resnet_a"} {
		var t tally
		for _, q := range slices.DeleteFunc(expected(benchmark), func(q []string) bool { return q[2] != "unsat" }) {
			p := must(holdfast.LoadProperty(q[1]))
			t.add(holdfast.Options{}, query{must(holdfast.LoadNetwork(q[0])), p}, query{nudged(q[0]), p}, hard)
		}
		row(append([]any{benchmark}, t.cells()...)...)
	}
	digits, cases := images(mnist(10), []int{784}), map[string]*tally{}
	names := []string{"unsat → a larger ε", "sat → a smaller ε", "the nearest unsat → a hard ε", "a time-out halfway → the same query", "another image", "another network"}
	for k, name := range sourceNetworks {
		n, other := network(name), network(sourceNetworks[(k+1)%len(sourceNetworks)])
		for i, a := range radii(n, mnist(len(digits)), false) {
			at := func(eps float64) query { return query{n, robustness(digits[i], min(eps, 1))} }
			between := at((3*a.Lower + min(a.Upper, 1)) / 4)
			for c, pair := range [][2]query{
				{at(0.95 * a.Lower), at(a.Lower)}, {at(1.1 * a.Upper), at(1.01 * a.Upper)}, {at(a.Lower), between}, {between, between},
				{{n, robustness(digits[(i+1)%len(digits)], a.Lower)}, at(a.Lower)}, {{other, at(a.Lower).p}, at(a.Lower)},
			} {
				for _, engine := range []string{"auto", "milp"} {
					if cases[names[c]+engine] == nil {
						cases[names[c]+engine] = new(tally)
					}
					if a.Verdict == holdfast.Timeout || c < 2 || c > 3 {
						// On one core a run repeats, so that a small difference is no chance.
						cases[names[c]+engine].add(holdfast.Options{Engine: engine, Timeout: *timeout, Workers: 1}, pair[0], pair[1], 0)
					}
				}
			}
		}
	}
	header("Source → target", "Queries", "`auto` cold, s", "warm, s", "Gain", "`milp` cold, s", "warm, s", "Gain")
	for _, name := range names {
		row(slices.Concat([]any{name}, cases[name+"auto"].cells(), cases[name+"milp"].cells()[1:])...)
	}
}

func radii(n *holdfast.Network, d holdfast.Data, cold bool) []*holdfast.Answer {
	all := make([]*holdfast.Answer, d.Count)
	o := holdfast.RunOptions{Options: limited(), Scheduler: holdfast.Scheduler{Mode: "par"}, Report: func(a *holdfast.Answer) error {
		all[a.Index] = a
		return nil
	}}
	must(holdfast.Radius(ctx, n, d, holdfast.Radii{Cold: cold}, o))
	return all
}

// radius compares the search for radii with plain bisection, on the samples that take it long.
func radius() {
	header("Network, images", "Decided by both", "Cold, s", "Default, s", "Gain", "Timed out", "Their mean width, cold", "Default")
	data := []holdfast.Data{mnist(300), mnist(1000), mnist(60), cifar(60)}
	for k, name := range append(sourceNetworks, "datasets/networks/cifar_convSmallRELU__PGDK.onnx.gz") {
		d := data[k]
		var both, open tally
		var widths [2]float64
		warm := radii(network(name), d, false)
		for i, c := range radii(network(name), d, true) {
			switch w := warm[i]; {
			case w.Lower > c.Upper || c.Lower > w.Upper:
				log.Fatal("the brackets disagree on sample ", i)
			case c.Verdict == holdfast.Timeout || w.Verdict == holdfast.Timeout:
				open.pairs, widths[0], widths[1] = open.pairs+1, widths[0]+min(c.Upper, 1)-c.Lower, widths[1]+min(w.Upper, 1)-w.Lower
			case c.Elapsed > hard:
				both.pairs, both.cold, both.warm = both.pairs+1, both.cold+c.Elapsed, both.warm+w.Elapsed
			}
		}
		mean := func(sum float64) string { return fmt.Sprintf("%.4f", sum/float64(max(open.pairs, 1))) }
		row(slices.Concat([]any{fmt.Sprint(strings.TrimSuffix(filepath.Base(name), ".onnx.gz"), ", ", d.Count)}, both.cells(), []any{open.pairs, mean(widths[0]), mean(widths[1])})...)
	}
}
