package search

import (
	"slices"

	"holdfast/internal/lp"
	"holdfast/internal/proof"
	"holdfast/internal/reduce"
)

// This file restates multipliers and cuts in a proof's terms.

// logFrame lists the scene's neurons in the proof, if there is one.
func (w *worker) logFrame(s *Scene) {
	if w.log != nil {
		s.frame = w.log.Frame(named(s.Net, slices.Clone(s.Net.Names[:s.Net.Hidden()])))
	}
}

// named drops, from a list with an entry for each hidden neuron, the linear
// values and the cuts: a proof's frames do not speak of them.
func named[T any](n *reduce.Net, list []T) []T {
	kept := 0
	for i := range n.Layers[:len(n.Layers)-1] {
		if layer := &n.Layers[i]; n.Names[layer.First-n.Inputs] != reduce.Unnamed {
			kept += copy(list[kept:], list[layer.First-n.Inputs:][:layer.Size])
		}
	}
	return list[:kept]
}

// laneDual returns the multipliers of a lane's last pass. They last until the next call.
func (w *worker) laneDual(s *Scene, lane int, mu []float32) proof.Dual {
	w.singles = w.batch.Multipliers(w.singles[:0], lane)
	d := proof.Dual{Mu: proof.Vector{F32: mu}, Frame: s.frame}
	w.cutIDs, w.cutSingles = usedCuts(s, w.singles, w.cutIDs[:0], w.cutSingles[:0])
	d.Cuts, d.Weights.F32, d.Lambda.F32 = w.cutIDs, w.cutSingles, named(s.Net, w.singles)
	return d
}

// preciseDual is laneDual for the float64 pass, with the LP's cuts that were added to it.
func (w *worker) preciseDual(s *Scene, mu []float64, added []lp.UsedCut) proof.Dual {
	w.doubles = append(w.doubles[:0], w.precise.Lambda[:s.Net.Hidden()]...)
	d := proof.Dual{Mu: proof.Vector{F64: mu}, Frame: s.frame}
	d.Cuts, d.Weights.F64 = usedCuts(s, w.doubles, nil, nil)
	for _, c := range added {
		if c.Neuron >= 0 && c.Multiplier > 0 { // a checker finds its own tangents to a ball
			d.Cuts, d.Weights.F64 = append(d.Cuts, w.logCutOnce(s, c.Cut)), append(d.Weights.F64, c.Multiplier)
		}
	}
	d.Lambda.F64 = named(s.Net, w.doubles)
	return d
}

// named reports whether a proof can name each of the scene's values.
func (s *Scene) named() bool { return !slices.Contains(s.Net.Names[:s.Net.Hidden()], reduce.Unnamed) }

// logCut restates a cut over the original inputs. Half of what it has to spare covers the
// rounding of that, either way.
func (w *worker) logCut(n *reduce.Net, state proof.ID, c *lp.Cut) proof.ID {
	terms := len(c.Cols) - 1
	constant, values, slopes := -c.Const-c.Spare/2, make([]int32, terms), make([]float64, terms)
	for k, col := range c.Cols[:terms] {
		if slopes[k] = -c.Coefs[k]; int(col) < n.Inputs {
			values[k], constant = n.Free[col], constant-slopes[k]*n.Center[col]
		} else {
			values[k] = n.Names[int(col)-n.Inputs]
		}
	}
	return w.log.Cut(state, n.Names[int(c.Neuron)-n.Inputs], constant, values, slopes)
}

// logCutOnce is logCut for a cut that many leaves may use.
func (w *worker) logCutOnce(s *Scene, c *lp.Cut) proof.ID {
	const most = 1 << 12 // far more than an LP's pool holds
	if w.logged == nil || len(w.logged) > most {
		w.logged = map[*lp.Cut]proof.ID{}
	}
	if w.logged[c] == 0 {
		w.logged[c] = w.logCut(s.Net, s.state, c)
	}
	return w.logged[c]
}

// usedCuts appends the steps and weights of the scene's cuts that have a multiplier. A negative
// one only says what the variables' ranges do, so the bound loses nothing without it.
func usedCuts[T float32 | float64](s *Scene, lambda []T, steps []proof.ID, weights []T) ([]proof.ID, []T) {
	for i, x := range lambda[len(lambda)-len(s.cuts):] {
		if x *= T(s.cuts[i].scale); x > 0 {
			steps, weights = append(steps, s.cuts[i].step), append(weights, x)
		}
	}
	return steps, weights
}
