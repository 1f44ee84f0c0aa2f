// Package crew runs one query's workers. Their number may change while they
// run, which is how a scheduler suspends a query or lends it idle cores.
package crew

import (
	"context"
	"sync"
	"sync/atomic"
)

// A Crew is a set of up to Max workers, of which Size may work at a time.
// Worker 0 is the goroutine that calls Loop or Each.
type Crew struct {
	*roster
	stop   atomic.Bool
	parent *Crew
}

// A roster is what a crew shares with its gangs.
type roster struct {
	limit   int
	size    atomic.Int32
	mu      sync.Mutex
	changed sync.Cond
}

// New returns a crew with all of its workers allowed to work.
func New(workers int) *Crew {
	c := &Crew{roster: &roster{limit: max(workers, 1)}}
	c.changed.L = &c.mu
	c.size.Store(int32(c.limit))
	return c
}

// Gang returns the same workers for a part of the work. Stopping the gang leaves
// the crew working.
func (c *Crew) Gang() *Crew { return &Crew{roster: c.roster, parent: c} }

func (c *Crew) ended() bool { return c.stop.Load() || c.parent != nil && c.parent.ended() }

// Max returns the largest size that the crew can have.
func (c *Crew) Max() int { return c.limit }

// Size returns how many workers may work now.
func (c *Crew) Size() int { return int(c.size.Load()) }

// SetSize lets n workers work, each from its next unit of work on. Zero
// suspends the query, with all of its state kept, at its next checkpoint.
func (c *Crew) SetSize(n int) {
	c.announce(func() { c.size.Store(int32(min(max(n, 0), c.limit))) })
}

// Stop ends the work for good, whether or not it is suspended.
func (c *Crew) Stop() { c.announce(func() { c.stop.Store(true) }) }

// StopWith stops the crew when ctx ends, unless release is called first.
func (c *Crew) StopWith(ctx context.Context) (release func() bool) {
	if ctx.Err() != nil {
		c.Stop()
	}
	return context.AfterFunc(ctx, c.Stop)
}

func (c *Crew) announce(change func()) {
	c.mu.Lock()
	change()
	c.mu.Unlock()
	c.changed.Broadcast()
}

func (c *Crew) await(ready func() bool) {
	c.mu.Lock()
	for !ready() && !c.ended() {
		c.changed.Wait()
	}
	c.mu.Unlock()
}

// Stopped is the checkpoint. It waits while the crew is suspended, and then
// reports whether the work must end. A nil crew never stops.
func (c *Crew) Stopped() bool {
	if c == nil {
		return false
	}
	if c.size.Load() == 0 {
		c.await(func() bool { return c.size.Load() > 0 })
	}
	return c.ended()
}

// Loop calls step on up to limit workers, again and again, until one call
// returns false or the crew stops, and waits for the calls under way. A panic
// in any worker is raised in the caller. A nil crew is the caller alone.
func (c *Crew) Loop(limit int, step func(worker int) bool) {
	if c == nil || min(limit, c.limit) <= 1 {
		for !c.Stopped() && step(0) {
			continue
		}
		return
	}
	var (
		done  atomic.Bool
		fault atomic.Pointer[any]
		wg    sync.WaitGroup
	)
	work := func(worker int) {
		defer func() {
			if r := recover(); r != nil {
				fault.Store(&r)
				c.Stop()
			}
			c.announce(func() { done.Store(true) })
		}()
		ready := func() bool { return worker < c.Size() || done.Load() }
		for {
			if !ready() {
				c.await(ready)
			}
			if done.Load() || c.ended() || !step(worker) {
				return
			}
		}
	}
	for worker := 1; worker < min(limit, c.limit); worker++ {
		wg.Go(func() { work(worker) })
	}
	work(0)
	wg.Wait()
	if r := fault.Load(); r != nil {
		panic(*r)
	}
}

// Each calls do once for each i below n, unless the crew stops first.
func (c *Crew) Each(n int, do func(worker, i int)) {
	var next atomic.Int64
	c.Loop(n, func(worker int) bool {
		i := int(next.Add(1)) - 1
		if i < n {
			do(worker, i)
		}
		return i+1 < n
	})
}
