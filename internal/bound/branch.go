package bound

import (
	"holdfast/internal/kernel"
	"holdfast/internal/network"
)

// A Candidate is a neuron to split, with its range in the lane.
type Candidate struct {
	Neuron int32
	Lo, Hi float32
	// Score is what the neuron's relaxation cost the bound, on average over the
	// steps. It is zero if there is no candidate.
	Score float32
}

// Candidates takes each lane's neuron with the highest score off the list, so
// that the next call gives the next best.
func (b *Batch) Candidates(out *[Lanes]Candidate) {
	b.score, b.index = kernel.Vec{}, kernel.Vec{}
	for _, r := range b.neurons {
		kernel.Top(&b.score, &b.index, b.state[r.from:r.to], r.from)
	}
	for i := range b.used {
		out[i] = Candidate{}
		if b.score[i] > 0 {
			k := int32(b.index[i])
			v := &b.state[k]
			out[i], v.Score[i] = Candidate{k, v.Lo[i], v.Hi[i], b.score[i] / float32(b.steps+b.proposed)}, 0
		}
	}
}

// Score returns what a neuron's relaxation has cost a lane, on average.
func (b *Batch) Score(lane, neuron int) float32 {
	return b.state[neuron].Score[lane] / float32(b.steps+b.proposed)
}

// Scores copies every lane's Score of the neurons in focus, by neuron, after a single pass.
func (b *Batch) Scores(dst []kernel.Vec) []kernel.Vec {
	dst = kernel.Grow(dst, b.hidden)
	for _, r := range b.neurons {
		for v := r.from; v < r.to; v++ {
			dst[v] = b.state[v].Score
		}
	}
	return dst
}

// Halves returns the two sides of splitting a candidate, the lower first, and
// whether there is room between its bounds.
func (b *Batch) Halves(parent *Split, c Candidate) (below, above Split, ok bool) {
	below = Split{Parent: parent, Neuron: c.Neuron, Lo: c.Lo}
	above = Split{Parent: parent, Neuron: c.Neuron, Hi: c.Hi}
	// The score is about |a| times the height of the relaxation.
	reach := c.Score * (c.Hi - c.Lo) / (-c.Lo * c.Hi)
	if b.net.Curved {
		if layer := b.net.LayerOf(int(c.Neuron)); layer.Kind == network.Smooth {
			point := float32(layer.Curve.SplitPoint(float64(c.Lo), float64(c.Hi)))
			below.Hi, above.Lo = point, point
			below.fan, above.fan = b.spread(new(fan), layer.Curve, c.Lo, point), b.spread(new(fan), layer.Curve, point, c.Hi)
			reach = 4 * c.Score / (c.Hi - c.Lo)
		}
	}
	below.Reach, above.Reach = reach, reach
	return below, above, c.Lo < below.Hi && above.Lo < c.Hi
}

// A Trial is one pass in which each lane has one more split, or none, and the bounds that
// come of it.
type Trial struct {
	Splits [Lanes]*Split
	Bounds [Lanes]float64
}

// Try runs a trial, and leaves the lanes as they were.
func (b *Batch) Try(t *Trial) {
	var saved [Lanes]Split
	var betas kernel.Vec
	for lane, s := range &t.Splits {
		if s == nil {
			continue
		}
		v := &b.state[s.Neuron]
		saved[lane], betas[lane] = Split{Neuron: s.Neuron, Lo: v.Lo[lane], Hi: v.Hi[lane], Reach: v.Reach[lane]}, v.Param[lane]
		if s.fan != nil {
			saved[lane].fan = b.bends[s.Neuron].fans[lane]
		}
		b.narrow(lane, s)
	}
	b.Backward()
	t.Bounds = b.Bound
	for lane, s := range &t.Splits {
		if s != nil {
			b.narrow(lane, &saved[lane])
			b.state[s.Neuron].Param[lane] = betas[lane]
		}
	}
}
