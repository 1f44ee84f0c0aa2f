package search

import (
	"holdfast/internal/bound"
	"holdfast/internal/network"
	"holdfast/internal/reduce"
)

// An Effort says how hard a reduction works on each neuron's bounds. The zero
// value is one plain pass for each, as in CROWN and DeepPoly.
type Effort struct {
	// Intervals leaves out even that pass, and Parallel makes it a zonotope's.
	Intervals, Parallel bool
	// Steps tunes each bound's own α, and Splits then gives it a search of its own.
	Steps, Splits int
	// Memo, if not nil, supplies each bound's search instead. Steps then tunes its leaves,
	// and Splits repairs it if it falls short.
	Memo *Sweep
	// Trial, if not nil, picks the effort layer by layer.
	Trial *Trial
	// keep leaves the bounds as they are.
	keep bool
}

// Passes estimates the passes that an effort takes for each bound.
func (e *Effort) Passes() int64 {
	const perSplit, perMemo = 8, 10
	if e.Memo != nil {
		return perMemo
	}
	return int64(1 + 2*e.Steps + perSplit*e.Splits)
}

// group is the number of neurons that are tightened together, a lane for each side.
const group = bound.Lanes / 2

// lemmaBytes caps the parameters that the leaves of one group's searches hold.
const lemmaBytes = 16 << 20

// tighten narrows the bounds of the last layer of a network that is being reduced.
func (t *Team) tighten(s *Scene, e *Effort) {
	rows := s.Net.Last().Size
	groups := (rows + group - 1) / group
	if len(t.workers) == 1 && e.Steps == 0 { // the search on inputs comes here for every layer of every box
		for i := 0; i < groups && !t.Crew.Stopped(); i++ {
			t.workers[0].tightenGroup(s, e, i*group, min(group, rows-i*group))
		}
		return
	}
	tuned := s.Net
	if e.Steps == 0 || e.Memo != nil {
		tuned = nil
	}
	t.each(tuned, groups, e.Passes()*bound.Cost(s.Net), func(w *worker, i int) {
		w.tightenGroup(s, e, i*group, min(group, rows-i*group))
	})
}

// tightenGroup bounds row first+k from below in lane 2k, and from above in lane 2k+1.
func (w *worker) tightenGroup(s *Scene, e *Effort, first, count int) {
	n, b := s.Net, &w.batch
	if !w.bind(n) {
		return
	}
	if n.Last().Size > group && len(n.Last().Blocks) > 1 {
		b.Focus(int32(first), int32(first+count-1))
	}
	b.Begin()
	for lane := range 2 * count {
		b.Load(bound.Goal{Rows: w.row(first + lane/2), Negate: lane%2 == 1}, nil, bound.Params{}, 0)
	}
	lo, hi := n.Lo[n.Hidden()+first:][:count], n.Hi[n.Hidden()+first:][:count]
	if e.Parallel {
		b.Parallel()
	}
	if e.Steps == 0 && e.Memo == nil && (w.log == nil || n.Ball == nil) { // a checker repeats this pass unaided
		b.Backward()
		for k := range count {
			lo[k], hi[k] = max(lo[k], reduce.Below(b.Bound[2*k])), min(hi[k], reduce.Above(-b.Bound[2*k+1]))
		}
		return
	}
	l := lemmas{worker: w, scene: s, first: first, lo: lo, hi: hi, settles: n.Last().Kind == network.ReLU}
	l.plant(e)
	before := w.work()
	if e.Memo != nil {
		l.replant(e.Memo, e.Steps)
	}
	l.grow(min(e.Splits, lemmaBytes/(4*bound.Lanes*(n.Hidden()+64))))
	if e.Memo != nil {
		e.Memo.count(&l, w.work()-before)
	}
	if w.log != nil {
		l.repeat()
	}
	for side := range l.trees[:2*count] {
		l.conclude(side)
	}
}
