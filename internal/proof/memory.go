package proof

import (
	"bytes"
	"errors"
	"io"
	"slices"
)

// A Memory is a proof that is kept only to start a related run.
type Memory struct {
	*Writer
	shelf shelf
}

// NewMemory starts a proof that may take up to limit bytes.
func NewMemory(head Head, limit int64) *Memory {
	m := &Memory{shelf: shelf{file: &File{Head: head}, limit: limit}}
	m.Writer = &Writer{out: &m.shelf, logs: map[int]*Log{}}
	return m
}

// Finish ends the proof and opens it. It returns nil if the proof was too large.
func (m *Memory) Finish(end End) *File {
	if m.Close(end) != nil {
		return nil
	}
	m.shelf.file.in = &m.shelf
	return m.shelf.file
}

// A shelf takes a proof's chunks, one to a call, and keeps them apart. Growing one buffer would
// copy it whole, and Go cannot interrupt a copy: the collector would wait for it, and the timers
// that keep deadlines for the collector.
type shelf struct {
	file   *File
	chunks [][]byte
	starts []int64
	limit  int64
}

func (s *shelf) Write(chunk []byte) (int, error) {
	f := s.file
	at := f.size
	if f.size += int64(len(chunk)); f.size > s.limit {
		*s = shelf{}
		return 0, errors.New("the proof is too large to keep")
	}
	s.chunks, s.starts = append(s.chunks, bytes.Clone(chunk)), append(s.starts, at)
	if !f.add(le.Uint32(chunk), chunk[chunkHeader:], at+chunkHeader) {
		return 0, ErrDamaged
	}
	return len(chunk), nil
}

// ReadAt reads within one chunk, past its header.
func (s *shelf) ReadAt(p []byte, at int64) (int, error) {
	i, _ := slices.BinarySearch(s.starts, at)
	if n := copy(p, s.chunks[i-1][at-s.starts[i-1]:]); n < len(p) {
		return n, io.EOF
	}
	return len(p), nil
}
