package check

import (
	"math"
	"slices"

	"holdfast/internal/proof"
	"holdfast/internal/query"
)

// An inference is one use of the rule, the Lagrangian bound. It bounds from below
//
//	sign·value + Σ μ_r·row_r
//
// by going backward with a coefficient a on each value. A linear value is replaced
// by its row. For a neuron h = relu(z) and any number λ,
//
//	a·h = (a·relu(z) − λ·z) + λ·z,
//
// where the bracket is at least its minimum over z's interval. What is left in the
// end is linear in the inputs. So no choice of λ can make a bound wrong.
type inference struct {
	// value counts only if sign, which is 1 or −1, is not zero.
	value int32
	sign  float64
	rows  []int32
	// dual, which may be nil, holds μ, and λ for the first neurons of frame.
	dual  *proof.Dual
	frame []int32
	// cuts holds more rows, for the dual's weights.
	cuts [][]term
	// plain chooses λ for the other neurons.
	plain proof.Pass
}

// slope returns λ/a for a neuron with no λ of its own, given the sign of a.
func slope(plain proof.Pass, c *cell, negative bool) float64 {
	switch {
	case plain == proof.Intervals || plain == proof.Substitution && !c.settled:
		return 0
	case negative && !c.settled && c.lo < 0 && c.hi > 0 && c.hi < inf:
		return c.hi / (c.hi - c.lo)
	case c.hi > -c.lo:
		return 1
	}
	return 0
}

// pageBits sets the size of the runs of values that a pass skips at once.
const pageBits = 6

// A pass makes inferences in float64, with a bound on its own error.
type pass struct {
	*gauge
	// coef is all zero between passes, and so is a page of it that is not dirty.
	coef  []float64
	dirty []bool
	// given holds λ where the dual has one, and NaN elsewhere.
	given []float64
	// What backward leaves: the neurons' brackets, the coefficients on the inputs
	// and on one, and a bound on all that those are off by.
	brackets []bracket
	linear   []term
	loss     float64

	active []term
	sums   []float64
	ball   ballBound
}

type term struct {
	value int32
	coef  float64
}

type bracket struct{ a, lambda, lo, hi float64 }

func newPass(g *gauge) *pass {
	n := g.net.values
	return &pass{
		gauge: g, coef: make([]float64, n), dirty: make([]bool, n>>pageBits+1),
		given: slices.Repeat([]float64{math.NaN()}, n),
	}
}

func (p *pass) add(v int32, x float64) {
	p.coef[v] += x
	p.dirty[v>>pageBits] = true
}

// backward does the part of an inference that does not depend on the box.
//
// The coefficient that it computes for a value differs from the true sum of what
// was added to it. Taking the computed one as it is leaves that difference times
// the value. Over all values this is at most Σ |multiplier|·risk, which goes to loss.
func (p *pass) backward(f *inference) {
	p.brackets, p.loss = p.brackets[:0], tiny
	top := len(p.net.layers)
	if f.sign != 0 {
		p.add(f.value, f.sign)
		p.loss += p.net.scatterError() * p.reach[f.value].mag
	}
	if f.dual == nil {
		top = int(p.net.layerOf[f.value]) + 1
	} else {
		p.seed(f)
	}
	for i := top - 1; i >= 0; i-- {
		if l := &p.net.layers[i]; l.args != nil {
			p.relax(l, f.plain)
		} else {
			p.substitute(l)
		}
	}
	p.linear = p.collect(p.linear, 0, p.net.zero()+1)
	clear(p.dirty)
}

// seed adds the clause's rows to the coefficients, and notes the given λ.
func (p *pass) seed(f *inference) {
	var terms int
	var size, doubt float64
	f.eachTerm(p.state, func(weights *proof.Vector, r int, v int32, coef query.Number) {
		mu, mag := weights.Float(r), p.reach[v].mag
		p.add(v, mu*coef.Down)
		size += math.Abs(mu*coef.Down) * mag
		doubt += mu * (coef.Up - coef.Down) * mag
		terms++
	})
	p.loss += (p.net.scatterError()+float64(terms)*unit)*size + doubt*roomy
	for i, v := range f.frame {
		p.given[v], p.dirty[v>>pageBits] = f.dual.Lambda.Float(i), true
	}
}

// eachTerm visits the terms of the cuts, and of the rows that have μ > 0, their constants included.
func (f *inference) eachTerm(s *state, visit func(mu *proof.Vector, r int, v int32, coef query.Number)) {
	for r, row := range f.cuts {
		for _, t := range row {
			visit(&f.dual.Weights, r, t.value, query.Float(t.coef))
		}
	}
	for r, index := range f.rows {
		if !positive(&f.dual.Mu, r) {
			continue
		}
		row := &s.region.Rows[index]
		visit(&f.dual.Mu, r, s.net.one(), row.Const)
		for _, t := range row.Terms {
			if out := int(t.Var) - s.net.inputs; out >= 0 {
				t.Var = s.net.outputs[out]
			}
			visit(&f.dual.Mu, r, t.Var, t.Coef)
		}
	}
}

func positive(v *proof.Vector, i int) bool {
	if len(v.Rat) > 0 {
		return v.Rat[i].Sign() > 0
	}
	return v.Float(i) > 0
}

// page returns the first run of values from v on, short of end, that is dirty.
func (p *pass) page(v, end int32) (from, to int32) {
	for v < end && !p.dirty[v>>pageBits] {
		v = (v>>pageBits + 1) << pageBits
	}
	return v, min((v>>pageBits+1)<<pageBits, end)
}

// collect takes the coefficients that are not zero out of a range of values.
func (p *pass) collect(dst []term, first, end int32) []term {
	dst = slices.Grow(dst[:0], int(end-first))[:end-first]
	n := 0
	for v, to := p.page(first, end); v < end; v, to = p.page(to, end) {
		coef := p.coef[v:to]
		for i, a := range coef {
			dst[n] = term{v + int32(i), a}
			if math.Float64bits(a)<<1 != 0 { // a != 0, in a form that needs no branch
				n++
			}
		}
		clear(coef)
	}
	return dst[:n]
}

// relax goes back through a layer of neurons.
func (p *pass) relax(l *layer, plain proof.Pass) {
	for v, to := p.page(l.first, l.end); v < l.end; v, to = p.page(to, l.end) {
		for ; v < to; v++ {
			a, lambda, arg := p.coef[v], p.given[v], l.args[v-l.first]
			if !math.IsNaN(lambda) {
				p.given[v] = math.NaN()
			} else if a == 0 {
				continue
			} else {
				lambda = a * slope(plain, &p.cells[v], a < 0)
			}
			p.coef[v] = 0
			if lambda != 0 {
				p.add(arg, lambda)
				p.loss += math.Abs(lambda) * p.risk[v]
			}
			// The bracket vanishes for a stable neuron that passes through.
			if lo, hi := p.interval(v, arg); !(lo >= 0 && lambda == a || hi <= 0 && lambda == 0) {
				p.brackets = append(p.brackets, bracket{a, lambda, lo, hi})
			}
		}
	}
}

// substitute goes back through a layer of rows.
func (p *pass) substitute(l *layer) {
	p.active = p.collect(p.active, l.first, l.end)
	var loss float64
	for _, t := range p.active {
		loss += math.Abs(t.coef) * p.risk[t.value]
	}
	p.loss += loss
	if l.starts == nil {
		for rest := p.active; len(rest) > 0; {
			rest = p.multiply(l, rest)
		}
		return
	}
	for _, t := range p.active {
		i := t.value - l.first
		for k := l.starts[i]; k < l.starts[i+1]; k++ {
			p.add(l.cols[k], t.coef*l.weights.mid[k])
		}
	}
}

// multiply substitutes the leading rows of a matrix product that read the same
// values, four at a time, and returns the others.
func (p *pass) multiply(l *layer, rows []term) (rest []term) {
	start := int(rows[0].value-l.first) / l.height * l.height
	cols, at := l.row(start)
	first, n := l.first+int32(start), 0
	for n < len(rows) && int(rows[n].value-first) < l.height {
		n++
	}
	p.sums = slices.Grow(p.sums[:0], len(cols))[:len(cols)]
	sums := p.sums
	clear(sums)
	row := func(i int) (float64, []float64) {
		if i >= n {
			return 0, l.weights.mid[at:]
		}
		return rows[i].coef, l.weights.mid[at+int(rows[i].value-first)*len(cols):]
	}
	for i := 0; i < n; i += 4 {
		a, wa := row(i)
		b, wb := row(i + 1)
		c, wc := row(i + 2)
		d, wd := row(i + 3)
		addRows(sums, a, b, c, d, wa, wb, wc, wd)
	}
	for k, v := range cols {
		p.add(v, sums[k])
	}
	return rows[n:]
}

func addRows(sums []float64, a, b, c, d float64, wa, wb, wc, wd []float64) {
	wa, wb, wc, wd = wa[:len(sums)], wb[:len(sums)], wc[:len(sums)], wd[:len(sums)]
	for k := range sums {
		sums[k] += (a*wa[k] + b*wb[k]) + (c*wc[k] + d*wd[k])
	}
}

// least returns a bound on the objective of the last backward pass, times side,
// which is 1 or −1. The objective is at least estimate − slack, unless that is NaN.
func (p *pass) least(side float64) (estimate, slack float64) {
	var size float64
	add := func(x float64) { estimate, size = estimate+x, size+math.Abs(x) }
	for _, b := range p.brackets {
		add(b.least(side))
	}
	linear := p.linear
	if ball := p.region.Ball; ball != nil {
		var cost float64
		linear, cost = p.ball.share(ball, p.cells, p.linear, side)
		add(-cost)
		for i := range linear {
			linear[i].coef = side * (p.ball.whole[i] - linear[i].coef)
		}
	}
	for _, t := range linear {
		c := &p.cells[t.value]
		add(min(side*t.coef*c.lo, side*t.coef*c.hi))
	}
	// Each term has two roundings of its own.
	return estimate, p.loss*(1+float64(p.net.values+8)*unit) + float64(len(p.brackets)+len(linear)+8)*unit*size
}

// least returns the minimum of side·(a·relu(z) − λ·z), which lies at an end or at the kink.
func (b bracket) least(side float64) float64 {
	at := func(z float64) float64 {
		rate := -b.lambda
		if z > 0 {
			rate += b.a
		}
		if rate == 0 { // even if z is infinite
			return 0
		}
		return side * rate * z
	}
	least := min(at(b.lo), at(b.hi))
	if b.lo < 0 && b.hi > 0 {
		return min(least, 0)
	}
	return least
}
