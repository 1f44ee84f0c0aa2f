package search

import "sync/atomic"

// A Trial lets a region's first reduction replay an earlier proof's first sweep, which saves a
// whole reduction. It begins only if the first layer's bounds are all but the old ones, and ends
// once most lemmas fall short.
type Trial struct {
	memo    *Memo
	within  float64
	repairs int
	over    bool
	// sweeps is nil until the first layer has passed.
	sweeps []*Sweep
	// Distance is the first layer's, as Memo.Distance measures it.
	Distance float64
}

// A tally counts a sweep's lemmas that were replayed, those that gave their old bounds again,
// the work of it, and the splits of the largest.
type tally struct{ tried, held, work, splits atomic.Int64 }

// Try returns a trial for a first layer within the given distance. A lemma may take that
// many splits to repair.
func (m *Memo) Try(within float64, repairs int) *Trial {
	return &Trial{memo: m, within: within, repairs: repairs}
}

// effort returns the one for the last layer of a scene that is being reduced.
func (t *Trial) effort(s *Scene) *Effort {
	if t.sweeps == nil && !t.over && s.Net.Hidden() > 0 {
		if t.Distance, _ = t.memo.Distance(s); t.Distance <= t.within {
			t.sweeps = t.memo.Sweeps()
		}
		t.over = len(t.sweeps) == 0
	}
	if _, _, ok := t.Held(); !ok {
		return &Effort{}
	}
	return &Effort{Memo: t.sweeps[0], Splits: t.repairs}
}

// Held reports whether the first sweep came back, and returns its work and all the
// sweeps. A nil trial has not held.
func (t *Trial) Held() (sweeps []*Sweep, work int64, ok bool) {
	if t == nil || len(t.sweeps) == 0 {
		return nil, 0, false
	}
	first := t.sweeps[0]
	return t.sweeps, first.work.Load(), 2*first.held.Load() >= first.tried.Load()
}

// Replayed returns the work of a sweep's replay, and the splits of its largest lemma.
func (t *tally) Replayed() (work int64, splits int) { return t.work.Load(), int(t.splits.Load()) }

func (t *tally) saw(splits int64) {
	for most := t.splits.Load(); splits > most && !t.splits.CompareAndSwap(most, splits); {
		most = t.splits.Load()
	}
}

// count adds a group's replayed lemmas to the tally.
func (t *tally) count(l *lemmas, work int64) {
	var tried, held int64
	for side := range l.roots {
		if tree := &l.trees[side]; tree.recalled {
			if tried++; tree.leaves[0].Bound >= tree.wanted || l.finished(side) {
				held++
			}
		}
	}
	t.tried.Add(tried)
	t.held.Add(held)
	t.work.Add(work)
}
