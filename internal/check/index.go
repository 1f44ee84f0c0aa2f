package check

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"holdfast/internal/proof"
)

// maxDepth caps the steps on one path from a root.
const maxDepth = 200_000

// An index says how a proof's steps hang together. Its slices go by ID.
type index struct {
	depth []int32
	// base is the nearest Root or Bounds step at or above a step.
	base []proof.ID
	// The children of step i are below[starts[i]:starts[i+1]]. Those of step 0
	// are the roots and the frames.
	below  []proof.ID
	starts []int
}

func (x *index) children(id proof.ID) []proof.ID { return x.below[x.starts[id]:x.starts[id+1]] }

func newIndex(f *proof.File) (index, error) {
	n := len(f.Steps) + 1
	x := index{make([]int32, n), make([]proof.ID, n), make([]proof.ID, n-1), make([]int, n+2)}
	for i := range f.Steps {
		step := &f.Steps[i]
		x.starts[step.Parent+2]++
		x.base[step.ID] = step.ID
		if step.Parent == 0 {
			continue
		}
		if kind := f.Step(step.Parent).Kind; kind == proof.Leaf || kind == proof.Lemma || kind == proof.Frame || kind == proof.Cut {
			return x, refuse("step %d hangs on step %d, which makes no state", step.ID, step.Parent)
		}
		if x.depth[step.ID] = x.depth[step.Parent] + 1; x.depth[step.ID] > maxDepth {
			return x, refuse("the proof is more than %d steps deep, which is the limit", maxDepth)
		}
		if step.Kind != proof.Bounds {
			x.base[step.ID] = x.base[step.Parent]
		}
	}
	for i := 1; i < len(x.starts); i++ {
		x.starts[i] += x.starts[i-1]
	}
	for i := range f.Steps {
		next := &x.starts[f.Steps[i].Parent+1]
		x.below[*next] = f.Steps[i].ID
		*next++
	}
	return x, nil
}

// A naming says that the proof's value first+i is the net's values[i].
type naming struct {
	first  int
	values []int32
}

// nameNeurons finds each neuron of the proof's head in the net.
func nameNeurons(n *net, layers []proof.Layer) ([]naming, error) {
	var names []naming
	for _, l := range layers {
		index, found := n.neurons[[2]int{l.Node, l.Piece}]
		values := make([]int32, len(l.Elements))
		for i, element := range l.Elements {
			var at int
			if found {
				at, found = slices.BinarySearch(n.layers[index].elements, element)
			}
			if !found {
				return nil, refuse("the proof is of another network: this one has no %s", describe(l.Node, l.Piece, element))
			}
			values[i] = n.layers[index].first + int32(at)
		}
		if len(values) > 0 {
			names = append(names, naming{l.First, values})
		}
	}
	slices.SortFunc(names, func(a, b naming) int { return cmp.Compare(a.first, b.first) })
	return names, nil
}

// value returns the net's number for an input or a neuron of the proof.
func (c *checker) value(v int32) (int32, error) {
	if int(v) < c.net.inputs {
		return v, nil
	}
	return c.neuron(v)
}

// neuron returns the net's number for a neuron of the proof.
func (c *checker) neuron(v int32) (int32, error) {
	i := sort.Search(len(c.names), func(i int) bool { return c.names[i].first > int(v) }) - 1
	if i < 0 || int(v)-c.names[i].first >= len(c.names[i].values) {
		return 0, refuse("the proof takes value %d for a neuron, and its head names none", v)
	}
	return c.names[i].values[int(v)-c.names[i].first], nil
}

// name describes one of the net's neurons.
func (n *net) name(v int32) string {
	l := &n.layers[n.layerOf[v]]
	return describe(l.node, l.piece, l.elements[v-l.first])
}

func describe(node, piece int, element int32) string {
	if piece == 0 {
		return fmt.Sprintf("neuron %d of node %d", element, node)
	}
	return fmt.Sprintf("neuron %d of node %d, piece %d", element, node, piece)
}

// readClaims reads a Bounds step, with the net's numbers for its neurons.
func (c *checker) readClaims(id proof.ID, b *proof.Body) error {
	err := c.file.Read(id, b)
	for i := 0; err == nil && i < len(b.Claims); i++ {
		b.Claims[i].Value, err = c.neuron(b.Claims[i].Value)
	}
	return err
}

// readFrame reads a frame, with the net's numbers for its neurons.
func (c *checker) readFrame(id proof.ID, b *proof.Body) error {
	if id == 0 || id > proof.ID(len(c.file.Steps)) || c.file.Step(id).Kind != proof.Frame {
		return refuse("the proof takes step %d for a frame, and it is none", id)
	}
	err := c.file.Read(id, b)
	for i := 0; err == nil && i < len(b.Values); i++ {
		b.Values[i], err = c.neuron(b.Values[i])
	}
	return err
}

func (c *checker) readShrink(id proof.ID, b *proof.Body) error {
	err := c.file.Read(id, b)
	if err == nil && (len(b.Lo) != c.net.inputs || len(b.Hi) != c.net.inputs) {
		return refuse("the box of step %d does not have the network's %d inputs", id, c.net.inputs)
	}
	return err
}
