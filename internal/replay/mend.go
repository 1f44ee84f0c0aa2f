package replay

import (
	"encoding/binary"
	"math"
	"slices"

	"holdfast/internal/query"
)

// A link is a row on inputs alone.
type link struct {
	*query.Row
	// equality says that the region has the opposite row too.
	equality bool
}

// linksOf returns a region's links, with the equalities last, so that mending
// the others does not undo them.
func linksOf(r *query.Region, inputs int) []link {
	var rows []*query.Row
	seen := map[string]bool{}
	for i := range r.Rows {
		row := &r.Rows[i]
		if !slices.ContainsFunc(row.Terms, func(t query.Term) bool { return int(t.Var) >= inputs }) {
			rows = append(rows, row)
			seen[fingerprint(row, 1)] = !row.Strict
		}
	}
	var links, equalities []link
	for _, row := range rows {
		if !row.Strict && seen[fingerprint(row, -1)] {
			equalities = append(equalities, link{row, true})
		} else {
			links = append(links, link{row, false})
		}
	}
	return append(links, equalities...)
}

// fingerprint describes a row times sign, to float32 precision.
func fingerprint(r *query.Row, sign float64) string {
	add := func(key []byte, n query.Number) []byte {
		return binary.LittleEndian.AppendUint32(key, math.Float32bits(float32(sign*n.Mid()+0)))
	}
	key := add(nil, r.Const)
	for _, t := range r.Terms {
		key = add(binary.LittleEndian.AppendUint32(key, uint32(t.Var)), t.Coef)
	}
	return string(key)
}

// mend moves one input of each link that p misses only by rounding. A search
// ends on such rows, and an equality leaves no room at all.
func (g *grid) mend(p point) (mended point, changed bool) {
	at := assignment{point: p}
	pinned := map[int32]bool{}
	for _, l := range g.links {
		if at.row(l.Row) == yes {
			continue
		}
		if pivot, ok := g.pivot(l, &at.point, pinned); ok {
			if !changed {
				at.point, changed = p.clone(), true
			}
			g.solveFor(pivot, l, &at.point)
			for _, t := range l.Terms {
				pinned[t.Var] = pinned[t.Var] || l.equality
			}
		}
	}
	return at.point, changed
}

// pivot chooses the term with the finest steps among those with room to move.
// There is none if the row is missed by more than rounding.
func (g *grid) pivot(l link, p *point, pinned map[int32]bool) (best query.Term, ok bool) {
	// A search in float32 is off by about this share of each range.
	const searchError = 1e-6
	excess, rounding := l.Const.Mid(), 0.0
	for _, t := range l.Terms {
		x := p.native[t.Var]
		width := g.region.Hi[t.Var].Up - g.region.Lo[t.Var].Down
		excess += t.Coef.Mid() * x
		rounding += math.Abs(t.Coef.Mid()) * (next(g.types[t.Var], x, 1) - x + searchError*width)
	}
	finest := math.Inf(1)
	for _, t := range l.Terms {
		x := p.native[t.Var]
		step := math.Abs(t.Coef.Mid()) * (next(g.types[t.Var], x, 1) - x)
		target := x - excess/t.Coef.Mid()
		if excess <= rounding && !pinned[t.Var] && step < finest && g.lo[t.Var] <= target && target <= g.hi[t.Var] {
			best, finest, ok = t, step, true
		}
	}
	return best, ok
}

// solveFor sets the pivot's input so that the link holds. If an equality leaves
// it no value of its type, it is like any range that holds none.
func (g *grid) solveFor(pivot query.Term, l link, p *point) {
	rest := l.Const
	for _, t := range l.Terms {
		if t.Var != pivot.Var {
			rest = rest.Add(t.Coef.Mul(p.input(t.Var)))
		}
	}
	value, typ := rest.Neg().Quo(pivot.Coef), g.types[pivot.Var]
	if l.equality {
		p.set(pivot.Var, value, nearest(typ, value))
	} else if x := firstPast(typ, value, -pivot.Coef.Sign(), l.Strict); !math.IsInf(x, 0) {
		p.set(pivot.Var, query.Float(x), x)
	}
}
