package bind

import (
	"slices"

	"holdfast/internal/graph"
	"holdfast/internal/query"
)

// Share merges the inputs that f asserts to be equal, as a comparison of two
// networks does. A search over one input is far easier than one over two with
// an equality between them. It returns the new input for each old one, or nil
// with g and f themselves if there is nothing to merge.
func Share(g *graph.Graph, f *query.Formula) (*graph.Graph, *query.Formula, []int32) {
	pairs := equalInputs(f)
	if len(pairs) == 0 || f.Ball != nil || slices.ContainsFunc(g.Inputs, func(p graph.Port) bool { return p.Type != g.Inputs[0].Type }) {
		return g, f, nil
	}
	merged, first := classes(f.Inputs, pairs)
	dropped := f.Inputs - len(first)
	shared := &query.Formula{Inputs: len(first), Outputs: f.Outputs}
	shared.All = renumber(&f.All, func(v int32) int32 {
		if int(v) < f.Inputs {
			return merged[v]
		}
		return v - int32(dropped)
	}, shared.Inputs)
	shared.Names = func(v int) string {
		if v < len(first) {
			return f.Name(first[v])
		}
		return f.Name(v + dropped)
	}
	return gatherInputs(g, merged, len(first)), shared, merged
}

// equalInputs lists the inputs a and b with both a ≤ b and b ≤ a asserted.
func equalInputs(f *query.Formula) (pairs [][2]int32) {
	atMost := map[[2]int32]bool{}
	for _, r := range f.Rows {
		if len(r.Terms) != 2 || r.Strict || r.Const.Sign() != 0 {
			continue
		}
		a, b := r.Terms[0], r.Terms[1]
		if int(max(a.Var, b.Var)) >= f.Inputs || a.Coef.Add(b.Coef).Sign() != 0 {
			continue
		}
		if a.Coef.Sign() < 0 {
			a, b = b, a
		}
		if atMost[[2]int32{a.Var, b.Var}] = true; atMost[[2]int32{b.Var, a.Var}] {
			pairs = append(pairs, [2]int32{a.Var, b.Var})
		}
	}
	return pairs
}

// classes numbers the classes that pairs make of n things. It returns each
// thing's class, and each class's first thing.
func classes(n int, pairs [][2]int32) (class []int32, first []int) {
	parent := make([]int32, n)
	for i := range parent {
		parent[i] = int32(i)
	}
	root := func(i int32) int32 {
		for parent[i] != i {
			parent[i] = parent[parent[i]]
			i = parent[i]
		}
		return i
	}
	for _, pair := range pairs {
		a, b := root(pair[0]), root(pair[1])
		parent[max(a, b)] = min(a, b)
	}
	class = make([]int32, n)
	for i := range class {
		if r := root(int32(i)); int(r) < i {
			class[i] = class[r]
		} else {
			class[i], first = int32(len(first)), append(first, i)
		}
	}
	return class, first
}

// gatherInputs returns g behind one new input, from which it reads element
// from[i] as its own input i.
func gatherInputs(g *graph.Graph, from []int32, size int) *graph.Graph {
	typ := g.Inputs[0].Type
	out := &graph.Graph{
		Nodes:   []graph.Node{{Op: graph.Input, Size: size, Type: typ}},
		Inputs:  []graph.Port{{Name: "inputs", Shape: []int{size}, Type: typ}},
		Outputs: slices.Clone(g.Outputs),
		Source:  g.Source,
	}
	for _, n := range g.Nodes {
		n.Args = slices.Clone(n.Args)
		for i := range n.Args {
			n.Args[i]++
		}
		if n.Op == graph.Input {
			n = graph.Node{Op: graph.Gather, Args: []int{0}, Size: n.Size, Type: typ, Name: n.Name, Index: from[n.Offset:][:n.Size]}
		}
		out.Nodes = append(out.Nodes, n)
	}
	for i := range out.Outputs {
		out.Outputs[i].Node++
	}
	return out
}
