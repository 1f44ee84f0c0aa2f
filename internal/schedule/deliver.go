package schedule

import (
	"context"
	"sync"
	"sync/atomic"
)

// maxBacklog is how many results may await delivery before no new query starts.
const maxBacklog = 1024

// A delivery hands results and readings to the caller on a goroutine of its own.
// Those that gather during one call go together in the next, so a slow disk makes
// the groups larger and not the run longer.
type delivery struct {
	mu       sync.Mutex
	results  []Result
	readings []Reading

	backlog atomic.Int64
	wake    chan struct{}
	// drained tells the master that a full backlog has room again.
	drained chan struct{}
	done    chan error
}

func startDelivery(c Config, abort context.CancelCauseFunc) *delivery {
	d := &delivery{wake: make(chan struct{}, 1), drained: make(chan struct{}, 1), done: make(chan error, 1)}
	go func() {
		for range d.wake {
			if err := d.flush(c); err != nil {
				abort(err)
				d.done <- err
				return
			}
		}
		d.done <- nil
	}()
	return d
}

func (d *delivery) flush(c Config) error {
	d.mu.Lock()
	results, readings := d.results, d.readings
	d.results, d.readings = nil, nil
	d.mu.Unlock()
	if n := int64(len(results)); n > 0 {
		if c.Deliver != nil {
			if err := c.Deliver(results); err != nil {
				return err
			}
		}
		if d.backlog.Add(-n)+n >= maxBacklog {
			signal(d.drained)
		}
	}
	for _, r := range readings {
		if c.Observe != nil {
			if err := c.Observe(r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *delivery) result(r Result) {
	d.backlog.Add(1)
	d.post(func() { d.results = append(d.results, r) })
}

func (d *delivery) reading(r Reading) {
	d.post(func() { d.readings = append(d.readings, r) })
}

func (d *delivery) post(add func()) {
	d.mu.Lock()
	add()
	d.mu.Unlock()
	signal(d.wake)
}

func (d *delivery) full() bool { return d.backlog.Load() >= maxBacklog }

// close waits until all is delivered, and returns the error that stopped that.
func (d *delivery) close() error {
	close(d.wake)
	return <-d.done
}

func signal(ch chan<- struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}
