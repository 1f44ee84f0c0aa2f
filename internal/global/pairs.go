package global

import (
	"math"
	"math/rand/v2"
	"slices"

	"holdfast/internal/train"
)

// pairs looks for two near inputs whose outputs differ much, by gradient steps on both.
type pairs struct {
	passes [2]*train.Pass
	random *rand.Rand
}

// attack starts from random points of a part, and offers the best pair that it meets.
func (s *solver) attack(worker int, p *part) {
	const starts, steps = 4, 12
	if s.options.NoAttack {
		return
	}
	w, root := &s.workers[worker], s.root.Net
	if w.pairs == nil {
		model := train.New(s.Graph)
		w.pairs = &pairs{[2]*train.Pass{model.NewPass(), model.NewPass()}, rand.New(rand.NewPCG(2, uint64(worker)))}
	}
	a, most, best := w.pairs, 0.0, []float64(nil)
	for start := 0; start < starts && !s.options.Crew.Stopped(); start++ {
		x := root.Point(func(int) float64 { return 0 })
		for i, input := range root.Free {
			x[input] = p.lo[i] + a.random.Float64()*(p.hi[i]-p.lo[i])
		}
		pair, output := slices.Concat(x, x), a.random.IntN(len(s.Net.Outputs))
		for step := 0; step < steps && !s.options.Crew.Stopped(); step++ {
			difference, widest, slopes := a.compare(pair, output)
			if difference > most {
				most, best = difference, slices.Clone(pair)
			}
			if step > 0 {
				output = widest
			}
			s.move(pair, slopes, p, math.Pow(0.7, float64(step)))
		}
	}
	s.mu.Lock()
	better := most > s.Lower*(1+2e-3)
	s.mu.Unlock()
	if better {
		s.accept(best, false)
	}
}

// compare returns by how much the second input's outputs exceed the first's at most, in
// which output, and the gradient of the given output at each input.
func (a *pairs) compare(pair []float64, output int) (difference float64, widest int, slopes [2][]float64) {
	inputs := len(pair) / 2
	first, second := a.passes[0].Forward(pair[:inputs]), a.passes[1].Forward(pair[inputs:])
	for i := range first {
		if second[i]-first[i] > difference {
			difference, widest = second[i]-first[i], i
		}
	}
	seed := make([]float64, len(first))
	seed[output] = 1
	return difference, widest, [2][]float64{a.passes[0].Backward(seed, false), a.passes[1].Backward(seed, false)}
}

// move shifts both inputs to where the slope is steeper, and sets them δ apart along it.
func (s *solver) move(pair []float64, slopes [2][]float64, p *part, size float64) {
	root, inputs := s.root.Net, len(pair)/2
	for i, input := range root.Free {
		first, second := slopes[0][input], slopes[1][input]
		// The pair must still be within δ once it is rounded to float32.
		reach := max(-root.Min[i], root.Max[i])
		apart := min(max(s.Delta[input].Down-0x1p-22*reach, 0), root.Max[i]-root.Min[i])
		middle := pair[input]/2 + pair[inputs+int(input)]/2
		if second != first {
			middle += math.Copysign(size*max(apart/2, (p.hi[i]-p.lo[i])/8), second-first)
		}
		middle = min(max(middle, root.Min[i]+apart/2), root.Max[i]-apart/2)
		half := math.Copysign(apart/2, first+second)
		pair[input], pair[inputs+int(input)] = middle-half, middle+half
	}
}
