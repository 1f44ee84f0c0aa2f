// Package proof reads and writes proof files. It defines what a proof says, and
// judges none of it: that is the checker's job. docs/proofs.md has the logic and
// the layout.
//
// A proof is a log of steps. Each makes a new state from its parent's, and a
// state is an input box with, for each neuron, bounds on its argument and a flag
// "settled". Inputs and neurons are named by value numbers, which the head ties
// to the graph.
package proof

import (
	"math/big"

	"holdfast/internal/query"
)

// Version is the version of the layout that this package writes. It reads every
// version up to this one.
const Version = 1

// A Head says what a proof is about.
type Head struct {
	About
	// Neurons names the values that are neurons. The first Query.Inputs values
	// are the inputs.
	Neurons []Layer
	// Query is what the steps refute. They name its regions and clauses by index.
	Query *query.Query
}

// About records where a proof came from. Only Arithmetic bears on its meaning.
type About struct {
	// Producer is the version of the program that wrote the proof.
	Producer string `json:"producer"`
	// Arithmetic is "real" or "float32".
	Arithmetic string `json:"arithmetic"`
	// NetworkHash and QueryHash are the inputs' SHA-256 in hexadecimal, if known.
	NetworkHash string `json:"network_sha256,omitempty"`
	QueryHash   string `json:"query_sha256,omitempty"`
}

// A Layer says that value First+i is neuron Piece of element Elements[i] of the
// graph's node Node.
type Layer struct {
	First, Node, Piece int
	Elements           []int32
}

// An Outcome is what a proof claims as a whole.
type Outcome uint8

// The outcomes.
const (
	Partial Outcome = iota // no verdict: the steps only serve to start another run
	Unsat                  // the steps refute every clause
	Sat                    // the point is a counterexample
)

// An End finishes a proof.
type End struct {
	Outcome Outcome
	// Point is the counterexample after Sat.
	Point []float64
}

// An ID names a step. A parent's is smaller than its child's, and zero is none.
type ID uint64

// NoClause stands in for a clause in a step that holds for all of them.
const NoClause = -1

// A Kind is a kind of step. The Log method of the same name says what it means.
type Kind uint8

// The kinds of step. Their numbers are part of the layout.
const (
	Root Kind = iota + 1
	Split
	Case
	Bounds
	Shrink
	Leaf
	Lemma
	Frame
	Cut
)

// A Side is one end of an interval.
type Side uint8

// The sides.
const (
	Lower Side = iota
	Upper
)

// A Pass is a way to choose multipliers that needs none to be stored.
type Pass uint8

// The plain passes.
const (
	// Intervals substitutes through linear nodes only: λ = 0 at every neuron.
	Intervals Pass = iota
	// Substitution also passes through settled neurons, by their nearer phase.
	Substitution
	// Crown also gives every other neuron CROWN's choice of λ.
	Crown
)

// A Claim bounds a neuron's argument. An infinite side claims nothing, nor does
// one that is no tighter than the state's. Any other must follow from a plain
// pass, or from a lemma that hangs on an ancestor of the step.
type Claim struct {
	Value  int32
	Lo, Hi float32
	// Settled sets the neuron's flag. No claim clears it.
	Settled bool
	// LoHint and HiHint name the pass to try first. A wrong hint only costs time.
	LoHint, HiHint Pass
}

// A Vector is a list of multipliers in one of three types. At most one is set.
type Vector struct {
	F32 []float32
	F64 []float64
	Rat []*big.Rat
}

// Len returns the number of multipliers.
func (v *Vector) Len() int { return len(v.F32) + len(v.F64) + len(v.Rat) }

// Float returns multiplier i, or the float64 nearest to it.
func (v *Vector) Float(i int) float64 {
	switch {
	case len(v.F32) > 0:
		return float64(v.F32[i])
	case len(v.F64) > 0:
		return v.F64[i]
	}
	f, _ := v.Rat[i].Float64()
	return f
}

// A Dual holds the multipliers of one Lagrangian bound.
type Dual struct {
	// Mu ≥ 0 weighs the clause's rows, in order. Rows past its end get zero.
	Mu Vector
	// Frame lists the neurons that Lambda is for. It may be zero if there is none.
	Frame ID
	// Lambda is for a prefix of the frame. Any other neuron passes through by its
	// nearer phase if it is settled, and gets zero if it is not.
	Lambda Vector
	// Cuts lists Cut steps, which only a Leaf may use, and Weights ≥ 0 has one for each.
	Cuts    []ID
	Weights Vector
}

// An Outline is the part of a step that a File keeps in memory. The kind says
// which fields are set: those that the Log method of that name takes.
type Outline struct {
	ID, Parent ID
	// Point is a Split's point or a Lemma's bound, and so the new Side of Value.
	// The part of a split that lies above the point has the side Lower. For a Cut it
	// is the constant.
	Point float64
	Value int32
	Side  Side
	Kind  Kind
	// Branches is set for a Lemma whose tree is more than one leaf.
	Branches bool

	Region int32
	// Clause is NoClause in a step that names none.
	Clause, Choice, Alternative int32

	// offset and size locate the body.
	size   int32
	offset int64
}

// A Body is the rest of a step, which is read on demand.
type Body struct {
	Claims []Claim
	Lo, Hi []float64
	Dual   Dual
	Nodes  []Node
	Values []int32
	Slopes []float64

	raw []byte
}

// A NodeKind is a kind of node in a lemma's tree.
type NodeKind uint8

// The kinds of node. The Tree method of the same name says what each means.
const (
	SplitNode NodeKind = iota
	LeafNode
	EmptyNode
)

// A Node is a node of a lemma's tree as it is read back.
type Node struct {
	Kind  NodeKind
	Value int32
	Point float64
	Dual  Dual
}
