package reduce

import (
	"errors"
	"math"
	"slices"

	"holdfast/internal/crew"
	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/proof"
	"holdfast/internal/query"
)

// The ways in which a reduction can end early.
var (
	ErrStopped = errors.New("the work was stopped")
	ErrMemory  = errors.New("the memory cap was reached")
)

// unit is twice float64's unit roundoff. Error bounds use it in place of the
// unit itself, which also covers the roundings in computing those bounds.
const unit = 0x1p-52

// gamma bounds the relative error of a float64 sum of n products.
func gamma(n int) float64 { return float64(n+16) * unit }

// A Refiner tightens Lo and Hi of the last layer of a network that is being built. That
// layer has its weights only in panels.
type Refiner func(n *Net)

// A Builder reduces networks, and keeps its memory from one to the next.
type Builder struct {
	// Crew may stop the work, and shares large layers unless Alone is set.
	Crew  *crew.Crew
	Alone bool
	// Memory caps the bytes in use, unless it is zero.
	Memory int64
	// Refine, if not nil, is called for each layer that has open neurons.
	Refine Refiner
	// Unmixed keeps every live neuron a variable, so that bounds are plain intervals.
	Unmixed bool
	// Claims, if not nil, collects the bounds found, in the order of their proofs.
	Claims *[]proof.Claim

	src *Net
	out Net
	now clock
	// gamma is the rounding error of substituting into one of src's rows.
	gamma float64
	// products is set if src has a Product layer.
	products bool
	// values says what each of src's values has become, and factors holds what
	// rows need to know of it.
	values  []value
	factors []kernel.Factor
	// variables holds the like for each value of the result.
	variables []kernel.Factor
	// scales turns a weight into a panel's weight; uses counts its panels.
	scales  []float64
	uses    []int32
	largest float64
	// lastUse is the last layer that reads each of src's layers.
	lastUse []int
	sheets  []sheet
	rows    []row
	chosen  []int32
	blocks  []network.Block
	parcels []parcel
	spaces  []*workspace
}

// A value is a constant, a variable of the result, or a row of a sheet.
type value struct {
	// sheet is an index into sheets, or one of the two marks below.
	sheet, index int32
	lo, hi       float64
}

const (
	constant = -1 - iota
	variable
)

// The meaning of a factor's fields. A source value is its constant part plus its
// variable part, within an error; it lies within a radius of its middle. For a
// variable of the result, the size bounds its magnitude.
const (
	middle, constantPart = 0, 1
	radius, errorPart    = 0, 1
	size                 = 1
)

// Bytes returns the memory that the builder holds, its last result included.
func (b *Builder) Bytes() int64 { return b.now.bytes.Load() }

// Work returns what the last reduction cost, its Refiner left out, in the units of
// bound.Batch.
func (b *Builder) Work() int64 {
	const perLayer, perValue = 300, 40
	work := int64(perLayer*len(b.src.Layers) + perValue*len(b.values))
	for _, w := range b.spaces {
		work += w.work
	}
	return work
}

// Release frees all but the last result.
func (b *Builder) Release() *Net {
	n := b.out
	for _, w := range b.spaces {
		w.free()
	}
	*b = Builder{}
	return &n
}

// Reduce reduces src over the part of its box from lo to hi. The result lasts
// until the next call, which must not take it as src.
func (b *Builder) Reduce(src *Net, lo, hi []float64) (*Net, error) {
	b.begin(src)
	b.setInputs(lo, hi)
	for i := 0; i < len(src.Layers) && !b.out.Empty; i++ {
		b.now.layer = i
		layer := &src.Layers[i]
		if layer.Kind == network.Product {
			b.multiply(layer)
		} else {
			b.reduceLayer(layer, i == len(src.Layers)-1)
		}
		if b.Crew.Stopped() {
			return nil, ErrStopped
		}
		if b.full() {
			return nil, ErrMemory
		}
	}
	return &b.out, nil
}

func (b *Builder) full() bool { return b.Memory > 0 && b.Bytes() > b.Memory }

func (b *Builder) begin(src *Net) {
	out := &b.out
	*out = Net{
		Net:   network.Net{Layers: out.Layers[:0]},
		Box:   Box{out.Free[:0], out.Min[:0], out.Max[:0], out.Center[:0], out.Radius[:0], src.Region, nil},
		Names: out.Names[:0], Lo: out.Lo[:0], Hi: out.Hi[:0], Packed: Packed{Panels: out.Panels[:0]},
		pins: src.pins, noisy: src.noisy, reduced: true,
	}
	b.src, b.largest, b.now.layer = src, 1, 0
	b.values, b.factors = resize(b.values, src.Values()), resize(b.factors, src.Values())
	b.variables, b.scales, b.uses = b.variables[:0], b.scales[:0], b.uses[:0]
	b.sheets, b.blocks = b.sheets[:0], b.blocks[:0]
	for len(b.spaces) == 0 || b.Crew != nil && !b.Alone && len(b.spaces) < b.Crew.Max() {
		b.spaces = append(b.spaces, &workspace{})
	}
	for _, w := range b.spaces {
		w.reset()
		w.result.reset()
		w.work = 0
	}
	b.survey()
}

// survey finds src's longest row, and how long each layer's rows are needed.
func (b *Builder) survey() {
	// Below this many weights, memory is not worth the time that the survey takes.
	const small = 1 << 16
	layers := b.src.Layers
	longest, weights := 0, 0
	b.lastUse, b.products = resize(b.lastUse, len(layers)), false
	for i := range layers {
		b.lastUse[i], b.products = len(layers), b.products || layers[i].Kind == network.Product
		for j := range layers[i].Blocks {
			block := &layers[i].Blocks[j]
			longest, weights = max(longest, len(block.Cols)), weights+len(block.Weights)
		}
	}
	b.gamma = gamma(longest)
	if weights < small {
		return
	}
	reader := make([]int32, b.src.Values())
	for i := range layers {
		for j := range layers[i].Blocks {
			for _, col := range layers[i].Blocks[j].Cols {
				reader[col] = int32(i)
			}
		}
		for _, pair := range layers[i].Factors {
			reader[pair[0]], reader[pair[1]] = int32(i), int32(i)
		}
	}
	for i, layer := range layers {
		if layer.Size > 0 {
			b.lastUse[i] = max(i, int(slices.Max(reader[layer.First:][:layer.Size])))
		}
	}
}

// setInputs makes each input its centre plus, unless it is fixed, a variable. An
// input that is fixed at a decimal has a width of a few roundings. Only the
// first reduction drops inputs.
func (b *Builder) setInputs(lo, hi []float64) {
	src, out := b.src, &b.out
	for i := range src.Inputs {
		out.Empty = out.Empty || lo[i] > hi[i]
		center := lo[i]/2 + hi[i]/2
		reach := max(hi[i]-center, center-lo[i]) * (1 + unit)
		shift := center - src.Center[i]
		v, err := value{sheet: constant, lo: shift - reach, hi: shift + reach}, reach
		if src.reduced || reach > 4*unit*math.Abs(center) {
			v.sheet, v.index, err = variable, b.addVariable(-reach, reach, reach), 0
			out.Free, out.Center, out.Radius = append(out.Free, src.Free[i]), append(out.Center, center), append(out.Radius, reach)
			out.Min, out.Max = append(out.Min, lo[i]), append(out.Max, hi[i])
		}
		b.define(i, v, shift, err, math.Abs(shift)+reach)
	}
	out.Inputs = len(out.Free)
	if ball := src.Region.Ball; ball != nil {
		out.Ball = &query.Ball{Norm: ball.Norm, Radius: ball.Radius}
		for i, input := range out.Free {
			offset := ball.Center[input] - out.Center[i]
			out.Ball.Center, out.Ball.Scale = append(out.Ball.Center, offset), append(out.Ball.Scale, ball.Scale[input])
			out.Ball.Radius += unit * (math.Abs(offset)/ball.Scale[input] + ball.Radius)
		}
	}
}

// define records source value i, given its constant part, its error, and the
// sum of the magnitudes of its terms.
func (b *Builder) define(i int, v value, constant, err, magnitude float64) {
	b.values[i] = v
	b.factors[i] = kernel.Factor{
		Signed:   [2]float64{middle: v.lo/2 + v.hi/2, constantPart: constant},
		Absolute: [2]float64{radius: v.hi/2 - v.lo/2 + b.gamma*max(-v.lo, v.hi), errorPart: err + b.gamma*magnitude},
	}
}

// addVariable adds a value to the result.
func (b *Builder) addVariable(lo, hi, scale float64) int32 {
	magnitude := max(-lo, hi)
	b.variables = append(b.variables, kernel.Factor{
		Signed:   [2]float64{middle: lo/2 + hi/2},
		Absolute: [2]float64{radius: hi/2 - lo/2, size: magnitude},
	})
	b.scales, b.uses = append(b.scales, scale), append(b.uses, 0)
	b.largest = max(b.largest, magnitude)
	return int32(len(b.variables) - 1)
}
