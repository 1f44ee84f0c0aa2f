package vnnlib

import (
	"encoding/binary"
	"math"
	"strings"
)

// The keys of ONNX's TensorProto: a field's number, and its wire type.
const (
	keyDims     = 1 << 3
	keyDataType = 2 << 3
	keyName     = 8<<3 | 2
	keyRawData  = 9<<3 | 2
)

// The element types of TensorProto.
const (
	protoFloat  = 1
	protoInt32  = 6
	protoInt64  = 7
	protoDouble = 11
)

// TensorProto returns a tensor in the standard's serialised form. The types
// float32, int32 and int64 are kept, and any other is written as float64.
func TensorProto(name, elementType string, shape []int, values []float64) []byte {
	var raw []byte
	dataType := byte(protoDouble)
	for _, v := range values {
		switch strings.ToLower(elementType) {
		case "float32":
			dataType, raw = protoFloat, binary.LittleEndian.AppendUint32(raw, math.Float32bits(float32(v)))
		case "int32":
			dataType, raw = protoInt32, binary.LittleEndian.AppendUint32(raw, uint32(int32(v)))
		case "int64":
			dataType, raw = protoInt64, binary.LittleEndian.AppendUint64(raw, uint64(int64(v)))
		default:
			raw = binary.LittleEndian.AppendUint64(raw, math.Float64bits(v))
		}
	}
	var out []byte
	for _, extent := range shape {
		out = binary.AppendUvarint(append(out, keyDims), uint64(extent))
	}
	out = append(out, keyDataType, dataType)
	out = append(binary.AppendUvarint(append(out, keyName), uint64(len(name))), name...)
	return append(binary.AppendUvarint(append(out, keyRawData), uint64(len(raw))), raw...)
}
