package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/proof"
)

// recall is a worker's memory for reading a Memo into a scene.
type recall struct {
	// index gives each value of the lowered network its neuron in the scene, or else
	// one of the marks below.
	index  []int32
	bodies [bound.Lanes]proof.Body
	lambda [bound.Lanes][]float32
}

const (
	settledOff = -1 - iota
	settledOn
)

// survey fills the index for a scene.
func (w *worker) survey(s *Scene) {
	r := &w.recall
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
// open, with that neuron's halves. The batch must hold the root's scores in the lane.
func (w *worker) follow(k *sketch, lane int, parent *bound.Split) (_ *sketch, halves [2]bound.Split) {
	n := w.batch.Net()
	for k.children != nil {
		v := int32(settledOff)
		if k.neuron >= 0 {
			v = w.recall.index[k.neuron]
		}
		if v >= 0 && n.Lo[v] < 0 && n.Hi[v] > 0 && w.batch.InFocus(v) {
			c := bound.Candidate{Neuron: v, Lo: n.Lo[v], Hi: n.Hi[v], Score: w.batch.Score(lane, int(v))}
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

// adopt makes a lane's next pass follow the multipliers of an earlier one.
func (w *worker) adopt(m *Memo, lane int, d *proof.Dual) {
	r := &w.recall
	lambda := slices.Grow(r.lambda[lane][:0], w.batch.Net().Hidden())[:w.batch.Net().Hidden()]
	for v := range lambda {
		lambda[v] = float32(math.NaN())
	}
	frame := m.frame(d.Frame)
	for i, name := range frame[:min(len(frame), d.Lambda.Len())] {
		if name >= 0 && r.index[name] >= 0 {
			lambda[r.index[name]] = float32(d.Lambda.Float(i))
		}
	}
	r.lambda[lane], w.other = lambda, w.other+int64(3*len(frame))
	w.batch.Adopt(lane, lambda)
}

// replant grows each tree as the memo's was, and bounds its leaves from their old multipliers.
func (l *lemmas) replant(m *Memo, steps int) {
	type leaf struct {
		*twig
		dual *proof.Dual
	}
	var leaves []leaf
	var unfold func(t *twig, k *sketch)
	unfold = func(t *twig, k *sketch) {
		if k, t.halves = l.follow(k, t.tree, t.splits); k.children == nil {
			leaves = append(leaves, leaf{t, k.dual})
			return
		}
		l.sprout(t)
		unfold(&t.children[0], &k.children[0])
		unfold(&t.children[1], &k.children[1])
	}
	n := l.scene.Net
	l.survey(l.scene)
	for side := range l.trees[:2*len(l.lo)] {
		t := &l.trees[side]
		if l.finished(side) {
			continue
		}
		if k := m.lemma(n.Names[n.Hidden()+int(t.root.Goal.Rows[0])], side%2, &l.recall.bodies[side]); k != nil {
			// The old root keeps the plain pass, which may yet be the better one.
			root := *t.root
			t.root, t.leaves = &root, nil
			unfold(t.root, k)
		}
	}
	var twigs []*twig
	for some := range slices.Chunk(leaves, bound.Lanes) {
		twigs = twigs[:0]
		for _, leaf := range some {
			twigs = append(twigs, leaf.twig)
		}
		if !l.Crew.Stopped() {
			l.load(twigs, true)
			for lane, leaf := range some {
				if leaf.dual != nil {
					l.adopt(m, lane, leaf.dual)
				}
			}
			l.ascend(steps, lemmaRates, func(bool) bool { return true })
			l.harvest(twigs, l.log != nil, false)
		}
		for _, t := range twigs {
			l.trees[t.tree].add(t)
		}
	}
	l.Subproblems.Add(int64(len(leaves)))
}

// Leaves counts the leaves of the memo's tree for a clause of its own query.
func (m *Memo) Leaves(clause int) int { return m.trees[clause].leaves() }

func (k *sketch) leaves() int {
	switch {
	case k == nil:
		return 0
	case k.children == nil:
		return 1
	}
	return k.children[0].leaves() + k.children[1].leaves()
}

// Replay splits a root as the memo's tree for the given clause was, and bounds each
// leaf from its old multipliers. It returns nodes that cover what stays open. If a
// sample shows that few leaves close, that is the root itself.
func (t *Team) Replay(s *Scene, root *Node, m *Memo, clause int) []*Node {
	const leastShare = 0.3
	k, w := m.trees[clause], t.workers[0]
	if k == nil || s.Net.Curved || !w.bind(s.Net) {
		return []*Node{root}
	}
	var (
		leaves []*Node
		steps  = map[*Node]proof.ID{}
		unfold func(n *Node, k *sketch)
	)
	unfold = func(n *Node, k *sketch) {
		k, halves := w.follow(k, 0, n.splits)
		if k.children == nil {
			leaves, steps[n] = append(leaves, n), k.step
			return
		}
		for side := range halves {
			c := n.child(w.logSplit(s, n.state, &halves[side]), 2)
			c.splits, c.fresh = &halves[side], true
			unfold(c, &k.children[side])
		}
	}
	w.survey(s)
	w.load([]*Node{root})
	w.ascend(0, warmRates, func(bool) bool { return true })
	start := *root
	start.share = 1
	unfold(&start, k)

	// Each group takes leaves from all over the tree, so the first is a fair sample.
	groups := make([][]*Node, (len(leaves)+bound.Lanes-1)/bound.Lanes)
	for i, n := range leaves {
		groups[i%len(groups)] = append(groups[i%len(groups)], n)
	}
	sampled := len(groups[0])
	if groups[0] = w.replay(s, m, groups[0], steps, childSteps); float64(sampled-len(groups[0])) < leastShare*float64(sampled) {
		return []*Node{root}
	}
	t.each(len(groups)-1, 2*bound.Cost(s.Net), func(w *worker, i int) { groups[i+1] = w.replay(s, m, groups[i+1], steps, 0) })
	return slices.Concat(groups...)
}

// replay returns the nodes that stay open.
func (w *worker) replay(s *Scene, m *Memo, nodes []*Node, leaves map[*Node]proof.ID, steps int) (open []*Node) {
	if !w.bind(s.Net) {
		return nodes
	}
	w.survey(s)
	for lane, n := range nodes {
		body := &w.recall.bodies[lane]
		if body.Dual = (proof.Dual{}); leaves[n] == 0 || m.file.Read(leaves[n], body) != nil {
			body.Dual = proof.Dual{}
		}
		if mu := weights(&body.Dual.Mu); len(mu) == len(n.Goal.Rows) && len(mu) > 1 {
			n.params.Weights = mu
		}
	}
	w.load(nodes)
	for lane := range nodes {
		w.adopt(m, lane, &w.recall.bodies[lane].Dual)
	}
	closed := w.climb(s, nodes, steps, warmRates)
	for lane, n := range nodes {
		if !closed[lane] {
			n.Bound, n.params, n.fresh = max(n.Bound, w.batch.Best[lane]), w.batch.Save(lane), false
			open = append(open, n)
		}
	}
	return open
}

// weights returns stored multipliers of rows as convex weights, or nil if they are none.
func weights(mu *proof.Vector) []float32 {
	sum, out := 0.0, make([]float32, mu.Len())
	for i := range out {
		sum += max(mu.Float(i), 0)
	}
	if !(sum > 0 && sum <= math.MaxFloat64) {
		return nil
	}
	for i := range out {
		out[i] = float32(max(mu.Float(i), 0) / sum)
	}
	return out
}

// Suggest tries the point of the scene that is nearest to an input, and returns the
// goal that it comes nearest to violating.
func (t *Team) Suggest(s *Scene, nodes []*Node, x []float64) *Goal {
	w, net := t.workers[0], s.Net
	offsets := make([]float64, net.Inputs)
	for i, input := range net.Free {
		offsets[i] = min(max(x[input]-net.Center[i], -net.Radius[i]), net.Radius[i])
	}
	w.tryOffsets(s, nodes[0].Goal, offsets)
	nearest, least := nodes[0].Goal, float32(math.Inf(1))
	for _, n := range nodes {
		if miss, _ := w.points.Miss(0, &n.Goal.Clause); miss < least {
			nearest, least = n.Goal, miss
		}
	}
	w.offer(s, nearest, 0)
	return nearest
}

// Revisit descends from an input that violated a related query.
func (t *Team) Revisit(s *Scene, nodes []*Node, x []float64) {
	w, nearest := t.workers[0], t.Suggest(s, nodes, x)
	if w.Crew.Stopped() {
		return
	}
	if better := w.polish(s, nearest, 0, float32(w.record.get())); better != nil {
		w.Judge(s.Region, better)
	}
}
