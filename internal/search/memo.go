package search

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"holdfast/internal/proof"
)

// A Memo is what an earlier proof suggests for one region: how to bound each
// neuron, and how to split each clause. All of it is proved again.
type Memo struct {
	file *proof.File
	// rename gives each of the proof's values its number in the present network, or −1.
	rename []int32
	// first is the proof's first list of bounds, which the plain passes gave.
	first proof.ID
	// lemmas lists those that hold in the whole region, and trees holds each clause's last tree.
	lemmas []*proof.Outline
	trees  map[int]*sketch
	// cuts holds the cuts on each state, and last is the state that the last leaf's tree is on.
	cuts map[proof.ID][]proof.ID
	last proof.ID
	// plant fills the trees, which is left until they are wanted.
	plant func()

	frames sync.Map
}

// A sketch is a tree of splits on neurons. A leaf may have multipliers.
type sketch struct {
	neuron, leaves int32
	children       *[2]sketch
	// step holds the multipliers of a clause's leaf, or of one nearby, and dual those of a lemma's.
	step proof.ID
	dual *proof.Dual
}

// NewMemos sorts a proof's steps by region.
func NewMemos(file *proof.File, rename []int32) map[int]*Memo {
	memos, of := map[int]*Memo{}, make([]*Memo, len(file.Steps)+1)
	// base is the step from which only splits of neurons lead to a step, unless an
	// input was split on the way to it.
	base := make([]proof.ID, len(file.Steps)+1)
	var leaves []*proof.Outline
	for i := range file.Steps {
		s := &file.Steps[i]
		m := of[s.Parent]
		switch {
		case s.Kind == proof.Root:
			m = &Memo{file: file, rename: rename, trees: map[int]*sketch{}, cuts: map[proof.ID][]proof.ID{}}
			memos[int(s.Region)], base[s.ID] = m, s.ID
		case m == nil:
		case s.Kind == proof.Bounds && base[s.Parent] == s.Parent:
			if base[s.ID] = s.ID; m.first == 0 {
				m.first = s.ID
			}
		case s.Kind == proof.Split && s.Point == 0 && int(s.Value) >= file.Head.Query.Inputs:
			base[s.ID] = base[s.Parent]
		case s.Kind == proof.Lemma && base[s.Parent] == s.Parent:
			m.lemmas = append(m.lemmas, s)
		case s.Kind == proof.Leaf && base[s.Parent] != 0 && s.Clause != proof.NoClause:
			leaves, m.last = append(leaves, s), base[s.Parent]
		case s.Kind == proof.Cut:
			m.cuts[s.Parent] = append(m.cuts[s.Parent], s.ID)
		}
		of[s.ID] = m
	}
	plant := sync.OnceFunc(func() { plantTrees(file, leaves, of, base) })
	for _, m := range memos {
		m.plant = plant
	}
	return memos
}

// plantTrees gives each clause the tree that its last leaf belongs to.
func plantTrees(file *proof.File, leaves []*proof.Outline, of []*Memo, base []proof.ID) {
	bases, places := map[*sketch]proof.ID{}, make([]*sketch, len(file.Steps)+1)
	for _, leaf := range slices.Backward(leaves) {
		m := of[leaf.ID]
		root := m.trees[int(leaf.Clause)]
		if root == nil {
			root = &sketch{}
			m.trees[int(leaf.Clause)], bases[root] = root, base[leaf.Parent]
		}
		if bases[root] == base[leaf.Parent] {
			if place := m.place(root, leaf.Parent, places); place != nil && place.children == nil {
				place.step = leaf.ID
			}
		}
	}
	for root := range bases {
		root.finish()
	}
}

// finish counts the leaves. One that was left open borrows the multipliers of a closed one nearby.
func (k *sketch) finish() {
	if k.leaves = 1; k.children == nil {
		return
	}
	a, b := &k.children[0], &k.children[1]
	a.finish()
	b.finish()
	if a.leaves > b.leaves {
		a, b = b, a
	}
	k.leaves, k.step = a.leaves+b.leaves, cmp.Or(a.step, b.step)
	a.step, b.step = cmp.Or(a.step, k.step), cmp.Or(b.step, k.step)
}

func (m *Memo) name(old int32) int32 {
	if old < 0 || int(old) >= len(m.rename) {
		return -1
	}
	return m.rename[old]
}

// A Sweep is the lemmas of one tightening of an earlier proof.
type Sweep struct {
	memo *Memo
	// lemmas holds the one on each side of each neuron.
	lemmas map[int32]*[2]proof.ID
	// Bytes is their size.
	Bytes int64
	// deepest is the last neuron that has one.
	deepest int32
	tally
}

// Whole reports whether the sweep got as far as the last few of a scene's neurons.
func (s *Sweep) Whole(scene *Scene) bool {
	names := scene.Net.Names[:scene.Net.Hidden()]
	return len(names) == 0 || s.deepest >= names[max(len(names)-group/4, 0)]
}

// Sweeps returns the proof's tightenings in order. Each is to be repeated in its own turn: a
// neuron that a later one settles leaves the network, and takes with it the constraint that an
// earlier lemma may lean on.
func (m *Memo) Sweeps() (sweeps []*Sweep) {
	slices.SortStableFunc(m.lemmas, func(a, b *proof.Outline) int { return cmp.Compare(a.Parent, b.Parent) })
	// The lemmas on one state are about one layer, so a sweep ends where the layers start again.
	var state proof.ID
	highest := int32(math.MaxInt32)
	for i, s := range m.lemmas {
		name := m.name(s.Value)
		if name < 0 || s.Side > proof.Upper {
			continue
		}
		if s.Parent != state {
			lowest := s.Value
			for j := i; j < len(m.lemmas) && m.lemmas[j].Parent == s.Parent; j++ {
				lowest = min(lowest, m.lemmas[j].Value)
			}
			if state = s.Parent; lowest <= highest {
				sweeps, highest = append(sweeps, &Sweep{memo: m, lemmas: map[int32]*[2]proof.ID{}}), 0
			}
		}
		last := sweeps[len(sweeps)-1]
		if last.lemmas[name] == nil {
			last.lemmas[name] = new([2]proof.ID)
		}
		last.lemmas[name][s.Side], last.Bytes, highest = s.ID, last.Bytes+int64(s.Size()), max(highest, s.Value)
		last.deepest = max(last.deepest, name)
	}
	return sweeps
}

// place returns the node of a tree that a state stands for, and makes the path to
// it. It returns nil if the tree already goes another way.
func (m *Memo) place(root *sketch, state proof.ID, places []*sketch) *sketch {
	path := make([]*proof.Outline, 0, 32)
	at := root
	for s := m.file.Step(state); s.Kind == proof.Split; s = m.file.Step(s.Parent) {
		if known := places[s.ID]; known != nil {
			at = known
			break
		}
		path = append(path, s)
	}
	for _, s := range slices.Backward(path) {
		if at.children == nil && at.step == 0 {
			at.neuron, at.children = m.name(s.Value), new([2]sketch)
		}
		if at.children == nil || at.neuron != m.name(s.Value) {
			return nil
		}
		if s.Side == proof.Lower {
			at = &at.children[1]
		} else {
			at = &at.children[0]
		}
		places[s.ID] = at
	}
	return at
}

// step returns the lemma on one side of a neuron, or nil.
func (s *Sweep) step(name int32, side int) *proof.Outline {
	if ids := s.lemmas[name]; ids != nil && ids[side] != 0 {
		return s.memo.file.Step(ids[side])
	}
	return nil
}

// lemma returns a lemma's tree, or nil, and the lower bound that it gave on ±z. The tree lasts
// until the next call.
func (s *Sweep) lemma(step *proof.Outline, r *recall) (*sketch, float64) {
	m, body := s.memo, &r.bodies[0]
	if m.file.Read(step.ID, body) != nil {
		return nil, 0
	}
	s.saw(int64(len(body.Nodes) / 2))
	r.sketches.reset()
	root := &r.sketches.take(1)[0]
	pending := []*sketch{root}
	for i := 0; i < len(body.Nodes) && len(pending) > 0; i++ {
		switch node, at := &body.Nodes[i], pop(&pending); node.Kind {
		case proof.SplitNode:
			at.neuron, at.children = m.name(node.Value), r.sketches.pair()
			pending = append(pending, &at.children[1], &at.children[0])
		case proof.LeafNode:
			at.dual = &node.Dual
		default:
		}
	}
	return root, float64(1-2*int(step.Side)) * step.Point
}

// frame returns the present names of a frame's neurons.
func (m *Memo) frame(id proof.ID) []int32 {
	if known, ok := m.frames.Load(id); ok {
		return known.([]int32)
	}
	var body proof.Body
	if id == 0 || int(id) > len(m.file.Steps) || m.file.Step(id).Kind != proof.Frame || m.file.Read(id, &body) != nil {
		return nil
	}
	for i, old := range body.Values {
		body.Values[i] = m.name(old)
	}
	m.frames.Store(id, body.Values)
	return body.Values
}

// Distance says how far the plain bounds of a scene's neurons are from the earlier
// query's, as a share of their widths. It is zero for the same query, and about one
// or more for an unrelated one. Growth is the share by which the widths have grown.
func (m *Memo) Distance(s *Scene) (distance, growth float64) {
	var body proof.Body
	if m.first == 0 || m.file.Read(m.first, &body) != nil {
		return math.Inf(1), 0
	}
	// A first reduction that wrote lemmas has plain bounds only for the layers before those.
	old, last := map[int32]proof.Claim{}, int32(0)
	for _, c := range body.Claims {
		old[m.name(c.Value)], last = c, max(last, m.name(c.Value))
	}
	sum, count, widths := 0.0, 0, [2]float64{}
	for v, name := range s.Net.Names[:s.Net.Hidden()] {
		if name < 0 || name > last && count > 0 {
			continue
		}
		lo, hi, apart := s.Net.Lo[v], s.Net.Hi[v], 1.0
		if c, ok := old[name]; ok {
			widths[0], widths[1] = widths[0]+float64(c.Hi-c.Lo), widths[1]+float64(hi-lo)
			apart = (math.Abs(float64(c.Lo-lo)) + math.Abs(float64(c.Hi-hi))) / float64(max(hi-lo, c.Hi-c.Lo))
		}
		if count++; apart < 2 {
			sum += apart
		} else {
			sum += 2
		}
	}
	return sum / float64(max(count, 1)), widths[1]/widths[0] - 1
}
