package search

import (
	"math/bits"
	"sync"

	"holdfast/internal/bound"
)

// An audit finds out whether gradient steps are wasting splits. They are slow to see
// that a subproblem is empty, or is above zero by very little, and may split it all the
// way down where one LP would close it. So now and then the LP is asked about an open
// node's ancestor, far enough up that closing it would have repaid an LP at every node.
type audit struct {
	mu sync.Mutex
	// outcomes has a bit for each recent ancestor, set if it closed.
	outcomes uint8
	// cost is the work of a recent LP, and spent that of all.
	cost, spent int64
	// The last spell of the LP lasted for spell, and ends when the search has had until.
	spell, until int64
}

// check audits a node, if the audits so far have been a small share of the given work.
func (a *audit) check(w *worker, s *Scene, n *Node, work int64) {
	const share, passesPerNode, firstSpell = 24, 12, 300
	a.mu.Lock()
	if a.cost == 0 {
		a.cost = int64(s.Net.Hidden()/2+1) * s.PivotCost()
	}
	up := bits.Len64(uint64(a.cost*bound.Lanes/(passesPerNode*bound.Cost(s.Net)))) + 1
	due := (a.spent+a.cost)*share < work && int(n.depth) > up && s.lightLP()
	a.mu.Unlock()
	if !due {
		return
	}
	ancestor := *n
	for ; up > 0 && ancestor.splits != nil; up-- {
		ancestor.splits = ancestor.splits.Parent
	}
	before, log := w.work(), w.log
	w.log = nil
	_, closed := w.solveLP(s, Triangle, &ancestor)
	w.log = log
	a.mu.Lock()
	defer a.mu.Unlock()
	a.cost, a.spent = (3*a.cost+w.work()-before)/4, a.spent+w.work()-before
	if a.outcomes <<= 1; closed {
		a.outcomes++
	}
	// Once half of the recent ancestors have closed, the LP takes over for a spell. Spells
	// grow for as long as gradient steps prove wasteful again soon after each.
	if bits.OnesCount8(a.outcomes) >= 4 {
		if work-a.until > a.spell/2 {
			a.spell = 0
		}
		a.spell = max(2*a.spell, firstSpell*a.cost)
		a.outcomes, a.until = 0, work+a.spell
	}
}

// wasteful reports whether the LP has taken over, given the search's work.
func (a *audit) wasteful(work int64) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return work < a.until
}
