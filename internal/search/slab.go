package search

// A slab hands out zeroed values that all end at the same time, and then uses their memory again.
type slab[T any] struct {
	chunks [][]T
	// chunks[current] is being handed out, and those before it are used up.
	current int
}

// take returns n values, which last until reset.
func (s *slab[T]) take(n int) []T {
	const first, doublings = 64, 10
	for ; ; s.current++ {
		if s.current == len(s.chunks) {
			s.chunks = append(s.chunks, make([]T, 0, max(n, first<<min(s.current, doublings))))
		}
		if c := s.chunks[s.current]; len(c)+n <= cap(c) {
			s.chunks[s.current] = c[:len(c)+n]
			return c[len(c) : len(c)+n : len(c)+n]
		}
	}
}

func (s *slab[T]) pair() *[2]T { return (*[2]T)(s.take(2)) }

func (s *slab[T]) reset() {
	for i, c := range s.chunks {
		clear(c)
		s.chunks[i] = c[:0]
	}
	s.current = 0
}
