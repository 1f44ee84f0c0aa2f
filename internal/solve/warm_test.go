package solve

import (
	"testing"

	"holdfast/internal/proof"
)

func TestARunThatWasCutOffGoesOnWithTheNextTightening(t *testing.T) {
	p := hardProblem()
	head := proof.Head{Query: p.Query}
	for _, l := range p.Net.Layers[:len(p.Net.Layers)-1] {
		head.Neurons = append(head.Neurons, proof.Layer{First: l.First, Node: l.Origin.Node, Elements: l.Origin.Elements})
	}
	advance := func(o Options, until func(*plan) bool) int {
		s, err := Start(t.Context(), p, o)
		if err != nil {
			t.Fatal(err)
		}
		defer s.End()
		for plan := &s.regions[0].plan; ; {
			if s.Advance(1) || until(plan) {
				return plan.level
			}
		}
	}
	for _, level := range []int{3, 4} {
		memory := proof.NewMemory(head, 64<<20)
		want := advance(Options{Proof: memory.Writer}, func(p *plan) bool { return p.level >= level })
		got := advance(Options{Warm: memory.Finish(proof.End{})}, func(p *plan) bool { return p.level > 0 })
		if want != level || got != want {
			t.Errorf("cut off before effort %d, which should be %d; went on with %d", want, level, got)
		}
	}
}
