package lp

import (
	"math"
	"math/rand/v2"
	"testing"
)

var optimum = Limits{Cutoff: math.Inf(1)}

// A plain holds a problem as the tests see it, beside the Simplex that solves it.
type plain struct {
	*Simplex
	rng    *rand.Rand
	coarse bool // small whole numbers, which make ties and singular squares
	forms  [][]float64
	bounds [][2]float64 // the columns, then the rows
}

func (p *plain) number() float64 {
	if p.coarse {
		return float64(p.rng.IntN(3) - 1)
	}
	return p.rng.NormFloat64()
}

func (p *plain) newForm() []float64 {
	form, density := make([]float64, p.n), p.rng.Float64()
	for j := range form {
		if p.rng.Float64() < density {
			form[j] = p.number()
		}
	}
	return form
}

func (p *plain) newRow() Row {
	return Row{int32(p.rng.IntN(len(p.forms))), int32(p.rng.IntN(p.n)), p.number(), p.number()}
}

func (p *plain) rebound(v int) {
	lo, hi := p.number()/4-math.Abs(p.number()), math.Abs(p.number())
	lo = min(lo, hi)
	if v < p.n {
		p.BoundCol(v, lo, hi)
	} else {
		switch p.rng.IntN(3) {
		case 0:
			lo = math.Inf(-1)
		case 1:
			hi = math.Inf(1)
		}
		p.BoundRow(v-p.n, lo, hi)
	}
	p.bounds[v] = [2]float64{lo, hi}
}

func (p *plain) grow() {
	p.forms = append(p.forms, p.newForm())
	p.AddForm(p.forms[len(p.forms)-1])
	p.bounds = append(p.bounds, [2]float64{})
	p.rebound(p.n + p.AddRow(p.newRow()))
}

func (p *plain) change(saved *Basis) {
	switch i := p.rng.IntN(len(p.rows)); p.rng.IntN(9) {
	case 0:
		p.grow()
	case 1:
		p.SetRow(i, p.newRow())
	case 2:
		p.forms[i] = p.newForm()
		p.SetForm(int32(i), p.forms[i])
	case 3:
		p.SetCost(p.rng.IntN(p.n), p.number())
	case 4:
		p.Save(saved)
	case 5:
		p.Restore(saved)
	case 6:
		p.FreeRow(i)
		p.bounds[p.n+i] = [2]float64{math.Inf(-1), math.Inf(1)}
	default:
		p.rebound(p.rng.IntN(len(p.bounds)))
	}
}

// audit returns how far the point is outside its bounds, and the duals' bound with
// the cost counted that many times.
func (p *plain) audit(costs float64) (outside, bound float64) {
	reduced := make([]float64, p.n)
	see := func(v int, value, multiplier float64) {
		outside = max(outside, p.bounds[v][0]-value, value-p.bounds[v][1])
		if multiplier != 0 {
			bound += min(multiplier*p.bounds[v][0], multiplier*p.bounds[v][1])
		}
	}
	for i, r := range p.rows {
		y, value := p.Duals()[i], r.Weight*p.Point()[r.Col]
		reduced[r.Col] -= y * r.Weight
		for j, c := range p.forms[r.Form] {
			value += r.Scale * c * p.Point()[j]
			reduced[j] -= y * r.Scale * c
		}
		see(p.n+i, value, y)
	}
	for j, x := range p.Point() {
		see(j, x, costs*p.cost[j]+reduced[j])
	}
	return outside, bound
}

// Each answer proves itself: an optimum by a point and multipliers that agree, and
// infeasibility by its ray.
func TestSimplexAnswersProveThemselves(t *testing.T) {
	seen := map[Status]int{}
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 0))
		p := &plain{Simplex: NewSimplex(1 + rng.IntN(40)), rng: rng, coarse: seed%2 == 0}
		p.bounds = make([][2]float64, p.n)
		for j := range p.n {
			p.rebound(j)
			p.SetCost(j, p.number())
		}
		for range 1 + rng.IntN(50) {
			p.grow()
		}
		var saved Basis
		for round := range 25 {
			limits := []Limits{optimum, optimum, {Cutoff: -5}, {Cutoff: math.Inf(1), Steps: 2}}[rng.IntN(4)]
			status := p.Solve(limits)
			seen[status]++
			outside, bound := p.audit(1)
			ok := bound > p.Objective()-1e-8
			switch status {
			case Optimal:
				ok = ok && outside < 1e-8
			case CutOff:
				ok = ok && p.Objective() > limits.Cutoff
			case Stopped:
				ok = ok && p.Steps() == limits.Steps
			case Infeasible:
				_, bound = p.audit(0)
				ok = bound > 0
			default:
				ok = false
			}
			if !ok {
				t.Fatalf("seed %d, round %d: status %d, objective %g, bound %g, outside by %g", seed, round, status, p.Objective(), bound, outside)
			}
			for range 3 {
				p.change(&saved)
			}
		}
	}
	if min(seen[Optimal], seen[CutOff], seen[Infeasible], seen[Stopped]) < 100 {
		t.Errorf("some outcome is rare: %v", seen)
	}
}
