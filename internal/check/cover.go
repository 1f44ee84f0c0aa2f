package check

import (
	"math"
	"slices"

	"holdfast/internal/query"
)

// coverBudget caps the comparisons that showing a cover may take. A query that
// was compiled from the formula needs a few for each of its rows.
const coverBudget = 1 << 27

// A cover shows that every point of a formula satisfies some clause of a query,
// by cases on the formula's disjunctions. It does not rely on how the query was
// made, so one that is wider than the formula passes.
type cover struct {
	facts
	query *query.Query
	ball  *query.ExactBall
	// kept holds the signatures of the query's choices. A disjunction with such a
	// signature is matched with its choice, not split: that would explode.
	kept  map[uint64]bool
	signs map[*query.All]uint64
	balls map[*query.Ball]bool
	// region and clause are the last that matched, and where the next search starts.
	region, clause int
	// inside says whether the case under way lies inside some region.
	inside bool
	work   int
}

// A goal reports whether something follows from the facts and these disjunctions.
type goal func(pending []query.Any) bool

// covers returns a refusal unless q holds wherever f does.
func covers(q *query.Query, f *query.Formula) error {
	c := &cover{
		facts: newFacts(f.Inputs), query: q, ball: f.Ball,
		kept: map[uint64]bool{}, signs: map[*query.All]uint64{}, balls: map[*query.Ball]bool{},
	}
	for i := range q.Regions {
		r := &q.Regions[i]
		eachClause(r.Clauses, func(clause *query.Clause) {
			for _, choice := range clause.Choices {
				c.kept[choiceSign(r, choice)] = true
			}
		})
	}
	switch {
	case c.given(&f.All, nil, c.someRegion):
		return nil
	case c.work > coverBudget:
		return refuse("the proof is of a query that could not be shown to cover this one")
	case c.inside:
		return refuse("the proof is of another query: this one has a violation that none of its clauses covers")
	}
	return refuse("the proof is of another query: this one has inputs outside its regions")
}

// given reports whether the goal holds wherever the facts, a and pending all do.
func (c *cover) given(a *query.All, pending []query.Any, holds goal) bool {
	defer c.forget(c.mark())
	if c.work += 1 + len(a.Bounds) + len(a.Rows) + len(pending); c.work > coverBudget {
		return false
	}
	if !c.assume(a) {
		return true
	}
	pending = slices.Concat(pending, a.Ors)
	next := slices.IndexFunc(pending, func(or query.Any) bool { return !c.kept[c.sign(or)] })
	if next < 0 {
		ok := holds(pending) || c.derive(func() bool { return holds(pending) })
		if ok || len(pending) == 0 {
			return ok
		}
		next = c.twin(pending)
	}
	or := pending[next]
	return c.each(or, slices.Delete(pending, next, next+1), holds)
}

// twin picks a disjunction to split when all look like choices. If two look the
// same, one of them may not be one.
func (c *cover) twin(pending []query.Any) int {
	seen := map[uint64]bool{}
	for i, or := range pending {
		if seen[c.sign(or)] {
			return i
		}
		seen[c.sign(or)] = true
	}
	return 0
}

// each reports whether the goal holds in every case of a disjunction.
func (c *cover) each(or query.Any, pending []query.Any, holds goal) bool {
	for i := range or {
		if !c.given(&or[i], pending, holds) {
			return false
		}
	}
	return true
}

func (c *cover) someRegion(pending []query.Any) bool {
	c.inside = false
	for i := range c.query.Regions {
		index := (c.region + i) % len(c.query.Regions)
		r := &c.query.Regions[index]
		if c.work++; !c.within(r.Lo, r.Hi) || !c.holdsBall(r.Ball) {
			continue
		}
		c.inside = true
		if c.someClause(r, r.Clauses, &c.clause, pending) {
			c.region = index
			return true
		}
	}
	return false
}

// someClause tries the clauses from *last on, and leaves there the one that follows.
func (c *cover) someClause(r *query.Region, clauses []query.Clause, last *int, pending []query.Any) bool {
	for i := range clauses {
		if i = (*last + i) % len(clauses); c.follows(r, &clauses[i], pending) {
			*last = i
			return true
		}
	}
	return false
}

// follows reports whether a clause holds wherever the facts and pending do.
func (c *cover) follows(r *query.Region, clause *query.Clause, pending []query.Any) bool {
	if c.work++; c.work > coverBudget {
		return false
	}
	for _, row := range clause.Rows {
		if !c.implies(&r.Rows[row]) {
			return false
		}
	}
	var bySign map[uint64][]query.Any
	if len(clause.Choices) > 0 {
		bySign = map[uint64][]query.Any{}
		for _, or := range pending {
			bySign[c.sign(or)] = append(bySign[c.sign(or)], or)
		}
		c.work += len(pending)
	}
	for _, choice := range clause.Choices {
		last := 0
		some := func(pending []query.Any) bool { return c.someClause(r, choice, &last, pending) }
		matches := func(or query.Any) bool { return c.each(or, nil, some) }
		if !slices.ContainsFunc(bySign[choiceSign(r, choice)], matches) && !some(pending) {
			return false
		}
	}
	return true
}

// holdsBall reports whether b holds the formula's ball. If b's scales are no
// smaller, the triangle inequality leaves the distance between the centres.
func (c *cover) holdsBall(b *query.Ball) bool {
	if b == nil || c.ball == nil || c.ball.Norm > b.Norm {
		return b == nil
	}
	if known, ok := c.balls[b]; ok {
		return known
	}
	need := c.ball.Radius.Up
	var moved float64
	for i, center := range c.ball.Center {
		if c.ball.Scale[i].Up > b.Scale[i] {
			need = math.Inf(1)
		}
		if d := max(center.Up-b.Center[i], b.Center[i]-center.Down); d > 0 {
			moved = up(moved + up(up(d)/b.Scale[i]))
		}
	}
	c.balls[b] = need <= b.Radius && query.Float(need).Add(query.Float(min(moved, math.MaxFloat64))).Cmp(query.Float(b.Radius)) <= 0
	return c.balls[b]
}
