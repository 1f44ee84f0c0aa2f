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
