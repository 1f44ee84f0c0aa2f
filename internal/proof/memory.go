package proof

import (
	"bytes"
	"errors"
)

// A Memory is a proof that is kept only to start a related run.
type Memory struct {
	*Writer
	buffer boundedBuffer
}

// NewMemory starts a proof that may take up to limit bytes.
func NewMemory(head Head, limit int64) *Memory {
	m := &Memory{buffer: boundedBuffer{limit: limit}}
	m.Writer = NewWriter(&m.buffer, head)
	return m
}

// Finish ends the proof and opens it. It returns nil if the proof was too large.
func (m *Memory) Finish(end End) *File {
	if m.Close(end) != nil {
		return nil
	}
	file, _ := Open(bytes.NewReader(m.buffer.data), int64(len(m.buffer.data)))
	return file
}

type boundedBuffer struct {
	data  []byte
	limit int64
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if int64(len(b.data)+len(p)) > b.limit {
		b.data, b.limit = nil, 0
		return 0, errors.New("the proof is too large to keep")
	}
	b.data = append(b.data, p...)
	return len(p), nil
}
