package query

import (
	"math"
	"slices"
)

const (
	// maxProduct is the most cases that multiplying disjunctions may give, unless
	// one of them is longer by itself.
	maxProduct = 1024
	// maxCells caps regions × inputs, and so the memory of the boxes.
	maxCells = 1 << 22
	// productBudget is the size of all products of one formula. Once it is spent,
	// disjunctions stay choices.
	productBudget = 1 << 22
)

// A disjunct is one case of an expanded formula. Its rows index the compiler's
// table, and its slices are shared.
type disjunct struct {
	bounds  [][]Bound
	rows    []int32
	choices [][]Clause
}

func (d *disjunct) size() int { return 1 + len(d.bounds) + len(d.rows) + len(d.choices) }

func bounded(d disjunct) bool { return len(d.bounds) > 0 }

// expand returns the cases of a. Disjunctions over boxes are multiplied out as
// far as they fit, since each box is a smaller problem. The others are
// multiplied out all together or not at all.
func (c *compiler) expand(a *All) []disjunct {
	var first disjunct
	if len(a.Bounds) > 0 {
		first.bounds = [][]Bound{a.Bounds}
	}
	for _, r := range a.Rows {
		first.rows = append(first.rows, c.rows.index(r))
	}
	var boxed, plain [][]disjunct
	for _, or := range a.Ors {
		var cases []disjunct
		for i := range or {
			cases = append(cases, c.expand(&or[i])...)
		}
		switch {
		case len(cases) == 0:
			return nil
		case len(cases) == 1:
			first.bounds = append(first.bounds, cases[0].bounds...)
			first.rows = append(first.rows, cases[0].rows...)
			first.choices = append(first.choices, cases[0].choices...)
		case slices.ContainsFunc(cases, bounded):
			boxed = append(boxed, cases)
		default:
			plain = append(plain, cases)
		}
	}
	factors, kept := c.choose(&first, boxed, plain)
	for _, cases := range kept {
		c.keepAsChoice(&first, cases)
	}
	return multiply(first, factors)
}

// choose divides disjunctions into those to multiply with first and those to keep.
func (c *compiler) choose(first *disjunct, boxed, plain [][]disjunct) (factors, kept [][]disjunct) {
	fits := func(factors [][]disjunct, limit int) bool {
		return product(factors) <= limit && c.spent+cost(first, factors) <= productBudget
	}
	slices.SortStableFunc(boxed, func(a, b []disjunct) int { return len(b) - len(a) })
	limit := min(max(maxProduct, longest(boxed)), maxCells/max(c.formula.Inputs, 1))
	for _, cases := range boxed {
		if len(kept) == 0 && fits(append(factors, cases), limit) {
			factors = append(factors, cases)
		} else {
			kept = append(kept, cases)
		}
	}
	if all := slices.Concat(factors, plain); product(plain) <= max(maxProduct, longest(plain)) && fits(all, productBudget) {
		factors = all
	} else {
		kept = append(kept, plain...)
	}
	c.spent += cost(first, factors)
	return factors, kept
}

// cost returns the size of the product of first and factors.
func cost(first *disjunct, factors [][]disjunct) int {
	if len(factors) == 0 {
		return 0
	}
	count := product(factors)
	size := count * first.size()
	for _, cases := range factors {
		for i := range cases {
			size += cases[i].size() * (count / len(cases))
		}
	}
	return size
}

func product(factors [][]disjunct) int {
	count := 1
	for _, cases := range factors {
		count = min(count*len(cases), math.MaxInt32)
	}
	return count
}

func longest(factors [][]disjunct) int {
	n := 0
	for _, cases := range factors {
		n = max(n, len(cases))
	}
	return n
}

func multiply(first disjunct, factors [][]disjunct) []disjunct {
	out := []disjunct{first}
	for _, cases := range factors {
		next := make([]disjunct, 0, len(out)*len(cases))
		for _, a := range out {
			for _, b := range cases {
				next = append(next, disjunct{join(a.bounds, b.bounds), join(a.rows, b.rows), join(a.choices, b.choices)})
			}
		}
		out = next
	}
	return out
}

// join concatenates, and shares an argument if the other is empty.
func join[T any](a, b []T) []T {
	switch {
	case len(a) == 0:
		return b
	case len(b) == 0:
		return a
	}
	return slices.Concat(a, b)
}

// keepAsChoice conjoins cases to d unexpanded. Their bounds become rows, and
// the box around them all bounds d.
func (c *compiler) keepAsChoice(d *disjunct, cases []disjunct) {
	choice := make([]Clause, len(cases))
	for i, one := range cases {
		rows := slices.Clip(one.rows)
		for _, bounds := range one.bounds {
			for _, b := range bounds {
				rows = append(rows, c.rows.index(b.Row()))
			}
		}
		choice[i] = Clause{rows, one.choices}
	}
	d.choices = append(d.choices, choice)
	if around := hull(cases); len(around) > 0 {
		d.bounds = append(d.bounds, around)
	}
}

// hull returns the loosest bound on each side that every case bounds.
func hull(cases []disjunct) []Bound {
	var around []Bound
	for i, one := range cases {
		tightest := map[int]Bound{}
		for _, bounds := range one.bounds {
			for _, b := range bounds {
				old, seen := tightest[b.side()]
				if !seen || b.tighter(old.Value) > 0 {
					tightest[b.side()] = b
				}
				if !seen && i == 0 {
					around = append(around, b)
				}
			}
		}
		kept := around[:0]
		for _, b := range around {
			if own, ok := tightest[b.side()]; ok {
				if i == 0 || own.tighter(b.Value) < 0 {
					b.Value = own.Value
				}
				b.Strict = false
				kept = append(kept, b)
			}
		}
		around = kept
	}
	return around
}

// side numbers the sides of a box: 2i is input i's lower side, 2i+1 its upper.
func (b Bound) side() int {
	if b.Upper {
		return 2*int(b.Var) + 1
	}
	return 2 * int(b.Var)
}

// tighter is positive if b cuts off more than a bound at value does, and
// negative if less, strictness aside.
func (b Bound) tighter(value Number) int {
	if b.Upper {
		return value.Cmp(b.Value)
	}
	return b.Value.Cmp(value)
}
