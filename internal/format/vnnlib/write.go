package vnnlib

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"holdfast/internal/query"
)

// Write writes q as VNN-LIB 1.0, in the plain forms that other verifiers read
// wherever q allows. Rows are exact. So are bounds, except that one with no
// decimal form, such as 1/3, is rounded outward to a float64.
func Write(to io.Writer, q *query.Query) error {
	if slices.ContainsFunc(q.Regions, func(r query.Region) bool { return r.Ball != nil }) {
		return errors.New("VNN-LIB cannot state an L1 or L2 ball")
	}
	w := writer{bufio.NewWriter(to), q.Inputs}
	for v := range q.Inputs + q.Outputs {
		w.printf("(declare-const %s Real)\n", w.name(int32(v)))
	}
	switch len(q.Regions) {
	case 0:
		w.printf("(assert false)\n")
	case 1:
		w.single(&q.Regions[0])
	default:
		w.several(q.Regions)
	}
	return w.out.Flush()
}

type writer struct {
	out    *bufio.Writer
	inputs int
}

// printf leaves errors to Flush.
func (w writer) printf(format string, args ...any) { _, _ = fmt.Fprintf(w.out, format, args...) }

func (w writer) name(v int32) string { return (&query.Formula{Inputs: w.inputs}).Name(int(v)) }

func (w writer) single(r *query.Region) {
	for _, side := range w.box(r) {
		w.printf("(assert %s)\n", side)
	}
	if len(r.Clauses) != 1 {
		w.printf("(assert %s)\n", w.choice(r, r.Clauses))
		return
	}
	for _, part := range w.parts(r, r.Clauses[0]) {
		w.printf("(assert %s)\n", part)
	}
}

func (w writer) several(regions []query.Region) {
	w.printf("(assert (or\n")
	for i := range regions {
		box := w.box(&regions[i])
		for _, clause := range regions[i].Clauses {
			w.printf("  %s\n", list("and", slices.Concat(box, w.parts(&regions[i], clause)), "true"))
		}
	}
	w.printf("))\n")
}

func (w writer) box(r *query.Region) []string {
	var sides []string
	for i := range r.Lo {
		sides = append(sides,
			fmt.Sprintf("(>= X_%d %s)", i, decimalOr(r.Lo[i], r.Lo[i].Down)),
			fmt.Sprintf("(<= X_%d %s)", i, decimalOr(r.Hi[i], r.Hi[i].Up)))
	}
	return sides
}

func (w writer) choice(r *query.Region, clauses []query.Clause) string {
	var alternatives []string
	for _, clause := range clauses {
		alternatives = append(alternatives, list("and", w.parts(r, clause), "true"))
	}
	return list("or", alternatives, "false")
}

func (w writer) parts(r *query.Region, clause query.Clause) []string {
	var parts []string
	for _, row := range clause.Rows {
		parts = append(parts, w.row(r.Rows[row]))
	}
	for _, choice := range clause.Choices {
		parts = append(parts, w.choice(r, choice))
	}
	return parts
}

// row puts positive terms on the left and negative ones on the right.
func (w writer) row(r query.Row) string {
	var left, right []string
	for _, t := range r.Terms {
		side, coef := &left, t.Coef
		if coef.Sign() < 0 {
			side, coef = &right, coef.Neg()
		}
		text := w.name(t.Var)
		if coef != query.Float(1) {
			text = fmt.Sprintf("(* %s %s)", exact(coef), text)
		}
		*side = append(*side, text)
	}
	operator, constant := "<", r.Const.Neg()
	if len(left) == 0 {
		operator, constant, left, right = ">", r.Const, right, nil
	}
	if !r.Strict {
		operator += "="
	}
	if constant.Sign() != 0 {
		right = append(right, exact(constant))
	}
	return fmt.Sprintf("(%s %s %s)", operator, sum(left), sum(right))
}

func sum(terms []string) string {
	if len(terms) == 1 {
		return terms[0]
	}
	return list("+", terms, "0.0")
}

func list(operator string, arguments []string, empty string) string {
	if len(arguments) == 0 {
		return empty
	}
	return "(" + operator + " " + strings.Join(arguments, " ") + ")"
}

func exact(n query.Number) string {
	if text, ok := n.Decimal(); ok {
		return text
	}
	r := n.Rat()
	return fmt.Sprintf("(/ %s %s)", r.Num(), r.Denom())
}

func decimalOr(n query.Number, rounded float64) string {
	if text, ok := n.Decimal(); ok {
		return text
	}
	return exact(query.Float(rounded))
}
