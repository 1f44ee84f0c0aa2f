package solve

import (
	"math"

	"holdfast/internal/bound"
	"holdfast/internal/search"
)

// sharpening is the part of a plan that concerns tighter neuron bounds, and cuts.
type sharpening struct {
	// level indexes the next effort, and price is what that is expected to cost.
	level int
	price int64
	// due is set if the next turn is that tightening.
	due bool
	// searched is the work that the searches have had since the last tightening.
	searched int64
	// shrunk is the share of the gap that the last tightening left.
	shrunk float64
	// cutting is set once cuts have been tried.
	cutting bool
	// uncut is the scene without its cuts, if it has any, and uncutBound its roots' bound.
	uncut      *search.Scene
	uncutBound float64
}

var efforts = []search.Effort{
	{Steps: 6}, {Steps: 10, Splits: 6}, {Steps: 12, Splits: 24}, {Steps: 20, Splits: 100}, {Steps: 20, Splits: 400}, {Steps: 20, Splits: 1600},
}

// tightens reports whether any tightening is yet to come.
func (r *region) tightens() bool {
	p, scene := &r.plan, r.scene
	if p.uncut != nil {
		scene = p.uncut
	}
	return !p.shared && p.level < len(efforts) && scene.Net.Inputs > fewInputs && len(scene.Net.Layers) > 2
}

func (r *region) worthTightening() bool {
	// Tightening mostly saves more than it costs, so a search gets only a part of the price
	// first. It gets all of it once its gap is down to the closing share of the root's, and
	// more if it has cuts, which would have to be found again.
	const eager, haste, closing, nearlyDone, withCuts = 3, 16, 0.25, 0.01, 4
	p := &r.plan
	if !r.tightens() {
		return false
	}
	if p.memo != nil && p.stuck() {
		p.patience /= haste
	}
	if p.memo != nil && p.price*4 > p.patience { // the earlier proof is the better buy
		return false
	}
	switch reached, open := p.rivals[0].Reading(); {
	case open < bound.Lanes && p.rivals[0].left < nearlyDone:
		return false
	case p.uncut != nil:
		return p.searched > withCuts*p.price
	case p.level == 0 || p.stuck():
		return p.searched > p.price/haste
	case reached > closing*lowestBound(r.roots):
		return p.searched > p.price
	}
	return p.searched > p.price/eager
}

// planTightening makes that the next turn. Looseness compounds from layer to layer, so a
// small effort would be wasted on a stuck search.
func (r *region) planTightening() {
	// A bound is far off if it is this many times the nearest miss.
	const farOff = 30
	p := &r.plan
	if p.due = true; p.level == 0 && p.stuck() {
		if p.level = 1; -lowestBound(r.roots) > farOff*math.Abs(r.scene.Nearest()) {
			p.level = 2
		}
		p.price = p.price * efforts[p.level].Passes() / efforts[0].Passes()
	}
}

// tighten reduces the scene with the next effort, and starts the searches afresh unless
// it has gained next to nothing.
func (r *region) tighten() {
	// If the gap does not shrink to this share, tightening has done what it can. That
	// says nothing of an effort without splits, or of one that a replay has made already.
	const futile = 0.95
	p := &r.plan
	if p.due = false; !r.attack(p.price / (4 * attackShare)) {
		return
	}
	old, hadCuts := lowestBound(r.roots), p.uncut != nil
	if hadCuts {
		r.restart()
		r.team.Drop(r.scene)
		r.scene, old, p.uncut = p.uncut, p.uncutBound, nil
	}
	e, open, before := efforts[p.level], r.scene.Open(), r.team.Work()
	if !r.reduce(e, rootSteps) {
		return
	}
	p.shrunk = (lowestBound(r.roots) - r.run.Closed()) / (old - r.run.Closed())
	telling := p.level > p.replayed
	if r.nextEffort(r.team.Work()-before, open); telling && p.shrunk > futile {
		p.level = len(efforts)
	} else {
		r.restart()
	}
	if hadCuts {
		r.cut()
	}
}

// nextEffort goes on from one that took the given work, on a scene with that many open neurons.
func (r *region) nextEffort(work int64, open int) {
	p := &r.plan
	if p.level++; p.level < len(efforts) {
		// Fewer open neurons mean fewer bounds to tighten, and a cheaper pass for each.
		left := float64(r.scene.Open()) / float64(max(open, 1))
		p.price = int64(float64(work)*left*left) * efforts[p.level].Passes() / efforts[p.level-1].Passes()
	}
}

// restart drops the searches, so that the next turn begins new ones.
func (r *region) restart() {
	r.dropSearches()
	r.plan.rivals, r.plan.searched = nil, 0
}

// worthCutting reports whether the search has cost as much as finding cuts will, with
// tightening mostly done.
func (r *region) worthCutting() bool {
	const passes, tightened, waning = 1000, 3, 0.6
	p := &r.plan
	return !p.cutting && !p.shared && r.scene.Net.Inputs > someInputs &&
		(p.level >= tightened && !p.stuck() && p.shrunk > waning || !r.tightens()) && p.searched > passes*bound.Cost(r.scene.Net)
}

// cut starts the searches afresh on a scene with cuts, if those gain enough to pay for their
// own rows. They gain about as much at any depth, so the measure is the gap that the search has left.
func (r *region) cut() {
	const enough = 0.04
	r.announce("cutting")
	r.plan.cutting = true
	scene, roots := r.team.Strengthen(r.scene, r.roots)
	if scene == nil {
		return
	}
	reached, _ := r.reading()
	if len(roots) > 0 && !(lowestBound(roots)-lowestBound(r.roots) > enough*(r.run.Closed()-reached)) {
		r.team.Drop(scene)
		return
	}
	r.takeCuts(scene, roots)
}

func (r *region) takeCuts(scene *search.Scene, roots []*search.Node) {
	p := &r.plan
	r.restart()
	p.uncut, p.uncutBound, p.cutting = r.scene, lowestBound(r.roots), true
	if r.scene, r.roots = scene, roots; len(roots) == 0 {
		r.outcome = refuted
	}
}
