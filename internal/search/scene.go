package search

import (
	"errors"
	"math"
	"slices"
	"sync"

	"holdfast/internal/network"
	"holdfast/internal/proof"
	"holdfast/internal/reduce"
)

// A Scene is a reduced network with its place in the query and in the proof.
type Scene struct {
	Net    *reduce.Net
	Region int

	// state is the proof's state in which Net's bounds hold, and frame lists its neurons.
	state, frame proof.ID
	past         *history
	// parallel is set if bounds are to be a zonotope's.
	parallel bool
	// cuts is set if the last hidden layer is cuts, and recalled if they are an earlier proof's.
	cuts     []stated
	recalled []proof.ID
	// lead is the point that has come closest to a violation, which the attack starts from.
	lead *lead
}

// A history lists the neurons that reductions have taken out, with their bounds.
type history struct {
	settled []proof.Claim
	before  *history
}

type lead struct {
	mu    sync.Mutex
	miss  number
	point []float32
	goal  *Goal
	// calls counts the descents that could have started from it.
	calls int
}

// Begin returns a region's scene before any reduction. It serves only Assume and Reduce.
func (t *Team) Begin(start *reduce.Net, region int) *Scene {
	return &Scene{Net: start, Region: region, state: t.workers[0].log.Root(region)}
}

// Assume restricts a scene from Begin to one side of a split.
func (t *Team) Assume(s *Scene, side Side) {
	s.Net.Assume(side.Value, side.Point, side.Above)
	s.state = t.workers[0].log.Split(s.state, side.Value, side.Point, side.Above)
}

// Reduce returns the scene reduced again, with its neurons tightened as far as
// the effort goes. It returns nil if the crew was stopped. If the result is Empty,
// the proof has been told.
func (t *Team) Reduce(from *Scene, e Effort) *Scene {
	builder := reduce.Builder{Alone: len(t.workers) == 1}
	s := t.reduce(&builder, from, from.state, from.Net.Min, from.Net.Max, &e)
	if s == nil {
		return nil
	}
	s.Net, s.lead = builder.Release(), &lead{}
	s.lead.miss.set(math.Inf(1))
	t.hold(s.Net.Bytes())
	return s
}

// Glimpse is Reduce over a box with plain passes, for a team of one. The result lasts
// only until its next use.
func (t *Team) Glimpse(from *Scene, lo, hi []float64) *Scene {
	return t.glimpse(from, from.state, lo, hi)
}

func (t *Team) glimpse(from *Scene, state proof.ID, lo, hi []float64) *Scene {
	w := t.workers[0]
	w.builder.Alone, w.batch.Coarse = true, true
	defer func() { w.batch.Coarse = false }()
	return t.reduce(&w.builder, from, state, lo, hi, &Effort{})
}

// Drop gives back the memory of a scene from Reduce.
func (t *Team) Drop(s *Scene) { t.hold(-s.Net.Bytes()) }

// reduce is Reduce over a box, with a result that lasts until the builder's next use.
func (t *Team) reduce(b *reduce.Builder, from *Scene, state proof.ID, lo, hi []float64, e *Effort) *Scene {
	w := t.workers[0]
	s := &Scene{Region: from.Region, state: state, past: from.past, parallel: e.Parallel}
	w.claims = w.claims[:0]
	// Lemmas about a layer rest on the claims about those before it.
	commit := func(n *reduce.Net) {
		if len(w.claims) > 0 {
			s.state = w.log.Bounds(s.state, w.claims)
			if settled := slices.DeleteFunc(w.claims, func(c proof.Claim) bool { return !c.Settled }); len(settled) > 0 {
				s.past = &history{slices.Clone(settled), s.past}
			}
			w.claims = w.claims[:0]
		}
		s.Net = n
		if !n.Empty {
			w.logFrame(s)
		}
	}
	b.Crew, b.Claims, b.Refine, b.Unmixed = t.Crew, &w.claims, nil, e.Intervals
	if b.Memory = 0; t.Memory > 0 {
		b.Memory = max(t.Memory-t.Bytes.Load(), 1)
	}
	if !e.Intervals && !e.keep {
		b.Refine = func(n *reduce.Net) {
			e := e
			if s.Net = n; e.Trial != nil {
				e = e.Trial.effort(s)
			}
			if e.Steps > 0 || e.Memo != nil || n.Ball != nil {
				commit(n)
			}
			t.tighten(s, e)
		}
	}
	n, err := b.Reduce(from.Net, lo, hi)
	if errors.Is(err, reduce.ErrMemory) {
		t.overflow()
	}
	if err != nil {
		return nil
	}
	w.other += b.Work()
	commit(n)
	if n.Empty {
		w.log.Leaf(s.state, proof.NoClause, proof.Dual{})
	}
	return s
}

// Nearest returns the least margin that any point has had in a scene from Reduce.
func (s *Scene) Nearest() float64 { return s.lead.miss.get() }

// Lead returns the input that had that margin, or nil. No worker may be busy.
func (s *Scene) Lead() []float64 {
	if s.lead.goal == nil {
		return nil
	}
	return s.Net.Point(func(i int) float64 { return float64(s.lead.point[i]) })
}

// Open returns the number of neurons that are neither settled nor linear.
func (s *Scene) Open() (open int) {
	for i := range s.Net.Layers[:len(s.Net.Layers)-1] {
		if layer := &s.Net.Layers[i]; layer.Kind != network.Linear {
			open += layer.Size
		}
	}
	return open
}
