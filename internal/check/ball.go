package check

import (
	"math"

	"holdfast/internal/query"
)

// A ballBound helps to bound g·x over a box and a ball together. For any vector y,
//
//	g·x = (g − y)·x + y·x ≥ min over the box of (g − y)·x + min over the ball of y·x,
//
// so only the last minimum needs care: how y is found does not matter.
type ballBound struct {
	// part is y, and whole holds g for the same values.
	part  []term
	whole []float64
	axes  []axis
}

// leastPrice is the price of a ball that does not bind.
const leastPrice = 0x1p-200

// An axis is an input in the ball's own units.
type axis struct{ g, lo, hi float64 }

// share returns the best y for side·g, with an entry for each term of g, and a
// cost such that y·x ≥ −cost in the ball. The terms must be in rising order.
func (b *ballBound) share(ball *query.Ball, cells []cell, g []term, side float64) (y []term, cost float64) {
	b.part, b.whole, b.axes = b.part[:0], b.whole[:0], b.axes[:0]
	for i, center := range ball.Center {
		var coef float64
		if len(g) > 0 && int(g[0].value) == i {
			coef, g = side*g[0].coef, g[1:]
		}
		if c, scale := &cells[i], ball.Scale[i]; coef != 0 || c.lo > center || c.hi < center {
			b.part, b.whole = append(b.part, term{value: int32(i)}), append(b.whole, coef)
			b.axes = append(b.axes, axis{coef * scale, (c.lo - center) / scale, (c.hi - center) / scale})
		}
	}
	price := b.price(ball)
	for i, a := range b.axes {
		t := &b.part[i]
		switch x := a.best(ball.Norm, price); {
		case ball.Norm == 2:
			t.coef = -price * x / ball.Scale[t.value]
		case x == 0:
			t.coef = max(-price, min(a.g, price)) / ball.Scale[t.value]
		default:
			t.coef = -math.Copysign(price, x) / ball.Scale[t.value]
		}
	}
	cost = ballCost(ball, b.part)
	for _, t := range g { // the fixed values take no share
		b.part, b.whole = append(b.part, term{value: t.value}), append(b.whole, side*t.coef)
	}
	return b.part, cost
}

// best returns the x that minimises g·x + price·|x|, or g·x + price·x²/2.
func (a axis) best(norm int, price float64) (x float64) {
	if norm == 2 {
		x = -a.g / price
	} else if math.Abs(a.g) > price {
		x = math.Copysign(inf, -a.g)
	}
	return max(a.lo, min(x, a.hi))
}

// price finds, by bisection on its bits, the least price at which the minimiser
// lies in the ball.
func (b *ballBound) price(ball *query.Ball) float64 {
	lo, hi := math.Float64bits(leastPrice), math.Float64bits(1/leastPrice)
	for lo < hi {
		mid := lo + (hi-lo)/2
		var l1, l2 float64
		for _, a := range b.axes {
			x := a.best(ball.Norm, math.Float64frombits(mid))
			l1, l2 = l1+math.Abs(x), l2+x*x
		}
		if ball.Norm == 1 && l1 <= ball.Radius || ball.Norm == 2 && l2 <= ball.Radius*ball.Radius {
			hi = mid
		} else {
			lo = mid + 1
		}
	}
	return math.Float64frombits(hi)
}

// ballCost returns at least Radius·‖y·Scale‖ − y·Center, in the dual norm.
func ballCost(ball *query.Ball, y []term) float64 {
	var largest, squares, center, size float64
	for _, t := range y {
		scaled, moved := t.coef*ball.Scale[t.value], t.coef*ball.Center[t.value]
		largest, squares = max(largest, math.Abs(scaled)), squares+scaled*scaled
		center, size = center+moved, size+math.Abs(moved)
	}
	if ball.Norm == 2 {
		largest = math.Sqrt(squares + tiny)
	}
	reach := ball.Radius * (largest + tiny)
	return reach - center + float64(len(y)+8)*unit*(reach+size) + tiny
}
