package solve

import (
	"context"
	"math"
	"slices"
	"sync"

	"holdfast/internal/crew"
	"holdfast/internal/search"
)

// A solver is one run on one problem.
type solver struct {
	Problem
	options Options
	engine  engine
	run     search.Run
	team    *search.Team
	regions []*region

	mu sync.Mutex
	// best is the strongest judgement so far, and point the input that got it.
	best  Judgement
	point []float64
	phase string
}

// Solve decides p. The end of ctx is the verdict Timeout.
func Solve(ctx context.Context, p Problem, o Options) (Result, error) {
	e, err := findEngine(o.Engine)
	if err != nil {
		return Result{}, err
	}
	s := newSolver(ctx, p, o)
	s.engine = e
	defer s.run.Crew.StopWith(ctx)()
	o.Status.follow(s.progress)
	s.work()
	r := s.result(ctx)
	o.Status.follow(func() Progress { return r.Progress })
	return r, nil
}

func newSolver(ctx context.Context, p Problem, o Options) *solver {
	if o.Crew == nil {
		o.Crew = crew.New(1)
	}
	s := &solver{Problem: p, options: o, phase: "starting"}
	s.run.Context, s.run.Crew, s.run.Lowered, s.run.Judge = ctx, o.Crew, p.Net, s.judge
	s.run.Memory, s.run.Proof = o.Memory, o.Proof
	s.team = search.NewTeam(&s.run)
	for i := range p.Query.Regions {
		s.regions = append(s.regions, &region{solver: s, index: i, bound: math.Inf(-1)})
	}
	return s
}

func (s *solver) judge(region int, x []float64) {
	judgement, point := s.Judge(region, x)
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

// work gives the open regions ever longer turns, so that a hard one cannot hide
// another's counterexample.
func (s *solver) work() {
	open := slices.Clone(s.regions)
	// While regions are many, each is one worker's, and keeps nothing between turns.
	const few, longerTurn = 4, 8
	for budget := int64(20 * firstBudget); len(open) > few*s.team.Size() && !s.run.Crew.Stopped(); budget *= longerTurn {
		s.run.Crew.Each(len(open), func(worker, i int) {
			r := open[i]
			r.team = s.team.Solo(worker)
			for start := r.team.Work(); r.team.Work()-start < budget && !r.ended() && !s.run.Crew.Stopped(); {
				r.turn()
			}
			r.forget()
		})
		open = slices.DeleteFunc(open, (*region).ended)
	}
	for len(open) > 0 && !s.run.Crew.Stopped() {
		for _, r := range open {
			if r.team = s.team; !s.run.Crew.Stopped() {
				r.turn()
			}
			if r.ended() {
				r.forget()
			}
		}
		open = slices.DeleteFunc(open, (*region).ended)
	}
}

func (s *solver) result(ctx context.Context) Result {
	r := Result{Point: s.point, Progress: s.progress()}
	if search.Tune("WORK", 0) > 0 {
		r.Subproblems = s.team.Work() / 1e3
	}
	proved := !slices.ContainsFunc(s.regions, func(r *region) bool { return r.outcome != refuted })
	switch {
	case s.best == Confirmed:
		r.Verdict = Sat
	case proved && !s.run.Tied.Load() && s.best != OnlyReal:
		r.Verdict, r.Point = Unsat, nil
	case s.run.Full.Load():
		r.Reason = "the memory cap was reached"
	case !proved && (ctx.Err() != nil || s.run.Crew.Stopped()):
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

func (s *solver) progress() Progress {
	s.mu.Lock()
	p := Progress{Phase: s.phase, Bound: math.Inf(1), Subproblems: s.run.Subproblems.Load(), Bytes: s.run.Bytes.Load()}
	s.mu.Unlock()
	for _, r := range s.regions {
		bound, open := r.reading()
		p.Bound, p.Open = min(p.Bound, bound), p.Open+open
	}
	return p
}

func (s *solver) announce(phase string) {
	s.mu.Lock()
	s.phase = phase
	s.mu.Unlock()
}
