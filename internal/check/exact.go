package check

import (
	"context"
	"math"
	"math/big"

	"holdfast/internal/proof"
	"holdfast/internal/query"
)

// An exactPass makes one inference in rationals, where float64 leaves it undecided.
type exactPass struct {
	*pass
	coef map[int32]*big.Rat
	sum  big.Rat
	// unbounded is set once a term has no finite minimum.
	unbounded bool
}

// exactly returns the bound of an inference, or nil if there is none or ctx ends.
func (p *pass) exactly(ctx context.Context, f *inference) *big.Rat {
	e := &exactPass{pass: p, coef: map[int32]*big.Rat{}}
	if f.sign != 0 {
		e.add(f.value, rat(f.sign))
	}
	f.eachTerm(p.state, func(mu *proof.Vector, r int, v int32, coef query.Number) {
		e.add(v, times(multiplier(mu, r), coef.Rat()))
	})
	given := map[int32]*big.Rat{}
	for i, v := range f.frame {
		given[v] = multiplier(&f.dual.Lambda, i)
		e.add(v, new(big.Rat))
	}
	for v := int32(p.net.values - 1); v > p.net.zero(); v-- {
		switch a, l := e.coef[v], &p.net.layers[p.net.layerOf[v]]; {
		case a == nil:
		case ctx.Err() != nil:
			return nil
		case l.args == nil:
			e.substitute(l, v, a)
		case given[v] != nil:
			e.relax(v, a, given[v])
		default:
			e.relax(v, a, times(a, rat(slope(f.plain, &p.cells[v], a.Sign() < 0))))
		}
	}
	if e.finish(); e.unbounded {
		return nil
	}
	return &e.sum
}

func multiplier(v *proof.Vector, i int) *big.Rat {
	if len(v.Rat) > 0 {
		return v.Rat[i]
	}
	return rat(v.Float(i))
}

func times(a, b *big.Rat) *big.Rat { return new(big.Rat).Mul(a, b) }

// add takes x over.
func (e *exactPass) add(v int32, x *big.Rat) {
	if old := e.coef[v]; old != nil {
		x.Add(x, old)
	}
	e.coef[v] = x
}

// least returns the minimum of rate·z for z from lo to hi, where nil is no bound.
func (e *exactPass) least(rate, lo, hi *big.Rat) *big.Rat {
	if rate.Sign() < 0 {
		lo = hi
	}
	if rate.Sign() == 0 || lo == nil {
		e.unbounded = e.unbounded || rate.Sign() != 0
		return new(big.Rat)
	}
	return times(rate, lo)
}

// allow lowers the sum by |a|·doubt.
func (e *exactPass) allow(a *big.Rat, doubt float64) {
	e.sum.Add(&e.sum, e.least(a, rat(-doubt), rat(doubt)))
}

func (e *exactPass) substitute(l *layer, v int32, a *big.Rat) {
	if a.Sign() == 0 {
		return
	}
	e.allow(a, e.noise[v])
	cols, at := l.row(int(v - l.first))
	for k, col := range cols {
		w := l.weights.exact(at + k)
		if w == nil {
			w = rat(l.weights.mid[at+k])
			e.allow(a, up(l.weights.rad[at+k]*e.reach[col].mag))
		}
		if w.Sign() != 0 {
			e.add(col, times(a, w))
		}
	}
}

// relax adds the minimum of a·relu(z) − λ·z, which is linear in either phase.
func (e *exactPass) relax(v int32, a, lambda *big.Rat) {
	arg := e.net.argument(v)
	e.add(arg, new(big.Rat).Set(lambda))
	lo, hi := e.interval(v, arg)
	var least *big.Rat
	if lo < 0 {
		least = e.least(new(big.Rat).Neg(lambda), rat(lo), rat(min(hi, 0)))
	}
	if lo >= 0 || hi > 0 {
		if on := e.least(new(big.Rat).Sub(a, lambda), rat(max(lo, 0)), rat(hi)); least == nil || on.Cmp(least) < 0 {
			least = on
		}
	}
	e.sum.Add(&e.sum, least)
}

// finish adds the minimum over the inputs, within the region's exact sides.
func (e *exactPass) finish() {
	if ball := e.region.Ball; ball != nil {
		e.leanOn(ball)
	}
	for v := range e.net.zero() + 1 {
		a, c := e.coef[v], &e.cells[v]
		if a == nil {
			continue
		}
		lo, hi := query.Float(c.lo), query.Float(c.hi)
		if int(v) < e.net.inputs {
			if side := e.region.Lo[v]; side.Cmp(lo) > 0 {
				lo = side
			}
			if side := e.region.Hi[v]; side.Cmp(hi) < 0 {
				hi = side
			}
		}
		e.sum.Add(&e.sum, e.least(a, lo.Rat(), hi.Rat()))
	}
}

// leanOn moves the ball's share of the inputs' coefficients into the sum.
func (e *exactPass) leanOn(ball *query.Ball) {
	var g []term
	for v := range e.net.one() {
		if a := e.coef[v]; a != nil {
			coef, _ := a.Float64()
			g = append(g, term{v, coef})
		}
	}
	y, cost := e.ball.share(ball, e.cells, g, 1)
	if math.IsNaN(cost - cost) {
		return
	}
	// The box alone keeps ties that the ball's rounding would lose.
	if len(y) == 0 || e.ball.price(ball) == leastPrice {
		return
	}
	e.sum.Sub(&e.sum, rat(cost))
	for _, t := range y {
		e.add(t.value, rat(-t.coef))
	}
}
