package holdfast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"holdfast/internal/format/onnx"
	"holdfast/internal/format/source"
	"holdfast/internal/repair"
	"holdfast/internal/solve"
)

// RepairOptions steer a repair. Of Options, Timeout holds for all of it, and Engine,
// Proof, Warm, Reuse and Progress are not used.
type RepairOptions struct {
	Options
	// Data, if its Path is set, holds the examples on which the network must stay right.
	// Regression says that they have targets, and not labels.
	Data       Data
	Regression bool
	// Domain, without Data, has the input boxes over which the original network is
	// imitated. By default they are those of the properties.
	Domain *Property
	// Spurious is the method of Pulina and Tacchella: it retrains on spurious
	// counterexamples, as the network itself labels them. It can make a safe network
	// easier to prove, and gives up at a real counterexample.
	Spurious bool
	// Report, if not nil, receives each round's verdicts.
	Report func(round int, verdicts []Verdict)
}

// A Repaired describes the end of a repair.
type Repaired struct {
	// Proved says that the file was written, read back, and found unsat for every property.
	// Otherwise nothing was written.
	Proved bool
	// Results has the last result for each property.
	Results []*Result
	Rounds  int
	Drift   Drift
	Elapsed time.Duration
}

// Repair trains an ONNX network until all of the properties are proved, and writes it to
// path: the same graph with new weights. The end of ctx is no error, and leaves Proved false.
func Repair(ctx context.Context, n *Network, properties []*Property, path string, o RepairOptions) (_ *Repaired, err error) {
	defer rescue(&err)
	start := time.Now()
	ctx, cancel := o.deadline(ctx)
	defer cancel()
	m := &mender{ctx: ctx, original: n, properties: properties, options: &o, reuse: make([]Reuse, len(properties))}
	p, err := m.problem(path)
	if err != nil {
		return nil, err
	}
	// The trial file is beside the final one, so that a bad path costs no work.
	trial, err := os.CreateTemp(filepath.Dir(path), ".repair-*.onnx")
	if err != nil {
		return nil, source.Wrap(filepath.Dir(path), errors.Unwrap(err))
	}
	defer func() { _, _ = trial.Close(), os.Remove(trial.Name()) }()
	weights, rounds, err := repair.Repair(ctx, p, o.solver(nil).Crew)
	if err != nil {
		return nil, err
	}
	r := &Repaired{Results: m.results, Rounds: rounds}
	if m.results != nil && !slices.ContainsFunc(m.results, func(r *Result) bool { return r.Verdict != Unsat }) {
		if r.Proved, err = m.deliver(weights, trial, path); err != nil {
			return nil, err
		}
	}
	if m.latest != nil {
		r.Drift = m.drift(p)
	}
	r.Elapsed = time.Since(start)
	return r, nil
}

// A mender is a repair under way.
type mender struct {
	ctx        context.Context
	original   *Network
	properties []*Property
	options    *RepairOptions
	examples   examples
	reuse      []Reuse
	// latest is the network that was last verified, with those results.
	latest  *Network
	round   int
	results []*Result
}

func (m *mender) problem(path string) (p repair.Problem, err error) {
	n := m.original
	target, _ := os.Stat(path)
	from, _ := os.Stat(n.path)
	switch ext := source.Ext(n.path); {
	case ext == ".nnet" || ext == ".rlv":
		return p, source.Errorf(n.path, 0, "only an ONNX network can be repaired")
	case os.SameFile(target, from):
		return p, source.Errorf(path, 0, "this is the network itself; name another file for the repaired one")
	case target != nil && !target.Mode().IsRegular():
		return p, source.Errorf(path, 0, "this is not a plain file")
	case len(m.properties) == 0:
		return p, errors.New("no property is given")
	}
	if p.Graph, _ = n.logits(); !repair.Trainable(p.Graph) {
		return p, source.Errorf(n.path, 0, "the network has no stored weights to change")
	}
	for _, property := range m.properties {
		t, err := fit(map[string]*Network{"": n}, property, m.options.Arithmetic)
		if err != nil {
			return p, err
		}
		if t.model != n.model {
			return p, source.Errorf(property.path, 0, "a repair takes properties of one network's inputs and outputs only")
		}
		p.Queries = append(p.Queries, t.problem.Query)
	}
	if err := m.examples.open(n, p.Queries, m.options); err != nil {
		return p, err
	}
	p.Sample, p.Verify, p.Spurious = m.examples.draw, m.verify, m.options.Spurious
	return p, nil
}

func (m *mender) verify(weights map[string][]float64, budgets []int64) ([]repair.Finding, error) {
	const witnesses = 64
	file, err := m.original.withWeights(weights)
	if err != nil {
		return nil, err
	}
	g, err := onnx.Read(file, nil)
	if err != nil {
		return nil, source.Wrap(m.original.path, err)
	}
	n := &Network{path: m.original.path, model: newModel(g)}
	findings, results, verdicts := make([]repair.Finding, len(budgets)), make([]*Result, len(budgets)), make([]Verdict, len(budgets))
	for i, property := range m.properties {
		t, err := prepare(m.ctx, n, property, m.options.Arithmetic)
		if err != nil {
			return nil, err
		}
		f, o, start := &findings[i], m.solver(), time.Now()
		f.Net = t.problem.Net
		if f.Result, err = m.reuse[i].run(t, o, func(o solve.Options) (solve.Result, error) {
			s, err := solve.Start(m.ctx, t.problem, o)
			if err != nil {
				return solve.Result{}, err
			}
			if !s.Advance(budgets[i]) {
				f.Witnesses = s.Witnesses(witnesses)
			}
			return s.End(), nil
		}); err != nil {
			return nil, err
		}
		results[i] = t.result(f.Result).finished(m.ctx, start)
		verdicts[i] = results[i].Verdict
	}
	// A round that the deadline cut short says less than the one before it.
	if m.ctx.Err() == nil || m.results == nil {
		if m.latest, m.results = n, results; m.options.Report != nil {
			m.options.Report(m.round, verdicts)
		}
	}
	m.round++
	return findings, nil
}

func (m *mender) solver() solve.Options {
	o := m.options.solver(nil)
	o.Engine = ""
	return o
}

// deliver writes the trial file, verifies what it reads back, and only then puts it in place.
func (m *mender) deliver(weights map[string][]float64, trial *os.File, path string) (proved bool, err error) {
	file, err := m.original.withWeights(weights)
	if err != nil {
		return false, err
	}
	_, err = trial.Write(file)
	if err = cmp.Or(err, trial.Chmod(0o644), trial.Sync(), trial.Close()); err != nil {
		return false, fmt.Errorf("%s: cannot write the network: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	written, err := LoadNetwork(trial.Name())
	if err != nil {
		return false, err
	}
	proved = true
	for i, property := range m.properties {
		o := m.options.Options
		o.Engine, o.Proof, o.Warm, o.Reuse, o.Progress, o.Cluster, o.Timeout = "", "", "", &m.reuse[i], nil, nil, 0
		if m.results[i], err = Verify(m.ctx, written, property, o); err != nil {
			return false, err
		}
		proved = proved && m.results[i].Verdict == Unsat
	}
	if proved {
		err = source.Wrap(path, os.Rename(trial.Name(), path))
	}
	return proved && err == nil, err
}
