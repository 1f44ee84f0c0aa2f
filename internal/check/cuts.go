package check

import (
	"context"

	"holdfast/internal/proof"
)

// A cut says that h = relu(z) is at most a linear roof. That follows if the roof is at
// least 0 and at least z. A leaf may then add any positive multiple of h − roof ≤ 0.

// readRoof returns the neuron of a cut, and the terms of its roof times sign.
func (j *judge) readRoof(step *proof.Outline, sign float64) (neuron int32, roof []term, err error) {
	var body proof.Body
	if err = j.file.Read(step.ID, &body); err != nil {
		return 0, nil, err
	}
	roof = append(make([]term, 0, len(body.Values)+2), term{j.net.one(), sign * step.Point})
	for i, name := range body.Values {
		v, err := j.value(name)
		if err != nil {
			return 0, nil, err
		}
		roof = append(roof, term{v, sign * body.Slopes[i]})
	}
	neuron, err = j.neuron(step.Value)
	return neuron, roof, err
}

// readCuts returns the rows of the cuts that a leaf uses, and marks them for checking.
func (j *judge) readCuts(leaf *proof.Outline, d *proof.Dual) ([][]term, error) {
	const mostKnown = 1 << 14
	if j.cuts = j.cuts[:0]; len(d.Cuts) > 0 && (j.known == nil || len(j.known) > mostKnown) {
		j.known = map[proof.ID][]term{}
	}
	for i, id := range d.Cuts {
		if id == 0 || id > proof.ID(len(j.file.Steps)) || j.file.Step(id).Kind != proof.Cut {
			return nil, refuse("the leaf at step %d takes step %d for a cut, and it is none", leaf.ID, id)
		}
		cut := j.file.Step(id)
		if depth := int(j.depth[cut.Parent]); depth >= len(j.path) || j.path[depth].id != cut.Parent {
			return nil, refuse("the leaf at step %d uses the cut at step %d, which is of another state", leaf.ID, id)
		}
		if !positive(&d.Weights, i) {
			return nil, refuse("the leaf at step %d gives a cut a multiplier that is not positive", leaf.ID)
		}
		if j.known[id] == nil {
			neuron, row, err := j.readRoof(cut, -1)
			if err != nil {
				return nil, err
			}
			j.known[id] = append(row, term{neuron, 1})
			j.used[id].Store(true)
		}
		j.cuts = append(j.cuts, j.known[id])
	}
	return j.cuts, nil
}

func (j *judge) checkCut(ctx context.Context, step *proof.Outline) error {
	j.tally.Lemmas++
	neuron, roof, err := j.readRoof(step, 1)
	if err != nil {
		return err
	}
	once := &proof.Dual{Weights: proof.Vector{F64: []float64{1}}}
	for _, sign := range [...]float64{0, -1} {
		f := inference{value: j.net.argument(neuron), sign: sign, dual: once, cuts: [][]term{roof}, plain: proof.Substitution}
		j.backward(&f)
		if ok, bound := j.exceeds(ctx, &f, 0, true); !ok {
			return refuse("the cut at step %d may lie %g under %s", step.ID, -bound, j.net.name(neuron))
		}
	}
	return nil
}
