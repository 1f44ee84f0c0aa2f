package graph

import (
	"fmt"
	"slices"
)

// Join returns the graph that runs the graphs side by side. Its inputs and
// outputs are theirs, in order. Call WithOutputs first, since names may clash.
func Join(graphs ...*Graph) *Graph {
	if len(graphs) == 1 {
		return graphs[0]
	}
	out := &Graph{}
	offset := 0
	for _, g := range graphs {
		base := len(out.Nodes)
		move := func(a int) int { return base + a }
		for _, n := range g.Nodes {
			if n.Op == Input {
				n.Offset += offset
			}
			out.Nodes = append(out.Nodes, n.renumbered(move))
		}
		out.Inputs = append(out.Inputs, renumber(g.Inputs, move)...)
		out.Outputs = append(out.Outputs, renumber(g.Outputs, move)...)
		offset += g.InputSize()
	}
	return out
}

// Find returns the output or hidden tensor of that name.
func (g *Graph) Find(name string) (Port, error) {
	for _, ports := range [][]Port{g.Outputs, g.Hidden, g.Inputs} {
		if i := slices.IndexFunc(ports, func(p Port) bool { return p.Name == name }); i >= 0 {
			return ports[i], nil
		}
	}
	return Port{}, fmt.Errorf("the network has no tensor named %q between its inputs and its outputs", name)
}

// WithOutputs returns g with other outputs, taken from g.Outputs or from Find.
func (g *Graph) WithOutputs(ports ...Port) *Graph {
	out := *g
	out.Outputs = ports
	return out.pruned()
}
