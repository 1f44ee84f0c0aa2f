// Package search holds the methods that work on a reduced network: tightening,
// branch and bound on neurons and on inputs, and the attack.
//
// Each method can be given a budget and taken up again. Budgets count work, in
// units of about a nanosecond on one fast core, so that a run on one worker
// repeats exactly. Package solve decides which method runs when.
package search

import (
	"context"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"holdfast/internal/attack"
	"holdfast/internal/bound"
	"holdfast/internal/crew"
	"holdfast/internal/kernel"
	"holdfast/internal/lp"
	"holdfast/internal/network"
	"holdfast/internal/proof"
	"holdfast/internal/reduce"
)

// A Run is what all work on one query shares.
type Run struct {
	// Context ends exact arithmetic; all else ends when the crew stops.
	Context context.Context
	Crew    *crew.Crew
	// Lowered is the network before any reduction.
	Lowered *network.Net
	// Memory caps the bytes held, unless it is zero.
	Memory int64
	Proof  *proof.Writer
	// Offload, if not nil, offers a device.
	Offload *Offload
	// Judge is shown each candidate. It stops the crew if one settles the query.
	Judge func(region int, x []float64)

	// Subproblems counts those bounded so far, and Bytes estimates the memory held.
	Subproblems, Bytes atomic.Int64
	// Tied is set once a subproblem was given up, because its answer lies within
	// rounding, and Full once the memory cap has stopped the crew.
	Tied, Full atomic.Bool

	target, record number
	// floor is the lowest bound of the subproblems that were given up.
	floor   float64
	floorMu sync.Mutex
}

// A number is a float64 that workers share.
type number struct{ bits atomic.Uint64 }

func (n *number) get() float64  { return math.Float64frombits(n.bits.Load()) }
func (n *number) set(x float64) { n.bits.Store(math.Float64bits(x)) }

// Aim turns the search for a violation into one for the least margin. Only points
// whose margin is below record are candidates, and a subproblem is closed once its
// bound is above target. Both start at zero; after the first call they may only fall.
func (r *Run) Aim(target, record float64) {
	r.target.set(target)
	r.record.set(record)
}

// Closed returns a lower bound on all subproblems that are no longer open.
func (r *Run) Closed() float64 {
	r.floorMu.Lock()
	defer r.floorMu.Unlock()
	if r.Tied.Load() {
		return min(r.floor, r.target.get())
	}
	return r.target.get()
}

// giveUp drops a node that no method can decide.
func (r *Run) giveUp(n *Node) {
	r.floorMu.Lock()
	defer r.floorMu.Unlock()
	if !r.Tied.Swap(true) || n.Bound < r.floor {
		r.floor = n.Bound
	}
}

// hold counts memory taken or, if negative, given back.
func (r *Run) hold(bytes int64) {
	if held := r.Bytes.Add(bytes); r.Memory > 0 && held > r.Memory {
		r.overflow()
	}
}

// overflow stops the crew first: a worker that sees Full drops its nodes, which must not
// then pass for closed.
func (r *Run) overflow() {
	r.Crew.Stop()
	r.Full.Store(true)
}

// A Team is the workers that serve one region: the whole crew, or one of it.
type Team struct {
	*Run
	workers []*worker
}

// NewTeam returns the whole crew as a team.
func NewTeam(r *Run) *Team {
	t := &Team{Run: r, workers: make([]*worker, r.Crew.Max())}
	for i := range t.workers {
		t.workers[i] = &worker{Run: r, log: r.Proof.Log(i), random: rand.New(rand.NewPCG(1, uint64(i)))}
	}
	return t
}

// Solo returns one worker as a team of its own.
func (t *Team) Solo(worker int) *Team { return &Team{t.Run, t.workers[worker : worker+1]} }

// Size returns the number of workers.
func (t *Team) Size() int { return len(t.workers) }

// Work returns the work that the team has done. No worker may be busy.
func (t *Team) Work() (sum int64) {
	for _, w := range t.workers {
		sum += w.work()
		for _, hand := range w.hired {
			sum += hand.work()
		}
	}
	return sum
}

// sharedWork is the least work that repays waking a second worker.
const sharedWork = 150_000

// spend repeats step on the workers until it returns false or the budget is used up. If all
// steps are on one network, naming it lets a device take part.
func (t *Team) spend(net *reduce.Net, budget int64, step func(i int, w *worker) bool) {
	if t.lend(net, func(spent int64) bool { return spent < max(budget, 1) }, step) {
		return
	}
	var spent atomic.Int64
	t.Crew.Loop(int(min(int64(len(t.workers)), 1+budget/sharedWork)), func(i int) bool {
		w := t.workers[i]
		before := w.work()
		more := step(i, w)
		return spent.Add(w.work()-before) < budget && more
	})
}

// each calls do for every i below n, which should each take about the given work. The network
// is as for spend.
func (t *Team) each(net *reduce.Net, n int, work int64, do func(w *worker, i int)) {
	var next atomic.Int64
	step := func(_ int, w *worker) bool {
		i := int(next.Add(1)) - 1
		if i < n {
			do(w, i)
		}
		return i+1 < n
	}
	if !t.lend(net, func(int64) bool { return next.Load() < int64(n) }, step) {
		t.Crew.Loop(int(min(int64(min(len(t.workers), n)), 1+int64(n)*work/sharedWork)), func(i int) bool { return step(i, t.workers[i]) })
	}
}

// A worker owns the buffers of one core.
type worker struct {
	*Run
	log    *proof.Log
	random *rand.Rand

	batch   bound.Batch
	precise bound.Precise
	points  attack.Points
	builder reduce.Builder
	simplex simplex
	scout   scout
	// other counts the work that batch and points do not.
	other int64
	// descents counts the attack's.
	descents int
	// surplus is by how much the last float64 pass beat its target.
	surplus float64
	// held is the memory that the buffers above have been charged with.
	held int64
	// hired holds the other hands of this core, and seat is the worker's place among them.
	// device is set while it is one.
	hired  []*worker
	seat   int
	device kernel.Runner
	hand

	// Scratch space.
	nodes, children []*Node
	forks           []fork
	options         []*[maxOptions]option
	optioned        int
	trials          []bound.Trial
	counting        []int32
	claims          []proof.Claim
	singles         []float32
	cutSingles      []float32
	cutIDs          []proof.ID
	doubles         []float64
	logged          map[*lp.Cut]proof.ID
	recall          recall
	nursery         nursery
	boxes           boxScratch
}

func (w *worker) work() int64 {
	return w.batch.Work + w.points.Work + w.scout.polisher.Work + w.other
}

// bind points the batch at n. It reports false if there is no memory for that.
func (w *worker) bind(n *reduce.Net) bool {
	if need := bound.Bytes(n); need > w.held {
		w.hold(need - w.held)
		w.held = need
	}
	if w.Full.Load() {
		return false
	}
	w.batch.Bind(n)
	return true
}

// row returns a list of just the given row.
func (w *worker) row(i int) []int32 {
	for len(w.counting) <= i {
		w.counting = append(w.counting, int32(len(w.counting)))
	}
	return w.counting[i : i+1 : i+1]
}

// ascend bounds the loaded lanes, with the given number of gradient steps. It
// calls look after each pass, and ends early if that returns false.
func (w *worker) ascend(steps int, rates bound.Rates, look func(last bool) bool) {
	for step := 0; ; step++ {
		w.batch.Backward()
		if last := step == steps || w.Crew.Stopped(); !look(last) || last {
			w.batch.Finish()
			return
		}
		w.batch.Step(&rates)
	}
}

// The sizes of gradient steps from the default parameters, and from a parent's.
var (
	coldRates = bound.Rates{Alpha: 0.3, Beta: 0.1, Weight: 0.15, Decay: 0.9}
	warmRates = bound.Rates{Alpha: 0.1, Beta: 0.5, Weight: 0.05, Decay: 1}
)
