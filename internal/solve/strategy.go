package solve

import (
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/search"
)

const (
	// attackShare is how many times more work the searches get than the attack.
	attackShare = 8
	// longestRound caps a round's budget, at about half a second on one core.
	longestRound = 500_000_000
	// sharingRound caps it for each worker while other machines may fall idle.
	sharingRound = 8_000_000
	// The roots get firstSteps before the first attack, and rootSteps before a search.
	firstSteps, rootSteps = 4, 30
	// fewInputs is the most free inputs for which splitting them is the first choice,
	// and someInputs the most for which it is tried at all.
	fewInputs, someInputs = 10, 32
	// smallLP is the dearest pivot at which learning is tried.
	smallLP = 200_000
)

// automatic is the default strategy. It runs the searches that suit the region's
// shape by turns, in rounds that double, and tightens the neurons whenever the
// searches have cost a fair part of what that is likely to.
type automatic struct{}

// A plan is what the strategy keeps between rounds.
type plan struct {
	budget  int64
	rivals  []rival
	learner *search.Learner
	sharpening
	// shared is set once a piece of the leading search has gone to another machine.
	shared bool
	reuse
}

// A rival is one of the searches that take turns.
type rival struct {
	*search.Search
	// left is the share of its tree that remains. Of late it has closed the share
	// gain of what was left, with the given work.
	left, gain, work float64
	// credit is the work that it is owed.
	credit int64
}

func (v *rival) pace() float64 { return v.gain / max(v.work, 1) }

// lengthen doubles the rounds. A device gets through more in the same time, and each round
// must fill its pipeline anew.
func (r *region) lengthen() {
	const deviceGain = 16
	longest := int64(longestRound)
	if r.team.Offloading() {
		longest *= deviceGain
	}
	r.plan.budget = min(2*r.plan.budget, longest)
}

func (automatic) turn(r *region) {
	p := &r.plan
	if r.scene == nil && !r.open() {
		return
	}
	if p.due {
		r.tighten()
		return
	}
	if p.memo != nil && p.searched >= p.patience {
		if r.restart(); !r.replay() {
			return
		}
	}
	if len(p.rivals) == 0 {
		r.enlist()
	}
	if !r.race() || !r.attack(p.budget/attackShare) {
		return
	}
	if r.share(); r.worthTightening() {
		r.planTightening()
	} else if r.worthCutting() {
		r.cut()
	}
	if r.lengthen(); r.options.Share != nil {
		p.budget = min(p.budget, sharingRound*int64(r.team.Size()))
	}
}

// share hands subproblems to idle machines, once the search looks like the way to the end.
// From then on it is the only one, since any other would cover those subproblems again.
func (r *region) share() {
	const hard, tightened, atOnce = 20_000_000, 3, 6
	p := &r.plan
	ready := !r.tightens() || !p.stuck() && (p.level >= tightened || r.problem.Piece != nil)
	if r.options.Share == nil || !ready || p.learner != nil || r.team.Work() < hard || r.team != r.Solver.team {
		return
	}
	// Sizes are hard to guess, so a few pieces go at once, to keep the taker busy for a round.
	for i := 0; i < atOnce && (i > 0 || r.options.Share.Wanted()); i++ {
		piece := p.rivals[0].Detach()
		if piece == nil {
			return
		}
		p.shared, p.rivals, piece.Level = true, p.rivals[:1], p.level
		r.options.Share.Give(piece)
	}
}

// open does the cheap things that settle most queries, and reports whether there is more to do.
func (r *region) open() bool {
	before := r.team.Work()
	if !r.reduceFirst(r.problem.Net.Inputs > fewInputs) {
		return false
	}
	p, pass := &r.plan, bound.Cost(r.scene.Net)
	_, replayed, _ := p.trial.Held()
	p.budget = max(firstBudget, 100*pass)
	p.price = (r.team.Work() - before - replayed) * 4
	if piece := r.problem.Piece; piece != nil {
		if p.level = min(max(piece.Level, 0), len(efforts)); p.level < len(efforts) {
			p.price *= efforts[p.level].Passes() / efforts[0].Passes()
		}
	}
	if !r.revisit() {
		return false
	}
	if r.scene.Net.Inputs <= fewInputs {
		return r.attack(pass)
	}
	if r.assess(); p.memo != nil && p.patience == 0 {
		return true
	}
	return r.raise(firstSteps) && r.attack(pass) && r.raise(rootSteps)
}

// enlist starts the searches that suit the scene, the likely leader first.
func (r *region) enlist() {
	methods := []search.Method{{Split: search.FSB, Adapt: true}, {Order: search.Nearest, Split: search.Gradient}}
	switch inputs := r.scene.Net.Inputs; {
	case inputs <= fewInputs:
		slices.Reverse(methods)
	case inputs > someInputs:
		methods = methods[:1]
	}
	r.plan.learner = nil
	for _, m := range methods {
		r.plan.rivals = append(r.plan.rivals, rival{Search: r.begin(m), left: 1})
	}
}

// race gives the leading search the round's budget and any other a small part, and
// reports whether there is more to do.
func (r *region) race() (more bool) {
	const trailing, leastTurn, overtaking = 16, 2_000_000, 4
	p := &r.plan
	budget := p.budget
	if r.blind() {
		if p.learner == nil {
			p.learner = r.team.NewLearner(r.scene, r.roots)
			r.add(p.learner)
		}
		if _, more = r.advance(p.learner, budget); !more {
			return false
		}
		budget /= 4
	}
	for i := range p.rivals {
		v := &p.rivals[i]
		if v.credit += budget; i > 0 && v.credit < trailing*leastTurn {
			continue
		}
		turn, left, before := v.credit, v.left, r.team.Work()
		if i > 0 {
			turn /= trailing
		}
		if v.left, more = r.advance(v.Search, turn); !more {
			return false
		}
		work := r.team.Work() - before
		v.credit, v.gain, v.work = 0, v.gain/2+1-v.left/left, v.work/2+float64(work)
		p.searched += work
	}
	if last := len(p.rivals) - 1; p.rivals[last].pace() > overtaking*p.rivals[0].pace() {
		slices.Reverse(p.rivals)
	}
	return true
}

// blind reports whether splitting neither closes subproblems nor moves the bound. The
// bound then cannot tell which splits matter, and learning can.
func (r *region) blind() bool {
	const unmoved, tie, nowhere = 0.95, 0.01, 0.9
	p, net := &r.plan, r.scene.Net
	if p.learner != nil {
		return !p.learner.Large()
	}
	if p.level > 0 && r.tightens() { // looseness is the likelier cause
		return false
	}
	if p.shared || p.searched == 0 || p.rivals[0].left < nowhere || net.Curved || net.Inputs <= fewInputs || r.scene.PivotCost() > smallLP {
		return false
	}
	lowest, open := p.rivals[0].Reading()
	choices := slices.ContainsFunc(r.roots, func(n *search.Node) bool { return len(n.Goal.Choices) > 0 })
	root := lowestBound(r.roots)
	return !choices && (open > bound.Lanes && lowest < unmoved*root || -root < tie*r.scene.Nearest())
}

// stuck reports whether the leading search has closed next to nothing.
func (p *plan) stuck() bool { return p.rivals[0].left > 0.999 }
