package holdfast

import (
	"context"
	"fmt"

	"holdfast/internal/bind"
	"holdfast/internal/format/source"
	"holdfast/internal/graph"
	"holdfast/internal/query"
	"holdfast/internal/replay"
	"holdfast/internal/solve"
)

// A prepared is a property fitted to its networks, ready to be solved.
type prepared struct {
	problem    solve.Problem
	arithmetic Arithmetic
	networks   map[string]*Network
	property   *Property
	// The judge replays on model.graph and formula, whose variables agree.
	judge   *replay.Judge
	model   *model
	formula *query.Formula
	// The problem is solverGraph lowered, and solverFormula compiled. They differ
	// from the above only by a final Softmax, LogSoftmax or ArgMax.
	solverGraph   *graph.Graph
	solverFormula *query.Formula
	// shared gives the problem's input for each of the property's, where some
	// were merged. Otherwise it is nil.
	shared []int32
	// producer is added to the version in a proof.
	producer string
}

// prepare fits a property to one network. The context bounds the judge's work
// for as long as the problem is in use. An empty arithmetic is the property's own.
func prepare(ctx context.Context, n *Network, p *Property, arithmetic Arithmetic) (*prepared, error) {
	return prepareNamed(ctx, map[string]*Network{"": n}, p, arithmetic)
}

// prepareNamed is prepare for networks by their declared names. The empty name
// stands for the only one.
func prepareNamed(ctx context.Context, networks map[string]*Network, p *Property, arithmetic Arithmetic) (*prepared, error) {
	t, err := fit(networks, p, arithmetic)
	if err != nil {
		return nil, err
	}
	if t.problem.Net, err = t.model.lowered[t.arithmetic](); err != nil {
		if only := networks[""]; only != nil {
			return nil, source.Wrap(only.path, err)
		}
		return nil, source.Wrap(p.path, err)
	}
	t.judge = replay.New(t.model.graph, t.formula, t.problem.Query, t.arithmetic == Float32)
	t.problem.Judge = func(region int, x []float64) (solve.Judgement, []float64) { return t.judge.Replay(ctx, region, x) }
	return t, nil
}

// fit does all of the preparation but the lowering and the judge.
func fit(networks map[string]*Network, p *Property, arithmetic Arithmetic) (t *prepared, err error) {
	t = &prepared{networks: networks, property: p}
	if t.arithmetic, err = p.arithmetic(arithmetic); err != nil {
		return nil, err
	}
	g, formula, err := p.bind(networks)
	if err != nil {
		return nil, source.Wrap(p.path, err)
	}
	g, t.formula, t.shared = bind.Share(g, formula)
	t.model = modelOf(g, networks)
	var heads []graph.Head
	t.solverGraph, heads = t.model.logits()
	t.solverFormula, err = bind.Logits(t.formula, heads, t.solverGraph.OutputSize(), t.arithmetic == Float32)
	if err == nil {
		t.problem.Query, err = t.solverFormula.Compile()
	}
	return t, source.Wrap(p.path, err)
}

// modelOf returns a network's own model if g is its graph, or else a new one.
func modelOf(g *graph.Graph, networks map[string]*Network) *model {
	for _, n := range networks {
		if n.graph == g {
			return n.model
		}
	}
	return newModel(g)
}

func (p *Property) arithmetic(asked Arithmetic) (Arithmetic, error) {
	switch asked {
	case Real, Float32:
		return asked, nil
	case "":
		if declared, err := bind.Float32(p.path, p.networks); declared || err != nil {
			return Float32, err
		}
		return Real, nil
	}
	return "", fmt.Errorf("unknown arithmetic %q; use real or float32", asked)
}

// bind returns a graph and a formula over its inputs and outputs.
func (p *Property) bind(networks map[string]*Network) (g *graph.Graph, f *query.Formula, err error) {
	if len(p.networks) > 0 {
		graphs := map[string]*graph.Graph{}
		for name, n := range networks {
			if name == "" {
				name = p.networks[0].Name
			}
			graphs[name] = n.graph
		}
		if len(graphs) < len(networks) {
			return nil, nil, fmt.Errorf("network %s is given twice", p.networks[0].Name)
		}
		g, err = bind.Declared(p.path, p.networks, graphs)
		return g, p.formula, err
	}
	if len(networks) != 1 {
		return nil, nil, fmt.Errorf("the property speaks of one network, but %d are given", len(networks))
	}
	for _, n := range networks {
		if p.undeclared {
			f, err = bind.Widen(n.graph, p.formula, n.domain)
			return n.graph, f, err
		}
		g, err = bind.Flat(n.graph, p.formula)
	}
	return g, p.formula, err
}
