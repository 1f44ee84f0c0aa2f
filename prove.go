package holdfast

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"holdfast/internal/check"
	"holdfast/internal/format/source"
	"holdfast/internal/network"
	"holdfast/internal/proof"
	"holdfast/internal/solve"
)

// prove is solve, and writes the proof to path unless that is empty. An undecided
// run leaves a partial proof. It calls release before it replaces the file, which
// may be the one that the run started from.
func (t *prepared) prove(ctx context.Context, o solve.Options, path string, release func()) (solve.Result, error) {
	release = sync.OnceFunc(release)
	defer release()
	if path == "" {
		return t.solve(ctx, o)
	}
	if err := check.Provable(t.solverGraph); err != nil {
		return solve.Result{}, fmt.Errorf("cannot write a proof: %w", err)
	}
	out, err := proof.Create(path, t.head())
	if err != nil {
		return solve.Result{}, unwritable(path, err)
	}
	var (
		once      sync.Once
		written   proof.Outcome
		commitErr error
	)
	commit := func(end proof.End) {
		once.Do(func() { written, commitErr = end.Outcome, out.Commit(end) })
	}
	defer once.Do(out.Discard)
	// An engine that is slow to stop is left behind, but its steps so far are not.
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace/2, func() { commit(proof.End{}) }) })()

	o.Proof = out.Writer
	r, err := t.solve(ctx, o)
	if release(); err != nil {
		return r, err
	}
	end := ending(r)
	if commit(end); commitErr != nil {
		return r, unwritable(path, commitErr)
	}
	if written != end.Outcome {
		r.Verdict, r.Point = solve.Timeout, nil
	}
	return r, nil
}

func (t *prepared) head() proof.Head {
	return proof.Head{About: t.about(), Neurons: neurons(t.problem.Net), Query: t.problem.Query}
}

func ending(r solve.Result) proof.End {
	switch r.Verdict {
	case solve.Unsat:
		return proof.End{Outcome: proof.Unsat}
	case solve.Sat:
		return proof.End{Outcome: proof.Sat, Point: r.Point}
	default:
		return proof.End{}
	}
}

// unwritable names path, and not the temporary file beside it.
func unwritable(path string, err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return source.Errorf(path, 0, "cannot write the proof: %w", err)
}

// about says where a proof of t comes from. Several networks' hashes are listed by name.
func (t *prepared) about() proof.About {
	a := proof.About{Producer: "holdfast " + Version + t.producer, Arithmetic: string(t.arithmetic)}
	var hashes []string
	for _, name := range slices.Sorted(maps.Keys(t.networks)) {
		if digest := t.networks[name].digest; digest != nil {
			hashes = append(hashes, digest())
		}
	}
	if a.NetworkHash = strings.Join(hashes, ","); t.property.digest != nil {
		a.QueryHash = t.property.digest()
	}
	return a
}

// neurons ties the values that the engine names to the graph.
func neurons(net *network.Net) (layers []proof.Layer) {
	for i := range net.Layers {
		if l := &net.Layers[i]; l.Kind == network.ReLU {
			layers = append(layers, proof.Layer{First: l.First, Node: l.Origin.Node, Piece: l.Origin.Piece, Elements: l.Origin.Elements})
		}
	}
	return layers
}
