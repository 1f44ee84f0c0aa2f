package vnnlib

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/query"
)

// Limits on the declarations of VNN-LIB 2.0.
const (
	MaxNetworks = 64
	MaxRank     = 16
)

// index reads digits. It returns −1 for anything else, and at most limit+1.
func index(digits []byte, limit int) int {
	if len(digits) == 0 {
		return -1
	}
	n := 0
	for _, c := range digits {
		if c-'0' > 9 {
			return -1
		}
		n = min(n*10+int(c-'0'), limit+1)
	}
	return n
}

// splitScalar reads X_i as (0, i) and Y_i as (1, i). For any other name i is −1.
func splitScalar(name []byte) (side, i int) {
	if len(name) < 3 || name[0]-'X' > 1 || name[1] != '_' {
		return 0, -1
	}
	return int(name[0] - 'X'), index(name[2:], query.MaxVariables)
}

func (p *parser) declareScalar(function bool) {
	if p.tensors != nil {
		p.fail("VNN-LIB 2.0 declares its variables inside declare-network")
	}
	name := p.word()
	if function {
		p.expect('(')
		p.expect(')')
	}
	if sort := p.word(); string(sort) != "Real" && string(sort) != "real" {
		p.fail("%s has the type %s; only Real is supported", quote(name), quote(sort))
	}
	side, i := splitScalar(name)
	switch {
	case i < 0:
		p.fail("variable %s must be named X_i, for an input, or Y_i, for an output", quote(name))
	case i >= query.MaxVariables:
		p.fail("%s is past the limit of %d variables", quote(name), query.MaxVariables)
	}
	for len(p.declared[side]) <= i {
		p.declared[side] = append(p.declared[side], false)
	}
	if p.declared[side][i] {
		p.fail("%s is declared twice", name)
	}
	p.declared[side][i] = true
}

func (p *parser) countScalars() {
	if len(p.declared[0]) == 0 {
		p.failFile("the query declares no inputs")
	}
	for side, declared := range p.declared {
		if i := slices.Index(declared, false); i >= 0 {
			p.failFile("%[1]c_%[2]d is not declared, though %[1]c_%[3]d is", 'X'+side, i, len(declared)-1)
		}
	}
	p.file.Formula.Inputs, p.file.Formula.Outputs = len(p.declared[0]), len(p.declared[1])
}

// variable returns the variable that starts with name.
func (p *parser) variable(name []byte) int32 {
	if p.tensors != nil {
		return p.element(name)
	}
	side, i := splitScalar(name)
	if i < 0 || i >= len(p.declared[side]) || !p.declared[side][i] {
		p.fail("%s is neither a number nor a declared variable", quote(name))
	}
	if side == 0 {
		return int32(i)
	}
	return query.PendingOutput(i)
}

func (p *parser) version() {
	v := bytes.Trim(p.word(), "<>")
	switch major, _, _ := bytes.Cut(v, []byte(".")); string(major) {
	case "1", "2":
	default:
		p.fail("VNN-LIB version %s is not supported; 1.0 and 2.0 are", quote(v))
	}
}

func (p *parser) declareNetwork() {
	if len(p.declared[0])+len(p.declared[1]) > 0 {
		p.fail("declare-network cannot be mixed with the declarations of VNN-LIB 1.0")
	}
	if p.tensors == nil {
		p.tensors = map[string]Tensor{}
	}
	n := Network{Name: p.name(), Line: p.currentLine()}
	if p.hasNetwork(n.Name) {
		p.fail("network %s is declared twice", n.Name)
	}
	if len(p.file.Networks) == MaxNetworks {
		p.fail("the query is past the limit of %d networks", MaxNetworks)
	}
	for p.accept('(') {
		switch command := p.word(); string(command) {
		case "declare-input":
			n.Tensors = append(n.Tensors, p.declareTensor(Input))
		case "declare-hidden":
			n.Tensors = append(n.Tensors, p.declareTensor(Hidden))
		case "declare-output":
			n.Tensors = append(n.Tensors, p.declareTensor(Output))
		case "equal-to":
			n.EqualTo = p.relative(&n)
		case "isomorphic-to":
			n.IsomorphicTo = p.relative(&n)
		default:
			p.fail("unknown declaration %s in network %s", quote(command), n.Name)
		}
		p.expect(')')
	}
	if p.peek() == ')' && (len(n.With(Input)) == 0 || len(n.With(Output)) == 0) {
		p.fail("network %s must declare an input and an output", n.Name)
	}
	p.file.Networks = append(p.file.Networks, n)
}

// With returns the network's tensors that have a role.
func (n *Network) With(role Role) []Tensor {
	return slices.DeleteFunc(slices.Clone(n.Tensors), func(t Tensor) bool { return t.Role != role })
}

func (p *parser) hasNetwork(name string) bool {
	return slices.ContainsFunc(p.file.Networks, func(n Network) bool { return n.Name == name })
}

func (p *parser) relative(n *Network) string {
	other := p.name()
	if n.EqualTo != "" || n.IsomorphicTo != "" {
		p.fail("network %s may have only one equal-to or isomorphic-to", n.Name)
	}
	if !p.hasNetwork(other) {
		p.fail("network %s is not declared before %s", other, n.Name)
	}
	return other
}

// name reads a letter followed by letters, digits and underscores.
func (p *parser) name() string {
	name := p.word()
	for i, c := range name {
		if letter := (c|0x20)-'a' < 26; !letter && (i == 0 || c != '_' && c-'0' > 9) {
			p.fail("%s is not a valid name", quote(name))
		}
	}
	return string(name)
}

func (p *parser) declareTensor(role Role) Tensor {
	t := Tensor{Role: role, Name: p.name(), Type: p.name(), Size: 1, Line: p.currentLine()}
	if _, taken := p.tensors[t.Name]; taken {
		p.fail("%s is declared twice", t.Name)
	}
	count := &p.file.Formula.Outputs
	if role == Input {
		count = &p.file.Formula.Inputs
	}
	t.Shape = p.indices(nil)
	for _, extent := range t.Shape {
		t.Size = min(t.Size*extent, query.MaxVariables+1)
	}
	if t.Size == 0 {
		p.fail("%s has no elements", t.Name)
	}
	t.First = *count
	if *count += t.Size; *count > query.MaxVariables {
		p.fail("%s is past the limit of %d variables", t.Name, query.MaxVariables)
	}
	if role == Hidden {
		t.Node = p.str()
	}
	if role == Input && p.peek() == 'i' && string(p.word()) == "initialized" {
		p.fail("%s is marked initialized, which is not part of VNN-LIB 2.0; leave the declaration out, and the model's own value is used", t.Name)
	}
	p.tensors[t.Name] = t
	return t
}

// indices appends a list in brackets, with or without commas.
func (p *parser) indices(list []int) []int {
	p.expect('[')
	for !p.accept(']') {
		word := p.word()
		i := index(word, query.MaxVariables)
		if i < 0 {
			p.fail("%s is not a whole number of zero or more", quote(word))
		}
		if list = append(list, i); len(list) > MaxRank {
			p.fail("the tensor is past the limit of %d dimensions", MaxRank)
		}
		p.accept(',')
	}
	return list
}

func (p *parser) element(name []byte) int32 {
	t, ok := p.tensors[string(name)]
	if !ok {
		p.fail("%s is neither a number nor a declared variable", quote(name))
	}
	var room [MaxRank + 1]int
	at := room[:0]
	if p.peek() == '[' {
		at = p.indices(at)
	}
	flat, fits := 0, len(at) == len(t.Shape)
	for i := 0; fits && i < len(at); i++ {
		flat, fits = flat*t.Shape[i]+at[i], at[i] < t.Shape[i]
	}
	if !fits {
		p.fail("%s%s is not an element of %s, whose shape is %s", name, Brackets(at), name, Brackets(t.Shape))
	}
	if t.Role == Input {
		return int32(t.First + flat)
	}
	return query.PendingOutput(t.First + flat)
}

// settleTensors numbers hidden nodes and outputs after the inputs.
func (p *parser) settleTensors() {
	var all []Tensor
	for _, n := range p.file.Networks {
		for i := range n.Tensors {
			if n.Tensors[i].Role != Input {
				n.Tensors[i].First += p.file.Formula.Inputs
			}
		}
		all = append(all, n.Tensors...)
	}
	p.file.Formula.Names = func(variable int) string {
		i := slices.IndexFunc(all, func(t Tensor) bool { return t.First <= variable && variable < t.First+t.Size })
		return all[i].Element(variable - all[i].First)
	}
}

// Element returns the name of the element with a flat index, such as X[0,1].
func (t *Tensor) Element(flat int) string {
	if len(t.Shape) == 0 {
		return t.Name
	}
	at := make([]int, len(t.Shape))
	for i, extent := range slices.Backward(t.Shape) {
		at[i], flat = flat%extent, flat/extent
	}
	return t.Name + Brackets(at)
}

// Brackets writes a shape or a position as VNN-LIB 2.0 does.
func Brackets(list []int) string {
	return strings.ReplaceAll(fmt.Sprint(slices.Clone(list)), " ", ",")
}
