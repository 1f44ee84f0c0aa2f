package holdfast

import (
	"context"
	"math/rand/v2"
	"strconv"

	"holdfast/internal/schedule"
	"holdfast/internal/search"
	"holdfast/internal/solve"
)

// A posed is a question that has been loaded.
type posed struct {
	networks map[string]*Network
	property *Property
	// guess, if not nil, is an input that is likely to violate.
	guess []float64
}

// A job is a question, or one part of it, as the scheduler runs it.
type job struct {
	run      *run
	index    int
	question question
	// A part has the posed question of its whole, and the assumptions that select it.
	posed  *posed
	assume []solve.Assumption
	// On a cluster, a job may be a piece of another node's search, and share its own.
	piece *search.Piece
	share solve.Sharer
}

func (j *job) Elastic() bool { return j.run.verifier == nil }

// load returns nil for both if there is nothing to solve.
func (j *job) load(ctx context.Context) (p *posed, t *prepared, err error) {
	if p = j.posed; p == nil {
		if p, err = j.question.pose(); p == nil {
			return nil, nil, err
		}
	}
	if t, err = prepareNamed(ctx, p.networks, p.property, j.run.options.Arithmetic); err != nil {
		return nil, nil, err
	}
	if j.share != nil { // equal proofs would be one file in the cluster's store, and be removed as one
		t.producer = " " + strconv.FormatUint(rand.Uint64(), 16)
	}
	t.problem.Assume, t.problem.Piece = j.assume, j.piece
	return p, t, nil
}

func (j *job) Run(ctx context.Context, seat *schedule.Seat) schedule.Outcome {
	if b, ok := j.question.(*bracket); ok {
		return b.answer(ctx, seat, j.seated(seat), j.run.options.Arithmetic)
	}
	p, t, err := j.load(ctx)
	if err != nil {
		return schedule.Failure(err)
	}
	if p == nil {
		return schedule.Outcome{Verdict: schedule.Unknown}
	}
	solved := solve.Result{Verdict: solve.Sat, Point: t.confirm(p.guess)}
	switch {
	case solved.Point != nil && !j.run.options.Proofs:
	case j.Elastic():
		solved, err = j.solveHere(ctx, t, seat)
	default:
		solved, err = askOutside(ctx, j.run.verifier, p, t, seat)
	}
	if err != nil {
		return schedule.Failure(err)
	}
	return schedule.Outcome{Verdict: scheduleVerdicts[solved.Verdict], Reason: solved.Reason, Subproblems: solved.Subproblems, Evidence: t.result(solved)}
}

var scheduleVerdicts = [...]schedule.Verdict{
	solve.Unknown: schedule.Unknown, solve.Unsat: schedule.Unsat, solve.Sat: schedule.Sat, solve.Timeout: schedule.Timeout,
}

// seated returns the engine's options for working in a seat.
func (j *job) seated(seat *schedule.Seat) solve.Options {
	status := new(solve.Status)
	o := j.run.options.solver(status)
	offload, _ := j.run.options.offload() // which has been checked
	seat.Report(func() schedule.Usage { return schedule.Usage{Bytes: status.Read().Bytes, Device: offload.Use().Busy} })
	o.Crew, o.Memory, o.Offload = seat.Crew(), seat.Memory, offload
	return o
}

func (j *job) solveHere(ctx context.Context, t *prepared, seat *schedule.Seat) (solve.Result, error) {
	o := j.seated(seat)
	o.Share = j.share
	return t.prove(ctx, o, j.run.proofPath(j.index), func() {})
}

// confirm returns the counterexample at or beside x, or nil if there is none.
func (t *prepared) confirm(x []float64) []float64 {
	for region := 0; x != nil && region < len(t.problem.Query.Regions); region++ {
		if judgement, point := t.problem.Judge(region, x); judgement == solve.Confirmed {
			return point
		}
	}
	return nil
}

func (j *job) Split(ctx context.Context, cut schedule.Cut) ([]schedule.Job, error) {
	p, t, err := j.load(ctx)
	if p == nil || p.guess != nil || len(t.problem.Query.Regions) == 0 {
		return nil, err
	}
	if !j.Elastic() {
		cut.On = "input"
	}
	parts, err := solve.Split(ctx, t.problem, cut.Parts, cut.On, cut.Score)
	if err != nil {
		return nil, err
	}
	jobs := make([]schedule.Job, len(parts))
	for i, assume := range parts {
		jobs[i] = &job{run: j.run, index: j.index, question: j.question, posed: p, assume: assume}
	}
	return jobs, nil
}
