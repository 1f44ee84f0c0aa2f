package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"runtime/pprof"
	"sync/atomic"

	"holdfast"
)

const (
	// garbageRoom is the garbage that may always gather before a collection. Short
	// runs make less, and so never collect.
	garbageRoom = 56 << 20
	// firstHeap is the heap at which Go first collects when GOGC is 100.
	firstHeap = 4 << 20
	// leastPercent is the garbage that may gather beside a large live heap.
	leastPercent = 25
)

// memoryCap is the live heap at which the process gives up; zero means none.
var memoryCap atomic.Int64

// capMemory makes the collector keep to a cap, and ends the run if live data
// passes it. That holds the cap in phases that do not count their memory.
func capMemory(bytes int64) {
	memoryCap.Store(bytes)
	limitHeap(bytes)
}

func limitHeap(bytes int64) { debug.SetMemoryLimit(bytes) }

// paceCollector sets the collector's pace, now and after each collection. The
// context that it returns ends if the cap of capMemory is passed.
func paceCollector(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancelCause(ctx)
	setPace := func(live int64) {
		if os.Getenv("GOGC") == "" {
			debug.SetGCPercent(max(leastPercent, int(100*garbageRoom/max(live, firstHeap))))
		}
	}
	setPace(0)
	afterEachCollection(func() {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		live := int64(sample[0].Value.Uint64())
		if limit := memoryCap.Load(); limit > 0 && live > limit {
			cancel(holdfast.ErrMemory)
		}
		setPace(live)
	})
	return ctx
}

func afterEachCollection(do func()) {
	runtime.AddCleanup(new(*byte), func(struct{}) {
		afterEachCollection(do)
		do()
	}, struct{}{})
}

// startProfile writes a CPU profile to the file that HOLDFAST_CPUPROFILE names.
func startProfile() (stop func(), err error) {
	path := os.Getenv("HOLDFAST_CPUPROFILE")
	if path == "" {
		return func() {}, nil
	}
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	return func() {
		pprof.StopCPUProfile()
		_ = f.Close()
	}, pprof.StartCPUProfile(f)
}
