package lp

import (
	"cmp"
	"math"
	"slices"

	"holdfast/internal/network"
	"holdfast/internal/query"
)

const (
	// worthwhile is the least violation of an ideal cut, in units of its neuron.
	worthwhile = 1e-3
	// maxTangents is the most cuts that one solve makes around the ball.
	maxTangents = 100
	// The pool holds a cut for each neuron, within these limits.
	leastPool, mostPool = 16, 512
)

// A pool keeps cuts as rows of the Simplex. When it is full, a new cut takes the
// place of the one that has been slack for longest.
type pool struct {
	rounds int
	ball   *query.Ball
	cuts   []pooled
	clock  int
	order  []share
}

type pooled struct {
	*Cut
	slot
	used int // when it was last new or had a multiplier
}

// A share is one term of a neuron's row: how much it can vary, and how far up that
// range it is at the present point.
type share struct {
	value        int32
	width, level float64
}

// separate adds cuts that the present point violates, and reports whether it did.
func (r *Relaxation) separate(round int) (added bool) {
	if r.pool.ball != nil && round < maxTangents {
		if cut := tangent(r.pool.ball, r.out.Values); cut != nil {
			added = r.addCut(cut)
		}
	}
	for i := 0; round < r.pool.rounds && i < len(r.neurons); i++ {
		n, v := &r.neurons[i], r.net.Inputs+i
		// A neuron with no multiplier has no say in the bound.
		if n.layer.Kind != network.ReLU || r.out.Lambda[v] == 0 || r.out.Values[v]-max(r.out.Args[v], 0) < worthwhile*n.unit {
			continue
		}
		if cut := r.pool.deepest(n.layer, n.row, v, r.least, r.most, r.out.Values, worthwhile*n.unit); cut != nil && r.addCut(cut) {
			added = true
		}
	}
	return added
}

// At returns the row's value at a point.
func (c *Cut) At(values []float64) float64 {
	sum := c.Const
	for k, v := range c.Cols {
		sum += c.Coefs[k] * values[v]
	}
	return sum
}

// addCut reports false if every cut in a full pool is in use.
func (r *Relaxation) addCut(cut *Cut) bool {
	p := &r.pool
	room := len(r.neurons)
	if p.ball != nil {
		room += 2 * r.net.Inputs
	}
	var to *pooled
	if len(p.cuts) < min(max(room, leastPool), mostPool) {
		p.cuts = append(p.cuts, pooled{slot: r.newSlot()})
		to = &p.cuts[len(p.cuts)-1]
	} else {
		for i := range p.cuts {
			if c := &p.cuts[i]; c.used < p.clock && (to == nil || c.used < to.used) {
				to = c
			}
		}
		if to == nil {
			return false
		}
	}
	clear(r.dense)
	size := 0.0
	for k, v := range cut.Cols {
		size = max(size, math.Abs(cut.Coefs[k]*r.units[v]))
	}
	to.Cut, to.used, to.unit = cut, p.clock, unit(0, size)
	for k, v := range cut.Cols {
		r.dense[v] = cut.Coefs[k] * r.units[v] / to.unit
	}
	r.lp.SetForm(to.form, r.dense)
	r.lp.BoundRow(to.row, math.Inf(-1), -cut.Const/to.unit)
	return true
}

func (r *Relaxation) readCuts(scale float64) {
	r.pool.clock++
	r.out.Cuts = r.out.Cuts[:0]
	for i := range r.pool.cuts {
		if c := &r.pool.cuts[i]; r.lp.dual[c.row] < 0 {
			c.used = r.pool.clock
			r.out.Cuts = append(r.out.Cuts, UsedCut{c.Cut, -scale * r.lp.dual[c.row] / c.unit})
		}
	}
}

// deepest returns the ideal cut on value v that the point violates most, if that is by
// at least enough. Terms join the subset from the lowest level up, while the row, with them
// at their least and the others at their most, is not negative. They keep their weights,
// and the next keeps a part. That is a facet of the ReLU's convex hull over the box of its row's
// values: a cut of Anderson et al., with the binary variable projected out.
func (p *pool) deepest(layer *network.Layer, row netRow, v int, least, most, point []float64, enough float64) *Cut {
	order, room := p.order[:0], row.bias()
	for k, j := range row.block.Cols {
		w := row.weight(k)
		low, high := min(w*least[j], w*most[j]), max(w*least[j], w*most[j])
		if room += high; low < high {
			order = append(order, share{j, high - low, (w*point[j] - low) / (high - low)})
		}
	}
	p.order = order
	slices.SortFunc(order, func(a, b share) int { return cmp.Compare(a.level, b.level) })
	height := 0.0
	for k, s := range order {
		if s.width <= room {
			room, height = room-s.width, height+s.width*s.level
			continue
		}
		if point[v]-(height+room*s.level) < enough {
			break
		}
		subset := make([]int32, k)
		for i := range subset {
			subset[i] = order[i].value
		}
		slices.Sort(subset)
		cut := derive(int32(v), layer, row, least, most, func(j int32, weight float64) float64 {
			if _, kept := slices.BinarySearch(subset, j); kept {
				return weight
			} else if j == s.value {
				return weight * room / s.width
			}
			return 0
		})
		if cut.At(point) > enough/2 { // the row's own error may have used it up
			return cut
		}
		break
	}
	return nil
}

// FirstLayer returns the deepest ideal cut on each ReLU of the first layer that a point
// violates by at least enough. The point is indexed by value, and enough by neuron.
func (m *Mason) FirstLayer(point, enough []float64) (cuts []*Cut) {
	var p pool
	layer := &m.net.Layers[0]
	for i, row := range m.rows[0] {
		if enough[i] < m.most[layer.First+i] {
			if cut := p.deepest(layer, row, layer.First+i, m.least, m.most, point, enough[i]); cut != nil {
				cuts = append(cuts, cut)
			}
		}
	}
	return cuts
}
