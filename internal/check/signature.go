package check

import (
	"math"
	"slices"

	"holdfast/internal/query"
)

// A signature is a hash of a set of rows. Signatures only guide the search for a cover.
type signature map[uint64]bool

func (s signature) add(r *query.Row) { s[mix(termsHash(r), r.Const)] = true }

func (s signature) sum() (sum uint64) {
	for hash := range s {
		sum += hash
	}
	return sum
}

// addCases adds the rows of those cases that are not plainly false.
func (s signature) addCases(or query.Any) {
	for _, a := range or {
		if impossible(a) {
			continue
		}
		for _, b := range a.Bounds {
			s.add(new(b.Row()))
		}
		for i := range a.Rows {
			s.add(&a.Rows[i])
		}
		for _, inner := range a.Ors {
			s.addCases(inner)
		}
	}
}

func impossible(a query.All) bool {
	return slices.ContainsFunc(a.Ors, func(or query.Any) bool {
		return !slices.ContainsFunc(or, func(a query.All) bool { return !impossible(a) })
	})
}

func (c *cover) sign(or query.Any) uint64 {
	if len(or) == 0 || len(c.kept) == 0 {
		return 0
	}
	if _, ok := c.signs[&or[0]]; !ok {
		s := signature{}
		s.addCases(or)
		c.signs[&or[0]] = s.sum()
	}
	return c.signs[&or[0]]
}

func choiceSign(r *query.Region, choice []query.Clause) uint64 {
	s := signature{}
	eachClause(choice, func(clause *query.Clause) {
		for _, row := range clause.Rows {
			s.add(&r.Rows[row])
		}
	})
	return s.sum()
}

// eachClause visits the clauses and all that are inside them.
func eachClause(clauses []query.Clause, visit func(*query.Clause)) {
	for i := range clauses {
		visit(&clauses[i])
		for _, choice := range clauses[i].Choices {
			eachClause(choice, visit)
		}
	}
}

func termsHash(r *query.Row) (hash uint64) {
	for _, t := range r.Terms {
		hash = mix(hash+uint64(t.Var)+1, t.Coef)
	}
	return hash
}

// mix hashes a number as a float32, in which its different enclosures hardly ever differ.
func mix(hash uint64, n query.Number) uint64 {
	hash = (hash ^ uint64(math.Float32bits(float32(n.Mid())+0))) * 0x9e3779b97f4a7c15
	return hash ^ hash>>29
}
