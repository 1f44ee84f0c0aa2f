package outside

import (
	"sync/atomic"
	"time"
)

// A Meter tells what a running verifier takes, over all of its processes. The zero
// value is ready, and any goroutine may read it.
type Meter struct {
	bytes, cpu atomic.Int64
}

// Read returns the resident memory, and the processor time so far.
func (m *Meter) Read() (bytes int64, cpu time.Duration) {
	return m.bytes.Load(), time.Duration(m.cpu.Load())
}
