package proof

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"slices"
)

const (
	claimBytes = 13
	settledBit = 1 << 4
)

// The types of a vector, and of a number.
const (
	float32Type = iota
	float64Type
	rationalType
)

var errTooLarge = errors.New("a step of the proof is larger than 2 GiB")

// grow extends b by n bytes, and returns them too.
func grow(b []byte, n int) (all, room []byte) {
	all = slices.Grow(b, n)[:len(b)+n]
	return all, all[len(b):]
}

func appendInt(b []byte, n int) []byte { return binary.AppendUvarint(b, uint64(n)) }

func appendFloat(b []byte, f float64) []byte { return le.AppendUint64(b, math.Float64bits(f)) }

func appendBool(b []byte, set bool) []byte {
	if set {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendBytes(b, data []byte) []byte { return append(appendInt(b, len(data)), data...) }

func appendFloats(b []byte, fs []float64) []byte {
	b = appendInt(b, len(fs))
	for _, f := range fs {
		b = appendFloat(b, f)
	}
	return b
}

func appendIndices(b []byte, values []int32) []byte {
	b = appendInt(b, len(values))
	for _, v := range values {
		b = appendInt(b, int(v))
	}
	return b
}

func appendRational(b []byte, r *big.Rat) []byte {
	b = appendBool(b, r.Sign() < 0)
	for _, n := range []*big.Int{r.Num(), r.Denom()} {
		size := (n.BitLen() + 7) / 8
		var room []byte
		b, room = grow(appendInt(b, size), size)
		n.FillBytes(room)
	}
	return b
}

func appendVector(b []byte, v *Vector) []byte {
	switch {
	case len(v.F64) > 0:
		return appendFloats(append(b, float64Type), v.F64)
	case len(v.Rat) > 0:
		b = appendInt(append(b, rationalType), len(v.Rat))
		for _, r := range v.Rat {
			b = appendRational(b, r)
		}
		return b
	}
	b, room := grow(appendInt(append(b, float32Type), len(v.F32)), 4*len(v.F32))
	for i, f := range v.F32 {
		le.PutUint32(room[4*i:4*i+4], math.Float32bits(f))
	}
	return b
}

func appendDual(b []byte, d *Dual) []byte {
	return appendVector(binary.AppendUvarint(appendVector(b, &d.Mu), uint64(d.Frame)), &d.Lambda)
}
