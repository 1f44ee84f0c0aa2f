package query

import "math"

// Value returns about how far the row is from holding, given the variables' values.
func (r Row) Value(values []float64) float64 {
	sum := r.Const.Mid()
	for _, t := range r.Terms {
		sum += t.Coef.Mid() * values[t.Var]
	}
	return sum
}

// Margin returns about how far the nearest alternative is from holding. It guides a
// search, and decides nothing.
func (a Any) Margin(values []float64) float64 {
	least := math.Inf(1)
	for i := range a {
		miss := math.Inf(-1)
		for _, b := range a[i].Bounds {
			miss = max(miss, b.Row().Value(values))
		}
		for _, r := range a[i].Rows {
			miss = max(miss, r.Value(values))
		}
		for _, or := range a[i].Ors {
			miss = max(miss, or.Margin(values))
		}
		least = min(least, miss)
	}
	return least
}

// Margin returns by how much the clause is missed, given by how much each row is.
func (c Clause) Margin(row func(int32) float64) float64 {
	miss := math.Inf(-1)
	for _, i := range c.Rows {
		miss = max(miss, row(i))
	}
	for _, choice := range c.Choices {
		least := math.Inf(1)
		for _, alternative := range choice {
			least = min(least, alternative.Margin(row))
		}
		miss = max(miss, least)
	}
	return miss
}

// Margin returns about how far the values of the inputs and outputs are from
// satisfying the nearest clause. It does not look at the box.
func (r *Region) Margin(values []float64) float64 {
	return Clause{Choices: [][]Clause{r.Clauses}}.Margin(func(i int32) float64 { return r.Rows[i].Value(values) })
}

// Violates reports whether those values satisfy the query, up to rounding and without its ball.
func (q *Query) Violates(values []float64) bool {
	for i := range q.Regions {
		r, inside := &q.Regions[i], true
		for k := 0; k < q.Inputs && inside; k++ {
			inside = r.Lo[k].Down <= values[k] && values[k] <= r.Hi[k].Up
		}
		if inside && r.Margin(values) <= 0 {
			return true
		}
	}
	return false
}
