package check

import "math"

// A reach holds a value in every point of a state. Past the net's limit it is
// infinite, and so is every error term that rests on it.
type reach struct {
	lo, hi float64
	// mid and rad are the same interval but for rounding, and mag is max(−lo, hi).
	mid, rad, mag float64
}

// A gauge measures, by interval arithmetic, the magnitudes that error terms are
// made of. What it finds in one state holds in all that lie below.
type gauge struct {
	*state
	reach []reach
	// risk is, for each value, what a pass must give up for each unit of its
	// multiplier: the rounding of the products with its row, the doubt in that
	// row's weights, and noise, which is the network's own rounding.
	risk, noise []float64
	// measured counts the layers that are up to date. The inputs are, unless it is −1.
	measured int
}

func newGauge(s *state) *gauge {
	n := s.net.values
	return &gauge{state: s, reach: make([]reach, n), risk: make([]float64, n), noise: make([]float64, n), measured: -1}
}

// measure brings the first so many layers up to date.
func (g *gauge) measure(layers int) {
	if g.measured < 0 {
		for v := range g.net.zero() + 1 {
			g.setReach(v, g.cells[v].lo, g.cells[v].hi)
		}
		g.measured = 0
	}
	for ; g.measured < layers; g.measured++ {
		l := &g.net.layers[g.measured]
		for v := l.first; v < l.end; v++ {
			if l.args != nil {
				g.measureNeuron(v, l.args[v-l.first])
			} else {
				g.measureRow(l, v)
			}
		}
	}
}

func (g *gauge) setReach(v int32, lo, hi float64) {
	mag := max(math.Abs(lo), math.Abs(hi))
	if mag <= g.net.limit {
		g.reach[v] = reach{lo, hi, (lo + hi) / 2, math.Abs(hi-lo) / 2, mag}
	} else {
		g.reach[v] = reach{-inf, inf, 0, inf, inf}
	}
}

// interval returns the tightest bounds known on neuron v's argument.
func (g *gauge) interval(v, arg int32) (lo, hi float64) {
	c, r := &g.cells[v], &g.reach[arg]
	lo, hi = c.lo, c.hi
	if r.lo > lo {
		lo = r.lo
	}
	if r.hi < hi {
		hi = r.hi
	}
	return lo, hi
}

func (g *gauge) measureNeuron(v, arg int32) {
	lo, hi := g.interval(v, arg)
	g.setReach(v, max(lo, 0), max(hi, 0))
	g.risk[v] = g.net.scatterError()*g.reach[arg].mag + tiny
}

func (g *gauge) measureRow(l *layer, v int32) {
	cols, at := l.row(int(v - l.first))
	var mid, rad, size, doubt float64
	for k, w := range l.weights.mid[at:][:len(cols)] {
		r := &g.reach[cols[k]]
		mid += w * r.mid
		rad += math.Abs(w) * r.rad
		size += math.Abs(w) * r.mag
	}
	if l.weights.rad != nil {
		for k, d := range l.weights.rad[at:][:len(cols)] {
			doubt += d * g.reach[cols[k]].mag
		}
	}
	if g.noise[v] = 0; l.noise > 0 {
		g.noise[v] = (l.noise*(size+doubt) + l.floor) * (1 + float64(len(cols)+8)*unit)
	}
	if !(size+doubt+g.noise[v] <= g.net.limit) { // in float32, a partial sum could overflow
		g.noise[v] = inf
	}
	doubt = doubt*roomy + g.noise[v] + tiny
	g.risk[v] = g.net.scatterError()*size + doubt
	// The sums mid and rad are each off by the rounding of their terms; the rest
	// is for the rounding in their inputs and in the lines below.
	rad += float64(2*len(cols)+16)*unit*(size+doubt) + doubt
	g.setReach(v, mid-rad, mid+rad)
}

// scatterError bounds the error in a value's coefficient, relative to the sum of
// the magnitudes of what was added to it: one product for each term that the
// value appears in, and its share of the objective.
func (n *net) scatterError() float64 { return float64(n.fanOut+2) * unit }
