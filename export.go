package holdfast

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"holdfast/internal/format/mps"
	"holdfast/internal/format/source"
	"holdfast/internal/milp"
	"holdfast/internal/solve"
)

// A MILP is a mixed-integer linear programme, for outside solvers.
type MILP struct{ model *mps.Model }

// MILPSize counts the parts of a MILP. Integers are among Columns, and Indicators
// among Rows.
type MILPSize struct {
	Columns    int `json:"columns"`
	Integers   int `json:"integers"`
	Rows       int `json:"rows"`
	Indicators int `json:"indicators"`
	Nonzeros   int `json:"nonzeros"`
}

// Export encodes a piecewise-linear network and a property, over the reals. The
// optimum is the least margin by which an input misses the violation, so the
// property holds if it is positive. Disjunctions are indicator constraints until
// [MILP.BigM] is called.
//
// Of the options it heeds Timeout, Workers and Memory. The end of ctx is an error.
func Export(ctx context.Context, n *Network, p *Property, o Options) (*MILP, error) {
	return export(ctx, &o, func() (map[string]*Network, *Property, error) { return map[string]*Network{"": n}, p, nil })
}

// ExportFiles loads and exports.
func ExportFiles(ctx context.Context, files Files, o Options) (*MILP, error) {
	return export(ctx, &o, func() (map[string]*Network, *Property, error) { return files.load(&o) })
}

func export(ctx context.Context, o *Options, load loader) (*MILP, error) {
	o.Arithmetic = Real
	var m MILP
	r, err := guard(ctx, o, func(ctx context.Context, status *solve.Status) (*Result, error) {
		networks, p, err := load()
		if err != nil {
			return nil, err
		}
		t, err := prepareNamed(ctx, networks, p, Real)
		if err != nil {
			return nil, err
		}
		if m.model, err = t.encode(ctx, o.solver(status)); err != nil && ctx.Err() != nil {
			return &Result{Verdict: Timeout}, nil
		}
		return &Result{}, err
	})
	if err != nil {
		return nil, err
	}
	if r.Verdict != "" {
		return nil, errors.New("nothing was exported: " + r.Reason)
	}
	return &m, nil
}

func (t *prepared) encode(ctx context.Context, o solve.Options) (*mps.Model, error) {
	regions := t.problem.Query.Regions
	e := milp.NewEncoder(len(regions))
	if t.shared != nil { // inputs that were merged go by the name of the first
		names := make([]string, t.problem.Query.Inputs)
		for original, input := range slices.Backward(t.shared) {
			names[input] = e.InputName(original)
		}
		e.InputName = func(input int) string { return names[input] }
	}
	for i := range regions {
		n, err := solve.Reduce(ctx, t.problem, i, o)
		if err == nil {
			err = errors.Join(ctx.Err(), e.Add(n))
		}
		if err != nil {
			return nil, fmt.Errorf("cannot export: %w", err)
		}
	}
	return e.Model(), nil
}

// LoadMILP reads an MPS file, which may be gzipped and may have indicator constraints.
func LoadMILP(path string) (*MILP, error) {
	text, err := source.Text(path)
	if err != nil {
		return nil, err
	}
	model, err := mps.Parse(path, text)
	if err != nil {
		return nil, err
	}
	return &MILP{model}, nil
}

// BigM rewrites the indicator constraints as ordinary rows, which every solver
// reads. It fails if a column in one of them has no bound, stated or implied.
func (m *MILP) BigM() error { return m.model.BigM() }

// Size counts m's parts.
func (m *MILP) Size() MILPSize { return MILPSize(m.model.Size()) }

// WriteMPS writes m in free MPS.
func (m *MILP) WriteMPS(to io.Writer) error { return m.model.Write(to) }
