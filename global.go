package holdfast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"holdfast/internal/format/source"
	"holdfast/internal/global"
	"holdfast/internal/graph"
	"holdfast/internal/query"
	"holdfast/internal/solve"
)

// DefaultGlobalPrecision is the share by which Global's upper end may exceed its lower.
const DefaultGlobalPrecision = 0.05

// A Continuity says how far two inputs, and then their outputs, may differ in any one
// element. The numbers are text, as in [Data].
type Continuity struct {
	// Delta is one number, or one for each input.
	Delta string
	// Eps is what outputs must differ by less than. If it is empty, the smallest such ε is
	// bracketed, until the ends are within the share Precision of each other.
	Eps       string
	Precision float64
}

// A GlobalResult brackets the largest difference of outputs.
type GlobalResult struct {
	// Verdict is Unsat if all differences are below Eps, and Sat if Inputs break that.
	// Without Eps it is Sat once the bracket is narrow.
	Verdict Verdict
	Reason  string
	// Inputs, if they are known, have Outputs that differ by Lower. None differ by more than Upper.
	Lower, Upper    float64
	Inputs, Outputs [2][]float64
	Subproblems     int64
	Elapsed         time.Duration
}

// Global decides whether any two inputs of a domain that are near each other have outputs
// that are near each other too. The domain is the input box of a property, whose
// conditions on outputs are ignored. Of the options it heeds Timeout, Workers, Memory and NoAttack.
func Global(ctx context.Context, n *Network, domain *Property, c Continuity, o Options) (_ *GlobalResult, err error) {
	defer rescue(&err)
	start := time.Now()
	ctx, cancel := o.deadline(ctx)
	defer cancel()
	p, err := globalProblem(ctx, n, domain, c)
	if err != nil {
		return nil, err
	}
	found, err := global.Solve(ctx, p, o.solver(nil))
	if err != nil {
		return nil, err
	}
	worded := newResult(solve.Result{Verdict: found.Verdict, Reason: found.Reason}).finished(ctx, start)
	r := &GlobalResult{Verdict: worded.Verdict, Reason: worded.Reason, Lower: found.Lower, Upper: found.Upper, Subproblems: found.Subproblems, Elapsed: worded.Elapsed}
	for side := 0; side < 2 && found.Pair != nil; side++ {
		r.Inputs[side] = found.Pair[side*n.Inputs():][:n.Inputs()]
		r.Outputs[side] = n.graph.Eval(r.Inputs[side])
	}
	return r, nil
}

func globalProblem(ctx context.Context, n *Network, domain *Property, c Continuity) (p global.Problem, err error) {
	boxes, err := domain.boxes(n)
	switch logits, _ := n.logits(); {
	case err != nil:
		return p, err
	case logits != n.graph:
		return p, source.Errorf(n.path, 0, "differences after a Softmax, LogSoftmax or ArgMax cannot be bounded; export the network without it")
	case len(boxes) != 1:
		return p, source.Errorf(domain.path, 0, "the domain must be one box of inputs, but this has %d", len(boxes))
	case c.Delta == "":
		return p, errors.New("--delta is needed: how far two inputs may differ")
	}
	p = global.Problem{Graph: n.graph, Domain: boxes[0], Precision: cmp.Or(c.Precision, DefaultGlobalPrecision)}
	if p.Delta, err = spread("delta", c.Delta, n.Inputs(), 0, nil); err != nil {
		return p, err
	}
	if c.Eps != "" {
		eps, err := spread("eps", c.Eps, 1, 0, nil)
		if err != nil {
			return p, err
		}
		p.Eps = &eps[0]
	}
	if slices.MinFunc(p.Delta, query.Number.Cmp).Sign() < 0 || p.Eps != nil && p.Eps.Sign() <= 0 || !(p.Precision > 0) {
		return p, errors.New("--eps and --precision must be positive, and --delta must not be negative")
	}
	if p.Net, err = n.lowered[Real](); err != nil {
		return p, source.Wrap(n.path, err)
	}
	twins := &Network{path: n.path, model: newModel(graph.Join(n.graph, n.graph))}
	p.Twin = func(lo, hi []query.Number, eps query.Number) (solve.Problem, error) {
		t, err := prepare(ctx, twins, newProperty(pairFormula(&p, lo, hi, eps)), Real)
		if err != nil {
			return solve.Problem{}, err
		}
		return t.problem, nil
	}
	return p, nil
}

// pairFormula holds where the second copy's input is within δ of the first's, and one of
// its outputs is at least eps higher. The other sign is the same pair the other way round.
func pairFormula(p *global.Problem, lo, hi []query.Number, eps query.Number) *query.Formula {
	inputs, outputs := p.Net.Inputs, len(p.Net.Outputs)
	f := &query.Formula{Inputs: 2 * inputs, Outputs: 2 * outputs}
	apart := func(a, b int, by query.Number) query.Row {
		row := query.AtMost(a, b, false)
		row.Const = by
		return row
	}
	lo, hi = slices.Clone(lo), slices.Clone(hi)
	for i, delta := range p.Delta {
		lo = append(lo, slices.MaxFunc([]query.Number{lo[i].Sub(delta), p.Domain.Lo[i]}, query.Number.Cmp))
		hi = append(hi, slices.MinFunc([]query.Number{hi[i].Add(delta), p.Domain.Hi[i]}, query.Number.Cmp))
		if hi[inputs+i].Sub(lo[i]).Cmp(delta) > 0 || hi[i].Sub(lo[inputs+i]).Cmp(delta) > 0 {
			f.Rows = append(f.Rows, apart(i, inputs+i, delta.Neg()), apart(inputs+i, i, delta.Neg()))
		}
	}
	f.Bounds = query.Box(lo, hi)
	var differs query.Any
	for j := range outputs {
		differs = append(differs, query.All{Rows: []query.Row{apart(2*inputs+j, 2*inputs+outputs+j, eps)}})
	}
	f.Or(differs)
	return f
}

// boxes returns the input boxes of a property, which must have no other condition on
// the inputs alone.
func (p *Property) boxes(n *Network) (boxes []query.Region, err error) {
	t, err := fit(map[string]*Network{"": n}, p, Real)
	if err != nil {
		return nil, err
	}
	if t.problem.Query.Inputs != n.Inputs() {
		return nil, source.Errorf(p.path, 0, "a domain must speak of one network")
	}
	for _, r := range t.problem.Query.Regions {
		related := func(row query.Row) bool {
			return len(row.Terms) > 1 && !slices.ContainsFunc(row.Terms, func(t query.Term) bool { return int(t.Var) >= n.Inputs() })
		}
		if slices.ContainsFunc(r.Rows, related) {
			return nil, fmt.Errorf("%s: a domain must be a box, but this has a constraint between inputs", p.path)
		}
		boxes = append(boxes, query.Region{Lo: r.Lo, Hi: r.Hi})
	}
	return boxes, nil
}
