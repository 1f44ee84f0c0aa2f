// Package rlv reads Planet's .rlv files, which hold a network, a neuron on each
// line, and a property. Weights are read as float64, and assertions exactly.
package rlv

import (
	"bytes"
	"errors"
	"fmt"

	"holdfast/internal/format/source"
	"holdfast/internal/graph"
	"holdfast/internal/query"
)

// A neuron is defined by a line of one of the kinds Input, Linear, ReLU or MaxPool.
type neuron struct {
	kind    string
	bias    float64
	from    []int
	weights []float64
	// depth is one more than that of the deepest neuron that it reads.
	depth int
	// input is its index among the inputs, if it is one.
	input int
	// read and asserted say whether a neuron or an assertion mentions it.
	read, asserted bool
}

type assertion struct {
	// terms number their variables by neuron.
	terms    []query.Term
	operator string
	limit    query.Number
}

type reader struct {
	neurons    []neuron
	names      []string
	byName     map[string]int
	inputs     int
	assertions []assertion
}

// Parse reads a network and its property, which is nil if the file asserts
// nothing. The outputs are, in the order of the file, the neurons that no other
// reads and those that are asserted on. Errors name path.
func Parse(path string, text []byte) (*graph.Graph, *query.Formula, error) {
	r := &reader{byName: map[string]int{}}
	lines := source.NewLines(path, text, "#")
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if err := r.statement(bytes.Fields(line)); err != nil {
			return nil, nil, lines.Errorf("%w", err)
		}
	}
	var outputs []int
	for i, n := range r.neurons {
		if n.kind != "Input" && (n.asserted || !n.read) {
			outputs = append(outputs, i)
		}
	}
	if r.inputs == 0 || len(outputs) == 0 {
		return nil, nil, source.Errorf(path, 0, "the file needs an Input and a neuron; is it cut off?")
	}
	g, err := graph.Build(func(b *graph.Builder) { r.build(b, outputs) })
	if err != nil || len(r.assertions) == 0 {
		return g, nil, source.Wrap(path, err)
	}
	f, err := r.formula(outputs)
	return g, f, source.Wrap(path, err)
}

func (r *reader) statement(fields [][]byte) error {
	kind := string(fields[0])
	switch {
	case kind != "Input" && kind != "Linear" && kind != "ReLU" && kind != "MaxPool" && kind != "Assert":
		return fmt.Errorf("expected Input, Linear, ReLU, MaxPool or Assert, found %.40q", kind)
	case kind == "Input" && len(fields) != 2:
		return errors.New("an Input takes one name")
	case kind != "Input" && len(fields) < 3, kind != "Input" && kind != "MaxPool" && len(fields)%2 == 0:
		return fmt.Errorf("this %s is incomplete; is it cut off?", kind)
	case kind == "Assert":
		return r.assert(string(fields[1]), fields[2], fields[3:])
	}
	return r.define(kind, string(fields[1]), fields[2:])
}

func (r *reader) find(name []byte) (int, error) {
	i, ok := r.byName[string(name)]
	if !ok {
		return 0, fmt.Errorf("%.40q is not defined before this line", name)
	}
	return i, nil
}

func (r *reader) define(kind, name string, fields [][]byte) error {
	if _, taken := r.byName[name]; taken {
		return fmt.Errorf("%.40q is defined twice", name)
	}
	n := neuron{kind: kind, input: r.inputs, depth: 1}
	if kind == "Input" {
		r.inputs, n.depth = r.inputs+1, 0
	}
	// But for MaxPool, a bias is followed by pairs of a weight and a name.
	for i, field := range fields {
		if kind == "MaxPool" || i > 0 && i%2 == 0 {
			from, err := r.find(field)
			if err != nil {
				return err
			}
			r.neurons[from].read = true
			n.from, n.depth = append(n.from, from), max(n.depth, r.neurons[from].depth+1)
			continue
		}
		v, err := source.ParseFloat(field)
		switch {
		case err != nil:
			return err
		case i == 0:
			n.bias = v
		default:
			n.weights = append(n.weights, v)
		}
	}
	r.byName[name] = len(r.neurons)
	r.neurons, r.names = append(r.neurons, n), append(r.names, name)
	return nil
}

// assert reads "constant operator Σ weight·name". The constant comes first.
func (r *reader) assert(operator string, constant []byte, pairs [][]byte) error {
	var a assertion
	switch operator {
	case "<=":
		a.operator = ">="
	case ">=":
		a.operator = "<="
	case "==", "=":
		a.operator = operator
	default:
		return fmt.Errorf("expected <=, >= or ==, found %.40q", operator)
	}
	var err error
	if a.limit, err = query.ParseNumber(constant); err != nil {
		return fmt.Errorf("%.40q is %w", constant, err)
	}
	for ; len(pairs) > 0; pairs = pairs[2:] {
		coef, err := query.ParseNumber(pairs[0])
		if err != nil {
			return fmt.Errorf("%.40q is %w", pairs[0], err)
		}
		i, err := r.find(pairs[1])
		if err != nil {
			return err
		}
		r.neurons[i].asserted = true
		a.terms = append(a.terms, query.Term{Var: int32(i), Coef: coef})
	}
	r.assertions = append(r.assertions, a)
	return nil
}

func (r *reader) formula(outputs []int) (*query.Formula, error) {
	names := make([]string, r.inputs+len(outputs))
	variable := make([]int32, len(r.neurons))
	for i, n := range r.neurons {
		if n.kind == "Input" {
			variable[i], names[n.input] = int32(n.input), r.names[i]
		}
	}
	for j, i := range outputs {
		variable[i], names[r.inputs+j] = int32(r.inputs+j), r.names[i]
	}
	f := &query.Formula{Inputs: r.inputs, Outputs: len(outputs), Names: func(v int) string { return names[v] }}
	for _, a := range r.assertions {
		for i, t := range a.terms {
			a.terms[i].Var = variable[t.Var]
		}
		if err := f.Compare(a.terms, a.operator, a.limit, func(v int32) bool { return int(v) < f.Inputs }); err != nil {
			return nil, err
		}
	}
	return f, nil
}
