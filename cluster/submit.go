package cluster

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"holdfast/internal/wire"
)

// A submitter has up to window queries out, and up to senders on their way.
const window, senders = 4096, 32

// A ledger accounts for the tasks of one query.
//
// The first reply to each task counts, and the children that it lists are then owed too.
// An attempt that lost the race names other children, which are never asked for. So each
// part of the query is counted exactly once, whatever is delivered twice or late.
type ledger struct {
	body    []byte
	replies map[string]wire.Reply
	// settled lists the replies that count, parents first, and owed the tasks without one.
	settled []wire.Reply
	owed    map[string]bool
}

// newLedger starts with the one task that is the whole query.
func newLedger(body []byte, whole string) *ledger {
	return &ledger{body: body, replies: map[string]wire.Reply{}, owed: map[string]bool{whole: true}}
}

// enter takes a reply, and reports whether the query is settled.
func (g *ledger) enter(r wire.Reply) bool {
	if r.Decisive {
		g.settled = []wire.Reply{r}
		return true
	}
	if _, known := g.replies[r.Task]; !known {
		g.replies[r.Task] = r
		g.count(r.Task)
	}
	return len(g.owed) == 0
}

func (g *ledger) count(task string) {
	r, answered := g.replies[task]
	if !answered || !g.owed[task] {
		return
	}
	delete(g.owed, task)
	g.settled = append(g.settled, r)
	for _, child := range r.Children {
		g.owed[child] = true
	}
	for _, child := range r.Children {
		g.count(child)
	}
}

type submission struct {
	*Link
	run  string
	fail context.CancelCauseFunc
	room chan struct{}

	mu   sync.Mutex
	open map[int]*ledger
}

// Submit runs queries on the cluster, and calls settle once for each.
func (l *Link) Submit(ctx context.Context, key string, queries iter.Seq2[int, []byte], settle func(int, []wire.Reply) error) error {
	ctx, fail := context.WithCancelCause(ctx)
	s := &submission{Link: l, run: rand.Text(), fail: fail, room: make(chan struct{}, window), open: map[int]*ledger{}}
	var helpers sync.WaitGroup
	defer func() {
		fail(nil)
		helpers.Wait()
		l.end(s.run)
	}()
	owner := fmt.Sprintf("owner.%x", sha256.Sum256([]byte(key)))
	if earlier, err := l.live.Get(ctx, owner); err == nil && key != "" {
		l.end(string(earlier.Value()))
	}
	if err := s.announce(ctx, owner); err != nil {
		return err
	}
	consumer, err := l.replies.OrderedConsumer(ctx, jetstream.OrderedConsumerConfig{FilterSubjects: []string{replySubject + s.run}})
	if err != nil {
		return err
	}
	replies := make(chan []byte, senders)
	reading, err := consumer.Consume(func(m jetstream.Msg) {
		select {
		case replies <- m.Data():
		case <-ctx.Done():
		}
	})
	if err != nil {
		return err
	}
	defer reading.Stop()
	sent := make(chan struct{})
	helpers.Go(func() { s.keepAlive(ctx, owner) })
	helpers.Go(func() {
		defer close(sent)
		s.sendAll(ctx, queries)
	})
	for more := sent; more != nil || len(s.room) > 0; {
		select {
		case <-ctx.Done():
		case <-more:
			more = nil
		case data := <-replies:
			if err := s.receive(ctx, data, settle); err != nil {
				fail(err)
			}
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return nil
}

func (s *submission) announce(ctx context.Context, owner string) error {
	return s.persist(ctx, attempt, func(ctx context.Context) error {
		_, err := s.live.PutString(ctx, s.run, running)
		if err == nil {
			_, err = s.live.PutString(ctx, owner, s.run)
		}
		return err
	})
}

func (s *submission) keepAlive(ctx context.Context, owner string) {
	for tick := time.Tick(runLife / 12); ctx.Err() == nil; {
		select {
		case <-ctx.Done():
		case <-tick:
			_ = s.announce(ctx, owner) // if this fails for long, the workers say that they gave up
		}
	}
}

// end removes what is left of a run, as far as the server can be reached.
func (l *Link) end(run string) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*heartbeat)
	defer cancel()
	_, _ = l.live.PutString(ctx, run, ended)
	_ = l.tasks.Purge(ctx, jetstream.WithPurgeSubject(taskSubject+run))
	_ = l.replies.Purge(ctx, jetstream.WithPurgeSubject(replySubject+run))
}

func (s *submission) sendAll(ctx context.Context, queries iter.Seq2[int, []byte]) {
	var sending sync.WaitGroup
	defer sending.Wait()
	turns := make(chan struct{}, senders)
	for index, body := range queries {
		select {
		case s.room <- struct{}{}:
		case <-ctx.Done():
			return
		}
		s.mu.Lock()
		s.open[index] = newLedger(body, "")
		s.mu.Unlock()
		turns <- struct{}{}
		sending.Go(func() {
			defer func() { <-turns }()
			if err := s.send(ctx, task{Run: s.run, Query: index}, body); err != nil {
				s.fail(fmt.Errorf("cannot send a task: %w", err))
			}
		})
	}
}

func (s *submission) receive(ctx context.Context, data []byte, settle func(int, []wire.Reply) error) (err error) {
	var r reply
	if err := json.Unmarshal(data, &r); err != nil {
		return fmt.Errorf("a worker's reply is malformed: %w", err)
	}
	s.mu.Lock()
	g := s.open[r.Query]
	s.mu.Unlock()
	if g == nil {
		return nil
	}
	if r.Abandoned { // the query starts again, with no part of it taken for done
		name := rand.Text()
		s.mu.Lock()
		s.open[r.Query] = newLedger(g.body, name)
		s.mu.Unlock()
		return s.send(ctx, task{Run: s.run, Query: r.Query, Name: name}, g.body)
	}
	if r.Body, err = s.unwrap(ctx, parcel{r.Body, r.Stored}); err != nil || !g.enter(r.Reply) {
		return err
	}
	s.mu.Lock()
	delete(s.open, r.Query)
	s.mu.Unlock()
	<-s.room
	if divided := r.Task != "" || len(r.Children) > 0; divided {
		_, _ = s.live.PutString(ctx, queryKey(s.run, r.Query), ended) // else its other tasks only run on
	}
	return settle(r.Query, g.settled)
}
