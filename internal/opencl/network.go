package opencl

import (
	"sync"
	"unsafe"

	"holdfast/internal/kernel"
)

// panel is Panel in kernels.cl.
type panel struct {
	rows, first, linear, count int32
	start                      uint32
	bias                       [kernel.PanelRows]float32
}

// A resident is a network's three buffers: its panels, their columns and their weights.
type resident struct {
	*Device
	net     *kernel.Network
	buffers [3]handle

	mu     sync.Mutex
	queues []*queue
}

// Load implements kernel.Device. Its first call compiles the kernels.
func (d *Device) Load(n *kernel.Network) (kernel.Resident, error) {
	if err := d.compile(); err != nil {
		return nil, err
	}
	count := 0
	for _, p := range n.Panels {
		count += len(p.Cols)
	}
	// No buffer may be empty, so each has an element to spare.
	panels, cols, weights := make([]panel, len(n.Panels)+1), make([]int32, count+1), make([]float32, (count+1)*kernel.PanelRows)
	start := 0
	for k, p := range n.Panels {
		panels[k] = panel{int32(p.Rows), int32(p.First), flag(p.Linear || k >= n.Top), int32(len(p.Cols)), uint32(start), p.Bias}
		copy(weights[start*kernel.PanelRows:], p.Weights)
		start += copy(cols[start:], p.Cols)
	}
	r := &resident{Device: d, net: n}
	for i, content := range [...][]byte{view[byte](panels), view[byte](cols), view[byte](weights)} {
		var s status
		if r.buffers[i] = d.cl.CreateBuffer(d.context, memReadOnly|memCopyInput, uintptr(len(content)), unsafe.Pointer(&content[0]), &s); s != 0 {
			r.Release()
			return nil, s.check("hold the network")
		}
	}
	return r, nil
}

func flag(set bool) int32 {
	if set {
		return 1
	}
	return 0
}

// view returns the memory of s as another type. Neither may hold pointers.
func view[To, From any](s []From) []To {
	var from From
	var to To
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(from)/unsafe.Sizeof(to))
}

func (r *resident) Room() int {
	// A unit can switch among a few groups while they wait for memory, and as many
	// again are being prepared. The shares leave room for buffers that grow, and for others.
	const perUnit, perNeuron, share = 8, 9, 4
	last := r.net.Panels[len(r.net.Panels)-1]
	job := int64(unsafe.Sizeof(kernel.Vec{})) * int64(3*r.net.Inputs+perNeuron*(last.First+last.Rows)+kernel.Lanes)
	return int(min(int64(perUnit*r.Units), min(r.Memory/share, r.largest, maxBuffer)/job))
}

// maxBuffer keeps offsets, which count words, within 32 bits.
const maxBuffer = 8 << 30

func (r *resident) Queue() (kernel.Queue, error) {
	q, err := r.takeQueue()
	if err != nil {
		return nil, err
	}
	q.on = r
	r.mu.Lock()
	defer r.mu.Unlock()
	r.queues = append(r.queues, q)
	return q, nil
}

func (r *resident) Release() {
	for _, q := range r.queues {
		r.keepQueue(q)
	}
	for _, b := range r.buffers {
		if b != 0 {
			r.cl.ReleaseMemObject(b)
		}
	}
}
