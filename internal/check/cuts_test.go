package check

import (
	"testing"

	"holdfast/internal/proof"
)

// The chords of relu(x) and relu(−x) add up to 1, which a leaf cannot show without them.
func TestCuts(t *testing.T) {
	for name, c := range map[string]struct {
		constant, slope float64
		weight          float32
		aside, noCut    bool
		words           string
	}{
		"right":              {0.5, 0.5, 1, false, false, ""},
		"under zero":         {0.49, 0.51, 1, false, false, "may lie 0.02"},
		"under the argument": {0.49, 0.49, 1, false, false, "may lie 0.02"},
		"too high to help":   {0.8, 0.5, 1, false, false, "does not refute"},
		"a negative weight":  {0.5, 0.5, -1, false, false, "not positive"},
		"of another state":   {0.5, 0.5, 1, true, false, "of another state"},
		"no cut":             {0.5, 0.5, 1, false, true, "for a cut, and it is none"},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, vee(t, 1.5, func(l *proof.Log, root proof.ID, p *prover) {
				parent := root
				if c.aside {
					parent = l.Split(root, 0, 5, false)
				}
				d := rowsOnly(1)
				d.Frame, d.Lambda.F32, d.Weights.F32 = p.frame, []float32{0, 0, -1}, []float32{c.weight, c.weight}
				for i, sign := range []float64{1, -1} {
					d.Cuts = append(d.Cuts, l.Cut(parent, p.neurons[i], c.constant, []int32{0}, []float64{sign * c.slope}))
				}
				if c.noCut {
					d.Cuts[1] = root
				}
				l.Leaf(root, 0, d)
			}), c.words)
		})
	}
}
