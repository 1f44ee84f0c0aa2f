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
	Cols   []int32
	Coefs  []float64
	Const  float64
	// Spare is how much higher Const could be. It covers the rounding of restating the cut
	// over the original inputs.
	Spare float64
}

// A UsedCut is a cut with its multiplier in a Solution.
type UsedCut struct {
	*Cut
	Multiplier float64
}

// A Mason makes cuts on the ReLUs of one network, for bounds as in NewRelaxation.
type Mason struct {
	net         *network.Net
	least, most []float64
	rows        [][]netRow
}

// NewMason returns a mason, which several goroutines may use.
func NewMason(net *network.Net, lo, hi []float64) *Mason {
	m := &Mason{net: net}
	m.least, m.most = valueBounds(net, lo, hi)
	for l := range net.Layers {
		m.rows = append(m.rows, netRows(&net.Layers[l]))
	}
	return m
}

// Cut returns the lowest cut on a ReLU that has the given slope on each value of its row.
func (m *Mason) Cut(neuron int32, slope func(value int32) float64) *Cut {
	l := slices.IndexFunc(m.net.Layers, func(l network.Layer) bool { return int(neuron) < l.First+l.Size })
	layer := &m.net.Layers[l]
	return derive(neuron, layer, m.rows[l][int(neuron)-layer.First], m.least, m.most, func(v int32, _ float64) float64 { return slope(v) })
}

// derive makes a cut from slopes, which may depend on the row's weights. Whatever its slopes c
// are, relu(z) − c·x is at most the greater of max(−c·x) and max(z − c·x) over the box.
func derive(neuron int32, layer *network.Layer, row netRow, least, most []float64, slopeOf func(v int32, weight float64) float64) *Cut {
	c := &Cut{Neuron: neuron}
	off, on := 0.0, row.bias()
	size, largest := math.Abs(on), 0.0
	for k, v := range row.block.Cols {
		w := row.weight(k)
		slope := min(max(slopeOf(v, w), min(w, 0)), max(w, 0)) // any more would only raise the cut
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
	c.Cols, c.Coefs = append(c.Cols, neuron), append(c.Coefs, 1)
	c.Spare = doubt + 1e-10*size
	c.Const = -(max(off, on+doubt) + roundoff(len(row.block.Cols), size+doubt) + c.Spare)
	return c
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
	cut := &Cut{Neuron: -1}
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
