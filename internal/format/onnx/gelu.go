package onnx

import (
	"slices"

	"holdfast/internal/curve"
	"holdfast/internal/graph"
)

// Before opset 20, exporters write Gelu as x·(1 + erf(x/c))·0.5, in some order, where
// c is √2 rounded. Erf is no curve of ours, so that product is rewritten as a whole.
// With t = x/c and z = √2·t, and whatever c is,
//
//	x·(1 + erf(t)) = c·√2·gelu(z).

func (c *call) erf() graph.Tensor {
	c.Fail("Erf is supported only as part of a Gelu")
	return graph.Tensor{}
}

// A factor is a tensor's name, with the constants that multiply and divide it.
type factor struct {
	name        string
	times, over []graph.Tensor
}

// producer returns the node that makes a tensor, if it is of that operator and has so many inputs.
func (r *reader) producer(name, op string, inputs int) *node {
	if n := r.producers[name]; n != nil && n.op == op && n.domain == "" && len(n.inputs) == inputs && len(n.attributes) == 0 {
		return n
	}
	return nil
}

// scalar returns a tensor if it is one stored number.
func (r *reader) scalar(name string) (graph.Tensor, bool) {
	if _, isWeight := r.file.initializers[name]; !isWeight && (r.producers[name] == nil || r.producers[name].op != "Constant") {
		return graph.Tensor{}, false
	}
	t := r.value(name)
	return t, t.Node >= 0 && len(t.Shape) <= 1 && t.Size() == 1
}

// unscaled looks through one multiplication or division by a stored number.
func (r *reader) unscaled(name string) factor {
	if n := r.producer(name, "Div", 2); n != nil {
		if k, ok := r.scalar(n.inputs[1]); ok {
			return factor{name: n.inputs[0], over: []graph.Tensor{k}}
		}
	}
	if n := r.producer(name, "Mul", 2); n != nil {
		for i := range 2 {
			if k, ok := r.scalar(n.inputs[i]); ok {
				return factor{name: n.inputs[1-i], times: []graph.Tensor{k}}
			}
		}
	}
	return factor{name: name}
}

// erfArgument returns the name of t, if the tensor is 1 + erf(t).
func (r *reader) erfArgument(name string) (string, bool) {
	sum := r.producer(name, "Add", 2)
	for i := 0; sum != nil && i < 2; i++ {
		if erf := r.producer(sum.inputs[i], "Erf", 1); erf != nil {
			one, ok := r.scalar(sum.inputs[1-i])
			return erf.inputs[0], ok && r.Static(one)[0] == 1
		}
	}
	return "", false
}

// convertGelu converts n if it completes a Gelu, and reports whether it does.
func (r *reader) convertGelu(n *node, label string) bool {
	if r.summary.Operators["Erf"] == 0 || len(n.outputs) != 1 || r.producer(n.outputs[0], "Mul", 2) == nil {
		return false
	}
	y, matched := graph.Tensor{Node: broken}, true
	r.attempt(label, func() { y, matched = r.expandedGelu(n) })
	if matched {
		if r.values[n.outputs[0]] = y; y.Node >= 0 {
			r.Name(n.outputs[0], y)
		}
	}
	return matched
}

// expandedGelu returns the result of the Mul node n, if it is the product that completes a Gelu.
func (r *reader) expandedGelu(n *node) (graph.Tensor, bool) {
	for i := range 2 {
		gate := r.unscaled(n.inputs[i])
		name, ok := r.erfArgument(gate.name)
		if !ok {
			continue
		}
		t, x := r.unscaled(name), factor{name: n.inputs[1-i]}
		if x.name != t.name {
			x = r.unscaled(x.name)
		}
		if x.name == t.name {
			return r.scaledGelu(r.value(name), slices.Concat(gate.times, x.times, t.over), slices.Concat(gate.over, x.over, t.times)), true
		}
	}
	return graph.Tensor{}, false
}

// scaledGelu returns √2·gelu(√2·t), multiplied and divided by constants.
func (r *reader) scaledGelu(t graph.Tensor, times, over []graph.Tensor) graph.Tensor {
	if t.Node < 0 {
		return t
	}
	root := r.Smooth(curve.Curve{Kind: curve.Power, Param: 0.5}, r.Scalar(r.Type(t), 2))
	gain := root
	for _, k := range times {
		gain = r.Binary(graph.Mul, gain, k)
	}
	for _, k := range over {
		gain = r.Binary(graph.Div, gain, k)
	}
	return r.Binary(graph.Mul, r.Smooth(curve.Curve{Kind: curve.Gelu}, r.Binary(graph.Mul, t, root)), gain)
}
