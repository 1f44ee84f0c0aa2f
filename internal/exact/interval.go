package exact

import (
	"math"

	"holdfast/internal/network"
)

// An interval bounds a value. Intervals stand in for what is not exact: the error
// of a row, a curve, a product. NaN is as good as an infinite end.
type interval struct{ lo, hi float64 }

func (r interval) size() float64 { return max(math.Abs(r.lo), math.Abs(r.hi)) }

// above bounds a non-negative result of about n rounded operations.
func above(x float64, n int) float64 { return x + float64(n+8)*(0x1p-52*x+0x1p-1000) }

func isExact(layer *network.Layer, b *network.Block, row int) bool {
	return layer.Noise == 0 && layer.Floor == 0 && entry(b.Err, row) == 0 && entry(b.Drift, row) == 0
}

func entry(v []float64, i int) float64 {
	if v == nil {
		return 0
	}
	return v[i]
}

// rowError bounds the distance from a stored row to the true one.
func rowError(layer *network.Layer, b *network.Block, row int, ranges []interval) float64 {
	size, largest := math.Abs(b.Bias[row]), 0.0
	for k, col := range b.Cols {
		size += math.Abs(b.Weights[k*b.Stride()+row]) * ranges[col].size()
		largest = max(largest, ranges[col].size())
	}
	folding := entry(b.Err, row) + entry(b.Drift, row)*largest
	return above(folding+layer.Noise*(size+folding)+layer.Floor, len(b.Cols))
}

// intervals bounds every value by interval arithmetic and the node's own bounds.
func (j *job) intervals() []interval {
	if j.ranges != nil {
		return j.ranges
	}
	for i := range j.Net.Inputs {
		j.ranges = append(j.ranges, interval{max(j.Lo[i], j.Region.Lo[i].Down), min(j.Hi[i], j.Region.Hi[i].Up)})
	}
	for l := range j.Net.Layers {
		layer := &j.Net.Layers[l]
		for _, f := range layer.Factors {
			x, y := j.ranges[f[0]], j.ranges[f[1]]
			doubt := above((layer.Noise+0x1p-51)*x.size()*y.size()+layer.Floor, 2)
			j.ranges = append(j.ranges, interval{
				min(x.lo*y.lo, x.lo*y.hi, x.hi*y.lo, x.hi*y.hi) - doubt,
				max(x.lo*y.lo, x.lo*y.hi, x.hi*y.lo, x.hi*y.hi) + doubt,
			})
		}
		for b := range layer.Blocks {
			for row := range layer.Blocks[b].Rows {
				j.ranges = append(j.ranges, j.nextInterval(layer, &layer.Blocks[b], row))
			}
		}
	}
	return j.ranges
}

func (j *job) nextInterval(layer *network.Layer, b *network.Block, row int) interval {
	lo, hi, size := b.Bias[row], b.Bias[row], math.Abs(b.Bias[row])
	for k, col := range b.Cols {
		w, r := b.Weights[k*b.Stride()+row], j.ranges[col]
		lo, hi, size = lo+min(w*r.lo, w*r.hi), hi+max(w*r.lo, w*r.hi), size+math.Abs(w)*r.size()
	}
	doubt := above(size, len(b.Cols)) - size + rowError(layer, b, row, j.ranges)
	lo, hi = lo-doubt, hi+doubt
	if layer.Kind == network.Linear {
		return interval{lo, hi}
	}
	if v := len(j.ranges); lo <= hi {
		lo, hi = max(lo, j.Lo[v]), min(hi, j.Hi[v])
	} else {
		lo, hi = j.Lo[v], j.Hi[v]
	}
	if layer.Kind == network.ReLU {
		return interval{max(lo, 0), max(hi, 0)}
	}
	lo, hi = layer.Curve.Range(lo, hi)
	return interval{lo, hi}
}
