package bind

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"holdfast/internal/format/source"
	"holdfast/internal/format/vnnlib"
	"holdfast/internal/graph"
)

// Declared returns the graph for the declarations of a VNN-LIB 2.0 file at path:
// the named graphs side by side, with their hidden nodes exposed. Ports match by
// position, and shapes by their number of elements.
func Declared(path string, networks []vnnlib.Network, given map[string]*graph.Graph) (*graph.Graph, error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.ContainsFunc(networks, func(n vnnlib.Network) bool { return n.Name == name }) {
			return nil, source.Errorf(path, 0, "the query declares no network named %q", name)
		}
	}
	models := map[string]*graph.Graph{}
	var parts []*graph.Graph
	for i := range networks {
		n := &networks[i]
		g, err := model(n, given[n.Name], models)
		if err == nil {
			models[n.Name] = g
			g, err = expose(n, g)
		}
		if err != nil {
			return nil, source.Errorf(path, n.Line, "network %s: %w", n.Name, err)
		}
		parts = append(parts, g)
	}
	return graph.Join(parts...), nil
}

// model returns the graph for a declaration, given those of the earlier ones.
func model(n *vnnlib.Network, given *graph.Graph, earlier map[string]*graph.Graph) (*graph.Graph, error) {
	switch {
	case n.EqualTo != "" && given != nil && given != earlier[n.EqualTo]:
		return nil, fmt.Errorf("it is equal to %s, so it takes no model of its own", n.EqualTo)
	case n.EqualTo != "":
		return earlier[n.EqualTo], nil
	case given == nil:
		return nil, fmt.Errorf("no model is given; add --network %s=FILE", n.Name)
	case n.IsomorphicTo != "" && !isomorphic(given, earlier[n.IsomorphicTo]):
		return nil, fmt.Errorf("its model is not isomorphic to that of %s", n.IsomorphicTo)
	}
	return given, nil
}

// isomorphic tests what any two models of one structure must share, in whatever
// order they list their nodes. No verdict rests on it.
func isomorphic(a, b *graph.Graph) bool {
	s, t := a.Summary(), b.Summary()
	return maps.Equal(s.Operators, t.Operators) && a.InputSize() == b.InputSize() && a.OutputSize() == b.OutputSize()
}

func expose(n *vnnlib.Network, g *graph.Graph) (*graph.Graph, error) {
	inputs, outputs := n.With(vnnlib.Input), n.With(vnnlib.Output)
	if len(inputs) != len(g.Inputs) || len(outputs) != len(g.Outputs) {
		return nil, fmt.Errorf("it declares %s and %s, but its model has %d and %d",
			count(len(inputs), "input"), count(len(outputs), "output"), len(g.Inputs), len(g.Outputs))
	}
	var exposed []graph.Port
	unmatched := map[vnnlib.Role][]graph.Port{vnnlib.Input: g.Inputs, vnnlib.Output: g.Outputs}
	for _, t := range n.Tensors {
		var port graph.Port
		if t.Role == vnnlib.Hidden {
			var err error
			if port, err = g.Find(t.Node); err != nil {
				return nil, err
			}
		} else {
			port, unmatched[t.Role] = unmatched[t.Role][0], unmatched[t.Role][1:]
		}
		if err := match(t, port); err != nil {
			return nil, err
		}
		if t.Role != vnnlib.Input {
			exposed = append(exposed, port)
		}
	}
	if len(exposed) == len(g.Outputs) {
		return g, nil
	}
	return g.WithOutputs(exposed...), nil
}

func match(t vnnlib.Tensor, port graph.Port) error {
	if t.Size != port.Size() {
		return fmt.Errorf("%s has the shape %s, but the model's %q has %s",
			t.Name, vnnlib.Brackets(t.Shape), port.Name, vnnlib.Brackets(port.Shape))
	}
	declared := strings.ToLower(t.Type)
	if declared == "real" || declared == port.Type.String() || port.Type == graph.Integer && strings.Contains(declared, "int") {
		return nil
	}
	return fmt.Errorf("%s has the type %s, but the model's %q has %s", t.Name, t.Type, port.Name, port.Type)
}

// Float32 reports whether the declarations ask for float32 arithmetic. It is an
// error if they ask for an arithmetic that cannot be vouched for.
func Float32(path string, networks []vnnlib.Network) (bool, error) {
	asked := false
	for _, n := range networks {
		for _, t := range n.Tensors {
			switch declared := strings.ToLower(t.Type); {
			case declared == "float32":
				asked = true
			case declared != "real" && !strings.Contains(declared, "int"):
				return false, source.Errorf(path, t.Line,
					"%s is %s, but only real and float32 arithmetic are supported; use --arithmetic real", t.Name, t.Type)
			}
		}
	}
	return asked, nil
}
