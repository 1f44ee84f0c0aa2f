package train

import (
	"math"
	"math/rand/v2"
	"testing"

	"holdfast/internal/format/onnx"
	"holdfast/internal/format/onnxout"
)

func TestGradientsAgreeWithDifferences(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(n int) []float64 {
		v := make([]float64, n)
		for i := range v {
			v[i] = random.NormFloat64()
		}
		return v
	}
	var file onnxout.Model
	x := file.Node("Div", nil, file.Input("x", 1, 2, 4, 4), file.Const([]float64{2}, 1))
	x = file.Node("Relu", nil, file.Node("Conv", onnxout.Attributes{"pads": []int{1, 1, 1, 1}}, x, file.Const(draw(36), 2, 2, 3, 3), file.Const(draw(2), 2)))
	x = file.Node("Flatten", nil, file.Node("MaxPool", onnxout.Attributes{"kernel_shape": []int{2, 2}, "strides": []int{2, 2}}, x))
	h := file.Node("Sigmoid", nil, file.Node("MatMul", nil, x, file.Const(draw(24), 8, 3)))
	file.Output(file.Dense(file.Node("Mul", nil, h, file.Node("Tanh", nil, h)), draw(6), draw(2)), 1, 2)
	g, err := onnx.Read(file.Bytes(), nil)
	if err != nil {
		t.Fatal(err)
	}
	m, input, seed := New(g), draw(32), []float64{1, -2}
	if len(m.Tensors) != 5 {
		t.Fatalf("%d tensors are trained; the divisor must not be", len(m.Tensors))
	}
	p := m.NewPass()
	if y, want := p.Forward(input), g.Eval(input); math.Abs(y[0]-want[0]) > 1e-5 {
		t.Fatal(y, want)
	}
	compare := func(values []float64, slope func(k int) float64) {
		for k, v := range values {
			loss := func(at float64) float64 {
				values[k] = at
				m.Step(nil, 0) // brings the constants up to date
				y := p.Forward(input)
				return y[0] - 2*y[1]
			}
			if want := (loss(v+1e-6) - loss(v-1e-6)) / 2e-6; math.Abs(slope(k)-want) > 1e-6 {
				t.Errorf("element %d of %d: %v, want %v", k, len(values), slope(k), want)
			}
			loss(v)
		}
	}
	byInput := p.Backward(seed, true)
	m.Step([]*Pass{p}, 0)
	byWeight := map[*Tensor][]float64{}
	for _, tensor := range m.Tensors {
		byWeight[tensor] = append([]float64(nil), tensor.moment...) // a tenth of the gradient
	}
	compare(input, func(k int) float64 { return byInput[k] })
	for tensor, moment := range byWeight {
		compare(tensor.Values, func(k int) float64 { return 10 * moment[k] })
	}
}
