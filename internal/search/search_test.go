package search

import (
	"math"
	"math/rand/v2"
	"testing"

	"holdfast/internal/crew"
	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/reduce"
	"holdfast/internal/tiny"
)

// A problem asks whether a random network's output can fall to its least value plus shift.
type problem struct {
	*Team
	net    *network.Net
	region *query.Region
	goals  []*Goal
	// found is set once a candidate has violated.
	found bool
}

func newProblem(t *testing.T, seed uint64, shift float64, widths ...int) *problem {
	p := &problem{net: tiny.Random(rand.New(rand.NewPCG(seed, 1)), tiny.Shape{Inputs: 3, Widths: widths, Outputs: 1})}
	p.region = tiny.Region(p.net, 1, query.Clause{Rows: []int32{0}})
	least, _ := tiny.Minimum(p.net, p.region)
	p.region.Rows[0].Const, p.goals = query.Float(-least-shift), []*Goal{{Clause: p.region.Clauses[0]}}
	run := &Run{Context: t.Context(), Crew: crew.New(1), Lowered: p.net}
	run.Judge = func(_ int, x []float64) {
		if tiny.Margin(p.net, p.region, tiny.Eval(tiny.Neurons(p.net), x)) < 0 {
			p.found = true
			run.Crew.Stop()
		}
	}
	p.Team = NewTeam(run)
	return p
}

func (p *problem) scene(e Effort) *Scene {
	return p.Reduce(p.Begin(reduce.Start(p.net, p.region), 0), e)
}

func TestNoSampleLiesOutsideANeuronsBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for seed := range uint64(20) {
		p, last := newProblem(t, seed, 0, 5, 5, 4), math.Inf(1)
		neurons := tiny.Neurons(p.net)
		for _, e := range []Effort{{Intervals: true}, {}, {Steps: 10}, {Steps: 10, Splits: 40}} {
			s, width := p.scene(e), 0.0
			bounds := map[int32][2]float32{}
			for v, name := range s.Net.Names[:s.Net.Hidden()] {
				bounds[name], width = [2]float32{s.Net.Lo[v], s.Net.Hi[v]}, width+float64(s.Net.Hi[v]-s.Net.Lo[v])
			}
			for h := s.past; h != nil; h = h.before {
				for _, c := range h.settled {
					bounds[c.Value] = [2]float32{c.Lo, c.Hi}
				}
			}
			for range 200 {
				x := make([]float64, 3)
				for i := range x {
					x[i] = min(max(4*random.Float64()-2, -1), 1)
				}
				values := tiny.Eval(neurons, x)
				for _, n := range neurons[:len(neurons)-1] {
					if b, z := bounds[int32(n.Value)], n.Arg(values); z < float64(b[0]) || z > float64(b[1]) {
						t.Fatalf("seed %d, %+v: neuron %d is %v, outside %v", seed, e, n.Value, z, b)
					}
				}
			}
			if width > last*1.001 {
				t.Errorf("seed %d, %+v: the widths add up to %v, after %v", seed, e, width, last)
			}
			last = width
		}
	}
}

func TestCutsRaiseTheBoundAndNeverPassTheMinimum(t *testing.T) {
	raised := 0
	for seed := range uint64(40) {
		p := newProblem(t, seed, 0, [][]int{{10}, {7, 4}}[seed%2]...)
		p.Judge = func(int, []float64) {}
		p.Aim(math.Inf(1), math.Inf(-1))
		s := p.scene(Effort{})
		roots := p.Bound(s, Roots(s, p.goals), 100)
		cut, nodes := p.Strengthen(s, roots)
		if cut == nil {
			continue
		}
		if nodes[0].Bound > 0 {
			t.Errorf("seed %d: the bound is %v above the minimum", seed, nodes[0].Bound)
		}
		if nodes[0].Bound > 0.9*roots[0].Bound {
			raised++
		}
		for shift, violated := range map[float64]bool{1e-4: true, -1e-4: false} {
			p.Aim(shift, shift)
			closed := p.NewSearch(cut, nodes, Method{Split: FSB}).Advance(1e9)
			if !violated && (!closed || p.Tied.Load()) || violated && closed && !p.Tied.Load() {
				t.Errorf("seed %d, target %v: closed %v", seed, shift, closed)
			}
			p.Tied.Store(false)
		}
	}
	if raised < 10 {
		t.Errorf("cuts raised only %d bounds", raised)
	}
}

func TestLearnerAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(60) {
		for shift, violated := range map[float64]bool{1e-5: true, -1e-5: false} {
			p := newProblem(t, seed, shift, 6, 6, 4)
			s := p.scene(Effort{})
			if closed := p.NewLearner(s, Roots(s, p.goals)).Advance(math.MaxInt64); closed == violated || p.found != violated {
				t.Errorf("seed %d, shift %v: closed %v, found %v", seed, shift, closed, p.found)
			}
		}
	}
}
