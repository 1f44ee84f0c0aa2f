package reduce

import (
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"holdfast/internal/kernel"
)

// An arena hands out memory that is needed up to some layer, and uses it again
// after that. Its chunks stay from one reduction to the next, so a search that
// reduces again and again allocates nothing.
type arena[T any] struct {
	chunks  []chunk[T]
	current int
}

type chunk[T any] struct {
	data        []T
	used, until int
}

// forever is a layer that is never reached.
const forever = math.MaxInt

// Chunks grow fourfold from the first size to the largest, in bytes, unless one
// request is larger. The largest is a whole number of huge pages.
const (
	firstChunk   = 1 << 13
	largestChunk = 1 << 21
)

// A clock tells arenas the layer that is being built, and counts their memory.
type clock struct {
	layer int
	bytes atomic.Int64
}

// take returns n elements of unknown content, which last through layer until.
func (a *arena[T]) take(n, until int, now *clock) []T {
	room := (n + 7) &^ 7 // keeps vector loads aligned
	if len(a.chunks) == 0 || a.chunks[a.current].used+room > len(a.chunks[a.current].data) {
		a.advance(room, now)
	}
	c := &a.chunks[a.current]
	c.used, c.until = c.used+room, max(c.until, until)
	return c.data[c.used-room:][:n:n]
}

func (a *arena[T]) advance(n int, now *clock) {
	for i := range a.chunks {
		if c := &a.chunks[i]; c.until < now.layer && len(c.data) >= n {
			c.used, a.current = 0, i
			return
		}
	}
	var element T
	size := max(n, min(firstChunk<<(2*min(len(a.chunks), 5)), largestChunk)/int(unsafe.Sizeof(element)))
	a.chunks, a.current = append(a.chunks, chunk[T]{data: allocate[T](size), until: -1}), len(a.chunks)
	now.bytes.Add(int64(size) * int64(unsafe.Sizeof(element)))
}

// spare holds chunks of the largest size that a builder is done with. Fresh memory costs
// page faults, which can take as long as the reduction itself.
var spare = sync.Pool{New: func() any { return &kernel.Aligned[[largestChunk]byte](1)[0] }}

// allocate returns n elements of unknown content.
func allocate[T any](n int) []T {
	if unsafe.Sizeof(*new(T))*uintptr(n) != largestChunk {
		return kernel.Aligned[T](n)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(spare.Get().(*[largestChunk]byte))), n)
}

// free hands the memory on. Nothing that was taken from it may be in use.
func (a *arena[T]) free() {
	for _, c := range a.chunks {
		if unsafe.Sizeof(c.data[0])*uintptr(len(c.data)) == largestChunk {
			spare.Put((*[largestChunk]byte)(unsafe.Pointer(&c.data[0])))
		}
	}
	*a = arena[T]{}
}

func (a *arena[T]) reset() {
	for i := range a.chunks {
		a.chunks[i].used, a.chunks[i].until = 0, -1
	}
	a.current = max(len(a.chunks)-1, 0)
}

// A store is the arenas for one kind of use.
type store struct {
	doubles arena[float64]
	singles arena[float32]
	indices arena[int32]
}

func (s *store) reset() {
	s.doubles.reset()
	s.singles.reset()
	s.indices.reset()
}

func (s *store) free() {
	s.doubles.free()
	s.singles.free()
	s.indices.free()
}

// resize returns s with length n, and of unknown content.
func resize[T any](s []T, n int) []T {
	if n > cap(s) {
		return make([]T, n, max(n, 2*cap(s)))
	}
	return s[:n]
}
