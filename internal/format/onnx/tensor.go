package onnx

import (
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"math"
	"path"
	"strconv"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	"holdfast/internal/graph"
)

// The codes of TensorProto.DataType that need a case of their own.
const (
	codeFloat  = 1
	codeString = 8
	codeBool   = 9
)

// An elementType is one of ONNX's types that we read.
type elementType struct {
	graph.Type
	bytes  int
	signed bool
}

func (d *decoder) elementType(code int) elementType {
	types := [...]elementType{
		codeFloat: {graph.Float32, 4, true}, 10: {graph.Float16, 2, true}, 11: {graph.Float64, 8, true}, 16: {graph.BFloat16, 2, true},
		3: {graph.Integer, 1, true}, 5: {graph.Integer, 2, true}, 6: {graph.Integer, 4, true}, 7: {graph.Integer, 8, true},
		2: {graph.Integer, 1, false}, 4: {graph.Integer, 2, false}, 12: {graph.Integer, 4, false}, 13: {graph.Integer, 8, false},
		codeBool: {graph.Integer, 1, false}, codeString: {graph.Integer, 8, false},
	}
	if code >= len(types) {
		d.Fail("element type %d is not supported: quantised models are not supported yet", code)
	}
	if code < 0 || types[code].bytes == 0 {
		d.Fail("element type %d is not supported", code)
	}
	return types[code]
}

// number decodes the low bytes of bits.
func (t elementType) number(bits uint64) float64 {
	unused := 64 - 8*t.bytes
	switch {
	case t.Type == graph.Float32:
		return float64(math.Float32frombits(uint32(bits)))
	case t.Type == graph.Float64:
		return math.Float64frombits(bits)
	case t.Type == graph.BFloat16:
		return float64(math.Float32frombits(uint32(bits) << 16))
	case t.Type == graph.Float16:
		return half(uint16(bits))
	case t.signed:
		return float64(int64(bits) << unused >> unused)
	}
	return float64(bits << unused >> unused)
}

func half(bits uint16) float64 {
	exp, fraction := int(bits>>10&31), float64(bits&1023)
	x := math.Ldexp(1024+fraction, exp-25)
	switch {
	case exp == 0:
		x = math.Ldexp(fraction, -24)
	case exp == 31 && fraction == 0:
		x = math.Inf(1)
	case exp == 31:
		x = math.NaN()
	}
	return math.Copysign(x, float64(int16(bits)))
}

// A storedTensor is a TensorProto, with its numbers still encoded.
type storedTensor struct {
	code     int
	shape    []int
	raw      []byte
	external map[string]string
	isRemote bool
}

func (d *decoder) storedTensor(message []byte) storedTensor {
	var t storedTensor
	var packed []byte
	runs := 0
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			d.each(f, protowire.VarintType, func(bits uint64) {
				d.count()
				t.shape = append(t.shape, int(bits))
			})
		case 2:
			t.code = d.integer(f)
		case 4:
			packed, runs = f.bytes, runs+1
		case 9:
			t.raw = d.bytes(f)
		case 13:
			if t.external == nil {
				t.external = map[string]string{}
			}
			key, value := d.entry(d.bytes(f))
			t.external[key] = value
		case 14:
			t.isRemote = d.integer(f) == 1
		}
	}
	if len(t.raw) == 0 && runs == 1 && t.code == codeFloat { // one packed run of floats is raw data too
		t.raw = packed
	}
	return t
}

func (d *decoder) entry(message []byte) (key, value string) {
	for f := range d.fields(message) {
		switch f.number {
		case 1:
			key = d.text(f)
		case 2:
			value = d.text(f)
		}
	}
	return key, value
}

// constant makes a constant of a TensorProto. Strings, which serve only as class
// labels, become their own indices.
func (r *reader) constant(name string, message []byte) graph.Tensor {
	t := r.storedTensor(message)
	typ, size := r.elementType(t.code), r.Check(t.shape...)
	if t.isRemote {
		t.raw = r.readExternal(name, t.external, size*typ.bytes)
	}
	if len(t.raw) == 0 {
		return r.Const(name, typ.Type, r.listed(name, message, typ, size), t.shape...)
	}
	if len(t.raw) != size*typ.bytes {
		r.Fail("tensor %q of shape %v holds %d bytes, not %d", name, t.shape, len(t.raw), size*typ.bytes)
	}
	if typ.Type == graph.Float32 {
		// The processors that we build for are little-endian and allow unaligned loads.
		return r.Const(name, typ.Type, graph.Float32s(unsafe.Slice((*float32)(unsafe.Pointer(&t.raw[0])), size)), t.shape...)
	}
	if typ.Type == graph.Integer {
		r.Spend(size)
	}
	values := make([]float64, size)
	for i := range values {
		var word [8]byte
		copy(word[:], t.raw[i*typ.bytes:][:typ.bytes])
		values[i] = typ.number(binary.LittleEndian.Uint64(word[:]))
	}
	return r.Const(name, typ.Type, graph.Float64s(values), t.shape...)
}

// listed returns the numbers that a TensorProto holds in its typed fields.
func (r *reader) listed(name string, message []byte, typ elementType, size int) graph.Data {
	values := make([]float64, 0, r.Spend(min(size, len(message))))
	add := func(bits uint64) {
		if len(values) == size {
			r.Fail("tensor %q holds more than the %d numbers of its shape", name, size)
		}
		values = append(values, typ.number(bits))
	}
	for f := range r.fields(message) {
		switch f.number {
		case 4:
			r.each(f, protowire.Fixed32Type, add)
		case 5, 7, 11:
			r.each(f, protowire.VarintType, add)
		case 6:
			add(uint64(len(values)))
		case 10:
			r.each(f, protowire.Fixed64Type, add)
		}
	}
	if len(values) != size {
		r.Fail("tensor %q holds %d numbers, not the %d of its shape", name, len(values), size)
	}
	return graph.Float64s(values)
}

func (r *reader) readExternal(name string, entries map[string]string, size int) []byte {
	if r.externalBytes += size; r.externalBytes > MaxExternalBytes {
		r.Fail("the external data is over the limit of %d MB", MaxExternalBytes>>20)
	}
	data, err := readExternal(r.folder, entries, int64(size))
	if pathErr := (*fs.PathError)(nil); errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if err != nil {
		r.Fail("tensor %q: external data %q: %w", name, entries["location"], err)
	}
	return data
}

func readExternal(folder fs.FS, entries map[string]string, size int64) ([]byte, error) {
	location := path.Clean(entries["location"])
	if !fs.ValidPath(location) {
		return nil, errors.New("it must lie inside the model's folder")
	}
	if folder == nil {
		return nil, errors.New("the model was not read from a folder")
	}
	offset, length := int64(0), size
	for key, number := range map[string]*int64{"offset": &offset, "length": &length} {
		if text, ok := entries[key]; ok {
			n, err := strconv.ParseUint(text, 10, 62)
			if err != nil {
				return nil, errors.New("its offset or length is not a number")
			}
			*number = int64(n)
		}
	}
	switch info, err := fs.Stat(folder, location); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a plain file")
	case length != size:
		return nil, errors.New("its length does not match the tensor's shape")
	case offset+size > info.Size():
		return nil, errors.New("the file is cut off")
	}
	file, err := folder.Open(location)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	at, ok := file.(io.ReaderAt)
	if !ok {
		return nil, errors.New("the file cannot be read at an offset")
	}
	data := make([]byte, size)
	_, err = io.ReadFull(io.NewSectionReader(at, offset, size), data)
	return data, err
}
