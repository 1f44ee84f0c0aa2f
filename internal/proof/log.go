package proof

import (
	"encoding/binary"
	"math"
	"sync"
)

// A Log is one worker's way into a proof. Its methods copy their arguments into
// a buffer and allocate nothing, unless they are given rationals. On a nil Log
// they do nothing and return zero. A parent may come from any log of the writer.
type Log struct {
	w *Writer
	// mu is held while a step is under way, against a Close from elsewhere.
	mu  sync.Mutex
	buf []byte
	// start is where the step under way begins in buf.
	start int
}

// Root returns the state that is a region's box, with nothing known of neurons.
// A region may have several roots, and each clause may be closed under any one.
func (l *Log) Root(region int) ID {
	if l == nil {
		return 0
	}
	id, b := l.begin(Root, 0)
	return l.finish(id, appendInt(b, region))
}

// Split returns one part of the parent: where the input, or the neuron's
// argument, is at least point (if above) or at most point. Two steps that differ
// only in above cover their parent.
func (l *Log) Split(parent ID, value int32, point float64, above bool) ID {
	if l == nil {
		return 0
	}
	id, b := l.begin(Split, parent)
	b = appendFloat(appendInt(b, int(value)), point)
	// The part above the point has it as its lower side.
	return l.finish(id, appendBool(b, !above))
}

// Case returns the parent with one of the clause's choices decided. Choice counts
// the choices that the clause still has there. It leaves that list; the
// alternative's choices are appended to the list, and its rows to the clause's.
// The state holds for that clause only.
func (l *Log) Case(parent ID, clause, choice, alternative int) ID {
	if l == nil {
		return 0
	}
	id, b := l.begin(Case, parent)
	return l.finish(id, appendInt(appendInt(appendInt(b, clause), choice), alternative))
}

// Bounds returns the parent with the claims added in order, each of which may
// rest on those before it. They should come layer by layer.
func (l *Log) Bounds(parent ID, claims []Claim) ID {
	if l == nil {
		return 0
	}
	id, b := l.begin(Bounds, parent)
	b, room := grow(appendInt(b, len(claims)), claimBytes*len(claims))
	for i, c := range claims {
		r := room[claimBytes*i:][:claimBytes]
		le.PutUint32(r, uint32(c.Value))
		le.PutUint32(r[4:], math.Float32bits(c.Lo))
		le.PutUint32(r[8:], math.Float32bits(c.Hi))
		r[12] = byte(c.LoHint | c.HiHint<<2)
		if c.Settled {
			r[12] |= settledBit
		}
	}
	return l.finish(id, b)
}

// Shrink returns the parent cut to the box from lo to hi, over all inputs. The
// dual must refute the clause on each slab that is cut off, its face included.
// Unless the clause is NoClause, the state holds for that clause only.
func (l *Log) Shrink(parent ID, clause int, lo, hi []float64, d Dual) ID {
	if l == nil {
		return 0
	}
	id, b := l.begin(Shrink, parent)
	b = appendFloats(appendFloats(appendInt(b, clause+1), lo), hi)
	return l.finish(id, appendDual(b, &d))
}

// Leaf refutes the clause in the parent: the Lagrangian bound on Σ μ·row is above
// zero, or is zero with μ > 0 on a strict row. With NoClause there are no rows,
// and the parent is empty.
func (l *Log) Leaf(parent ID, clause int, d Dual) {
	if l == nil {
		return
	}
	id, b := l.begin(Leaf, parent)
	if b = appendDual(appendInt(b, clause+1), &d); len(d.Cuts) > 0 {
		b = appendInt(b, len(d.Cuts))
		for _, cut := range d.Cuts {
			b = binary.AppendUvarint(b, uint64(cut))
		}
		b = appendVector(b, &d.Weights)
	}
	l.finish(id, b)
}

// Cut says that, in the parent, a neuron's value is at most constant + Σ slope·value, over
// inputs and earlier neurons. Plain substitution must show that this is at least zero, and at
// least the neuron's argument. It changes no state, but any Leaf below the parent may use it.
func (l *Log) Cut(parent ID, neuron int32, constant float64, values []int32, slopes []float64) ID {
	if l == nil {
		return 0
	}
	id, b := l.begin(Cut, parent)
	b = appendFloat(appendInt(b, int(neuron)), constant)
	return l.finish(id, appendFloats(appendIndices(b, values), slopes))
}

// Lemma proves by the tree that, in the parent, bound is a lower or an upper
// bound on a neuron's argument. It changes no state, but any Bounds step below
// the parent may claim that bound, or a weaker one, without naming the lemma.
func (l *Log) Lemma(parent ID, value int32, side Side, bound float64, t *Tree) {
	if l == nil {
		return
	}
	id, b := l.begin(Lemma, parent)
	b = append(appendFloat(appendInt(b, int(value)), bound), byte(side))
	l.finish(id, append(b, t.buf...))
}

// Frame records a list of distinct neurons, for duals to refer to.
func (l *Log) Frame(values []int32) ID {
	if l == nil {
		return 0
	}
	id, b := l.begin(Frame, 0)
	return l.finish(id, appendIndices(b, values))
}

// begin starts a step, with room for its length.
func (l *Log) begin(kind Kind, parent ID) (ID, []byte) {
	l.mu.Lock()
	id := l.w.last.Add(1)
	l.start = len(l.buf)
	b := append(l.buf, 0, 0, 0, 0, byte(kind))
	return ID(id), binary.AppendUvarint(binary.AppendUvarint(b, id), uint64(parent))
}

func (l *Log) finish(id ID, b []byte) ID {
	le.PutUint32(b[l.start:], uint32(len(b)-l.start-4))
	if l.buf = b; len(b) >= chunkBytes {
		l.flush()
	}
	l.mu.Unlock()
	return id
}

func (l *Log) flush() {
	if len(l.buf) > chunkHeader {
		l.w.write(stepChunk, l.buf)
		l.buf = l.buf[:chunkHeader]
	}
}

// A Tree collects a lemma's nodes in preorder. The zero value is empty, and on a
// nil Tree the methods do nothing.
type Tree struct{ buf []byte }

// Reset empties the tree and keeps its memory.
func (t *Tree) Reset() {
	if t != nil {
		t.buf = t.buf[:0]
	}
}

// Split adds a split of an input or of a neuron's argument. The subtree below
// the point must follow, and then the one above.
func (t *Tree) Split(value int32, point float64) {
	if t != nil {
		t.buf = appendFloat(appendInt(append(t.buf, byte(SplitNode)), int(value)), point)
	}
}

// Leaf adds a leaf whose dual proves the lemma's bound. The objective is the
// neuron's row for a lower bound, and minus that row for an upper one.
func (t *Tree) Leaf(d Dual) {
	if t != nil {
		t.buf = appendDual(append(t.buf, byte(LeafNode)), &d)
	}
}

// Empty adds a leaf whose dual, with no objective, shows that it holds no input.
func (t *Tree) Empty(d Dual) {
	if t != nil {
		t.buf = appendDual(append(t.buf, byte(EmptyNode)), &d)
	}
}
