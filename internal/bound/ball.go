package bound

import (
	"math"

	"holdfast/internal/kernel"
	"holdfast/internal/reduce"
)

// A Ball minimises linear functions over the cube [−1, 1] cut by an L1 or L2
// ball. It moves the ball's constraint into the objective with a price: any
// price gives a bound, and the right one gives the minimum.
type Ball struct {
	norm   int
	radius float64
	// center is in the cube's units, and a step of one along input i is as long as
	// weight[i] in the ball's.
	center, weight []float64
	// For the function at hand: its slopes and minimiser; and, in the ball's units,
	// how much a step downhill gains and how far it can go.
	slope, point, gain, room []float64
}

// Bind takes the ball of a box.
func (s *Ball) Bind(box *reduce.Box) {
	s.norm, s.radius, s.center, s.weight = box.Ball.Norm, box.Ball.Radius, s.center[:0], s.weight[:0]
	for i, r := range box.Radius {
		r = max(r, math.SmallestNonzeroFloat32)
		s.center, s.weight = append(s.center, box.Ball.Center[i]/r), append(s.weight, r/box.Ball.Scale[i])
	}
	n := len(s.center)
	s.slope, s.point, s.gain, s.room = kernel.Grow(s.slope, n), kernel.Grow(s.point, n), kernel.Grow(s.gain, n), kernel.Grow(s.room, n)
}

// Minimise is kernel.Corner for the first few lanes. The sums may be nil.
func (s *Ball) Minimise(coef []kernel.Vec, lanes int, sums *kernel.Sums) {
	for lane := range lanes {
		for i := range coef {
			s.slope[i] = float64(coef[i][lane])
		}
		if least := s.least(); sums != nil {
			sums.Bound[lane] += least
		}
		for i := range coef {
			coef[i][lane] = float32(s.point[i])
		}
	}
}

// least returns a proved lower bound on slope·ξ, and sets point near the minimiser.
func (s *Ball) least() float64 {
	for i, g := range s.slope {
		s.gain[i], s.room[i] = math.Abs(g)/s.weight[i], max(1+math.Copysign(1, g)*s.center[i], 0)*s.weight[i]
	}
	if s.norm == 1 {
		return s.leastL1()
	}
	return s.leastL2()
}

// ballRounding is a share of the terms' sizes that covers float64 sums of a
// billion terms, and the rounding of center and weight.
const ballRounding = 1e-9

// leastL2 moves each input by τ·gain, as far as there is room. Raising τ until
// the inputs that are still free use up the radius converges from below.
func (s *Ball) leastL2() float64 {
	const rounds = 8
	tau := 0.0
	for range rounds {
		left, free := s.radius*s.radius, 0.0
		for i, gain := range s.gain {
			if room := s.room[i]; tau*gain >= room {
				left -= room * room
			} else {
				free += gain * gain
			}
		}
		next := math.Sqrt(max(left, 0) / free)
		if free == 0 {
			next = math.MaxFloat32
		}
		if !(next > tau*(1+1e-3)) {
			break
		}
		tau = next
	}
	tau = max(tau, math.SmallestNonzeroFloat32)
	price := 1 / (2 * tau)
	sum, size := -price*s.radius*s.radius, price*s.radius*s.radius
	for i, g := range s.slope {
		w := s.weight[i]
		x := min(max(s.center[i]-math.Copysign(tau*s.gain[i]/w, g), -1), 1)
		d := w * (x - s.center[i])
		s.point[i], sum = x, sum+g*x+price*d*d
		size += math.Abs(g)*(1+math.Abs(s.center[i])) + price*math.Abs(d)*w*(1+math.Abs(s.center[i]))
	}
	return sum - ballRounding*size
}

// leastL1 spends the radius on the inputs that gain most; the price is the gain
// of the one at which it runs out.
func (s *Ball) leastL1() float64 {
	price, left := s.threshold()
	sum, size := -price*s.radius, price*s.radius
	for i, g := range s.slope {
		x := min(max(s.center[i], -1), 1)
		if s.gain[i] > price {
			x = -math.Copysign(1, g)
		}
		cost := price * s.weight[i]
		sum, size = sum+g*x+cost*math.Abs(x-s.center[i]), size+(math.Abs(g)+cost)*(1+math.Abs(s.center[i]))
		if s.gain[i] == price && left > 0 {
			step := min(left, s.room[i])
			x, left = x-math.Copysign(step/s.weight[i], g), left-step
		}
		s.point[i] = x
	}
	return sum - ballRounding*size
}

// threshold finds, by quickselect, the least price at which the inputs that gain
// more fit in the radius, and how much of it they leave.
func (s *Ball) threshold() (price, left float64) {
	price, low := math.Inf(1), 0.0
	for pivot := 0.0; pivot >= 0; {
		used := 0.0
		for i, gain := range s.gain {
			if gain > pivot {
				used += s.room[i]
			}
		}
		if used <= s.radius {
			price, left = pivot, s.radius-used
		} else {
			low = pivot
		}
		// A stride that is prime to the length visits the inputs out of order.
		const stride = 1000003
		pivot = -1
		for k := range s.gain {
			if gain := s.gain[k*stride%len(s.gain)]; gain > low && gain < price {
				pivot = gain
				break
			}
		}
	}
	return price, left
}
