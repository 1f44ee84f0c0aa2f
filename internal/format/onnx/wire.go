package onnx

import (
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"holdfast/internal/graph"
)

// This file decodes the fields of onnx.proto that we read. It uses protowire alone:
// generated messages would copy every weight, and their registry costs more at
// start-up than reading a small network does. Nothing here recurses, because no
// supported operator holds a subgraph.

type model struct {
	producer     string
	opset        int
	hasGraph     bool
	nodes        []node
	initializers map[string][]byte
	inputs       []valueInfo
	outputs      []valueInfo
}

type node struct {
	name, op, domain string
	inputs, outputs  []string
	attributes       []attribute
}

// An attribute's numbers hold its value, whether that is one number or a list, of
// integers or of floats.
type attribute struct {
	name    string
	numbers []float64
	text    string
	tensor  []byte
}

type valueInfo struct {
	name     string
	code     int // the element type, or 0 if it is not a tensor
	hasShape bool
	shape    []int
}

// A field is a message's field: bytes if it is length-delimited, and else bits.
type field struct {
	number protowire.Number
	kind   protowire.Type
	bits   uint64
	bytes  []byte
}

type decoder struct {
	*graph.Builder
	entries int
}

func (d *decoder) malformed() { d.Fail("not an ONNX model, or the file is cut off or damaged") }

// count guards against lists whose entries take far more memory than bytes.
func (d *decoder) count() {
	if d.entries++; d.entries > MaxEntries {
		d.Fail("the model has more than %d names, attributes and settings, which is the limit", MaxEntries)
	}
}

func (d *decoder) fields(message []byte) iter.Seq[field] {
	return func(yield func(field) bool) {
		for len(message) > 0 {
			var f field
			f, message = d.field(message)
			if !yield(f) {
				return
			}
		}
	}
}

func (d *decoder) field(message []byte) (field, []byte) {
	number, kind, n := protowire.ConsumeTag(message)
	if n < 0 {
		d.malformed()
	}
	return d.payload(field{number: number, kind: kind}, message[n:])
}

func (d *decoder) payload(f field, data []byte) (field, []byte) {
	n := -1
	switch f.kind {
	case protowire.VarintType:
		f.bits, n = protowire.ConsumeVarint(data)
	case protowire.Fixed64Type:
		f.bits, n = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(data)
		f.bits = uint64(bits)
	case protowire.BytesType:
		f.bytes, n = protowire.ConsumeBytes(data)
	}
	if n < 0 {
		d.malformed()
	}
	return f, data[n:]
}

// each yields the numbers of a repeated field of that kind, packed or not.
func (d *decoder) each(f field, kind protowire.Type, yield func(bits uint64)) {
	if f.kind == kind {
		yield(f.bits)
		return
	}
	for rest := d.bytes(f); len(rest) > 0; {
		f, rest = d.payload(field{kind: kind}, rest)
		yield(f.bits)
	}
}

func (d *decoder) bytes(f field) []byte {
	if f.kind != protowire.BytesType {
		d.malformed()
	}
	return f.bytes
}

func (d *decoder) text(f field) string {
	d.count()
	return string(d.bytes(f))
}

func (d *decoder) integer(f field) int {
	if f.kind != protowire.VarintType {
		d.malformed()
	}
	return int(f.bits)
}

func (d *decoder) model(message []byte) *model {
	m := &model{initializers: map[string][]byte{}}
	version := ""
	for f := range d.fields(message) {
		switch f.number {
		case 2:
			m.producer = d.text(f)
		case 3:
			version = " " + d.text(f)
		case 7:
			m.hasGraph = true
			d.graph(m, d.bytes(f))
		case 8:
			if domain, opset := d.opset(d.bytes(f)); domain == "" || domain == "ai.onnx" {
				m.opset = opset
			}
		}
	}
	if !m.hasGraph {
		d.malformed()
	}
	if m.producer != "" {
		m.producer += version
	}
	return m
}

func (d *decoder) opset(message []byte) (domain string, version int) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			domain = d.text(f)
		case 2:
			version = d.integer(f)
		}
	}
	return domain, version
}

func (d *decoder) graph(m *model, message []byte) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			if len(m.nodes) == MaxNodes {
				d.Fail("the model has more than %d nodes, which is the limit", MaxNodes)
			}
			m.nodes = append(m.nodes, d.node(d.bytes(f)))
		case 5:
			name := d.tensorName(d.bytes(f))
			if _, twice := m.initializers[name]; twice {
				d.Fail("tensor %q is defined twice", name)
			}
			m.initializers[name] = f.bytes
		case 11:
			m.inputs = append(m.inputs, d.valueInfo(d.bytes(f)))
		case 12:
			m.outputs = append(m.outputs, d.valueInfo(d.bytes(f)))
		case 15:
			d.Fail("sparse initializers are not supported")
		}
	}
}

func (d *decoder) tensorName(message []byte) (name string) {
	for f := range d.fields(message) {
		if f.number == 8 {
			name = d.text(f)
		}
	}
	return name
}

func (d *decoder) node(message []byte) node {
	n := node{inputs: make([]string, 0, 3)}
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			n.inputs = append(n.inputs, d.text(f))
		case 2:
			n.outputs = append(n.outputs, d.text(f))
		case 3:
			n.name = d.text(f)
		case 4:
			n.op = d.text(f)
		case 5:
			n.attributes = append(n.attributes, d.attribute(d.bytes(f)))
		case 7:
			n.domain = d.text(f)
		}
	}
	return n
}

func (d *decoder) attribute(message []byte) attribute {
	const floatType, intType = 1, 2
	d.count()
	var a attribute
	add := func(x float64) {
		d.count()
		a.numbers = append(a.numbers, x)
	}
	single := false
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			a.name = d.text(f)
		case 2, 7:
			d.each(f, protowire.Fixed32Type, func(bits uint64) { add(float64(math.Float32frombits(uint32(bits)))) })
		case 3, 8:
			d.each(f, protowire.VarintType, func(bits uint64) { add(float64(int64(bits))) })
		case 4:
			a.text = d.text(f)
		case 5:
			a.tensor = d.bytes(f)
		case 20:
			single = d.integer(f) == floatType || d.integer(f) == intType
		}
	}
	if single && a.numbers == nil { // proto3 writers leave a zero out
		add(0)
	}
	return a
}

func (d *decoder) valueInfo(message []byte) valueInfo {
	d.count()
	var v valueInfo
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			v.name = d.text(f)
		case 2:
			for kind := range d.fields(d.bytes(f)) {
				if kind.number == 1 {
					d.tensorType(&v, d.bytes(kind))
				}
			}
		}
	}
	return v
}

func (d *decoder) tensorType(v *valueInfo, message []byte) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			v.code = d.integer(f)
		case 2:
			v.hasShape = true
			for dim := range d.fields(d.bytes(f)) {
				v.shape = append(v.shape, d.dimension(d.bytes(dim)))
			}
		}
	}
}

// dimension returns 1 for a free dimension, which exporters write as a name, as
// nothing, as 0 or as −1.
func (d *decoder) dimension(message []byte) int {
	d.count()
	size := 1
	for f := range d.fields(message) {
		if f.number == 1 {
			size = max(1, d.integer(f))
		}
	}
	return size
}
