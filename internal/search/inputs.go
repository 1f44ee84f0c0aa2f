package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/kernel"
	"holdfast/internal/reduce"
)

const (
	// A box gets up to boxSteps, for as long as its gap is under reachable times their gain.
	boxSteps, reachable = 4, 4
	// A box that shrinks to less than this share of its volume is reduced again unsplit.
	shrunkEnough = 0.2
	// ownSlope weighs an input's own coefficient against its share in the neurons' costs.
	ownSlope = 0.1
	// A box whose gap is hopeless times its nearest miss is split twice at once, and once
	// more for each further hopelessStep times.
	hopeless, hopelessStep, maxSplits = 8, 4, 3
	// After boxStalls splits in a row that close less than that share of the gap, every
	// other split is on the widest side.
	boxStalls, boxStallGain = 3, 0.02
)

var boxRates = bound.Rates{Alpha: 0.6, Beta: 0.1, Weight: 0.15, Decay: 0.8}

// A box is handed to the search on neurons once it has no more of them than
// fewNeurons, or than someNeurons after so many splits that a tie is likely.
const (
	fewNeurons  = 1
	someNeurons = 8
	deepSplits  = 12
)

// boxScratch is a worker's memory for the search on inputs.
type boxScratch struct {
	// lo and hi are the box as it shrinks, scaled to [−1, 1].
	lo, hi, wholeLo, wholeHi []float64
	blame, mu                []float32
	spare                    []*parent
	// quick and batch serve the BaBSB rule.
	quick reduce.Builder
	batch bound.Batch
}

// expandBox reduces a node's box, bounds it, shrinks it and splits it.
func (s *Search) expandBox(solo *Team, n *Node) {
	w, scene := solo.workers[0], s.scene
	if n.box != nil {
		from := n.box.from
		scene = solo.glimpse(&from.Scene, n.state, n.box.lo, n.box.hi)
		if scene == nil {
			return
		}
		if w.release(from); scene.Net.Empty {
			return
		}
		n.state = scene.state
	}
	w.batch.Coarse = true
	defer func() { w.batch.Coarse = false }()
	if !w.bind(scene.Net) {
		return
	}
	w.Subproblems.Add(1)
	before := n.Bound
	lanes, closed := w.boundBox(scene, n, s.Bound == DualPass)
	if closed {
		return
	}
	choice := w.sampleBox(scene, n, lanes)
	miss := n.rank
	if s.Order == LowestBound {
		n.rank = n.Bound
	}
	if s.Bound != DualPass {
		if _, closed := w.solveLP(scene, s.Bound, n); closed {
			return
		}
	}
	if choice >= 0 {
		w.decide(n, choice)
		from, cases := w.keep(scene), w.children
		w.children = w.children[:0]
		for _, c := range cases {
			w.addBox(c, from, from.Net.Min, from.Net.Max, int64(len(cases)))
		}
		return
	}
	n.noteGain(before, w.target.get(), boxStallGain)
	open := scene.Open()
	deep := int(n.depth) > deepSplits*scene.Net.Inputs
	if !scene.Net.Curved && (open <= fewNeurons || deep && open <= someNeurons) {
		w.exhaust(scene, n)
		return
	}
	x := &w.boxes
	lo, hi := slices.Clone(scene.Net.Min), slices.Clone(scene.Net.Max)
	x.blame = w.batch.Blame(x.blame, 0)
	volume := w.shrink(scene, n, lo, hi, lanes)
	if volume == 0 {
		return
	}
	if volume < shrunkEnough {
		w.addBox(n.child(n.state, 1), w.keep(scene), lo, hi, 1)
		return
	}
	if input := w.chooseInput(s.Split, s.scene, scene, n, lo, hi); input >= 0 {
		// Where the bound is hopeless, the halves would only be split again.
		splits, target := 1, w.target.get()
		for gap := target - n.Bound; s.Split == Gradient && splits < maxSplits && gap > hopeless*(miss-target) && miss > target; gap /= hopelessStep {
			splits++
		}
		s.halve(w, n, w.keep(scene), lo, hi, input, splits, 2<<(splits-1))
		return
	}
	w.exhaust(scene, n)
}

// halve splits a box on an input, and then its halves, that many times in all.
func (s *Search) halve(w *worker, n *Node, from *parent, lo, hi []float64, input, splits int, parts int64) {
	middle := lo[input]/2 + hi[input]/2
	for side := range 2 {
		ends := [2][]float64{lo, hi}
		ends[1-side] = slices.Clone(ends[1-side])
		ends[1-side][input] = middle
		c, next := n.child(w.log.Split(n.state, from.Net.Free[input], middle, side == 1), 2), -1
		if splits > 1 {
			next = w.chooseInput(s.Split, s.scene, &from.Scene, c, ends[0], ends[1])
		}
		if next < 0 {
			w.addBox(c, from, ends[0], ends[1], parts)
		} else {
			s.halve(w, c, from, ends[0], ends[1], next, splits-1, parts)
		}
	}
}

// boundBox bounds the goal in lane 0 and, if it has several rows, each of them in
// a lane of its own. Unless decisive is set, the passes only yield scores.
func (w *worker) boundBox(s *Scene, n *Node, decisive bool) (lanes int, closed bool) {
	b, rows := &w.batch, n.Goal.Rows
	b.Begin()
	lanes = 1 + b.Load(bound.Goal{Rows: rows}, nil, bound.Params{Weights: n.params.Weights}, 0)
	for i := 0; i < len(rows) && len(rows) > 1 && lanes < bound.Lanes/2; i++ {
		lanes = 1 + b.Load(bound.Goal{Rows: rows[i : i+1]}, nil, bound.Params{}, 0)
	}
	b.KeepSlopes = true
	defer func() { b.KeepSlopes = false }()
	steps, rates := boxSteps, boxRates
	if !decisive {
		steps = 0
	}
	for step, first := 0, 0.0; ; step++ {
		b.Backward()
		for lane := 0; lane < lanes && decisive; lane++ {
			if b.Bound[lane]+b.Slack[lane] > w.target.get() && w.closes(s, n, lane, w.boxWeights(n, lane), step == steps) {
				return lanes, true
			}
			if len(rows) > 0 {
				n.Bound = max(n.Bound, b.Bound[lane])
			}
		}
		// Steps that will not close the box still shrink it a little, which is not worth them.
		gap := w.target.get() - b.Best[0]
		if step == steps || step > 0 && gap > reachable*(b.Best[0]-first) && b.Bound[0] == b.Best[0] {
			break
		}
		if step == 0 {
			first = b.Bound[0]
		}
		b.Step(&rates)
	}
	b.Finish()
	if n.params = (bound.Params{}); len(rows) > 1 {
		n.params.Weights = slices.Clone(b.Weights(0))
	}
	if !decisive || len(rows) == 0 || s.Net.Ball != nil {
		return 0, false // nothing to shrink by
	}
	return lanes, false
}

// boxWeights returns the weights that a lane of boundBox gives the goal's rows.
func (w *worker) boxWeights(n *Node, lane int) []float32 {
	if lane == 0 {
		return w.batch.Weights(0)
	}
	x := &w.boxes
	x.mu = append(x.mu[:0], make([]float32, len(n.Goal.Rows))...)
	x.mu[lane-1] = 1
	return x.mu
}

// sampleBox tries the lanes' minimisers, the centre and some random points, and
// ranks the node by the nearest. It returns a choice that this point breaks, or −1.
func (w *worker) sampleBox(s *Scene, n *Node, lanes int) (choice int) {
	p := &w.points
	p.Bind(s.Net)
	inputs, corners := p.Inputs(), w.batch.Corners()
	lanes = max(lanes, 1)
	for k := range inputs {
		inputs[k] = samples[(k+int(n.depth))%len(samples)]
		copy(inputs[k][:lanes], corners[k][:])
		inputs[k][lanes] = 0
	}
	p.Evaluate()
	nearest := p.Nearest(&n.Goal.Clause)
	n.rank = float64(w.offer(s, n.Goal, nearest))
	return w.brokenChoice(n.Goal, nearest)
}

// samples holds fixed, well-spread coordinates. A third of them are on a face.
var samples = func() (table [61]kernel.Vec) {
	x := 0.0
	for k := range table {
		for i := range table[k] {
			x += math.Sqrt(float64(2+k))*math.Phi + math.Sqrt2
			table[k][i] = float32(min(max(3*(x-math.Floor(x))-1.5, -1), 1))
		}
	}
	return table
}()

// exhaust finishes a node with few neurons by splitting those, on this worker.
func (w *worker) exhaust(s *Scene, n *Node) {
	n.params = bound.Params{}
	stack := []*Node{n}
	for len(stack) > 0 && !w.Crew.Stopped() {
		w.expand(s, Method{Split: BaBSR, Bound: Triangle}, []*Node{pop(&stack)}, 0)
		stack, w.children = append(stack, w.children...), w.children[:0]
	}
}
