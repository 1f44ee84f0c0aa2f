package lp

import (
	"math"
	"slices"

	"holdfast/internal/kernel"
)

const (
	// tinyPivot is the least rate at which a variable may enter, and a rate under
	// smallPivot times a passed one is given up for a shorter step.
	tinyPivot, smallPivot = 1e-10, 1e-5
	// agreement is how closely a pivot's row and column must give the same value.
	agreement = 1e-6
)

type outcome uint8

const (
	moved   outcome = iota
	refuted         // the duals hold a ray
	doubted         // the inverse is too inaccurate to go on
)

// A breakpoint is the length of dual step at which a nonbasic variable's reduced
// cost reaches zero. Passing it flips the variable, which takes relief off the
// leaving variable's excess.
type breakpoint struct {
	at, rate, relief float64
	v                int
}

// choose returns the basic variable on the steepest edge, the direction in which it
// must move, and how far. The variable is −1 if all are within their bounds.
func (s *Simplex) choose() (leave int, sign, excess float64) {
	// The loops are written around one branch, which is seldom taken.
	leave, best, x, f := -1, 0.0, s.x, s.f
	for _, j := range s.basic {
		v := &s.vars[j]
		if by := v.outside(x[j]); by*math.Abs(by) > best*v.weight {
			leave, best = int(j), by*by/v.weight
		}
	}
	vars := s.vars[s.n:][:len(s.rows)]
	for i := range s.rows {
		v := &vars[i]
		if by := v.outside(s.rows[i].at(f, x)); by*math.Abs(by) > best*v.weight && v.place < 0 {
			leave, best = s.n+i, by*by/v.weight
		}
	}
	if leave < 0 {
		return leave, 0, 0
	}
	v, value := &s.vars[leave], s.read(leave, motion{x, f})
	return leave, math.Copysign(1, v.lo-value), max(v.lo-value, value-v.hi)
}

// outside is positive if value is further from the bounds than primalSlack.
func (v *variable) outside(value float64) float64 {
	return -min(value-v.lo, v.hi-value) - primalSlack
}

// step moves the variable leave onto its bound and out of the basis.
func (s *Simplex) step(leave int, sign, excess float64) outcome {
	s.rates(leave)
	clear(s.alpha)
	if leave >= s.n {
		r := &s.rows[leave-s.n]
		s.forms[r.Form].addTo(s.alpha, r.Scale)
		s.alpha[r.Col] += r.Weight
	}
	s.subtractTight(s.alpha, s.rho)
	if s.findBreakpoints(sign) < excess-primalSlack || len(s.breaks) == 0 {
		return s.refute(leave, sign)
	}
	enter, passed := s.ratioTest(excess)

	s.traceEdge(enter.v)
	pivot := s.read(leave, s.edge)
	if !(math.Abs(pivot*sign*s.vars[enter.v].way-enter.rate) <= agreement*enter.rate) {
		return doubted
	}
	s.flip(passed, enter)
	s.vars[leave].way = sign
	length := (s.vars[leave].bound() - s.read(leave, motion{s.x, s.f})) / pivot
	kernel.Axpy(s.x, s.edge.x, length)
	kernel.Axpy(s.f, s.edge.f, length)
	s.reweigh(leave, enter.v, pivot)

	width := s.width()
	kernel.Axpy(s.d, s.alpha, -sign*enter.at)
	kernel.Axpy(s.y[:width], s.rho[:width], -sign*enter.at)
	if leave < s.n {
		s.d[leave] = sign * enter.at
	} else {
		s.y[len(s.tight)] = sign * enter.at
	}
	s.vars[enter.v].way = 0
	s.swap(leave, enter.v, pivot)
	s.steps, s.priced = s.steps+1, false
	if s.idle++; enter.at*excess > dualSlack*primalSlack {
		s.idle = 0
	} else if s.idle >= patience {
		s.perturb()
	}
	return moved
}

func (s *Simplex) read(v int, m motion) float64 {
	if v < s.n {
		return m.x[v]
	}
	return s.rows[v-s.n].at(m.f, m.x)
}

// findBreakpoints lists the variables that can move the leaving one in the
// direction sign, and returns how far they can move it together.
func (s *Simplex) findBreakpoints(sign float64) (relief float64) {
	// Every variable is written down, and only the count depends on a comparison.
	breaks, count := slices.Grow(s.breaks[:0], s.n+1)[:s.n+1], 0
	add := func(index int, v *variable, rate, price float64) {
		b := &breaks[count]
		b.rate = rate * sign * v.way
		b.at, b.relief, b.v = price*v.way, b.rate*(v.hi-v.lo), index
		count += oneIf(b.rate > tinyPivot) & oneIf(v.lo < v.hi)
	}
	vars, alpha, d := s.vars[:s.n], s.alpha[:s.n], s.d[:s.n]
	for j := range vars {
		add(j, &vars[j], alpha[j], d[j])
	}
	for q, i := range s.tight {
		add(s.n+int(i), &s.vars[s.n+int(i)], s.rho[q], s.y[q])
	}
	s.breaks = breaks[:count]
	for i := range s.breaks {
		b := &s.breaks[i]
		b.at, relief = (b.at+math.Abs(b.at))/(2*b.rate), relief+b.relief
	}
	return relief
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// ratioTest goes on through breakpoints while the bound still rises. Of those that
// tie with the last within dualSlack, it takes the largest pivot. It also returns
// the breakpoints that may have been passed.
func (s *Simplex) ratioTest(excess float64) (enter breakpoint, passed []breakpoint) {
	last := partition(s.breaks, excess)
	enter, passed = s.breaks[last], s.breaks[:last]
	at, reach := enter.at, enter.at+dualSlack/enter.rate
	for _, b := range s.breaks[last+1:] {
		if (reach-b.at)*b.rate > dualSlack {
			reach = b.at + dualSlack/b.rate
		}
	}
	for _, b := range s.breaks[last+1:] {
		if b.at <= reach && b.rate > enter.rate {
			enter = b
		}
	}
	largest := 0.0
	for _, b := range passed {
		if b.rate > largest {
			largest = b.rate
		}
		if b.rate > enter.rate && (at-b.at)*b.rate <= dualSlack {
			enter = b
		}
	}
	if enter.rate < smallPivot*largest {
		enter.at = -1
		for _, b := range passed {
			if b.rate >= largest/100 && b.at > enter.at {
				enter = b
			}
		}
	}
	return enter, passed
}

// partition finds the breakpoint at which the reliefs, in order, use up excess. It
// moves the earlier ones before it and the later ones after it, and returns its index.
func partition(b []breakpoint, excess float64) int {
	// Most steps pass few breakpoints, so the first are picked out one by one.
	const picks = 3
	lo, hi := 0, len(b)-1
	for round := 0; lo < hi; round++ {
		cut := lo
		if round < picks {
			least := lo
			for i, at := lo+1, b[lo].at; i <= hi; i++ {
				if b[i].at < at {
					least, at = i, b[i].at
				}
			}
			b[lo], b[least] = b[least], b[lo]
		} else {
			cut = splitAtMiddle(b, lo, hi)
		}
		before := 0.0
		for i := lo; i < cut; i++ {
			before += b[i].relief
		}
		switch {
		case before >= excess && cut > lo:
			hi = cut - 1
		case before+b[cut].relief >= excess || cut == hi:
			return cut
		default:
			excess -= before + b[cut].relief
			lo = cut + 1
		}
	}
	return lo
}

// splitAtMiddle is one pass of quickselect. Ties go to either side in turn.
func splitAtMiddle(b []breakpoint, lo, hi int) int {
	middle := (lo + hi) / 2
	b[middle], b[hi] = b[hi], b[middle]
	cut, at := lo, b[hi].at
	for i := lo; i < hi; i++ {
		if b[i].at < at || b[i].at == at && i%2 == 0 {
			b[i], b[cut] = b[cut], b[i]
			cut++
		}
	}
	b[cut], b[hi] = b[hi], b[cut]
	return cut
}

// traceEdge sets edge to the motion as variable v rises by one.
func (s *Simplex) traceEdge(v int) {
	clear(s.edge.x)
	clear(s.edge.f)
	if v >= s.n {
		q := int(s.vars[v].place)
		for p, j := range s.basic {
			s.shift(s.edge, int(j), s.inverse.data[p*s.inverse.stride+q])
		}
		return
	}
	s.shift(s.edge, v, 1)
	for q, i := range s.tight {
		s.gap[q] = -s.rows[i].at(s.edge.f, s.edge.x)
	}
	clear(s.gap[len(s.tight):s.width()])
	s.follow(s.edge, s.gap)
}

// flip moves the variables that the step has passed to their other bounds.
func (s *Simplex) flip(passed []breakpoint, enter breakpoint) {
	point, flipped := motion{s.x, s.f}, false
	for _, b := range passed {
		if (enter.at-b.at)*b.rate <= dualSlack {
			continue
		}
		v := &s.vars[b.v]
		v.way, flipped = -v.way, true
		if b.v < s.n {
			s.shift(point, b.v, v.bound()-s.x[b.v])
		}
	}
	if flipped {
		s.measureGaps()
		s.follow(point, s.gap)
	}
}

// reweigh is the update of the steepest-edge weights by Forrest and Goldfarb.
func (s *Simplex) reweigh(leave, enter int, pivot float64) {
	const leastWeight = 1e-4
	rho := s.rho[:s.width()]
	weight := kernel.Dot(rho, rho)
	if leave >= s.n {
		weight++
	}
	clear(s.turn.x)
	clear(s.turn.f)
	s.follow(s.turn, rho)
	square, cross := weight/(pivot*pivot), -2/pivot
	update := func(v *variable, rate, turn, least float64) {
		if v.weight += rate * (rate*square + cross*turn); !(v.weight > least) {
			v.weight = least
		}
	}
	for _, j := range s.basic {
		update(&s.vars[j], s.edge.x[j], s.turn.x[j], leastWeight)
	}
	// Tight rows are not worth a branch: their weights are set anew when they enter.
	vars, edge, turn := s.vars[s.n:][:len(s.rows)], s.edge, s.turn
	for i := range s.rows {
		r := &s.rows[i]
		update(&vars[i], r.at(edge.f, edge.x), r.at(turn.f, turn.x), 0.5)
	}
	s.vars[enter].weight = max(square, leastWeight)
}

// refute checks that the leaving variable cannot reach its bound whatever the others
// do, without trusting the inverse, and records the ray.
func (s *Simplex) refute(leave int, sign float64) outcome {
	least := func(v *variable, c float64) float64 { return min(c*v.lo, c*v.hi) }
	bound := 0.0
	for j := range s.n {
		bound += least(&s.vars[j], -sign*s.alpha[j])
	}
	for q, i := range s.tight {
		bound += least(&s.vars[s.n+int(i)], -sign*s.rho[q])
	}
	if leave >= s.n {
		bound += least(&s.vars[leave], sign)
	}
	if !(bound > 0) {
		return doubted
	}
	for q, i := range s.tight {
		s.setDual(int(i), -sign*s.rho[q])
	}
	if leave >= s.n {
		s.setDual(leave-s.n, sign)
	}
	return refuted
}

// perturb moves the reduced costs away from zero, by amounts that all differ.
func (s *Simplex) perturb() {
	next := func() float64 {
		s.random = s.random*6364136223846793005 + 1442695040888963407
		return jitter * (1 + float64(s.random>>11)*0x1p-53)
	}
	for j := range s.n {
		s.d[j] += s.vars[j].way * next()
	}
	for q, i := range s.tight {
		s.y[q] += s.vars[s.n+int(i)].way * next()
	}
	s.idle = 0
}
