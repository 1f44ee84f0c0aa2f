package holdfast

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"time"

	"holdfast/internal/proof"
	"holdfast/internal/schedule"
	"holdfast/internal/search"
	"holdfast/internal/wire"
)

// Work serves a cluster's runs until ctx ends, and then gives its tasks back. Of the options
// it heeds Workers, Memory, Device, Scheduler and Outside, which no task can change.
func Work(ctx context.Context, link Cluster, o RunOptions) (err error) {
	defer rescue(&err)
	c, err := o.config()
	if err != nil {
		return err
	}
	n := &node{link: link, cores: c.Cores(), device: o.Device, freed: make(chan struct{}, 1), held: map[*assignment]bool{}}
	if n.template.verifier, err = o.verifier(); err != nil {
		return err
	}
	if n.folder, err = os.MkdirTemp("", "holdfast-worker-"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(n.folder) }()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	c.Deliver = func(group []schedule.Result) error {
		for _, r := range group {
			a := r.Query.Job.(*assignment)
			n.release(a)
			n.replying.Go(func() { a.reply(r) })
		}
		return nil
	}
	err = schedule.Run(ctx, func(yield func(schedule.Query) bool) { cancel(n.feed(ctx, yield)) }, c)
	n.mu.Lock()
	for a := range n.held {
		a.lease.Return()
	}
	n.mu.Unlock()
	n.replying.Wait()
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cmp.Or(cause, err)
	}
	return nil
}

// A node is a worker of a cluster: the scheduler of one machine, fed from the work queue.
type node struct {
	link     Cluster
	cores    int
	device   string
	template run
	folder   string
	networks networkCache
	// files and settings hold a func that returns each, by hash.
	files, settings sync.Map
	replying        sync.WaitGroup
	freed           chan struct{}

	mu   sync.Mutex
	held map[*assignment]bool
	// last is the latest task, and when it was taken.
	last  wire.Lease
	since time.Time
}

func (n *node) feed(ctx context.Context, yield func(schedule.Query) bool) error {
	n.link.SetIdle(true)
	for index := 0; n.await(ctx, n.hasRoom); index++ {
		lease, err := n.link.Take(ctx)
		if err != nil {
			return err
		}
		// A task that may be killing its workers runs alone, so that it takes no other with it.
		if lease.Suspect() && !n.await(ctx, func() bool { return len(n.held) == 0 }) {
			lease.Return()
			break
		}
		a := &assignment{node: n, lease: lease, index: index, pieces: map[string]proof.ID{}}
		body, err := lease.Body()
		a.err = cmp.Or(err, json.Unmarshal(body, &a.order))
		n.mu.Lock()
		n.held[a], n.last, n.since = true, lease, time.Now()
		n.link.SetIdle(false)
		n.mu.Unlock()
		if !yield(schedule.Query{Index: index, Timeout: a.Timeout, Job: a}) {
			break
		}
	}
	return ctx.Err()
}

// hasRoom takes a task for each core. While many wait and those in hand prove hard, it
// takes a few more, so that easy ones are not held up.
func (n *node) hasRoom() bool {
	const hard, deepest = 250 * time.Millisecond, 4
	switch held := len(n.held); {
	case held == 0:
		return true
	case n.last.Suspect():
		return false
	default:
		return held < n.cores || held < deepest*n.cores && time.Since(n.since) > hard && n.last.Backlog() > deepest*n.cores
	}
}

// await reports whether ready came to hold before ctx ended.
func (n *node) await(ctx context.Context, ready func() bool) bool {
	for ctx.Err() == nil {
		n.mu.Lock()
		ok := ready()
		n.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-ctx.Done():
		case <-n.freed:
		case <-time.After(progressPeriod):
		}
	}
	return false
}

func (n *node) release(a *assignment) {
	n.mu.Lock()
	delete(n.held, a)
	n.link.SetIdle(len(n.held) == 0)
	n.mu.Unlock()
	select {
	case n.freed <- struct{}{}:
	default:
	}
}

// cached returns what load returns, once for each key unless it fails.
func cached[T any](cache *sync.Map, key string, load func() (T, error)) (T, error) {
	once, _ := cache.LoadOrStore(key, sync.OnceValues(load))
	value, err := once.(func() (T, error))()
	if err != nil {
		cache.Delete(key)
	}
	return value, err
}

// fetch returns the path of stored content. Each file has a folder to itself, so that a
// model can refer to no other.
func (n *node) fetch(ctx context.Context, c content) (string, error) {
	return cached(&n.files, c.name(c.Hash), func() (string, error) {
		dir, err := os.MkdirTemp(n.folder, "")
		path := filepath.Join(dir, c.name("network"))
		if c.Format == "" {
			path += ".onnx"
		}
		return path, cmp.Or(err, n.link.Get(context.WithoutCancel(ctx), c.Hash, path))
	})
}

// An assignment is an order in hand.
type assignment struct {
	*node
	order
	lease wire.Lease
	index int
	err   error
	// ends is when its time is up, if it is running and has a limit.
	ends   time.Time
	pieces map[string]proof.ID
}

func (a *assignment) Elastic() bool { return a.template.verifier == nil }

// job returns the order as a job of one machine.
func (a *assignment) job(ctx context.Context) (*job, error) {
	p, r := &posed{networks: map[string]*Network{}}, a.template
	r.options = &RunOptions{Options: Options{Device: a.device, Engine: a.Engine, NoAttack: a.NoAttack, Arithmetic: a.Arithmetic}, Proofs: a.Proof}
	r.proofPath = func(int) string { return map[bool]string{true: a.proofFile()}[a.Proof] }
	j := &job{run: &r, question: single{posed: p}, piece: a.Piece, share: a}
	if a.err != nil || r.verifier != nil && (a.Proof || a.Piece != nil) {
		return nil, cmp.Or(a.err, errors.New("a worker with an outside verifier writes no proofs, and takes no part of another's search"))
	}
	for name, c := range a.Networks {
		path, err := a.fetch(ctx, c)
		if err == nil {
			p.networks[name], err = a.networks.load(path)
		}
		if err != nil {
			return nil, err
		}
	}
	var err error
	if a.Property != nil {
		p.property, err = ParseProperty(content{Format: map[string]string{"rlv": "rlv"}[a.Property.Format]}.name("property"), a.Property.Text)
	} else {
		j.question, err = a.sample(ctx, p.networks[""])
	}
	return j, err
}

func (a *assignment) sample(ctx context.Context, n *Network) (question, error) {
	type shared struct {
		*samples
		radius *bracketing
	}
	set, err := cached(&a.settings, a.Setting+a.Networks[""].Hash, func() (set shared, err error) {
		var s setting
		path, err := a.fetch(ctx, content{Hash: a.Setting})
		if err != nil {
			return set, err
		}
		text, err := os.ReadFile(path)
		if err = cmp.Or(err, json.Unmarshal(text, &s)); err == nil {
			set.samples, err = s.samples(n)
		}
		set.radius = s.Radius
		return set, err
	})
	one := &sample{samples: set.samples, look: func() (observed, error) { return *a.Sample, nil }}
	switch {
	case err != nil:
		return nil, err
	case a.template.verifier != nil && (set.radius != nil || set.Norm != 0):
		return nil, errors.New("a worker with an outside verifier takes no radii, and no L1 or L2 balls")
	case set.radius != nil:
		return &bracket{one, *set.radius}, nil
	}
	return one, nil
}

func (a *assignment) proofFile() string {
	return filepath.Join(a.folder, fmt.Sprint(a.index, ".proof"))
}

// bounded returns a context that also ends once the task is no longer wanted.
func (a *assignment) bounded(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(a.lease.Context(), cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (a *assignment) Run(ctx context.Context, seat *schedule.Seat) schedule.Outcome {
	ctx, cancel := a.bounded(ctx)
	defer cancel()
	j, err := a.job(ctx)
	if err != nil {
		return schedule.Failure(err)
	}
	// If this is a second attempt, it covers what the first handed on.
	if clear(a.pieces); seat.Remaining > 0 {
		a.ends = time.Now().Add(seat.Remaining)
	}
	outcome := j.Run(ctx, seat)
	if a.lease.Context().Err() != nil { // a time-out that was not the scheduler's own might be tried again
		return schedule.Failure(a.lease.Context().Err())
	}
	return outcome
}

// Split keeps the parts on this node.
func (a *assignment) Split(ctx context.Context, cut schedule.Cut) ([]schedule.Job, error) {
	j, err := a.job(ctx)
	if err != nil {
		return nil, err
	}
	if _, radius := j.question.(*bracket); a.Proof || a.Piece != nil || radius {
		return nil, nil
	}
	return j.Split(ctx, cut)
}

func (a *assignment) Wanted() bool { return a.lease.Wanted() }

func (a *assignment) Give(p *search.Piece) {
	part := a.order
	if part.Piece = p; !a.ends.IsZero() {
		part.Timeout = max(time.Until(a.ends), time.Nanosecond)
	}
	body, _ := json.Marshal(part) // all but the piece came from JSON, and that is whole numbers
	a.pieces[a.lease.Spawn(body)] = p.State
}

func (a *assignment) reply(r schedule.Result) {
	f := finding{Verdict: r.Verdict, Reason: r.Reason, Subproblems: r.Subproblems, Ran: r.Ran, Device: cpu, Pieces: a.pieces}
	finite := func(x float64) *float64 { return map[bool]*float64{true: &x}[math.Abs(x) <= math.MaxFloat64] }
	switch found := r.Evidence.(type) {
	case *Result:
		f.Input, f.Warnings, f.Device, f.Bound = found.Input, found.Warnings, found.Device, finite(found.Bound)
	case *bracketed:
		f.Input, f.Warnings, f.Device, f.Lower, f.Upper = found.Input, found.Warnings, found.Device, &found.Lower, finite(found.Upper)
	}
	if !a.Elastic() {
		f.Device = "outside"
	}
	var err error
	if a.Proof && r.Verdict != schedule.Error && r.Verdict != schedule.Sat {
		f.Proof, err = a.upload()
	}
	_ = os.Remove(a.proofFile())
	reply := wire.Reply{Decisive: r.Verdict == schedule.Sat}
	if err == nil {
		reply.Body, err = json.Marshal(f)
	}
	if err != nil {
		reply.Failure = err.Error()
	}
	a.lease.Finish(reply)
}

func (a *assignment) upload() (hash string, err error) {
	file, err := os.Open(a.proofFile())
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	return a.link.Put(a.lease.Context(), file)
}
