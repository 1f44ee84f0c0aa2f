// Package radius brackets the largest distance within which no input near a sample
// violates a property.
//
// Proving gets steeply harder toward that distance, while attacking stays cheap. So
// the attack finds the upper end first, and one query just below it usually settles
// both. Only while that query resists do easier ones raise the lower end.
package radius

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"holdfast/internal/proof"
	"holdfast/internal/solve"
)

// A Family is one question at every distance.
type Family struct {
	// At returns the query at a distance. It has one region.
	At func(distance float64) (solve.Problem, error)
	// Center is the sample, as the network takes it.
	Center []float64
	// Distance is at least a point's true distance from the sample.
	Distance func(x []float64) float64
	// Margin is negative where the network's own run violates.
	Margin func(x []float64) float64
	// Limit is the largest distance to try.
	Limit float64
	// Head, if not nil, returns the head of a query's proof, so that proofs can be reused.
	Head func(solve.Problem) proof.Head
}

// Options steer a search.
type Options struct {
	solve.Options
	// Precision is the width at which the bracket is good enough.
	Precision float64
	// Grid, if not empty, holds the only distances to ask about, in rising order.
	Grid []float64
	// Cold is plain bisection, with nothing shared between its queries.
	Cold bool
	// Time is about how long the search may take, or zero if there is no limit.
	Time time.Duration
	// Narrowed, if not nil, is shown the result that an end would leave, each time that changes.
	Narrowed func(Result)
}

// A Result is a bracket.
type Result struct {
	// Lower is proved safe, unless it is zero. Point violates within Upper, which is
	// +Inf if there is no such point.
	Lower, Upper float64
	Point        []float64
	// Verdict is Sat once the bracket is narrow, and Unsat if all distances are safe.
	Verdict     solve.Verdict
	Reason      string
	Subproblems int64
}

type search struct {
	Family
	Options
	Result
	ctx context.Context
	err error
}

// Find brackets the distance. If ctx ends first, the bracket is just wider.
func Find(ctx context.Context, f Family, o Options) (Result, error) {
	s := &search{Family: f, Options: o, Result: Result{Upper: math.Inf(1)}, ctx: ctx}
	if len(o.Grid) > 0 {
		s.Limit = o.Grid[len(o.Grid)-1]
	}
	if o.Cold {
		s.bisect()
	} else {
		s.approach()
	}
	return s.result(), s.err
}

func (s *search) result() Result {
	r := s.Result
	switch {
	case s.settled() && r.Point != nil:
		r.Verdict, r.Reason = solve.Sat, ""
	case s.settled():
		r.Verdict, r.Reason = solve.Unsat, ""
	case r.Reason == "":
		r.Verdict = solve.Timeout
	}
	if i, _ := slices.BinarySearch(s.Grid, r.Upper); i < len(s.Grid) {
		r.Upper = s.Grid[i]
	}
	return r
}

func (s *search) publish() {
	if s.Narrowed != nil {
		s.Narrowed(s.result())
	}
}

func (s *search) stopped() bool { return s.err != nil || s.ctx.Err() != nil || s.Crew.Stopped() }

// settled reports whether no distance is left to ask about.
func (s *search) settled() bool {
	_, open := s.between(s.Lower, s.Upper)
	return !open
}

// between returns a distance about midway, and whether any is worth asking.
func (s *search) between(lo, hi float64) (distance float64, ok bool) {
	if len(s.Grid) > 0 {
		inside := s.inside(lo, hi)
		if len(inside) == 0 {
			return 0, false
		}
		return inside[(len(inside)-1)/2], true
	}
	if hi > s.Limit && s.Limit-lo <= s.Precision {
		return s.Limit, lo < s.Limit
	}
	distance = lo/2 + min(hi, s.Limit)/2
	return distance, hi-lo > s.Precision && lo < distance && distance < hi
}

func (s *search) inside(lo, hi float64) []float64 {
	return slices.DeleteFunc(slices.Clone(s.Grid), func(d float64) bool { return d <= lo || d >= hi })
}

// last returns the least distance whose proof would end the search.
func (s *search) last() float64 {
	if inside := s.inside(s.Lower, s.Upper); len(inside) > 0 {
		return inside[len(inside)-1]
	}
	return min(s.Upper-0.999*s.Precision, math.Nextafter(s.Upper, 0), s.Limit)
}

func (s *search) bisect() {
	for ceiling := math.Inf(1); !s.stopped(); {
		distance, ok := s.between(s.Lower, min(s.Upper, ceiling))
		if !ok {
			return
		}
		if p := s.ask(distance, nil, false); p != nil {
			p.Advance(math.MaxInt64)
			if verdict, _ := s.conclude(p); verdict == solve.Unknown {
				ceiling = distance
			}
		}
	}
}

// approach keeps no proof of the query below the upper end. That would slow it by more than the
// proof saves on the few occasions when another such query follows.
func (s *search) approach() {
	const firstAllowance = 10_000_000
	steps := ladder{search: s, allowance: firstAllowance, ceiling: math.Inf(1)}
	defer steps.stop()
	for !s.stopped() && !s.settled() {
		if s.attack(); s.settled() {
			return
		}
		p := s.ask(s.last(), steps.earlier, false)
		if p == nil {
			return
		}
		s.pursue(p, &steps)
		if verdict, _ := s.conclude(p); verdict == solve.Unknown {
			steps.credit = math.MaxInt64
			steps.climb(p.distance)
			return
		}
	}
}

// pursue advances a probe until it is decided or no longer needed. The ladder's share of
// the work is large while the probe's bound is far off, and else grows as the time runs out.
func (s *search) pursue(p *probe, steps *ladder) {
	const least, most, farOff = 0.05, 4, 3
	// A unit of work is about a nanosecond.
	scale, patience := math.Abs(s.Margin(s.Center)), float64(cmp.Or(s.Time, time.Minute))
	for before := int64(0); !p.Advance(1); before = p.Work() {
		share := min(least+float64(p.Work())/patience, most/2)
		if p.Progress().Bound < -farOff*scale {
			share = most
		}
		steps.credit += int64(share*float64(p.Work()-before) + min(share, 1)*float64(p.Due())/2)
		steps.climb(math.Inf(1))
		if s.settled() || p.distance >= s.Upper {
			return
		}
	}
}

// A probe is the query at one distance, under way.
type probe struct {
	*solve.Solver
	problem  solve.Problem
	distance float64
	memory   *proof.Memory
}

// ask returns nil after an error.
func (s *search) ask(distance float64, earlier *proof.File, keep bool) *probe {
	const memoryShare, mostMemory = 16, 256 << 20
	p, o := &probe{distance: distance}, s.Options.Options
	if p.problem, s.err = s.At(distance); s.err != nil {
		return nil
	}
	if !s.Cold {
		o.Warm, o.Guess = earlier, s.Point
	}
	if keep && s.Head != nil {
		limit := int64(mostMemory)
		if o.Memory > 0 {
			limit = min(limit, o.Memory/memoryShare)
		}
		p.memory = proof.NewMemory(s.Head(p.problem), limit)
		o.Proof = p.memory.Writer
	}
	if p.Solver, s.err = solve.Start(s.ctx, p.problem, o); s.err != nil {
		return nil
	}
	return p
}

// conclude ends a probe and takes in what it found. It returns the proof, if one was
// kept and may yet be of use.
func (s *search) conclude(p *probe) (solve.Verdict, *proof.File) {
	r := p.End()
	s.Subproblems += r.Subproblems
	switch r.Verdict {
	case solve.Unsat:
		s.Lower = max(s.Lower, p.distance)
	case solve.Sat:
		if s.Cold {
			s.Upper, s.Point = p.distance, r.Point
		} else {
			s.accept(r.Point, p.distance)
		}
	case solve.Unknown:
		s.Reason = r.Reason
	default:
	}
	s.publish()
	if s.settled() || p.memory == nil || s.stopped() {
		return r.Verdict, nil
	}
	return r.Verdict, p.memory.Finish(proof.End{})
}

// A ladder raises the lower end by bisection, and gives up on a rung that takes more
// than its allowance. Each rung starts from the proof of the last.
type ladder struct {
	*search
	rung    *probe
	earlier *proof.File
	// credit is the work that the ladder is owed.
	allowance, credit int64
	// ceiling is the lowest distance that was too hard for this allowance.
	ceiling float64
}

// climb uses up its credit, on distances below top.
func (l *ladder) climb(top float64) {
	const patience = 4
	for l.credit > l.allowance/2 && !l.stopped() {
		if l.rung == nil {
			distance, ok := l.between(l.Lower, min(l.ceiling, top, l.Upper))
			if !ok && l.ceiling >= min(top, l.Upper) {
				return
			}
			if !ok {
				l.ceiling, l.allowance = math.Inf(1), patience*l.allowance
				continue
			}
			if l.rung = l.ask(distance, l.earlier, true); l.rung == nil {
				return
			}
		}
		before := l.rung.Work()
		done := l.rung.Advance(1)
		if l.credit -= l.rung.Work() - before; !done && l.rung.Work()+l.rung.Due()/2 < l.allowance {
			continue
		}
		verdict, file := l.conclude(l.rung)
		switch verdict {
		case solve.Unsat:
			l.earlier = file
		case solve.Unknown: // no allowance would help
			top = l.rung.distance
		default:
			l.ceiling = l.rung.distance
		}
		if l.rung = nil; verdict == solve.Sat && math.IsInf(top, 1) && !l.NoAttack {
			l.credit = 0 // the attack does better from here
		}
	}
}

func (l *ladder) stop() {
	if l.rung != nil {
		l.conclude(l.rung)
	}
}
