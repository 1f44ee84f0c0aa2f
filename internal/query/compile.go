package query

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// MaxSize caps a query's clauses and the rows that they list, counted together
// over all regions.
const MaxSize = 1 << 23

type compiler struct {
	formula *Formula
	rows    rowTable
	spent   int // of productBudget
	size    int // of MaxSize
	query   Query
	// regions lists the regions by the hash of their box.
	regions map[uint64][]int
	// local maps a region and a row of the table to the row's index there.
	local map[[2]int32]int32
	// listed holds, for each row of the table, the last clause that listed it.
	listed []int
}

// Compile returns the query that holds exactly where f does. Empty regions are
// dropped, so the query may have none. It is an error if an input is unbounded.
func (f *Formula) Compile() (*Query, error) {
	c := compiler{formula: f, regions: map[uint64][]int{}, local: map[[2]int32]int32{}}
	c.query = Query{Inputs: f.Inputs, Outputs: f.Outputs}
	cases := c.expand(&f.All)
	for start := 0; start < len(cases); {
		end := start + 1
		for end < len(cases) && sameBounds(cases[start], cases[end]) {
			end++
		}
		if err := c.place(cases[start:end]); err != nil {
			return nil, err
		}
		start = end
	}
	if f.Ball != nil {
		ball := f.Ball.widened()
		for i := range c.query.Regions {
			c.query.Regions[i].Ball = ball
		}
	}
	return &c.query, c.rows.check()
}

// sameBounds reports whether two cases share the very same lists of bounds.
func sameBounds(a, b disjunct) bool {
	return slices.EqualFunc(a.bounds, b.bounds, func(p, q []Bound) bool { return len(p) == len(q) && &p[0] == &q[0] })
}

// place adds cases with the same bounds to the query.
func (c *compiler) place(cases []disjunct) error {
	box := newBox(c.formula.Inputs, cases[0].bounds)
	if box.empty() {
		return nil
	}
	if box.openSide() < 0 {
		return c.addClauses(box, cases)
	}
	for i := range cases {
		closed := box.propagated(c.rows.all, cases[i].rows)
		if closed.empty() {
			continue
		}
		if side := closed.openSide(); side >= 0 {
			return c.unbounded(closed, side)
		}
		if err := c.addClauses(closed, cases[i:i+1]); err != nil {
			return err
		}
	}
	return nil
}

func (c *compiler) unbounded(b *box, side int) error {
	input := side / 2
	missing := [2]string{"lower bound", "upper bound"}[side%2]
	if !b.lo[input].Finite() && !b.hi[input].Finite() {
		missing = "bounds"
	}
	return fmt.Errorf("input %s has no %s; give every input a finite range", c.formula.Name(input), missing)
}

func (c *compiler) addClauses(b *box, cases []disjunct) error {
	index := c.regionOf(b)
	var strict []int32
	for _, side := range c.query.Regions[index].Strict {
		strict = append(strict, c.rows.index(side.Row()))
	}
	for _, one := range cases {
		clause := c.localize(index, Clause{join(one.rows, strict), one.choices})
		if c.size > MaxSize {
			return fmt.Errorf("the property expands past the limit of %d clauses and rows", MaxSize)
		}
		region := &c.query.Regions[index]
		region.Clauses = append(region.Clauses, clause)
	}
	if len(c.query.Regions)*c.formula.Inputs > 2*maxCells {
		return fmt.Errorf("the property's boxes times its inputs are past the limit of %d", 2*maxCells)
	}
	return nil
}

// regionOf returns the index of the region with box b, which it adds if need be.
func (c *compiler) regionOf(b *box) int {
	strict, hash := b.strictSides(), b.hash()
	for _, i := range c.regions[hash] {
		r := &c.query.Regions[i]
		if slices.EqualFunc(r.Lo, b.lo, equal) && slices.EqualFunc(r.Hi, b.hi, equal) &&
			slices.EqualFunc(r.Strict, strict, func(p, q Bound) bool { return p.side() == q.side() }) {
			return i
		}
	}
	index := len(c.query.Regions)
	c.regions[hash] = crowd(c.regions[hash], index)
	c.query.Regions = append(c.query.Regions, Region{Lo: b.lo, Hi: b.hi, Strict: strict})
	return index
}

// localize copies a clause over the table into one over a region's own rows.
func (c *compiler) localize(index int, clause Clause) Clause {
	if c.size += 1 + len(clause.Rows); c.size > MaxSize {
		return Clause{}
	}
	region := &c.query.Regions[index]
	c.listed = append(c.listed, make([]int, len(c.rows.all)-len(c.listed))...)
	out := Clause{Rows: make([]int32, 0, len(clause.Rows))}
	for _, row := range clause.Rows {
		if c.listed[row] == c.size {
			continue
		}
		c.listed[row] = c.size
		key := [2]int32{int32(index), row}
		own, ok := c.local[key]
		if !ok {
			own = int32(len(region.Rows))
			c.local[key] = own
			region.Rows = append(region.Rows, c.rows.all[row])
		}
		out.Rows = append(out.Rows, own)
	}
	for _, choice := range clause.Choices {
		own := make([]Clause, len(choice))
		for i := range choice {
			own[i] = c.localize(index, choice[i])
		}
		out.Choices = append(out.Choices, own)
	}
	return out
}

// widened returns a ball of float64 numbers that holds b. Its scale is no
// smaller, and its radius allows for the centre's move.
func (b *ExactBall) widened() *Ball {
	out := &Ball{Norm: b.Norm, Center: make([]float64, len(b.Center)), Scale: make([]float64, len(b.Scale))}
	moved := 0.0
	for i, center := range b.Center {
		out.Center[i], out.Scale[i] = center.Mid(), b.Scale[i].Up
		moved += (center.Up - center.Down) / b.Scale[i].Down
	}
	out.Radius = b.Radius.Up
	if moved > 0 { // doubled, which covers the rounding of the sum
		out.Radius = math.Nextafter(out.Radius+2*moved, math.Inf(1))
	}
	return out
}

// A rowTable holds each distinct row once.
type rowTable struct {
	all    []Row
	byHash map[uint64][]int
}

func (t *rowTable) index(r Row) int32 {
	hash := mix(0, r.Const.Down)
	for _, term := range r.Terms {
		hash = mix(hash+uint64(term.Var), term.Coef.Down)
	}
	for _, i := range t.byHash[hash] {
		old := &t.all[i]
		if old.Strict == r.Strict && equal(old.Const, r.Const) &&
			slices.EqualFunc(old.Terms, r.Terms, func(a, b Term) bool { return a.Var == b.Var && equal(a.Coef, b.Coef) }) {
			return int32(i)
		}
	}
	if t.byHash == nil {
		t.byHash = map[uint64][]int{}
	}
	t.byHash[hash] = crowd(t.byHash[hash], len(t.all))
	t.all = append(t.all, r)
	return int32(len(t.all) - 1)
}

func (t *rowTable) check() error {
	for _, r := range t.all {
		if !r.Const.Finite() || slices.ContainsFunc(r.Terms, func(t Term) bool { return !t.Coef.Finite() }) {
			return errors.New("a constraint has a number that is too large for a float64")
		}
	}
	return nil
}

func equal(a, b Number) bool { return a.Cmp(b) == 0 }

func mix(hash uint64, f float64) uint64 {
	hash = (hash ^ math.Float64bits(f+0)) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}

// crowd adds an index to a hash bucket and keeps the latest few, so that numbers
// which differ only past a float64's digits cannot make look-ups slow.
func crowd(bucket []int, index int) []int {
	const most = 8
	return append(bucket[max(0, len(bucket)-most+1):], index)
}
