package query

import (
	"math"
	"slices"
)

// A box is the intersection of bounds. A side that nothing bounds is infinite.
type box struct {
	lo, hi []Number
	// strict is indexed by side, and is nil while no side is strict.
	strict []bool
}

func newBox(inputs int, lists [][]Bound) *box {
	sides := make([]Number, 2*inputs)
	b := &box{lo: sides[:inputs:inputs], hi: sides[inputs:]}
	for i := range inputs {
		b.lo[i].Down, b.lo[i].Up = math.Inf(-1), math.Inf(-1)
		b.hi[i].Down, b.hi[i].Up = math.Inf(1), math.Inf(1)
	}
	for _, bounds := range lists {
		for i := range bounds {
			b.cut(&bounds[i])
		}
	}
	return b
}

func (b *box) at(side int) *Number {
	if side%2 == 1 {
		return &b.hi[side/2]
	}
	return &b.lo[side/2]
}

func (b *box) cut(bound *Bound) {
	side := bound.side()
	order := bound.tighter(*b.at(side))
	if order < 0 || order == 0 && !bound.Strict {
		return
	}
	*b.at(side) = bound.Value
	if bound.Strict && b.strict == nil {
		b.strict = make([]bool, 2*len(b.lo))
	}
	if b.strict != nil {
		b.strict[side] = bound.Strict
	}
}

func (b *box) empty() bool {
	for i := range b.lo {
		order := b.lo[i].Cmp(b.hi[i])
		if order > 0 || order == 0 && b.strict != nil && (b.strict[2*i] || b.strict[2*i+1]) {
			return true
		}
	}
	return false
}

// openSide returns the first infinite side, or −1.
func (b *box) openSide() int {
	for side := range 2 * len(b.lo) {
		if !b.at(side).Finite() {
			return side
		}
	}
	return -1
}

func (b *box) strictSides() []Bound {
	var sides []Bound
	for side, strict := range b.strict {
		if strict {
			sides = append(sides, Bound{int32(side / 2), side%2 == 1, true, *b.at(side)})
		}
	}
	return sides
}

func (b *box) hash() uint64 {
	var hash uint64
	for i := range b.lo {
		hash = mix(mix(hash, b.lo[i].Down), b.hi[i].Down)
	}
	return hash
}

// leastSide returns the side of the box at which a term is least.
func leastSide(t Term) int { return Bound{Var: t.Var, Upper: t.Coef.Sign() < 0}.side() }

// propagated returns a copy of b whose infinite sides are closed where the
// listed rows imply a bound. A row bounds one of its inputs once the least
// value of all its other terms is known, so each row is used at most twice.
func (b *box) propagated(table []Row, listed []int32) *box {
	out := &box{slices.Clone(b.lo), slices.Clone(b.hi), slices.Clone(b.strict)}
	missing := map[int32]int{}
	waiting := map[int][]int32{}
	var ready []int32
	for _, row := range listed {
		terms := table[row].Terms
		if _, seen := missing[row]; seen || slices.ContainsFunc(terms, func(t Term) bool { return int(t.Var) >= len(b.lo) }) {
			continue
		}
		missing[row] = 0
		for _, t := range terms {
			if side := leastSide(t); !out.at(side).Finite() {
				missing[row]++
				waiting[side] = append(waiting[side], row)
			}
		}
		if missing[row] <= 1 {
			ready = append(ready, row)
		}
	}
	for i := 0; i < len(ready); i++ {
		for _, side := range out.closeSides(table[ready[i]]) {
			for _, row := range waiting[side] {
				if missing[row]--; missing[row] <= 1 {
					ready = append(ready, row)
				}
			}
		}
	}
	return out
}

// closeSides bounds infinite sides by a row of which at most one term has no
// least value, and returns those sides. The row stays in its clause, so the
// bounds may be rounded outward.
func (b *box) closeSides(r Row) (closed []int) {
	least, unknown := r.Const, -1
	for i, t := range r.Terms {
		if end := b.at(leastSide(t)); end.Finite() {
			least = least.Add(t.Coef.Mul(*end))
		} else {
			unknown = i
		}
	}
	for i, t := range r.Terms {
		side := leastSide(t) ^ 1
		if b.at(side).Finite() || unknown >= 0 && unknown != i {
			continue
		}
		rest := least
		if unknown < 0 {
			rest = least.Sub(t.Coef.Mul(*b.at(side ^ 1)))
		}
		exact := rest.Neg().Quo(t.Coef)
		if exact.Finite() {
			*b.at(side) = Float([2]float64{exact.Down, exact.Up}[side%2])
			closed = append(closed, side)
		}
	}
	return closed
}
