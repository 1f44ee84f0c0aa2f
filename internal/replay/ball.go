package replay

import (
	"math"

	"holdfast/internal/query"
)

// shrinkTries is how often a point is drawn further in before it is given up.
const shrinkTries = 8

// intoBall draws p towards the centre until rounding leaves it inside the ball.
func (g *grid) intoBall(ball *query.ExactBall, p point) point {
	start, share := p.native, 1.0
	for try := range shrinkTries {
		_, norm := p.norm(ball)
		if norm <= ball.Radius.Down || try == 0 && p.inBall(ball) {
			break
		}
		excess := 1 - ball.Radius.Down/norm
		share = max(0, share*(1-excess)-math.Ldexp(1e-7, 2*try))
		x := make([]float64, len(start))
		for i := range x {
			center := ball.Center[i].Mid()
			x[i] = center + share*(start[i]-center)
		}
		p = g.place(x)
	}
	return p
}

// norm encloses the distance of p from the ball's centre.
func (p *point) norm(ball *query.ExactBall) (lo, hi float64) {
	for i, c := range ball.Center {
		x := p.input(int32(i))
		near := max(0, x.Down-c.Up, c.Down-x.Up) / ball.Scale[i].Up
		far := max(x.Up-c.Down, c.Up-x.Down) / ball.Scale[i].Down
		if ball.Norm == 2 {
			near, far = near*near, far*far
		}
		lo, hi = lo+near, hi+far
	}
	slack := roundoff * float64(len(ball.Center)+8)
	lo, hi = max(0, lo*(1-slack)-underflow), hi*(1+slack)+underflow
	if ball.Norm == 2 {
		return math.Sqrt(lo), math.Sqrt(hi)
	}
	return lo, hi
}

// inBall reports exactly whether p lies in the ball. A nil ball holds all points.
func (p *point) inBall(ball *query.ExactBall) bool {
	if ball == nil {
		return true
	}
	if lo, hi := p.norm(ball); hi <= ball.Radius.Down || lo > ball.Radius.Up {
		return hi <= ball.Radius.Down
	}
	power := func(n query.Number) query.Number {
		if ball.Norm == 2 {
			return n.Mul(n)
		}
		return n.Mul(query.Float(float64(n.Sign())))
	}
	var sum query.Number
	for i, c := range ball.Center {
		sum = sum.Add(power(p.input(int32(i)).Sub(c).Quo(ball.Scale[i])))
	}
	return sum.Cmp(power(ball.Radius)) <= 0
}
