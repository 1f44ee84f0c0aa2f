package attack

import "math"

// inside is the share of a ball's radius that points keep to, so that they are
// still in the ball once they are rounded to the model's element type.
const inside = 1 - 1e-4

// moveInBall steps each lane toward the point of the region that is best for
// its gradient: the Frank–Wolfe step, which suits both norms and stays inside.
func (p *Points) moveInBall() {
	inputs := p.Inputs()
	p.ball.Minimise(p.grads[:len(inputs)], Lanes, nil)
	for k := range inputs {
		for i := range Lanes {
			inputs[k][i] += min(p.sizes[i], 1) * (p.grads[k][i] - inputs[k][i])
		}
	}
	p.Work += int64(8 * Lanes * len(inputs))
}

// project pulls each point toward the ball's centre until it is inside.
func (p *Points) project() {
	n, inputs := p.net, p.Inputs()
	var share [Lanes]float64
	for k := range inputs {
		for i := range Lanes {
			d := math.Abs(float64(inputs[k][i])*n.Radius[k]-n.Ball.Center[k]) / n.Ball.Scale[k]
			if n.Ball.Norm == 2 {
				d *= d
			}
			share[i] += d
		}
	}
	for i, length := range share {
		if n.Ball.Norm == 2 {
			length = math.Sqrt(length)
		}
		share[i] = min(inside*n.Ball.Radius/max(length, math.SmallestNonzeroFloat32), 1)
	}
	for k := range inputs {
		center := n.Ball.Center[k] / max(n.Radius[k], math.SmallestNonzeroFloat32)
		for i := range Lanes {
			inputs[k][i] = float32(center + share[i]*(float64(inputs[k][i])-center))
		}
	}
	p.Work += int64(2 * Lanes * len(inputs))
}
