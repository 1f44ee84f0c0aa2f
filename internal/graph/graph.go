// Package graph holds a network as it was read, written in a dozen primitive
// operations on flat vectors, with its evaluator and its lowering.
//
// The graph keeps the network's meaning over the reals exactly. Constants are as
// they were stored, and arithmetic on them stays in the graph.
package graph

import "holdfast/internal/curve"

// A Graph is a list of nodes, each of which reads only earlier ones. Nobody
// changes a graph once it is built, so its methods are safe for concurrent use.
type Graph struct {
	Nodes []Node
	// The flat input and output vectors are the ports' elements, in order.
	Inputs, Outputs []Port
	// Hidden lists the named tensors, other than constants, that WithOutputs can expose.
	Hidden []Port
	Source Source
}

// A Port is a node's vector seen as a named tensor in row-major order.
type Port struct {
	Name  string
	Shape []int
	Type  Type
	Node  int
}

// Size returns the number of elements.
func (p Port) Size() int { return Size(p.Shape) }

// InputSize returns the length of the flat input vector.
func (g *Graph) InputSize() int { return totalSize(g.Inputs) }

// OutputSize returns the length of the flat output vector.
func (g *Graph) OutputSize() int { return totalSize(g.Outputs) }

func totalSize(ports []Port) int {
	n := 0
	for _, p := range ports {
		n += p.Size()
	}
	return n
}

// Op is a primitive operation.
type Op uint8

// The operations. Here a and b are the vectors of Args[0] and Args[1], and a
// segment is a[Starts[i]:Starts[i+1]], which is never empty.
const (
	Input  Op = iota // out[i] = the flat input vector at Offset+i
	Const            // out[i] = Data.At(i)
	Gather           // out[i] = (all Args, concatenated)[Index[i]], or 0 if Index[i] < 0
	Cast             // out[i] = a[i]; only native evaluation rounds it
	Add              // out[i] = a[i] + b[i]
	Sub              // out[i] = a[i] − b[i]
	Mul              // out[i] = a[i] · b[i]
	Div              // out[i] = a[i] / b[i]
	MatMul           // see Dims; b is always Constant
	Sum              // out[i] = the sum of segment i
	Max              // out[i] = the largest element of segment i
	Relu             // out[i] = max(a[i], 0)
	Smooth           // out[i] = Curve(a[i])

	// The heads stand only at the end of a graph, and Logits removes them.

	Softmax    // each segment's softmax, in place
	LogSoftmax // the logarithm of that
	ArgMax     // out[i] = Data.At(the position of the largest element in segment i)
)

// A Node computes one flat vector. Only the fields that its Op mentions are set.
//
// Lowering makes neurons of the nodes that are not Constant, and names each by
// its node's index, a piece and an element:
//
//   - Relu and Smooth: piece 0, element i is the function applied to a[i].
//   - Max: start with m = a. In round t = 0, 1, …, for each j whose distance from the
//     start of its segment is an odd multiple of 2^t, the neuron of piece t and
//     element j is h = relu(m[j] − m[j−2^t]), and m[j−2^t] grows by h. In the end
//     out[i] = m[Starts[i]]. Note that j indexes the argument.
//   - Div, where b is not Constant: piece 0, element i is 1/b[i]. Where b repeats an
//     element through Gather, only the first i that reads it has a neuron.
type Node struct {
	Op   Op
	Args []int
	Size int
	// Type is what native evaluation rounds the result to.
	Type Type
	// Constant says that the node does not depend on the inputs.
	Constant bool
	// Name is the stored tensor's name for a Const that is a copy of one, and empty
	// for any other Const. Otherwise it describes the operator that made the node.
	Name string

	Offset int
	Data   Data
	Index  []int32
	Starts []int32
	Dims   Dims
	Curve  curve.Curve
	// Last makes ArgMax take the last of equal elements, not the first.
	Last bool

	// Open says that runtimes differ in how they round the result, by more than any order
	// of summation would.
	Open bool

	// stored marks a Const, and what only rearranges or widens one.
	stored bool
}

// Dims describes a batch of matrix products:
//
//	out[(g·Rows+r)·Cols+c] = Σ_k a[(g·Rows+r)·Inner+k] · b[Weight(g, k, c)].
//
// A convolution is a Gather of each position's window, and then such a product.
type Dims struct {
	Batch, Rows, Inner, Cols int
	// Transposed says that b holds each matrix as Cols × Inner.
	Transposed bool
}

// Weight returns the index in b of row k and column c of matrix g.
func (d Dims) Weight(g, k, c int) int {
	if d.Transposed {
		return (g*d.Cols+c)*d.Inner + k
	}
	return (g*d.Inner+k)*d.Cols + c
}

func (op Op) isHead() bool { return op >= Softmax }

// stored returns the numbers of a node that is a Const, or only rearranges or widens one.
func stored(nodes []Node, node int) (Data, bool) {
	n := &nodes[node]
	if n.Op == Const || !n.stored {
		return n.Data, n.Op == Const
	}
	d, _ := stored(nodes, n.Args[0])
	if n.Op == Gather {
		d = Data{pick(d.narrow, n.Index), pick(d.wide, n.Index)}
	}
	return d, true
}

// pick returns from[index[i]] for each i, and zero for a negative index. Nil gives nil.
func pick[T any](from []T, index []int32) []T {
	if from == nil {
		return nil
	}
	out := make([]T, len(index))
	for i, j := range index {
		if j >= 0 {
			out[i] = from[j]
		}
	}
	return out
}
