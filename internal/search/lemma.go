package search

import (
	"container/heap"
	"math"

	"holdfast/internal/bound"
	"holdfast/internal/proof"
	"holdfast/internal/reduce"
)

// lemmas are the small best-first searches on a group's bounds.
type lemmas struct {
	*worker
	scene *Scene
	// first is the row of the group's first neuron.
	first  int
	lo, hi []float32
	// settles is set if a neuron needs no more work once its sign is known.
	settles bool
	trees   [bound.Lanes]tree
	// roots holds each side's first pass.
	roots []twig
	// frame is the proof's list of the neurons in focus.
	frame proof.ID
}

// A nursery is a worker's memory for one group's lemmas.
type nursery struct {
	twigs   slab[twig]
	lambdas slab[float32]
	written proof.Tree
	names   []int32
}

// A tree is the search on one bound. Its lowest leaf is the bound proved.
type tree struct {
	root   *twig
	leaves byBound
	splits int
	// wanted is the bound beyond which no leaf is split.
	wanted float64
	// plain is set if the first pass was CROWN's over a box, and recalled if the tree is an old one.
	plain, recalled bool
}

type twig struct {
	Node
	tree int
	// witness is the twig, this one or an ancestor, whose parameters proved Bound.
	witness *twig
	// halves is how to split the twig, and children is set once that was done.
	halves   [2]bound.Split
	final    bool
	children *[2]twig
	// lambda is set, for a proof, to the multipliers of the twig's best pass.
	lambda []float32
}

type byBound []*twig

func (h byBound) Len() int           { return len(h) }
func (h byBound) Less(i, j int) bool { return h[i].Bound < h[j].Bound }
func (h byBound) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byBound) Push(x any)        { *h = append(*h, x.(*twig)) }
func (h *byBound) Pop() any          { return pop((*[]*twig)(h)) }

// More splits with one step each tighten faster than fewer with more.
const lemmaSteps = 1

var lemmaRates = bound.Rates{Alpha: 0.1, Beta: 0.4, Decay: 0.9}

// plant bounds the loaded lanes, and makes each the root of a tree.
func (l *lemmas) plant(e *Effort) {
	steps, wanted := e.Steps, math.Inf(-1)
	if e.Memo != nil {
		steps = 0
	} else if e.Splits > 0 {
		if wanted = 0; !l.settles {
			wanted = math.Inf(1)
		}
	}
	l.nursery.twigs.reset()
	l.nursery.lambdas.reset()
	l.roots = l.nursery.twigs.take(2 * len(l.lo))
	twigs := make([]*twig, len(l.roots))
	for lane := range l.roots {
		root := &l.roots[lane]
		root.Goal, root.tree, root.witness = &Goal{}, lane, root
		root.Goal.Rows, twigs[lane] = l.row(l.first+lane/2), root
		l.trees[lane] = tree{root: root, leaves: byBound{root}, wanted: wanted, plain: steps == 0 && l.scene.Net.Ball == nil}
	}
	if e.Memo != nil {
		l.survey(l.scene)
	}
	if e.Memo != nil && e.Steps == 0 {
		l.forestall(e.Memo)
	}
	l.tune(steps, coldRates, func(bool) bool { return true })
	for lane := range l.roots {
		l.roots[lane].Bound = l.batch.Best[lane]
	}
	l.harvest(twigs)
}

// name returns the name of a side's neuron.
func (l *lemmas) name(side int) int32 { return l.scene.Net.Names[l.scene.Net.Hidden()+l.first+side/2] }

// harvest takes from each lane its twig's bound and, if they may be needed, its
// parameters and how to split it.
func (l *lemmas) harvest(twigs []*twig) {
	l.clearForks()
	splitting := false
	for lane, t := range twigs {
		if best := l.batch.Best[lane]; best > t.Bound {
			t.Bound, t.witness = best, t
		}
		f := fork{slack: l.batch.Slack[lane]}
		if t.Bound < l.trees[t.tree].wanted {
			f.node, splitting = &t.Node, true
		}
		if f.node != nil || l.log != nil {
			t.params = l.batch.Save(lane)
		}
		l.forks = append(l.forks, f)
	}
	if splitting {
		l.nominate(l.forks, 1)
	}
	for lane, t := range twigs {
		if t.final = l.forks[lane].count == 0; !t.final {
			t.halves = l.forks[lane].options[0].halves
		}
	}
}

// proved returns the best known bound of a side, as a lower bound on ±z.
func (l *lemmas) proved(side int) float64 {
	old := float64(l.lo[side/2])
	if side%2 == 1 {
		old = -float64(l.hi[side/2])
	}
	if leaves := l.trees[side].leaves; len(leaves) > 0 {
		return max(old, leaves[0].Bound)
	}
	return old
}

// finished reports whether a side's neuron is settled.
func (l *lemmas) finished(side int) bool {
	return l.settles && max(l.proved(side), l.proved(side^1)) >= 0
}

// sprout gives a twig the children that its halves describe.
func (l *lemmas) sprout(t *twig) {
	t.children = l.nursery.twigs.pair()
	l.trees[t.tree].splits++
	for i := range t.children {
		c := &t.children[i]
		c.Node, c.tree, c.witness = t.Node, t.tree, t.witness
		c.splits = &t.halves[i]
	}
}

func (t *tree) add(leaf *twig) { heap.Push(&t.leaves, leaf) }

// grow splits the lowest leaf of each tree in turn, up to the given number of times.
func (l *lemmas) grow(splits int) {
	var batch []*twig
	for side, idle := 0, 0; splits > 0 && !l.Crew.Stopped(); side = (side + 1) % (2 * len(l.lo)) {
		t := &l.trees[side]
		idle++
		if t.splits < splits && t.leaves[0].children == nil && !t.leaves[0].final && !l.finished(side) {
			leaf := t.leaves[0]
			l.sprout(leaf)
			batch, idle = append(batch, &leaf.children[0], &leaf.children[1]), 0
		}
		if len(batch) == bound.Lanes || idle >= 2*len(l.lo) {
			if len(batch) == 0 {
				return
			}
			l.boundTwigs(batch)
			batch, idle = batch[:0], 0
		}
	}
}

// boundTwigs bounds pairs of children, and puts them in their parents' places.
func (l *lemmas) boundTwigs(twigs []*twig) {
	l.load(twigs, 1)
	l.tune(lemmaSteps, lemmaRates, func(bool) bool { return true })
	l.harvest(twigs)
	l.Subproblems.Add(int64(len(twigs)))
	for i := 0; i < len(twigs); i += 2 {
		leaves := &l.trees[twigs[i].tree].leaves
		if parent := heap.Pop(leaves).(*twig); l.log == nil {
			parent.params = bound.Params{}
		}
		heap.Push(leaves, twigs[i])
		heap.Push(leaves, twigs[i+1])
	}
}

func (l *lemmas) load(twigs []*twig, fresh int32) {
	l.batch.Begin()
	for _, t := range twigs {
		l.seat(t, fresh)
	}
}

func (l *lemmas) seat(t *twig, fresh int32) (lane int) {
	return l.batch.Load(bound.Goal{Rows: t.Goal.Rows, Negate: t.tree%2 == 1}, t.splits, t.params, fresh)
}

// conclude applies a tree's bound, if it is news, and tells the proof.
func (l *lemmas) conclude(side int) {
	if !l.news(side) {
		return
	}
	t, k := &l.trees[side], side/2
	value, which := reduce.Below(t.leaves[0].Bound), proof.Lower
	if side%2 == 0 {
		l.lo[k] = value
	} else {
		value, which = -value, proof.Upper
		l.hi[k] = value
	}
	if l.log != nil && !l.evident(side) {
		written := &l.nursery.written
		written.Reset()
		l.write(written, t.root, t.leaves[0].Bound)
		l.log.Lemma(l.scene.state, l.name(side), which, float64(value), written)
	}
}

// news reports whether a tree has improved on its side's old bound.
func (l *lemmas) news(side int) bool {
	value := reduce.Below(l.trees[side].leaves[0].Bound)
	if side%2 == 0 {
		return value > l.lo[side/2]
	}
	return -value < l.hi[side/2]
}

// evident reports whether a side's bound is the plain pass's, which a checker repeats unaided.
func (l *lemmas) evident(side int) bool {
	t := &l.trees[side]
	return t.plain && t.root.Bound >= t.leaves[0].Bound && t.root.witness == &l.roots[side]
}

// repeat runs again the best pass of each twig that a lemma needs, for its multipliers.
func (l *lemmas) repeat() {
	var needed []*twig
	names, whole := l.batch.Frame(l.nursery.names[:0])
	l.nursery.names = names
	var collect func(t *twig, bound float64)
	collect = func(t *twig, bound float64) {
		if t.Bound < bound {
			collect(&t.children[0], bound)
			collect(&t.children[1], bound)
		} else if t.witness.lambda == nil {
			t.witness.lambda, needed = l.nursery.lambdas.take(len(names)), append(needed, t.witness)
		}
	}
	for side := range l.trees[:2*len(l.lo)] {
		if t := &l.trees[side]; l.news(side) && !l.evident(side) {
			collect(t.root, t.leaves[0].Bound)
		}
	}
	if l.frame = l.scene.frame; !whole && len(needed) > 0 {
		l.frame = l.log.Frame(names)
	}
	for ; len(needed) > 0; needed = needed[min(bound.Lanes, len(needed)):] {
		some := needed[:min(bound.Lanes, len(needed))]
		l.load(some, 0)
		l.batch.Backward()
		for lane, t := range some {
			l.batch.Framed(t.lambda, lane)
		}
	}
}

// write adds the part of a tree that it takes to prove the bound.
func (l *lemmas) write(out *proof.Tree, t *twig, bound float64) {
	if t.Bound >= bound {
		out.Leaf(proof.Dual{Frame: l.frame, Lambda: proof.Vector{F32: t.witness.lambda}})
		return
	}
	out.Split(l.scene.Net.Names[t.halves[0].Neuron], float64(t.halves[0].Hi))
	l.write(out, &t.children[0], bound)
	l.write(out, &t.children[1], bound)
}
