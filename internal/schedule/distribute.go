package schedule

import (
	"slices"
	"time"
)

// queueSize bounds a worker's queue.
const queueSize = 4

// A worker is one core: the attempt that it runs, and the new queries that wait for it.
type worker struct {
	attempt *attempt
	// helps is the attempt that it is lent to while it has none of its own.
	helps *attempt
	queue []*task
	// cpu is C: its use of a core in the monitor's latest interval.
	cpu float64
	// busy, blocked and device are times, and outside is the processor time of its jobs'
	// own processes, all within the monitor's current interval.
	busy, blocked, outside, device time.Duration
}

func (w *worker) idle() bool { return w.attempt == nil && len(w.queue) == 0 }

func (w *worker) fill() float64 { return float64(len(w.queue)) / queueSize }

// A distributor holds the tasks that have no worker, and decides who gets which.
type distributor struct {
	scheduled bool
	monitor   *monitor
	workers   []*worker
	// parts have not started, and go before new queries so that theirs can end.
	parts []*task
	// stopped have used up a slice, and are in the order in which they did.
	stopped []*task
}

// target returns the worker that gets the next new query: an idle one if there is
// any, else the one with the least load, and never one above H_load. Without the
// scheduler, only idle workers get any.
func (d *distributor) target() *worker {
	var best *worker
	for _, w := range d.workers {
		if len(w.queue) == queueSize || d.overloaded(w) || !d.scheduled && !w.idle() {
			continue
		}
		if best == nil || w.idle() && !best.idle() || w.idle() == best.idle() && d.monitor.load(w) < d.monitor.load(best) {
			best = w
		}
	}
	return best
}

func (d *distributor) overloaded(w *worker) bool {
	return d.scheduled && d.monitor.load(w) > d.monitor.maxLoad
}

// resting reports whether w must stay idle for a while, because its use of the
// processor is above H_load even without its queue.
func (d *distributor) resting(w *worker) bool {
	return d.scheduled && d.monitor.alpha*w.cpu > d.monitor.maxLoad
}

// An admission says which tasks that have yet to start may do so.
type admission struct {
	// any is false if memory is short, and fresh is false also if too much is
	// suspended or awaits delivery.
	any, fresh bool
}

// next takes the task that w should run now. Tasks that have had no time yet come
// first, and then those that have had the least.
func (d *distributor) next(w *worker, may admission) *task {
	if may.any && len(d.parts) > 0 {
		return take(&d.parts, 0)
	}
	if from := d.donor(w); may.fresh && from != nil {
		return take(&from.queue, 0)
	}
	if i := d.resumable(may); i >= 0 {
		return take(&d.stopped, i)
	}
	return nil
}

// donor returns the worker from whose queue w takes a query: itself or, if its queue
// is empty, the most loaded one.
func (d *distributor) donor(w *worker) *worker {
	if len(w.queue) > 0 {
		return w
	}
	var best *worker
	for _, other := range d.workers {
		if len(other.queue) > 0 && (best == nil || d.monitor.load(other) > d.monitor.load(best)) {
			best = other
		}
	}
	return best
}

// hardLevel is the number of slices after which a task is taken to be hard.
const hardLevel = 3

// resumable returns the place of the stopped task to go on with, or −1. That is the
// one that has had the least time. But if all are hard and new queries cannot start,
// taking turns would only keep those out for longer: then it is the one nearest its end.
func (d *distributor) resumable(may admission) int {
	least, most := -1, -1
	for i, t := range d.stopped {
		if t.run == nil && !may.any {
			continue
		}
		if least < 0 || t.level < d.stopped[least].level {
			least = i
		}
		if most < 0 || t.level > d.stopped[most].level {
			most = i
		}
	}
	if least >= 0 && !may.fresh && d.stopped[least].level >= hardLevel {
		return most
	}
	return least
}

// outranked reports whether another task should have the core of t, whose slice
// has just ended.
func (d *distributor) outranked(t *task, w *worker, may admission) bool {
	if may.any && len(d.parts) > 0 || may.fresh && d.donor(w) != nil {
		return true
	}
	i := d.resumable(may)
	if i < 0 || !t.job.Elastic() {
		return false
	}
	other := d.stopped[i].level
	return other < t.level && (may.fresh || other < hardLevel)
}

// withdraw removes the waiting tasks of a query, and returns them.
func (d *distributor) withdraw(q *ledger) []*task {
	var tasks []*task
	mine := func(t *task) bool {
		if t.query == q {
			tasks = append(tasks, t)
		}
		return t.query == q
	}
	d.parts = slices.DeleteFunc(d.parts, mine)
	d.stopped = slices.DeleteFunc(d.stopped, mine)
	return tasks
}

// forget removes a task that ended just as it was suspended.
func (d *distributor) forget(t *task) {
	if i := slices.Index(d.stopped, t); i >= 0 {
		take(&d.stopped, i)
	}
}

func (d *distributor) waiting() bool {
	return len(d.parts)+len(d.stopped) > 0 || slices.ContainsFunc(d.workers, func(w *worker) bool { return len(w.queue) > 0 })
}

// lend shares the workers that have nothing to run among the elastic attempts, and
// takes back those that have found work.
func (d *distributor) lend() {
	var room [16]*attempt
	takers := room[:0]
	for _, w := range d.workers {
		if w.helps = nil; w.attempt != nil && w.attempt.elastic() {
			takers = append(takers, w.attempt)
		}
	}
	if len(takers) == 0 {
		return
	}
	spare := 0
	for _, w := range d.workers {
		if w.attempt == nil && !d.resting(w) {
			w.helps = takers[spare%len(takers)]
			spare++
		}
	}
	for i, a := range takers {
		a.resize(1 + (spare+len(takers)-1-i)/len(takers))
	}
}

func take(list *[]*task, i int) *task {
	t := (*list)[i]
	*list = slices.Delete(*list, i, i+1)
	return t
}
