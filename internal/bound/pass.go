package bound

import (
	"math"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
)

var minusInfinity = math.Inf(-1)

// fixedRoundings counts the float32 roundings that a term of the bound can meet,
// apart from those in adding up panels. docs/guarantees.md derives it.
const fixedRoundings = 48

// Backward runs the dual pass with the present parameters, and sets Bound.
func (b *Batch) Backward() {
	n := b.net
	// The AVX2 kernels add to a coefficient twice for each panel.
	roundings := float64(fixedRoundings+2*(n.Depth+len(b.seeded))) * 0x1p-24
	b.sums = kernel.Sums{Gamma: float32(roundings / max(1-2*roundings, 0))}
	for _, r := range b.inputs {
		clear(b.vars[r.from:r.to])
	}
	coef := b.vars[n.Inputs:]
	for _, r := range b.neurons {
		clear(coef[r.from:r.to])
	}
	b.plant()
	for i := len(b.panels) - 1; i >= 0; i-- {
		k := b.panels[i]
		p, lambda := &n.Panels[k], &b.rows[k]
		if b.adopting && n.Layers[p.Layer].Kind == network.ReLU {
			kernel.Adopt(coef[p.First:][:p.Rows], b.state[p.First:])
		}
		if n.Curved && n.Layers[p.Layer].Kind == network.Smooth {
			b.relaxCurves(lambda, p)
		} else {
			kernel.Relax(lambda, &p.Panel, coef[p.First:], b.state[p.First:], &b.sums)
		}
		clear(lambda[p.Rows:])
		kernel.Scatter(b.vars, &p.Panel, lambda)
	}
	b.adopting = false
	if b.KeepSlopes {
		b.Slopes = append(b.Slopes[:0], b.vars[:n.Inputs]...)
	}
	if n.Ball != nil {
		b.ball.Minimise(b.vars[:n.Inputs], b.used, &b.sums)
	} else {
		for _, r := range b.inputs {
			kernel.Corner(b.vars[r.from:r.to], &b.sums)
		}
	}
	b.Work += b.cost
	b.conclude()
}

// plant starts a pass: each goal's weights are the multipliers of its rows.
func (b *Batch) plant() {
	for _, k := range b.seeded {
		b.rows[k] = [kernel.PanelRows]kernel.Vec{}
	}
	for i := range b.used {
		l := &b.lanes[i]
		for j, row := range l.goal.Rows {
			k, r, w := b.panelOfRow(row), row%kernel.PanelRows, l.weights[j]
			p := &b.net.Panels[k]
			b.sums.Slack[i] += float64(w * (b.sums.Gamma*p.Bracket[r] + p.Err[r]))
			if l.goal.Negate {
				w = -w
			}
			b.rows[k][r][i] += w
			b.sums.Bound[i] += float64(w) * float64(p.Bias[r])
		}
	}
	for _, k := range b.seeded {
		p := &b.net.Panels[k].Panel
		kernel.Scatter(b.vars, p, &b.rows[k])
		b.Work += PanelCost(p)
	}
}

// conclude takes the slack off each lane's sum. A NaN or an infinity anywhere in
// the pass shows in one of the two, and then nothing is proved.
func (b *Batch) conclude() {
	// The slack is itself a sum in float32, of at most a dozen roundings.
	const slackRounding = 1 + 1e-5
	for i := range b.used {
		slack := b.sums.Slack[i]*slackRounding + b.net.Tiny
		bound := b.sums.Bound[i] - slack
		if !(math.Abs(bound) <= math.MaxFloat64) {
			bound, slack = minusInfinity, 0
		}
		b.Bound[i], b.Slack[i], b.step.Better[i] = bound, slack, 0
		if bound > b.Best[i] || b.steps == 0 {
			b.Best[i], b.step.Better[i] = bound, 1
		}
	}
}

// Rates are the sizes of a step on α, on β as a share of its reach, and on the
// weights of a goal's rows.
type Rates struct{ Alpha, Beta, Weight, Decay float32 }

// adamScales corrects the bias of Adam's running sums in each of the first steps.
var adamScales = func() (scales [64]float32) {
	moment, square := 0.0, 0.0
	for i := range scales {
		moment, square = kernel.MomentDecay*moment+1, kernel.SquareDecay*square+1
		scales[i] = float32(math.Sqrt(square) / moment)
	}
	return scales
}()

// next returns the sizes of the given step, and shrinks the rates.
func (r *Rates) next(step int) (alpha, beta, weight float32) {
	scale := adamScales[min(step, len(adamScales)-1)]
	alpha, beta, weight = r.Alpha*scale, r.Beta*scale, r.Weight*scale
	r.Alpha, r.Beta, r.Weight = r.Alpha*r.Decay, r.Beta*r.Decay, r.Weight*r.Decay
	return alpha, beta, weight
}

// Step follows a backward pass. It goes forward from the minimiser along the
// lines that the pass chose, which gives the bound's gradient, and moves the
// parameters. It then shrinks the rates.
func (b *Batch) Step(r *Rates) {
	var weight float32
	b.step.AlphaRate, b.step.BetaRate, weight = r.next(b.steps)
	b.forward(true)
	b.stepWeights(weight)
	b.Work += b.cost
}

// Finish follows the last backward pass, and does what Step does for the scores
// and the best parameters.
func (b *Batch) Finish() {
	b.step.AlphaRate, b.step.BetaRate = 0, 0
	b.forward(false)
}

func (b *Batch) forward(gradient bool) {
	n := b.net
	for _, k := range b.panels {
		p, z := &n.Panels[k], &b.rows[k]
		if gradient {
			kernel.Gather(z, &p.Panel, b.vars)
		}
		if n.Curved && n.Layers[p.Layer].Kind == network.Smooth {
			b.advanceCurves(z, p)
		} else {
			kernel.Advance(b.vars[n.Inputs+p.First:][:p.Rows], z, b.state[p.First:], &b.step)
		}
	}
	for i := range b.used {
		if l := &b.lanes[i]; len(l.weights) > 1 && b.step.Better[i] > 0 {
			copy(l.best, l.weights)
		}
	}
	b.steps++
}

// stepWeights moves weight toward the rows that are highest at the minimiser.
func (b *Batch) stepWeights(rate float32) {
	gathered := false
	for i := range b.used {
		l := &b.lanes[i]
		if len(l.weights) < 2 {
			continue
		}
		if !gathered {
			for _, k := range b.seeded {
				kernel.Gather(&b.rows[k], &b.net.Panels[k].Panel, b.vars)
			}
			gathered = true
		}
		value := func(j int) float32 {
			row := l.goal.Rows[j]
			return b.rows[b.panelOfRow(row)][row%kernel.PanelRows][i]
		}
		var mean float32
		for j, w := range l.weights {
			mean += w * value(j)
		}
		for j, w := range l.weights {
			grad := value(j) - mean
			l.moment[j] = kernel.MomentDecay*l.moment[j] + grad
			l.square[j] = kernel.SquareDecay*l.square[j] + grad*grad + kernel.SquareFloor
			l.weights[j] = w + rate*l.moment[j]/float32(math.Sqrt(float64(l.square[j])))
		}
		l.normalise()
	}
}

// normalise makes the weights convex or, if they are beyond that, the best so far.
func (l *lane) normalise() {
	var sum float32
	for j, w := range l.weights {
		if !(w > 0) {
			l.weights[j] = 0
		}
		sum += l.weights[j]
	}
	for j := range l.weights {
		if l.weights[j] /= sum; !(sum > 0 && sum < math.MaxFloat32) {
			l.weights[j] = l.best[j]
		}
	}
}
