package exact

import (
	"context"
	"errors"
	"math"
	"math/big"
	"slices"

	"holdfast/internal/network"
)

// NotLinear is the error of a clause that depends on a neuron which is not linear
// in the node. Value is an open ReLU, or −1 for a curve or a product.
type NotLinear struct{ Value int32 }

func (NotLinear) Error() string { return "the clause depends on a neuron that is not linear here" }

// ErrInexact says that no arithmetic can decide the node.
var ErrInexact = errors.New("the answer lies within the error of the network's own rows")

// A Decision holds a refutation or a point.
type Decision struct {
	Dual *Dual
	// Point satisfies the clause on the rows as stored, with the widest margin that
	// the node allows.
	Point []*big.Rat
}

// Floats returns the floats nearest to the point.
func (d Decision) Floats() []float64 {
	x := make([]float64, len(d.Point))
	for i, r := range d.Point {
		x[i], _ = r.Float64()
	}
	return x
}

// A constraint is linear over the free inputs: constant + coefs·x ≤ 0. It is one of
// the clause's rows, or says that side·z ≤ side·bound for the ReLU value.
type constraint struct {
	coefs       []*big.Rat
	constant    *big.Rat
	value, side int
}

// A leaf is a node as a linear programme. It starts with the clause's rows, and gains
// a ReLU's bound only once a solution has broken it, which few ever do.
type leaf struct {
	*job
	free        []int // the inputs that are columns
	constraints []constraint
}

// Decide decides a node in which the clause is linear, because every ReLU that it
// depends on has Lo ≥ 0 or Hi ≤ 0.
func Decide(ctx context.Context, n *Node) (Decision, error) {
	l := &leaf{job: &job{Node: n, ctx: ctx}}
	if l.isEmpty() {
		return Decision{Dual: &Dual{Mu: zeros(len(n.Rows))}}, nil
	}
	for input := range n.Net.Inputs {
		if lo, hi := l.box(input); lo.Cmp(hi) < 0 {
			l.free = append(l.free, input)
		}
	}
	all, strict := make([]bool, len(n.Rows)), make([]bool, len(n.Rows))
	for k, i := range n.Rows {
		all[k], strict[k] = true, n.Region.Rows[i].Strict
		mu := zeros(len(n.Rows))
		mu[k] = whole(1)
		if err := l.linearize(mu, -1, 0); err != nil {
			return Decision{}, err
		}
	}
	margin, point, multipliers, err := l.minimize(all)
	if err == nil && point != nil && margin.Sign() == 0 {
		// The rows can all be met, but not all with room: the strict ones must have it.
		margin, point, multipliers, err = l.minimize(strict)
	}
	switch {
	case err != nil:
		return Decision{}, err
	case point != nil && margin.Sign() < 0:
		return Decision{Point: point}, nil
	}
	return l.refute(multipliers)
}

func (j *job) isEmpty() bool {
	for input := range j.Net.Inputs {
		if lo, hi := j.box(input); lo.Cmp(hi) > 0 {
			return true
		}
	}
	for l := range j.Net.Layers {
		layer := &j.Net.Layers[l]
		for v := layer.First; layer.Kind == network.ReLU && v < layer.First+layer.Size; v++ {
			if j.Lo[v] > j.Hi[v] {
				return true
			}
		}
	}
	return false
}

// withExtras passes through by phase, and adds to the multipliers of some ReLUs.
func (j *job) withExtras(extras map[int]*big.Rat) chooser {
	return chooser{
		lambda: func(value int, a *big.Rat) *big.Rat {
			if extra := extras[value]; extra != nil {
				return add(j.byPhase(value, a), extra)
			}
			return j.byPhase(value, a)
		},
		forced: func(value int) bool { return extras[value] != nil },
	}
}

// linearize adds the constraint that is a sum of rows or, if side is not zero, the
// bound on that side of a ReLU.
func (l *leaf) linearize(mu []*big.Rat, value, side int) error {
	p, err := l.backward(mu, l.withExtras(map[int]*big.Rat{value: whole(side)}))
	if err != nil {
		return err
	}
	for _, t := range p.terms {
		fixed := t.layer.Kind == network.ReLU && (l.Lo[t.value] >= 0 || l.Hi[t.value] <= 0)
		if t.layer.Kind != network.Linear && !fixed && t.a.Sign() != 0 {
			if t.layer.Kind != network.ReLU {
				return NotLinear{-1}
			}
			return NotLinear{int32(t.value)}
		}
	}
	c := constraint{constant: p.coefs.at(l.Net.Values()), value: value, side: side}
	if side > 0 {
		c.constant.Sub(c.constant, fromFloat(l.Hi[value]))
	} else if side < 0 {
		c.constant.Add(c.constant, fromFloat(l.Lo[value]))
	}
	for input := range l.Net.Inputs {
		a := p.coefs.at(input)
		if lo, hi := l.box(input); lo.Cmp(hi) < 0 {
			c.coefs = append(c.coefs, a)
		} else {
			c.constant.Add(c.constant, a.Mul(a, lo))
		}
	}
	l.constraints = append(l.constraints, c)
	return l.spend(l.Net.Inputs * fractionCost(c.constant))
}

// minimize finds the least margin for which the chosen rows are at most the margin,
// and the other constraints hold. The margin is negative if no row is chosen, and the
// point is nil if it is positive or the others cannot hold.
func (l *leaf) minimize(chosen []bool) (margin *big.Rat, point, multipliers []*big.Rat, err error) {
	t := newTableau(l.job, l.columns(chosen))
	for {
		for k := len(t.basic); k < len(l.constraints); k++ {
			c, share := &l.constraints[k], 0
			if k < len(chosen) && chosen[k] {
				share = -1
			}
			if err := t.constrain(append(slices.Clip(c.coefs), whole(share)), c.constant); err != nil {
				return nil, nil, nil, err
			}
		}
		multipliers, feasible, err := t.solve()
		if !feasible {
			return nil, nil, multipliers, err
		}
		point = slices.Clone(l.boxLo)
		for k, input := range l.free {
			point[input] = t.vars[k].value
		}
		value, side, err := l.broken(point)
		if err != nil || side == 0 {
			return t.vars[len(l.free)].value, point, multipliers, err
		}
		if err := l.linearize(nil, value, side); err != nil {
			return nil, nil, nil, err
		}
	}
}

// columns returns the free inputs, and the margin with a floor that it cannot reach.
func (l *leaf) columns(chosen []bool) (columns []unknown) {
	floor := new(big.Rat)
	first := slices.Index(chosen, true)
	if first >= 0 {
		floor.Set(l.constraints[first].constant)
	}
	for k, input := range l.free {
		lo, hi := l.box(input)
		start := lo
		if first >= 0 {
			coef := l.constraints[first].coefs[k]
			if coef.Sign() < 0 {
				start = hi
			}
			floor.Add(floor, mul(coef, start))
		}
		columns = append(columns, unknown{start, lo, hi})
	}
	floor.Sub(floor, whole(1))
	return append(columns, unknown{value: floor, lo: floor})
}

// broken evaluates the network at a point, up to the first layer in which a ReLU is
// outside its bounds, and returns the one that is furthest out. The side is zero if
// there is none.
func (l *leaf) broken(point []*big.Rat) (value, side int, err error) {
	values := newVector(l.Net.Values() + 1)
	for input, x := range point {
		values.add(input, x)
	}
	one, spare, furthest := values.numerator(whole(1)), l.Net.Values(), exactly()
	for i := 0; i < len(l.Net.Layers) && side == 0; i++ {
		layer := &l.Net.Layers[i]
		if layer.Kind != network.Linear && layer.Kind != network.ReLU {
			continue // left at zero; linearize refuses whatever depends on it
		}
		if err := l.evaluate(layer, values, one); err != nil {
			return 0, 0, err
		}
		for v := layer.First; layer.Kind == network.ReLU && v < layer.First+layer.Size; v++ {
			for k, bound := range [2]float64{l.Lo[v], l.Hi[v]} {
				if math.IsInf(bound, 0) || math.IsNaN(bound) {
					continue
				}
				s := float64(2*k - 1)
				values.parts[spare] = exactly()
				values.addProduct(spare, values.parts[v], s)
				values.addProduct(spare, one, -s*bound)
				if by := values.parts[spare]; by.Cmp(furthest) > 0 {
					furthest, value, side = by, v, int(s)
				}
			}
			if values.parts[v].Sign() < 0 {
				values.parts[v] = exactly()
			}
		}
	}
	return value, side, nil
}

// evaluate sets a layer's values to its rows.
func (j *job) evaluate(layer *network.Layer, values *vector, one *big.Float) error {
	v := layer.First
	for _, b := range layer.Blocks {
		for row := range b.Rows {
			values.parts[v] = exactly()
			values.addProduct(v, one, b.Bias[row])
			for k, col := range b.Cols {
				if !values.isZero(int(col)) {
					values.addProduct(v, values.parts[col], b.Weights[k*b.Stride()+row])
				}
			}
			if err := j.spend(8 + len(b.Cols)*cost(values.parts[v])); err != nil {
				return err
			}
			v++
		}
	}
	return nil
}

// refute turns the programme's multipliers into a pass, which counts the rows' errors
// and does not trust the simplex method.
func (l *leaf) refute(multipliers []*big.Rat) (Decision, error) {
	extras := map[int]*big.Rat{}
	for k := len(l.Rows); k < len(multipliers); k++ {
		if c := &l.constraints[k]; multipliers[k].Sign() != 0 {
			extra := mul(whole(c.side), multipliers[k])
			if other := extras[c.value]; other != nil {
				extra.Add(extra, other)
			}
			extras[c.value] = extra
		}
	}
	p, err := l.backward(multipliers[:len(l.Rows)], l.withExtras(extras))
	if err != nil {
		return Decision{}, err
	}
	d, err := p.refutation()
	if d == nil && err == nil {
		err = ErrInexact
	}
	return Decision{Dual: d}, err
}
