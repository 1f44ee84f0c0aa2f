package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"holdfast/internal/train"
)

const side, kinds = 12, 4

// drawShape returns a noisy picture, in grey levels, of a ring, a cross, a square or a slash.
func drawShape(random *rand.Rand, kind int) []float64 {
	centreX, centreY, size := 4.5+2*random.Float64(), 4.5+2*random.Float64(), 2.5+1.5*random.Float64()
	pixels := make([]float64, side*side)
	for i := range pixels {
		x, y := float64(i%side)-centreX, float64(i/side)-centreY
		outside := max(math.Abs(x), math.Abs(y)) - size
		distance := [kinds]float64{
			math.Abs(math.Hypot(x, y) - size), max(min(math.Abs(x), math.Abs(y)), outside), math.Abs(outside), max(math.Abs(x+y)/2, outside),
		}[kind]
		pixels[i] = math.Round(255 * min(max(1.2-distance, 0)+0.25*random.Float64(), 1))
	}
	return pixels
}

// shapes returns a classifier of such pictures, and a table of 40 that it has not seen.
func shapes() (network, table []byte, err error) {
	random := rand.New(rand.NewPCG(3, 4))
	for row := range 40 {
		table = fmt.Append(table, row%kinds)
		for _, grey := range drawShape(random, row%kinds) {
			table = fmt.Append(table, ",", grey)
		}
		table = append(table, '\n')
	}
	classifier := train.Dense{Sizes: []int{side * side, 24, 24, kinds}, Activation: "Relu", Classes: true, Steps: 1500, Rate: 0.03}
	network, err = classifier.Fit(random, func() (x, target []float64) {
		kind := random.IntN(kinds)
		x, target = drawShape(random, kind), make([]float64, kinds)
		for i := range x {
			x[i] /= 255
		}
		target[kind] = 1
		return x, target
	})
	return network, table, err
}
