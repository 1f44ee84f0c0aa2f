package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"holdfast/internal/wire"
)

// Why a lease's context ends, besides the end of the worker.
var (
	errUnwanted = errors.New("the task is no longer wanted")
	errSilent   = errors.New("the run has fallen silent")
)

type lease struct {
	link    *Link
	message jetstream.Msg
	about   *jetstream.MsgMetadata
	task
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	children []string
	lost     error
}

// Take waits for a task that is still wanted.
func (l *Link) Take(ctx context.Context) (wire.Lease, error) {
	l.watch.Do(func() {
		l.leases, l.heard = map[*lease]bool{}, map[string]time.Time{}
		go l.follow(ctx)
	})
	for ctx.Err() == nil && !l.conn.IsClosed() {
		waiting, cancel := context.WithTimeout(ctx, 2*heartbeat)
		m, err := l.queue.Next(jetstream.FetchContext(waiting))
		if err != nil && !errors.Is(err, nats.ErrTimeout) && waiting.Err() == nil { // the server is away
			time.Sleep(heartbeat / 5)
		}
		if cancel(); err != nil {
			continue
		}
		s := &lease{link: l, message: m}
		if s.about, err = m.Metadata(); err != nil || json.Unmarshal(m.Data(), &s.task) != nil {
			_ = m.Term()
			continue
		}
		s.ctx, s.cancel = context.WithCancelCause(ctx)
		l.mu.Lock()
		l.leases[s] = true
		heard := time.Since(l.heard[s.Run]) < runLife/2
		l.mu.Unlock()
		if !heard || s.Name != "" {
			s.inquire(heard)
		}
		switch {
		case s.ctx.Err() != nil:
			s.Finish(wire.Reply{})
		case s.about.NumDelivered > mostDeliveries:
			s.Finish(wire.Reply{Failure: fmt.Sprintf("%d workers in turn vanished while they had this query", mostDeliveries)})
		default:
			return s, nil
		}
	}
	return nil, errors.Join(ctx.Err(), l.conn.LastError())
}

// inquire ends the lease if the live store shows that its query or its run has ended.
func (s *lease) inquire(heard bool) {
	ctx, cancel := context.WithTimeout(s.ctx, attempt)
	defer cancel()
	if _, err := s.link.live.Get(ctx, queryKey(s.Run, s.Query)); err == nil {
		s.cancel(errUnwanted)
	}
	if heard {
		return
	}
	if entry, err := s.link.live.Get(ctx, s.Run); err == nil {
		s.link.hear(entry)
	} else if errors.Is(err, jetstream.ErrKeyNotFound) {
		s.cancel(errSilent)
	}
}

func (l *Link) hear(entry jetstream.KeyValueEntry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch string(entry.Value()) {
	case running:
		l.heard[entry.Key()] = time.Now()
	case ended:
		delete(l.heard, entry.Key())
		for s := range l.leases {
			if entry.Key() == s.Run || strings.HasPrefix(entry.Key(), s.Run) && entry.Key() == queryKey(s.Run, s.Query) {
				s.cancel(errUnwanted)
			}
		}
	}
}

// follow keeps the leases alive, and ends those that nobody waits for.
func (l *Link) follow(ctx context.Context) {
	var updates <-chan jetstream.KeyValueEntry
	for tick := time.Tick(heartbeat); ctx.Err() == nil && !l.conn.IsClosed(); {
		if updates == nil && l.conn.IsConnected() {
			if watcher, err := l.live.WatchAll(ctx); err == nil {
				updates = watcher.Updates()
			}
		}
		select {
		case <-ctx.Done():
		case entry, open := <-updates:
			if !open {
				updates = nil
			} else if entry != nil {
				l.hear(entry)
			}
		case <-tick:
			l.renew()
		}
	}
}

func (l *Link) renew() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for run, at := range l.heard {
		if time.Since(at) > runLife {
			delete(l.heard, run)
		}
	}
	for s := range l.leases {
		if l.conn.IsConnected() {
			_ = s.message.InProgress()
			if _, heard := l.heard[s.Run]; !heard {
				go s.inquire(false)
			}
		}
	}
}

// SetIdle answers, or stops answering, other workers' calls for help.
func (l *Link) SetIdle(idle bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if idle && l.idle == nil {
		l.idle, _ = l.conn.QueueSubscribe(idleSubject, workerGroup, func(m *nats.Msg) { _ = m.Respond(nil) })
	} else if !idle && l.idle != nil {
		_, l.idle = l.idle.Unsubscribe(), nil
	}
}

func (s *lease) Body() ([]byte, error)    { return s.link.unwrap(s.ctx, s.parcel) }
func (s *lease) Context() context.Context { return s.ctx }
func (s *lease) Suspect() bool            { return s.about.NumDelivered > 2 }
func (s *lease) Backlog() int             { return int(s.about.NumPending) }

func (s *lease) Wanted() bool {
	const brief = 50 * time.Millisecond
	ctx, cancel := context.WithTimeout(s.ctx, brief)
	defer cancel()
	if _, err := s.link.conn.RequestWithContext(ctx, idleSubject, nil); err != nil {
		return false
	}
	queue, err := s.link.tasks.Consumer(ctx, workerGroup)
	return err == nil && queue.CachedInfo().NumPending == 0
}

func (s *lease) Spawn(body []byte) string {
	name := rand.Text()
	err := s.link.send(s.ctx, task{Run: s.Run, Query: s.Query, Name: name}, body)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.children, s.lost = append(s.children, name), errors.Join(s.lost, err)
	return name
}

func (s *lease) Finish(r wire.Reply) {
	ctx, cause := context.WithoutCancel(s.ctx), context.Cause(s.ctx)
	message := reply{Query: s.Query, Reply: r, Abandoned: errors.Is(cause, errSilent)}
	message.Task, message.Children = s.Name, s.children
	var err error
	switch {
	case errors.Is(cause, errUnwanted):
	case cause != nil && !message.Abandoned || s.lost != nil && cause == nil:
		s.Return() // the worker is ending, or a part would never be answered
		return
	default:
		var p parcel
		if p, err = s.link.wrap(ctx, r.Body); err == nil {
			message.Body, message.Stored = p.Body, p.Stored
			err = s.link.publish(ctx, replySubject+s.Run, rand.Text(), message)
		}
	}
	if s.release(); err == nil {
		_ = s.message.Ack() // if this is lost, the task is merely done twice
	}
}

// Return puts a copy in the queue, since a task that is delivered again counts as suspect.
func (s *lease) Return() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), heartbeat)
	defer cancel()
	if s.release(); s.link.publish(ctx, taskSubject+s.Run, rand.Text(), s.task) == nil {
		_ = s.message.Ack()
	}
}

func (s *lease) release() {
	s.cancel(nil)
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	delete(s.link.leases, s)
}
