// Package onnxout writes small ONNX models in float32, for examples and tests.
// It shares nothing with the reader.
package onnxout

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// The versions that a model declares, and ONNX's number for float32.
const (
	irVersion = 8
	opset     = 13
	float     = 1
)

// A message is an encoded protocol buffer. Field numbers are those of onnx.proto.
type message []byte

func (m message) bytes(field protowire.Number, value []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), value)
}

func (m message) text(field protowire.Number, value string) message {
	return m.bytes(field, []byte(value))
}

func (m message) ints(field protowire.Number, values ...int) message {
	for _, v := range values {
		m = protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
	}
	return m
}

// A Model is built by its methods, in which strings name tensors. The zero value is empty.
type Model struct {
	graph   message
	tensors int
}

// Attributes are those of a node: each is an int, a float64 or a []int.
type Attributes map[string]any

func (m *Model) fresh(prefix string) string {
	m.tensors++
	return fmt.Sprintf("%s_%d", prefix, m.tensors)
}

func valueInfo(name string, shape []int) message {
	var dims message
	for _, extent := range shape {
		dims = dims.bytes(1, message{}.ints(1, extent))
	}
	tensorType := message{}.ints(1, float).bytes(2, dims)
	return message{}.text(1, name).bytes(2, message{}.bytes(1, tensorType))
}

// Input declares an input.
func (m *Model) Input(name string, shape ...int) string {
	m.graph = m.graph.bytes(11, valueInfo(name, shape))
	return name
}

// Output declares a tensor to be an output.
func (m *Model) Output(tensor string, shape ...int) {
	m.graph = m.graph.bytes(12, valueInfo(tensor, shape))
}

// Const stores values, rounded to float32.
func (m *Model) Const(values []float64, shape ...int) string {
	var raw []byte
	for _, v := range values {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(float32(v)))
	}
	name := m.fresh("const")
	m.graph = m.graph.bytes(5, message{}.ints(1, shape...).ints(2, float).text(8, name).bytes(9, raw))
	return name
}

// Node applies an operator, and returns its result, which is named like the node.
func (m *Model) Node(operator string, attributes Attributes, inputs ...string) string {
	name := m.fresh(operator)
	var node message
	for _, input := range inputs {
		node = node.text(1, input)
	}
	node = node.text(2, name).text(3, name).text(4, operator)
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		node = node.bytes(5, attribute(key, attributes[key]))
	}
	m.graph = m.graph.bytes(1, node)
	return name
}

func attribute(name string, value any) message {
	const typeField, typeFloat, typeInt, typeInts = 20, 1, 2, 7
	a := message{}.text(1, name)
	switch v := value.(type) {
	case int:
		return a.ints(3, v).ints(typeField, typeInt)
	case float64:
		a = protowire.AppendFixed32(protowire.AppendTag(a, 2, protowire.Fixed32Type), math.Float32bits(float32(v)))
		return a.ints(typeField, typeFloat)
	}
	return a.ints(8, value.([]int)...).ints(typeField, typeInts)
}

// Dense returns weights·x + bias for a row x. The weights hold a row for each bias.
func (m *Model) Dense(x string, weights, bias []float64) string {
	return m.Node("Gemm", Attributes{"transB": 1}, x, m.Const(weights, len(bias), len(weights)/len(bias)), m.Const(bias, len(bias)))
}

// Bytes returns the content of the model's file.
func (m *Model) Bytes() []byte {
	graph := slices.Clone(m.graph).text(2, "main")
	return message{}.ints(1, irVersion).text(2, "holdfast").bytes(7, graph).bytes(8, message{}.ints(2, opset))
}
