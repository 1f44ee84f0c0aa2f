package schedule

import (
	"runtime/metrics"
	"time"
)

// A Reading describes the workers over the Span that ends at At.
type Reading struct {
	At, Span time.Duration
	Workers  []WorkerReading
	// Suspended counts the tasks that wait in memory.
	Suspended int
	// Bytes is the memory that the tasks hold.
	Bytes int64
}

// A WorkerReading is one worker's part of a Reading.
type WorkerReading struct {
	// CPU is C, Queue is Q and Load is L.
	CPU, Queue, Load float64
	// Busy is the share of the span in which it had a task, and Blocked the share in
	// which it had none although tasks were waiting.
	Busy, Blocked float64
	// Query is the index of the query that it runs, or −1.
	Query int
}

const (
	// interval is the time between two readings.
	interval = 100 * time.Millisecond
	// Suspended tasks may be this many for each worker, and hold this many bytes for
	// each, or a quarter of the cap. So memory does not grow with the run.
	maxStopped, maxStoppedBytes = 256, 192 << 20
)

// A monitor measures the workers' load and the tasks' memory.
type monitor struct {
	alpha, beta, maxLoad float64
	limit                int64
	workers              []*worker

	start, read, counted time.Time
	cpu                  time.Duration // of this process, at read
	blocking             bool          // tasks have been waiting since counted

	// reported is the sum of the attempts' own figures, and typical what a new one is
	// expected to need.
	reported, typical int64
	// heap is how far the live heap has grown above base since the start.
	heap, base int64
}

func newMonitor(c *Config, workers []*worker, now time.Time) *monitor {
	return &monitor{
		alpha: c.Alpha, beta: c.Beta, maxLoad: c.MaxLoad, limit: c.Memory, workers: workers,
		start: now, read: now, counted: now, cpu: processTime(), base: heapBytes("/memory/classes/heap/objects:bytes"),
	}
}

func heapBytes(metric string) int64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

func (m *monitor) load(w *worker) float64 { return m.alpha*w.cpu + m.beta*w.fill() }

// count books the time since the last call. No worker has changed its task meanwhile.
func (m *monitor) count(now time.Time) {
	span := now.Sub(m.counted)
	m.counted = now
	for _, w := range m.workers {
		if w.attempt != nil || w.helps != nil {
			w.busy += span
		} else if m.blocking {
			w.blocked += span
		}
	}
}

// measure asks an attempt what it uses.
func (m *monitor) measure(a *attempt) {
	u := a.seat.read()
	if a.worker != nil {
		a.worker.outside += max(u.CPU-a.usage.CPU, 0)
		a.worker.device += max(u.Device-a.usage.Device, 0)
	}
	m.reported += u.Bytes - a.usage.Bytes
	m.typical = max(m.typical, u.Bytes)
	a.usage = u
}

// release forgets an attempt that has ended.
func (m *monitor) release(a *attempt) { m.reported -= a.usage.Bytes }

// held returns the tasks' memory: by their own account, or by the heap's if that is more.
func (m *monitor) held() int64 { return max(m.reported, m.heap) }

func (m *monitor) readHeap() { m.heap = max(heapBytes("/gc/heap/live:bytes")-m.base, 0) }

// fits reports whether one more task can start while young others have not yet
// been measured.
func (m *monitor) fits(young int) bool { return m.held()+int64(young+1)*m.typical <= m.limit }

// crowded reports whether the stopped tasks should end before new queries start.
func (m *monitor) crowded(stopped int) bool {
	n := len(m.workers)
	return stopped >= maxStopped*n || stopped > 0 && m.held() > min(m.limit/4, maxStoppedBytes*int64(n))
}

func (m *monitor) due() time.Time { return m.read.Add(interval) }

// reading ends the current interval. Goroutines move between threads, so the system
// cannot say what one worker used: the process's measured time is shared among the
// workers by how long each was busy, and a job's own processes are added to its worker.
// A worker that waits for a GPU is as loaded as that is.
func (m *monitor) reading(now time.Time) Reading {
	m.typical -= m.typical / 64
	var busy time.Duration
	for _, w := range m.workers {
		if busy += w.busy; w.attempt != nil {
			m.measure(w.attempt)
		}
	}
	m.readHeap()
	cpu := processTime()
	r := Reading{At: now.Sub(m.start), Span: now.Sub(m.read), Bytes: m.held(), Workers: make([]WorkerReading, len(m.workers))}
	for i, w := range m.workers {
		own := time.Duration(share(w.busy, busy) * float64(cpu-m.cpu))
		w.cpu = share(max(min(own, w.busy)+w.outside, w.device), r.Span)
		r.Workers[i] = WorkerReading{w.cpu, w.fill(), m.load(w), share(w.busy, r.Span), share(w.blocked, r.Span), w.index()}
		w.busy, w.blocked, w.outside, w.device = 0, 0, 0, 0
	}
	m.read, m.cpu = now, cpu
	return r
}

func (w *worker) index() int {
	for _, a := range []*attempt{w.attempt, w.helps} {
		if a != nil {
			return a.task.query.Index
		}
	}
	return -1
}

func share(part, whole time.Duration) float64 {
	return min(float64(part)/float64(max(whole, 1)), 1)
}
