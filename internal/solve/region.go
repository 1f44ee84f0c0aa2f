package solve

import (
	"math"
	"slices"
	"sync"

	"holdfast/internal/reduce"
	"holdfast/internal/search"
)

// A region is the work on one box of the query.
type region struct {
	*Solver
	index   int
	team    *search.Team
	outcome outcome

	scene *search.Scene
	// roots holds a node for each clause that is still open.
	roots []*search.Node
	plan  plan

	// reader guards what a reading of the progress looks at.
	reader   sync.Mutex
	bound    float64
	searches []searcher
}

// A searcher is a complete method that works a budget at a time.
type searcher interface {
	Advance(budget int64) (done bool)
	Reading() (lowest float64, open int64)
	Remaining() (clauses map[int]bool, share float64)
	Drop()
}

type outcome uint8

const (
	pending   outcome = iota
	refuted           // no subproblem is left
	abandoned         // the engine is incomplete, and has done what it can
)

func (r *region) ended() bool { return r.outcome != pending }

// turn does one round of the engine's work.
func (r *region) turn() {
	r.engine.turn(r)
	if r.outcome == refuted {
		r.report(func() { r.bound = max(r.bound, r.run.Closed()) })
	}
}

func (r *region) report(change func()) {
	r.reader.Lock()
	change()
	r.reader.Unlock()
}

// forget drops all that is kept between turns.
func (r *region) forget() {
	r.dropSearches()
	for _, scene := range []*search.Scene{r.scene, r.plan.uncut} {
		if scene != nil {
			r.team.Drop(scene)
		}
	}
	r.scene, r.roots, r.plan = nil, nil, plan{}
}

func (r *region) dropSearches() {
	bound, _ := r.reading()
	for _, s := range r.searches {
		s.Drop()
	}
	r.report(func() { r.bound, r.searches = bound, nil })
}

// reading returns the region's best proved bound, and its open subproblems.
func (r *region) reading() (bound float64, open int64) {
	r.reader.Lock()
	defer r.reader.Unlock()
	bound = r.bound
	for _, s := range r.searches {
		lowest, count := s.Reading()
		bound, open = max(bound, min(lowest, r.run.Closed())), open+count
	}
	return bound, open
}

// first returns the region before any reduction.
func (r *region) first() *search.Scene {
	start := reduce.Start(r.problem.Net, &r.problem.Query.Regions[r.index])
	if r.problem.Piece != nil {
		r.problem.Piece.Restrict(start)
	}
	scene := r.team.Begin(start, r.index)
	for _, side := range r.problem.Assume {
		r.team.Assume(scene, side)
	}
	return scene
}

func (r *region) goals() (goals []*search.Goal) {
	for i, c := range r.problem.Query.Regions[r.index].Clauses {
		if r.problem.Piece == nil || r.problem.Piece.Clause == i {
			goals = append(goals, &search.Goal{Index: i, Clause: c})
		}
	}
	return goals
}

// reduce makes the first scene, or a tighter one, and bounds the open clauses on it
// with the given steps. It reports whether there is more to do.
func (r *region) reduce(e search.Effort, steps int) bool {
	var goals []*search.Goal
	from := r.scene
	if from == nil {
		r.announce("bounding")
		from, goals = r.first(), r.goals()
	} else {
		r.announce("tightening")
		goals = search.Goals(r.roots)
	}
	scene := r.team.Reduce(from, e)
	if scene == nil {
		return false
	}
	if r.scene != nil {
		r.team.Drop(r.scene)
	}
	if r.scene = scene; scene.Net.Empty {
		r.outcome = refuted
		return false
	}
	r.roots = search.Roots(scene, goals)
	return r.raise(steps)
}

// raise improves the roots' bounds, and reports whether there is more to do.
func (r *region) raise(steps int) bool {
	all := slices.Clone(r.roots)
	r.roots = r.team.Bound(r.scene, r.roots, steps)
	if len(r.roots) == 0 {
		r.outcome = refuted
	}
	lowest := lowestBound(all)
	if len(all) < len(r.problem.Query.Regions[r.index].Clauses) {
		lowest = min(lowest, r.run.Closed())
	}
	r.report(func() { r.bound = max(r.bound, lowest) })
	return len(r.roots) > 0 && !r.run.Crew.Stopped()
}

func lowestBound(nodes []*search.Node) float64 {
	lowest := math.Inf(1)
	for _, n := range nodes {
		lowest = min(lowest, n.Bound)
	}
	return lowest
}

// attack reports whether there is more to do after an attack with the given budget.
func (r *region) attack(budget int64) bool {
	if !r.options.NoAttack {
		r.announce("attacking")
		r.team.Attack(r.scene, r.roots, budget)
	}
	return !r.run.Crew.Stopped()
}

// begin adds a search from the roots.
func (r *region) begin(m search.Method) *search.Search {
	nodes := r.roots
	if !m.Split.OnInputs() && r.plan.leaves != nil {
		nodes, r.plan.leaves = r.plan.leaves, nil
	}
	s := r.team.NewSearch(r.scene, nodes, m)
	r.add(s)
	return s
}

func (r *region) add(s searcher) { r.report(func() { r.searches = append(r.searches, s) }) }

// advance gives a search a budget, and reports whether there is more to do. It
// also returns a guess at the share of its tree that is left.
func (r *region) advance(s searcher, budget int64) (left float64, more bool) {
	r.announce("searching")
	if s.Advance(budget) {
		r.outcome = refuted
	}
	if r.ended() || r.run.Crew.Stopped() {
		return 0, false
	}
	clauses, left := s.Remaining()
	r.roots = slices.DeleteFunc(r.roots, func(n *search.Node) bool { return !clauses[n.Goal.Index] })
	if len(r.roots) == 0 { // other searches have closed the rest
		r.outcome = refuted
	}
	return left, !r.ended()
}
