package repair

import (
	"math"
	"math/rand/v2"
	"slices"

	"holdfast/internal/crew"
	"holdfast/internal/query"
	"holdfast/internal/train"
)

// What a step works on, for each goal or in all.
const keptBatch, suspectBatch, freshBatch, boundBatch = 160, 32, 16, 8

const (
	firstRate  = 4e-4
	roundSteps = 300
	// These weigh a violation, and a classifier's change of scores, against a change of class.
	pushWeight, fitWeight = 1.0, 0.2
)

type trainer struct {
	Problem
	crew    *crew.Crew
	model   *train.Model
	goals   []*goal
	workers []*worker
	random  *rand.Rand
	// ranks is set if the queries compare outputs with each other, so that their order
	// is what must be kept. Scale is a typical spread of the outputs.
	ranks bool
	scale float64
}

type worker struct {
	// pass runs the model in training, and original the network as it was given.
	pass, original *train.Pass
	random         *rand.Rand
	values, seed   []float64
}

func newTrainer(p Problem, workers *crew.Crew) *trainer {
	t := &trainer{Problem: p, crew: workers, model: train.New(p.Graph), random: rand.New(rand.NewPCG(3, 0))}
	original := train.New(p.Graph)
	for i := range workers.Max() {
		t.workers = append(t.workers, &worker{pass: t.model.NewPass(), original: original.NewPass(), random: rand.New(rand.NewPCG(4, uint64(i)))})
	}
	for _, q := range p.Queries {
		t.goals = append(t.goals, t.newGoal(q))
	}
	const samples = 64
	w := t.workers[0]
	for range samples {
		first := slices.Clone(w.original.Forward(p.Sample(t.random).Input))
		for i, y := range w.original.Forward(p.Sample(t.random).Input) {
			t.scale += math.Abs(y-first[i]) / float64(samples*len(first))
		}
	}
	t.scale = max(t.scale, math.SmallestNonzeroFloat32)
	return t
}

// newGoal takes a small share of a typical margin as the one to reach.
func (t *trainer) newGoal(q *query.Query) *goal {
	const samples, share = 64, 0.03
	g, w := &goal{Query: q}, t.workers[0]
	for _, r := range q.Regions {
		for _, row := range r.Rows {
			outputs := slices.DeleteFunc(slices.Clone(row.Terms), func(t query.Term) bool { return int(t.Var) < q.Inputs })
			t.ranks = t.ranks || len(outputs) > 1
		}
	}
	var margins []float64
	for i := 0; i < samples && len(q.Regions) > 0; i++ {
		s := g.draw(t.random)
		if margin, _ := miss(s.region, w.evaluate(w.original, s.x)); math.Abs(margin) < math.MaxFloat32 {
			margins = append(margins, math.Abs(margin))
		}
	}
	if slices.Sort(margins); len(margins) > 0 {
		g.margin = share * margins[len(margins)/2]
	}
	g.margin = max(g.margin, 1e-6)
	return g
}

func (t *trainer) snapshot() map[string][]float64 {
	weights := t.model.Weights()
	for name, values := range weights {
		weights[name] = slices.Clone(values)
	}
	return weights
}

// train takes one round's steps, which shrink so that it ends where the losses balance.
func (t *trainer) train(round int) {
	passes := make([]*train.Pass, len(t.workers))
	for i, w := range t.workers {
		passes[i] = w.pass
	}
	// Later rounds are longer and bolder, since the earlier ones were not enough.
	steps, rate := roundSteps*(2+min(round, 6))/2, firstRate*math.Pow(1.2, float64(min(round, 10)))
	for step := 0; step < steps && !t.crew.Stopped(); step++ {
		var jobs []func(w *worker)
		var after []func()
		for _, g := range t.goals {
			jobs, after = t.plan(g, jobs, after)
		}
		for range keptBatch {
			jobs = append(jobs, func(w *worker) { t.keep(w, t.Sample(w.random)) })
		}
		t.crew.Each(len(jobs), func(worker, i int) { jobs[i](t.workers[worker]) })
		for _, do := range after {
			do()
		}
		const warmUp, rest = 10, 0.02
		progress := float64(step) / float64(steps)
		t.model.Step(passes, rate*min(float64(step+1)/warmUp, 1)*(rest+(1-progress)*(1-progress)))
	}
}

// plan adds one step's jobs for a goal, and what must be done once they have ended.
func (t *trainer) plan(g *goal, jobs []func(*worker), after []func()) ([]func(*worker), []func()) {
	pick := func(from, count int) []int { return t.random.Perm(from)[:min(from, count)] }
	if t.Spurious {
		for _, i := range pick(len(g.spurious), suspectBatch) {
			jobs = append(jobs, func(w *worker) { t.keep(w, Example{Input: g.spurious[i], Label: -1}) })
		}
		return jobs, after
	}
	if len(g.Regions) == 0 {
		return jobs, after
	}
	for _, i := range pick(len(g.suspects), suspectBatch) {
		jobs = append(jobs, func(w *worker) { w.push(g, g.suspects[i]) })
	}
	for _, i := range pick(len(g.bounds), boundBatch) {
		jobs = append(jobs, func(w *worker) { w.raise(g, &g.bounds[i]) })
	}
	// A query that has never been in doubt is only watched.
	for range min(freshBatch, 2+len(g.suspects)) {
		s, found := g.draw(t.random), false
		jobs = append(jobs, func(w *worker) { found = w.push(g, s) })
		after = append(after, func() {
			if found {
				g.suspect(s, t.random)
			}
		})
	}
	return jobs, after
}

// evaluate returns an input with a pass's outputs appended, until the next call.
func (w *worker) evaluate(p *train.Pass, x []float64) []float64 {
	w.values = append(append(w.values[:0], x...), p.Forward(x)...)
	return w.values
}

// addRow adds a multiple of a row's gradient to the seed, which has a place for each value.
func (w *worker) addRow(row *query.Row, weight float64) {
	for _, t := range row.Terms {
		w.seed[t.Var] += weight * t.Coef.Mid()
	}
}

func (w *worker) clearSeed() { w.seed = append(w.seed[:0], make([]float64, len(w.values))...) }

// push trains a point clear of the violation if it is too near, and reports whether it
// was. The point then takes a step toward the violation.
func (w *worker) push(g *goal, s suspect) bool {
	margin, row := miss(s.region, w.evaluate(w.pass, s.x))
	if row == nil {
		return false
	}
	w.clearSeed()
	w.addRow(row, -pushWeight)
	near := margin < g.margin
	slopes := w.pass.Backward(w.seed[len(s.x):], near)
	size := math.Pow(0.01, w.random.Float64()) / 4
	if near && len(s.x) < 32 { // in few dimensions a long step would lose a small violation
		size /= 8
	}
	for i := range s.x {
		lo, hi := s.region.Lo[i].Up, s.region.Hi[i].Down
		if slope := slopes[i] + w.seed[i]; slope != 0 {
			s.x[i] = min(max(s.x[i]+math.Copysign(size*(hi-lo), slope), lo), hi)
		}
	}
	return near
}

// raise trains the bound of an open subproblem upward, by a part of its gap.
func (w *worker) raise(g *goal, r *relaxed) {
	const part, mostMargins = 0.3, 4
	w.pass.Lines = r.lines
	defer func() { w.pass.Lines = nil }()
	values, bound := w.evaluate(w.pass, r.Point), 0.0
	w.clearSeed()
	for i, index := range r.Rows {
		row := &g.Regions[r.Region].Rows[index]
		bound += float64(r.Weights[i]) * row.Value(values)
		w.addRow(row, -pushWeight*float64(r.Weights[i]))
	}
	if math.IsNaN(r.target) {
		r.target = min(g.margin, bound+g.margin+min(-part*bound, mostMargins*g.margin))
	}
	if bound < r.target {
		w.pass.Backward(w.seed[len(r.Point):], true)
	}
}

// keep trains the model to do at an example what is right, or what the original does.
func (t *trainer) keep(w *worker, e Example) {
	values := w.evaluate(w.original, e.Input)
	if !t.Spurious && slices.ContainsFunc(t.goals, func(g *goal) bool { return g.Violates(values) }) {
		return
	}
	old, now := values[len(e.Input):], w.pass.Forward(e.Input)
	w.clearSeed()
	seed, weight := w.seed[:len(now)], 1.0
	if e.Targets != nil {
		copy(old, e.Targets)
	}
	if t.ranks || e.Label >= 0 {
		weight = fitWeight
		if top := slices.Index(old, slices.Max(old)); e.Label < 0 || e.Label == top {
			keepFirst(seed, old, now, top, 1)
		}
		if e.Label < 0 { // some controllers take the lowest score
			keepFirst(seed, old, now, slices.Index(old, slices.Min(old)), -1)
		}
	}
	for i := range seed {
		// The loss is quadratic up to a tenth of the outputs' spread, and linear beyond.
		seed[i] += weight * min(max(10*(now[i]-old[i])/t.scale, -1), 1)
	}
	w.pass.Backward(seed, true)
}

// keepFirst adds the gradient of a loss for each output that has lost half of its
// distance from the first, in the order that sign gives.
func keepFirst(seed, old, now []float64, first int, sign float64) {
	for i := 0; i < len(old) && first >= 0; i++ {
		if sign*(now[first]-now[i]) < sign*(old[first]-old[i])/2 {
			seed[first], seed[i] = seed[first]-sign, seed[i]+sign
		}
	}
}
