package solve

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"

	"holdfast/internal/crew"
	"holdfast/internal/search"
)

// A Solver is one run on one problem.
type Solver struct {
	problem Problem
	options Options
	engine  engine
	run     search.Run
	team    *search.Team
	// open holds those of the regions that have not ended.
	regions, open []*region
	// longest is the budget of a turn while the regions are many.
	longest int64
	release func() bool
	warm    warmth

	mu sync.Mutex
	// best is the strongest judgement so far, and point the input that got it.
	best  Judgement
	point []float64
	phase string
}

// Solve decides p. The end of ctx is the verdict Timeout.
func Solve(ctx context.Context, p Problem, o Options) (Result, error) {
	if o.Engine == CETAR {
		o.Share = nil // a piece of an abstraction is no piece of the query
		return refine(ctx, p, o)
	}
	s, err := Start(ctx, p, o)
	if err != nil {
		return Result{}, err
	}
	s.Advance(math.MaxInt64)
	return s.End(), nil
}

// Start returns a solver that has done no work yet. The caller must call End.
func Start(ctx context.Context, p Problem, o Options) (*Solver, error) {
	e, err := findEngine(o.Engine)
	if err != nil {
		return nil, err
	}
	if !Complete(o.Engine) && o.Proof != nil {
		return nil, fmt.Errorf("the %s engine writes no proof; use a complete one", o.Engine)
	}
	if k := p.Piece; k != nil && (k.Region < 0 || k.Region >= len(p.Query.Regions) || k.Clause < 0 || k.Clause >= len(p.Query.Regions[k.Region].Clauses)) {
		return nil, errors.New("the piece is not one of this query")
	}
	if o.Crew == nil {
		o.Crew = crew.New(1)
	}
	s := &Solver{problem: p, options: o, engine: e, phase: "starting", longest: 20 * firstBudget}
	s.run.Context, s.run.Crew, s.run.Lowered, s.run.Judge = ctx, o.Crew.Gang(), p.Net, s.judge
	s.run.Memory, s.run.Proof, s.run.Offload = o.Memory, o.Proof, o.Offload
	s.team, s.release = search.NewTeam(&s.run), s.run.Crew.StopWith(ctx)
	for i := range p.Query.Regions {
		if p.Piece == nil || p.Piece.Region == i {
			s.regions = append(s.regions, &region{Solver: s, index: i, bound: math.Inf(-1)})
		}
	}
	s.open = slices.Clone(s.regions)
	o.Status.follow(s.Progress)
	s.recall()
	return s, nil
}

// End returns the result so far, which is Timeout if there is more to do.
func (s *Solver) End() Result {
	s.release()
	r := s.result(s.run.Context)
	s.options.Status.follow(func() Progress { return r.Progress })
	return r
}

// Witnesses explains up to count of the open subproblems. The solver must not be
// advanced afterwards.
func (s *Solver) Witnesses(count int) (all []search.Witness) {
	for _, r := range s.open {
		if r.scene == nil || s.run.Crew.Stopped() {
			continue
		}
		if len(r.plan.rivals) == 0 {
			r.enlist()
		}
		all = append(all, r.plan.rivals[0].Witnesses(max(count/len(s.open), 1))...)
	}
	return all
}

// Work returns the work done so far.
func (s *Solver) Work() int64 { return s.team.Work() }

// Due returns what the next turn is expected to cost if it is a tightening, which cannot be
// taken in parts, and else zero.
func (s *Solver) Due() (work int64) {
	for _, r := range s.open {
		if r.plan.due {
			work += r.plan.price
		}
	}
	return work
}

func (s *Solver) judge(region int, x []float64) {
	judgement, point := s.problem.Judge(region, x)
	s.mu.Lock()
	if judgement > s.best {
		s.best, s.point = judgement, point
	}
	s.mu.Unlock()
	if judgement == Confirmed {
		s.run.Crew.Stop()
	}
}

// firstBudget is the work of a first round, unless the network asks for more.
const firstBudget = 200_000

// Advance works for about the given budget, and reports whether nothing is left to
// do. It gives the open regions ever longer turns, so that a hard one cannot hide
// another's counterexample.
func (s *Solver) Advance(budget int64) (done bool) {
	const few, longer = 4, 8
	for start := s.Work(); len(s.open) > 0 && !s.run.Crew.Stopped(); {
		if s.Work()-start >= budget {
			return false
		}
		if len(s.open) > few*s.team.Size() {
			s.run.Crew.Each(len(s.open), func(worker, i int) { s.open[i].alone(worker, s.longest) })
			s.longest *= longer
		} else {
			s.round()
		}
		s.open = slices.DeleteFunc(s.open, (*region).ended)
	}
	return true
}

// round gives each open region a turn with all of the workers.
func (s *Solver) round() {
	for _, r := range s.open {
		if r.team = s.team; !s.run.Crew.Stopped() {
			r.turn()
		}
		if r.ended() {
			r.forget()
		}
	}
}

// alone works on one of many regions with one worker, and keeps nothing afterwards.
func (r *region) alone(worker int, budget int64) {
	r.team = r.Solver.team.Solo(worker)
	for start := r.team.Work(); r.team.Work()-start < budget && !r.ended() && !r.run.Crew.Stopped(); {
		r.turn()
	}
	r.forget()
}

func (s *Solver) result(ctx context.Context) Result {
	r := Result{Point: s.point, Progress: s.Progress()}
	proved := !slices.ContainsFunc(s.regions, func(r *region) bool { return r.outcome != refuted })
	switch {
	case s.best == Confirmed:
		r.Verdict = Sat
	case proved && !s.run.Tied.Load() && s.best != OnlyReal:
		r.Verdict, r.Point = Unsat, nil
	case s.run.Full.Load():
		r.Reason = "the memory cap was reached"
	case slices.ContainsFunc(s.regions, func(r *region) bool { return !r.ended() }):
		r.Verdict, r.Point = Timeout, nil
	case s.best == OnlyReal:
		r.Reason = "a point violates the property over the reals, but none was found that does so in the model's number type"
	case s.best == OnlyNative:
		r.Reason = "a point violates the property in the model's number type, but none was found that does so over the reals"
	case proved && ctx.Err() != nil: // exact arithmetic was cut short
		r.Verdict = Timeout
	case proved:
		r.Reason = "the answer lies within rounding"
	default:
		r.Reason = "the " + s.options.Engine + " bounds are too loose to decide; the default engine is complete"
	}
	return r
}

// Progress returns a reading, and may be called while the solver advances.
func (s *Solver) Progress() Progress {
	s.mu.Lock()
	p := Progress{Phase: s.phase, Bound: math.Inf(1), Subproblems: s.run.Subproblems.Load(), Bytes: s.run.Bytes.Load()}
	s.mu.Unlock()
	p.Device = s.run.Offload.Use()
	for _, r := range s.regions {
		bound, open := r.reading()
		p.Bound, p.Open = min(p.Bound, bound), p.Open+open
	}
	return p
}

func (s *Solver) announce(phase string) {
	s.mu.Lock()
	s.phase = phase
	s.mu.Unlock()
}
