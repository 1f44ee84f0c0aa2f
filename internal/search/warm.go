package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/kernel"
	"holdfast/internal/proof"
)

// recall is a worker's memory for reading a Memo into a scene.
type recall struct {
	// index gives each value of the lowered network its neuron in the scene, or else
	// one of the marks below.
	index  []int32
	bodies [bound.Lanes]proof.Body
	// sketches holds one lemma's tree, and scores each side's first pass's.
	sketches slab[sketch]
	scores   []kernel.Vec
	// places is the index of each neuron of the frame with the ID framed.
	places  []int32
	framed  proof.ID
	singles []float32
	rows    []int32
}

const (
	settledOff = -1 - iota
	settledOn
)

// survey fills the index for a scene.
func (w *worker) survey(s *Scene) {
	r := &w.recall
	r.places, r.framed = r.places[:0], 0
	r.index = slices.Grow(r.index[:0], w.Lowered.Values())[:w.Lowered.Values()]
	for i := range r.index {
		r.index[i] = settledOff
	}
	for h := s.past; h != nil; h = h.before {
		for _, c := range h.settled {
			if c.Hi > -c.Lo {
				r.index[c.Value] = settledOn
			}
		}
	}
	for v, name := range s.Net.Names[:s.Net.Hidden()] {
		if name >= 0 {
			r.index[name] = int32(v)
		}
	}
}

// follow returns the first node at or below k that is a leaf, or whose neuron is still
// open, with that neuron's halves.
func (w *worker) follow(k *sketch, score func(neuron int) float32, parent *bound.Split) (_ *sketch, halves [2]bound.Split) {
	n := w.batch.Net()
	for k.children != nil {
		v := int32(settledOff)
		if k.neuron >= 0 {
			v = w.recall.index[k.neuron]
		}
		if v >= 0 && n.Lo[v] < 0 && n.Hi[v] > 0 && w.batch.InFocus(v) {
			c := bound.Candidate{Neuron: v, Lo: n.Lo[v], Hi: n.Hi[v], Score: score(int(v))}
			halves[0], halves[1], _ = w.batch.Halves(parent, c)
			break
		}
		if v == settledOn || v >= 0 && n.Hi[v] > 0 {
			k = &k.children[1]
		} else {
			k = &k.children[0]
		}
	}
	return k, halves
}

// multipliers returns an earlier pass's, and the neuron of each in the scene, or a negative
// number. They last until the next call.
func (r *recall) multipliers(m *Memo, d *proof.Dual) (neurons []int32, lambda []float32) {
	if d.Frame != r.framed {
		r.places, r.framed = r.places[:0], d.Frame
		for _, name := range m.frame(d.Frame) {
			if name >= 0 {
				name = r.index[name]
			}
			r.places = append(r.places, name)
		}
	}
	if lambda = d.Lambda.F32; len(lambda) == 0 {
		r.singles = r.singles[:0]
		for i := range d.Lambda.Len() {
			r.singles = append(r.singles, float32(d.Lambda.Float(i)))
		}
		lambda = r.singles
	}
	return r.places, lambda[:min(len(lambda), len(r.places))]
}

// adopt makes a lane's next pass follow the multipliers of an earlier one.
func (w *worker) adopt(s *Scene, m *Memo, lane int, d *proof.Dual) {
	r := &w.recall
	neurons, lambda := r.multipliers(m, d)
	w.batch.Adopt(lane, neurons, lambda)
	w.other += int64(len(lambda))
	r.rows, r.singles = r.rows[:0], r.singles[:0]
	for k, id := range d.Cuts {
		if row, scale := s.recalledRow(id); row >= 0 {
			r.rows, r.singles = append(r.rows, row), append(r.singles, float32(d.Weights.Float(k)/scale))
		}
	}
	w.batch.Adopt(lane, r.rows, r.singles)
}

// expect marks a tree as an old one that proved the given bound.
func (t *tree) expect(old float64) {
	const shortfall = 0.01
	t.wanted, t.recalled = old-shortfall*math.Abs(old), true
}

// forestall lets each lemma that is a single leaf take the place of its side's plain pass.
func (l *lemmas) forestall(sweep *Sweep) {
	for side := range l.roots {
		if step := sweep.step(l.name(side), side%2); step != nil && !step.Branches {
			if k, old := sweep.lemma(step, &l.recall); k != nil && k.dual != nil {
				l.adopt(l.scene, sweep.memo, side, k.dual)
				l.trees[side].plain = false
				l.trees[side].expect(old)
			}
		}
	}
}

// replant grows each tree as the sweep's was, and bounds its leaves from their old multipliers.
// Only a tree that falls short of its old bound may then grow.
func (l *lemmas) replant(sweep *Sweep, steps int) {
	r := &l.recall
	waiting := make([]*twig, 0, bound.Lanes)
	flush := func() {
		if !l.Crew.Stopped() {
			l.ascend(steps, lemmaRates, func(bool) bool { return true })
			l.harvest(waiting)
		}
		for _, t := range waiting {
			l.trees[t.tree].add(t)
		}
		l.Subproblems.Add(int64(len(waiting)))
		waiting = waiting[:0]
	}
	var unfold func(t *twig, k *sketch)
	unfold = func(t *twig, k *sketch) {
		if k, t.halves = l.follow(k, func(v int) float32 { return r.scores[v][t.tree] }, t.splits); k.children != nil {
			l.sprout(t)
			unfold(&t.children[0], &k.children[0])
			unfold(&t.children[1], &k.children[1])
			return
		}
		if len(waiting) == 0 {
			l.batch.Begin()
		}
		if lane := l.seat(t, math.MaxInt32); k.dual != nil {
			l.adopt(l.scene, sweep.memo, lane, k.dual)
		}
		if waiting = append(waiting, t); len(waiting) == bound.Lanes {
			flush()
		}
	}
	r.scores = l.batch.Scores(r.scores)
	var skipped [bound.Lanes]bool
	for side := range l.roots {
		skipped[side] = l.trees[side].recalled || l.finished(side)
	}
	for side := range l.roots {
		t, step := &l.trees[side], sweep.step(l.name(side), side%2)
		if skipped[side] || step == nil || l.Crew.Stopped() {
			continue
		}
		if k, old := sweep.lemma(step, r); k != nil {
			t.expect(old)
			// The old root keeps the plain pass, which may yet be the better one.
			t.root, t.leaves = &l.nursery.twigs.take(1)[0], t.leaves[:0]
			*t.root = l.roots[side]
			t.root.params = bound.Params{} // it has the defaults, which need no loading
			unfold(t.root, k)
			t.splits = 0
		}
	}
	if len(waiting) > 0 {
		flush()
	}
}
