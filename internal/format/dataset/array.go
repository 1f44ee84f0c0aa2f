package dataset

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
)

// An element is a type of number, as NumPy writes it: 'u', 'i' or 'f', and a size in bytes.
type element struct {
	kind  byte
	size  int
	order binary.ByteOrder
}

// An array is the content of an IDX or .npy file, still encoded.
type array struct {
	element
	data  []byte
	shape []int
	// fortran says that the first index varies fastest.
	fortran bool
}

// checkSize makes sure that the data is as long as the header says.
func (a *array) checkSize() error {
	need := product([]int{product(a.shape), a.size})
	switch {
	case need == 0:
		return fmt.Errorf("the array is empty: its shape is %s", shapeText(a.shape))
	case need > len(a.data):
		return fmt.Errorf("the file is cut off: an array of shape %s needs more than the %d bytes that follow its header", shapeText(a.shape), len(a.data))
	case need < len(a.data):
		return fmt.Errorf("%d bytes follow the array of shape %s that the header announces", len(a.data)-need, shapeText(a.shape))
	}
	return nil
}

// at returns the k-th stored number.
func (a *array) at(k int) float64 {
	var bits uint64
	switch b := a.data[k*a.size:]; a.size {
	case 1:
		bits = uint64(b[0])
	case 2:
		bits = uint64(a.order.Uint16(b))
	case 4:
		bits = uint64(a.order.Uint32(b))
	default:
		bits = a.order.Uint64(b)
	}
	switch unused := 64 - 8*a.size; {
	case a.kind == 'u':
		return float64(bits)
	case a.kind == 'i':
		return float64(int64(bits<<unused) >> unused)
	case a.size == 2:
		return half(bits)
	case a.size == 4:
		return float64(math.Float32frombits(uint32(bits)))
	}
	return math.Float64frombits(bits)
}

// half decodes an IEEE 754 binary16 number.
func half(bits uint64) float64 {
	exponent, fraction := int(bits>>10&0x1f), float64(bits&0x3ff)
	v := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		v = math.Ldexp(fraction, -24)
	case exponent == 0x1f && fraction == 0:
		v = math.Inf(1)
	case exponent == 0x1f:
		v = math.NaN()
	}
	if bits&0x8000 != 0 {
		return -v
	}
	return v
}

func (a *array) isBytes() bool { return a.kind == 'u' && a.size == 1 }

// read decodes a run of numbers that starts at first, counting in row-major order.
func (a *array) read(first int, dst []float64) {
	switch {
	case a.fortran:
		for k := range dst {
			rest, place := first+k, 0
			for axis := len(a.shape) - 1; axis >= 0; axis-- {
				d := a.shape[axis]
				rest, place = rest/d, place*d+rest%d
			}
			dst[k] = a.at(place)
		}
	case a.isBytes():
		widen(dst, a.data[first:])
	default:
		for k := range dst {
			dst[k] = a.at(first + k)
		}
	}
}

func widen(dst []float64, src []byte) {
	for k, b := range src[:len(dst)] {
		dst[k] = float64(b)
	}
}

func (a *array) span() (lo, hi float64) {
	lo, hi = math.Inf(1), math.Inf(-1)
	for k := range len(a.data) / a.size {
		if v := a.at(k); (v < lo || v > hi) && finite(v) {
			lo, hi = min(lo, v), max(hi, v)
			if a.isBytes() && lo == 0 && hi == 255 {
				break
			}
		}
	}
	return lo, hi
}

// records splits the array along its first axis, unless all of it is one record
// of the given size.
func (a *array) records(path string, size int) *part {
	p := &part{path: path, n: 1, shape: a.shape, span: a.span, bytes: a.isBytes()}
	if len(a.shape) > 0 && (a.shape[0] == 1 || product(a.shape) != size) {
		p.n, p.shape = a.shape[0], a.shape[1:]
	}
	p.read = func(i int, dst []float64) error {
		a.read(i*len(dst), dst)
		return nil
	}
	p.hash = func(w io.Writer) {
		fmt.Fprintln(w, a.kind, a.size, a.order, a.fortran)
		_, _ = w.Write(a.data)
	}
	return p
}

// truth splits an array of labels or targets among n samples. They may lie in a row.
func (a *array) truth(path string, n int) *part {
	size := 0
	if n == 1 && len(a.shape) == 1 {
		size = a.shape[0]
	}
	p := a.records(path, size)
	if p.n == 1 && p.size() == n {
		p.n, p.shape = n, nil
	}
	return p
}
