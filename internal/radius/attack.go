package radius

import (
	"math"

	"holdfast/internal/solve"
)

// attack lowers the upper end. The least margin is nearly linear in the distance, so
// it finds the deepest point at one distance, goes along the line to it until the
// margin is zero, and does the same again from there.
func (s *search) attack() {
	// The first distance is this share of the limit, and grows by at most that factor.
	const rounds, firstShare, growth = 16, 1.0 / 32, 4
	distance, guess, start := min(s.Upper, s.Limit*firstShare), s.Point, s.Margin(s.Center)
	if s.Point != nil {
		distance = s.Upper
	}
	for round := 0; round < rounds && !s.NoAttack && !s.stopped(); round++ {
		p, err := s.At(distance)
		if s.err = err; err != nil {
			return
		}
		if guess = solve.Deepest(s.ctx, p, guess, s.Options.Options); guess == nil {
			return
		}
		before, margin := s.Upper, s.Margin(guess)
		if margin < 0 {
			s.shorten(p, guess, distance)
		}
		switch {
		case s.Point != nil && !(s.Upper < before-s.Precision/8):
			return
		case s.Point != nil:
			distance, guess = s.Upper, s.Point
		case distance >= s.Limit:
			return
		default:
			distance = min(distance*min(max(1.2*start/math.Abs(start-margin), 1.5), growth), s.Limit)
		}
	}
}

// shorten takes the nearest counterexample on the line from the sample to x, which
// violates, as closely as the precision asks.
func (s *search) shorten(p solve.Problem, x []float64, distance float64) {
	const steps = 16
	at := func(share float64) []float64 {
		point := make([]float64, len(x))
		for i, c := range s.Center {
			point[i] = c + share*(x[i]-c)
		}
		return point
	}
	safe, unsafe := 0.0, 1.0
	for step := 0; step < steps && (unsafe-safe)*distance > s.Precision/64; step++ {
		if middle := safe/2 + unsafe/2; s.Margin(at(middle)) < 0 {
			unsafe = middle
		} else {
			safe = middle
		}
	}
	// A point too near the boundary may fail its replay, here or in another runtime.
	for _, share := range []float64{min(2*unsafe-safe, 1), 1} {
		if judgement, point := p.Judge(0, at(share)); judgement == solve.Confirmed {
			s.accept(point, distance)
			return
		}
	}
}

// accept takes a counterexample that was found within the given distance.
func (s *search) accept(x []float64, within float64) {
	if distance := min(s.Distance(x), within); distance < s.Upper {
		s.Upper, s.Point = distance, x
		s.publish()
	}
}
