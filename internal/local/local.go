// Package local states local robustness as formulas: the inputs near one sample, and
// the outputs that would be wrong for it.
//
// There are three kinds of value. A data set stores some; divided by its scale they
// are in units, as ε is; and less the mean, over the std, they are the network's input.
package local

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"holdfast/internal/query"
)

// A Space says how samples become a network's input, and how far they may move.
type Space struct {
	// Scale is the stored value of one unit.
	Scale float64
	// Pixels keeps every value within [0, 1] units.
	Pixels bool
	// Norm is 1 or 2, or 0 for L∞. With an ε for each feature, the region is the set
	// where the norm of the changes, each over its ε, is at most 1.
	Norm int
	// Eps, Mean and Std have one entry for each feature.
	Eps, Mean, Std []query.Number
}

// A Builder makes the neighbourhoods of one Space. It is safe for concurrent use.
type Builder struct {
	Space
	// black and white are the network's inputs for 0 and 1 units.
	black, white []query.Number
	// ball lacks only its centre. It is nil if the region is a box.
	ball *query.ExactBall
}

// NewBuilder checks a space.
func NewBuilder(s Space) (*Builder, error) {
	if slices.ContainsFunc(s.Eps, func(e query.Number) bool { return e.Sign() < 0 }) {
		return nil, errors.New("--eps must not be negative")
	}
	if slices.ContainsFunc(s.Std, func(d query.Number) bool { return d.Sign() <= 0 }) {
		return nil, errors.New("--std must be positive")
	}
	b := &Builder{Space: s}
	one := query.Float(1)
	b.black = b.perFeature(func(i int) query.Number { return s.Mean[i].Neg().Quo(s.Std[i]) })
	b.white = b.perFeature(func(i int) query.Number { return one.Sub(s.Mean[i]).Quo(s.Std[i]) })
	if radius := slices.MaxFunc(s.Eps, query.Number.Cmp); s.Norm != 0 && radius.Sign() > 0 {
		b.ball = &query.ExactBall{Norm: s.Norm, Radius: radius, Scale: b.perFeature(func(i int) query.Number {
			if s.Eps[i].Sign() == 0 { // the box holds it fixed
				return one
			}
			return s.Eps[i].Quo(radius).Quo(s.Std[i])
		})}
	}
	return b, nil
}

// Scaled returns the builder whose ε is the given multiple of b's.
func (b *Builder) Scaled(factor float64) *Builder {
	s := b.Space
	s.Eps = b.perFeature(func(i int) query.Number { return b.Eps[i].Mul(query.Float(factor)) })
	scaled, _ := NewBuilder(s) // b has passed the checks
	return scaled
}

// Distance returns at least the multiple of ε at which an input lies from a sample.
func (b *Builder) Distance(stored, input []float64) float64 {
	// The second term covers the rounding of each difference, and the first the rest.
	const relative, absolute = 1e-9, 1e-15
	sum := 0.0
	for i, x := range input {
		if b.Eps[i].Sign() == 0 {
			continue
		}
		moved, mean, from := x*b.Std[i].Mid(), b.Mean[i].Mid(), stored[i]/b.Scale
		d := math.Abs(moved+mean-from) + absolute*(math.Abs(moved)+math.Abs(mean)+math.Abs(from))
		sum = b.accumulate(sum, d/b.Eps[i].Down)
	}
	return b.length(sum) * (1 + relative)
}

// Reach returns the multiple of ε that reaches every image from any other. For features
// without a range it is merely large. It is zero if all are fixed.
func (b *Builder) Reach() float64 {
	const far = 1000
	sum := 0.0
	for _, eps := range b.Eps {
		if eps.Sign() > 0 {
			sum = b.accumulate(sum, 1/eps.Down)
		}
	}
	if !b.Pixels && sum > 0 {
		return far
	}
	return b.length(sum)
}

func (b *Builder) accumulate(sum, d float64) float64 {
	switch b.Norm {
	case 1:
		return sum + d
	case 2:
		return sum + d*d
	}
	return max(sum, d)
}

func (b *Builder) length(sum float64) float64 {
	if b.Norm == 2 {
		return math.Sqrt(sum)
	}
	return sum
}

// perFeature calls f once for each distinct setting, since exact arithmetic is slow.
func (b *Builder) perFeature(f func(i int) query.Number) []query.Number {
	all, known := make([]query.Number, len(b.Eps)), map[[3]query.Number]query.Number{}
	for i := range all {
		key := [3]query.Number{b.Eps[i], b.Mean[i], b.Std[i]}
		if i > 0 && key == [3]query.Number{b.Eps[i-1], b.Mean[i-1], b.Std[i-1]} {
			all[i] = all[i-1]
			continue
		}
		if _, ok := known[key]; !ok {
			known[key] = f(i)
		}
		all[i] = known[key]
	}
	return all
}

// Input returns the network's input for a sample.
func (b *Builder) Input(stored []float64) []float64 {
	x := make([]float64, len(stored))
	for i, v := range stored {
		x[i] = (v/b.Scale - b.Mean[i].Mid()) / b.Std[i].Mid()
	}
	return x
}

// Units returns a sample in units.
func (b *Builder) Units(stored []float64) []float64 {
	u := make([]float64, len(stored))
	for i, v := range stored {
		u[i] = v / b.Scale
	}
	return u
}

// Restore returns an input of the network in units.
func (b *Builder) Restore(input []float64) []float64 {
	u := make([]float64, len(input))
	for i, x := range input {
		if u[i] = x*b.Std[i].Mid() + b.Mean[i].Mid(); b.Pixels {
			u[i] = min(max(u[i], 0), 1)
		}
	}
	return u
}

// Formula returns the violation that an input near the sample gives one of the wrong
// outputs. It keeps stored, which the caller must not change.
func (b *Builder) Formula(stored []float64, outputs int, wrong query.Any) (*query.Formula, error) {
	s := &sample{b, stored}
	f := &query.Formula{Inputs: len(stored), Outputs: outputs}
	f.Bounds = make([]query.Bound, 0, 2*len(stored))
	for i, v := range stored {
		if b.Pixels && (v < 0 || v > b.Scale) {
			return nil, fmt.Errorf("value %d is %v, outside the pixel range of 0 to %v; see --scale", i, v, b.Scale)
		}
		lo := s.edge(i, below)
		hi := lo
		if b.Eps[i].Sign() > 0 {
			hi = s.edge(i, above)
		}
		if !lo.Finite() || !hi.Finite() {
			return nil, fmt.Errorf("value %d is %v, which is out of range once it is normalised", i, v)
		}
		f.Bounds = append(f.Bounds, query.Bound{Var: int32(i), Value: lo}, query.Bound{Var: int32(i), Upper: true, Value: hi})
	}
	if b.ball != nil {
		f.Ball = new(*b.ball)
		f.Ball.Center = make([]query.Number, len(stored))
		for i := range stored {
			f.Ball.Center[i] = s.edge(i, centre)
		}
	}
	f.Or(wrong)
	return f, nil
}
