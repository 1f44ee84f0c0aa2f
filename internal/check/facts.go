package check

import (
	"slices"

	"holdfast/internal/query"
)

// facts is a conjunction of a formula's bounds and rows that can be taken back.
type facts struct {
	// sides holds the tightest bounds: input i's lower one at 2i, its upper one at
	// 2i+1. A side that has none is nil.
	sides []*query.Bound
	// replaced lists the sides that were changed, and open counts the nil ones.
	replaced []replacement
	open     int
	rows     []*query.Row
	byTerms  map[uint64][]*query.Row
}

type replacement struct {
	side int
	old  *query.Bound
}

func newFacts(inputs int) facts {
	return facts{sides: make([]*query.Bound, 2*inputs), open: 2 * inputs, byTerms: map[uint64][]*query.Row{}}
}

func sideOf(variable int32, upper bool) int {
	if upper {
		return 2*int(variable) + 1
	}
	return 2 * int(variable)
}

// stronger reports whether a, which may be nil, implies b, which bounds the same side.
func stronger(a, b *query.Bound) bool {
	if a == nil {
		return false
	}
	order := a.Value.Cmp(b.Value)
	if order == 0 {
		return a.Strict || !b.Strict
	}
	return order < 0 == b.Upper
}

func (f *facts) mark() (sides, rows int) { return len(f.replaced), len(f.rows) }

// forget takes back all that was assumed since a mark.
func (f *facts) forget(sides, rows int) {
	for _, r := range slices.Backward(f.replaced[sides:]) {
		if f.sides[r.side] = r.old; r.old == nil {
			f.open++
		}
	}
	for _, r := range f.rows[rows:] {
		hash := termsHash(r)
		f.byTerms[hash] = f.byTerms[hash][:len(f.byTerms[hash])-1]
	}
	f.replaced, f.rows = f.replaced[:sides], f.rows[:rows]
}

// bound assumes b, and reports whether its input still has a value.
func (f *facts) bound(b *query.Bound) bool {
	side := sideOf(b.Var, b.Upper)
	if stronger(f.sides[side], b) {
		return true
	}
	if f.sides[side] == nil {
		f.open--
	}
	f.replaced = append(f.replaced, replacement{side, f.sides[side]})
	f.sides[side] = b
	return !stronger(f.sides[side^1], &query.Bound{Var: b.Var, Upper: !b.Upper, Strict: !b.Strict, Value: b.Value})
}

// assume adds a's bounds and rows, and the box around each of its disjunctions.
// It returns false if the facts then hold nowhere.
func (f *facts) assume(a *query.All) bool {
	for i := range a.Bounds {
		if !f.bound(&a.Bounds[i]) {
			return false
		}
	}
	for i := range a.Rows {
		r := &a.Rows[i]
		hash := termsHash(r)
		f.rows, f.byTerms[hash] = append(f.rows, r), append(f.byTerms[hash], r)
	}
	return !slices.ContainsFunc(a.Ors, func(or query.Any) bool { return !f.assumeHull(or) })
}

// assumeHull adds the weakest bound on each side that every possible case tightens.
func (f *facts) assumeHull(or query.Any) bool {
	var hull []*query.Bound
	possible := false
	for i := range or {
		sides, rows := f.mark()
		if f.assume(&or[i]) {
			if !possible {
				for _, r := range f.replaced[sides:] {
					hull = append(hull, f.sides[r.side])
				}
			}
			possible = true
			for j, b := range hull {
				if b == nil {
					continue
				}
				if own := f.sides[sideOf(b.Var, b.Upper)]; !stronger(own, b) {
					hull[j] = own
				}
			}
		}
		f.forget(sides, rows)
	}
	return possible && !slices.ContainsFunc(hull, func(b *query.Bound) bool { return b != nil && !f.bound(b) })
}

// within reports whether the facts keep the inputs in a box.
func (f *facts) within(lo, hi []query.Number) bool {
	for i := range lo {
		if !stronger(f.sides[2*i], &query.Bound{Value: lo[i]}) ||
			!stronger(f.sides[2*i+1], &query.Bound{Upper: true, Value: hi[i]}) {
			return false
		}
	}
	return true
}

// implies reports whether one fact is the row, or a stronger one with its terms.
func (f *facts) implies(r *query.Row) bool {
	implied := func(fact *query.Row) bool {
		order := fact.Const.Cmp(r.Const)
		return (order > 0 || order == 0 && (fact.Strict || !r.Strict)) &&
			slices.EqualFunc(fact.Terms, r.Terms, func(a, b query.Term) bool { return a.Var == b.Var && a.Coef.Cmp(b.Coef) == 0 })
	}
	if len(r.Terms) == 1 && 2*int(r.Terms[0].Var) < len(f.sides) {
		if b := f.sides[sideOf(r.Terms[0].Var, r.Terms[0].Coef.Sign() > 0)]; b != nil && implied(new(b.Row())) {
			return true
		}
	}
	return slices.ContainsFunc(f.byTerms[termsHash(r)], implied)
}

// derive is for inputs that only rows bound, as x+y ≤ 1 bounds x once y ≥ 0. It
// adds such bounds, round by round, until the facts hold nowhere or enough says so.
func (f *facts) derive(enough func() bool) bool {
	for range f.open {
		before := len(f.replaced)
		for _, r := range f.rows {
			if !f.deriveFrom(r) {
				return true
			}
		}
		if len(f.replaced) == before {
			break
		}
		if enough() {
			return true
		}
	}
	return false
}

// deriveFrom bounds each input of a row by the least values of its other terms.
// It returns false if the facts then hold nowhere.
func (f *facts) deriveFrom(r *query.Row) bool {
	least := make([]query.Number, len(r.Terms))
	sum, unbounded := r.Const, -1
	for i, t := range r.Terms {
		if 2*int(t.Var) >= len(f.sides) || t.Coef.Sign() == 0 {
			return true
		}
		if b := f.sides[sideOf(t.Var, t.Coef.Sign() < 0)]; b != nil {
			least[i] = t.Coef.Mul(b.Value)
			sum = sum.Add(least[i])
		} else if unbounded >= 0 {
			return true
		} else {
			unbounded = i
		}
	}
	for i, t := range r.Terms {
		if unbounded >= 0 && unbounded != i {
			continue
		}
		b := query.Bound{Var: t.Var, Upper: t.Coef.Sign() > 0, Value: least[i].Sub(sum).Quo(t.Coef)}
		if b.Value.Finite() && !f.bound(&b) {
			return false
		}
	}
	return true
}
