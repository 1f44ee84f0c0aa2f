package solve

import (
	"slices"
	"testing"

	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/tiny"
)

// The output is negative only where the inputs add up to far more than they do at random.
// Everywhere else its gradient is zero.
func TestTheAttackTurnsOnAReLUThatIsOff(t *testing.T) {
	const inputs, onset = 400, 60
	net := &network.Net{Inputs: inputs}
	tiny.Append(net, network.ReLU, append(slices.Repeat([]float64{1}, inputs), -onset))
	tiny.Append(net, network.Linear, append(make([]float64, inputs), -1, 100))
	p := tinyProblem(net, *tiny.Region(net, 1, query.Clause{Rows: []int32{0}}))
	x := Deepest(t.Context(), p, nil, Options{})
	if judgement, _ := p.Judge(0, x); judgement != Confirmed {
		t.Errorf("the deepest point has the margin %v", tiny.Margin(net, &p.Query.Regions[0], tiny.Eval(tiny.Neurons(net), x)))
	}
}
