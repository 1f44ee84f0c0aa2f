package onnx

import (
	"math"
	"slices"
	"strings"

	"holdfast/internal/graph"
)

// A call is one node with its inputs converted.
type call struct {
	*reader
	node *node
	in   []graph.Tensor
	// more holds the results after the first.
	more []graph.Tensor
}

// operator returns the node's operator, and fails if it or an attribute is unknown.
// An attribute that we ignored could change what the network means.
func (c *call) operator() *operator {
	n := c.node
	name := n.op
	if n.domain != "" && n.domain != "ai.onnx" {
		name = n.domain + "." + name
	}
	all := operators()
	i, found := slices.BinarySearchFunc(all, name, func(op operator, name string) int { return strings.Compare(op.name, name) })
	if !found {
		c.Fail("operator %s is not supported%s", printable(name), family(n.op))
	}
	op := &all[i]
	for _, a := range n.attributes {
		known := false
		for name := range strings.SplitSeq(op.attributes, " ") {
			known = known || name == a.name
		}
		if !known {
			c.Fail("attribute %q is not supported", a.name)
		}
	}
	if len(n.inputs) > op.inputs {
		c.Fail("it has %d inputs, and takes at most %d", len(n.inputs), op.inputs)
	}
	return op
}

// family names the kind of model that an unsupported operator belongs to.
func family(op string) string {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(op, w) })
	}
	switch {
	case has("Quant", "quant", "QLinear", "Integer", "NBits", "QGemm"):
		return ": quantised models are not supported yet"
	case has("LSTM", "GRU", "RNN"):
		return ": recurrent models are not supported yet"
	case has("Attention", "LayerNormalization", "RMSNormalization", "RotaryEmbedding"):
		return ": attention models are not supported yet"
	case op == "If" || op == "Loop" || op == "Scan":
		return ": models with control flow are not supported"
	}
	return ""
}

// run converts the node. Integer constants are computed at once, since their
// division truncates and the graph's does not.
func (c *call) run(op *operator) []graph.Tensor {
	first := op.convert(c)
	results := append([]graph.Tensor{first}, c.more...)
	for i, t := range results {
		if c.Type(t) == graph.Integer && c.IsConstant(t) && !c.IsStored(t) {
			results[i] = c.numbers(graph.Integer, c.Static(t), t.Shape...)
		}
	}
	return results
}

func (c *call) numbers(typ graph.Type, values []float64, shape ...int) graph.Tensor {
	return c.Const("", typ, graph.Float64s(values), shape...)
}

func (c *call) has(i int) bool { return i < len(c.in) && c.in[i].Node >= 0 }

// arg returns an input that is required.
func (c *call) arg(i int) graph.Tensor {
	if !c.has(i) {
		c.Fail("input %d is missing", i+1)
	}
	return c.in[i]
}

// args returns the inputs of an operator that takes one or more.
func (c *call) args() []graph.Tensor {
	for i := range max(1, len(c.in)) {
		c.arg(i)
	}
	return c.in
}

// like returns a number in the type of the first input.
func (c *call) like(x float64) graph.Tensor { return c.Scalar(c.Type(c.arg(0)), x) }

func (c *call) attribute(name string) *attribute {
	for i := range c.node.attributes {
		if a := &c.node.attributes[i]; a.name == name {
			return a
		}
	}
	return nil
}

// float returns an attribute that is one number. Defaults are float32, like the rest.
func (c *call) float(name string, fallback float32) float64 {
	a := c.attribute(name)
	if a == nil {
		return float64(fallback)
	}
	return c.single(name, a.numbers)
}

func (c *call) single(name string, numbers []float64) float64 {
	if len(numbers) != 1 {
		c.Fail("%s must be one number, and holds %d", name, len(numbers))
	}
	return numbers[0]
}

func (c *call) int(name string, fallback int) int { return whole(c.float(name, float32(fallback))) }

func (c *call) flag(name string) bool { return c.int(name, 0) != 0 }

// whole converts a setting to an integer that is small enough to multiply by a size.
// Anything that large is out of range anyway, or is clamped, as the ends of slices are.
func whole(x float64) int {
	const limit = 1 << 30
	if math.IsNaN(x) {
		return -limit
	}
	return int(max(-limit, min(x, limit)))
}

// choice returns an attribute that is one of some words; the first is the default.
func (c *call) choice(name string, words ...string) string {
	a := c.attribute(name)
	if a == nil || a.text == "" {
		return words[0]
	}
	if !slices.Contains(words, a.text) {
		c.Fail("%s %q is not supported", name, a.text)
	}
	return a.text
}

// noInput is for a setting that is only ever an attribute.
const noInput = math.MaxInt

// floats returns a setting that is an attribute in early opsets and a constant
// input in later ones, or nil if it is neither.
func (c *call) floats(name string, input int) []float64 {
	if c.has(input) {
		if !c.IsConstant(c.in[input]) {
			c.Fail("its %s must not depend on the network's input", name)
		}
		return append([]float64{}, c.Static(c.in[input])...)
	}
	if a := c.attribute(name); a != nil {
		return append([]float64{}, a.numbers...)
	}
	return nil
}

// ints is floats for a short list of integers.
func (c *call) ints(name string, input int) []int {
	values := c.floats(name, input)
	if values == nil {
		return nil
	}
	if len(values) > MaxNodes {
		c.Fail("%s has %d entries, which is too many", name, len(values))
	}
	out := make([]int, len(values))
	for i, x := range values {
		out[i] = whole(x)
	}
	return out
}

// required is ints for a setting without a default.
func (c *call) required(name string, input int) []int {
	values := c.ints(name, input)
	if values == nil {
		c.Fail("%s is missing", name)
	}
	return values
}

// axis resolves an axis that may count from the back.
func (c *call) axis(axis, rank int) int {
	if axis < -rank || axis >= rank {
		c.Fail("axis %d is outside a tensor of %d dimensions", axis, rank)
	}
	return (axis + rank) % rank
}

// axes resolves a list of distinct axes. Nil stands for all.
func (c *call) axes(axes []int, rank int) []int {
	if axes == nil {
		return sequence(rank)
	}
	out := make([]int, 0, rank)
	for _, a := range axes {
		if a = c.axis(a, rank); slices.Contains(out, a) {
			c.Fail("axis %d is named twice", a)
		}
		out = append(out, a)
	}
	return out
}

func sequence(n int) []int {
	s := make([]int, n)
	for i := range s {
		s[i] = i
	}
	return s
}

// with returns shape with one dimension changed.
func with(shape []int, axis, size int) []int {
	shape = slices.Clone(shape)
	shape[axis] = size
	return shape
}
