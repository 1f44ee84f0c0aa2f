package tiny

import (
	"math/rand/v2"

	"holdfast/internal/network"
	"holdfast/internal/query"
)

// RandomRegion returns a box inside [−1, 1], of which an input may be fixed, and one
// to three clauses over four rows. A row may be strict and may involve an input, and
// a clause may have a choice. The box's ends are float32 values.
func RandomRegion(rng *rand.Rand, net *network.Net) *query.Region {
	const rows = 4
	region := &query.Region{}
	for j := range net.Inputs {
		lo, hi := -float64(rng.Float32()), float64(rng.Float32())
		if j > 0 && rng.IntN(8) == 0 {
			lo = hi
		}
		region.Lo, region.Hi = append(region.Lo, query.Float(lo)), append(region.Hi, query.Float(hi))
	}
	for range rows {
		row := query.Row{Const: query.Float(rng.NormFloat64() / 4), Strict: rng.IntN(4) == 0}
		for _, output := range rng.Perm(len(net.Outputs))[:1+rng.IntN(min(2, len(net.Outputs)))] {
			row.Terms = append(row.Terms, query.Term{Var: int32(net.Inputs + output), Coef: query.Float(float64(2*rng.IntN(2) - 1))})
		}
		if rng.IntN(5) == 0 {
			row.Terms = append(row.Terms, query.Term{Var: int32(rng.IntN(net.Inputs)), Coef: query.Float(0.5)})
		}
		region.Rows = append(region.Rows, row)
	}
	clause := func() (c query.Clause) {
		for _, i := range rng.Perm(rows)[:1+rng.IntN(3)] {
			c.Rows = append(c.Rows, int32(i))
		}
		return c
	}
	for range 1 + rng.IntN(3) {
		c := clause()
		for rng.IntN(5) == 0 {
			c.Choices = append(c.Choices, []query.Clause{clause(), clause()})
		}
		region.Clauses = append(region.Clauses, c)
	}
	return region
}
