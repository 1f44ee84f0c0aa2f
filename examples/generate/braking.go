package main

import (
	"math"
	"math/rand/v2"

	"holdfast/internal/format/onnxout"
)

const (
	maxDistance  = 100 // m
	maxSpeed     = 30  // m/s
	deceleration = 7   // m/s²
	reaction     = 0.5 // s
	margin       = 2   // m

	width = 24
	steps = 400_000
)

// urgency is positive where the rule brakes.
func urgency(distance, speed float64) float64 {
	needed := speed*speed/(2*deceleration) + reaction*speed + margin
	return math.Tanh((needed - distance) / 20)
}

// A layer keeps its last input, for the step that follows.
type layer struct{ weights, bias, input []float64 }

func newLayer(random *rand.Rand, inputs, outputs int) *layer {
	l := &layer{weights: make([]float64, inputs*outputs), bias: make([]float64, outputs)}
	for i := range l.weights {
		l.weights[i] = random.NormFloat64() / math.Sqrt(float64(inputs))
	}
	return l
}

func (l *layer) forward(x []float64, floor float64) []float64 {
	l.input = x
	y := make([]float64, len(l.bias))
	for i, sum := range l.bias {
		for j, v := range x {
			sum += l.weights[i*len(x)+j] * v
		}
		y[i] = max(sum, floor)
	}
	return y
}

// descend takes a step, and returns the gradient before the ReLU that feeds it.
func (l *layer) descend(gradient []float64, rate float64) []float64 {
	back := make([]float64, len(l.input))
	for i, g := range gradient {
		l.bias[i] -= rate * g
		for j, v := range l.input {
			w := &l.weights[i*len(l.input)+j]
			if v > 0 {
				back[j] += *w * g
			}
			*w -= rate * g * v
		}
	}
	return back
}

// fit fits the scores for cruising and braking to ∓urgency, on inputs scaled to [−1, 1].
func fit() []*layer {
	random := rand.New(rand.NewPCG(1, 2))
	first, second, last := newLayer(random, 2, width), newLayer(random, width, width), newLayer(random, width, 2)
	for step := range steps {
		distance, speed := random.Float64(), random.Float64()
		y := last.forward(second.forward(first.forward([]float64{2*distance - 1, 2*speed - 1}, 0), 0), math.Inf(-1))
		u, rate := urgency(distance*maxDistance, speed*maxSpeed), 0.02*(1-float64(step)/steps)
		first.descend(second.descend(last.descend([]float64{y[0] + u, y[1] - u}, rate), rate), rate)
	}
	return []*layer{first, second, last}
}

// braking returns a controller that imitates a rule: brake if the obstacle is nearer than
// the distance that it takes to react and to stop, with a margin.
func braking() []byte {
	var m onnxout.Model
	half := m.Const([]float64{maxDistance / 2, maxSpeed / 2}, 2)
	x := m.Node("Div", nil, m.Node("Sub", nil, m.Input("distance_and_speed", 1, 2), half), half)
	for i, l := range fit() {
		if i > 0 {
			x = m.Node("Relu", nil, x)
		}
		x = m.Dense(x, l.weights, l.bias)
	}
	m.Output(x, 1, 2)
	return m.Bytes()
}
