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
	"holdfast/internal/solve"
	"holdfast/internal/wire"
)

// A dispatch sends the queries of a run to a cluster.
type dispatch struct {
	shipper
	options *Options
	// proofPath returns where a query's proof goes, or "" for nowhere.
	proofPath func(index int) string
	start     time.Time
	queries   sync.Map
}

// run is schedule.Run for a cluster. It calls deliver and tick from one goroutine.
func (d *dispatch) run(ctx context.Context, key string, queries func(func(schedule.Query) bool), deliver func([]schedule.Result) error, tick func()) error {
	const backlog = 1024
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d.start = time.Now()
	results, submitted := make(chan schedule.Result, backlog), make(chan error, 1)
	settle := func(q schedule.Query, r schedule.Result) {
		if r.Query, r.At = q, time.Since(d.start); r.Verdict != schedule.Error || ctx.Err() == nil {
			results <- r
		}
	}
	orders := func(yield func(int, []byte) bool) {
		for q := range queries {
			body, err := d.order(ctx, q.Job.(*job).question, d.options, q.Timeout, d.proofPath(q.Index) != "")
			switch {
			case ctx.Err() != nil:
				return
			case err != nil:
				settle(q, schedule.Result{Outcome: schedule.Failure(err)})
			case body == nil:
				settle(q, schedule.Result{Outcome: schedule.Outcome{Verdict: schedule.Unknown}})
			default:
				if d.queries.Store(q.Index, q); !yield(q.Index, body) {
					return
				}
			}
		}
	}
	go func() {
		defer close(results)
		submitted <- d.link.Submit(ctx, key, orders, func(index int, replies []wire.Reply) error {
			q, _ := d.queries.LoadAndDelete(index)
			settle(q.(schedule.Query), d.combine(ctx, q.(schedule.Query), replies))
			return nil
		})
	}()
	var failure error
	for ticks := time.Tick(progressPeriod); ; {
		select {
		case <-ticks:
			tick()
		case r, open := <-results:
			if !open {
				return cmp.Or(failure, <-submitted)
			}
			group := []schedule.Result{r}
			for range len(results) {
				group = append(group, <-results)
			}
			if failure == nil {
				if failure = deliver(group); failure != nil {
					cancel(failure)
				}
			}
		}
	}
}

// combine makes one result of the replies to a query's tasks.
func (d *dispatch) combine(ctx context.Context, q schedule.Query, replies []wire.Reply) (r schedule.Result) {
	var err error
	defer func() {
		if err != nil {
			r.Outcome = schedule.Failure(err)
		}
	}()
	defer rescue(&err)
	findings, bound := make([]finding, len(replies)), math.Inf(1)
	var worst *finding
	for i, reply := range replies {
		f := &findings[i]
		if reply.Failure != "" || json.Unmarshal(reply.Body, f) != nil || f.Verdict < schedule.Unsat || f.Verdict > schedule.Sat {
			*f = finding{Verdict: schedule.Error, Reason: cmp.Or(reply.Failure, "a worker's reply is malformed")}
		}
		if worst == nil || f.Verdict > worst.Verdict {
			worst = f
		}
		bound = min(bound, *cmp.Or(f.Bound, new(math.Inf(-1))))
		r.Subproblems, r.Ran = r.Subproblems+f.Subproblems, max(r.Ran, f.Ran)
	}
	r.Verdict, r.Reason, r.Parts = worst.Verdict, worst.Reason, len(replies)
	j := q.Job.(*job)
	if b, ok := j.question.(*bracket); ok && worst.Lower != nil {
		r.Evidence, err = b.replay(ctx, worst, d.options.Arithmetic)
		return r
	}
	path, found := d.proofPath(q.Index), &Result{Bound: bound, Warnings: worst.Warnings, Arithmetic: d.options.Arithmetic}
	if r.Verdict == schedule.Sat || path != "" && r.Verdict != schedule.Error {
		found, err = d.receive(ctx, j, replies, findings, worst, path)
	}
	if err == nil {
		found.Bound, found.Device, r.Evidence = bound, worst.Device, found
	}
	return r
}

var errReplay = errors.New("a worker's counterexample does not replay")

// receive replays a counterexample, and writes the proof to path unless that is empty.
func (d *dispatch) receive(ctx context.Context, j *job, replies []wire.Reply, findings []finding, worst *finding, path string) (*Result, error) {
	_, t, err := j.load(ctx)
	if err != nil {
		return nil, err
	}
	solved := solve.Result{Verdict: map[schedule.Verdict]solve.Verdict{schedule.Unsat: solve.Unsat, schedule.Sat: solve.Sat}[worst.Verdict]}
	if solved.Verdict == solve.Sat {
		if solved.Point = t.confirm(t.share(worst.Input)); solved.Point == nil {
			return nil, errReplay
		}
	}
	if path == "" {
		return t.result(solved), nil
	}
	out, err := proof.Create(path, t.head())
	if err != nil {
		return nil, unwritable(path, err)
	}
	// Each task's proof hangs on the state in its parent's at which it was handed on.
	roots := map[string]proof.ID{}
	for i := 0; i < len(replies) && err == nil; i++ {
		if under := roots[replies[i].Task]; findings[i].Proof != "" && (i == 0 || under != 0) {
			err = d.graft(ctx, out.Log(0), &findings[i], under, roots)
		}
	}
	for i := range findings {
		d.link.Forget(ctx, findings[i].Proof)
	}
	if err != nil {
		out.Discard()
		return nil, fmt.Errorf("cannot join the proofs of the parts: %w", err)
	}
	if err := out.Commit(ending(solved)); err != nil {
		return nil, unwritable(path, err)
	}
	return t.result(solved), nil
}

func (d *dispatch) graft(ctx context.Context, log *proof.Log, f *finding, under proof.ID, roots map[string]proof.ID) error {
	dir, err := os.MkdirTemp("", "holdfast-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, "part.proof")
	if err := d.link.Get(ctx, f.Proof, path); err != nil {
		return err
	}
	file, release, err := openProof(path)
	defer release()
	if err != nil {
		return err
	}
	ids, err := log.Graft(file, under)
	for task, state := range f.Pieces {
		if err == nil && state < proof.ID(len(ids)) {
			roots[task] = ids[state]
		}
	}
	return err
}

// replay turns a worker's bracket into evidence, if its counterexample holds.
func (b *bracket) replay(ctx context.Context, f *finding, arithmetic Arithmetic) (*bracketed, error) {
	found := &bracketed{Result: Result{Device: f.Device, Warnings: f.Warnings}, Lower: *f.Lower, Upper: math.Inf(1)}
	if f.Upper == nil {
		return found, nil
	}
	t, err := b.at(ctx, *f.Upper, arithmetic)
	if err != nil {
		return nil, err
	}
	if found.Input = t.confirm(t.share(f.Input)); found.Input == nil {
		return nil, errReplay
	}
	found.Upper, found.Output = *f.Upper, b.network.graph.Eval(found.Input)
	return found, nil
}

// A single is the question of Verify.
type single struct {
	question
	posed *posed
}

func (s single) pose() (*posed, error) { return s.posed, nil }

// decideRemotely is decide on a cluster. The end of ctx is a verdict, and no error.
func decideRemotely(ctx context.Context, networks map[string]*Network, p *Property, o *Options) (*Result, error) {
	if o.Warm != "" || o.Reuse != nil {
		return nil, errors.New("a warm start works on one machine only, and cannot go with --server")
	}
	t, err := fit(networks, p, o.Arithmetic)
	if err != nil {
		return nil, err
	}
	q := schedule.Query{Job: &job{run: &run{options: &RunOptions{Options: *o}}, question: single{posed: &posed{networks: networks, property: p}}}}
	if deadline, ok := ctx.Deadline(); ok { // the workers stop in time to send their bound
		q.Timeout = max(time.Until(deadline)-grace, time.Nanosecond)
	}
	d := &dispatch{shipper: shipper{link: o.Cluster}, options: o, proofPath: func(int) string { return o.Proof }}
	settled := schedule.Result{Outcome: schedule.Outcome{Verdict: schedule.Timeout, Evidence: newResult(solve.Result{Progress: solve.Progress{Bound: math.Inf(-1)}})}}
	err = d.run(ctx, "", func(yield func(schedule.Query) bool) { yield(q) }, func(group []schedule.Result) error {
		settled = group[0]
		return nil
	}, func() {})
	if err != nil && ctx.Err() == nil {
		return nil, err
	}
	if settled.Verdict == schedule.Error {
		return nil, errors.New(settled.Reason)
	}
	r := settled.Evidence.(*Result)
	r.Verdict, r.Reason, r.Subproblems, r.Arithmetic = Verdict(recordedVerdicts[settled.Verdict]), settled.Reason, settled.Subproblems, t.arithmetic
	return r, nil
}
