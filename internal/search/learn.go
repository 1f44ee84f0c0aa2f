package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/lp"
	"holdfast/internal/network"
	"holdfast/internal/proof"
)

// A Learner searches on ReLUs as a SAT solver does, with the LP to find conflicts.
// A closed leaf seldom needs all of its splits. Those that it needs become a
// nogood, which cuts off every other part of the tree that has them too. That pays
// where the bound says little of which split matters, as in networks that encode logic.
//
// It takes one node at a time, on one worker, and no curves.
type Learner struct {
	team  *Team
	scene *Scene
	roots []*Node

	// trail holds the phases assumed, and levels where in it each decision lies.
	trail   []phase
	levels  []int
	checked int
	neurons []belief
	// watchers lists, for each phase, the nogoods to look at once it is assumed.
	watchers [][]*nogood
	// reads lists the values in each neuron's row. Their heat, like a neuron's activity, rises by
	// bump in each conflict that they have a part in.
	reads [][]int32
	heat  []float64
	bump  float64
	// patience counts down the conflicts until the next restart.
	patience, restarts int
	bytes              int64
}

// A phase is twice a neuron's index, plus one if it is on.
type phase int32

func (p phase) neuron() int32 { return int32(p >> 1) }

type belief struct {
	// assumed is the neuron's phase, or −1.
	assumed phase
	level   int
	// reason rules out the other phase, unless this one was decided.
	reason   *nogood
	activity float64
	marked   bool
}

// A nogood is a set of phases under which the goal is refuted.
type nogood struct {
	phases []phase
	proof  *derivation
}

// A derivation refutes each phase of a neuron in its own way. Nil stands for a leaf.
type derivation struct {
	neuron int32
	sides  [2]*derivation
}

// NewLearner starts a search from nodes over a whole scene.
func (t *Team) NewLearner(s *Scene, roots []*Node) *Learner {
	l := &Learner{team: t.Solo(0), scene: s, roots: slices.Clone(roots)}
	l.reset()
	return l
}

func (l *Learner) reset() {
	l.Drop()
	hidden := l.scene.Net.Hidden()
	*l = Learner{team: l.team, scene: l.scene, roots: l.roots, bump: 1}
	l.neurons, l.watchers = slices.Repeat([]belief{{assumed: -1}}, hidden), make([][]*nogood, 2*hidden)
	l.heat = make([]float64, l.scene.Net.Values())
	for _, layer := range l.scene.Net.Layers {
		for _, b := range layer.Blocks {
			for r := range b.Rows {
				var reads []int32
				for k, col := range b.Cols {
					if b.Weights[k*b.Stride()+r] != 0 {
						reads, l.heat[col] = append(reads, col), l.heat[col]+1
					}
				}
				l.reads = append(l.reads, reads)
			}
		}
	}
}

// Drop gives back the learner's memory.
func (l *Learner) Drop() {
	l.team.hold(-l.bytes)
	l.bytes = 0
}

// Reading is as for a Search, but a learner has no bound to show before it ends.
func (l *Learner) Reading() (lowest float64, open int64) { return math.Inf(-1), 0 }

// Remaining is as for a Search.
func (l *Learner) Remaining() (clauses map[int]bool, share float64) {
	clauses = map[int]bool{}
	for _, n := range l.roots {
		clauses[n.Goal.Index] = true
	}
	return clauses, 1
}

// Advance works until the budget is used up, and reports whether no node is left.
func (l *Learner) Advance(budget int64) (done bool) {
	l.team.spend(nil, budget, func(_ int, w *worker) bool {
		conflict := l.propagate()
		if conflict == nil {
			conflict = l.probe(w)
		}
		if conflict == nil || w.Crew.Stopped() {
			return true
		}
		if learnt := l.analyse(conflict, w.log != nil); len(learnt.phases) > 0 {
			l.learn(learnt)
		} else if l.write(w, learnt.proof, l.roots[0]); !w.Crew.Stopped() {
			l.roots = l.roots[1:]
			l.reset()
		}
		return len(l.roots) > 0
	})
	return len(l.roots) == 0
}

func (l *Learner) assume(p phase, reason *nogood) {
	if reason == nil {
		l.levels = append(l.levels, len(l.trail))
	}
	b := &l.neurons[p.neuron()]
	b.assumed, b.level, b.reason, l.trail = p, len(l.levels), reason, append(l.trail, p)
}

func (l *Learner) holds(p phase) bool { return l.neurons[p.neuron()].assumed == p }

func (l *Learner) backtrack(level int) {
	if level < len(l.levels) {
		for _, p := range l.trail[l.levels[level]:] {
			l.neurons[p.neuron()].assumed = -1
		}
		l.trail, l.levels = l.trail[:l.levels[level]], l.levels[:level]
		l.checked = len(l.trail)
	}
}

// propagate assumes what the nogoods force, and returns one that holds in full, if
// any. Each nogood is watched at its first two phases.
func (l *Learner) propagate() (conflict *nogood) {
	for ; l.checked < len(l.trail) && conflict == nil; l.checked++ {
		p := l.trail[l.checked]
		l.team.workers[0].other += int64(20 * len(l.watchers[p]))
		l.watchers[p] = slices.DeleteFunc(l.watchers[p], func(g *nogood) (moved bool) {
			if g.phases[0] == p {
				g.phases[0], g.phases[1] = g.phases[1], p
			}
			if conflict != nil || l.holds(g.phases[0]^1) {
				return false
			}
			for i, other := range g.phases[2:] {
				if !l.holds(other) {
					g.phases[1], g.phases[2+i], l.watchers[other] = other, p, append(l.watchers[other], g)
					return true
				}
			}
			if l.holds(g.phases[0]) {
				conflict = g
			} else {
				l.assume(g.phases[0]^1, g)
			}
			return false
		})
	}
	return conflict
}

// under returns the root with the given phases.
func (l *Learner) under(phases []phase) *Node {
	n, splits := *l.roots[0], make([]bound.Split, len(phases))
	n.params = bound.Params{}
	for i, p := range phases {
		splits[i] = l.split(n.splits, p)
		n.splits = &splits[i]
	}
	return &n
}

func (l *Learner) split(parent *bound.Split, p phase) bound.Split {
	s := bound.Split{Parent: parent, Neuron: p.neuron(), Lo: l.scene.Net.Lo[p.neuron()], Reach: 1}
	if p&1 == 1 {
		s.Lo, s.Hi = 0, l.scene.Net.Hi[p.neuron()]
	}
	return s
}

// probe solves the LP under the trail. It returns a conflict, or else decides a phase.
func (l *Learner) probe(w *worker) *nogood {
	// The proof is written once the goal is refuted, from the derivation.
	log := w.log
	w.log = nil
	defer func() { w.log = log }()
	w.Subproblems.Add(1)
	s, n := l.scene, l.under(l.trail)
	solution, closed := w.solveLP(s, Triangle, n)
	if closed {
		for v, lambda := range w.precise.Lambda[:s.Net.Hidden()] {
			for k := 0; k < len(l.reads[v]) && lambda != 0; k++ {
				l.heat[l.reads[v][k]] += l.bump
			}
		}
		return &nogood{phases: l.explain(w, solution)}
	}
	if solution != nil && solution.Status == lp.Optimal {
		w.tryOffsets(s, n.Goal, solution.Values)
		f := fork{node: n}
		w.clearForks()
		w.nominateBy(s, &f, func(layer *network.Layer, v int) float64 {
			if w.violation(layer, v, solution) == 0 {
				return 0
			}
			return l.appeal(v-s.Net.Inputs) + l.bump*1e-3*(w.cost(v)+1e-9)
		})
		if f.count > 0 {
			v := f.options[0].halves[0].Neuron
			p := phase(2 * v)
			if solution.Args[s.Net.Inputs+int(v)] > 0 {
				p++
			}
			l.assume(p, nil)
			return nil
		}
	}
	w.exhaust(s, n)
	return &nogood{phases: slices.Clone(l.trail)}
}

// appeal counts the heat of a neuron's values too: the LP may have forced those, so that
// no phase of theirs is on the trail to be blamed.
func (l *Learner) appeal(v int) float64 {
	sum := 0.0
	for _, col := range l.reads[v] {
		sum += l.heat[col]
	}
	return l.neurons[v].activity + sum/float64(max(len(l.reads[v]), 1))
}

// explain returns phases of the trail that suffice for the LP's multipliers to
// close the node. It leaves out the latest ones first.
func (l *Learner) explain(w *worker, solution *lp.Solution) []phase {
	s, target := l.scene, w.target.get()
	surplus, needed := w.surplus*0.9, []phase(nil)
	for _, p := range slices.Backward(l.trail) {
		if loss := w.precise.Loss(int(p.neuron())); loss <= surplus {
			surplus -= loss
		} else {
			needed = append(needed, p)
		}
	}
	n := l.under(needed)
	if w.precise.Pose(s.Net, n.splits); !w.confirmsLP(s, n, solution, target) {
		return slices.Clone(l.trail)
	}
	return needed
}

// analyse resolves a conflict with the reasons of its phases, until only one is of
// its last level. That one comes first. Phases that no decision led to are resolved
// only once all are such, which leaves none: the goal is refuted.
func (l *Learner) analyse(conflict *nogood, derive bool) *nogood {
	learnt, level := &nogood{proof: conflict.proof}, 0
	for _, p := range conflict.phases {
		level = max(level, l.neurons[p.neuron()].level)
	}
	pending := 0
	add := func(phases []phase, except phase) {
		for _, p := range phases {
			if b := &l.neurons[p.neuron()]; p != except && !b.marked {
				if b.marked, b.activity = true, b.activity+l.bump; b.level == level {
					pending++
				} else {
					learnt.phases = append(learnt.phases, p)
				}
			}
		}
	}
	add(conflict.phases, -1)
	for _, p := range slices.Backward(l.trail) {
		b := &l.neurons[p.neuron()]
		if !b.marked || b.level != level {
			continue
		}
		if pending--; pending == 0 && level > 0 {
			learnt.phases = slices.Insert(learnt.phases, 0, p)
			break
		}
		b.marked = false
		add(b.reason.phases, p^1)
		if derive {
			d := &derivation{neuron: p.neuron()}
			d.sides[p&1], d.sides[p&1^1], learnt.proof = learnt.proof, b.reason.proof, d
		}
	}
	for _, p := range learnt.phases {
		l.neurons[p.neuron()].marked = false
	}
	return learnt
}

// learn keeps a nogood, jumps back to where it forces a phase, and restarts now and then.
func (l *Learner) learn(g *nogood) {
	const growth, unit = 1.05, 64
	level := 0
	for i := 1; i < len(g.phases); i++ {
		if at := l.neurons[g.phases[i].neuron()].level; at > level {
			level, g.phases[1], g.phases[i] = at, g.phases[i], g.phases[1]
		}
	}
	l.backtrack(level)
	l.assume(g.phases[0]^1, g)
	if len(g.phases) > 1 {
		for _, p := range g.phases[:2] {
			l.watchers[p] = append(l.watchers[p], g)
		}
	}
	size := int64(100 + 8*len(g.phases))
	l.bytes += size
	l.team.hold(size)
	if l.bump *= growth; l.bump > 1e100 {
		for v := range l.neurons {
			l.neurons[v].activity /= l.bump
		}
		for v := range l.heat {
			l.heat[v] /= l.bump
		}
		l.bump = 1
	}
	if l.patience--; l.patience < 0 { // intervals of 1, 2, 1, 4, 1, 2, 1, 8, … units
		l.restarts++
		l.patience = unit * (l.restarts & -l.restarts)
		l.backtrack(0)
	}
}

// Large reports whether the nogoods take so much memory that the learner should be dropped.
func (l *Learner) Large() bool { return l.bytes > 2*rankedBytes }

// write unfolds a derivation into the proof's tree, and closes each leaf again.
func (l *Learner) write(w *worker, d *derivation, n *Node) {
	if w.log == nil || w.Crew.Stopped() {
		return
	}
	if d == nil {
		leaf := *n
		w.exhaust(l.scene, &leaf)
		return
	}
	for s := n.splits; s != nil; s = s.Parent {
		if s.Neuron == d.neuron {
			l.write(w, d.sides[sideOf(s)], n)
			return
		}
	}
	for side, next := range d.sides {
		split := l.split(n.splits, phase(2*d.neuron)+phase(side))
		c := n.child(w.logSplit(l.scene, n.state, &split), 2)
		c.splits = &split
		l.write(w, next, c)
	}
}

// sideOf returns 1 for the upper half of a ReLU's range, and 0 for the lower.
func sideOf(s *bound.Split) int {
	if s.Hi > 0 {
		return 1
	}
	return 0
}

// logSplit tells the proof of a ReLU's split. Proofs have no curves.
func (w *worker) logSplit(s *Scene, parent proof.ID, split *bound.Split) proof.ID {
	return w.log.Split(parent, s.Net.Names[split.Neuron], 0, sideOf(split) == 1)
}
