package check

import (
	"math/rand/v2"
	"slices"
	"testing"

	"holdfast/internal/query"
)

// randomAll returns a conjunction over two inputs and two outputs, on small whole numbers.
func randomAll(r *rand.Rand, depth int) (a query.All) {
	for range r.IntN(3) {
		row := query.Row{Const: query.Float(float64(r.IntN(5) - 3)), Strict: r.IntN(3) == 0}
		for range 1 + r.IntN(2) {
			row.Terms = append(row.Terms, query.Term{Var: r.Int32N(4), Coef: query.Float(float64(2*r.IntN(2) - 1))})
		}
		a.Add(row, func(v int32) bool { return v < 2 })
	}
	for range r.IntN(depth + 1) {
		or := make(query.Any, 2+r.IntN(2))
		for i := range or {
			or[i] = randomAll(r, min(depth-1, 1))
		}
		a.Or(or)
	}
	return a
}

func randomFormula(r *rand.Rand, depth int) *query.Formula {
	two := query.Float(2)
	f := &query.Formula{Inputs: 2, Outputs: 2, All: randomAll(r, depth)}
	f.Bounds = append(f.Bounds, query.Box([]query.Number{two.Neg(), two.Neg()}, []query.Number{two, two})...)
	return f
}

func holdsAt(r query.Row, x []float64) bool {
	sum := r.Const.Mid()
	for _, t := range r.Terms {
		sum += t.Coef.Mid() * x[t.Var]
	}
	return sum < 0 || sum == 0 && !r.Strict
}

func allHolds(a query.All, x []float64) bool {
	return !slices.ContainsFunc(a.Bounds, func(b query.Bound) bool { return !holdsAt(b.Row(), x) }) &&
		!slices.ContainsFunc(a.Rows, func(r query.Row) bool { return !holdsAt(r, x) }) &&
		!slices.ContainsFunc(a.Ors, func(or query.Any) bool {
			return !slices.ContainsFunc(or, func(a query.All) bool { return allHolds(a, x) })
		})
}

func someHolds(r *query.Region, clauses []query.Clause, x []float64) bool {
	return slices.ContainsFunc(clauses, func(c query.Clause) bool {
		return !slices.ContainsFunc(c.Rows, func(row int32) bool { return !holdsAt(r.Rows[row], x) }) &&
			!slices.ContainsFunc(c.Choices, func(choice []query.Clause) bool { return !someHolds(r, choice, x) })
	})
}

func TestCompiledQueriesCover(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	choices := 0
	for round := range 400 {
		f := randomFormula(r, 1+round%8) // with more disjunctions than that, the budget can run out
		q := compile(t, f)
		if err := covers(q, f); err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
		if len(q.Regions) > 0 && len(q.Regions[0].Clauses[0].Choices) > 0 {
			choices++
		}
	}
	if choices < 10 {
		t.Errorf("only %d queries had choices", choices)
	}
}

// Whenever a damaged query passes, no point of a grid may tell it from a cover.
func TestCoverIsSound(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	refused := 0
	for round := range 600 {
		f := randomFormula(r, 2)
		q := compile(t, f)
		if len(q.Regions) == 0 {
			continue
		}
		region := &q.Regions[r.IntN(len(q.Regions))]
		switch i := r.IntN(len(region.Clauses)); {
		case round%4 == 0:
			region.Clauses = slices.Delete(region.Clauses, i, i+1)
		case round%4 == 1 || len(region.Rows) == 0:
			region.Lo[i%2] = region.Lo[i%2].Add(query.Float(0.5))
		case round%4 == 2:
			region.Rows[i%len(region.Rows)].Strict = true
		default:
			region.Rows[i%len(region.Rows)].Const = query.Float(1)
		}
		if round%3 == 0 {
			region.Clauses = []query.Clause{{Choices: [][]query.Clause{region.Clauses}}}
		}
		if covers(q, f) != nil {
			refused++
			continue
		}
		for i := range 5 * 5 * 5 * 5 {
			x := []float64{float64(i%5 - 2), float64(i/5%5 - 2), float64(i/25%5 - 2), float64(i/125 - 2)}
			if allHolds(f.All, x) && !slices.ContainsFunc(q.Regions, func(r query.Region) bool {
				return allHolds(query.All{Bounds: query.Box(r.Lo, r.Hi)}, x) && someHolds(&r, r.Clauses, x)
			}) {
				t.Fatalf("round %d: %v satisfies the formula and not the query", round, x)
			}
		}
	}
	if refused < 200 {
		t.Errorf("only %d were refused", refused)
	}
}

func TestCoverOfInputsThatRowsBound(t *testing.T) {
	one := query.Float(1)
	f := &query.Formula{Inputs: 3, Outputs: 1, All: query.All{
		Bounds: []query.Bound{{Var: 0}, {Var: 1}, {Var: 2}},
		Rows: []query.Row{
			query.AtMost(2, 1, false),
			{Terms: []query.Term{{Var: 0, Coef: one}, {Var: 1, Coef: query.Float(3)}}, Const: one.Neg()},
		},
	}}
	q := compile(t, f)
	expect(t, covers(q, f), "")
	q.Regions[0].Hi[2] = query.Float(0.33)
	expect(t, covers(q, f), "outside its regions")
}

func TestCoverOfBalls(t *testing.T) {
	ball := func(norm int, center, scale, radius string) *query.Formula {
		return &query.Formula{
			Inputs: 1, All: query.All{Bounds: query.Box([]query.Number{{}}, []query.Number{query.Float(1)})},
			Ball: &query.ExactBall{Norm: norm, Center: []query.Number{decimal(center)}, Scale: []query.Number{decimal(scale)}, Radius: decimal(radius)},
		}
	}
	q := compile(t, ball(1, "0.3", "0.7", "0.1"))
	expect(t, covers(q, ball(1, "0.3", "0.7", "0.1")), "")
	expect(t, covers(q, ball(1, "0.31", "0.6", "0.05")), "")
	none := ball(1, "0", "1", "1")
	none.Ball = nil
	for _, f := range []*query.Formula{
		ball(2, "0.3", "0.7", "0.1"), ball(1, "0.3001", "0.7", "0.1"), ball(1, "0.3", "0.7001", "0.1"), ball(1, "0.3", "0.7", "0.1001"), none,
	} {
		expect(t, covers(q, f), "outside its regions")
	}
}
