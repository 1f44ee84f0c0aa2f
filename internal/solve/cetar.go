package solve

import (
	"context"
	"math"
	"slices"

	"holdfast/internal/curve"
	"holdfast/internal/network"
	"holdfast/internal/query"
)

// CETAR names the engine that abstracts and refines.
//
// A staircase of width p gives a sigmoid, at each argument z, any value that it takes
// on z's step. All such values are f(z+e) with |e| ≤ p, which the engine takes as an
// error of p in the neuron's row. So it decides every staircase of that width at once.
const CETAR = "cetar"

// firstWidth is the width of every staircase in the first round.
const firstWidth = 1

// A Round is one abstraction that CETAR has decided.
type Round struct {
	// Narrowest and Widest are the range of the neurons' widths.
	Narrowest, Widest float64
	// Spurious violates in the abstraction alone. It is nil in the last round.
	Spurious []float64
}

// An abstraction is a network with a width for each sigmoid and tanh.
type abstraction struct {
	net *network.Net
	// widths is indexed by value, and is zero for all else.
	widths []float64
}

func refine(ctx context.Context, p Problem, o Options) (Result, error) {
	// Steps narrower than this are lost in rounding, so the curve itself takes over.
	const narrowest = 1e-7
	a := abstraction{p.Net, make([]float64, p.Net.Values())}
	for _, l := range p.Net.Layers {
		for i := 0; i < l.Size && l.Kind == network.Smooth && (l.Curve.Kind == curve.Sigmoid || l.Curve.Kind == curve.Tanh); i++ {
			a.widths[l.First+i] = firstWidth
		}
	}
	var rounds []Round
	for subproblems := int64(0); ; {
		abstract := p
		abstract.Net = a.network()
		s, err := Start(ctx, abstract, o)
		if err != nil {
			return Result{}, err
		}
		round, next := a.round(), []float64(nil)
		if round.Widest > 0 {
			s.run.Aim(0, math.Inf(1)) // any point may be a counterexample of the abstraction
			s.run.Judge = func(region int, x []float64) {
				margin, rough, spreads := a.evaluate(&p.Query.Regions[region], x)
				if margin <= narrowest {
					s.judge(region, x)
				}
				s.mu.Lock()
				defer s.mu.Unlock()
				if rough <= 0 && next == nil {
					round.Spurious, next = x, a.narrowed(spreads, margin/(margin-rough))
					s.run.Crew.Stop()
				}
			}
		}
		s.Advance(math.MaxInt64)
		r := s.End()
		if r.Verdict == Sat {
			round.Spurious = nil
		}
		subproblems, rounds = subproblems+r.Subproblems, append(rounds, round)
		if r.Subproblems, r.Rounds = subproblems, rounds; r.Verdict == Sat || r.Verdict == Unsat || round.Widest == 0 || ctx.Err() != nil || s.run.Full.Load() {
			return r, nil
		}
		if next == nil { // the abstraction was too close to call
			next = a.narrowed(a.widths, 0)
		}
		if a.widths = next; a.round().Narrowest < narrowest {
			clear(a.widths)
		}
	}
}

func (a *abstraction) round() Round {
	r := Round{Widest: slices.Max(a.widths)}
	r.Narrowest = r.Widest
	for _, p := range a.widths {
		if p > 0 {
			r.Narrowest = min(r.Narrowest, p)
		}
	}
	return r
}

// network returns the abstraction as a network with errors.
func (a *abstraction) network() *network.Net {
	net := *a.net
	net.Layers = slices.Clone(net.Layers)
	for i := range net.Layers {
		l := &net.Layers[i]
		if l.Size == 0 || a.widths[l.First] == 0 {
			continue
		}
		l.Blocks = slices.Clone(l.Blocks)
		widths := a.widths[l.First:]
		for j := range l.Blocks {
			b := &l.Blocks[j]
			errors := make([]float64, b.Stride())
			copy(errors, b.Err)
			for r, p := range widths[:b.Rows] {
				errors[r] = math.Nextafter(errors[r]+p, math.Inf(1))
			}
			b.Err, widths = errors, widths[b.Rows:]
		}
	}
	return &net
}

// evaluate returns a point's margin, about its least margin in the abstraction, and how
// far each value can spread there.
func (a *abstraction) evaluate(region *query.Region, x []float64) (margin, rough float64, spreads []float64) {
	values, spreads := append(make([]float64, 0, len(a.widths)), x...), make([]float64, len(a.widths))
	for i := range a.net.Layers {
		l := &a.net.Layers[i]
		for _, pair := range l.Factors {
			u, v, du, dv := values[pair[0]], values[pair[1]], spreads[pair[0]], spreads[pair[1]]
			spreads[len(values)], values = math.Abs(u)*dv+math.Abs(v)*du+du*dv, append(values, u*v)
		}
		for _, b := range l.Blocks {
			for r := range b.Rows {
				z, reach := b.Bias[r], a.widths[len(values)]
				for k, col := range b.Cols {
					w := b.Weights[k*b.Stride()+r]
					z, reach = z+w*values[col], reach+math.Abs(w)*spreads[col]
				}
				switch l.Kind {
				case network.ReLU:
					z, reach = max(z, 0), max(z+reach, 0)-max(z, 0)
				case network.Smooth:
					h := l.Curve.At(z)
					z, reach = h, max(math.Abs(l.Curve.At(z+reach)-h), math.Abs(l.Curve.At(z-reach)-h))
				default:
				}
				spreads[len(values)], values = reach, append(values, z)
			}
		}
	}
	least := func(share float64) float64 {
		return query.Clause{Choices: [][]query.Clause{region.Clauses}}.Margin(func(i int32) float64 {
			sum := region.Rows[i].Const.Mid()
			for _, t := range region.Rows[i].Terms {
				v := t.Var
				if int(v) >= a.net.Inputs {
					v = a.net.Outputs[int(v)-a.net.Inputs]
				}
				sum += t.Coef.Mid()*values[v] - share*math.Abs(t.Coef.Mid())*spreads[v]
			}
			return sum
		})
	}
	// The engine charges an error at the slope of a line, which may exceed the curve's.
	const allowance = 1.5
	return least(0), least(allowance), spreads
}

// narrowed returns the widths with those that spread most at a spurious point cut down.
// The point's true margin is the given share of what the abstraction took off it.
func (a *abstraction) narrowed(spreads []float64, share float64) []float64 {
	factor, widest := 1.0/16, 0.0
	if share/2 > factor {
		factor = min(share/2, 0.25)
	}
	for v, p := range a.widths {
		if p > 0 {
			widest = max(widest, spreads[v])
		}
	}
	widths := slices.Clone(a.widths)
	for v := range widths {
		if !(spreads[v] < factor*factor*widest) {
			widths[v] *= factor
		}
	}
	return widths
}
