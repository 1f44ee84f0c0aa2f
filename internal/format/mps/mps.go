// Package mps reads and writes mixed-integer linear programmes in free MPS, with
// the INDICATORS section of CPLEX and Gurobi, and rewrites indicators as big-M rows.
package mps

// A Model is a mixed-integer linear programme.
type Model struct {
	Name string
	// Comments are written at the top of the file, one to a line.
	Comments []string
	// The objective is Offset + Σ Cost·column, in the row named Objective.
	Objective string
	Offset    float64
	Maximize  bool
	Columns   []Column
	Rows      []Row
}

// A Column is a variable. Its bounds may be infinite.
type Column struct {
	Name         string
	Lo, Hi, Cost float64
	Integer      bool
}

// A Row says that Lo ≤ Σ Terms ≤ Hi, where the bounds may be infinite.
type Row struct {
	Name   string
	Lo, Hi float64
	// Terms names no column twice.
	Terms []Term
	// If, unless it is nil, makes the row an indicator constraint.
	If *Condition
}

// A Term is a coefficient on a column.
type Term struct {
	Column int32
	Coef   float64
}

// A Condition holds where a binary column is 1 if On, and else where it is 0.
type Condition struct {
	Column int32
	On     bool
}

// A Size counts the parts of a model.
type Size struct{ Columns, Integers, Rows, Indicators, Nonzeros int }

// Size counts m's parts.
func (m *Model) Size() Size {
	s := Size{Columns: len(m.Columns), Rows: len(m.Rows)}
	for _, c := range m.Columns {
		if c.Integer {
			s.Integers++
		}
	}
	for _, r := range m.Rows {
		if s.Nonzeros += len(r.Terms); r.If != nil {
			s.Indicators++
		}
	}
	return s
}
