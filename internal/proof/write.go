package proof

import (
	"encoding/binary"
	"hash/crc32"
	"io"
	"math"
	"sync"
	"sync/atomic"
)

// A file is magic, the version, and chunks: the head, any number with steps, and
// the end. A chunk's header holds its type, its length, the checksum of its
// payload, and a checksum of those three, so that a damaged length is not taken
// for a cut-off file.
const (
	magic       = "holdfast proof\n\x00"
	chunkHeader = 16
	// chunkBytes is the size at which a log writes its steps out. It keeps a
	// worker's buffer in its cache and the writes few.
	chunkBytes = 128 << 10
	// maxChunk is the largest payload, and so the largest step.
	maxChunk = math.MaxInt32
)

// The types of chunk.
const (
	headChunk = iota + 1
	stepChunk
	endChunk
)

var le = binary.LittleEndian

// A Writer streams a proof. A nil Writer hands out nil logs, which record nothing.
type Writer struct {
	last atomic.Uint64

	logsMu sync.Mutex
	logs   map[int]*Log

	outMu sync.Mutex
	// out is nil once the end is written.
	out io.Writer
	err error
}

// NewWriter starts a proof on out. Errors wait for Close.
func NewWriter(out io.Writer, head Head) *Writer {
	w := &Writer{out: out, logs: map[int]*Log{}}
	_, w.err = out.Write(le.AppendUint32([]byte(magic), Version))
	w.write(headChunk, appendHead(make([]byte, chunkHeader), head))
	return w
}

// Log returns the log of the given worker, the same one each time. It takes a
// lock, so a worker should keep it. One goroutine at a time may use a log.
func (w *Writer) Log(worker int) *Log {
	if w == nil {
		return nil
	}
	w.logsMu.Lock()
	defer w.logsMu.Unlock()
	if w.logs[worker] == nil {
		w.logs[worker] = &Log{w: w, buf: make([]byte, chunkHeader, chunkBytes+chunkBytes/4)}
	}
	return w.logs[worker]
}

// Close writes out every log and then the end. It returns the first error that
// any write met. Logs may still be in use: their later steps are dropped.
func (w *Writer) Close(end End) error {
	if w == nil {
		return nil
	}
	w.logsMu.Lock()
	defer w.logsMu.Unlock()
	for _, l := range w.logs {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.flush()
	}
	b := append(make([]byte, chunkHeader), byte(end.Outcome))
	b = binary.AppendUvarint(b, w.last.Load())
	w.write(endChunk, appendFloats(b, end.Point))
	return w.err
}

// write fills in the header at the start of chunk, and writes it.
func (w *Writer) write(kind uint32, chunk []byte) {
	payload := chunk[chunkHeader:]
	le.PutUint32(chunk, kind)
	le.PutUint32(chunk[4:], uint32(len(payload)))
	le.PutUint32(chunk[8:], crc32.ChecksumIEEE(payload))
	le.PutUint32(chunk[12:], crc32.ChecksumIEEE(chunk[:12]))
	w.outMu.Lock()
	defer w.outMu.Unlock()
	switch {
	case w.err != nil || w.out == nil:
	case len(payload) > maxChunk:
		w.err = errTooLarge
	default:
		_, w.err = w.out.Write(chunk)
	}
	if kind == endChunk {
		w.out = nil
	}
}
