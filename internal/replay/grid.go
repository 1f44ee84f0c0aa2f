package replay

import (
	"math"

	"holdfast/internal/graph"
	"holdfast/internal/query"
)

// A grid is the values of the model's element types inside one region.
type grid struct {
	region *query.Region
	types  []graph.Type
	// lo and hi are each input's first and last value. If lo > hi, its range holds none.
	lo, hi []float64
	// strict marks the inputs that have a strict bound.
	strict map[int32]bool
	links  []link
}

func newGrid(r *query.Region, types []graph.Type) *grid {
	g := &grid{region: r, types: types, lo: make([]float64, len(types)), hi: make([]float64, len(types))}
	for i, t := range types {
		g.lo[i], g.hi[i] = firstPast(t, r.Lo[i], 1, false), firstPast(t, r.Hi[i], -1, false)
	}
	g.strict = map[int32]bool{}
	for _, b := range r.Strict {
		if g.strict[b.Var] = true; b.Upper {
			g.hi[b.Var] = firstPast(types[b.Var], b.Value, -1, true)
		} else {
			g.lo[b.Var] = firstPast(types[b.Var], b.Value, 1, true)
		}
	}
	g.links = linksOf(r, len(types))
	return g
}

// firstPast returns the first value of type t from n on, going up (+1) or down
// (−1). If strict, n itself does not count.
func firstPast(t graph.Type, n query.Number, direction int, strict bool) float64 {
	x := t.Round(n.Down)
	if direction < 0 {
		x = t.Round(n.Up)
	}
	if t == graph.Float64 && n.Up-n.Down > 0 {
		x, _ = n.Rat().Float64()
	}
	for !math.IsInf(x, 0) {
		if order := query.Float(x).Cmp(n); order == direction || order == 0 && !strict {
			break
		}
		x = next(t, x, direction)
	}
	return x
}

// next returns the neighbour of x among the values of type t.
func next(t graph.Type, x float64, direction int) float64 {
	switch t {
	case graph.Float32:
		return float64(math.Nextafter32(float32(x), float32(math.Inf(direction))))
	case graph.Float64:
		return math.Nextafter(x, math.Inf(direction))
	}
	// A step that doubles rounds to the neighbour before it can pass it.
	for step := max(math.Abs(x)*0x1p-16, 0x1p-140); ; step *= 2 {
		if y := t.Round(x + float64(direction)*step); y != x {
			return y
		}
	}
}

// place moves x to the nearest values of the grid. An input whose range holds
// none keeps a real value inside the range.
func (g *grid) place(x []float64) point {
	p := point{native: make([]float64, len(g.types))}
	for i, t := range g.types {
		if g.lo[i] > g.hi[i] {
			value := g.inRange(i, x[i])
			p.set(int32(i), value, nearest(t, value))
			continue
		}
		v := t.Round(x[i])
		if !(v >= g.lo[i]) {
			v = g.lo[i]
		}
		v = max(min(v, g.hi[i], math.MaxFloat64), -math.MaxFloat64)
		p.set(int32(i), query.Float(v), v)
	}
	return p
}

// clamp moves x into the exact box, and leaves it between the grid's values.
func (g *grid) clamp(x []float64) point {
	p := point{native: make([]float64, len(g.types))}
	for i := range g.types {
		value := g.inRange(i, x[i])
		p.set(int32(i), value, value.Mid())
	}
	return p
}

// inRange returns a real number of input i's range that is close to x.
func (g *grid) inRange(i int, x float64) query.Number {
	lo, hi := g.region.Lo[i], g.region.Hi[i]
	switch {
	case lo.Up < x && x < hi.Down:
		return query.Float(x)
	case g.strict[int32(i)]:
		return lo.Add(hi).Quo(query.Float(2))
	case x >= hi.Down:
		return hi
	}
	return lo
}

// nearest returns the value of type t that is nearest to n.
func nearest(t graph.Type, n query.Number) float64 {
	if x := t.Round(n.Down); x == t.Round(n.Up) {
		return x
	}
	x, _ := n.Rat().Float64()
	return t.Round(x)
}
