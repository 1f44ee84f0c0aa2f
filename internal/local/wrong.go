package local

import "holdfast/internal/query"

// A Head is the run of outputs that holds a network's answer.
type Head struct {
	// Inputs counts the network's inputs, after which a formula numbers its outputs.
	Inputs int
	// The answer is the outputs First to First+Size−1.
	First, Size int
	// Threshold divides the two classes of a single output: class 1 lies above it.
	Threshold query.Number
}

// Answer returns the head's part of the network's outputs.
func (h Head) Answer(outputs []float64) []float64 { return outputs[h.First : h.First+h.Size] }

// Classes returns the number of classes that the head tells apart.
func (h Head) Classes() int { return max(h.Size, 2) }

// Class returns the first class with the highest score, other than the class except.
func (h Head) Class(outputs []float64, except int) int {
	scores := h.Answer(outputs)
	if h.Size == 1 {
		scores = []float64{h.Threshold.Mid(), scores[0]}
	}
	best := -1
	for class, score := range scores {
		if class != except && (best < 0 || score > scores[best]) {
			best = class
		}
	}
	return best
}

// OtherClass holds where some class scores at least as high as the label. A tie
// counts as wrong, so robustness does not depend on how a runtime breaks ties.
func (h Head) OtherClass(label int) query.Any {
	if h.Size == 1 {
		return query.Any{h.beyond(0, h.Threshold, label == 0, false)}
	}
	var wrong query.Any
	for class := range h.Size {
		if class != label {
			wrong = append(wrong, query.All{Rows: []query.Row{query.AtMost(h.variable(label), h.variable(class), false)}})
		}
	}
	return wrong
}

// OffTarget holds where some output is further than its tolerance from its target.
func (h Head) OffTarget(targets []float64, tolerance []query.Number) query.Any {
	var wrong query.Any
	for i, t := range targets {
		target := query.Float(t)
		wrong = append(wrong, h.beyond(i, target.Add(tolerance[i]), true, true), h.beyond(i, target.Sub(tolerance[i]), false, true))
	}
	return wrong
}

// beyond holds where output i is above a limit, or else below it.
func (h Head) beyond(i int, limit query.Number, above, strict bool) query.All {
	row := query.Row{Terms: []query.Term{{Var: int32(h.variable(i)), Coef: query.Float(1)}}, Const: limit.Neg(), Strict: strict}
	if above {
		row.Terms[0].Coef, row.Const = query.Float(-1), limit
	}
	return query.All{Rows: []query.Row{row}}
}

func (h Head) variable(i int) int { return h.Inputs + h.First + i }
