// Package attack looks for counterexamples by projected gradient steps on a
// reduced network, a batch of points at a time. It only proposes them.
package attack

import (
	"math"

	"holdfast/internal/bound"
	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/reduce"
)

// Lanes is the number of points in a batch.
const Lanes = kernel.Lanes

// Points are a batch of inputs to a network. They belong to one worker.
type Points struct {
	// Work counts effort, as bound.Batch does.
	Work int64

	net *reduce.Net
	// top is the first panel of the query's rows.
	top int
	// values holds each variable, with the inputs scaled to [−1, 1]; args holds each
	// panel's rows; grads holds the loss's gradient by each variable.
	values, grads []kernel.Vec
	args          [][kernel.PanelRows]kernel.Vec
	cost          int64
	ball          bound.Ball
	descent
	softening
}

// Bind makes the points inputs of n.
func (p *Points) Bind(n *reduce.Net) {
	p.net, p.top, p.cost = n, 0, 0
	p.values, p.args = kernel.Grow(p.values, n.Inputs+n.Hidden()), kernel.Grow(p.args, len(n.Panels))
	if n.Ball != nil {
		p.ball.Bind(&n.Box)
	}
	for k := range n.Panels {
		panel := &n.Panels[k]
		p.cost += bound.PanelCost(&panel.Panel)
		if panel.Layer < len(n.Layers)-1 {
			p.top++
		}
		if n.Layers[panel.Layer].Kind == network.Smooth {
			p.cost += int64(15 * Lanes * panel.Rows)
		}
	}
}

// Inputs returns the points, scaled to [−1, 1], for the caller to read or set.
func (p *Points) Inputs() []kernel.Vec { return p.values[:p.net.Inputs] }

// Point returns one lane's point as an original input.
func (p *Points) Point(lane int) []float64 {
	return p.net.Point(func(i int) float64 { return float64(p.values[i][lane]) })
}

// Evaluate runs the network on the points, once they are moved into the ball, if
// there is one.
func (p *Points) Evaluate() {
	n := p.net
	if n.Ball != nil {
		p.project()
	}
	for k := range n.Panels {
		panel, z := &n.Panels[k], &p.args[k]
		kernel.Gather(z, &panel.Panel, p.values)
		if k >= p.top {
			continue
		}
		h := p.values[n.Inputs+panel.First:][:panel.Rows]
		switch layer := &n.Layers[panel.Layer]; layer.Kind {
		case network.ReLU:
			kernel.Rectify(h, z)
		case network.Smooth:
			for r := range h {
				for i := range Lanes {
					h[r][i] = float32(layer.Curve.At(float64(z[r][i])))
				}
			}
		default:
			copy(h, z[:])
		}
	}
	p.Work += p.cost
}

// Row returns the value of one of the query's rows at a lane's point.
func (p *Points) Row(lane int, row int32) float32 {
	return p.args[p.top+int(row)/kernel.PanelRows][row%kernel.PanelRows][lane]
}

// Miss returns by how much a lane's point misses a clause, and the row that is
// to blame, or −1 if the clause has none. The point satisfies the clause if the
// miss is negative.
func (p *Points) Miss(lane int, c *query.Clause) (miss float32, row int32) {
	miss, row = float32(math.Inf(-1)), -1
	for _, r := range c.Rows {
		if value := p.Row(lane, r); !(value <= miss) {
			miss, row = value, r
		}
	}
	for _, choice := range c.Choices {
		if value, r := p.MissAll(lane, choice); !(value <= miss) {
			miss, row = value, r
		}
	}
	return miss, row
}

// MissAll is Miss for the nearest of several clauses.
func (p *Points) MissAll(lane int, clauses []query.Clause) (miss float32, row int32) {
	miss, row = float32(math.Inf(1)), -1
	for i := range clauses {
		if value, r := p.Miss(lane, &clauses[i]); value < miss {
			miss, row = value, r
		}
	}
	return miss, row
}

// Nearest returns the lane whose point misses a clause least.
func (p *Points) Nearest(c *query.Clause) (lane int) {
	var misses kernel.Vec
	for i := range misses {
		misses[i] = float32(math.Inf(-1))
		if len(c.Choices) > 0 {
			misses[i], _ = p.Miss(i, c)
		}
	}
	for _, row := range c.Rows {
		for i, value := range &p.args[p.top+int(row)/kernel.PanelRows][row%kernel.PanelRows] {
			misses[i] = max(misses[i], value)
		}
	}
	for i, miss := range &misses {
		if miss < misses[lane] {
			lane = i
		}
	}
	return lane
}

// Noise returns how far rounding may have moved a row's value.
func (p *Points) Noise(row int32) float32 {
	if row < 0 {
		return 0
	}
	panel := &p.net.Panels[p.top+int(row)/kernel.PanelRows]
	return 0x1p-22*panel.Bracket[row%kernel.PanelRows] + panel.Err[row%kernel.PanelRows]
}

// differentiate finds the gradient of the loss whose weights on the query's rows
// have replaced those rows' values.
func (p *Points) differentiate() {
	n := p.net
	p.grads = kernel.Grow(p.grads, len(p.values))
	clear(p.grads)
	for k := len(n.Panels) - 1; k >= 0; k-- {
		panel, lambda := &n.Panels[k], &p.args[k]
		if k < p.top {
			a := p.grads[n.Inputs+panel.First:][:panel.Rows]
			switch layer := &n.Layers[panel.Layer]; layer.Kind {
			case network.ReLU:
				kernel.Gate(lambda, a, &p.sharpness, p.inverse[panel.Layer])
			case network.Smooth:
				for r := range a {
					for i := range Lanes {
						lambda[r][i] = a[r][i] * float32(layer.Curve.Slope(float64(lambda[r][i])))
					}
				}
			default:
				copy(lambda[:], a)
			}
		}
		clear(lambda[panel.Rows:])
		kernel.Scatter(p.grads, &panel.Panel, lambda)
	}
	p.Work += p.cost + int64(4*n.Inputs)
}
