package proof

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
)

// The ways in which a file can fail to be a proof, whatever its steps say.
var (
	ErrNotProof = errors.New("not a Holdfast proof")
	ErrNewer    = errors.New("the proof needs a newer Holdfast")
	ErrCutOff   = errors.New("the proof is cut off")
	ErrDamaged  = errors.New("the proof is damaged")
)

// A File is an open proof. It keeps each step's outline, and reads bodies by
// offset. Several goroutines may use it at once.
type File struct {
	Head Head
	End  End
	// Steps holds the step with ID i at index i-1. No parent is missing.
	Steps []Outline

	in   io.ReaderAt
	size int64
	// more, if set, tries to make the file n bytes longer.
	more func(n int64) error
}

// Open reads through a proof of the given size, and verifies its checksums.
func Open(in io.ReaderAt, size int64) (*File, error) { return (&File{in: in, size: size}).scan() }

// Spool is Open for a stream, which it copies to an empty file as far as it is a proof.
func Spool(stream io.Reader, to *os.File) (*File, error) {
	f := &File{in: to}
	f.more = func(n int64) error {
		n, err := io.Copy(to, io.LimitReader(stream, n))
		f.size += n
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		}
		return err
	}
	return f.scan()
}

func (f *File) scan() (*File, error) {
	at, err := f.readVersion()
	if err != nil {
		return nil, err
	}
	var payload []byte
	for kind := uint32(0); kind != endChunk; at += chunkHeader + int64(len(payload)) {
		if kind, payload, err = f.readChunk(at, payload); err != nil {
			return nil, err
		}
		if (kind == headChunk) != (f.Head.Query == nil) || !f.add(kind, payload, at+chunkHeader) {
			return nil, fmt.Errorf("%w: the chunk at byte %d is malformed, or an earlier one is lost", ErrDamaged, at)
		}
	}
	if err := f.extend(at + 1); err != nil {
		return nil, err
	}
	if at != f.size {
		return nil, fmt.Errorf("%w: more bytes follow its end", ErrDamaged)
	}
	return f, nil
}

// Step returns the outline of a step, which must exist.
func (f *File) Step(id ID) *Outline { return &f.Steps[id-1] }

// Read reads a step's body into b, reusing b's memory. Its multipliers are
// finite, and none of its numbers is NaN.
func (f *File) Read(id ID, b *Body) (err error) {
	o := f.Step(id)
	if b.raw, err = f.bytes(o.offset, int64(o.size), b.raw); err != nil {
		return err
	}
	d := decoder{b: b.raw}
	if d.body(o.Kind, b); !d.done() {
		return fmt.Errorf("%w: step %d is malformed, or has a number that is not finite", ErrDamaged, id)
	}
	return nil
}

// extend makes a spooled file as long as size, if its stream is.
func (f *File) extend(size int64) error {
	if f.more == nil || size <= f.size {
		return nil
	}
	return f.more(size - f.size)
}

// bytes reads n bytes at an offset into the memory of buf.
func (f *File) bytes(at, n int64, buf []byte) ([]byte, error) {
	if err := f.extend(at + n); err != nil {
		return nil, err
	}
	if at+n > f.size {
		return nil, fmt.Errorf("%w: it stops after %d bytes, before its end", ErrCutOff, f.size)
	}
	buf = slices.Grow(buf[:0], int(n))[:n]
	if got, err := f.in.ReadAt(buf, at); got < len(buf) {
		return nil, err
	}
	return buf, nil
}

// readVersion returns the offset of the first chunk.
func (f *File) readVersion() (int64, error) {
	if err := f.extend(int64(len(magic))); err != nil {
		return 0, err
	}
	b, err := f.bytes(0, min(f.size, int64(len(magic))), nil)
	if err != nil {
		return 0, err
	}
	if string(b) != magic[:len(b)] {
		return 0, ErrNotProof
	}
	if b, err = f.bytes(int64(len(magic)), 4, b); err != nil {
		return 0, err
	}
	switch v := le.Uint32(b); {
	case v == 0:
		return 0, fmt.Errorf("%w: it has no version", ErrDamaged)
	case v > Version:
		return 0, fmt.Errorf("%w: it has version %d, and this one reads up to %d", ErrNewer, v, Version)
	}
	return int64(len(magic)) + 4, nil
}

func (f *File) readChunk(at int64, buf []byte) (kind uint32, payload []byte, err error) {
	h, err := f.bytes(at, chunkHeader, buf)
	if err != nil {
		return 0, nil, err
	}
	kind, size, sum := le.Uint32(h), le.Uint32(h[4:]), le.Uint32(h[8:])
	if crc32.ChecksumIEEE(h[:12]) == le.Uint32(h[12:]) && size <= maxChunk {
		payload, err = f.bytes(at+chunkHeader, int64(size), h)
		if err != nil || crc32.ChecksumIEEE(payload) == sum {
			return kind, payload, err
		}
	}
	return 0, nil, fmt.Errorf("%w: the chunk at byte %d fails its checksum", ErrDamaged, at)
}

// add takes in the payload at the given offset, and reports whether it is well formed.
func (f *File) add(kind uint32, payload []byte, at int64) bool {
	d := decoder{b: payload}
	switch kind {
	case headChunk:
		f.Head = d.head()
	case stepChunk:
		for len(d.b) >= 4 {
			step := decoder{b: d.take(int(le.Uint32(d.take(4))))}
			var o Outline
			step.outline(&o)
			o.size = int32(len(step.b))
			o.offset = at + int64(len(payload)-len(d.b)-len(step.b))
			if n := len(f.Steps); n == cap(f.Steps) { // room for the rest at this density, within reason
				f.Steps = slices.Grow(f.Steps, int(min(max(1.1*float64(f.size-at)/float64(at), 0.25), 15)*float64(n)))
			}
			f.Steps = append(f.Steps, o)
			d.require(!step.bad)
		}
	case endChunk:
		f.End.Outcome = Outcome(d.tag(byte(Sat)))
		d.require(d.id() == ID(len(f.Steps)) && f.order())
		f.End.Point = list(&d, nil, 8, d.finite)
	default:
		return false
	}
	return d.done()
}

// order sorts the steps, and reports whether their IDs count up from 1.
func (f *File) order() bool {
	for i := range f.Steps {
		for id := f.Steps[i].ID; id != ID(i+1); id = f.Steps[i].ID {
			if id == 0 || id > ID(len(f.Steps)) || f.Step(id).ID == id {
				return false
			}
			f.Steps[i], f.Steps[id-1] = f.Steps[id-1], f.Steps[i]
		}
	}
	return true
}

// Size returns the number of bytes in the step's body.
func (o *Outline) Size() int { return int(o.size) }
