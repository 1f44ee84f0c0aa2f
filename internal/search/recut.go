package search

import (
	"slices"

	"holdfast/internal/lp"
	"holdfast/internal/network"
	"holdfast/internal/proof"
)

// A recutter makes an earlier proof's cuts again in a scene. A cut keeps its neuron and its
// slopes, and gets the constant that makes it true there.
type recutter struct {
	scene *Scene
	memo  *Memo
	mason *lp.Mason
	// index is that of recall, and slopes has an entry for each of the scene's values.
	index  []int32
	slopes []float64
	body   proof.Body
	made   map[proof.ID]*lp.Cut
}

// newRecutter needs the scene to have been surveyed.
func (w *worker) newRecutter(s *Scene, m *Memo) *recutter {
	return &recutter{
		scene: s, memo: m, mason: w.newMason(s), index: slices.Clone(w.recall.index),
		slopes: make([]float64, s.Net.Values()), made: map[proof.ID]*lp.Cut{},
	}
}

// value returns the scene's number for one of the proof's values, or −1.
func (r *recutter) value(old int32) int32 {
	net := r.scene.Net
	if int(old) < r.memo.file.Head.Query.Inputs {
		if i, free := slices.BinarySearch(net.Free, old); free {
			return int32(i)
		}
	} else if name := r.memo.name(old); name >= 0 && r.index[name] >= 0 {
		return int32(net.Inputs) + r.index[name]
	}
	return -1
}

// cut returns nil if the step is no cut on a ReLU of the scene.
func (r *recutter) cut(id proof.ID) *lp.Cut {
	const most = 1 << 12
	if cut, known := r.made[id]; known {
		return cut
	}
	file, net := r.memo.file, r.scene.Net
	if id == 0 || id > proof.ID(len(file.Steps)) || file.Step(id).Kind != proof.Cut || file.Read(id, &r.body) != nil {
		return nil
	}
	neuron := r.value(file.Step(id).Value)
	if int(neuron) < net.Inputs || net.LayerOf(int(neuron)-net.Inputs).Kind != network.ReLU {
		return nil
	}
	clear(r.slopes)
	for k, old := range r.body.Values {
		if v := r.value(old); v >= 0 {
			r.slopes[v] = r.body.Slopes[k]
		}
	}
	if len(r.made) > most {
		clear(r.made)
	}
	r.made[id] = r.mason.Cut(neuron, func(v int32) float64 { return r.slopes[v] })
	return r.made[id]
}

// Restore returns the scene with the cuts that the memo's last search had, or nil if they are
// not the kind that Strengthen makes.
func (t *Team) Restore(base *Scene, roots []*Node, m *Memo) *Scene {
	const perNeuron, steps = 8, 8
	first, w := &base.Net.Layers[0], t.workers[0]
	if old := len(m.cuts[m.last]); old == 0 || old > perNeuron*first.Size || len(base.Net.Layers) < 2 || !w.bind(base.Net) {
		return nil
	}
	w.survey(base)
	c, again := t.newCutter(base, roots), w.newRecutter(base, m)
	c.minimisers(base, steps)
	var recalled []proof.ID
	for _, id := range m.cuts[m.last] {
		if cut := again.cut(id); cut != nil && int(cut.Neuron) >= first.First+first.Size {
			return nil
		} else if cut != nil {
			c.cuts, recalled = append(c.cuts, cut), append(recalled, id)
		}
	}
	if len(recalled) == 0 || t.Crew.Stopped() {
		return nil
	}
	s := c.scene(t)
	if s != nil {
		s.recalled = recalled
		c.state(s)
	}
	return s
}

// recalledRow returns the neuron that stands for an earlier proof's cut, or −1, and its scale.
func (s *Scene) recalledRow(id proof.ID) (row int32, scale float64) {
	i, found := slices.BinarySearch(s.recalled, id)
	if !found {
		return -1, 0
	}
	return int32(s.Net.Hidden() - len(s.cuts) + i), s.cuts[i].scale
}
