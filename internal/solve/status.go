package solve

import (
	"math"
	"sync"

	"holdfast/internal/search"
)

// Progress is a reading of a run.
type Progress struct {
	Phase string
	// Bound is a lower bound on the margin by which inputs miss the violation:
	// the query is unsat once it is positive. It is −Inf until one is known.
	Bound float64
	// Open counts the subproblems that wait, and Subproblems those bounded so far.
	Open, Subproblems int64
	// Bytes estimates the memory that the run holds.
	Bytes  int64
	Device search.Use
}

// A Status lets other goroutines read a run's progress. The zero value is ready.
type Status struct {
	mu   sync.Mutex
	read func() Progress
}

// Read returns the progress now.
func (s *Status) Read() Progress {
	s.mu.Lock()
	read := s.read
	s.mu.Unlock()
	if read == nil {
		return Progress{Phase: "starting", Bound: math.Inf(-1)}
	}
	return read()
}

func (s *Status) follow(read func() Progress) {
	if s == nil {
		return
	}
	s.mu.Lock()
	s.read = read
	s.mu.Unlock()
}
