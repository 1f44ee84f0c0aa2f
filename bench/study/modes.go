package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"holdfast"
	"holdfast/internal/format/onnxout"
)

// modes is the experiment of the parallel framework: one data set, in each of its modes.
func modes() {
	header("Network, images", "δ", "Seq", "Par", "Sch", "Spar", "Spo", "Mean wait, Par", "Mean wait, Sch")
	for _, eps := range []string{"0.003", "0.006"} {
		inModes("dense 10×20", network("datasets/networks/mnist10x20.nnet"), mnist(150), eps, 0)
	}
	for _, eps := range []string{"0.0059", "0.0078"} {
		inModes("CNN of 4,852 units", network("datasets/networks/cifar_convSmallRELU__PGDK.onnx.gz"), cifar(1000), eps, 0)
	}
}

func inModes(name string, n *holdfast.Network, d holdfast.Data, eps string, skipped int) {
	cells, waits := []any{fmt.Sprint(name, ", ", d.Count), eps}, []any(nil)
	for i, mode := range []string{"seq", "par", "sch", "spar", "spo"} {
		if i < skipped {
			cells = append(cells, "")
			continue
		}
		start, waited := time.Now(), time.Duration(0)
		o := holdfast.RunOptions{Options: limited(), Scheduler: holdfast.Scheduler{Mode: mode}, Report: func(*holdfast.Answer) error {
			waited += time.Since(start)
			return nil
		}}
		s := must(holdfast.Robust(ctx, n, d, holdfast.Robustness{Eps: eps}, o))
		if cells = append(cells, took(s.Elapsed, s.Timeout+s.Unknown+s.Failed)); mode == "par" || mode == "sch" {
			waits = append(waits, took(waited/time.Duration(s.Total), 0))
		}
	}
	row(append(cells, waits...)...)
}

// large is that experiment's CNN of 62,464 units, with random weights. Its own answers
// stand in for the labels.
func large() {
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(n, fanIn int) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = random.NormFloat64() / math.Sqrt(float64(fanIn))
		}
		return values
	}
	var m onnxout.Model
	x, channels := m.Input("x", 1, 3, 32, 32), 3
	for i, next := range []int{32, 32, 64, 64} {
		side, stride := 3+i%2, 1+i%2
		weights := m.Const(draw(next*channels*side*side, channels*side*side), next, channels, side, side)
		x = m.Node("Conv", onnxout.Attributes{"pads": []int{1, 1, 1, 1}, "strides": []int{stride, stride}}, x, weights, m.Const(draw(next, 10), next))
		x, channels = m.Node("Relu", nil, x), next
	}
	x = m.Node("Relu", nil, m.Dense(m.Node("Flatten", nil, x), draw(512*4096, 4096), draw(512, 10)))
	x = m.Node("Relu", nil, m.Dense(x, draw(512*512, 512), draw(512, 10)))
	m.Output(m.Dense(x, draw(10*512, 512), draw(10, 10)), 1, 10)
	n, table := must(holdfast.LoadNetwork(write("large.onnx", m.Bytes()))), []byte(nil)
	for _, image := range images(cifar(10), []int{1, 3, 32, 32}) {
		for i, v := range image.Values {
			table = fmt.Append(table, v, map[bool]string{false: ",", true: "\n"}[i == len(image.Values)-1])
		}
	}
	d := holdfast.Data{Path: write("large.csv", table), LabelColumn: "none", Order: "chw", Scale: "255", Count: upTo(10)}
	header("Network, images", "δ", "Seq", "Par", "Sch", "Spar", "Spo")
	for _, eps := range []string{"0.0059", "0.0078"} {
		inModes("CNN of 62,464 units", n, d, eps, 3)
	}
}
