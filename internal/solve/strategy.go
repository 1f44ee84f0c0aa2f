package solve

import (
	"fmt"
	"os"

	"holdfast/internal/bound"
	"holdfast/internal/search"
)

var debug = os.Getenv("HF_DEBUG") != ""

const (
	// attackShare is how many times more work the searches get than the attack.
	attackShare = 8
	// longestRound caps a round's budget, at about half a second on one core.
	longestRound = 500_000_000
	rootSteps    = 30
	// fewInputs is the most free inputs for which splitting them is the first choice,
	// and someInputs the most for which it is tried at all.
	fewInputs, someInputs = 10, 32
	// smallLP is the dearest pivot at which an LP for each node is tried.
	smallLP = 6000
)

// automatic is the default strategy. It runs the searches that suit the region's
// shape by turns, in rounds that double, and tightens the neurons whenever the
// searches have cost as much as that is likely to.
type automatic struct{}

// A plan is what the strategy keeps between rounds.
type plan struct {
	budget int64
	rivals []rival
	// level indexes the next effort, and price is what that is expected to cost.
	level int
	price int64
	// searched is the work that the searches have had since the last tightening.
	searched int64
}

type rival struct {
	*search.Search
	// weight is the search's share of a round, before its progress is known.
	weight float64
	// work is what it has had, and left the share of its tree that remains.
	work int64
	left float64
}

func (p *plan) lengthen() { p.budget = min(2*p.budget, longestRound) }

var efforts = []search.Effort{{Steps: 8}, {Steps: 16, Splits: 4}, {Steps: 20, Splits: 24}, {Steps: 20, Splits: 100}, {Steps: 20, Splits: 400}, {Steps: 20, Splits: 1600}}

func passes(e search.Effort) int64 { return int64(1 + 2*e.Steps + 20*e.Splits) }

func (automatic) turn(r *region) {
	p := &r.plan
	if r.scene == nil && !r.open() {
		return
	}
	if len(p.rivals) == 0 {
		r.enlist()
	}
	for i := range p.rivals {
		v := &p.rivals[i]
		budget, before, more := int64(v.weight*float64(p.budget)), r.team.Work(), false
		if budget < firstBudget/2 {
			continue
		}
		if v.left, more = r.advance(v.Search, budget); !more {
			return
		}
		v.work += r.team.Work() - before
		p.searched += r.team.Work() - before
		r.trace(fmt.Sprint("search ", v.Method, " left ", v.left))
	}
	if !r.attack(p.budget / attackShare) {
		return
	}
	if r.worthTightening() {
		r.tighten()
	}
	p.lengthen()
}

func (r *region) trace(what string) {
	if debug {
		b, open := r.reading()
		fmt.Fprintf(os.Stderr, "%8.1fms %-50s bound %.5g open %d clauses %d neurons %d nodes %d cost %d\n", float64(r.team.Work())/1e6, what, b, open, len(r.roots), r.scene.Open(), r.run.Subproblems.Load(), bound.Cost(r.scene.Net))
	}
}

// open does the cheap things that settle most queries, and reports whether there is more to do.
func (r *region) open() bool {
	before := r.team.Work()
	if !r.reduce(search.Effort{}, 0) {
		return false
	}
	r.trace("plain")
	p, pass := &r.plan, bound.Cost(r.scene.Net)
	p.budget = max(firstBudget, 100*pass)
	p.price = (r.team.Work() - before) * 4
	if r.scene.Net.Inputs <= fewInputs {
		return r.attack(pass)
	}
	if !r.raise(4) || !r.attack(pass) || !r.raise(rootSteps) {
		return false
	}
	r.trace("alpha")
	return true
}

// enlist starts the searches that suit the scene.
func (r *region) enlist() {
	add := func(weight float64, m search.Method) {
		r.plan.rivals = append(r.plan.rivals, rival{Search: r.begin(m), weight: weight, left: 1})
	}
	inputs, small := r.scene.Net.Inputs, r.scene.PivotCost() <= smallLP
	onInputs := search.Method{Order: search.Nearest, Split: search.Gradient}
	onNeurons := search.Method{Split: search.FSB}
	byLP := search.Method{Split: search.BaBSR, Bound: search.Triangle}
	if inputs <= fewInputs {
		add(1, onInputs)
		return
	}
	add(1, onNeurons)
	if small {
		add(1, byLP)
	}
	if inputs <= someInputs {
		add(0.25, onInputs)
	}
}

var eager = search.Tune("EAGER", 1)

func (r *region) worthTightening() bool {
	p := &r.plan
	if p.level == len(efforts) || r.scene.Net.Inputs <= fewInputs || len(r.scene.Net.Layers) < 3 {
		return false
	}
	patience := eager
	if p.rivals[0].left > 0.999 {
		patience /= 8
	}
	return float64(p.searched) > patience*float64(p.price)
}

func (r *region) tighten() {
	p, before := &r.plan, r.team.Work()
	r.dropSearches()
	p.rivals, p.searched = nil, 0
	e := efforts[p.level]
	if !r.reduce(e, rootSteps) {
		return
	}
	r.trace(fmt.Sprint("tighten ", e, " root ", lowestBound(r.roots)))
	if p.level++; p.level < len(efforts) {
		p.price = (r.team.Work() - before) * passes(efforts[p.level]) / passes(e)
	}
}
