package mps

import (
	"fmt"
	"math"
	"slices"
)

// BigM replaces each indicator constraint by ordinary rows with the same solutions:
// "if b = 1 then a·x ≤ c" becomes a·x + M·b ≤ c + M, where M is the most by which a·x
// can pass c. That comes from the columns' own bounds or, where they are infinite,
// from bounds that the ordinary rows imply. On an error, m is unchanged.
func (m *Model) BigM() error {
	ranges := m.impliedBounds()
	names := map[string]bool{m.Objective: true}
	for _, r := range m.Rows {
		names[r.Name] = true
	}
	var rows []Row
	for _, r := range m.Rows {
		if r.If == nil {
			rows = append(rows, r)
			continue
		}
		if c := m.Columns[r.If.Column]; !c.Integer || c.Lo < 0 || c.Hi > 1 {
			return fmt.Errorf("the indicator of row %.40q is %.40q, which is not binary", r.Name, c.Name)
		}
		for k, half := range halves(r) {
			if k > 0 {
				half.Name = unusedName(r.Name+"_lower", func(name string) bool { return names[name] })
				names[half.Name] = true
			}
			if err := m.loosen(&half, *r.If, ranges); err != nil {
				return err
			}
			rows = append(rows, half)
		}
	}
	m.Rows = rows
	return nil
}

// halves returns a row's finite sides, each as a row whose Lo is −Inf.
func halves(r Row) (out []Row) {
	if !math.IsInf(r.Hi, 0) {
		out = append(out, Row{Name: r.Name, Lo: math.Inf(-1), Hi: r.Hi, Terms: r.Terms})
	}
	if !math.IsInf(r.Lo, 0) {
		terms := slices.Clone(r.Terms)
		for k := range terms {
			terms[k].Coef = -terms[k].Coef
		}
		out = append(out, Row{Name: r.Name, Lo: math.Inf(-1), Hi: -r.Lo, Terms: terms})
	}
	return out
}

// A span holds a column's lower and upper bound.
type span [2]float64

// top is the end of a span at which a term with this coefficient is greatest.
func top(coef float64) int {
	if coef > 0 {
		return 1
	}
	return 0
}

// roundoff bounds the error of a sum of n products whose sizes add up to size.
func roundoff(n int, size float64) float64 { return float64(n+2) * 0x1p-52 * size }

// loosen makes a half hold everywhere that the condition does not.
func (m *Model) loosen(half *Row, c Condition, ranges []span) error {
	excess, size := -half.Hi, math.Abs(half.Hi)
	for _, t := range half.Terms {
		most := t.Coef * ranges[t.Column][top(t.Coef)]
		if !(most < infinity) {
			return fmt.Errorf("row %.40q has no big-M: give column %.40q a finite %s bound",
				half.Name, m.Columns[t.Column].Name, [2]string{"lower", "upper"}[top(t.Coef)])
		}
		excess, size = excess+most, size+math.Abs(most)
	}
	if excess <= 0 {
		return nil
	}
	bigM := excess + roundoff(len(half.Terms), size)
	if c.On {
		half.Hi += bigM
	} else {
		bigM = -bigM
	}
	half.Terms = slices.Clone(half.Terms)
	if k := slices.IndexFunc(half.Terms, func(t Term) bool { return t.Column == c.Column }); k >= 0 {
		half.Terms[k].Coef += bigM
	} else {
		half.Terms = append(half.Terms, Term{c.Column, bigM})
	}
	return nil
}

// impliedBounds returns the columns' bounds, with infinite ones replaced where an
// ordinary row bounds a column by the others. Each row is read a few times at most.
func (m *Model) impliedBounds() []span {
	ranges, finite := make([]span, len(m.Columns)), true
	for j, c := range m.Columns {
		ranges[j] = span{c.Lo, c.Hi}
		finite = finite && !math.IsInf(c.Hi-c.Lo, 0)
	}
	var rows []Row
	for _, r := range m.Rows {
		if r.If == nil && !finite {
			rows = append(rows, halves(r)...)
		}
	}
	// open counts a row's terms that are unbounded below. With at most one, it is of use.
	open, queue := make([]int, len(rows)), []int(nil)
	for i, r := range rows {
		for _, t := range r.Terms {
			if math.IsInf(ranges[t.Column][1-top(t.Coef)], 0) {
				open[i]++
			}
		}
		if open[i] <= 1 {
			queue = append(queue, i)
		}
	}
	entries := transpose(rows, len(m.Columns))
	for ; len(queue) > 0; queue = queue[1:] {
		for _, t := range imply(&rows[queue[0]], open[queue[0]], ranges) {
			for _, e := range entries[t.Column] {
				if top(e.coef) != top(t.Coef) {
					if open[e.row]--; open[e.row] <= 1 {
						queue = append(queue, e.row)
					}
				}
			}
		}
	}
	return ranges
}

// imply bounds from above the terms of a half that were unbounded, and returns them.
func imply(half *Row, open int, ranges []span) (bounded []Term) {
	room, size := half.Hi, math.Abs(half.Hi)
	least := func(t Term) float64 { return t.Coef * ranges[t.Column][1-top(t.Coef)] }
	for _, t := range half.Terms {
		if x := least(t); !math.IsInf(x, 0) {
			room, size = room-x, size+math.Abs(x)
		}
	}
	room += roundoff(len(half.Terms), size)
	for _, t := range half.Terms {
		own, end := least(t), &ranges[t.Column][top(t.Coef)]
		if math.IsInf(own, 0) {
			own = 0
		} else if open > 0 {
			continue
		}
		if bound := (room + own) / t.Coef; math.IsInf(*end, 0) && math.Abs(bound) < infinity {
			*end, bounded = bound, append(bounded, t)
		}
	}
	return bounded
}
