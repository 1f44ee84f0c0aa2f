package lp

import (
	"math"
	"slices"

	"holdfast/internal/network"
	"holdfast/internal/query"
)

// A Cut is the row Const + Σ Coefs·value[Cols] ≤ 0. It is proved, in exact
// arithmetic on these floats and with the rows' own errors against it, wherever the
// bounds that it was made from hold. Nobody changes a cut once it is made.
type Cut struct {
	// Neuron is the ReLU that an ideal cut bounds from above. It is the last of Cols,
	// with the coefficient 1. It is −1 for a tangent to the ball.
	Neuron int32
	// Subset holds, in rising order, the values that keep their weights in the
	// neuron's row, and Pivot is the one that keeps a part.
	Subset []int32
	Pivot  int32

	Cols  []int32
	Coefs []float64
	Const float64
}

// A UsedCut is a cut with its multiplier in a Solution.
type UsedCut struct {
	*Cut
	Multiplier float64
}

// IdealCut returns the cut that a ReLU, a subset and a pivot name, for bounds as in
// NewRelaxation. It is valid for any names, and for the right ones it is a facet of
// the ReLU's convex hull over the box of its row's values: a cut of Anderson et al.
// with the binary variable projected out.
func IdealCut(net *network.Net, lo, hi []float64, neuron int32, subset []int32, pivot int32) *Cut {
	l := slices.IndexFunc(net.Layers, func(l network.Layer) bool { return int(neuron) < l.First+l.Size })
	layer := &net.Layers[l]
	least, most := valueBounds(net, lo, hi)
	cut := &Cut{Neuron: neuron, Subset: slices.Sorted(slices.Values(subset)), Pivot: pivot}
	cut.derive(layer, netRows(layer)[int(neuron)-layer.First], least, most)
	return cut
}

// derive fills in the row of an ideal cut. Whatever its slopes c are, relu(z) − c·x
// is at most the greater of max(−c·x) and max(z − c·x) over the box.
func (c *Cut) derive(layer *network.Layer, row netRow, least, most []float64) {
	kept := func(v int32) bool { _, found := slices.BinarySearch(c.Subset, v); return found }
	level := row.bias() // the row, with the subset at its least and the rest at their most
	for k, v := range row.block.Cols {
		if w := row.weight(k); kept(v) {
			level += min(w*least[v], w*most[v])
		} else {
			level += max(w*least[v], w*most[v])
		}
	}
	off, on := 0.0, row.bias()
	size, largest := math.Abs(on), 0.0
	for k, v := range row.block.Cols {
		w, slope := row.weight(k), 0.0
		if kept(v) {
			slope = w
		} else if v == c.Pivot && level > 0 {
			slope = math.Copysign(min(level/(most[v]-least[v]), math.Abs(w)), w)
		}
		if slope != 0 {
			c.Cols, c.Coefs = append(c.Cols, v), append(c.Coefs, -slope)
		}
		off -= min(slope*least[v], slope*most[v])
		on += max((w-slope)*least[v], (w-slope)*most[v])
		reach := max(-least[v], most[v])
		size, largest = size+math.Abs(w)*reach, max(largest, reach)
	}
	doubt := layer.Noise*size + layer.Floor
	if b := row.block; b.Err != nil {
		doubt += b.Err[row.index]
	}
	if b := row.block; b.Drift != nil {
		doubt += b.Drift[row.index] * largest
	}
	c.Cols, c.Coefs = append(c.Cols, c.Neuron), append(c.Coefs, 1)
	c.Const = -(max(off, on+doubt) + roundoff(len(row.block.Cols), size+doubt))
}

// roundoff bounds the error of a sum of n products, with a few operations more,
// whose sizes add up to size.
func roundoff(n int, size float64) float64 { return float64(n+8) * (0x1p-52*size + 0x1p-1000) }

// tangent returns the cut g·(x − Center)/Scale ≤ Radius·‖g‖ that separates x from
// the ball best, or nil if x is in the ball or nearly so.
func tangent(b *query.Ball, x []float64) *Cut {
	const nearly = 1 + 1e-9
	length := 0.0
	for j, center := range b.Center {
		if g := math.Abs(x[j]-center) / b.Scale[j]; b.Norm == 1 {
			length += g
		} else {
			length = math.Hypot(length, g)
		}
	}
	if !(length > b.Radius*nearly) {
		return nil
	}
	cut := &Cut{Neuron: -1, Pivot: -1}
	norm, size := 0.0, 0.0 // norm is the dual norm of g
	for j, center := range b.Center {
		g := (x[j] - center) / b.Scale[j] / length
		if g == 0 {
			continue
		}
		if b.Norm == 1 {
			g, norm = math.Copysign(1, g), 1
		} else {
			norm += g * g
		}
		coef := g / b.Scale[j]
		cut.Cols, cut.Coefs = append(cut.Cols, int32(j)), append(cut.Coefs, coef)
		cut.Const -= coef * center
		size += math.Abs(coef * center)
	}
	reach := b.Radius * math.Sqrt(norm)
	cut.Const -= reach + roundoff(len(cut.Cols), size+reach)
	return cut
}
