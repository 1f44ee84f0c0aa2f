package search

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"holdfast/internal/bound"
	"holdfast/internal/kernel"
	"holdfast/internal/reduce"
)

// A device needs hundreds of batches at once, and the methods are written for one. So each
// core runs many workers, its hands, as coroutines. A hand runs until it has a job for the
// device. The hands are in two shifts, and one shift's jobs are prepared while the other's run.

// An Offload lends a device to a query.
type Offload struct {
	// Open returns the device, or nil if there is none to take. It is first called once
	// a team has done the work After.
	Open  func() kernel.Device
	After int64

	busy  atomic.Int64
	used  atomic.Pointer[string]
	fault atomic.Pointer[error]
}

// A Use is what a device has done for a query.
type Use struct {
	// Name is empty until it has done a job.
	Name string
	Busy time.Duration
	// Fault says why it was given up, if it was.
	Fault error
}

// Use may be called at any time. A nil Offload has done nothing.
func (o *Offload) Use() (u Use) {
	if o == nil {
		return u
	}
	if used := o.used.Load(); used != nil {
		u.Name, u.Busy = *used, time.Duration(o.busy.Load())
	}
	if err := o.fault.Load(); err != nil {
		u.Fault = *err
	}
	return u
}

// works gives the device up if err is not nil, and reports whether it is still in use.
func (o *Offload) works(err error) bool {
	if err != nil {
		err = fmt.Errorf("%s: %w; going on with the CPU", o.Open().Name(), err)
		o.fault.CompareAndSwap(nil, &err)
	}
	return o.fault.Load() == nil
}

var (
	errDisagrees = errors.New("its bounds differ from the CPU's")
	errNoRoom    = errors.New("there is not enough memory for a batch")
)

// Offloading reports whether the team would now use a device. No worker may be busy.
func (t *Team) Offloading() bool {
	o := t.Offload
	return o != nil && o.works(nil) && t.Work() >= o.After && o.Open() != nil
}

// A hand is a worker's state as a coroutine.
type hand struct {
	resume func() (kernel.Job, bool)
	stop   func()
	// waiting is set while its job is in a queue, and served once the device has done it.
	waiting, served bool
}

// A shift is the hands whose jobs run together.
type shift struct {
	workers []*worker
	queue   kernel.Queue
	running bool
}

// A loan is one loop's use of the device.
type loan struct {
	*Team
	step func(i int, w *worker) bool
	// more says whether another step should start, given the work that those under way have
	// asked for.
	more  func(spent int64) bool
	spent atomic.Int64
	ended atomic.Bool

	resident kernel.Resident
	hands    int
}

// lend repeats step on the hands, as spend does on the workers. It reports false if no device can be had
// for the network.
func (t *Team) lend(net *reduce.Net, more func(spent int64) bool, step func(i int, w *worker) bool) bool {
	if net == nil || !t.Offloading() {
		return false
	}
	described := bound.ForDevice(net)
	if described == nil {
		return false
	}
	resident, err := t.Offload.Open().Load(described)
	if err != nil {
		return t.Offload.works(err)
	}
	defer resident.Release()
	// A hand's buffers are on this side too.
	const mostHands, memoryShare = 64, 4
	room := resident.Room()
	if room == 0 {
		return t.Offload.works(errNoRoom)
	}
	if t.Memory > 0 {
		room = min(room, int(t.Memory/memoryShare/(bound.Bytes(net)+1)))
	}
	l := &loan{Team: t, step: step, more: more, resident: resident, hands: min(max(room/len(t.workers), 1), mostHands)}
	shifts := make([][2]shift, len(t.workers))
	t.Crew.Loop(len(t.workers), func(i int) bool { return l.run(i, &shifts[i]) })
	return true
}

// run works on core i until the loop ends or the core is taken away, and reports whether there
// is more to do. It leaves no step half done.
func (l *loan) run(i int, shifts *[2]shift) (more bool) {
	hands := l.workers[i].hire(l.hands)
	shifts[0].workers, shifts[1].workers = hands[:(len(hands)+1)/2], hands[(len(hands)+1)/2:]
	defer func() {
		for _, w := range hands {
			if w.stop != nil {
				w.stop()
			}
			w.hand, w.device = hand{}, nil
		}
	}()
	starting := func() bool {
		if l.Crew.Stopped() || !l.more(l.spent.Load()) {
			l.ended.Store(true)
		}
		return !l.ended.Load() && i < l.Crew.Size()
	}
	for turn := 0; starting() || shifts[0].running || shifts[1].running; turn++ {
		l.turn(i, &shifts[turn%2], starting)
	}
	return !l.ended.Load()
}

// turn takes in a shift's results, runs each of its hands up to its next job, and starts those.
func (l *loan) turn(i int, s *shift, starting func() bool) {
	o, served, jobs := l.Offload, false, 0
	if s.running {
		busy, err := s.queue.Wait()
		o.busy.Add(int64(busy))
		if served = o.works(err); served && o.used.Load() == nil {
			o.used.Store(new(o.Open().Name()))
		}
	}
	// If a whole step needed no device, the next is unlikely to, or there is none to be had.
	idle := false
	for _, w := range s.workers {
		var job kernel.Job
		if w.waiting {
			w.served = served
			job = l.advance(i, w)
		}
		if job == nil && !idle && starting() {
			job = l.advance(i, w)
			idle = job == nil
		}
		for job != nil && !s.ready(l) {
			w.served = false
			job = l.advance(i, w)
		}
		if w.waiting = job != nil; w.waiting {
			s.queue.Add(job)
			jobs++
		}
	}
	if s.running = jobs > 0 && o.works(s.queue.Start()); !s.running {
		for _, w := range s.workers {
			for w.served = false; w.waiting; {
				w.waiting = l.advance(i, w) != nil
			}
		}
	}
}

// ready reports whether the shift can take a job.
func (s *shift) ready(l *loan) bool {
	var err error
	if s.queue == nil && l.Offload.works(nil) {
		s.queue, err = l.resident.Queue()
	}
	return l.Offload.works(err)
}

// advance runs a hand until it has a job, or else to the end of its step.
func (l *loan) advance(i int, w *worker) kernel.Job {
	if w.resume == nil {
		w.resume, w.stop = iter.Pull(func(yield func(kernel.Job) bool) {
			w.device = func(j kernel.Job) bool { return yield(j) && w.served }
			for more := true; more; more = yield(nil) {
				if !l.step(i, w) {
					l.ended.Store(true)
				}
			}
		})
	}
	before := w.work()
	job, _ := w.resume()
	l.spent.Add(w.work() - before)
	return job
}

// hire returns that many workers that share w's core and its log, w first.
func (w *worker) hire(count int) []*worker {
	for len(w.hired) < count-1 {
		w.hired = append(w.hired, &worker{Run: w.Run, log: w.log, seat: len(w.hired) + 1, random: rand.New(rand.NewPCG(w.random.Uint64(), 0))})
	}
	return slices.Concat([]*worker{w}, w.hired[:count-1])
}

// tune is ascend for a caller that needs to see only the best pass. On a device, that is the
// only pass that the CPU runs.
func (w *worker) tune(steps int, rates bound.Rates, look func(last bool) bool) {
	if w.device != nil && steps > 0 {
		done, faulty := w.batch.Propose(w.device, steps, rates)
		if done {
			look(true)
			w.batch.Finish()
			return
		}
		if faulty {
			w.Offload.works(errDisagrees)
		}
	}
	w.ascend(steps, rates, look)
}
