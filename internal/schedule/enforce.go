package schedule

import (
	"runtime"
	"time"
)

// alarm returns the next moment at which enforce has something to do.
func (m *master) alarm() time.Time {
	first := m.monitor.due()
	for _, w := range m.tasks.workers {
		if a := w.attempt; a != nil {
			for _, t := range [...]time.Time{a.sliceEnd, a.giveUp, a.task.query.deadline()} {
				if !t.IsZero() && t.Before(first) {
					first = t
				}
			}
		}
	}
	return first
}

func (m *master) reached(t time.Time) bool { return !t.IsZero() && !m.now.Before(t) }

// enforce acts on the times that have come.
func (m *master) enforce() {
	for _, w := range m.tasks.workers {
		switch a := w.attempt; {
		case a == nil:
		case m.reached(a.giveUp):
			m.abandon()
		case m.reached(a.task.query.deadline()):
			m.closeQuery(a.task.query)
		case m.reached(a.sliceEnd):
			m.endSlice(a)
		}
	}
	if m.reached(m.monitor.due()) {
		m.observe()
		m.abandon()
		m.relieve()
	}
}

// abandon gives up on the jobs that were told to end and have not.
func (m *master) abandon() {
	for a := range m.live {
		if m.reached(a.giveUp) {
			m.retire(a)
			m.collect(a.task, a.seat.left())
		}
	}
}

// endSlice is H_TO. If an easier task waits, an elastic job is suspended with all its
// work, and another is ended, to be tried again later, whole or in parts.
func (m *master) endSlice(a *attempt) {
	t := a.task
	elastic := t.job.Elastic()
	if elastic && !a.seat.pausable.Load() { // still loading
		m.grant(a)
		return
	}
	t.level++
	m.monitor.measure(a)
	m.refill()
	outranked := m.tasks.outranked(t, a.worker, m.admission())
	switch cut := m.splitter.further(t.query); {
	case elastic && outranked:
		a.resize(0)
		m.vacate(a)
		m.tasks.stopped = append(m.tasks.stopped, t)
	case !elastic && (outranked && t.level == 1 || cut.Parts > 0):
		a.again = true
		a.end(m.now)
	default:
		m.grant(a)
	}
}

// relieve ends the attempt that has had the least time if memory is over the cap.
// Its task starts again when there is room. A lone attempt must keep the cap itself.
func (m *master) relieve() {
	if len(m.live) < 2 || m.monitor.held() <= m.Memory {
		return
	}
	if m.monitor.reported <= m.Memory { // the heap's figure may predate the last relief
		runtime.GC()
		if m.monitor.readHeap(); m.monitor.held() <= m.Memory {
			return
		}
	}
	var victim *attempt
	for a := range m.live {
		if a.ending() {
			return
		}
		if victim == nil || a.task.query.elapsed(m.now) < victim.task.query.elapsed(m.now) {
			victim = a
		}
	}
	m.monitor.typical = max(m.monitor.typical, m.monitor.held()/int64(len(m.live)))
	m.tasks.forget(victim.task)
	if q := victim.task.query; q.parts == 1 { // it loses all its work, so it gets all its time back
		q.ran, q.since = 0, m.now
	}
	victim.again = true
	victim.end(m.now)
}
