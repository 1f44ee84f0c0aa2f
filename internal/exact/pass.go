package exact

import (
	"math"
	"math/big"
	"slices"

	"holdfast/internal/network"
)

// A pass goes from the last layer to the first, and turns a sum of the clause's rows
// into a constant, coefficients on the inputs, and one term for each value between.
type pass struct {
	*job
	// coefs is indexed by value. One more entry holds the constant.
	coefs *vector
	mu    []*big.Rat
	terms []term
}

// A term is a·h − lambda·z for one value, whose row, if it has one, is given.
type term struct {
	value     int
	layer     *network.Layer
	block     *network.Block
	row       int
	a, lambda *big.Rat
}

// A chooser gives ReLUs their multipliers. It is asked where the coefficient a is not
// zero, and where forced says so.
type chooser struct {
	lambda func(value int, a *big.Rat) *big.Rat
	forced func(value int) bool
}

// backward makes a pass.
func (j *job) backward(mu []*big.Rat, c chooser) (*pass, error) {
	constant := j.Net.Values()
	p := &pass{job: j, coefs: newVector(constant + 1), mu: mu}
	for k, weight := range mu {
		if weight.Sign() == 0 {
			continue
		}
		row := &j.Region.Rows[j.Rows[k]]
		p.coefs.add(constant, mul(weight, row.Const.Rat()))
		for _, t := range row.Terms {
			p.coefs.add(j.value(t.Var), mul(weight, t.Coef.Rat()))
		}
	}
	for l := len(j.Net.Layers) - 1; l >= 0; l-- {
		if err := p.through(&j.Net.Layers[l], c); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *pass) through(layer *network.Layer, c chooser) error {
	if layer.Kind == network.Product {
		for v := layer.First; v < layer.First+layer.Size; v++ {
			if !p.coefs.isZero(v) {
				p.terms = append(p.terms, term{value: v, layer: layer, a: p.coefs.at(v), lambda: new(big.Rat)})
			}
		}
		return nil
	}
	v := layer.First - 1
	for b := range layer.Blocks {
		for row := range layer.Blocks[b].Rows {
			if v++; p.coefs.isZero(v) && (layer.Kind != network.ReLU || !c.forced(v)) {
				continue
			}
			t := term{v, layer, &layer.Blocks[b], row, p.coefs.at(v), new(big.Rat)}
			switch layer.Kind {
			case network.Linear:
				t.lambda = t.a
			case network.ReLU:
				t.lambda = c.lambda(v, t.a)
			}
			p.terms = append(p.terms, t)
			if err := p.addRow(&t); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *pass) addRow(t *term) error {
	work := fractionCost(t.a)
	if t.lambda.Sign() != 0 {
		lambda, stride := p.coefs.numerator(t.lambda), t.block.Stride()
		p.coefs.addProduct(p.Net.Values(), lambda, t.block.Bias[t.row])
		for k, col := range t.block.Cols {
			p.coefs.addProduct(int(col), lambda, t.block.Weights[k*stride+t.row])
		}
		work += cost(lambda) * len(t.block.Cols)
	}
	return p.spend(work)
}

// fractionCost is the work of an operation on fractions as long as r.
func fractionCost(r *big.Rat) int {
	words := (r.Num().BitLen() + r.Denom().BitLen()) / 64
	return 16 + 4*words + words*words/16
}

// bound returns the pass's Lagrangian bound, or nil if it is −∞.
func (p *pass) bound() (*big.Rat, error) {
	sum := p.coefs.at(p.Net.Values())
	for input := range p.Net.Inputs {
		if p.coefs.isZero(input) {
			continue
		}
		a := p.coefs.at(input)
		end, hi := p.box(input)
		if a.Sign() < 0 {
			end = hi
		}
		sum.Add(sum, a.Mul(a, end))
		if err := p.spend(2 * fractionCost(sum)); err != nil {
			return nil, err
		}
	}
	for i := range p.terms {
		t := &p.terms[i]
		least, doubt := p.least(t), p.doubt(t)
		if least == nil || doubt == nil {
			return nil, nil
		}
		if least.Sign() != 0 || doubt.Sign() != 0 {
			sum.Add(sum, least.Sub(least, doubt))
			if err := p.spend(2 * fractionCost(sum)); err != nil {
				return nil, err
			}
		}
	}
	return sum, nil
}

// least returns the minimum of a term over its range, or nil for −∞.
func (p *pass) least(t *term) *big.Rat {
	lo, hi := p.Lo[t.value], p.Hi[t.value]
	switch t.layer.Kind {
	case network.Linear:
		return new(big.Rat)
	case network.ReLU:
		off, on := neg(t.lambda), sub(t.a, t.lambda) // the term's slopes
		if hi <= 0 {
			return leastProduct(off, lo, hi)
		}
		if lo >= 0 {
			return leastProduct(on, lo, hi)
		}
		left, right := leastProduct(off, lo, 0), leastProduct(on, 0, hi)
		if left == nil || right != nil && left.Cmp(right) < 0 {
			return left
		}
		return right
	}
	r := p.intervals()[t.value]
	return leastProduct(t.a, r.lo, r.hi)
}

// leastProduct returns the minimum of slope·z over [lo, hi], or nil for −∞.
func leastProduct(slope *big.Rat, lo, hi float64) *big.Rat {
	if slope.Sign() == 0 {
		return new(big.Rat)
	}
	if slope.Sign() < 0 {
		lo = hi
	}
	if end := fromFloat(lo); end != nil {
		return end.Mul(end, slope)
	}
	return nil
}

// doubt returns what the error of a term's row may cost, or nil for ∞.
func (p *pass) doubt(t *term) *big.Rat {
	if t.lambda.Sign() == 0 || isExact(t.layer, t.block, t.row) {
		return new(big.Rat)
	}
	return leastProduct(new(big.Rat).Abs(t.lambda), rowError(t.layer, t.block, t.row, p.intervals()), math.Inf(1))
}

// refutation returns the pass's multipliers if they refute the node, else nil.
func (p *pass) refutation() (*Dual, error) {
	bound, err := p.bound()
	if bound == nil {
		return nil, err
	}
	strict := false
	for k, weight := range p.mu {
		strict = strict || weight.Sign() > 0 && p.Region.Rows[p.Rows[k]].Strict
	}
	if bound.Sign() < 0 || bound.Sign() == 0 && !strict {
		return nil, nil
	}
	slices.SortFunc(p.terms, func(a, b term) int { return a.value - b.value })
	d := &Dual{Mu: p.mu}
	for _, t := range p.terms {
		if t.layer.Kind == network.ReLU {
			d.Values, d.Lambda = append(d.Values, int32(t.value)), append(d.Lambda, t.lambda)
		}
	}
	return d, nil
}

// byPhase is the multiplier that passes through a ReLU that is on, and else stops.
func (j *job) byPhase(value int, a *big.Rat) *big.Rat {
	if j.Lo[value] >= 0 {
		return a
	}
	return new(big.Rat)
}
