package holdfast

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"holdfast/internal/check"
	"holdfast/internal/format/source"
	"holdfast/internal/proof"
	"holdfast/internal/replay"
	"holdfast/internal/solve"
)

// A Checked describes a proof that was accepted.
type Checked struct {
	// Verdict is Unsat or Sat, and holds in Arithmetic.
	Verdict    Verdict
	Arithmetic Arithmetic
	// Producer is the release that wrote the proof, by the proof's own account.
	Producer string
	// Bounds counts the neuron bounds that were proved, Lemmas those of them that
	// had a tree of their own, and Leaves the leaves of all trees.
	Bounds, Lemmas, Leaves int64
	// Exact counts the inferences that needed rational arithmetic.
	Exact   int64
	Elapsed time.Duration
}

// A RefusedError says why a proof was not accepted. It says nothing of whether
// the property holds.
type RefusedError struct{ Path, Reason string }

func (e *RefusedError) Error() string { return e.Path + ": refused: " + e.Reason }

// Check verifies the proof at path, which Options.Proof wrote, for this network
// and property. It trusts nothing in the file, and runs none of the search's code.
// The error is a [*RefusedError] if the proof is wrong, damaged or partial, or if
// ctx ends first.
//
// Of the options it heeds Timeout, Workers and Arithmetic. That is by default
// Float32 if the property declares it or the proof was made in it.
func Check(ctx context.Context, n *Network, p *Property, path string, o Options) (*Checked, error) {
	return CheckNetworks(ctx, map[string]*Network{"": n}, p, path, o)
}

// CheckFiles loads and checks.
func CheckFiles(ctx context.Context, files Files, path string, o Options) (*Checked, error) {
	networks, p, err := files.load(&o)
	if err != nil {
		return nil, err
	}
	return CheckNetworks(ctx, networks, p, path, o)
}

// CheckNetworks is Check for a VNN-LIB 2.0 property with several networks.
func CheckNetworks(ctx context.Context, networks map[string]*Network, p *Property, path string, o Options) (_ *Checked, err error) {
	defer rescue(&err)
	start := time.Now()
	ctx, cancel := o.deadline(ctx)
	defer cancel()
	file, release, err := openProof(path)
	defer release()
	if err != nil {
		return nil, refusal(ctx, path, err, "")
	}
	if o.Arithmetic == "" && Arithmetic(file.Head.Arithmetic) == Float32 {
		o.Arithmetic = Float32
	}
	t, err := fit(networks, p, o.Arithmetic)
	if err != nil {
		return nil, err
	}
	c := &Checked{Arithmetic: t.arithmetic, Producer: file.Head.Producer}
	switch file.End.Outcome {
	case proof.Unsat:
		var r check.Report
		r, err = check.Unsat(ctx, t.solverGraph, t.solverFormula, file, check.Options{Float32: t.arithmetic == Float32, Workers: o.workers()})
		c.Verdict, c.Bounds, c.Lemmas, c.Leaves, c.Exact = Unsat, r.Claims, r.Lemmas, r.Leaves, r.Exact
	case proof.Sat:
		c.Verdict, err = Sat, t.checkPoint(ctx, file.End.Point)
	default:
		err = &check.Refusal{Reason: "the proof is partial: its run ended without a verdict"}
	}
	if err != nil {
		return nil, refusal(ctx, path, err, mismatch(file.Head.About, t.about()))
	}
	c.Elapsed = time.Since(start)
	return c, nil
}

// checkPoint replays a counterexample, just as it stands, on the original graph and formula.
func (t *prepared) checkPoint(ctx context.Context, x []float64) error {
	if len(x) != t.formula.Inputs {
		return &check.Refusal{Reason: fmt.Sprintf("the counterexample has %d inputs, and the network %d", len(x), t.formula.Inputs)}
	}
	judge := replay.New(t.model.graph, t.formula, t.problem.Query, t.arithmetic == Float32)
	reason := "the counterexample lies outside the input region, or the model cannot take it"
	for region := range t.problem.Query.Regions {
		switch judgement, tried := judge.Replay(ctx, region, x); {
		case !slices.Equal(tried, x):
		case judgement == solve.Confirmed:
			return nil
		case judgement == solve.OnlyNative:
			reason = "the counterexample violates the property in the model's element type, but not over the reals"
		case judgement == solve.OnlyReal:
			reason = "the counterexample violates the property over the reals, but not in the model's element type"
		default:
			reason = "the counterexample does not violate the property"
		}
	}
	return &check.Refusal{Reason: reason}
}

// mismatch says how the proof's own account differs from what it was checked for.
func mismatch(made, asked proof.About) string {
	differ := func(a, b string) bool { return a != b && a != "" && b != "" }
	switch {
	case differ(made.NetworkHash, asked.NetworkHash):
		return " (it was made for another network file)"
	case differ(made.QueryHash, asked.QueryHash):
		return " (it was made for another property file)"
	case made.Arithmetic != asked.Arithmetic:
		return " (it was not made in " + asked.Arithmetic + " arithmetic)"
	}
	return ""
}

// refusal turns a fault of the proof into a RefusedError, and leaves other errors be.
func refusal(ctx context.Context, path string, err error, note string) error {
	_, wrong := errors.AsType[*check.Refusal](err)
	broken := slices.ContainsFunc([]error{proof.ErrNotProof, proof.ErrNewer, proof.ErrCutOff, proof.ErrDamaged},
		func(kind error) bool { return errors.Is(err, kind) })
	switch {
	case ctx.Err() != nil:
		return &RefusedError{path, "the check was stopped before its end"}
	case wrong || broken:
		return &RefusedError{path, err.Error() + note}
	}
	return source.Wrap(path, err)
}

// openProof opens a proof, which stays readable until release is called. One that
// is gzipped, or comes through a pipe, goes by way of a temporary file.
func openProof(path string) (file *proof.File, release func(), err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, func() {}, err
	}
	if info.Mode().IsRegular() {
		f, err := os.Open(path)
		if err != nil {
			return nil, func() {}, err
		}
		if file, err = proof.Open(f, info.Size()); !errors.Is(err, proof.ErrNotProof) {
			return file, func() { _ = f.Close() }, err
		}
		_ = f.Close()
	}
	in, err := source.Open(path)
	if err != nil {
		return nil, func() {}, err
	}
	defer func() { _ = in.Close() }()
	f, err := os.CreateTemp("", "holdfast-*.proof")
	if err != nil {
		return nil, func() {}, err
	}
	release = func() { _, _ = f.Close(), os.Remove(f.Name()) }
	file, err = proof.Spool(in, f)
	return file, release, err
}
