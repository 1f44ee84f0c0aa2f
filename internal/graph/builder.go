package graph

import (
	"fmt"
	"slices"
)

// Limits on a graph. Stored weights count only towards MaxTensor, since the size
// of the file bounds them.
const (
	MaxTensor   = 1 << 26 // elements in one tensor
	MaxElements = 1 << 26 // elements in all computed tensors together
	MaxProducts = 1 << 33 // multiplications in all matrix products together
	MaxNodes    = 1 << 19 // primitive nodes
	MaxRank     = 16      // dimensions of one tensor
)

// A Tensor is a node's vector with a shape. Reshaping needs no node.
type Tensor struct {
	Node  int
	Shape []int
}

// Size returns the number of elements.
func (t Tensor) Size() int { return Size(t.Shape) }

// Size returns the number of elements in a shape, or MaxTensor+1 if it has more
// than MaxTensor or a negative dimension.
func Size(shape []int) int {
	n := 1
	for _, d := range shape {
		if d < 0 || d > MaxTensor || n*d > MaxTensor {
			return MaxTensor + 1
		}
		n *= d
	}
	return n
}

// A Builder assembles a graph. Its methods return no errors: one that fails
// abandons the enclosing Build or Try, which returns the error.
type Builder struct {
	graph              Graph
	label              string
	elements, products int
	static             [][]float64 // the values that Static has computed
}

// failure carries an error up to catch.
type failure struct{ error }

// Build returns the graph that describe assembles, without the nodes that no
// output needs.
func Build(describe func(b *Builder)) (*Graph, error) {
	b := &Builder{graph: Graph{Nodes: make([]Node, 0, 48)}}
	if err := b.Try("", func() { describe(b) }); err != nil {
		return nil, err
	}
	g := b.graph.pruned()
	if err := g.validate(); err != nil {
		return nil, err
	}
	return g, nil
}

// Try runs step, and returns the error of the first method that fails in it. The
// label names the nodes that step makes.
func (b *Builder) Try(label string, step func()) error {
	outer := b.label
	b.label = label
	err := catch(step)
	b.label = outer
	return err
}

// catch runs step, and returns the error of the failure that ends it, if one does.
func catch(step func()) (err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			panic(r)
		}
	}()
	step()
	return nil
}

// Fail abandons the enclosing Build or Try with a formatted error.
func (b *Builder) Fail(format string, args ...any) {
	panic(failure{fmt.Errorf(format, args...)})
}

// Fit returns the size of a tensor that is about to be computed, and fails if the
// limits leave no room for it. Call it before allocating anything of that size.
func (b *Builder) Fit(shape ...int) int {
	n := b.Check(shape...)
	if b.elements+n > MaxElements {
		b.Fail("the network computes more than %d tensor elements, which is the limit", MaxElements)
	}
	return n
}

// Spend counts a tensor that the caller allocates for itself towards the limits.
func (b *Builder) Spend(shape ...int) int {
	n := b.Fit(shape...)
	b.elements += n
	return n
}

// Check returns the size of a shape, and fails if no tensor may have it.
func (b *Builder) Check(shape ...int) int {
	n := Size(shape)
	switch {
	case len(shape) > MaxRank:
		b.Fail("a tensor has %d dimensions; the limit is %d", len(shape), MaxRank)
	case slices.ContainsFunc(shape, func(d int) bool { return d < 0 }):
		b.Fail("the shape %v has a negative dimension", shape)
	case n > MaxTensor:
		b.Fail("a tensor of shape %v is over the limit of %d elements", shape, MaxTensor)
	}
	return n
}

// add appends a node. One with arguments gets its name and constancy here.
func (b *Builder) add(n Node, shape []int) Tensor {
	if len(b.graph.Nodes) >= MaxNodes {
		b.Fail("the network has more than %d operations, which is the limit", MaxNodes)
	}
	if n.Op == Const {
		n.Size, n.Constant, n.stored = b.Check(shape...), true, true
	} else {
		n.Size = b.Spend(shape...)
	}
	if len(n.Args) > 0 {
		n.Name, n.Constant = b.label, true
		for _, a := range n.Args {
			n.Constant = n.Constant && b.graph.Nodes[a].Constant
		}
		from := &b.graph.Nodes[n.Args[0]]
		n.stored = from.stored && (n.Op == Gather && len(n.Args) == 1 || n.Op == Cast && n.Type.Holds(from.Type))
	}
	b.graph.Nodes = append(b.graph.Nodes, n)
	return Tensor{len(b.graph.Nodes) - 1, shape}
}

// Type returns the element type of t.
func (b *Builder) Type(t Tensor) Type { return b.graph.Nodes[t.Node].Type }

// IsConstant reports whether t is independent of the inputs.
func (b *Builder) IsConstant(t Tensor) bool { return b.graph.Nodes[t.Node].Constant }

// IsStored reports whether t is a constant that involves no arithmetic.
func (b *Builder) IsStored(t Tensor) bool { return b.graph.Nodes[t.Node].stored }

// Input appends an input port.
func (b *Builder) Input(name string, typ Type, shape ...int) Tensor {
	offset := 0
	if n := len(b.graph.Inputs); n > 0 {
		last := &b.graph.Nodes[b.graph.Inputs[n-1].Node]
		offset = last.Offset + last.Size
	}
	t := b.add(Node{Op: Input, Type: typ, Name: name, Offset: offset}, shape)
	b.graph.Inputs = append(b.graph.Inputs, b.port(name, t))
	return t
}

// Output appends an output port.
func (b *Builder) Output(name string, t Tensor) {
	b.Spend(t.Shape...)
	b.graph.Outputs = append(b.graph.Outputs, b.port(name, t))
}

// Name makes t available to Graph.WithOutputs, unless it is constant.
func (b *Builder) Name(name string, t Tensor) {
	if !b.IsConstant(t) {
		b.graph.Hidden = append(b.graph.Hidden, b.port(name, t))
	}
}

// LeaveOpen says that runtimes differ in how they round t.
func (b *Builder) LeaveOpen(t Tensor) { b.graph.Nodes[t.Node].Open = true }

// Describe records where the graph came from.
func (b *Builder) Describe(s Source) { b.graph.Source = s }

func (b *Builder) port(name string, t Tensor) Port {
	return Port{Name: name, Shape: t.Shape, Type: b.Type(t), Node: t.Node}
}

// Const makes a constant. Its name is that of the stored tensor, if there is one.
func (b *Builder) Const(name string, typ Type, data Data, shape ...int) Tensor {
	if b.Check(shape...) != data.Len() {
		b.Fail("a tensor of shape %v holds %d numbers", shape, data.Len())
	}
	return b.add(Node{Op: Const, Type: typ, Name: name, Data: data}, shape)
}

// Scalar makes a constant without dimensions.
func (b *Builder) Scalar(typ Type, x float64) Tensor {
	return b.Const("", typ, Float64s([]float64{x}))
}

// Reshape returns t with another shape of the same size.
func (b *Builder) Reshape(t Tensor, shape ...int) Tensor {
	if b.Check(shape...) != t.Size() {
		b.Fail("cannot reshape %v to %v", t.Shape, shape)
	}
	return Tensor{t.Node, shape}
}

// pruned returns a copy of g that holds only the inputs and what the outputs need.
func (g *Graph) pruned() *Graph {
	live := make([]bool, len(g.Nodes))
	for _, p := range slices.Concat(g.Inputs, g.Outputs) {
		live[p.Node] = true
	}
	count := 0
	for i := len(g.Nodes) - 1; i >= 0; i-- {
		if live[i] {
			count++
			for _, a := range g.Nodes[i].Args {
				live[a] = true
			}
		}
	}
	out := *g
	if count == len(g.Nodes) {
		return &out
	}
	out.Nodes = make([]Node, 0, count)
	moved := make([]int, len(g.Nodes))
	for i, n := range g.Nodes {
		if moved[i] = -1; live[i] {
			moved[i] = len(out.Nodes)
			out.Nodes = append(out.Nodes, n.renumbered(func(a int) int { return moved[a] }))
		}
	}
	move := func(a int) int { return moved[a] }
	out.Inputs, out.Outputs, out.Hidden = renumber(g.Inputs, move), renumber(g.Outputs, move), renumber(g.Hidden, move)
	return &out
}

func (n Node) renumbered(move func(int) int) Node {
	n.Args = slices.Clone(n.Args)
	for i, a := range n.Args {
		n.Args[i] = move(a)
	}
	return n
}

// renumber moves ports to new nodes, and drops those that move to −1.
func renumber(ports []Port, move func(int) int) []Port {
	out := make([]Port, 0, len(ports))
	for _, p := range ports {
		if p.Node = move(p.Node); p.Node >= 0 {
			out = append(out, p)
		}
	}
	return out
}

// validate refuses a graph without inputs or outputs, or with a constant that is
// not a real number.
func (g *Graph) validate() error {
	if g.InputSize() == 0 || g.OutputSize() == 0 {
		return fmt.Errorf("the network has %d inputs and %d outputs; it needs at least one of each", g.InputSize(), g.OutputSize())
	}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		at := n.Data.firstNonFinite()
		if at < 0 {
			continue
		}
		what := "a constant"
		if n.Name != "" {
			what = fmt.Sprintf("tensor %q", n.Name)
		}
		if user := slices.IndexFunc(g.Nodes, func(u Node) bool { return slices.Contains(u.Args, i) }); user >= 0 && g.Nodes[user].Name != "" {
			what = g.Nodes[user].Name + ": " + what
		}
		return fmt.Errorf("%s holds %v at element %d; weights must be finite", what, n.Data.At(at), at)
	}
	return nil
}
