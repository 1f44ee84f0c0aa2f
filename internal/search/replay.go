package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/lp"
	"holdfast/internal/proof"
)

// Leaves counts the leaves of the memo's tree for a clause of its own query.
func (m *Memo) Leaves(clause int) int {
	m.plant()
	if k := m.trees[clause]; k != nil {
		return int(k.leaves)
	}
	return 0
}

// A replay is the work of one worker on a clause's old tree.
type replay struct {
	*worker
	scene  *Scene
	memo   *Memo
	scores []float32
	// waiting holds the leaves of the next pass, and steps their places in the proof.
	waiting, open []*Node
	steps         []proof.ID
	// tuning is the gradient steps that a pass may be followed by.
	tuning   int
	recutter *recutter
	// resolves is set if an LP's leaf that falls short gets its LP again.
	resolves bool
}

// Replay splits a root as the memo's tree for the given clause was, and bounds each
// leaf from its old multipliers. It returns nodes that cover what stays open. If a
// sample shows that few leaves close, that is the root itself. Resolve is for a search
// that may not solve LPs itself.
func (t *Team) Replay(s *Scene, root *Node, m *Memo, clause int, resolve bool) []*Node {
	const leastShare, partsPerWorker = 0.6, 8
	m.plant()
	k, w := m.trees[clause], t.workers[0]
	if k == nil || s.Net.Curved || !w.bind(s.Net) {
		return []*Node{root}
	}
	w.survey(s)
	w.load([]*Node{root})
	w.ascend(0, warmRates, func(bool) bool { return true })
	first := replay{worker: w, scene: s, memo: m, scores: make([]float32, s.Net.Hidden())}
	for v := range first.scores {
		first.scores[v] = w.batch.Score(0, v)
	}
	start, leaves := *root, int(k.leaves)
	if start.share = 1; leaves > 2*bound.Lanes && first.sample(&start, k) < leastShare {
		return []*Node{root}
	}
	type part struct {
		*Node
		*sketch
	}
	var parts []part
	largest := max(leaves/(partsPerWorker*len(t.workers)), 4*bound.Lanes)
	first.unfold(&start, k, func(k *sketch) bool { return int(k.leaves) > largest }, func(n *Node, k *sketch) { parts = append(parts, part{n, k}) })
	first.recutter, first.resolves = nil, resolve
	replays := slices.Repeat([]replay{first}, len(t.workers))
	t.each(nil, len(parts), int64(largest)*bound.Cost(s.Net)/bound.Lanes, func(w *worker, i int) {
		r := &replays[slices.Index(t.workers, w)]
		if r.worker = w; w.bind(s.Net) {
			w.survey(s)
			r.unfold(parts[i].Node, parts[i].sketch, func(*sketch) bool { return !w.Crew.Stopped() }, r.add)
		}
	})
	var open []*Node
	for i := range replays {
		replays[i].flush()
		open = append(open, replays[i].open...)
	}
	return open
}

// Mend is Bound for leaves that a replay has left open. They fall short by little, from parameters
// that were tuned, so a child's steps would overshoot.
func (t *Team) Mend(s *Scene, leaves []*Node) []*Node {
	const steps = 24
	return t.boundAt(s, leaves, schedule{steps: steps, rates: bound.Rates{Alpha: 0.02, Beta: 0.15, Weight: 0.01, Decay: 0.9}})
}

func (r *replay) score(neuron int) float32 { return r.scores[neuron] }

// unfold splits a node as a sketch does, as long as deeper says so, and visits the parts.
func (r *replay) unfold(n *Node, k *sketch, deeper func(*sketch) bool, visit func(*Node, *sketch)) {
	k, halves := r.follow(k, r.score, n.splits)
	if k.children == nil || !deeper(k) {
		visit(n, k)
		return
	}
	for side := range halves {
		c := n.child(r.logSplit(r.scene, n.state, &halves[side]), 2)
		c.splits, c.fresh = &halves[side], n.fresh+1
		r.unfold(c, &k.children[side], deeper, visit)
	}
}

// sample returns the share of some random leaves that close, with a few steps.
func (r replay) sample(root *Node, tree *sketch) float64 {
	log := r.log
	r.log, r.tuning = nil, childSteps
	defer func() { r.log = log }()
	for range bound.Lanes {
		n, k := new(*root), tree
		for {
			var halves [2]bound.Split
			if k, halves = r.follow(k, r.score, n.splits); k.children == nil {
				break
			}
			side := r.random.IntN(2)
			n.splits, n.fresh, k = &halves[side], n.fresh+1, &k.children[side]
		}
		r.add(n, k)
	}
	return 1 - float64(len(r.open))/bound.Lanes
}

func (r *replay) add(n *Node, k *sketch) {
	if r.waiting, r.steps = append(r.waiting, n), append(r.steps, k.step); len(r.waiting) == bound.Lanes {
		r.flush()
	}
}

// flush bounds the waiting leaves.
func (r *replay) flush() {
	if len(r.waiting) == 0 {
		return
	}
	for lane, n := range r.waiting {
		body := &r.recall.bodies[lane]
		if r.steps[lane] == 0 || r.memo.file.Read(r.steps[lane], body) != nil {
			body.Dual = proof.Dual{}
		}
		if body.Dual.Mu.Len() == len(n.Goal.Rows) {
			n.params.Weights = weights(&body.Dual.Mu)
		}
	}
	r.load(r.waiting)
	for lane := range r.waiting {
		r.adopt(r.scene, r.memo, lane, &r.recall.bodies[lane].Dual)
	}
	closed := r.climb(r.scene, r.waiting, schedule{steps: r.tuning, rates: warmRates})
	for lane, n := range r.waiting {
		switch {
		case closed[lane] || r.closesPrecisely(n, &r.recall.bodies[lane].Dual):
			continue
		case len(n.params.Weights) > 0 && slices.Max(n.params.Weights) == 0: // it bounded no margin
			n.params.Weights = nil
		default:
			n.Bound, n.params, n.fresh = max(n.Bound, r.batch.Best[lane]), r.batch.Save(lane), 0
		}
		r.open = append(r.open, n)
	}
	r.waiting, r.steps = r.waiting[:0], r.steps[:0]
}

// closesPrecisely repeats an LP's leaf in float64, with the cuts that it used. A lane cannot: it
// has no multiplier for the range of a neuron that is not split.
func (r *replay) closesPrecisely(n *Node, d *proof.Dual) bool {
	s, p := r.scene, &r.precise
	if len(d.Lambda.F64) == 0 || d.Mu.Len() != len(n.Goal.Rows) {
		return false
	}
	mu, sum := make([]float64, d.Mu.Len()), 0.0
	for i := range mu {
		mu[i] = max(d.Mu.Float(i), 0)
		sum += mu[i]
	}
	if sum == 0 {
		sum = 1
	}
	for i := range mu {
		mu[i] /= sum
	}
	if len(d.Cuts) > 0 && r.recutter == nil && s.cuts == nil && (r.log == nil || s.named()) {
		r.recutter = r.newRecutter(s, r.memo)
	}
	p.Pose(s.Net, n.splits)
	for v := range p.Slope {
		if s.Net.Hi[v] > -s.Net.Lo[v] { // for a neuron that was settled before
			p.Slope[v] = 1
		}
	}
	neurons, lambda := r.recall.multipliers(r.memo, d)
	for i, v := range neurons[:len(lambda)] {
		if v >= 0 {
			p.Slope[v], p.Shift[v] = 0, d.Lambda.F64[i]/sum
		}
	}
	var used []lp.UsedCut
	for k, id := range d.Cuts {
		weight := d.Weights.Float(k) / sum
		if row, scale := s.recalledRow(id); row >= 0 {
			p.Shift[row] = weight / scale
		} else if r.recutter != nil && weight > 0 {
			if cut := r.recutter.cut(id); cut != nil {
				used = append(used, lp.UsedCut{Cut: cut, Multiplier: weight})
			}
		}
	}
	if r.confirms(s, n, mu, used, r.target.get()) {
		return true
	}
	if !r.resolves || !s.lightLP() {
		return false
	}
	_, closed := r.solveLP(s, Triangle, n)
	return closed
}

// weights returns stored multipliers of rows as convex weights, or as zeros for a leaf that
// was empty.
func weights(mu *proof.Vector) []float32 {
	sum, out := 0.0, make([]float32, mu.Len())
	for i := range out {
		sum += max(mu.Float(i), 0)
	}
	if !(sum > 0 && sum <= math.MaxFloat64) {
		return out
	}
	for i := range out {
		out[i] = float32(max(mu.Float(i), 0) / sum)
	}
	return out
}
