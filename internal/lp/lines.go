package lp

import (
	"math"

	"holdfast/internal/curve"
	"holdfast/internal/network"
)

// fanLines is the number of lines on each side of a curve.
const fanLines = 7

// relax sets the rows of value v for the bounds in n.
func (r *Relaxation) relax(n *neuron, v int) {
	lo, hi := n.lo, n.hi
	least, most := valueRange(n.layer, lo, hi)
	if !(lo <= hi) || math.IsInf(hi-lo, 0) {
		least = math.NaN()
	}
	r.lp.BoundCol(v, least/r.units[v], most/r.units[v])
	switch n.layer.Kind {
	case network.ReLU:
		r.relaxReLU(n, v)
	case network.Smooth:
		r.relaxCurve(n, v)
	default:
		r.setLine(n, v, 0, 1, 0, 0)
	}
}

func (r *Relaxation) relaxReLU(n *neuron, v int) {
	open := n.lo < 0 && n.hi > 0
	r.boundReLU(n, v, 0, 1)
	switch {
	case r.noChords:
		r.boundArg(n, v, 1)
		if open {
			r.setLine(n, v, 0, 1, 0, n.hi-n.lo)
		}
	case open:
		r.boundReLU(n, v, 1, n.hi/(n.hi-n.lo))
	default: // a split keeps the chord's slope, and so the basis keeps its inverse
		r.boundReLU(n, v, 1, -r.lp.rows[n.first+1].Scale)
	}
}

// boundReLU makes row k hold relu(z) − slope·z between its extremes.
func (r *Relaxation) boundReLU(n *neuron, v, k int, slope float64) {
	left, right := max(n.lo, 0)-slope*n.lo, max(n.hi, 0)-slope*n.hi
	least := min(left, right)
	if n.lo < 0 && n.hi > 0 {
		least = 0
	}
	r.setLine(n, v, k, slope, least, max(left, right))
}

// boundArg makes row k hold z between its bounds.
func (r *Relaxation) boundArg(n *neuron, v, k int) {
	bias := n.row.bias()
	r.lp.SetRow(n.first+k, Row{Form: int32(v - r.net.Inputs), Scale: 1})
	r.lp.BoundRow(n.first+k, (n.lo-bias)/n.unit, (n.hi-bias)/n.unit)
}

func (r *Relaxation) relaxCurve(n *neuron, v int) {
	r.boundArg(n, v, 0)
	var lines [2 * fanLines]curve.Line
	n.layer.Curve.Fan(n.lo, n.hi, lines[:fanLines], lines[fanLines:])
	for k, line := range lines {
		switch {
		case k%fanLines > 0 && line == lines[k-1]:
			r.lp.FreeRow(n.first + 1 + k)
		case k < fanLines:
			r.setLine(n, v, 1+k, line.Slope, line.Offset, math.Inf(1))
		default:
			r.setLine(n, v, 1+k, line.Slope, math.Inf(-1), line.Offset)
		}
	}
}

// setLine makes the neuron's row k say that least ≤ h − slope·z ≤ most.
func (r *Relaxation) setLine(n *neuron, v, k int, slope, least, most float64) {
	size, shift := r.units[v], slope*n.row.bias()
	r.lp.SetRow(n.first+k, Row{Form: int32(v - r.net.Inputs), Scale: -slope * n.unit / size, Col: int32(v), Weight: 1})
	r.lp.BoundRow(n.first+k, (least+shift)/size, (most+shift)/size)
}
