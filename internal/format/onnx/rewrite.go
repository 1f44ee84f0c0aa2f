package onnx

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"holdfast/internal/graph"
)

// Rewrite returns a model with new values for the named tensors, rounded to their own
// types and stored in the file itself. Every other byte stays as it is.
func Rewrite(model []byte, weights map[string][]float64) ([]byte, error) {
	// The numbers of the fields on the way to a tensor.
	const (
		modelGraph, graphNode, graphInitializer = 7, 1, 5
		nodeOutput, nodeOp, nodeAttribute       = 2, 4, 5
		attributeTensor, tensorName             = 5, 8
	)
	w := rewriter{pending: maps.Clone(weights)}
	out := w.edit(model, modelGraph, func(g []byte) []byte {
		g = w.edit(g, graphInitializer, func(t []byte) []byte { return w.tensor(t, string(w.field(t, tensorName))) })
		return w.edit(g, graphNode, func(node []byte) []byte {
			if string(w.field(node, nodeOp)) != "Constant" {
				return node
			}
			return w.edit(node, nodeAttribute, func(a []byte) []byte {
				return w.edit(a, attributeTensor, func(t []byte) []byte { return w.tensor(t, string(w.field(node, nodeOutput))) })
			})
		})
	})
	if w.err == nil && len(w.pending) > 0 {
		w.err = fmt.Errorf("%s is not stored as a tensor of floats, so it cannot be given new values", slices.Min(slices.Collect(maps.Keys(w.pending))))
	}
	return out, w.err
}

type rewriter struct {
	pending map[string][]float64
	err     error
}

// each visits a message's fields with their whole encoding, and their value without the tag.
func (w *rewriter) each(message []byte, visit func(number protowire.Number, whole, value []byte)) {
	for len(message) > 0 {
		number, kind, size := protowire.ConsumeField(message)
		if size < 0 {
			w.err = errors.New("the model is malformed")
			return
		}
		_, _, tag := protowire.ConsumeTag(message)
		value := message[tag:size]
		if kind == protowire.BytesType {
			value, _ = protowire.ConsumeBytes(value)
		}
		visit(number, message[:size], value)
		message = message[size:]
	}
}

func (w *rewriter) field(message []byte, wanted protowire.Number) (found []byte) {
	w.each(message, func(number protowire.Number, _, value []byte) {
		if number == wanted {
			found = value
		}
	})
	return found
}

// edit returns a message with each of the inner messages of one field changed.
func (w *rewriter) edit(message []byte, wanted protowire.Number, change func([]byte) []byte) (out []byte) {
	w.each(message, func(number protowire.Number, whole, value []byte) {
		if number == wanted {
			out = protowire.AppendBytes(protowire.AppendTag(out, number, protowire.BytesType), change(value))
		} else {
			out = append(out, whole...)
		}
	})
	return out
}

func (w *rewriter) tensor(message []byte, name string) (out []byte) {
	const dataType, rawData = 2, 9
	// These hold values in lists, as raw bytes or in another file.
	stores := []protowire.Number{4, 5, rawData, 10, 13, 14}
	code, _ := protowire.ConsumeVarint(w.field(message, dataType))
	typ, isFloat := map[uint64]graph.Type{1: graph.Float32, 10: graph.Float16, 11: graph.Float64, 16: graph.BFloat16}[code]
	values, wanted := w.pending[name]
	if !wanted || !isFloat {
		return message
	}
	delete(w.pending, name)
	w.each(message, func(number protowire.Number, whole, _ []byte) {
		if !slices.Contains(stores, number) {
			out = append(out, whole...)
		}
	})
	var raw []byte
	for _, x := range values {
		raw = appendElement(raw, typ, typ.Round(x))
	}
	return protowire.AppendBytes(protowire.AppendTag(out, rawData, protowire.BytesType), raw)
}

// appendElement encodes x, which the type holds exactly.
func appendElement(raw []byte, typ graph.Type, x float64) []byte {
	switch bits := math.Float32bits(float32(x)); typ {
	case graph.Float64:
		return binary.LittleEndian.AppendUint64(raw, math.Float64bits(x))
	case graph.BFloat16:
		return binary.LittleEndian.AppendUint16(raw, uint16(bits>>16))
	case graph.Float16: // the scaling gives a float32 with the half's exponent and fraction
		return binary.LittleEndian.AppendUint16(raw, uint16(bits>>16&0x8000|math.Float32bits(float32(x*0x1p-112))>>13&0x7fff))
	default:
		return binary.LittleEndian.AppendUint32(raw, bits)
	}
}
