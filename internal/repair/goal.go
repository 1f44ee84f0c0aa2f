package repair

import (
	"math"
	"math/rand/v2"
	"slices"

	"holdfast/internal/curve"
	"holdfast/internal/query"
	"holdfast/internal/search"
	"holdfast/internal/solve"
)

// A goal is one query, with the points and bounds that training works on.
type goal struct {
	*query.Query
	// margin is how far clear of the violation they are pushed.
	margin float64
	// suspects are inputs that violate or have done so. Each step moves some of them
	// toward the violation, so they follow it as the weights change.
	suspects []suspect
	bounds   []relaxed
	// spurious are inputs that violate only in a relaxation.
	spurious [][]float64
}

type suspect struct {
	region *query.Region
	x      []float64
}

// A relaxed is the bound of an open subproblem, as a function of the weights.
type relaxed struct {
	search.Witness
	lines map[int]map[int]curve.Line
	// target is what it should rise to, or NaN until it has been evaluated.
	target float64
}

const mostSuspects = 2048

// learn takes in what a verification found.
func (g *goal) learn(f *Finding, onlySpurious bool) {
	const copies, growth = 16, 1.15
	g.bounds = g.bounds[:0]
	if f.Verdict != solve.Unsat {
		g.margin *= growth
	}
	for range copies {
		if f.Point != nil && !onlySpurious {
			g.suspect(suspect{g.nearest(f.Point), slices.Clone(f.Point)}, nil)
		}
	}
	for _, w := range f.Witnesses {
		if onlySpurious {
			g.spurious = append(g.spurious, w.Point)
			continue
		}
		r := relaxed{w, map[int]map[int]curve.Line{}, math.NaN()}
		for _, layer := range f.Net.Layers {
			for i, element := range layer.Origin.Elements {
				if line, ok := w.Lines[int32(layer.First+i)]; ok {
					if r.lines[layer.Origin.Node] == nil {
						r.lines[layer.Origin.Node] = map[int]curve.Line{}
					}
					r.lines[layer.Origin.Node][int(element)] = line
				}
			}
		}
		g.bounds = append(g.bounds, r)
		g.suspect(suspect{&g.Regions[w.Region], slices.Clone(w.Point)}, nil)
	}
}

// suspect adds a point, in place of a random one or else the oldest if there is no room.
func (g *goal) suspect(s suspect, random *rand.Rand) {
	switch {
	case len(g.suspects) < mostSuspects:
		g.suspects = append(g.suspects, s)
	case random != nil:
		g.suspects[random.IntN(len(g.suspects))] = s
	default:
		g.suspects = append(g.suspects[1:], s)
	}
}

// nearest returns the region that a point lies in, or is least far out of.
func (g *goal) nearest(x []float64) (nearest *query.Region) {
	least := math.Inf(1)
	for i := range g.Regions {
		r, out := &g.Regions[i], 0.0
		for k, v := range x {
			out += max(r.Lo[k].Down-v, v-r.Hi[k].Up, 0)
		}
		if out < least || nearest == nil {
			nearest, least = r, out
		}
	}
	return nearest
}

// draw returns a random point of the query's inputs, often on a face of its box.
func (g *goal) draw(random *rand.Rand) suspect {
	region := &g.Regions[random.IntN(len(g.Regions))]
	return suspect{region, Draw(region, random, 1+random.Float64())}
}

// Draw returns a point of a box. It is uniform if stretch is 1, and beyond that ever more
// of its coordinates are at their ends.
func Draw(r *query.Region, random *rand.Rand, stretch float64) []float64 {
	x := make([]float64, len(r.Lo))
	for i := range x {
		share := min(max(0.5+stretch*(random.Float64()-0.5), 0), 1)
		x[i] = r.Lo[i].Up + share*(r.Hi[i].Down-r.Lo[i].Up)
	}
	return x
}

// miss returns by how much the values of the inputs and outputs miss a region's
// violation, and the row that decides that, which may be nil.
func miss(r *query.Region, values []float64) (margin float64, row *query.Row) {
	margin = r.Margin(values)
	if i := slices.IndexFunc(r.Rows, func(row query.Row) bool { return row.Value(values) == margin }); i >= 0 {
		row = &r.Rows[i]
	}
	return margin, row
}
