package search

import (
	"math"

	"holdfast/internal/attack"
	"holdfast/internal/bound"
)

const (
	// A point is comfortably a violation once its margin is this many times the
	// noise of evaluating it. Any other is first pushed away from the boundary.
	comfortable = 16
	polishSteps = 24
	// A replay costs about this many evaluations of the unreduced network.
	replayCost = 20
)

// A scout decides which points are worth a replay.
type scout struct {
	polisher attack.Points
	// failures counts the replays in vain, and next is the work at which the next
	// one is due. They keep points on the boundary from taking all of the time.
	failures, next int64
}

// tryCorners evaluates each open lane's minimiser, and returns by how much each misses.
func (w *worker) tryCorners(s *Scene, nodes []*Node, closed *[bound.Lanes]bool) (misses [bound.Lanes]float32) {
	nearest := -1
	for lane, n := range nodes {
		if closed[lane] {
			continue
		}
		if nearest < 0 {
			w.points.Bind(s.Net)
			copy(w.points.Inputs(), w.batch.Corners())
			w.points.Evaluate()
		}
		if misses[lane], _ = w.points.Miss(lane, &n.Goal.Clause); nearest < 0 || misses[lane] < misses[nearest] {
			nearest = lane
		}
	}
	if nearest >= 0 {
		w.offer(s, nodes[nearest].Goal, nearest)
	}
	return misses
}

// tryOffsets evaluates, in lane 0, the point at the given offsets from the centre.
func (w *worker) tryOffsets(s *Scene, g *Goal, offsets []float64) (miss float32) {
	w.points.Bind(s.Net)
	inputs := w.points.Inputs()
	for i := range inputs {
		x := float32(offsets[i] / max(s.Net.Radius[i], math.SmallestNonzeroFloat64))
		for lane := range inputs[i] {
			inputs[i][lane] = x
		}
	}
	w.points.Evaluate()
	return w.offer(s, g, 0)
}

// offer takes a lane of w.points to the judge if it may violate the goal, and
// returns by how much it misses.
func (w *worker) offer(s *Scene, g *Goal, lane int) float32 {
	miss, row := w.points.Miss(lane, &g.Clause)
	s.lead.consider(&w.points, g, lane, miss)
	noise, record := w.points.Noise(row), float32(w.record.get())
	c := &w.scout
	if !(miss <= record+noise) || w.work() < c.next && !(miss < record-comfortable*noise) {
		return miss
	}
	x := w.points.Point(lane)
	if miss > record-comfortable*noise {
		if better := w.polish(s, g, lane, miss-noise); better != nil {
			w.Judge(s.Region, better)
		}
	}
	if !w.Crew.Stopped() {
		w.Judge(s.Region, x)
	}
	const free = 4
	work := replayCost * (int64(w.Lowered.Values()) + bound.Cost(s.Net))
	c.failures, w.other = c.failures+1, w.other+work
	c.next = w.work() + work*min(max(c.failures-free, 0), 64)
	return miss
}

// polish descends from a lane of w.points, and returns the best point whose miss
// is below the given one, if any.
func (w *worker) polish(s *Scene, g *Goal, lane int, miss float32) (best []float64) {
	p := &w.scout.polisher
	p.Bind(s.Net)
	inputs := p.Inputs()
	for k := range inputs {
		for i := range attack.Lanes {
			inputs[k][i], p.Targets[i] = w.points.Inputs()[k][lane], &g.Clause
		}
	}
	p.Descend(attack.Plan{Steps: polishSteps, First: 0.1, Last: 1e-4}, func() bool {
		nearest := -1
		for i := range attack.Lanes {
			if m, _ := p.Miss(i, &g.Clause); m < miss {
				nearest, miss = i, m
			}
		}
		if nearest >= 0 {
			best = p.Point(nearest)
		}
		return !w.Crew.Stopped()
	})
	return best
}

// consider keeps a point if it is the nearest so far.
func (l *lead) consider(p *attack.Points, g *Goal, lane int, miss float32) {
	if l == nil || !(float64(miss) < l.miss.get()) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.miss.set(float64(miss))
	l.goal, l.point = g, l.point[:0]
	for k, inputs := 0, p.Inputs(); k < len(inputs); k++ {
		l.point = append(l.point, inputs[k][lane])
	}
}
