package holdfast

import (
	"context"
	"errors"
	"io"

	"holdfast/internal/format/source"
	"holdfast/internal/format/vnnlib"
	"holdfast/internal/outside"
	"holdfast/internal/schedule"
	"holdfast/internal/solve"
)

// askOutside has an outside verifier decide a problem, and replays its counterexample.
func askOutside(ctx context.Context, v *outside.Verifier, p *posed, t *prepared, seat *schedule.Seat) (solve.Result, error) {
	n := p.networks[""]
	if n == nil || n.model != t.model || t.arithmetic != Real {
		return solve.Result{}, errors.New("an outside verifier gets VNN-LIB 1.0, which speaks of one network's inputs and outputs over the reals")
	}
	if ext := source.Ext(n.path); ext == ".nnet" || ext == ".rlv" {
		return solve.Result{}, source.Errorf(n.path, 0, "an outside verifier takes only ONNX networks")
	}
	// The problem's own query may speak of logits, which the network's file does not have.
	q, err := t.formula.Compile()
	if err != nil {
		return solve.Result{}, err
	}
	for _, a := range t.problem.Assume {
		q = outside.Narrow(q, int(a.Value), a.Point, a.Above)
	}
	if len(q.Regions) == 0 {
		return solve.Result{Verdict: solve.Unsat}, nil
	}
	in := outside.Instance{Network: n.path, Inputs: q.Inputs, Timeout: seat.Remaining, Meter: new(outside.Meter)}
	in.Property = func(w io.Writer) error { return vnnlib.Write(w, q) }
	if len(t.problem.Assume) == 0 && len(p.property.networks) == 0 && source.Ext(p.property.path) == ".vnnlib" {
		in.Property = outside.Unpacked(p.property.path)
	}
	seat.Report(func() schedule.Usage {
		bytes, cpu := in.Meter.Read()
		return schedule.Usage{Bytes: bytes, CPU: cpu}
	})
	answer, err := v.Run(ctx, in)
	return t.believe(answer), err
}

// believe turns a claim into a result. Only a replay can make that sat.
func (t *prepared) believe(a outside.Answer) solve.Result {
	switch point := t.confirm(a.Point); {
	case a.Claim == outside.Unsat:
		return solve.Result{Verdict: solve.Unsat}
	case a.Claim == outside.Timeout:
		return solve.Result{Verdict: solve.Timeout}
	case a.Claim == outside.Unknown:
		return solve.Result{Reason: "the verifier answered unknown"}
	case a.Point == nil:
		return solve.Result{Reason: "the verifier answered sat, but gave no counterexample to replay"}
	case point == nil:
		return solve.Result{Reason: "the verifier answered sat, but its counterexample does not violate the property"}
	default:
		return solve.Result{Verdict: solve.Sat, Point: point}
	}
}
