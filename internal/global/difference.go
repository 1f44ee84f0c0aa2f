package global

import (
	"math"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/reduce"
)

// A differ bounds how far each value of a reduced network can differ between two of its
// inputs that are within δ of each other.
//
// Each difference is a linear form over symbols in [−1, 1]: one for each input, and one
// for each open neuron. A neuron whose slope lies in s ± r turns its argument's
// difference Δ into s·Δ, plus r·max|Δ| times its own symbol. So differences cancel
// through the layers, and they vanish with δ however wide the box is.
type differ struct {
	// forms holds a form for each value, and reach bounds each difference. The true
	// difference is within slack of its form, whose coefficients add up to at most size.
	forms, reach, slack, size []float64
	symbols                   int
}

func (d *differ) form(value int) []float64 { return d.forms[value*d.symbols:][:d.symbols] }

// bound returns the largest difference in the last layer, and that row's value.
func (d *differ) bound(n *reduce.Net, delta []float64) (most float64, worst int) {
	d.symbols = n.Inputs + n.Hidden()
	d.forms = append(d.forms[:0], make([]float64, n.Values()*d.symbols)...)
	d.reach, d.slack, d.size = kernel.Grow(d.reach, n.Values()), kernel.Grow(d.slack, n.Values()), kernel.Grow(d.size, n.Values())
	for i, input := range n.Free {
		d.reach[i], d.slack[i] = min(delta[input], 2*n.Radius[i]), 0
		d.form(i)[i], d.size[i] = d.reach[i], d.reach[i]
	}
	for i := range n.Layers {
		layer := &n.Layers[i]
		value := layer.First
		for j := range layer.Blocks {
			for r := range layer.Blocks[j].Rows {
				d.row(n, layer, &layer.Blocks[j], r, value)
				value++
			}
		}
	}
	worst = n.Last().First
	for value := worst; value < n.Values(); value++ {
		if !(d.reach[value] <= most) {
			if most, worst = d.reach[value], value; math.IsNaN(most) {
				return math.Inf(1), worst
			}
		}
	}
	return most, worst
}

func (d *differ) row(n *reduce.Net, layer *network.Layer, b *network.Block, r, value int) {
	// No number here meets more roundings than there are columns and symbols, and a few.
	rounding := float64(len(b.Cols)+d.symbols+16) * 0x1p-52
	form, slack, size := d.form(value), 2*b.Err[r], 0.0
	for k, col := range b.Cols {
		if w := b.Weights[k*b.Stride()+r]; w != 0 {
			from := d.form(int(col))[:col+1]
			kernel.Axpy(form, from, w)
			slack, size = slack+math.Abs(w)*d.slack[col], size+math.Abs(w)*d.size[col]
		}
	}
	slack = (slack+rounding*size)*(1+rounding) + n.Tiny*1e-200
	length := norm(form[:layer.First]) * (1 + rounding)
	lo, hi := float64(n.Lo[value-n.Inputs]), float64(n.Hi[value-n.Inputs])
	reach := min(length+slack, (hi-lo)*(1+rounding))
	if layer.Kind != network.Linear {
		slope, doubt := slopes(layer, lo, hi, reach)
		for s := range form[:layer.First] {
			form[s] *= slope
		}
		form[value] = doubt * (1 + rounding)
		slack, length = math.Abs(slope)*(slack+rounding*length)*(1+rounding), (math.Abs(slope)*length+form[value])*(1+rounding)
		reach = length + slack
	}
	d.reach[value], d.slack[value], d.size[value] = reach, slack, length
}

// slopes returns s such that f(z+Δ) − f(z) is within doubt of s·Δ, for arguments from lo
// to hi that differ by at most reach.
func slopes(layer *network.Layer, lo, hi, reach float64) (s, doubt float64) {
	least, most, chord, gap := 0.0, 1.0, hi/(hi-lo), -lo*hi/(hi-lo)*(1+1e-12)
	switch {
	case layer.Kind == network.Smooth:
		least, most = layer.Curve.Slopes(lo, hi)
		chord = layer.Curve.Slope(lo/2 + hi/2)
		below, above := layer.Curve.Support(chord, lo, hi)
		gap = above - below
	case lo >= 0:
		return 1, 0
	case hi <= 0:
		return 0, 0
	}
	// A neuron that is nearly linear over its whole range is better bounded by that.
	if s = least/2 + most/2; gap < max(most-s, s-least)*reach {
		return chord, gap + 1e-12*(hi-lo)*math.Abs(chord)
	}
	return s, max(most-s, s-least) * reach * (1 + 1e-12)
}

func norm(form []float64) (sum float64) {
	for _, c := range form {
		sum += math.Abs(c)
	}
	return sum
}

// blame shares out the doubt in a value among the inputs, by how much of each neuron's
// range their widths account for.
func (d *differ) blame(n *reduce.Net, value int, blame []float64) {
	clear(blame)
	share := make([]float64, n.Inputs)
	for v := n.Inputs; v < d.symbols; v++ {
		doubt, sum := math.Abs(d.form(value)[v]), math.SmallestNonzeroFloat64
		for i := 0; i < n.Inputs && doubt > 0; i++ {
			share[i] = math.Abs(d.form(v)[i]) / max(d.reach[i], math.SmallestNonzeroFloat64) * n.Radius[i]
			sum += share[i]
		}
		for i := 0; i < n.Inputs && doubt > 0; i++ {
			blame[i] += doubt * share[i] / sum
		}
	}
}
