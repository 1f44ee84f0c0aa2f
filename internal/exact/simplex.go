package exact

import (
	"math/big"
	"slices"
)

// A tableau minimises its last column by the dual simplex method, as constraints
// arrive. Steps flip bounds while that gains, and follow Bland's rule where it does
// not, so they never cycle.
type tableau struct {
	*job
	// vars holds the columns, and then the value of each constraint.
	vars []unknown
	// Basic variable basic[i] moves by rates[i][k] as nonbasic[k] moves by one, and
	// the objective by prices[k].
	basic, nonbasic []int
	rates           [][]*big.Rat
	prices          []*big.Rat
}

// An unknown is a variable of a tableau. A nil bound is infinite.
type unknown struct{ value, lo, hi *big.Rat }

// way is the direction in which a nonbasic variable can move.
func (u *unknown) way() int {
	if u.hi != nil && u.value.Cmp(u.hi) == 0 {
		return -1
	}
	return 1
}

func newTableau(j *job, columns []unknown) *tableau {
	t := &tableau{job: j, vars: columns, prices: zeros(len(columns))}
	for k := range columns {
		t.nonbasic = append(t.nonbasic, k)
	}
	t.prices[len(columns)-1] = whole(1)
	return t
}

// constrain adds the constraint constant + coefs·columns ≤ 0.
func (t *tableau) constrain(coefs []*big.Rat, constant *big.Rat) error {
	rates := zeros(len(coefs))
	for k, v := range t.nonbasic {
		if v < len(coefs) {
			rates[k] = coefs[v]
		}
	}
	for i, v := range t.basic {
		if v < len(coefs) {
			if err := t.addMultiple(rates, t.rates[i], coefs[v]); err != nil {
				return err
			}
		}
	}
	for v, c := range coefs {
		constant = add(constant, mul(c, t.vars[v].value))
	}
	t.basic, t.rates = append(t.basic, len(t.vars)), append(t.rates, rates)
	t.vars = append(t.vars, unknown{value: constant, hi: new(big.Rat)})
	return t.spend(2 * len(coefs) * fractionCost(constant))
}

func (t *tableau) addMultiple(dst, src []*big.Rat, by *big.Rat) error {
	for k := 0; k < len(src) && by.Sign() != 0; k++ {
		if src[k].Sign() != 0 {
			dst[k] = add(dst[k], mul(by, src[k]))
			if err := t.spend(2 * fractionCost(dst[k])); err != nil {
				return err
			}
		}
	}
	return nil
}

// solve returns a non-negative multiplier for each constraint: the optimal ones or,
// if the constraints cannot all hold with an objective of at most zero, ones that
// show it.
func (t *tableau) solve() (multipliers []*big.Rat, feasible bool, err error) {
	for {
		if last := len(t.nonbasic) - 1; t.vars[last].value.Sign() > 0 && slices.Contains(t.basic, last) {
			return t.multipliers(t.prices, -1), false, nil
		}
		i, target := t.violated()
		if i < 0 {
			return t.multipliers(t.prices, -1), true, nil
		}
		leave := t.basic[i]
		sign := target.Cmp(t.vars[leave].value)
		enter, passed, err := t.ratioTest(i, sign, target)
		if err != nil {
			return nil, false, err
		}
		if enter < 0 {
			multipliers = t.multipliers(t.rates[i], sign)
			if c := leave - len(t.nonbasic); c >= 0 {
				multipliers[c] = whole(1)
			}
			return multipliers, false, nil
		}
		for _, k := range passed {
			u := &t.vars[t.nonbasic[k]]
			if err := t.move(k, mul(whole(u.way()), sub(u.hi, u.lo))); err != nil {
				return nil, false, err
			}
		}
		if err := t.move(enter, quo(sub(target, t.vars[leave].value), t.rates[i][enter])); err != nil {
			return nil, false, err
		}
		if err := t.pivot(i, enter); err != nil {
			return nil, false, err
		}
	}
}

// multipliers picks the tight constraints' entries out of a row.
func (t *tableau) multipliers(row []*big.Rat, sign int) []*big.Rat {
	columns := len(t.nonbasic)
	out := zeros(len(t.vars) - columns)
	for k, v := range t.nonbasic {
		if v >= columns {
			out[v-columns] = mul(whole(sign), row[k])
		}
	}
	return out
}

// violated returns the row of the first variable that is past a bound, or −1, and
// that bound.
func (t *tableau) violated() (row int, target *big.Rat) {
	row = -1
	for i, v := range t.basic {
		switch u := &t.vars[v]; {
		case row >= 0 && t.basic[row] < v:
		case u.lo != nil && u.value.Cmp(u.lo) < 0:
			row, target = i, u.lo
		case u.hi != nil && u.value.Cmp(u.hi) > 0:
			row, target = i, u.hi
		}
	}
	return row, target
}

// ratioTest returns the position of the entering variable, or −1 if row i cannot reach
// its target, and the positions of the variables to flip.
func (t *tableau) ratioTest(i, sign int, target *big.Rat) (enter int, passed []int, err error) {
	var order []int
	ratios := make([]*big.Rat, len(t.nonbasic))
	for k, v := range t.nonbasic {
		if rate := t.rates[i][k]; rate.Sign()*t.vars[v].way() == sign {
			ratios[k] = quo(t.prices[k], rate)
			ratios[k].Abs(ratios[k])
			order = append(order, k)
			if err := t.spend(4 * fractionCost(ratios[k])); err != nil {
				return 0, nil, err
			}
		}
	}
	slices.SortFunc(order, func(a, b int) int {
		if c := ratios[a].Cmp(ratios[b]); c != 0 {
			return c
		}
		return t.nonbasic[a] - t.nonbasic[b]
	})
	excess := sub(target, t.vars[t.basic[i]].value)
	excess.Abs(excess)
	for n, k := range order {
		if u := &t.vars[t.nonbasic[k]]; u.lo != nil && u.hi != nil {
			relief := mul(t.rates[i][k], sub(u.hi, u.lo))
			if excess.Sub(excess, relief.Abs(relief)).Sign() > 0 {
				continue
			}
		}
		if ratios[k].Sign() == 0 {
			return order[0], nil, nil
		}
		return k, order[:n], nil
	}
	return -1, nil, nil
}

// move moves the nonbasic variable at position k.
func (t *tableau) move(k int, by *big.Rat) error {
	u := &t.vars[t.nonbasic[k]]
	u.value = add(u.value, by)
	work := 0
	for i, v := range t.basic {
		t.vars[v].value = add(t.vars[v].value, mul(t.rates[i][k], by))
		work += 2 * fractionCost(t.vars[v].value)
	}
	return t.spend(work)
}

// pivot exchanges the basic variable of row i with the nonbasic one at position k.
func (t *tableau) pivot(i, k int) error {
	old, line := t.rates[i], zeros(len(t.nonbasic))
	by := quo(whole(-1), old[k])
	old[k] = whole(-1)
	if err := t.addMultiple(line, old, by); err != nil {
		return err
	}
	t.rates[i] = t.prices // so that the loop updates the prices too
	for _, row := range t.rates {
		by, row[k] = row[k], new(big.Rat)
		if err := t.addMultiple(row, line, by); err != nil {
			return err
		}
	}
	t.rates[i] = line
	t.basic[i], t.nonbasic[k] = t.nonbasic[k], t.basic[i]
	return nil
}
