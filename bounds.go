package holdfast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"holdfast/internal/query"
	"holdfast/internal/solve"
)

// DefaultGap is the gap of the method "exact", unless it is told another.
const DefaultGap = 1e-3

// A BoundsMethod says how to bound.
type BoundsMethod struct {
	// Name is "box", "zonotope", "deeppoly", "alpha" (the default) or "exact".
	Name string
	// Gap is how near "exact" brings each bound to a value that is attained.
	Gap float64
	// MarginsOnly leaves the outputs' ranges out.
	MarginsOnly bool
}

// An Extreme is the least or the greatest value of something over an input box.
type Extreme struct {
	// Bound is proved: no input goes beyond it.
	Bound float64
	// Input attains Attained. It is nil unless the method is "exact".
	Attained float64
	Input    []float64
}

// An OutputBounds is the range of one output.
type OutputBounds struct {
	Name            string
	Least, Greatest Extreme
}

// A ClauseBounds is the least margin by which inputs miss one way to violate a
// property. If its bound is positive, no input violates in that way.
type ClauseBounds struct {
	Clause string
	Least  Extreme
}

// BoxBounds are the bounds over one input box of a property.
type BoxBounds struct {
	Outputs []OutputBounds
	Clauses []ClauseBounds
}

// A BoundsResult holds the bounds for each input box of a property.
type BoundsResult struct {
	Boxes []BoxBounds
	// Logits says that outputs are taken before a final Softmax, LogSoftmax or ArgMax.
	Logits bool
	// Cut says that the time ran out, so that bounds are looser than the method's.
	Cut     bool
	Elapsed time.Duration
}

// Bounds bounds each output of the network, and each clause's margin, over the
// property's input boxes. Of the options it heeds all but Engine, Proof and Warm.
func Bounds(ctx context.Context, n *Network, p *Property, m BoundsMethod, o Options) (*BoundsResult, error) {
	return bounds(ctx, m, &o, func() (map[string]*Network, *Property, error) { return map[string]*Network{"": n}, p, nil })
}

// BoundsFiles loads and bounds.
func BoundsFiles(ctx context.Context, files Files, m BoundsMethod, o Options) (*BoundsResult, error) {
	return bounds(ctx, m, &o, func() (map[string]*Network, *Property, error) { return files.load(&o) })
}

func bounds(ctx context.Context, m BoundsMethod, o *Options, load loader) (_ *BoundsResult, err error) {
	defer rescue(&err)
	start := time.Now()
	if m.Name, m.Gap = cmp.Or(m.Name, "alpha"), cmp.Or(m.Gap, DefaultGap); !(m.Gap > 0) {
		return nil, errors.New("the gap must be positive")
	}
	ctx, cancel := o.deadline(ctx)
	defer cancel()
	networks, p, err := load()
	if err != nil {
		return nil, err
	}
	t, err := prepareNamed(ctx, networks, p, o.Arithmetic)
	if err != nil {
		return nil, err
	}
	r := &BoundsResult{Logits: t.solverGraph != t.model.graph}
	for i := range t.problem.Query.Regions {
		box, err := t.boundRegion(ctx, i, m, o.solver(nil))
		if err != nil {
			return nil, err
		}
		r.Boxes = append(r.Boxes, box)
	}
	r.Cut, r.Elapsed = ctx.Err() != nil, time.Since(start)
	return r, nil
}

// boundRegion asks for the outputs' ends as further clauses, y ≤ 0 and −y ≤ 0.
func (t *prepared) boundRegion(ctx context.Context, index int, m BoundsMethod, o solve.Options) (b BoxBounds, err error) {
	p, q := t.problem, t.problem.Query
	region := q.Regions[index]
	clauses := region.Clauses
	region.Rows, region.Clauses = slices.Clip(region.Rows), slices.Clip(clauses)
	for i := 0; i < 2*q.Outputs && !m.MarginsOnly; i++ {
		region.Clauses = append(region.Clauses, query.Clause{Rows: []int32{int32(len(region.Rows))}})
		region.Rows = append(region.Rows, query.Row{Terms: []query.Term{{Var: int32(q.Inputs + i/2), Coef: query.Float(float64(1 - i%2*2))}}})
	}
	p.Query = &query.Query{Inputs: q.Inputs, Outputs: q.Outputs, Regions: []query.Region{region}}
	survey := solve.Survey{Method: m.Name, Gap: m.Gap, Evaluate: func(x []float64) []float64 {
		x = t.judge.Place(index, x)
		return slices.Concat(x, t.solverGraph.Eval(x))
	}}
	all, err := solve.Bounds(ctx, p, survey, o)
	if err != nil {
		return b, err
	}
	extreme := func(l solve.Least, sign float64) Extreme {
		// Rounding in the model's own run may put a value just beyond the true extreme.
		return Extreme{Bound: sign * min(l.Lower, l.Upper), Attained: sign * l.Upper, Input: t.unshare(l.Point)}
	}
	for i, c := range clauses {
		b.Clauses = append(b.Clauses, ClauseBounds{t.clauseText(&region, c), extreme(all[i], 1)})
	}
	for i, rest := 0, all[len(clauses):]; len(rest) > 0; i, rest = i+1, rest[2:] {
		b.Outputs = append(b.Outputs, OutputBounds{t.solverFormula.Name(q.Inputs + i), extreme(rest[0], 1), extreme(rest[1], -1)})
	}
	return b, nil
}

// clauseText writes a clause for a person.
func (t *prepared) clauseText(region *query.Region, c query.Clause) string {
	var parts []string
	for _, row := range c.Rows {
		parts = append(parts, t.rowText(region.Rows[row]))
	}
	for _, choice := range c.Choices {
		parts = append(parts, fmt.Sprintf("one of %d alternatives", len(choice)))
	}
	return cmp.Or(strings.Join(parts, " and "), "true")
}

// rowText puts the terms with negative coefficients on the right.
func (t *prepared) rowText(row query.Row) string {
	var sides [2][]string
	add := func(coef float64, name string) {
		text := strings.TrimSpace(fmt.Sprintf("%.9g %s", math.Abs(coef), name))
		if math.Abs(coef) == 1 && name != "" {
			text = name
		}
		if coef > 0 {
			sides[0] = append(sides[0], text)
		} else if coef < 0 {
			sides[1] = append(sides[1], text)
		}
	}
	for _, term := range row.Terms {
		add(term.Coef.Mid(), t.solverFormula.Name(int(term.Var)))
	}
	add(row.Const.Mid(), "")
	relation := " <= "
	if row.Strict {
		relation = " < "
	}
	return cmp.Or(strings.Join(sides[0], " + "), "0") + relation + cmp.Or(strings.Join(sides[1], " + "), "0")
}
