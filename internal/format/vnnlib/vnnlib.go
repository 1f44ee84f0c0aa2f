// Package vnnlib reads VNN-LIB 1.0 and 2.0 queries, and writes 1.0.
//
// The reader goes through the text once, and builds no tree of expressions: a
// comparison becomes a bound or a row at once, and negations are pushed inward
// on the way down.
package vnnlib

import (
	"holdfast/internal/format/source"
	"holdfast/internal/query"
)

// MaxDepth caps the nesting of expressions.
const MaxDepth = 2000

// MaxComparisons caps the comparisons of one file.
const MaxComparisons = 1 << 23

// A File is a query as it was written.
type File struct {
	// Formula's inputs are those of all networks, in the order declared. Its
	// outputs are their hidden nodes and outputs, likewise.
	Formula query.Formula
	// Networks is empty in VNN-LIB 1.0.
	Networks []Network
}

// A Network is a declaration of VNN-LIB 2.0.
type Network struct {
	Name string
	// EqualTo and IsomorphicTo name an earlier network, or are empty.
	EqualTo, IsomorphicTo string
	// Tensors are in the order declared.
	Tensors []Tensor
	Line    int
}

// A Role says what a tensor is to its network.
type Role uint8

// The roles.
const (
	Input Role = iota
	Hidden
	Output
)

// A Tensor is a declared input, hidden node or output.
type Tensor struct {
	Role Role
	// Name and Type are spelt as in the file.
	Name, Type string
	Shape      []int
	// Node is the model's name for a hidden node.
	Node string
	// First is the formula's variable for the first of the Size elements.
	First, Size int
	Line        int
}

// Read reads the query in a file.
func Read(path string) (*File, error) {
	text, err := source.Text(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

type parser struct {
	scanner
	file File
	// declared marks the inputs and the outputs that VNN-LIB 1.0 has declared.
	declared [2][]bool
	// tensors holds those of VNN-LIB 2.0, and is nil in 1.0.
	tensors map[string]Tensor
	// terms is the stack of the linear expressions under way.
	terms              []query.Term
	depth, comparisons int
	asserted           bool
}

// Parse reads the query in text. Errors name path.
func Parse(path string, text []byte) (file *File, err error) {
	p := &parser{scanner: scanner{path: path, text: text, line: 1}}
	defer p.rescue(&err)
	for p.peek() != endOfFile {
		p.command()
	}
	if p.tensors == nil {
		p.countScalars()
	} else {
		p.settleTensors()
	}
	if !p.asserted {
		return nil, source.Errorf(path, 0, "the query asserts nothing; is it cut off?")
	}
	p.file.Formula.Settle()
	return &p.file, nil
}

func (p *parser) command() {
	p.expect('(')
	switch name := p.word(); string(name) {
	case "assert":
		if !p.asserted {
			p.asserted = true
			p.file.Formula.Bounds = make([]query.Bound, 0, p.likelyBounds())
		}
		p.formula(&p.file.Formula.All, false)
	case "declare-const":
		p.declareScalar(false)
	case "declare-fun":
		p.declareScalar(true)
	case "vnnlib-version":
		p.version()
	case "declare-network":
		p.declareNetwork()
	case "set-logic", "set-info", "set-option", "check-sat", "get-model", "get-value", "exit":
		p.skipArguments()
	default:
		p.fail("unknown command %s", quote(name))
	}
	p.expect(')')
}

// likelyBounds guesses two bounds for each input, if the text has room for them.
func (p *parser) likelyBounds() int {
	const shortestBound = len("(< X 0)")
	return min(2*max(len(p.declared[0]), p.file.Formula.Inputs), len(p.text)/shortestBound)
}
