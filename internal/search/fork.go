package search

import (
	"math"
	"math/bits"

	"holdfast/internal/bound"
	"holdfast/internal/network"
)

// maxOptions is the most neurons that are tried for one split.
const maxOptions = 16

// A fork is an open node with the neurons that it may be split on, the best first.
type fork struct {
	node *Node
	// target is the bound that would close the node, and slack what rounding costs it.
	target, slack float64
	options       *[maxOptions]option
	count         int
	// estimated is set if a device ran the trials, so that their bounds prove nothing.
	estimated bool
}

type option struct {
	halves [2]bound.Split
	// bounds are the halves' from a trial, or else −Inf.
	bounds [2]float64
	score  float32
}

// order returns the sides with the more promising half first.
func (o *option) order() [2]int {
	if o.bounds[0] < o.bounds[1] {
		return [2]int{1, 0}
	}
	return [2]int{0, 1}
}

// clearForks empties w.forks, and takes back their options.
func (w *worker) clearForks() { w.forks, w.optioned = w.forks[:0], 0 }

// propose adds a candidate to a fork's options, if it can be split.
func (w *worker) propose(f *fork, c bound.Candidate) {
	below, above, ok := w.batch.Halves(f.node.splits, c)
	if ok {
		if f.options == nil {
			if w.optioned == len(w.options) {
				w.options = append(w.options, new([maxOptions]option))
			}
			f.options, w.optioned = w.options[w.optioned], w.optioned+1
		}
		f.options[f.count] = option{[2]bound.Split{below, above}, [2]float64{math.Inf(-1), math.Inf(-1)}, c.Score}
		f.count++
	}
}

// nominate gives the fork in each lane its neurons with the highest scores.
func (w *worker) nominate(forks []fork, count int) {
	// Splitting a neuron that costs far less than rounding does cannot help.
	const useful = 0.01
	var best [bound.Lanes]bound.Candidate
	for range count {
		w.batch.Candidates(&best)
		for lane := range forks {
			if f := &forks[lane]; f.node != nil && float64(best[lane].Score) > useful*f.slack {
				w.propose(f, best[lane])
			}
		}
	}
}

// nominateBy makes the open neuron with the highest positive score the fork's only
// option. The node must be posed in w.precise.
func (w *worker) nominateBy(s *Scene, f *fork, score func(layer *network.Layer, value int) float64) {
	p, n := &w.precise, s.Net
	best, most := -1, 0.0
	for i := range n.Layers[:len(n.Layers)-1] {
		layer := &n.Layers[i]
		for v := layer.First; v < layer.First+layer.Size && layer.Kind != network.Linear; v++ {
			if layer.Kind == network.ReLU && (p.Lo[v] >= 0 || p.Hi[v] <= 0) {
				continue
			}
			if x := score(layer, v); x > most {
				best, most = v, x
			}
		}
	}
	if best >= 0 {
		f.count = 0
		w.propose(f, bound.Candidate{Neuron: int32(best - n.Inputs), Lo: float32(p.Lo[best]), Hi: float32(p.Hi[best]), Score: float32(w.cost(best))})
	}
}

// cost estimates what a value's relaxation costs the last float64 pass.
func (w *worker) cost(v int) float64 {
	p := &w.precise
	return math.Abs(p.Coef[v]) * min(math.Abs(p.Lo[v]*p.Hi[v])/(p.Hi[v]-p.Lo[v]), p.Hi[v]-p.Lo[v])
}

func (w *worker) polarity(layer *network.Layer, v int) float64 {
	lo, hi := w.precise.Lo[v], w.precise.Hi[v]
	if layer.Kind == network.Smooth {
		return 0
	}
	return 1 - math.Abs(hi+lo)/(hi-lo)
}

// tryForks bounds both halves of each option with one pass, and moves the option
// with the largest product of gains to the front. The lanes are shared out evenly,
// so few forks need few passes.
func (w *worker) tryForks(forks []fork) {
	var waiting [bound.Lanes]*fork
	rest := waiting[:0]
	for i := range forks {
		if forks[i].count > 1 {
			rest = append(rest, &forks[i])
		}
	}
	for len(rest) > 0 {
		n := len(rest)
		if n > 4 && w.device == nil {
			n = 1 << (bits.Len(uint(n)) - 1)
		}
		w.tryGroup(rest[:n])
		for _, f := range rest[:n] {
			f.promote()
		}
		rest = rest[n:]
	}
}

func (w *worker) tryGroup(forks []*fork) {
	b, halves := &w.batch, 0
	for _, f := range forks {
		halves = max(halves, 2*f.count)
	}
	passes := (halves-1)/(bound.Lanes/len(forks)) + 1
	width := (halves-1)/passes + 1
	b.Begin()
	for _, f := range forks {
		for range width {
			b.Load(bound.Goal{Rows: f.node.Goal.Rows}, f.node.splits, f.node.params, 0)
		}
	}
	visit := func(do func(t *bound.Trial, lane int, o *option, side int)) {
		for pass := range w.trials {
			for lane := range width * len(forks) {
				if f, half := forks[lane/width], pass*width+lane%width; half < 2*f.count {
					do(&w.trials[pass], lane, &f.options[half/2], half%2)
				}
			}
		}
	}
	w.trials = append(w.trials[:0], make([]bound.Trial, passes)...)
	visit(func(t *bound.Trial, lane int, o *option, side int) { t.Splits[lane] = &o.halves[side] })
	if w.device != nil && b.ProposeTrials(w.device, w.trials) {
		for _, f := range forks {
			f.estimated = true
		}
	} else {
		for pass := range w.trials {
			if w.Crew.Stopped() {
				return
			}
			b.Try(&w.trials[pass])
		}
	}
	visit(func(t *bound.Trial, lane int, o *option, side int) { o.bounds[side] = t.Bounds[lane] })
}

// merit is the product of what a trial gained on the two halves.
func (f *fork) merit(o *option) float64 {
	// Later steps gain a share of the score even where the trial did not, and a gain
	// far beyond the gap is worth no more than one that closes it.
	const laterGain, enough = 0.1, 1.5
	product := 1.0
	for _, b := range o.bounds {
		product *= min(max(b-f.node.Bound, 0)+laterGain*float64(o.score), enough*(f.target-f.node.Bound))
	}
	return product
}

func (f *fork) promote() {
	for i := 1; i < f.count; i++ {
		if f.merit(&f.options[i]) > f.merit(&f.options[0]) {
			f.options[0] = f.options[i]
		}
	}
}
