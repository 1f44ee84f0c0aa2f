package graph

import (
	"fmt"
	"slices"
)

// A Head says where an output comes from, if it is the result of a final Softmax,
// LogSoftmax or ArgMax.
type Head struct {
	// Op is one of those three.
	Op Op
	// Output is the flat index of the output in the original graph.
	Output int
	// Group is shared by the outputs that are normalised together. Two outputs of
	// Softmax or LogSoftmax compare as their logits do if Op and Group are the same.
	Group int
	// Logits holds, for ArgMax, the flat outputs of the new graph that it chooses
	// among. The result is the label of the first largest, or of the last if Last is set.
	Logits []int
	Labels []float64
	Last   bool
}

// Logits returns a graph that can be lowered, and the heads that it lacks, in the
// order of their outputs. The outputs keep their numbers: one of Softmax or
// LogSoftmax becomes its logit, and one of ArgMax becomes zero, with its logits
// appended as further outputs. A graph without heads is returned as it is.
func (g *Graph) Logits() (*Graph, []Head) {
	if !slices.ContainsFunc(g.Nodes, func(n Node) bool { return n.Op.isHead() }) {
		return g, nil
	}
	out := *g
	out.Nodes, out.Outputs = slices.Clone(g.Nodes), slices.Clone(g.Outputs)
	for i, n := range g.Nodes {
		switch n.Op {
		case Softmax, LogSoftmax:
			out.Nodes[i] = Node{Op: Cast, Args: n.Args, Size: n.Size, Type: n.Type, Constant: n.Constant, Name: n.Name}
		case ArgMax:
			out.Nodes[i] = Node{Op: Const, Size: n.Size, Type: n.Type, Constant: true, Data: Float64s(make([]float64, n.Size))}
		}
	}
	var heads []Head
	appended := map[int]int{} // the first flat output of each ArgMax's logits
	size := g.OutputSize()
	origins := g.headOrigins()
	flat := 0
	for _, p := range g.Outputs {
		for i, from := range origins[p.Node] {
			if from.group == 0 {
				continue
			}
			n := &g.Nodes[from.node]
			h := Head{Op: n.Op, Output: flat + i, Group: from.group}
			if n.Op == ArgMax {
				if _, ok := appended[from.node]; !ok {
					logits := &g.Nodes[n.Args[0]]
					out.Outputs = append(out.Outputs, Port{Name: p.Name + " logits", Shape: []int{logits.Size}, Type: logits.Type, Node: n.Args[0]})
					appended[from.node], size = size, size+logits.Size
				}
				h.Labels, h.Last = n.Data.Values(), n.Last
				for j := n.Starts[from.segment]; j < n.Starts[from.segment+1]; j++ {
					h.Logits = append(h.Logits, appended[from.node]+int(j))
				}
			}
			heads = append(heads, h)
		}
		flat += p.Size()
	}
	return out.pruned(), heads
}

// A headOrigin is the segment of a head that an element is a result of. Groups
// number all heads' segments from one, so the zero value stands for none.
type headOrigin struct{ node, segment, group int }

// headOrigins traces the results of heads through Gather and Cast. A node that
// holds none gets nil.
func (g *Graph) headOrigins() [][]headOrigin {
	origins := make([][]headOrigin, len(g.Nodes))
	group := 0
	for i := range g.Nodes {
		switch n := &g.Nodes[i]; {
		case n.Op.isHead():
			for s := range len(n.Starts) - 1 {
				group++
				width := 1
				if n.Op != ArgMax {
					width = int(n.Starts[s+1] - n.Starts[s])
				}
				origins[i] = append(origins[i], slices.Repeat([]headOrigin{{i, s, group}}, width)...)
			}
		case !slices.ContainsFunc(n.Args, func(a int) bool { return origins[a] != nil }):
		case n.Op == Cast:
			origins[i] = origins[n.Args[0]]
		case n.Op == Gather:
			var all []headOrigin
			for _, a := range n.Args {
				all = append(all, origins[a]...)
				all = append(all, make([]headOrigin, g.Nodes[a].Size-len(origins[a]))...)
			}
			origins[i] = pick(all, n.Index)
		}
	}
	return origins
}

// MisplacedHeads describes each node that computes with the result of a head. Such
// a graph is not supported, and its reader must refuse it.
func (g *Graph) MisplacedHeads() []string {
	var faults []string
	origins := g.headOrigins()
	for i := range g.Nodes {
		n := &g.Nodes[i]
		if n.Op == Gather || n.Op == Cast {
			continue
		}
		for _, a := range n.Args {
			at := slices.IndexFunc(origins[a], func(o headOrigin) bool { return o.group != 0 })
			if at < 0 || n.Op == ArgMax && g.keepsOrder(origins[a], n.Starts) {
				continue
			}
			faults = append(faults, fmt.Sprintf("%s: supported only as the last step, but %s uses its result", g.Nodes[origins[a][at].node].Name, n.Name))
		}
	}
	return slices.Compact(faults)
}

// keepsOrder reports whether each segment comes from one Softmax or LogSoftmax
// group, so that its largest element is that with the largest logit.
func (g *Graph) keepsOrder(origins []headOrigin, starts []int32) bool {
	for s := range len(starts) - 1 {
		segment := origins[starts[s]:starts[s+1]]
		for _, o := range segment {
			if o.group == 0 || o.group != segment[0].group || g.Nodes[o.node].Op == ArgMax {
				return false
			}
		}
	}
	return true
}
