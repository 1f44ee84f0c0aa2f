package bound

import (
	"math"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/reduce"
)

// A Precise runs the dual pass for one subproblem in float64. It settles what
// the float32 slack leaves open, and judges multipliers that come from the LP.
type Precise struct {
	// Lo and Hi are the subproblem's bounds on each value: on an input's offset, or
	// on a neuron's argument.
	Lo, Hi []float64
	// The multiplier of neuron v is Slope[v]·a + Shift[v].
	Slope, Shift []float64
	// Coef holds each value's coefficient a after Bound, and Lambda each neuron's
	// multiplier, those of the last layer included.
	Coef, Lambda []float64

	net         *reduce.Net
	sum, errors float64
	// size adds up the magnitudes of the terms.
	size float64
	ball Ball
}

// Pose starts a subproblem of n, with all multipliers zero.
func (p *Precise) Pose(n *reduce.Net, splits *Split) {
	p.net, p.Lo, p.Hi = n, kernel.Grow(p.Lo, n.Values()), kernel.Grow(p.Hi, n.Values())
	for i, r := range n.Radius {
		p.Lo[i], p.Hi[i] = -r, r
	}
	lo, hi := p.Lo[n.Inputs:], p.Hi[n.Inputs:]
	for v := range n.Lo {
		lo[v], hi[v] = float64(n.Lo[v]), float64(n.Hi[v])
	}
	for s := splits; s != nil; s = s.Parent {
		lo[s.Neuron], hi[s.Neuron] = max(lo[s.Neuron], float64(s.Lo)), min(hi[s.Neuron], float64(s.Hi))
	}
	p.Slope, p.Shift = kernel.Grow(p.Slope, n.Hidden()), kernel.Grow(p.Shift, n.Hidden())
	p.Coef, p.Lambda = kernel.Grow(p.Coef, n.Values()), kernel.Grow(p.Lambda, n.Neurons())
	clear(p.Slope)
	clear(p.Shift)
	p.Restart()
}

// Restart empties the objective.
func (p *Precise) Restart() {
	clear(p.Coef)
	clear(p.Lambda)
	p.sum, p.errors, p.size = 0, 0, 0
}

// Follow takes the lines that a lane of b chose in its last backward pass.
func (p *Precise) Follow(b *Batch, lane int) {
	for _, k := range b.panels {
		panel := &b.net.Panels[k]
		for r := range panel.Rows {
			v := panel.First + r
			s := &b.state[v]
			lo, hi, param := float64(s.Lo[lane]), float64(s.Hi[lane]), float64(s.Param[lane])
			switch {
			case b.net.Layers[panel.Layer].Kind == network.Smooth:
				p.Shift[v] = float64(b.rows[k][r][lane])
			case hi <= 0:
				p.Shift[v] = -param
			case lo >= 0:
				p.Slope[v], p.Shift[v] = 1, -param
			case b.vars[b.net.Inputs+v][lane] < 0:
				p.Slope[v] = hi / (hi - lo)
			default:
				p.Slope[v] = param
			}
		}
	}
}

// AddRow adds a multiple of one of the last layer's rows to the objective.
func (p *Precise) AddRow(row int32, weight float64) { p.Lambda[p.net.Hidden()+int(row)] += weight }

// AddCut adds weight·(constant + Σ coefs·value[cols]) to the objective. The
// values must be inputs, ReLUs or linear ones.
func (p *Precise) AddCut(weight, constant float64, cols []int32, coefs []float64) {
	p.sum, p.size = p.sum+weight*constant, p.size+math.Abs(weight*constant)
	for k, col := range cols {
		p.Coef[col] += weight * coefs[k]
		p.size += math.Abs(weight*coefs[k]) * max(-p.Lo[col], p.Hi[col])
	}
}

// Bound runs the pass. It returns a proved bound, or −Inf, and the slack that it
// has taken off.
func (p *Precise) Bound() (bound, slack float64) {
	n := p.net
	panel := len(n.Panels)
	for i := len(n.Layers) - 1; i >= 0; i-- {
		layer := &n.Layers[i]
		for ; panel > 0 && n.Panels[panel-1].Layer == i; panel-- {
			p.relax(layer, &n.Panels[panel-1])
		}
		lambda := p.Lambda[layer.First-n.Inputs:]
		for j := range layer.Blocks {
			p.substitute(&layer.Blocks[j], lambda)
			lambda = lambda[layer.Blocks[j].Rows:]
		}
	}
	p.concretise()
	// No term meets more roundings than there are values, three times over; the
	// rest of the factor leaves a checker room for its own.
	slack = float64(8*n.Values()+64)*0x1p-52*p.size + p.errors*(1+1e-9) + n.Tiny*1e-200
	if bound = p.sum - slack; !(math.Abs(bound) <= math.MaxFloat64) {
		return minusInfinity, 0
	}
	return bound, slack
}

func (p *Precise) relax(layer *network.Layer, panel *reduce.Panel) {
	n := p.net
	for r := range panel.Rows {
		v := panel.First + r
		a, lo, hi := p.Coef[n.Inputs+v], p.Lo[n.Inputs+v], p.Hi[n.Inputs+v]
		switch {
		case layer == n.Last():
		case layer.Kind == network.Linear:
			p.Lambda[v] = a
		default:
			p.Lambda[v] = p.Slope[v]*a + p.Shift[v]
			if a != 0 || p.Lambda[v] != 0 {
				p.sum += p.least(layer, a, p.Lambda[v], lo, hi)
			}
		}
		if p.Lambda[v] != 0 {
			p.size += math.Abs(p.Lambda[v]) * float64(panel.Bracket[r])
		}
	}
}

// Loss returns what the last Bound would lose if a ReLU had its whole range again.
func (p *Precise) Loss(v int) float64 {
	n := p.net
	layer, a := n.LayerOf(v), p.Coef[n.Inputs+v]
	return p.least(layer, a, p.Lambda[v], p.Lo[n.Inputs+v], p.Hi[n.Inputs+v]) - p.least(layer, a, p.Lambda[v], float64(n.Lo[v]), float64(n.Hi[v]))
}

// least returns the least of a·f(z) − λ·z over [lo, hi], up to rounding.
func (p *Precise) least(layer *network.Layer, a, lambda, lo, hi float64) float64 {
	if layer.Kind == network.ReLU {
		z := min(max(0, lo), hi)
		return min(a*max(lo, 0)-lambda*lo, a*max(hi, 0)-lambda*hi, a*max(z, 0)-lambda*z)
	}
	slope := lambda / a
	if !(math.Abs(slope) <= math.MaxFloat32) {
		slope = 0
	}
	below, above := layer.Curve.Support(slope, lo, hi)
	rest := a*slope - lambda
	return min(a*below, a*above) + min(rest*lo, rest*hi)
}

func (p *Precise) substitute(block *network.Block, lambda []float64) {
	lambda = lambda[:block.Rows]
	used := false
	for r, l := range lambda {
		if l != 0 {
			p.sum, p.errors, used = p.sum+l*block.Bias[r], p.errors+math.Abs(l)*block.Err[r], true
		}
	}
	if !used {
		return
	}
	for k, col := range block.Cols {
		p.Coef[col] += kernel.Dot(lambda, block.Weights[k*block.Stride():])
	}
}

func (p *Precise) concretise() {
	n := p.net
	if n.Ball == nil {
		for i, r := range n.Radius {
			p.sum -= math.Abs(p.Coef[i]) * r
		}
		return
	}
	p.ball.Bind(&n.Box)
	for i, r := range n.Radius {
		p.ball.slope[i] = p.Coef[i] * r
	}
	p.sum += p.ball.least()
}
