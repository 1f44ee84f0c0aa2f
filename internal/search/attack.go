package search

import (
	"math"
	"slices"

	"holdfast/internal/attack"
	"holdfast/internal/bound"
)

// The bounds on the steps of one descent.
const shortest, longest = 6, 200

// bands is how soft a worker's descents are, by turns.
var bands = [...]float64{1, 0.5, 2, 0.15, 0}

// Attack looks for a violation of the nodes' goals by gradient steps.
func (t *Team) Attack(s *Scene, nodes []*Node, budget int64) {
	nodes = slices.Clone(nodes)
	slices.SortStableFunc(nodes, func(a, b *Node) int { return worstLast(b, a) })
	// A longer budget buys both more descents and longer ones.
	cost := bound.Cost(s.Net)
	passes := float64(budget) / float64(2*cost)
	steps := min(max(int(3*math.Sqrt(passes)), shortest), longest)
	t.spend(s.Net, budget, func(_ int, w *worker) bool {
		if w.bind(s.Net) {
			w.descend(s, nodes, steps)
			for start := w.work(); s.Net.Inputs <= attack.Lanes && w.work()-start < int64(2*steps)*cost && !w.Crew.Stopped(); {
				w.descend(s, nodes, 0)
			}
		}
		return true
	})
}

// descend runs one batch of descents, of which some start near the scene's lead.
// With no steps it only samples, which in few dimensions finds what plateaus hide.
func (w *worker) descend(s *Scene, nodes []*Node, steps int) {
	p := &w.points
	p.Bind(s.Net)
	if p.Scatter(w.random); steps > 0 {
		p.Diversify(w.random)
	}
	var goals [attack.Lanes]*Goal
	for lane := range goals {
		// The goals with the lowest bounds get most of the lanes.
		pick := lane
		if u := w.random.Float64(); lane >= len(nodes) || len(nodes) > attack.Lanes/2 {
			pick = int(u * u * float64(len(nodes)))
		}
		goals[lane] = nodes[pick].Goal
	}
	first := 0.6
	if steps > 0 && w.followLead(s.lead, &goals) {
		first = 0.3
	}
	for lane, g := range goals {
		p.Targets[lane] = &g.Clause
	}
	plan := attack.Plan{Steps: steps, First: first, Last: first / float64(max(steps, 1)), Band: bands[w.descents%len(bands)]}
	if steps > 0 {
		w.descents++
	}
	if w.device != nil && steps > 0 && p.Propose(w.device, plan) {
		plan.Steps = 0
	}
	p.Descend(plan, func() bool {
		nearest, least := 0, float32(math.Inf(1))
		for lane, g := range goals {
			if miss, _ := p.Miss(lane, &g.Clause); miss < least {
				nearest, least = lane, miss
			}
		}
		w.other += 20 * attack.Lanes
		w.offer(s, goals[nearest], nearest)
		return !w.Crew.Stopped()
	})
}

// followLead, at every other call, draws the upper half of the lanes toward the lead,
// some more than others.
func (w *worker) followLead(l *lead, goals *[attack.Lanes]*Goal) bool {
	const half = attack.Lanes / 2
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.calls++; l.calls%2 == 0 {
		return false
	}
	inputs := w.points.Inputs()
	for k, x := range l.point {
		for i := range half {
			inputs[k][half+i] = x + (inputs[k][half+i]-x)*float32(i)/(2*half)
		}
	}
	for i := 0; i < half && l.goal != nil; i++ {
		goals[half+i] = l.goal
	}
	return l.goal != nil
}

// Suggest tries the point of the scene that is nearest to an input, and returns the
// goal that it comes nearest to violating.
func (t *Team) Suggest(s *Scene, nodes []*Node, x []float64) *Goal {
	w, net := t.workers[0], s.Net
	offsets := make([]float64, net.Inputs)
	for i, input := range net.Free {
		offsets[i] = min(max(x[input]-net.Center[i], -net.Radius[i]), net.Radius[i])
	}
	w.tryOffsets(s, nodes[0].Goal, offsets)
	nearest, least := nodes[0].Goal, float32(math.Inf(1))
	for _, n := range nodes {
		if miss, _ := w.points.Miss(0, &n.Goal.Clause); miss < least {
			nearest, least = n.Goal, miss
		}
	}
	w.offer(s, nearest, 0)
	return nearest
}

// Revisit descends from an input that violated a related query.
func (t *Team) Revisit(s *Scene, nodes []*Node, x []float64) {
	w, nearest := t.workers[0], t.Suggest(s, nodes, x)
	if w.Crew.Stopped() {
		return
	}
	if better := w.polish(s, nearest, 0, float32(w.record.get())); better != nil {
		w.Judge(s.Region, better)
	}
}
