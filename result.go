package holdfast

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"time"

	"holdfast/internal/format/vnnlib"
	"holdfast/internal/solve"
)

// A Verdict says whether some input violates a property.
type Verdict string

// The verdicts.
const (
	// Unsat says that no input violates: the network is safe.
	Unsat Verdict = "unsat"
	// Sat says that Result.Input violates, as a replay has confirmed.
	Sat Verdict = "sat"
	// Timeout says that the deadline came, or that the context was cancelled.
	Timeout Verdict = "timeout"
	// Unknown says that the run ended undecided, for Result.Reason.
	Unknown Verdict = "unknown"
)

// A Result is a verdict with its evidence.
type Result struct {
	Verdict Verdict
	// Reason says why a run is undecided.
	Reason string
	// Input is the counterexample, or the point behind an Unknown, or nil. Output
	// is what the network makes of it in its own element type. Both are flat.
	Input, Output []float64
	// Bound is a lower bound on the margin by which inputs miss the violation. An
	// undecided run would be Unsat once it was positive. It is −Inf if none is known.
	Bound float64
	// Subproblems counts those that were bounded, and Open those that were left.
	Subproblems, Open int64
	Elapsed           time.Duration
	// Device is what ran the search: "cpu", or the name of a device that took part.
	Device string
	// Arithmetic is the one that the verdict holds in. It is empty if the run ended
	// before that was known.
	Arithmetic Arithmetic
	// Rounds lists the abstractions that the engine "cetar" went through.
	Rounds []Round
	// Warnings has a line for each thing that suggests a mistake in the property, and for a
	// device that failed.
	Warnings []string

	// networks holds the property's declarations, if it is VNN-LIB 2.0.
	networks []vnnlib.Network
}

// A Round is one abstraction of the sigmoids and tanhs by staircases.
type Round struct {
	// Narrowest and Widest are the range of the steps' widths.
	Narrowest float64 `json:"narrowest"`
	Widest    float64 `json:"widest"`
	// Spurious, if not nil, violates in this abstraction alone.
	Spurious []float64 `json:"spurious,omitempty"`
}

func newResult(r solve.Result) *Result {
	verdicts := [...]Verdict{solve.Unknown: Unknown, solve.Unsat: Unsat, solve.Sat: Sat, solve.Timeout: Timeout}
	result := &Result{Verdict: verdicts[r.Verdict], Reason: r.Reason, Bound: r.Bound, Subproblems: r.Subproblems, Open: r.Open}
	result.noteDevice(r.Device)
	return result
}

// result words the engine's result in the property's terms.
func (t *prepared) result(solved solve.Result) *Result {
	r := newResult(solved)
	r.Arithmetic, r.networks = t.arithmetic, t.property.networks
	for _, round := range solved.Rounds {
		r.Rounds = append(r.Rounds, Round{round.Narrowest, round.Widest, t.unshare(round.Spurious)})
	}
	if len(t.problem.Query.Regions) == 0 {
		r.Bound = math.Inf(1)
		r.Warnings = []string{t.property.path + ": the input region is empty, or the property contradicts itself, so it holds for any network"}
	}
	if solved.Point == nil {
		return r
	}
	r.Input, r.Output = t.unshare(solved.Point), t.model.graph.Eval(solved.Point)
	return r
}

// unshare returns one of the problem's inputs as the property numbers them.
func (t *prepared) unshare(x []float64) []float64 {
	if t.shared == nil || x == nil {
		return x
	}
	input := make([]float64, len(t.shared))
	for i, from := range t.shared {
		input[i] = x[from]
	}
	return input
}

// share is the reverse of unshare. It returns nil for an input of the wrong size.
func (t *prepared) share(input []float64) []float64 {
	if t.shared == nil && len(input) == t.formula.Inputs {
		return input
	}
	if t.shared == nil || len(input) != len(t.shared) {
		return nil
	}
	x := make([]float64, t.formula.Inputs)
	for i, to := range t.shared {
		x[to] = input[i]
	}
	return x
}

// finished adds the time taken and, if ctx cut the run short, the cause.
func (r *Result) finished(ctx context.Context, start time.Time) *Result {
	r.Elapsed = time.Since(start)
	if r.Verdict != Timeout {
		return r
	}
	switch cause := context.Cause(ctx); {
	case errors.Is(cause, ErrMemory):
		r.Verdict, r.Reason = Unknown, cause.Error()
	case cause == nil || errors.Is(cause, context.DeadlineExceeded):
		r.Reason = "the time limit was reached"
	default:
		r.Reason = "the run was interrupted"
	}
	return r
}

// A Tensor is a named part of a counterexample.
type Tensor struct {
	// Name and Type are as a VNN-LIB 2.0 property declares them.
	Name, Type string
	Shape      []int
	// Values are in row-major order.
	Values []float64
}

// Tensors returns Input and Output as the tensors that a VNN-LIB 2.0 property
// declares, in its order. For other formats it returns the flat X and Y.
func (r *Result) Tensors() []Tensor {
	if r.Input == nil {
		return nil
	}
	if len(r.networks) == 0 {
		return []Tensor{{"X", "Real", []int{len(r.Input)}, r.Input}, {"Y", "Real", []int{len(r.Output)}, r.Output}}
	}
	var tensors []Tensor
	for _, n := range r.networks {
		for _, t := range n.Tensors {
			values, first := r.Input, t.First
			if t.Role != vnnlib.Input {
				values, first = r.Output, first-len(r.Input)
			}
			tensors = append(tensors, Tensor{t.Name, t.Type, t.Shape, values[first : first+t.Size]})
		}
	}
	return tensors
}

// WriteResult writes the result file of VNN-COMP: the verdict and, after Sat,
// the counterexample in the form that goes with the property's version.
func (r *Result) WriteResult(to io.Writer) error {
	w := bufio.NewWriter(to)
	fmt.Fprintln(w, r.Verdict)
	switch {
	case r.Verdict != Sat:
	case len(r.networks) > 0:
		for _, t := range r.Tensors() {
			fmt.Fprintln(w, t.Name, t.Type, vnnlib.Brackets(t.Shape))
			for _, v := range t.Values {
				fmt.Fprintln(w, decimal(v))
			}
		}
	default:
		before := "("
		for _, t := range r.Tensors() {
			for i, v := range t.Values {
				fmt.Fprintf(w, "%s(%s_%d %s)", before, t.Name, i, decimal(v))
				before = "\n "
			}
		}
		fmt.Fprintln(w, ")")
	}
	return w.Flush()
}

// decimal reads back as v both as a float64 and, if v is one, as a float32.
func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }
