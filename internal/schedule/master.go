package schedule

import (
	"context"
	"time"
)

// A master joins the modules. Each turn of its loop handles one event, and then
// gives every free worker something to do.
type master struct {
	Config
	ctx      context.Context
	source   <-chan Query // nil once it is used up
	splitter splitter
	monitor  *monitor
	tasks    *distributor
	out      *delivery

	done chan *attempt
	quit chan struct{}
	// live holds the attempts that have not come back, running or suspended.
	live map[*attempt]struct{}
	// open counts the queries that were taken from the source and are not settled.
	open int
	now  time.Time
}

func newMaster(ctx context.Context, c Config, source <-chan Query, out *delivery) *master {
	m := &master{
		Config: c, ctx: ctx, source: source, out: out, splitter: splitter{c.Mode, c.Cut, c.MaxParts},
		done: make(chan *attempt, c.Workers), quit: make(chan struct{}), live: map[*attempt]struct{}{}, now: time.Now(),
	}
	workers := make([]*worker, c.Workers)
	for i := range workers {
		workers[i] = new(worker)
	}
	m.monitor = newMonitor(&c, workers, m.now)
	m.tasks = &distributor{scheduled: c.Mode.scheduled(), monitor: m.monitor, workers: workers}
	return m
}

func (m *master) run() {
	timer := time.NewTimer(interval)
	defer timer.Stop()
	for m.ctx.Err() == nil && (m.source != nil || m.open > 0) {
		m.await(timer)
		m.enforce()
		m.dispatch()
	}
	m.observe()
	m.shutDown()
}

// await waits for the next event, and handles it.
func (m *master) await(timer *time.Timer) {
	var source <-chan Query
	target := m.tasks.target()
	if target != nil {
		source = m.source
	}
	timer.Reset(time.Until(m.alarm()))
	select {
	case a := <-m.done:
		m.advance()
		m.finish(a)
		return
	case q, ok := <-source:
		m.accept(q, ok, target)
	case <-timer.C:
	case <-m.out.drained:
	case <-m.ctx.Done():
	}
	m.advance()
}

func (m *master) advance() {
	m.now = time.Now()
	m.monitor.count(m.now)
}

func (m *master) observe() {
	r := m.monitor.reading(m.now)
	for _, t := range m.tasks.stopped {
		if t.run != nil {
			r.Suspended++
		}
	}
	m.out.reading(r)
}

// accept queues a new query for w.
func (m *master) accept(q Query, ok bool, w *worker) {
	if !ok {
		m.source = nil
		return
	}
	m.open++
	t := &task{query: &ledger{Query: q, ctx: m.ctx, parts: 1, open: 1}, job: q.Job}
	plan(t, m.splitter.first())
	w.queue = append(w.queue, t)
}

// refill hands out the queries that the source has ready.
func (m *master) refill() {
	for w := m.tasks.target(); w != nil && m.source != nil; w = m.tasks.target() {
		select {
		case q, ok := <-m.source:
			m.accept(q, ok, w)
		default:
			return
		}
	}
}

// admission says what may start. One task always may, or the run would never end.
func (m *master) admission() admission {
	young := 0
	for _, w := range m.tasks.workers {
		if w.attempt != nil && w.attempt.usage.Bytes == 0 {
			young++
		}
	}
	fits := len(m.live) == 0 || m.monitor.fits(young)
	return admission{fits, fits && !m.out.full() && !m.monitor.crowded(len(m.tasks.stopped))}
}

func (m *master) dispatch() {
	if m.ctx.Err() != nil {
		return
	}
	m.refill()
	for _, w := range m.tasks.workers {
		if w.attempt == nil && !m.tasks.resting(w) {
			if t := m.tasks.next(w, m.admission()); t != nil {
				m.start(t, w)
			}
		}
	}
	if m.Mode.scheduled() {
		m.tasks.lend()
	}
	m.monitor.blocking = m.tasks.waiting()
}

// start runs or resumes a task on w.
func (m *master) start(t *task, w *worker) {
	t.query.tick(m.now, +1)
	if t.run == nil {
		t.run = launch(t, &m.Config, t.query.remaining(m.now), m.done, m.quit)
		m.live[t.run] = struct{}{}
	}
	w.attempt, t.run.worker = t.run, w
	t.run.resize(1)
	m.grant(t.run)
}

// grant gives a running attempt its next time slice.
func (m *master) grant(a *attempt) {
	a.sliceEnd = time.Time{}
	if length := slice(a.task, &m.Config, a.task.query.remaining(m.now)); length > 0 {
		a.sliceEnd = m.now.Add(length)
	}
}

// vacate takes an attempt off its worker, if it has one.
func (m *master) vacate(a *attempt) {
	if a.worker != nil {
		a.task.query.tick(m.now, -1)
		a.worker.attempt, a.worker = nil, nil
	}
}

// retire forgets an attempt, and frees its worker.
func (m *master) retire(a *attempt) {
	if a.worker == nil {
		m.tasks.forget(a.task)
	}
	m.vacate(a)
	m.monitor.release(a)
	delete(m.live, a)
	a.task.run = nil
}

// finish handles an attempt that has come back.
func (m *master) finish(a *attempt) {
	if _, ok := m.live[a]; !ok { // abandoned
		return
	}
	m.retire(a)
	t, verdict := a.task, a.outcome.Verdict
	switch decided := verdict == Sat || verdict == Unsat; {
	case !decided && m.ctx.Err() != nil: // the run is over, which says nothing of the query
	case !decided && t.query.closed:
		if verdict == 0 {
			a.outcome.Verdict = Timeout
		}
		m.collect(t, a.outcome)
	case !decided && a.again:
		if t.cut.Parts == 0 && !t.job.Elastic() {
			plan(t, m.splitter.further(t.query))
		}
		m.tasks.stopped = append(m.tasks.stopped, t)
	case verdict == 0:
		m.tasks.parts = append(m.tasks.parts, divide(t, a.parts)...)
	default:
		m.collect(t, a.outcome)
	}
}

// collect books the outcome of a task, and reports its query if that is now settled.
func (m *master) collect(t *task, o Outcome) {
	q := t.query
	if unplan(t); !q.collect(o) {
		return
	}
	if q.open > 0 {
		m.closeQuery(q)
	}
	m.open--
	m.out.result(Result{Query: q.Query, Outcome: q.outcome, Ran: q.elapsed(m.now), At: m.now.Sub(m.monitor.start), Parts: q.parts})
}

// closeQuery ends all that is left of a query, because its time is up or a sibling
// has found a counterexample.
func (m *master) closeQuery(q *ledger) {
	q.closed = true
	for _, w := range m.tasks.workers {
		if a := w.attempt; a != nil && a.task.query == q {
			a.end(m.now)
		}
	}
	for _, t := range m.tasks.withdraw(q) {
		if t.run != nil {
			t.run.end(m.now)
		} else {
			m.collect(t, Outcome{Verdict: Timeout})
		}
	}
}

// shutDown ends the attempts that are left, and waits a while for them, so that no
// job's process or file outlives the run.
func (m *master) shutDown() {
	defer close(m.quit)
	last := m.now
	for a := range m.live {
		if a.end(m.now); a.giveUp.After(last) {
			last = a.giveUp
		}
	}
	patience := time.After(time.Until(last))
	for len(m.live) > 0 {
		select {
		case a := <-m.done:
			delete(m.live, a)
		case <-patience:
			return
		}
	}
}
