package proof

import (
	"encoding/json"
	"math"

	"holdfast/internal/query"
)

// maxNesting caps the depth of choices within choices.
const maxNesting = 10_000

func appendHead(b []byte, h Head) []byte {
	about, _ := json.Marshal(h.About) // a struct of strings always encodes
	b = appendInt(appendBytes(b, about), len(h.Neurons))
	for _, l := range h.Neurons {
		b = appendIndices(appendInt(appendInt(appendInt(b, l.First), l.Node), l.Piece), l.Elements)
	}
	q := h.Query
	b = appendInt(appendInt(appendInt(b, q.Inputs), q.Outputs), len(q.Regions))
	for i := range q.Regions {
		b = appendRegion(b, &q.Regions[i])
	}
	return b
}

func appendRegion(b []byte, r *query.Region) []byte {
	for _, side := range [][]query.Number{r.Lo, r.Hi} {
		b = appendInt(b, len(side))
		for _, n := range side {
			b = appendNumber(b, n)
		}
	}
	if ball := r.Ball; ball == nil {
		b = append(b, 0)
	} else {
		b = appendFloats(appendFloats(append(b, byte(ball.Norm)), ball.Center), ball.Scale)
		b = appendFloat(b, ball.Radius)
	}
	b = appendInt(b, len(r.Rows))
	for _, row := range r.Rows {
		b = appendInt(b, len(row.Terms))
		for _, t := range row.Terms {
			b = appendNumber(appendInt(b, int(t.Var)), t.Coef)
		}
		b = appendBool(appendNumber(b, row.Const), row.Strict)
	}
	return appendClauses(b, r.Clauses)
}

func appendNumber(b []byte, n query.Number) []byte {
	if n.Down == n.Up {
		return appendFloat(append(b, float64Type), n.Down)
	}
	return appendRational(append(b, rationalType), n.Rat())
}

func appendClauses(b []byte, clauses []query.Clause) []byte {
	b = appendInt(b, len(clauses))
	for _, c := range clauses {
		b = appendInt(appendIndices(b, c.Rows), len(c.Choices))
		for _, choice := range c.Choices {
			b = appendClauses(b, choice)
		}
	}
	return b
}

// head reads a head. Every index in its query is in range, and every number finite.
func (d *decoder) head() (h Head) {
	d.require(json.Unmarshal(d.take(d.int()), &h.About) == nil)
	h.Neurons = list(d, nil, 4, func() Layer {
		return Layer{First: d.int(), Node: d.int(), Piece: d.int(), Elements: d.indices(nil, math.MaxInt32)}
	})
	q := &query.Query{Inputs: d.below(1 << 30), Outputs: d.below(1 << 30)}
	q.Regions = list(d, nil, 5, func() query.Region { return d.region(q) })
	h.Query = q
	return h
}

func (d *decoder) region(q *query.Query) (r query.Region) {
	r.Lo, r.Hi = list(d, nil, 5, d.number), list(d, nil, 5, d.number)
	d.require(len(r.Lo) == q.Inputs && len(r.Hi) == q.Inputs)
	if norm := d.tag(2); norm != 0 {
		r.Ball = &query.Ball{Norm: int(norm), Center: list(d, nil, 8, d.finite), Scale: list(d, nil, 8, d.finite), Radius: d.finite()}
		d.require(len(r.Ball.Center) == q.Inputs && len(r.Ball.Scale) == q.Inputs && r.Ball.Radius >= 0)
		for _, s := range r.Ball.Scale {
			d.require(s > 0)
		}
	}
	r.Rows = list(d, nil, 7, func() query.Row {
		terms := list(d, nil, 6, func() query.Term {
			return query.Term{Var: int32(d.below(q.Inputs + q.Outputs)), Coef: d.number()}
		})
		return query.Row{Terms: terms, Const: d.number(), Strict: d.tag(1) == 1}
	})
	r.Clauses = d.clauses(len(r.Rows), 0)
	return r
}

func (d *decoder) number() query.Number {
	if d.tag(rationalType) != rationalType {
		return query.Float(d.finite())
	}
	n := query.Rational(d.rational())
	d.require(!math.IsInf(n.Down, 0) && !math.IsInf(n.Up, 0))
	return n
}

func (d *decoder) clauses(rows, depth int) []query.Clause {
	d.require(depth <= maxNesting)
	return list(d, nil, 2, func() query.Clause {
		return query.Clause{
			Rows:    d.indices(nil, rows),
			Choices: list(d, nil, 1, func() []query.Clause { return d.clauses(rows, depth+1) }),
		}
	})
}
