package query

import (
	"cmp"
	"fmt"
	"slices"
)

// A Formula is a violation as its author wrote it, with exact numbers.
// Counterexamples are judged on it, and Compile turns it into a Query.
// Variables count the inputs first, then the outputs.
type Formula struct {
	Inputs, Outputs int
	All
	// Ball, if not nil, must hold the inputs too.
	Ball *ExactBall
	// Names, if not nil, gives the author's name for a variable.
	Names func(variable int) string
}

// An All is a conjunction: it holds where each bound, each row and each
// disjunction does. The zero value holds everywhere.
type All struct {
	Bounds []Bound
	Rows   []Row
	Ors    []Any
}

// An Any is a disjunction. An empty one holds nowhere.
type Any []All

// A Bound is input Var ≥ Value, or ≤ Value if it is Upper.
type Bound struct {
	Var           int32
	Upper, Strict bool
	Value         Number
}

// An ExactBall is the set ‖(x − Center)/Scale‖ ≤ Radius, in the norm L1 or L2.
// Scale is positive. The formula must bound the inputs besides.
type ExactBall struct {
	Norm          int
	Center, Scale []Number
	Radius        Number
}

// MaxVariables caps the inputs, and the outputs, that a file may speak of.
const MaxVariables = 1 << 22

// Name returns the name of a variable, for messages.
func (f *Formula) Name(variable int) string {
	switch {
	case f.Names != nil:
		return f.Names(variable)
	case variable < f.Inputs:
		return fmt.Sprintf("X_%d", variable)
	}
	return fmt.Sprintf("Y_%d", variable-f.Inputs)
}

// Box returns the bounds lo[i] ≤ input i ≤ hi[i].
func Box(lo, hi []Number) []Bound {
	bounds := make([]Bound, 0, 2*len(lo))
	for i := range lo {
		bounds = append(bounds, Bound{Var: int32(i), Value: lo[i]}, Bound{Var: int32(i), Upper: true, Value: hi[i]})
	}
	return bounds
}

// AtMost returns the row that says variable a ≤ variable b, or a < b if strict.
func AtMost(a, b int, strict bool) Row {
	return Row{Terms: []Term{{int32(a), Float(1)}, {int32(b), Float(-1)}}, Strict: strict}
}

// Row returns the bound as a row.
func (b Bound) Row() Row {
	if b.Upper {
		return Row{[]Term{{b.Var, Float(1)}}, b.Value.Neg(), b.Strict}
	}
	return Row{[]Term{{b.Var, Float(-1)}}, b.Value, b.Strict}
}

// Negated returns the row that holds wherever r does not.
func (r Row) Negated() Row {
	terms := make([]Term, len(r.Terms))
	for i, t := range r.Terms {
		terms[i] = Term{t.Var, t.Coef.Neg()}
	}
	return Row{terms, r.Const.Neg(), !r.Strict}
}

// Add conjoins a row, whose terms it takes over. They may repeat a variable or
// be zero. A row on one input, for which isInput is true, becomes a bound.
func (a *All) Add(r Row, isInput func(variable int32) bool) {
	r.Terms = Collect(r.Terms)
	switch {
	case len(r.Terms) == 0:
		if sign := r.Const.Sign(); sign > 0 || sign == 0 && r.Strict {
			a.Ors = append(a.Ors, nil)
		}
	case len(r.Terms) == 1 && isInput(r.Terms[0].Var):
		t := r.Terms[0]
		a.Bounds = append(a.Bounds, Bound{t.Var, t.Coef.Sign() > 0, r.Strict, r.Const.Neg().Quo(t.Coef)})
	default:
		a.Rows = append(a.Rows, r)
	}
}

// Or conjoins a disjunction.
func (a *All) Or(alternatives Any) {
	if len(alternatives) != 1 {
		a.Ors = append(a.Ors, alternatives)
		return
	}
	only := &alternatives[0]
	a.Bounds = append(a.Bounds, only.Bounds...)
	a.Rows = append(a.Rows, only.Rows...)
	a.Ors = append(a.Ors, only.Ors...)
}

// Collect sorts terms by variable, sums those of one variable and drops zeros,
// all in place.
func Collect(terms []Term) []Term {
	slices.SortFunc(terms, func(a, b Term) int { return cmp.Compare(a.Var, b.Var) })
	out := terms[:0]
	for _, t := range terms {
		if last := len(out) - 1; last >= 0 && out[last].Var == t.Var {
			out[last].Coef = out[last].Coef.Add(t.Coef)
		} else {
			out = append(out, t)
		}
	}
	return slices.DeleteFunc(out, func(t Term) bool { return t.Coef.Sign() == 0 })
}

// Walk calls visit on a and on every conjunction inside it.
func (a *All) Walk(visit func(*All)) {
	visit(a)
	for _, or := range a.Ors {
		for i := range or {
			or[i].Walk(visit)
		}
	}
}

// Rewrite returns a copy of a in which replace has conjoined something in place
// of each row. The copy shares its bounds with a.
func (a *All) Rewrite(replace func(into *All, r Row) error) (All, error) {
	out := All{Bounds: slices.Clip(a.Bounds)}
	for _, r := range a.Rows {
		if err := replace(&out, r); err != nil {
			return All{}, err
		}
	}
	for _, or := range a.Ors {
		alternatives := make(Any, len(or))
		for i := range or {
			var err error
			if alternatives[i], err = or[i].Rewrite(replace); err != nil {
				return All{}, err
			}
		}
		out.Ors = append(out.Ors, alternatives)
	}
	return out, nil
}

// PendingOutput numbers an output for a reader that does not yet know how many
// inputs there are. The number is negative, and Settle replaces it.
func PendingOutput(index int) int32 { return ^int32(index) }

// NotPending reports whether such a reader's variable is an input.
func NotPending(variable int32) bool { return variable >= 0 }

// Settle gives pending outputs their numbers, once f.Inputs is set.
func (f *Formula) Settle() {
	f.Walk(func(a *All) {
		for _, r := range a.Rows {
			for i, t := range r.Terms {
				if t.Var < 0 {
					r.Terms[i].Var = int32(f.Inputs) + ^t.Var
				}
			}
			Collect(r.Terms)
		}
	})
}

// Compare conjoins Σ terms ≤ limit, or the comparison with another operator:
// >=, <, >, = or ==. Like Add, it takes the terms over.
func (a *All) Compare(terms []Term, operator string, limit Number, isInput func(variable int32) bool) error {
	atMost := Row{terms, limit.Neg(), operator == "<"}
	atLeast := atMost.Negated()
	atLeast.Strict = operator == ">"
	switch operator {
	case "<=", "<":
		a.Add(atMost, isInput)
	case ">=", ">":
		a.Add(atLeast, isInput)
	case "=", "==":
		a.Add(atMost, isInput)
		a.Add(atLeast, isInput)
	default:
		return fmt.Errorf("%.40q is not a comparison", operator)
	}
	return nil
}
