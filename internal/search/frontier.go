package search

import (
	"container/heap"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A frontier holds the open nodes, in a pile for each worker. A worker takes from
// its own pile, and steals the nodes nearest the root once that is empty.
type frontier struct {
	run   *Run
	piles []pile
	// room is the bytes that each pile may keep in order of rank. Nodes beyond it
	// go depth first, so memory stays flat.
	room int64
	// open counts the nodes that wait or are being expanded.
	open atomic.Int64
}

type pile struct {
	mu     sync.Mutex
	stack  []*Node
	ranked byRank
	// bytes is what the ranked nodes hold, and held what all do.
	bytes, held int64
	// busy has, for each of the owner's hands, the lowest bound among the nodes that it is expanding.
	busy []float64
	// idle counts the owner's failed attempts to find work.
	idle int
	_    [64]byte // keeps piles on different cache lines
}

type byRank []*Node

func (h byRank) Len() int           { return len(h) }
func (h byRank) Less(i, j int) bool { return h[i].rank < h[j].rank }
func (h byRank) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byRank) Push(x any)        { *h = append(*h, x.(*Node)) }
func (h *byRank) Pop() any          { return pop((*[]*Node)(h)) }

func pop[T any](list *[]*T) *T {
	last := len(*list) - 1
	n := (*list)[last]
	(*list)[last], *list = nil, (*list)[:last]
	return n
}

func (f *frontier) init(r *Run, workers int, room int64) {
	f.run, f.piles, f.room = r, make([]pile, workers), room/int64(workers)
}

// setBusy needs the pile's lock.
func (p *pile) setBusy(seat int, lowest float64) {
	for len(p.busy) <= seat {
		p.busy = append(p.busy, math.Inf(1))
	}
	p.busy[seat] = lowest
}

// replace puts children in place of the nodes that a worker took. The last child
// is the first to be taken again.
func (f *frontier) replace(worker, seat, taken int, children []*Node) {
	f.open.Add(int64(len(children)))
	p := &f.piles[worker]
	p.mu.Lock()
	before := p.held
	for _, n := range children {
		size := n.bytes()
		if p.held += size; p.bytes+size <= f.room && len(p.stack) == 0 {
			p.bytes += size
			heap.Push(&p.ranked, n)
		} else {
			p.stack = append(p.stack, n)
		}
	}
	p.setBusy(seat, math.Inf(1))
	added := p.held - before
	p.mu.Unlock()
	f.run.hold(added)
	f.open.Add(int64(-taken))
}

// take appends up to limit nodes to dst. If it finds none, it has waited a little.
func (f *frontier) take(dst []*Node, worker, seat, limit int) []*Node {
	own := &f.piles[worker]
	for i := 0; i < len(f.piles) && len(dst) == 0; i++ {
		dst = f.takeFrom(dst, &f.piles[(worker+i)%len(f.piles)], own, seat, limit)
	}
	// Most waits are shorter than a sleep can be.
	const spins, nap = 2000, 100 * time.Microsecond
	switch own.idle++; {
	case len(dst) > 0:
		own.idle = 0
	case own.idle < spins:
		runtime.Gosched()
	default:
		time.Sleep(nap)
	}
	return dst
}

func (f *frontier) takeFrom(dst []*Node, p, own *pile, seat, limit int) []*Node {
	p.mu.Lock()
	if p != own {
		limit = min(limit, (len(p.stack)+len(p.ranked)+1)/2)
	}
	for p == own && len(dst) < limit && len(p.stack) > 0 {
		dst = append(dst, pop(&p.stack))
	}
	for len(dst) < limit && len(p.ranked) > 0 {
		n := heap.Pop(&p.ranked).(*Node)
		dst, p.bytes = append(dst, n), p.bytes-n.bytes()
	}
	if oldest := min(limit-len(dst), len(p.stack)); oldest > 0 {
		dst = append(dst, p.stack[:oldest]...)
		p.stack = slices.Delete(p.stack, 0, oldest)
	}
	lowest, size := math.Inf(1), int64(0)
	for _, n := range dst {
		lowest, size = min(lowest, n.Bound), size+n.bytes()
	}
	p.held -= size
	p.mu.Unlock()
	if len(dst) > 0 {
		f.run.hold(-size)
		own.mu.Lock()
		own.setBusy(seat, lowest)
		own.mu.Unlock()
	}
	return dst
}

// remove takes a waiting node out for good.
func (f *frontier) remove(n *Node) {
	for i := range f.piles {
		p := &f.piles[i]
		p.mu.Lock()
		if at := slices.Index(p.stack, n); at >= 0 {
			p.stack, p.held = slices.Delete(p.stack, at, at+1), p.held-n.bytes()
		} else if at := slices.Index(p.ranked, n); at >= 0 {
			heap.Remove(&p.ranked, at)
			p.held, p.bytes = p.held-n.bytes(), p.bytes-n.bytes()
		}
		p.mu.Unlock()
	}
	f.run.hold(-n.bytes())
	f.open.Add(-1)
}

// visit shows each waiting node, and returns the lowest bound of the others.
func (f *frontier) visit(see func(n *Node)) (busy float64) {
	busy = math.Inf(1)
	for i := range f.piles {
		p := &f.piles[i]
		p.mu.Lock()
		for _, n := range p.stack {
			see(n)
		}
		for _, n := range p.ranked {
			see(n)
		}
		for _, lowest := range p.busy {
			busy = min(busy, lowest)
		}
		p.mu.Unlock()
	}
	return busy
}
