// Package bound computes lower bounds on a reduced network by the dual pass:
// CROWN, α-CROWN and β-CROWN in one, for a batch of subproblems at a time.
//
// The pass goes from the last layer to the first. At each neuron it picks a
// multiplier λ for the equation z = row, adds the least of a·f(z) − λ·z over the
// neuron's range, and adds λ·row to the coefficients a of earlier variables.
// Every choice of λ gives a valid bound, so the parameters behind λ are free to
// be tuned, and only this one sum needs an account of its rounding.
package bound

import (
	"math"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/reduce"
)

// Lanes is the number of subproblems in a batch.
const Lanes = kernel.Lanes

// A Goal is what to bound from below: a convex combination of rows of the last
// layer, or minus that. The weights are tuned with the other parameters.
type Goal struct {
	Rows   []int32
	Negate bool
}

// A Split narrows one neuron's range, on top of the splits before it.
type Split struct {
	Parent *Split
	Neuron int32
	Lo, Hi float32
	// Reach is the size that the split's multiplier may be expected to have.
	Reach float32
	fan   *fan
}

// Params are a subproblem's parameters. The zero value stands for the defaults.
type Params struct {
	// Neurons has α or β for each neuron in focus, and two more numbers for a curve.
	Neurons []float32
	// Weights has one for each row of the goal.
	Weights []float32
}

// A Batch bounds up to Lanes subproblems of one network. It belongs to one
// worker, and allocates only when it grows.
type Batch struct {
	// Bound is each lane's bound from the last pass, proved against rounding, and
	// Slack is what has been taken off for that.
	Bound, Slack [Lanes]float64
	// Best is the highest Bound since Begin.
	Best [Lanes]float64
	// Slopes holds, if KeepSlopes is set, the last pass's coefficients on the inputs.
	Slopes     []kernel.Vec
	KeepSlopes bool
	// Coarse gives curves fewer lines to choose from, for networks that are bound only briefly.
	Coarse bool
	// Work counts effort, in units of about a nanosecond on one fast core.
	Work int64

	net    *reduce.Net
	hidden int
	// top is the first panel of the last layer.
	top int
	// vars holds each variable's coefficient after a backward pass, and its value
	// after a forward one; rows likewise holds each panel's λ or z.
	vars  []kernel.Vec
	rows  [][kernel.PanelRows]kernel.Vec
	state []kernel.Neuron
	lanes [Lanes]lane
	// used counts the lanes that are loaded, steps the steps since Begin, and proposed
	// those that a device took.
	used, steps, proposed int
	// adopting is set if some lane has multipliers to adopt.
	adopting bool
	// seeded lists the panels of the last layer that any lane's goal uses.
	seeded       []int
	sums         kernel.Sums
	step         kernel.Step
	score, index kernel.Vec
	focus
	curves
	ball   Ball
	tracer tracer
	ascent kernel.Ascent
}

type lane struct {
	goal Goal
	// weights are the goal's, with their best values and Adam's means.
	weights, best, moment, square []float32
}

// Bind makes the batch work on n, with all of it in focus.
func (b *Batch) Bind(n *reduce.Net) {
	b.net, b.hidden, b.top = n, n.Hidden(), len(n.Panels)
	for b.top > 0 && n.Panels[b.top-1].First >= b.hidden {
		b.top--
	}
	b.vars, b.rows = kernel.Grow(b.vars, n.Inputs+b.hidden), kernel.Grow(b.rows, len(n.Panels))
	b.state = kernel.Grow(b.state, b.hidden)
	b.focusAll()
	if n.Curved {
		b.bindCurves()
	}
	if n.Ball != nil {
		b.ball.Bind(&n.Box)
	}
}

// Net returns the network that the batch works on.
func (b *Batch) Net() *reduce.Net { return b.net }

// Bytes estimates what a batch holds for a network.
func Bytes(n *reduce.Net) int64 {
	const vector = 4 * Lanes
	return int64(vector * (2*n.Inputs + 16*n.Neurons()))
}

// Begin empties the lanes.
func (b *Batch) Begin() {
	n := b.net
	b.used, b.steps, b.proposed, b.seeded = 0, 0, 0, b.seeded[:0]
	for _, r := range b.neurons {
		if r.kind == network.Linear {
			seatLinear(b.state[r.from:r.to])
			continue
		}
		kernel.Seat(b.state[r.from:r.to], n.Lo[r.from:], n.Hi[r.from:])
		if r.kind == network.Smooth {
			b.seatCurves(r)
		}
	}
}

// seatLinear makes values that equal their rows look like ReLUs that are on.
// Their β never moves, so λ = a and the made-up bounds add nothing.
func seatLinear(state []kernel.Neuron) {
	for i := range state {
		kernel.Seat(state[i:i+1], linearRange[:1], linearRange[1:])
		state[i].Reach = kernel.Vec{}
	}
}

var linearRange = [2]float32{0, 1}

// Load puts a subproblem in the next lane, and returns that lane. The parameters are
// from before the given number of fresh splits.
func (b *Batch) Load(goal Goal, splits *Split, p Params, fresh int32) int {
	i := b.used
	b.used++
	b.Best[i] = minusInfinity
	b.lanes[i].load(goal, p.Weights)
	for _, row := range goal.Rows {
		b.seed(b.panelOfRow(row))
	}
	if p.Neurons != nil {
		b.loadParams(i, p.Neurons)
	}
	b.loadSplits(i, splits, p.Neurons != nil, fresh)
	return i
}

// loadSplits narrows a lane, and sizes the steps on each split's β.
//
// A split's own Reach says little if its neuron's coefficient was near zero, so it gets at least
// the mean. Every step moves every β, so those that have been tuned before share one step's
// length among them; each can still grow by a part of itself.
func (b *Batch) loadSplits(lane int, splits *Split, tuned bool, fresh int32) {
	const growth = 0.3
	var sum, count float32
	for s := splits; s != nil; s = s.Parent {
		sum, count = sum+s.Reach, count+1
	}
	mean, share := sum/count, float32(1/math.Sqrt(float64(count)))
	for s := splits; s != nil; s, fresh = s.Parent, fresh-1 {
		v := &b.state[s.Neuron]
		if s.fan != nil && (s.Lo < v.Lo[lane] || s.Hi > v.Hi[lane]) { // a later split comes first
			continue
		}
		beta, reach := v.Param[lane], max(s.Reach, mean)
		if b.narrow(lane, s); tuned && fresh <= 0 {
			v.Param[lane], reach = beta, max(share*reach, growth*max(beta, -beta))
		}
		v.Reach[lane] = reach
	}
}

func (b *Batch) narrow(lane int, s *Split) {
	v := &b.state[s.Neuron]
	v.Lo[lane], v.Hi[lane], v.Reach[lane], v.Param[lane] = s.Lo, s.Hi, s.Reach, 0
	if s.fan != nil {
		b.bends[s.Neuron].fans[lane] = s.fan
	}
}

func (l *lane) load(goal Goal, weights []float32) {
	l.goal, l.weights, l.moment, l.square = goal, l.weights[:0], l.moment[:0], l.square[:0]
	for k := range goal.Rows {
		w := 1 / float32(len(goal.Rows))
		if weights != nil {
			w = weights[k]
		}
		l.weights, l.moment, l.square = append(l.weights, w), append(l.moment, 0), append(l.square, 0)
	}
	l.best = append(l.best[:0], l.weights...)
}

func (b *Batch) loadParams(lane int, p []float32) {
	lane &= Lanes - 1
	for _, r := range b.neurons {
		state := b.state[r.from:r.to]
		for k, x := range p[:len(state)] {
			state[k].Param[lane] = x
		}
		p = p[len(state):]
		if r.kind == network.Smooth {
			for k := range state {
				lines := &b.lines[r.from+k]
				lines[0].Param[lane], lines[1].Param[lane], p = p[0], p[1], p[2:]
			}
		}
	}
	b.Work += int64(b.params)
}

// Save returns the parameters of a lane's best pass.
func (b *Batch) Save(lane int) Params {
	lane &= Lanes - 1
	best := b.lanes[lane].best
	all := make([]float32, b.params+len(best))
	p := all
	for _, r := range b.neurons {
		state := b.state[r.from:r.to]
		for k := range p[:len(state)] {
			p[k] = state[k].Best[lane]
		}
		p = p[len(state):]
		if r.kind == network.Smooth {
			for k := range state {
				lines := &b.lines[r.from+k]
				p[0], p[1], p = lines[0].Best[lane], lines[1].Best[lane], p[2:]
			}
		}
	}
	copy(p, best)
	b.Work += int64(b.params)
	return Params{Neurons: all[:b.params], Weights: p}
}

// Weights returns the weights that a lane's goal had in the last pass. They
// last until the next step.
func (b *Batch) Weights(lane int) []float32 { return b.lanes[lane].weights }

// Multipliers appends a lane's λ for each hidden neuron, from the last pass.
func (b *Batch) Multipliers(dst []float32, lane int) []float32 {
	start := len(dst)
	dst = append(dst, make([]float32, b.hidden)...)
	for _, k := range b.panels {
		p := &b.net.Panels[k]
		readLane(dst[start+p.First:][:p.Rows], &b.rows[k], lane)
	}
	return dst
}

// readLane fills dst with one lane of a panel's first rows.
func readLane(dst []float32, rows *[kernel.PanelRows]kernel.Vec, lane int) {
	for r := range dst {
		dst[r] = rows[r%kernel.PanelRows][lane&(Lanes-1)]
	}
}

// Corners returns the inputs at which the last pass found each lane's least
// value, scaled to [−1, 1]. They last until the next pass.
func (b *Batch) Corners() []kernel.Vec { return b.vars[:b.net.Inputs] }

// panelOfRow returns the panel that holds a row of the last layer.
func (b *Batch) panelOfRow(row int32) int {
	// Only a layer's last panel is not full.
	return b.top + int(row)/kernel.PanelRows
}

func (b *Batch) seed(panel int) {
	for _, p := range b.seeded {
		if p == panel {
			return
		}
	}
	b.seeded = append(b.seeded, panel)
}
