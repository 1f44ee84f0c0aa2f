package search

import (
	"math"
	"slices"
	"sync/atomic"

	"holdfast/internal/bound"
)

// rankedBytes is the memory that a best-first search keeps in order.
const rankedBytes = 16 << 20

// A Search is a branch and bound that can be advanced a budget at a time.
type Search struct {
	Method
	team  *Team
	scene *Scene
	frontier
	audit
	// work is what the search has had.
	work atomic.Int64
	// pass is the work of one pass.
	pass int64
}

// NewSearch starts a search from nodes of a scene, which it does not change.
func (t *Team) NewSearch(scene *Scene, roots []*Node, m Method) *Search {
	s := &Search{Method: m, team: t, scene: scene, pass: bound.Cost(scene.Net)}
	room := int64(0)
	if m.Order != DepthFirst {
		room = rankedBytes
		if t.Memory > 0 {
			room = min(room, t.Memory/8)
		}
	}
	s.init(t.Run, len(t.workers), room)
	nodes := make([]*Node, len(roots))
	clauses := map[int]bool{}
	for i, root := range roots {
		n := *root
		if n.rank = math.Inf(-1); n.share == 0 {
			n.share = 1
		}
		nodes[i], clauses[n.Goal.Index] = &n, true
	}
	for _, n := range nodes {
		n.share /= float64(len(clauses))
	}
	slices.SortStableFunc(nodes, worstLast)
	s.replace(0, 0, 0, nodes)
	return s
}

func worstLast(a, b *Node) int {
	switch {
	case a.Bound > b.Bound:
		return -1
	case a.Bound < b.Bound:
		return 1
	}
	return 0
}

// Advance works until the budget is used up, and reports whether no node is left.
func (s *Search) Advance(budget int64) (done bool) {
	tuned := s.scene.Net
	if s.Split.OnInputs() || s.Bound != DualPass {
		tuned = nil
	}
	s.team.spend(tuned, budget, func(i int, w *worker) bool {
		m, limit, steps := s.now()
		w.nodes, w.children = s.take(w.nodes[:0], i, w.seat, limit), w.children[:0]
		if taken := len(w.nodes); taken > 0 {
			before := w.work()
			if m.Split.OnInputs() {
				s.expandBox(s.team.Solo(i), w.nodes[0])
			} else {
				w.expand(s.scene, m, w.nodes, steps)
			}
			if work := s.work.Add(w.work() - before); m.Adapt && len(w.children) > 0 {
				s.check(w, s.scene, w.children[w.random.IntN(len(w.children))], work)
			}
			if w.Crew.Stopped() {
				return false // the nodes may be half done, and stay open
			}
			s.replace(i, w.seat, taken, w.children)
		}
		return s.open.Load() > 0
	})
	return s.open.Load() == 0
}

// now returns the method to use next, how many nodes it takes, and their gradient steps.
func (s *Search) now() (m Method, nodes, steps int) {
	// Children get more steps once the search has taken long. With several hidden layers,
	// whose parameters pull on each other, they get them after fewer passes, and then more again.
	const long, somePasses, manyPasses = 300_000_000, 400, 3000
	m, nodes, steps = s.Method, 1, childSteps
	work, deep := s.work.Load(), len(s.scene.Net.Layers) > 2
	switch {
	case deep && work > manyPasses*s.pass:
		steps *= 4
	case deep && work > somePasses*s.pass, work > long:
		steps *= 2
	}
	if deep && steps < 4*childSteps {
		m.Adapt = false // it is too early to blame the gradient steps
	}
	if m.Adapt && s.wasteful(work) {
		m = Method{Order: m.Order, Split: BaBSR, Bound: Triangle}
	}
	if !m.Split.OnInputs() && m.Bound == DualPass {
		nodes = bound.Lanes
	}
	return m, nodes, steps
}

// Reading returns the lowest bound of the open nodes, and their number. It may be
// called while the search advances.
func (s *Search) Reading() (lowest float64, open int64) {
	lowest = math.Inf(1)
	busy := s.visit(func(n *Node) { lowest = min(lowest, n.Bound) })
	return min(lowest, busy), s.open.Load()
}

// Remaining returns the clauses that are still open, and a guess at the share of
// the tree that is left.
func (s *Search) Remaining() (clauses map[int]bool, share float64) {
	clauses = map[int]bool{}
	s.visit(func(n *Node) { clauses[n.Goal.Index], share = true, share+n.share })
	return clauses, share
}

// Drop gives back the search's memory.
func (s *Search) Drop() {
	for i := range s.piles {
		s.run.hold(-s.piles[i].held)
	}
}
