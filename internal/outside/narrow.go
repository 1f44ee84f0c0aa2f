package outside

import (
	"slices"

	"holdfast/internal/query"
)

// Narrow returns the part of q in which an input is at least, or else at most, a
// point. That is how a split reaches a verifier that reads only files. Regions that
// become empty are dropped.
func Narrow(q *query.Query, input int, point float64, above bool) *query.Query {
	part := &query.Query{Inputs: q.Inputs, Outputs: q.Outputs}
	at := query.Float(point)
	for _, r := range q.Regions {
		if above && r.Lo[input].Cmp(at) < 0 {
			r.Lo = slices.Clone(r.Lo)
			r.Lo[input] = at
		}
		if !above && r.Hi[input].Cmp(at) > 0 {
			r.Hi = slices.Clone(r.Hi)
			r.Hi[input] = at
		}
		if r.Lo[input].Cmp(r.Hi[input]) <= 0 {
			part.Regions = append(part.Regions, r)
		}
	}
	return part
}
