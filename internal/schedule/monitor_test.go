package schedule

import (
	"context"
	"slices"
	"testing"
	"time"
)

func TestTargetIsIdleFirstThenLeastLoaded(t *testing.T) {
	busy := new(attempt)
	workers := []*worker{
		{attempt: busy, cpu: 0.2, queue: make([]*task, 2)}, // L = 0.35
		{attempt: busy, cpu: 0.4},                          // L = 0.2
		{cpu: 0.9},                                         // idle, L = 0.45
		{attempt: busy, cpu: 1, queue: make([]*task, 1)},   // L = 0.625
	}
	d := &distributor{scheduled: true, workers: workers, monitor: &monitor{alpha: 0.5, beta: 0.5, maxLoad: 0.46}}
	var order []int
	for w := d.target(); w != nil; w = d.target() {
		order = append(order, slices.Index(workers, w))
		w.queue = append(w.queue, nil)
	}
	if want := []int{2, 1, 1, 0, 1}; !slices.Equal(order, want) {
		t.Errorf("queries went to workers %v, want %v", order, want)
	}
	if donor := d.donor(new(worker)); donor != workers[3] {
		t.Errorf("a free worker takes from worker %d, want the most loaded", slices.Index(workers, donor))
	}
}

// spinner reports that its own process uses a whole core for as long as it runs.
func spinner(length time.Duration) Job {
	return jobFunc(func(_ context.Context, seat *Seat) Outcome {
		start := time.Now()
		seat.Report(func() Usage { return Usage{CPU: time.Since(start)} })
		time.Sleep(length)
		return Outcome{Verdict: Unsat}
	})
}

func TestLoadFollowsMeasuredUse(t *testing.T) {
	simulated(t, func(t *testing.T, _ *lab) {
		var readings []Reading
		c := Config{Workers: 2, Alpha: 0.75, Beta: 0.25, Observe: func(r Reading) error { readings = append(readings, r); return nil }}
		run(t, c, 0, spinner(time.Second))
		want := []WorkerReading{{CPU: 1, Load: 0.75, Busy: 1, Query: 0}, {Query: -1}}
		if got := readings[5].Workers; !slices.Equal(got, want) {
			t.Errorf("reading %+v, want %+v", got, want)
		}
	})
}

func TestAWorkerThatWaitsForAGPUIsAsLoadedAsThat(t *testing.T) {
	simulated(t, func(t *testing.T, _ *lab) {
		var readings []Reading
		c := Config{Workers: 1, Alpha: 1, Observe: func(r Reading) error { readings = append(readings, r); return nil }}
		run(t, c, 0, jobFunc(func(_ context.Context, seat *Seat) Outcome {
			start := time.Now()
			seat.Report(func() Usage { return Usage{Device: time.Since(start) / 2} })
			time.Sleep(time.Second)
			return Outcome{Verdict: Unsat}
		}))
		if load := readings[5].Workers[0].Load; load != 0.5 {
			t.Errorf("the load is %v, with the GPU half busy", load)
		}
	})
}

func TestOverloadedWorkerRests(t *testing.T) {
	simulated(t, func(t *testing.T, _ *lab) {
		jobs := slices.Repeat([]Job{spinner(250 * unit)}, 4)
		_, last := meanAndLast(run(t, Config{Workers: 1, Alpha: 1, MaxLoad: 0.3}, 0, jobs...))
		_, unlimited := meanAndLast(run(t, Config{Workers: 1}, 0, jobs...))
		if last <= unlimited || unlimited != time.Second {
			t.Errorf("%v under a low H_load, and %v under the default", last, unlimited)
		}
	})
}

func TestProcessTimeRises(t *testing.T) {
	start, deadline := processTime(), time.Now().Add(time.Minute)
	for processTime() == start {
		if time.Now().After(deadline) {
			t.Fatal("the process's time does not rise while it spins")
		}
	}
}
