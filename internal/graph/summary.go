package graph

import "fmt"

// Source describes the file that a graph was read from.
type Source struct {
	// Format is, say, "ONNX opset 13".
	Format   string
	Producer string
	// Operators counts the file's own operators by name.
	Operators map[string]int
}

// A Summary describes a network for a person.
type Summary struct {
	Source
	Inputs, Outputs []Port
	// Parameters counts the stored numbers.
	Parameters int
	// ReLUs, Curves and Products count what lowering makes.
	ReLUs, Curves, Products int
	// Unsupported has one line for each thing that keeps the network from being read.
	Unsupported []string
}

// An UnsupportedError refuses a file that could be parsed, with every reason that
// was found and as much of its summary as is known.
type UnsupportedError struct{ Summary Summary }

func (e *UnsupportedError) Error() string {
	all := e.Summary.Unsupported
	if len(all) == 1 {
		return all[0]
	}
	return fmt.Sprintf("%s (and %d more; `holdfast inspect` lists them all)", all[0], len(all)-1)
}

// Summary describes g.
func (g *Graph) Summary() Summary {
	s := Summary{Source: g.Source, Inputs: g.Inputs, Outputs: g.Outputs}
	for i := range g.Nodes {
		switch n := &g.Nodes[i]; {
		case n.Op == Const:
			s.Parameters += n.Size
		case n.Constant:
		case n.Op == Relu:
			s.ReLUs += n.Size
		case n.Op == Max:
			s.ReLUs += g.Nodes[n.Args[0]].Size - n.Size
		case n.Op == Smooth:
			s.Curves += n.Size
		case (n.Op == Mul || n.Op == Div) && !g.Nodes[n.Args[0]].Constant && !g.Nodes[n.Args[1]].Constant:
			s.Products += n.Size
		}
	}
	return s
}
