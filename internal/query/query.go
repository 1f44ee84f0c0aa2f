// Package query describes a violation in the form that the engine searches:
// regions of the input space, each with clauses over inputs and outputs.
package query

// A Query is satisfied, and the property violated, by a point of any region
// that satisfies any of that region's clauses.
type Query struct {
	Inputs, Outputs int
	Regions         []Region
}

// A Region is a finite, non-empty box, perhaps cut by a ball, with the clauses
// that share it.
type Region struct {
	Lo, Hi []Number
	Ball   *Ball
	// Strict lists the sides of the box that the formula leaves out. Each is a
	// row of every clause too, so a search need not look here.
	Strict []Bound
	// Rows holds each distinct row of the clauses once.
	Rows    []Row
	Clauses []Clause
}

// A Ball is the set ‖(x − Center)/Scale‖ ≤ Radius, in the norm L1 or L2. Scale
// is positive. The numbers are exact as they stand: whoever rounds them widens
// Radius, so that the ball holds the one that the user meant.
type Ball struct {
	Norm          int
	Center, Scale []float64
	Radius        float64
}

// A Clause holds where all of its rows hold, and at least one clause of each of
// its choices. Choices stay unexpanded only where the disjunctive form would
// explode. A clause with neither holds everywhere.
type Clause struct {
	// Rows are indices into Region.Rows.
	Rows    []int32
	Choices [][]Clause
}

// A Row is the constraint Const + Σ Terms ≤ 0, or < 0 if it is Strict.
type Row struct {
	Terms  []Term
	Const  Number
	Strict bool
}

// A Term is Coef times a variable. Variables count the inputs first, then the
// outputs. No variable comes twice in a row.
type Term struct {
	Var  int32
	Coef Number
}
