package main

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"time"

	"holdfast/internal/bound"
	"holdfast/internal/crew"
	"holdfast/internal/kernel"
	"holdfast/internal/query"
	"holdfast/internal/reduce"
	"holdfast/internal/tiny"
)

// steps is what a hard search gives each subproblem.
const steps = 6

var rates = bound.Rates{Alpha: 0.1, Beta: 0.5, Decay: 0.9}

// A step is the work of one batch on a network, and the operations in its linear kernels.
type step struct {
	net   *reduce.Net
	flops float64
}

func denseStep() step {
	lowered := tiny.Random(rand.New(rand.NewPCG(1, 1)), tiny.Shape{Inputs: 784, Widths: []int{256, 256, 256}, Outputs: 1})
	start := reduce.Start(lowered, tiny.Region(lowered, 1, query.Clause{Rows: []int32{0}}))
	s := step{net: must(new(reduce.Builder).Reduce(start, start.Min, start.Max))}
	for _, p := range s.net.Panels {
		s.flops += float64((2*steps + 1) * 2 * kernel.Lanes * p.Rows * len(p.Cols))
	}
	return s
}

func (s step) load(b *bound.Batch) {
	b.Bind(s.net)
	b.Begin()
	for range kernel.Lanes {
		b.Load(bound.Goal{Rows: []int32{0}}, nil, bound.Params{}, 0)
	}
}

func (s step) onCPU() (gflops float64) {
	workers := crew.New(runtime.GOMAXPROCS(0))
	batches, start := make([]bound.Batch, workers.Max()), time.Now()
	var done atomic.Int64
	workers.Loop(workers.Max(), func(i int) bool {
		b, r := &batches[i], rates
		s.load(b)
		for range steps {
			b.Backward()
			b.Step(&r)
		}
		b.Backward()
		b.Finish()
		done.Add(1)
		return time.Since(start) < *length
	})
	return s.flops * float64(done.Load()) / float64(time.Since(start))
}

// onDevice counts the copies to and from the device, and no confirming pass.
func (s step) onDevice(d kernel.Device) (gflops float64) {
	resident := must(d.Load(bound.ForDevice(s.net)))
	defer resident.Release()
	var b bound.Batch
	var job kernel.Job
	s.load(&b)
	b.Propose(func(j kernel.Job) bool {
		job = j
		return false
	}, steps, rates)
	queues, jobs := [2]kernel.Queue{must(resident.Queue()), must(resident.Queue())}, max(resident.Room()/2, 1)
	launch := func(q kernel.Queue) {
		for range jobs {
			q.Add(job)
		}
		must(0, q.Start())
	}
	launch(queues[0]) // a driver may compile more at the first launch
	must(queues[0].Wait())
	start, launches := time.Now(), 1
	for launch(queues[0]); time.Since(start) < *length; launches++ {
		launch(queues[launches%2])
		must(queues[(launches-1)%2].Wait())
	}
	must(queues[(launches-1)%2].Wait())
	return s.flops * float64(launches*jobs) / float64(time.Since(start))
}
