package lp

import (
	"math"

	"holdfast/internal/kernel"
)

const (
	// A value may pass its bound by primalSlack, and a reduced cost may have the
	// wrong sign by dualSlack.
	primalSlack, dualSlack = 1e-10, 1e-11
	// drift is the residual at which an updated inverse is computed afresh.
	drift = 1e-9
	// maxAge is the most updates that an inverse gets, however small its residuals.
	maxAge = 2000
	// After patience steps that gain nothing, the reduced costs are moved apart by
	// about jitter until the next refresh, which breaks cycles.
	patience, jitter = 25, 1e-8
	// pollEvery is the number of operations between two calls of Limits.Stop.
	pollEvery = 1 << 20
)

// Status says how a solve ended.
type Status uint8

// The ends of a solve. The multipliers give a bound after Optimal and CutOff, and
// a weaker one after Stopped.
const (
	Optimal    Status = iota
	CutOff            // the bound has passed Limits.Cutoff; the point need not be feasible
	Infeasible        // the multipliers are a ray
	Stopped           // by Limits.Steps or Limits.Stop
	Failed            // by rounding, or by data that are not finite; there is no result
)

// Limits end a solve early.
type Limits struct {
	// Cutoff is the bound that is good enough. Use +Inf for the optimum.
	Cutoff float64
	// Steps caps the pivots. Zero means a cap that only a fault would reach.
	Steps int
	// Stop, if not nil, is asked about once a millisecond or more often.
	Stop func() bool
}

// A motion holds the rates of the columns and of the forms along some direction.
type motion struct{ x, f []float64 }

// work is the scratch space of a solve.
type work struct {
	// The leaving variable is rho·(tight rows) + alpha·(nonbasic columns).
	rho, alpha []float64
	gap        []float64
	// edge follows the entering variable, and turn moves the tight rows by rho.
	edge, turn       motion
	breaks           []breakpoint
	lines, positions []int32

	stop   func() bool
	effort int
	idle   int
	random uint64
}

func (s *Simplex) stopped(effort int) bool {
	if s.effort += effort; s.effort < pollEvery || s.stop == nil {
		return false
	}
	s.effort = 0
	return s.stop()
}

// Solve runs the dual simplex method from the present basis.
func (s *Simplex) Solve(l Limits) Status {
	if l.Steps == 0 {
		l.Steps = 1000 + 20*len(s.vars)
	}
	s.stop, s.steps = l.Stop, 0
	clear(s.dual)
	if !s.box() {
		return Failed
	}
	status := s.run(l)
	switch {
	case status == Failed:
		s.Restore(&Basis{})
	case status != Infeasible && !s.stale:
		for q, i := range s.tight {
			s.setDual(int(i), s.y[q])
		}
	}
	return status
}

// run alternates between a refresh and steps, and believes an outcome only if it
// is seen straight after a refresh, or is a ray that has been checked.
func (s *Simplex) run(l Limits) Status {
	for {
		if status, ok := s.refresh(); !ok {
			return status
		}
		for fresh := true; ; fresh = false {
			leave, sign, excess := s.choose()
			status := Stopped
			switch {
			case leave < 0:
				status = Optimal
			case s.Objective() > l.Cutoff:
				status = CutOff
			case s.steps >= l.Steps:
			case s.stopped((len(s.tight) + 8) * (len(s.vars) + len(s.tight))):
				return Stopped
			default:
				switch s.step(leave, sign, excess) {
				case moved:
					continue
				case refuted:
					return Infeasible
				}
				if fresh && s.age == 0 {
					return Failed
				}
				s.stale, fresh = true, false
			}
			if fresh {
				return status
			}
			break
		}
	}
}

// box stands in for the rows' infinite bounds with ones that no point of the
// columns' box reaches. It reports whether the bounds make sense.
func (s *Simplex) box() bool {
	reach := 0.0
	for j := range s.n {
		v := &s.vars[j]
		if !(v.lo <= v.hi) {
			return false
		}
		reach = max(reach, -v.lo, v.hi)
	}
	for i := range s.rows {
		v, r := &s.vars[s.n+i], &s.rows[i]
		if v.openLo || v.openHi {
			far := 1 + reach*(math.Abs(r.Scale)*s.forms[r.Form].norm+math.Abs(r.Weight))
			if v.openLo {
				v.lo = min(-far, v.hi)
			}
			if v.openHi {
				v.hi = max(far, v.lo)
			}
		}
		if !(v.lo <= v.hi) {
			return false
		}
	}
	return !math.IsInf(reach, 0)
}

// setDual records a multiplier, unless it leans on a bound that only stands in
// for an infinite one. Leaving such a multiplier out can only raise the bound.
func (s *Simplex) setDual(row int, y float64) {
	if v := &s.vars[s.n+row]; y > 0 && !v.openLo || y < 0 && !v.openHi {
		s.dual[row] = y
	}
}

// refresh computes the prices and the point from the problem's own data, which
// removes what the updates have let in.
func (s *Simplex) refresh() (Status, bool) {
	for {
		if (s.stale || s.age > maxAge) && !s.factor() {
			return Stopped, false
		}
		residual := 0.0
		if !s.priced {
			residual = s.price()
		}
		residual = max(residual, s.locate())
		switch {
		case residual <= drift, s.age == 0 && residual <= 1e3*drift:
			return Optimal, true
		case s.age == 0:
			return Failed, false
		}
		s.stale = true
	}
}

// price computes y and d, refining once if need be, and returns the residual.
func (s *Simplex) price() (residual float64) {
	clear(s.y)
	copy(s.d, s.cost)
	width := s.width()
	for range 2 {
		change := s.gap[:width]
		clear(change)
		for p, j := range s.basic {
			if s.d[j] != 0 {
				kernel.Axpy(change, s.inverse.row(p, width), s.d[j])
			}
		}
		kernel.Axpy(s.y[:width], change, 1)
		s.subtractTight(s.d, change)
		residual = 0
		for _, j := range s.basic {
			residual = max(residual, math.Abs(s.d[j]))
		}
		if residual < dualSlack/100 {
			break
		}
	}
	s.priced = true
	return residual
}

// subtractTight subtracts from dst the tight rows, each times its multiplier.
func (s *Simplex) subtractTight(dst, multipliers []float64) {
	for q, i := range s.tight {
		if m := multipliers[q]; m != 0 {
			r := &s.rows[i]
			s.forms[r.Form].addTo(dst, -m*r.Scale)
			dst[r.Col] -= m * r.Weight
		}
	}
}

// locate puts the nonbasic variables on the bounds that their prices ask for,
// computes the point, and returns the residual.
func (s *Simplex) locate() (residual float64) {
	for q, i := range s.tight {
		v := &s.vars[s.n+int(i)]
		switch y := s.y[q]; {
		case math.Abs(y) > dualSlack:
			v.way = math.Copysign(1, y)
		case v.openLo:
			v.way = -1
		case v.openHi:
			v.way = 1
		}
	}
	for j := range s.n {
		v := &s.vars[j]
		if v.way*s.d[j] < -dualSlack {
			v.way = -v.way
		}
		// A basic column starts inside its box, which also clears a failed solve's NaN.
		if v.way != 0 || !(v.lo <= s.x[j] && s.x[j] <= v.hi) {
			s.x[j] = v.bound()
		}
	}
	for i := range s.forms {
		s.f[i] = s.forms[i].dot(s.x)
	}
	residual = s.measureGaps()
	for try := 0; try < 2 && residual > primalSlack/1000; try++ {
		s.follow(motion{s.x, s.f}, s.gap)
		residual = s.measureGaps()
	}
	return residual
}

// measureGaps sets gap to each tight row's way to its bound, and returns the largest.
func (s *Simplex) measureGaps() (largest float64) {
	for q, i := range s.tight {
		s.gap[q] = s.vars[s.n+int(i)].bound() - s.rows[i].at(s.f, s.x)
		if size := math.Abs(s.gap[q]); !(size <= largest) {
			largest = size
		}
	}
	clear(s.gap[len(s.tight):s.width()])
	return largest
}

// follow adds to m the move of the basic columns that moves the tight rows by gap.
func (s *Simplex) follow(m motion, gap []float64) {
	gap = gap[:s.width()]
	for p, j := range s.basic {
		s.shift(m, int(j), kernel.Dot(s.inverse.row(p, len(gap)), gap))
	}
}

// shift adds to m a move of one column.
func (s *Simplex) shift(m motion, j int, by float64) {
	if by != 0 {
		m.x[j] += by
		kernel.Axpy(m.f, s.columns.row(j, len(m.f)), by)
	}
}
