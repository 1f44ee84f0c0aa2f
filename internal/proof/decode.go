package proof

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
)

// maxRationalBytes caps a numerator or a denominator, since reducing a fraction
// takes quadratic time.
const maxRationalBytes = 1 << 16

// A decoder reads fields from a payload. Once one is malformed it is bad, and
// returns zeros.
type decoder struct {
	b   []byte
	bad bool
}

func (d *decoder) require(ok bool) {
	if !ok {
		d.b, d.bad = nil, true
	}
}

// done reports whether the payload was well formed and is used up.
func (d *decoder) done() bool { return !d.bad && len(d.b) == 0 }

func (d *decoder) take(n int) []byte {
	if d.require(n <= len(d.b)); d.bad {
		return nil
	}
	b := d.b[:n]
	d.b = d.b[n:]
	return b
}

// tag reads a byte that is at most limit.
func (d *decoder) tag(limit byte) byte {
	if d.require(len(d.b) > 0 && d.b[0] <= limit); d.bad {
		return 0
	}
	return d.take(1)[0]
}

func (d *decoder) id() ID {
	n, size := binary.Uvarint(d.b)
	if d.require(size > 0); d.bad {
		return 0
	}
	d.take(size)
	return ID(n)
}

// below reads a whole number that is less than limit.
func (d *decoder) below(limit int) int {
	n := d.id()
	if d.require(n < ID(limit)); d.bad {
		return 0
	}
	return int(n)
}

func (d *decoder) int() int { return d.below(math.MaxInt32) }

// count reads the length of a list whose items take at least size bytes each, so
// that no list is allocated that the payload could not fill.
func (d *decoder) count(size int) int {
	n := d.int()
	if d.require(n <= len(d.b)/size); d.bad {
		return 0
	}
	return n
}

// float reads a float64 that is not NaN.
func (d *decoder) float() float64 {
	b := d.take(8)
	if d.bad {
		return 0
	}
	f := math.Float64frombits(le.Uint64(b))
	d.require(!math.IsNaN(f))
	return f
}

func (d *decoder) finite() float64 {
	f := d.float()
	if d.require(!math.IsInf(f, 0)); d.bad {
		return 0
	}
	return f
}

// list reads a list into the memory of dst.
func list[T any](d *decoder, dst []T, size int, item func() T) []T {
	n := d.count(size)
	dst = slices.Grow(dst[:0], min(n, 64))
	for ; n > 0 && !d.bad; n-- {
		dst = append(dst, item())
	}
	return dst
}

func (d *decoder) indices(dst []int32, limit int) []int32 {
	return list(d, dst, 1, func() int32 { return int32(d.below(limit)) })
}

func (d *decoder) rational() *big.Rat {
	negative := d.tag(1) == 1
	num := new(big.Int).SetBytes(d.take(d.below(maxRationalBytes)))
	den := new(big.Int).SetBytes(d.take(d.below(maxRationalBytes)))
	if d.require(den.Sign() > 0); d.bad {
		return new(big.Rat)
	}
	if negative {
		num.Neg(num)
	}
	return new(big.Rat).SetFrac(num, den)
}

func (d *decoder) vector(v *Vector) {
	*v = Vector{v.F32[:0], v.F64[:0], v.Rat[:0]}
	switch d.tag(rationalType) {
	case float32Type:
		b := d.take(4 * d.count(4))
		v.F32 = slices.Grow(v.F32, len(b)/4)[:len(b)/4]
		// Adding one to an exponent of all ones, as NaN and Inf have, carries into the top bit.
		const exponent, one = 0x7f80_0000, 1 << 23
		var carries uint32
		for i, out := 0, v.F32; i < len(out) && len(b) >= 4; i, b = i+1, b[4:] {
			bits := le.Uint32(b)
			out[i], carries = math.Float32frombits(bits), carries|(bits&exponent+one)
		}
		d.require(carries>>31 == 0)
	case float64Type:
		v.F64 = list(d, v.F64, 8, d.finite)
	case rationalType:
		v.Rat = list(d, v.Rat, 4, d.rational)
	}
}

func (d *decoder) dual(dual *Dual) {
	d.vector(&dual.Mu)
	dual.Frame, dual.Cuts = d.id(), dual.Cuts[:0]
	d.vector(&dual.Lambda)
}

func (d *decoder) claim() Claim {
	b := d.take(claimBytes)
	c := Claim{
		Value:   int32(le.Uint32(b)),
		Lo:      math.Float32frombits(le.Uint32(b[4:])),
		Hi:      math.Float32frombits(le.Uint32(b[8:])),
		Settled: b[12]&settledBit != 0,
		LoHint:  Pass(b[12] & 3),
		HiHint:  Pass(b[12] >> 2 & 3),
	}
	d.require(c.Value >= 0 && !math.IsNaN(float64(c.Lo)) && !math.IsNaN(float64(c.Hi)) &&
		max(c.LoHint, c.HiHint) <= Crown && b[12] < 2*settledBit)
	return c
}

// nodes reads a lemma's nodes, up to the end of the step.
func (d *decoder) nodes(dst []Node) []Node {
	for dst = dst[:0]; len(d.b) > 0; {
		dst = slices.Grow(dst, 1)[:len(dst)+1]
		n := &dst[len(dst)-1]
		if n.Kind = NodeKind(d.tag(byte(EmptyNode))); n.Kind == SplitNode {
			n.Value, n.Point = int32(d.int()), d.finite()
		} else {
			d.dual(&n.Dual)
		}
	}
	return dst
}

// outline reads the fields of a step that have a fixed size.
func (d *decoder) outline(o *Outline) {
	*o = Outline{Kind: Kind(d.tag(byte(Cut))), ID: d.id(), Parent: d.id(), Clause: NoClause}
	d.require(o.Kind != 0 && o.Parent < o.ID && (o.Parent == 0) == (o.Kind == Root || o.Kind == Frame))
	switch o.Kind {
	case Root:
		o.Region = int32(d.int())
	case Split, Lemma:
		o.Value, o.Point, o.Side = int32(d.int()), d.finite(), Side(d.tag(byte(Upper)))
		o.Branches = o.Kind == Lemma && len(d.b) > 0 && NodeKind(d.b[0]) == SplitNode
	case Cut:
		o.Value, o.Point = int32(d.int()), d.finite()
	case Case:
		o.Clause, o.Choice, o.Alternative = int32(d.int()), int32(d.int()), int32(d.int())
	case Shrink, Leaf:
		o.Clause = int32(d.int() - 1)
	}
}

// body reads the rest of a step of the given kind.
func (d *decoder) body(kind Kind, b *Body) {
	switch kind {
	case Bounds:
		b.Claims = list(d, b.Claims, claimBytes, d.claim)
	case Shrink:
		b.Lo, b.Hi = list(d, b.Lo, 8, d.float), list(d, b.Hi, 8, d.float)
		d.dual(&b.Dual)
	case Leaf:
		if d.dual(&b.Dual); len(d.b) > 0 {
			b.Dual.Cuts = list(d, b.Dual.Cuts, 1, d.id)
			d.vector(&b.Dual.Weights)
			d.require(b.Dual.Weights.Len() == len(b.Dual.Cuts))
		}
	case Cut:
		b.Values, b.Slopes = d.indices(b.Values, math.MaxInt32), list(d, b.Slopes, 8, d.finite)
		d.require(len(b.Values) == len(b.Slopes))
	case Lemma:
		b.Nodes = d.nodes(b.Nodes)
	case Frame:
		b.Values = d.indices(b.Values, math.MaxInt32)
	}
}
