package holdfast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/check"
	"holdfast/internal/local"
	"holdfast/internal/proof"
	"holdfast/internal/query"
	"holdfast/internal/radius"
	"holdfast/internal/runfolder"
	"holdfast/internal/schedule"
	"holdfast/internal/solve"
)

// DefaultPrecision is the width to which Radius brackets, unless it is told another.
const DefaultPrecision = 0.001

// Radii says how to bracket the largest safe radius.
type Radii struct {
	// Norm, Tolerance and Threshold are as for Robust. Eps may give each feature its
	// share of the radius, with 0 to hold one fixed; by default all have 1.
	Robustness
	// Precision is the width at which a bracket is good enough.
	Precision float64
	// Max is the largest radius to try. By default it is one that reaches every image, or
	// for other features a thousand.
	Max float64
	// Grid, in place of those two, lists the only radii to ask about: numbers, or
	// ranges such as "0.001:0.4:0.002", separated by commas.
	Grid string
	// Cold is plain bisection, with nothing shared between its queries.
	Cold bool
}

// Radius brackets, for each sample, the largest radius within which the network is
// right. An answer's Lower is proved, and its Input violates within Upper. The verdict
// is Sat once they are close enough, Unsat if the largest radius is safe, and Timeout
// if the bracket is wider than was asked. It ends as Batch does.
func Radius(ctx context.Context, n *Network, data Data, r Radii, o RunOptions) (_ Summary, err error) {
	defer rescue(&err)
	if mode := o.Scheduler.Mode; o.Proofs || o.Outside != (Outside{}) || mode == "spar" || mode == "spo" || o.Engine == solve.CETAR {
		return Summary{}, errors.New("a radius takes many queries of our own engine: no --proofs, --verifier, --engine cetar, or --mode spar or spo")
	}
	set, s, err := radiusSurvey(n, data, r, o.Folder != "")
	if err != nil {
		return Summary{}, err
	}
	set.introduce(&o, false)
	summary, err := conduct(ctx, s, &o)
	set.review(summary, &o)
	return summary, err
}

func radiusSurvey(n *Network, data Data, r Radii, recorded bool) (*samples, *survey, error) {
	given := r.Robustness
	r.Eps = cmp.Or(r.Eps, "1")
	set, err := openSamples(n, data, r.Robustness)
	if err != nil {
		return nil, nil, err
	}
	if !(r.Precision >= 0 && r.Max >= 0) || math.IsInf(r.Precision+r.Max, 0) || r.Grid != "" && r.Precision+r.Max > 0 {
		return nil, nil, errors.New("--precision and --max must be positive, and cannot go with --grid")
	}
	o := bracketing{Precision: cmp.Or(r.Precision, DefaultPrecision), Cold: r.Cold}
	if o.Grid, err = parseGrid(r.Grid); err != nil {
		return nil, nil, fmt.Errorf("--grid %w", err)
	}
	if o.Limit = cmp.Or(r.Max, set.Reach()); o.Limit == 0 {
		return nil, nil, errors.New("--eps holds every feature fixed")
	}
	s := set.survey(data, given, recorded)
	s.manifest.Command = "radius"
	text := func(x float64) string { return strconv.FormatFloat(x, 'g', -1, 64) }
	if s.manifest.Settings["grid"] = r.Grid; r.Grid == "" {
		s.manifest.Settings["precision"], s.manifest.Settings["max"] = text(o.Precision), text(o.Limit)
	}
	if r.Cold {
		s.manifest.Settings["cold"] = "true"
	}
	s.question = func(index int) question { return &bracket{set.question(index).(*sample), o} }
	return set, s, nil
}

func parseGrid(text string) (grid []float64, err error) {
	const most = 100_000
	for item := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' || c == ' ' }) {
		ends, err := local.ParseList(strings.ReplaceAll(item, ":", ","))
		if err != nil {
			return nil, err
		}
		if len(ends) == 1 {
			ends = append(ends, ends[0], query.Float(1))
		}
		if len(ends) != 3 || ends[0].Sign() <= 0 || ends[2].Sign() <= 0 || ends[1].Cmp(ends[0]) < 0 {
			return nil, fmt.Errorf("takes positive numbers and ranges FROM:TO:STEP, not %q", item)
		}
		for e := ends[0]; e.Cmp(ends[1]) <= 0; e = e.Add(ends[2]) {
			nearest, _ := e.Rat().Float64()
			if grid = append(grid, nearest); len(grid) > most {
				return nil, fmt.Errorf("has more than %d values", most)
			}
		}
	}
	slices.Sort(grid)
	return slices.Compact(grid), nil
}

// A bracket is the question how far one sample may move.
type bracket struct {
	*sample
	bracketing
}

// bracketing is Radii once it has been read.
type bracketing struct {
	Precision, Limit float64
	Grid             []float64
	Cold             bool
}

// at returns the sample's query at a multiple of its ε.
func (b *bracket) at(ctx context.Context, distance float64, arithmetic Arithmetic) (*prepared, error) {
	seen, err := b.look()
	if err != nil {
		return nil, err
	}
	formula, err := b.Scaled(distance).Formula(seen.Values, b.network.Outputs(), b.violation(seen))
	if err != nil {
		return nil, err
	}
	return prepare(ctx, b.network, newProperty(formula), arithmetic)
}

// A bracketed is the evidence of a bracket.
type bracketed struct {
	Result
	Lower, Upper float64
}

func (b *bracket) answer(ctx context.Context, seat *schedule.Seat, o solve.Options, arithmetic Arithmetic) schedule.Outcome {
	seen, err := b.look()
	if err != nil {
		return schedule.Failure(err)
	}
	if seen.Wrong && b.tolerance == nil {
		return schedule.Outcome{Verdict: schedule.Unknown}
	}
	g, wrong := b.network.graph, b.violation(seen)
	f := radius.Family{
		Center: b.Input(seen.Values), Limit: b.Limit,
		Distance: func(x []float64) float64 { return b.Distance(seen.Values, x) },
		Margin:   func(x []float64) float64 { return wrong.Margin(slices.Concat(x, g.Eval(x))) },
		At: func(distance float64) (solve.Problem, error) {
			t, err := b.at(ctx, distance, arithmetic)
			if err != nil {
				return solve.Problem{}, err
			}
			return t.problem, nil
		},
	}
	if logits, _ := b.network.logits(); check.Provable(logits) == nil && solve.Complete(o.Engine) {
		f.Head = func(p solve.Problem) proof.Head { return proof.Head{Neurons: neurons(p.Net), Query: p.Query} }
	}
	outcome := func(r radius.Result) schedule.Outcome {
		found := &bracketed{Result{Input: r.Point}, r.Lower, r.Upper}
		if found.noteDevice(o.Offload.Use()); r.Point != nil {
			found.Output = g.Eval(r.Point)
		}
		return schedule.Outcome{Verdict: scheduleVerdicts[r.Verdict], Reason: r.Reason, Subproblems: r.Subproblems, Evidence: found}
	}
	narrowed := func(r radius.Result) { seat.Leave(func() schedule.Outcome { return outcome(r) }) }
	r, err := radius.Find(ctx, f, radius.Options{Options: o, Precision: b.Precision, Grid: b.Grid, Cold: b.Cold, Time: seat.Remaining, Narrowed: narrowed})
	if err != nil {
		return schedule.Failure(err)
	}
	return outcome(r)
}

// record adds the bracket to a result.
func (b *bracketed) record(r *runfolder.Result) {
	if r.Lower = &b.Lower; b.Input != nil {
		r.Upper, r.Example = &b.Upper, &runfolder.Counterexample{Input: b.Input, Output: b.Output}
	}
}
