// Package onnx reads ONNX models into graphs. Each operator is rewritten in the
// graph's primitives, with the same meaning over the reals.
package onnx

import (
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/graph"
)

// The versions of the default operator set that Read accepts.
const (
	MinOpset = 7
	MaxOpset = 27
)

// Limits on a model, besides those of package graph.
const (
	MaxNodes         = 100_000
	MaxEntries       = 1 << 21 // names, attributes and the numbers in attributes
	MaxExternalBytes = 1 << 29
)

// Read reads a model. The graph shares data, which must not change afterwards.
//
// External data is opened in folder, which may be nil. Take it from an os.Root, so
// that no symbolic link leads out of it.
//
// A model that parses but cannot be used gives a *graph.UnsupportedError.
func Read(data []byte, folder fs.FS) (*graph.Graph, error) {
	r := &reader{folder: folder}
	g, err := graph.Build(func(b *graph.Builder) {
		r.Builder = b
		r.read(r.model(data))
	})
	if err == nil {
		r.summary.Unsupported = g.MisplacedHeads()
	}
	if len(r.summary.Unsupported) > 0 {
		return nil, &graph.UnsupportedError{Summary: r.summary}
	}
	return g, err
}

// A reader converts the nodes that the outputs need, whatever their order in the
// file. It carries on past a node that fails, so as to report all faults at once.
type reader struct {
	decoder
	folder        fs.FS
	externalBytes int
	file          *model
	// values holds each tensor that is converted, or broken if that failed.
	values    map[string]graph.Tensor
	producers map[string]*node
	summary   graph.Summary
}

// Nodes of tensors that have no value.
const (
	absent  = -1 - iota // an optional input that was left out
	broken              // its conversion failed, which has been reported
	pending             // its conversion is under way
)

func (r *reader) read(m *model) {
	if m.opset == 0 {
		r.Fail("the model names no ONNX opset; the file may be cut off")
	}
	r.file = m
	r.summary.Source = graph.Source{Format: "ONNX opset " + strconv.Itoa(m.opset), Producer: printable(m.producer), Operators: map[string]int{}}
	r.Describe(r.summary.Source)
	if m.opset < MinOpset || m.opset > MaxOpset {
		r.report("", fmt.Errorf("opset %d is not supported; export the model with one from %d to %d", m.opset, MinOpset, MaxOpset))
	}
	r.index(m)
	for _, v := range m.inputs {
		if _, isWeight := m.initializers[v.name]; !isWeight {
			r.values[v.name] = graph.Tensor{Node: broken}
			r.attempt("input "+strconv.Quote(v.name), func() { r.input(v) })
		}
	}
	for _, v := range m.outputs {
		port := graph.Port{Name: v.name, Shape: v.shape}
		r.attempt("output "+strconv.Quote(v.name), func() {
			if t := r.value(v.name); t.Node >= 0 {
				r.Output(v.name, t)
				port.Shape, port.Type = t.Shape, r.Type(t)
			}
		})
		r.summary.Outputs = append(r.summary.Outputs, port)
	}
	if len(r.summary.Unsupported) > 0 {
		r.Fail("unsupported")
	}
}

// index finds the node that makes each tensor, and counts the operators.
func (r *reader) index(m *model) {
	r.values = make(map[string]graph.Tensor, len(m.nodes)+len(m.initializers))
	r.producers = make(map[string]*node, len(m.nodes))
	for i := range m.nodes {
		n := &m.nodes[i]
		r.summary.Operators[printable(n.op)]++
		for _, name := range n.outputs {
			if _, isWeight := m.initializers[name]; name != "" && (isWeight || r.producers[name] != nil) {
				r.Fail("tensor %q is defined twice", name)
			}
			r.producers[name] = n
		}
	}
}

// attempt runs a step, and reports its failure under the label.
func (r *reader) attempt(label string, step func()) {
	if err := r.Try(label, step); err != nil {
		r.report(label+": ", err)
	}
}

func (r *reader) report(prefix string, err error) {
	r.summary.Unsupported = append(r.summary.Unsupported, prefix+err.Error())
}

func (r *reader) input(v valueInfo) {
	switch {
	case r.producers[v.name] != nil:
		r.Fail("a node has an output of the same name")
	case v.code == 0:
		r.Fail("it is not a tensor")
	case r.elementType(v.code).Type == graph.Integer:
		r.Fail("only floating-point inputs are supported")
	case !v.hasShape:
		r.Fail("it has no shape; export the model with one")
	}
	typ := r.elementType(v.code).Type
	r.values[v.name] = r.Input(v.name, typ, v.shape...)
	r.summary.Inputs = append(r.summary.Inputs, graph.Port{Name: v.name, Shape: v.shape, Type: typ})
}

// value returns a tensor, converting whatever it needs.
func (r *reader) value(name string) graph.Tensor {
	t, known := r.values[name]
	switch message, isWeight := r.file.initializers[name]; {
	case known && t.Node == pending:
		r.Fail("tensor %q depends on itself", name)
	case known:
		return t
	case isWeight:
		r.values[name] = graph.Tensor{Node: broken}
		r.values[name] = r.constant(name, message)
		r.summary.Parameters += r.values[name].Size()
	case r.producers[name] != nil && name != "":
		r.convert(r.producers[name])
	default:
		r.Fail("tensor %q is not defined", name)
	}
	if t = r.values[name]; t.Node == absent {
		r.Fail("tensor %q is an optional output of %s, which is not supported", name, r.producers[name].label())
	}
	return t
}

func (r *reader) convert(n *node) {
	mark := func(state int, names []string) {
		for _, name := range names {
			r.values[name] = graph.Tensor{Node: state}
		}
	}
	mark(pending, n.outputs)
	label := n.label()
	if r.convertGelu(n, label) {
		return
	}
	c := &call{reader: r, node: n, in: make([]graph.Tensor, len(n.inputs))}
	for i, name := range n.inputs {
		if c.in[i].Node = absent; name != "" {
			c.in[i].Node = broken
			r.attempt(label, func() { c.in[i] = r.value(name) })
		}
	}
	mark(broken, n.outputs)
	r.attempt(label, func() {
		op := c.operator()
		if slices.ContainsFunc(c.in, func(t graph.Tensor) bool { return t.Node == broken }) {
			return
		}
		results := c.run(op)
		mark(absent, n.outputs)
		for i, t := range results {
			r.values[n.outputs[i]] = t
			r.Name(n.outputs[i], t)
		}
	})
}

func (n *node) label() string {
	name := n.name
	if name == "" {
		name = n.outputs[0]
	}
	return printable(n.op) + " node " + strconv.Quote(name)
}

// printable quotes text from the file if it could break a line or drive a terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(c rune) bool { return !strconv.IsPrint(c) }) {
		return strconv.Quote(text)
	}
	return text
}
