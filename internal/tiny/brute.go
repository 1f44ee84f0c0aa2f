package tiny

import (
	"math"
	"math/bits"

	"holdfast/internal/network"
	"holdfast/internal/query"
)

// A corner is a vertex of a cell. Each bit of walls is a hyperplane that it is on.
type corner struct {
	x     []float64
	walls uint64
}

// Minimum returns the least Margin over a region's box, to about 1e-12, and an input
// that attains it. The network is piecewise linear, with a few inputs.
//
// It cuts the box into the cells of all activation patterns, and those again wherever
// two rows are equal. The margin is linear on each cell, so a corner attains it.
func Minimum(net *network.Net, region *query.Region) (least float64, at []float64) {
	neurons := Neurons(net)
	var walls []func(values []float64) float64
	for i := range neurons {
		if neurons[i].Layer.Kind == network.ReLU {
			walls = append(walls, neurons[i].Arg)
		}
	}
	for i, a := range region.Rows {
		for _, b := range region.Rows[:i] {
			walls = append(walls, func(values []float64) float64 { return rowAt(net, a, values) - rowAt(net, b, values) })
		}
	}
	if 2*net.Inputs+len(walls) > 64 {
		panic("tiny: too large for brute force")
	}
	least = math.Inf(1)
	var visit func(cell []corner, wall int)
	visit = func(cell []corner, wall int) {
		if wall == len(walls) {
			for _, c := range cell {
				if m := Margin(net, region, c.x); m < least || at == nil {
					least, at = m, c.x[:net.Inputs]
				}
			}
			return
		}
		for _, part := range cut(neurons, net.Inputs, cell, walls[wall], 1<<(2*net.Inputs+wall)) {
			visit(part, wall+1)
		}
	}
	visit(boxCorners(neurons, region), 0)
	return least, at
}

func boxCorners(neurons []Neuron, region *query.Region) (cell []corner) {
	for pattern := range 1 << len(region.Lo) {
		var c corner
		for j := range region.Lo {
			side := pattern >> j & 1
			c.x = append(c.x, [2]float64{region.Lo[j].Down, region.Hi[j].Up}[side])
			c.walls |= 1 << (2*j + side)
		}
		cell = append(cell, corner{Eval(neurons, c.x), c.walls})
	}
	return cell
}

// cut returns the parts of a cell on each side of a function that is linear on it.
// Two corners that share all their walls but one are the ends of an edge.
func cut(neurons []Neuron, inputs int, cell []corner, side func([]float64) float64, wall uint64) [][]corner {
	var below, above, between []corner
	for _, c := range cell {
		if side(c.x) < 0 {
			below = append(below, c)
		} else {
			above = append(above, c)
		}
	}
	if len(below) == 0 || len(above) == 0 {
		return [][]corner{cell}
	}
	for _, a := range below {
		for _, b := range above {
			if bits.OnesCount64(a.walls&b.walls) < inputs-1 {
				continue
			}
			share, x := side(a.x)/(side(a.x)-side(b.x)), make([]float64, inputs)
			for j := range x {
				x[j] = a.x[j] + share*(b.x[j]-a.x[j])
			}
			between = append(between, corner{Eval(neurons, x), a.walls&b.walls | wall})
		}
	}
	return [][]corner{append(below, between...), append(above, between...)}
}

// Margin is at most zero where the network's values violate: it is the least, over
// the region's clauses, of a clause's greatest row or choice.
func Margin(net *network.Net, region *query.Region, values []float64) float64 {
	var anyOf func(clauses []query.Clause) float64
	anyOf = func(clauses []query.Clause) float64 {
		least := math.Inf(1)
		for _, c := range clauses {
			most := math.Inf(-1)
			for _, i := range c.Rows {
				most = max(most, rowAt(net, region.Rows[i], values))
			}
			for _, choice := range c.Choices {
				most = max(most, anyOf(choice))
			}
			least = min(least, most)
		}
		return least
	}
	return anyOf(region.Clauses)
}

func rowAt(net *network.Net, row query.Row, values []float64) float64 {
	sum := row.Const.Down
	for _, t := range row.Terms {
		v := t.Var
		if int(v) >= net.Inputs {
			v = net.Outputs[int(v)-net.Inputs]
		}
		sum += t.Coef.Down * values[v]
	}
	return sum
}

// Region returns the box [−radius, radius] with the given clauses, in which row i
// says that output i is at most zero.
func Region(net *network.Net, radius float64, clauses ...query.Clause) *query.Region {
	region := &query.Region{Clauses: clauses}
	for range net.Inputs {
		region.Lo, region.Hi = append(region.Lo, query.Float(-radius)), append(region.Hi, query.Float(radius))
	}
	for i := range net.Outputs {
		region.Rows = append(region.Rows, query.Row{Terms: []query.Term{{Var: int32(net.Inputs + i), Coef: query.Float(1)}}})
	}
	return region
}
