package train

import (
	"math"
	"math/rand/v2"

	"holdfast/internal/format/onnx"
	"holdfast/internal/format/onnxout"
)

// Dense describes a fully connected network to train from scratch, for examples and
// benchmarks.
type Dense struct {
	// Sizes has the inputs, each hidden layer and the outputs.
	Sizes []int
	// Activation is an ONNX operator, such as Relu or Sigmoid.
	Activation string
	// Classes makes the loss the cross-entropy against a target of probabilities, and
	// not the squared error.
	Classes bool
	Steps   int
	Rate    float64
}

// Fit returns the ONNX file of a network trained on what sample draws.
func (d Dense) Fit(random *rand.Rand, sample func() (x, target []float64)) ([]byte, error) {
	const batch = 32
	var file onnxout.Model
	x := file.Input("x", 1, d.Sizes[0])
	for i, size := range d.Sizes[1:] {
		weights := make([]float64, size*d.Sizes[i])
		for k := range weights {
			weights[k] = random.NormFloat64() * math.Sqrt(2/float64(d.Sizes[i]))
		}
		if i > 0 {
			x = file.Node(d.Activation, nil, x)
		}
		x = file.Dense(x, weights, make([]float64, size))
	}
	file.Output(x, 1, d.Sizes[len(d.Sizes)-1])
	g, err := onnx.Read(file.Bytes(), nil)
	if err != nil {
		return nil, err
	}
	m := New(g)
	pass := m.NewPass()
	for step := range d.Steps {
		for range batch {
			x, target := sample()
			y := pass.Forward(x)
			if d.Classes {
				softmax(y)
			}
			for i := range y {
				y[i] -= target[i]
			}
			pass.Backward(y, true)
		}
		m.Step([]*Pass{pass}, d.Rate*(1-float64(step)/float64(d.Steps)))
	}
	return onnx.Rewrite(file.Bytes(), m.Weights())
}

func softmax(y []float64) {
	top, sum := math.Inf(-1), 0.0
	for _, v := range y {
		top = max(top, v)
	}
	for i, v := range y {
		y[i] = math.Exp(v - top)
		sum += y[i]
	}
	for i := range y {
		y[i] /= sum
	}
}
