// Package bind fits a property to the networks that it speaks of, so that the
// formula's variables are the graph's inputs and outputs.
package bind

import (
	"fmt"
	"slices"

	"holdfast/internal/graph"
	"holdfast/internal/query"
)

// Flat returns the graph whose flat inputs and outputs are f's variables. If f
// counts the elements of just one of several outputs, it speaks of that one.
func Flat(g *graph.Graph, f *query.Formula) (*graph.Graph, error) {
	if f.Inputs != g.InputSize() {
		return nil, mismatch("input", f.Inputs, g.InputSize())
	}
	if f.Outputs == g.OutputSize() {
		return g, nil
	}
	fitting := slices.DeleteFunc(slices.Clone(g.Outputs), func(p graph.Port) bool { return p.Size() != f.Outputs })
	if len(fitting) != 1 {
		return nil, mismatch("output", f.Outputs, g.OutputSize())
	}
	return g.WithOutputs(fitting...), nil
}

// Widen returns f over all of g's inputs and outputs, for a format that does
// not declare them. The domain bounds the inputs besides.
func Widen(g *graph.Graph, f *query.Formula, domain []query.Bound) (*query.Formula, error) {
	out := &query.Formula{Inputs: g.InputSize(), Outputs: g.OutputSize()}
	switch {
	case f.Inputs > out.Inputs:
		return nil, mismatch("input", f.Inputs, out.Inputs)
	case f.Outputs > out.Outputs:
		return nil, mismatch("output", f.Outputs, out.Outputs)
	}
	out.All = renumber(&f.All, func(v int32) int32 {
		if int(v) < f.Inputs {
			return v
		}
		return v + int32(out.Inputs-f.Inputs)
	}, out.Inputs)
	out.Bounds = append(out.Bounds, domain...)
	return out, nil
}

// renumber returns a copy of a over other variables, of which so many are inputs.
func renumber(a *query.All, to func(int32) int32, inputs int) query.All {
	out := query.All{Bounds: slices.Clone(a.Bounds)}
	for i := range out.Bounds {
		out.Bounds[i].Var = to(out.Bounds[i].Var)
	}
	for _, r := range a.Rows {
		r.Terms = slices.Clone(r.Terms)
		for i := range r.Terms {
			r.Terms[i].Var = to(r.Terms[i].Var)
		}
		out.Add(r, func(v int32) bool { return int(v) < inputs })
	}
	for _, or := range a.Ors {
		alternatives := make(query.Any, len(or))
		for i := range or {
			alternatives[i] = renumber(&or[i], to, inputs)
		}
		out.Or(alternatives)
	}
	return out
}

func mismatch(what string, property, network int) error {
	return fmt.Errorf("the property has %s, but the network has %d", count(property, what), network)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
