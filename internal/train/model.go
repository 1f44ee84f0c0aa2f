// Package train differentiates a graph, by its inputs and by its weights, and takes
// Adam steps on the weights. It works in float64 and proves nothing.
package train

import (
	"math"
	"slices"

	"holdfast/internal/graph"
	"holdfast/internal/kernel"
)

// A Model is a graph without heads, with its own copy of the constants.
type Model struct {
	graph *graph.Graph
	// Tensors holds the weights and biases of the matrix products. Other constants,
	// such as those of a normalisation, stay as they are.
	Tensors []*Tensor
	// constants holds the values of the nodes that do not depend on the inputs, and
	// their gradients during a step.
	constants *Pass
	// tensorOf gives the tensor of each Const node that is trained, and moving marks the
	// nodes that depend on a tensor and not on the inputs.
	tensorOf map[int]*Tensor
	moving   []bool
	steps    int
}

// A Tensor is a stored tensor that is trained.
type Tensor struct {
	Name   string
	Values []float64
	// scale is the size of a typical value, which steps are measured by.
	scale                    float64
	gradient, moment, square []float64
}

// New returns the model of g.
func New(g *graph.Graph) *Model {
	m := &Model{graph: g, tensorOf: map[int]*Tensor{}, moving: make([]bool, len(g.Nodes))}
	names := m.trainable()
	m.constants = &Pass{model: m, values: make([][]float64, len(g.Nodes)), gradients: make([][]float64, len(g.Nodes))}
	byName := map[string]*Tensor{}
	for i := range g.Nodes {
		n := &g.Nodes[i]
		switch {
		case n.Op == graph.Const && names[n.Name] > 0:
			if byName[n.Name] == nil {
				byName[n.Name] = newTensor(n, names[n.Name])
				m.Tensors = append(m.Tensors, byName[n.Name])
			}
			m.tensorOf[i], m.moving[i], m.constants.values[i] = byName[n.Name], true, byName[n.Name].Values
		case n.Op == graph.Const:
			m.constants.values[i] = n.Data.Values()
		case n.Constant:
			m.moving[i] = slices.ContainsFunc(n.Args, func(arg int) bool { return m.moving[arg] })
			m.constants.values[i] = make([]float64, n.Size)
			m.constants.evaluate(i)
		}
	}
	return m
}

// trainable gives each tensor to train the least scale for its steps.
func (m *Model) trainable() map[string]float64 {
	nodes, scales := m.graph.Nodes, map[string]float64{}
	var mark func(i int, scale float64) float64
	mark = func(i int, scale float64) float64 {
		switch n := &nodes[i]; {
		case n.Op == graph.Const && n.Name != "" && n.Type != graph.Integer:
			scales[n.Name] = max(rms(n.Data.Values()), scale)
			return scales[n.Name]
		case n.Op == graph.Gather || n.Op == graph.Cast || n.Op == graph.Mul:
			for _, arg := range n.Args {
				scale = max(scale, mark(arg, scale))
			}
		}
		return scale
	}
	// A bias may be all zeros, so it takes a share of its weights' scale.
	const smallest, biasShare = 1e-6, 0.1
	product := make([]float64, len(nodes))
	for i := range nodes {
		switch n := &nodes[i]; {
		case n.Constant:
		case n.Op == graph.MatMul:
			product[i] = mark(n.Args[1], smallest)
		case n.Op == graph.Gather || n.Op == graph.Cast || n.Op == graph.Mul:
			product[i] = product[n.Args[0]]
		case n.Op == graph.Add:
			for side, arg := range n.Args {
				if scale := product[n.Args[1-side]]; nodes[arg].Constant && scale > 0 {
					mark(arg, biasShare*scale)
				}
			}
		}
	}
	return scales
}

func newTensor(n *graph.Node, scale float64) *Tensor {
	zeros := func() []float64 { return make([]float64, n.Size) }
	return &Tensor{n.Name, slices.Clone(n.Data.Values()), scale, zeros(), zeros(), zeros()}
}

func rms(v []float64) float64 { return math.Sqrt(kernel.Dot(v, v) / float64(max(len(v), 1))) }

// Step moves the weights against the gradients that the passes have gathered, by about
// rate times each tensor's typical value, and empties those gradients.
func (m *Model) Step(passes []*Pass, rate float64) {
	const momentDecay, squareDecay, floor = 0.9, 0.999, 1e-30
	all := m.constants
	for i := len(m.moving) - 1; i >= 0; i-- {
		if !m.moving[i] {
			continue
		}
		sum := all.gradient(i)
		if t := m.tensorOf[i]; t != nil {
			kernel.Axpy(t.gradient, sum, 1)
			sum = t.gradient
		}
		for _, p := range passes {
			if own := p.gradients[i]; own != nil {
				kernel.Axpy(sum, own, 1)
				clear(own)
			}
		}
		if m.tensorOf[i] == nil {
			all.propagate(i, true)
		}
		clear(all.gradients[i])
	}
	m.steps++
	rate *= math.Sqrt(1-math.Pow(squareDecay, float64(m.steps))) / (1 - math.Pow(momentDecay, float64(m.steps)))
	for _, t := range m.Tensors {
		// Weights that seldom matter must not take full steps on the rare occasion.
		damping := rms(t.gradient)*1e-2 + floor
		for k, g := range t.gradient {
			t.moment[k] += (1 - momentDecay) * (g - t.moment[k] + floor)
			t.square[k] += (1 - squareDecay) * (g*g - t.square[k] + floor*floor)
			if step := t.moment[k] / (math.Sqrt(t.square[k]) + damping + 1e-12); math.Abs(step) < math.MaxFloat32 {
				t.Values[k] -= rate * t.scale * step
			}
		}
		clear(t.gradient)
	}
	for i := range m.moving {
		if m.moving[i] && m.tensorOf[i] == nil {
			all.evaluate(i)
		}
	}
}

// Weights returns the trained tensors by name.
func (m *Model) Weights() map[string][]float64 {
	weights := map[string][]float64{}
	for _, t := range m.Tensors {
		weights[t.Name] = t.Values
	}
	return weights
}
