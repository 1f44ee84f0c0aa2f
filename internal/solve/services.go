package solve

import (
	"cmp"
	"context"
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/reduce"
	"holdfast/internal/search"
)

// Split divides p into at most the given number of parts that cover it, each to be
// solved with its assumptions. It returns none if p is better solved whole.
//
// On is "input" or "relu", and score names a split rule. Either may be empty.
func Split(ctx context.Context, p Problem, parts int, on, score string) ([][]Assumption, error) {
	s, err := Start(ctx, p, Options{})
	if err != nil {
		return nil, err
	}
	defer s.End()
	for _, r := range s.regions {
		// The first region that plain bounds leave open chooses for all of them.
		if r.team = s.team; !r.reduce(search.Effort{}, 0) {
			r.forget()
			continue
		}
		rule, onInputs := rules[score], on == "input"
		if on == "" {
			onInputs = rule.OnInputs() || score == "" && r.scene.Net.Inputs <= fewInputs
		}
		if score == "" && onInputs {
			rule = search.Gradient
		}
		worst := slices.MinFunc(r.roots, func(a, b *search.Node) int { return cmp.Compare(a.Bound, b.Bound) })
		all := s.team.Partition(r.scene, worst, parts, onInputs, rule)
		if len(all) < 2 {
			return nil, nil
		}
		for i := range all {
			all[i] = slices.Concat(p.Assume, all[i])
		}
		return all, nil
	}
	return nil, nil
}

// Reduce returns one region's reduced network, with tightened bounds.
func Reduce(ctx context.Context, p Problem, region int, o Options) (*reduce.Net, error) {
	s, err := Start(ctx, p, o)
	if err != nil {
		return nil, err
	}
	defer s.End()
	r := s.regions[region]
	r.team = s.team
	scene := s.team.Reduce(r.first(), efforts[1])
	switch {
	case s.run.Full.Load():
		return nil, reduce.ErrMemory
	case scene == nil:
		return nil, reduce.ErrStopped
	}
	return scene.Net, nil
}

// Deepest returns the point of p's first region that a short attack finds to have the
// least margin, or nil if the work was stopped. The guess may be nil.
func Deepest(ctx context.Context, p Problem, guess []float64, o Options) []float64 {
	const passes = 100
	s, _ := Start(ctx, p, Options{Crew: o.Crew, Memory: o.Memory}) // the default engine has no errors
	defer s.End()
	r := s.regions[0]
	r.team = s.team
	s.run.Aim(math.Inf(-1), math.Inf(-1))
	if r.scene = s.team.Reduce(r.first(), search.Effort{Intervals: true}); r.scene == nil || r.scene.Net.Empty {
		return nil
	}
	r.roots = search.Roots(r.scene, r.goals())
	if guess != nil {
		s.team.Suggest(r.scene, r.roots, guess)
	}
	r.attack(passes * bound.Cost(r.scene.Net))
	return r.scene.Lead()
}
