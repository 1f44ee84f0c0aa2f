package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/kernel"
	"holdfast/internal/reduce"
)

var (
	boxSteps = int(Tune("BOXSTEPS", 4))
	// A box that shrinks to less than this share of its volume is reduced again unsplit.
	shrunkEnough = Tune("SHRUNK", 0.2)
	ownSlope     = float32(Tune("OWN", 0.1))
	boxEffort    = Effort{Steps: int(Tune("BOXALPHA", 0))}
	boxRates     = bound.Rates{Alpha: float32(Tune("BA", 0.4)), Beta: 0.1, Weight: float32(Tune("BW", 0.15)), Decay: float32(Tune("BD", 0.8))}
)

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
	// quick and batch serve the BaBSB rule.
	quick reduce.Builder
	batch bound.Batch
}

// expandBox reduces a node's box, bounds it, shrinks it and splits it.
func (s *Search) expandBox(solo *Team, n *Node) {
	w, scene := solo.workers[0], s.scene
	if n.box != nil {
		w.builder.Alone = true
		if scene = solo.reduce(&w.builder, n.box.from, n.state, n.box.lo, n.box.hi, &boxEffort); scene == nil || scene.Net.Empty {
			return
		}
		n.state = scene.state
	}
	if !w.bind(scene.Net) {
		return
	}
	w.Subproblems.Add(1)
	lanes, closed := w.boundBox(scene, n, s.Bound == DualPass)
	if closed {
		return
	}
	choice := w.sampleBox(scene, n, lanes)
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
		return
	}
	open := scene.Open()
	deep := int(n.depth) > deepSplits*scene.Net.Inputs
	if !scene.Net.Curved && (open <= fewNeurons || deep && open <= someNeurons) {
		w.exhaust(scene, n)
		return
	}
	x := &w.boxes
	lo, hi := slices.Clone(scene.Net.Min), slices.Clone(scene.Net.Max)
	x.blame = w.batch.Blame(x.blame, 0)
	volume, input := w.shrink(scene, n, lo, hi, lanes), 0
	if volume == 0 {
		return
	}
	from := s.keep(scene)
	if volume < shrunkEnough {
		c := n.child(n.state, 1)
		c.box = &box{from, lo, hi, from.Net.Bytes()}
		w.children = append(w.children, c)
		return
	}
	if input = s.chooseInput(solo, scene, n, lo, hi); input < 0 {
		w.exhaust(scene, n)
		return
	}
	w.halve(n, from, lo, hi, input)
}

// keep returns a scene that outlives the worker's next reduction.
func (s *Search) keep(scene *Scene) *Scene {
	if scene == s.scene {
		return scene
	}
	kept := *scene
	kept.Net = scene.Net.Detach()
	return &kept
}

func (w *worker) halve(n *Node, from *Scene, lo, hi []float64, input int) {
	middle, bytes := lo[input]/2+hi[input]/2, from.Net.Bytes()/2
	for _, above := range [2]bool{false, true} {
		c := n.child(w.log.Split(n.state, from.Net.Free[input], middle, above), 2)
		if c.box = (&box{from, lo, hi, bytes}); above {
			c.box.lo = slices.Clone(lo)
			c.box.lo[input] = middle
		} else {
			c.box.hi = slices.Clone(hi)
			c.box.hi[input] = middle
		}
		w.children = append(w.children, c)
	}
}

// boundBox bounds the goal in lane 0 and, if it has several rows, each of them in
// a lane of its own. Unless decisive is set, the passes only yield scores.
func (w *worker) boundBox(s *Scene, n *Node, decisive bool) (lanes int, closed bool) {
	b, rows := &w.batch, n.Goal.Rows
	b.Begin()
	lanes = 1 + b.Load(bound.Goal{Rows: rows}, nil, bound.Params{Weights: n.params.Weights}, false)
	for i := 0; i < len(rows) && len(rows) > 1 && lanes < bound.Lanes/2; i++ {
		lanes = 1 + b.Load(bound.Goal{Rows: rows[i : i+1]}, nil, bound.Params{}, false)
	}
	b.KeepSlopes = true
	defer func() { b.KeepSlopes = false }()
	steps, rates := boxSteps, boxRates
	if !decisive {
		steps = 0
	}
	for step := 0; ; step++ {
		b.Backward()
		for lane := 0; lane < lanes && decisive; lane++ {
			if b.Bound[lane]+b.Slack[lane] > w.target.get() && w.closes(s, n, lane, w.boxWeights(n, lane), step == steps) {
				return lanes, true
			}
			if len(rows) > 0 {
				n.Bound = max(n.Bound, b.Bound[lane])
			}
		}
		if step == steps {
			break
		}
		b.Step(&rates)
	}
	b.Finish()
	if len(rows) > 1 {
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
			x += math.Sqrt(float64(2 + k))*math.Phi + math.Sqrt2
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
		w.expand(s, Method{Split: BaBSR, Bound: Triangle}, []*Node{pop(&stack)})
		stack, w.children = append(stack, w.children...), w.children[:0]
	}
}

// chooseInput returns the input to halve, or −1 if halving is of no more use.
func (s *Search) chooseInput(solo *Team, scene *Scene, n *Node, lo, hi []float64) int {
	// Below this share of its first width, float32 cannot tell an input's halves apart.
	const narrowest = 1e-9
	w, net := solo.workers[0], scene.Net
	slopes := slices.Clone(w.boxes.blame)
	for i := range slopes {
		slopes[i] += ownSlope * float32(math.Abs(float64(w.batch.Slopes[i][0])))
	}
	from := scene
	if s.Split == BaBSB {
		from = s.keep(scene)
	}
	best, most := -1, math.Inf(-1)
	for i := range lo {
		width, middle := hi[i]-lo[i], lo[i]/2+hi[i]/2
		if !(lo[i] < middle && middle < hi[i] && width > narrowest*s.scene.Net.Radius[i]) {
			continue
		}
		score := width
		switch s.Split {
		case Gradient:
			score = (float64(slopes[i]) + 1e-30*width) * width / net.Radius[i]
		case BaBSB:
			score = w.quickHalves(from, n, lo, hi, i)
		default:
		}
		if score > most || best < 0 {
			best, most = i, score
		}
	}
	return best
}
