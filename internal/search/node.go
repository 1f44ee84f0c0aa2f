package search

import (
	"math"
	"slices"

	"holdfast/internal/bound"
	"holdfast/internal/proof"
	"holdfast/internal/query"
)

// A Goal is a clause to refute, with the rows of the choices decided so far.
type Goal struct {
	// Index counts the region's clauses.
	Index int
	query.Clause
}

// A Node is a subproblem: a goal in one part of a scene.
type Node struct {
	Goal *Goal
	// Bound is a proved lower bound on the goal's margin in that part.
	Bound float64

	state proof.ID
	// splits narrows the neurons. If box is set, the scene is reduced again instead.
	splits *bound.Split
	box    *box
	// params are from before the last few splits, which fresh counts.
	params bound.Params
	fresh  int32
	// rank orders a best-first search: the lowest comes first.
	rank float64
	// share is the node's part of the whole tree, if each split is taken to halve it.
	share float64
	// stalls counts the splits in a row that gained next to nothing.
	depth, stalls int32
}

// A box is a part of the inputs of an earlier scene.
type box struct {
	from   *parent
	lo, hi []float64
	bytes  int64
}

// Roots returns a node for each of the goals, over the whole scene.
func Roots(s *Scene, goals []*Goal) []*Node {
	nodes := make([]*Node, len(goals))
	for i, g := range goals {
		nodes[i] = &Node{Goal: g, Bound: math.Inf(-1), state: s.state}
	}
	return nodes
}

// Goals returns the nodes' goals.
func Goals(nodes []*Node) []*Goal {
	goals := make([]*Goal, len(nodes))
	for i, n := range nodes {
		goals[i] = n.Goal
	}
	return goals
}

// bytes estimates what a waiting node holds. Two children share their parameters.
func (n *Node) bytes() int64 {
	const fixed = 200
	size := fixed + 2*int64(len(n.params.Neurons))
	if n.box != nil {
		size += n.box.bytes
	}
	return size
}

// noteGain counts a stall unless the bound has closed the given share of its gap.
func (n *Node) noteGain(before, target, share float64) {
	if n.stalls++; n.Bound-before >= share*(target-before) {
		n.stalls = 0
	}
}

// child returns a node that is one of the given number of parts of n.
func (n *Node) child(state proof.ID, parts int) *Node {
	c := *n
	c.state, c.depth, c.share = state, n.depth+1, n.share/float64(parts)
	return &c
}

// decide appends to w.children a node for each alternative of one of n's choices.
func (w *worker) decide(n *Node, choice int) {
	g := n.Goal
	rest := slices.Delete(slices.Clone(g.Choices), choice, choice+1)
	for i, alternative := range g.Choices[choice] {
		c := n.child(w.log.Case(n.state, g.Index, choice, i), len(g.Choices[choice]))
		c.Goal = &Goal{g.Index, query.Clause{Rows: slices.Concat(g.Rows, alternative.Rows), Choices: slices.Concat(rest, alternative.Choices)}}
		c.params.Weights = nil
		w.children = append(w.children, c)
	}
}

// brokenChoice returns the choice that a lane's point misses most, or −1 if it
// meets them all.
func (w *worker) brokenChoice(g *Goal, lane int) int {
	choice, most := -1, float32(0)
	for i := range g.Choices {
		if miss, _ := w.points.MissAll(lane, g.Choices[i]); miss > most {
			choice, most = i, miss
		}
	}
	return choice
}
