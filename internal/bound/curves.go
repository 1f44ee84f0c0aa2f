package bound

import (
	"math"

	"holdfast/internal/curve"
	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/reduce"
)

const (
	// A fan has this many lines on each side of a curve, or that many if it is coarse.
	fanLines, coarseLines = 9, 3
	lineCost              = 250
)

// A fan holds proved lines below and above a curve over a range. Any mixture of
// two lines of one side is proved too, so a parameter in [−½, ½] slides along them.
type fan struct {
	curve  curve.Curve
	lo, hi float32
	lines  [2][fanLines]curve.Line
	count  int
	// gap is the mean distance between the two middle lines.
	gap float32
}

func (b *Batch) fanCount() int {
	if b.Coarse {
		return coarseLines
	}
	return fanLines
}

// spread fills f for a range, and returns it.
func (b *Batch) spread(f *fan, c curve.Curve, lo, hi float32) *fan {
	f.curve, f.lo, f.hi, f.count = c, lo, hi, b.fanCount()
	b.Work += int64(2 * lineCost * f.count)
	c.Fan(float64(lo), float64(hi), f.lines[0][:f.count], f.lines[1][:f.count])
	below, above := f.lines[0][f.count/2], f.lines[1][f.count/2]
	f.gap = float32((above.Slope-below.Slope)*(float64(lo)/2+float64(hi)/2) + above.Offset - below.Offset)
	return f
}

// at returns the line of one side at a parameter, and how it changes with it.
func (f *fan) at(side int, param float32) (line, change curve.Line) {
	place := (float64(param) + 0.5) * float64(f.count-1)
	k := min(max(int(place), 0), f.count-2)
	from, to, share := &f.lines[side][k], &f.lines[side][k+1], place-float64(k)
	change = curve.Line{Slope: to.Slope - from.Slope, Offset: to.Offset - from.Offset}
	return curve.Line{Slope: from.Slope + share*change.Slope, Offset: from.Offset + share*change.Offset}, change
}

// curves is the state of smooth neurons, beside their bounds and β in Batch.state.
type curves struct {
	bends []bend
	// lines holds the parameter of each side, with Adam's means.
	lines [][2]kernel.Neuron
}

type bend struct {
	root *fan
	fans [Lanes]*fan
}

func (b *Batch) bindCurves() {
	n := b.net
	b.bends = append(b.bends, make([]bend, max(b.hidden-len(b.bends), 0))...)
	b.lines = kernel.Grow(b.lines, b.hidden)
	for _, layer := range n.Layers[:len(n.Layers)-1] {
		if layer.Kind != network.Smooth {
			continue
		}
		for v := layer.First - n.Inputs; v < layer.First-n.Inputs+layer.Size; v++ {
			if b.bends[v].root == nil {
				b.bends[v].root = new(fan)
			}
			if f := b.bends[v].root; f.count < b.fanCount() || f.curve != layer.Curve || f.lo != n.Lo[v] || f.hi != n.Hi[v] {
				b.spread(f, layer.Curve, n.Lo[v], n.Hi[v])
			}
		}
	}
}

func (b *Batch) seatCurves(r run) {
	for v := r.from; v < r.to; v++ {
		b.state[v].Param = kernel.Vec{}
		for side := range b.lines[v] {
			l := &b.lines[v][side]
			l.Param, l.Moment, l.Square = kernel.Vec{}, kernel.Vec{}, kernel.Vec{}
		}
		for i := range Lanes {
			b.bends[v].fans[i] = b.bends[v].root
		}
	}
}

// sideOf returns the side of a curve that bounds a·f(z) from below.
func sideOf(a float32) int { return int(math.Float32bits(a) >> 31) }

// relaxCurves is kernel.Relax for smooth neurons, with λ = a·slope − β.
func (b *Batch) relaxCurves(lambda *[kernel.PanelRows]kernel.Vec, p *reduce.Panel) {
	// Mixing two lines in float64 loses far less than this share of the terms.
	const mixing = 1e-12
	for r := range p.Rows {
		v := p.First + r
		state, coef, fans, lines := &b.state[v], &b.vars[b.net.Inputs+v], &b.bends[v].fans, &b.lines[v]
		bias, bracket := float64(p.Bias[r]), float64(p.Bracket[r])
		guard := float64(b.sums.Gamma)*bracket + float64(p.Err[r])
		lambda[r] = kernel.Vec{}
		for i := range b.used {
			side := sideOf(coef[i])
			line, change := fans[i].at(side, lines[side].Param[i])
			a, beta, edge := float64(coef[i]), float64(state.Param[i]), state.Lo[i]
			if beta < 0 {
				edge = state.Hi[i]
			}
			lambda[r][i] = float32(a*line.Slope - beta)
			lam := float64(lambda[r][i])
			b.sums.Bound[i] += a*line.Offset + beta*float64(edge) + lam*bias
			terms := math.Abs(line.Offset) + math.Abs(change.Offset) + (math.Abs(line.Slope)+math.Abs(change.Slope))*bracket
			b.sums.Slack[i] += math.Abs(lam)*guard + mixing*(math.Abs(a)*terms+math.Abs(beta)*bracket)
		}
	}
}

// advanceCurves is kernel.Advance for smooth neurons.
func (b *Batch) advanceCurves(z *[kernel.PanelRows]kernel.Vec, p *reduce.Panel) {
	for r := range p.Rows {
		v := p.First + r
		state, coef, bend, lines := &b.state[v], &b.vars[b.net.Inputs+v], &b.bends[v], &b.lines[v]
		for i := range b.used {
			if b.step.Better[i] > 0 {
				state.Best[i], lines[0].Best[i], lines[1].Best[i] = state.Param[i], lines[0].Param[i], lines[1].Param[i]
			}
			a, f, arg := coef[i], bend.fans[i], float64(z[r][i])
			state.Score[i] += max(a, -a) * f.gap
			if b.step.AlphaRate == 0 {
				continue
			}
			side := &lines[sideOf(a)]
			line, change := f.at(sideOf(a), side.Param[i])
			coef[i] = float32(line.Slope*arg + line.Offset)
			param := side.Param[i] + b.step.AlphaRate/2*side.Adam(i, a*float32(change.Slope*arg+change.Offset))
			if param > -0.5 { // false for NaN
				side.Param[i] = min(param, 0.5)
			} else {
				side.Param[i] = -0.5
			}
			if f != bend.root {
				state.AdvanceBeta(i, z[r][i], b.step.BetaRate)
			}
		}
	}
}
