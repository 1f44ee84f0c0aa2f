package opencl

import (
	"cmp"
	"time"
	"unsafe"

	"holdfast/internal/kernel"
)

// A queue launches jobs, a work-group for each. Copies block, so that the driver never
// holds on to Go's memory; the kernels run while the caller does something else.
type queue struct {
	on       *resident
	commands handle
	// A kernel's arguments are not safe to share, so each queue has its own.
	kernels [len(kernelNames)]handle
	events  []handle
	// The device's buffers.
	in, out, scratch buffer
	launch
}

type buffer struct {
	handle handle
	words  int
}

// takeQueue returns an idle queue, or a new one.
func (d *Device) takeQueue() (*queue, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if n := len(d.idle); n > 0 {
		q := d.idle[n-1]
		d.idle = d.idle[:n-1]
		return q, nil
	}
	var s status
	q := &queue{commands: d.cl.CreateCommandQueue(d.context, d.id, queueProfiling, &s)}
	for i := 0; i < len(q.kernels) && s == 0; i++ {
		q.kernels[i] = d.cl.CreateKernel(d.program, kernelNames[i], &s)
	}
	return q, s.check("make a queue")
}

// keepQueue takes a queue back. Its buffers stay for the next network, unless it has failed.
func (d *Device) keepQueue(q *queue) {
	if len(q.jobs) > 0 {
		d.cl.Finish(q.commands)
		q.settle()
		for _, b := range []*buffer{&q.in, &q.out, &q.scratch} {
			q.free(b)
		}
		q.launch = launch{}
	}
	q.on = nil
	d.mu.Lock()
	defer d.mu.Unlock()
	d.idle = append(d.idle, q)
}

func (q *queue) free(b *buffer) {
	if b.handle != 0 {
		q.on.cl.ReleaseMemObject(b.handle)
	}
	*b = buffer{}
}

// reserve makes a buffer hold at least that many words.
func (q *queue) reserve(b *buffer, words int) (s status) {
	if words < b.words {
		return 0
	}
	q.free(b)
	words += words/2 + kernel.Lanes
	if b.handle = q.on.cl.CreateBuffer(q.on.context, memReadWrite, uintptr(4*words), nil, &s); s == 0 {
		b.words = words
	}
	return s
}

func (q *queue) Add(j kernel.Job) { q.add(q.on.net, j) }

func (q *queue) Start() error {
	cl, net := q.on.cl, q.on.net
	var tables [len(kernelNames)]uint32
	for kind, starts := range q.starts {
		tables[kind] = uint32(len(q.words))
		copy(next[uint32](&q.launch, len(starts)), starts)
	}
	if s := cmp.Or(q.reserve(&q.in, len(q.words)), q.reserve(&q.out, q.outWords), q.reserve(&q.scratch, q.scratchWords)); s != 0 {
		return s.check("hold a batch")
	}
	s := cl.EnqueueWriteBuffer(q.commands, q.in.handle, blocking, 0, uintptr(4*len(q.words)), unsafe.Pointer(&q.words[0]), 0, nil, nil)
	sizes := [4]int32{int32(net.Inputs), int32(net.Hidden), int32(net.Top), int32(len(net.Panels))}
	for kind, k := range q.kernels {
		if s != 0 || len(q.starts[kind]) == 0 {
			continue
		}
		arguments := [...][]byte{
			bytesOf(q.on.buffers[0]), bytesOf(q.on.buffers[1]), bytesOf(q.on.buffers[2]), bytesOf(sizes),
			bytesOf(q.in.handle), bytesOf(tables[kind]), bytesOf(q.out.handle), bytesOf(q.scratch.handle),
		}
		for i, a := range arguments {
			s = cmp.Or(s, cl.SetKernelArg(k, uint32(i), uintptr(len(a)), unsafe.Pointer(&a[0])))
		}
		group := [2]uintptr{kernel.Lanes, uintptr(q.on.slices)}
		all := [2]uintptr{group[0] * uintptr(len(q.starts[kind])), group[1]}
		var event handle
		if s == 0 {
			s = cl.EnqueueNDRangeKernel(q.commands, k, 2, nil, &all, &group, 0, nil, &event)
		}
		if s == 0 {
			q.events = append(q.events, event)
		}
	}
	return cmp.Or(s, cl.Flush(q.commands)).check("start a batch")
}

func bytesOf[T any](value T) []byte { return view[byte]([]T{value}) }

func (q *queue) Wait() (busy time.Duration, err error) {
	q.results = kernel.Grow(q.results, q.outWords+1)
	s := q.on.cl.EnqueueReadBuffer(q.commands, q.out.handle, blocking, 0, uintptr(4*len(q.results)), unsafe.Pointer(&q.results[0]), 0, nil, nil)
	if busy = q.settle(); s != 0 {
		return busy, s.check("finish a batch")
	}
	q.deliver()
	return busy, nil
}

// settle releases the launches' events, and returns how long they ran.
func (q *queue) settle() (busy time.Duration) {
	cl := q.on.cl
	for _, event := range q.events {
		var start, end uint64
		if cmp.Or(cl.GetEventProfilingInfo(event, profilingStart, 8, &start, nil), cl.GetEventProfilingInfo(event, profilingEnd, 8, &end, nil)) == 0 {
			busy += time.Duration(end - start)
		}
		cl.ReleaseEvent(event)
	}
	q.events = q.events[:0]
	return busy
}
