package solve

import (
	"errors"
	"math"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"holdfast/internal/crew"
	"holdfast/internal/kernel"
	"holdfast/internal/opencl/opencltest"
	"holdfast/internal/search"
)

// A rigged device stands in front of a real one. It fails at its call number failAt, and lets
// spoil change the results.
type rigged struct {
	kernel.Device
	failAt int64
	spoil  func(kernel.Job)
	calls  atomic.Int64
}

type riggedResident struct {
	kernel.Resident
	d *rigged
}

type riggedQueue struct {
	kernel.Queue
	d    *rigged
	jobs []kernel.Job
}

func (d *rigged) call() error {
	if d.calls.Add(1) == d.failAt {
		return errors.New("the card fell out")
	}
	return nil
}

func (d *rigged) Load(n *kernel.Network) (kernel.Resident, error) {
	if err := d.call(); err != nil {
		return nil, err
	}
	r, err := d.Device.Load(n)
	return riggedResident{r, d}, err
}

func (r riggedResident) Queue() (kernel.Queue, error) {
	q, err := r.Resident.Queue()
	return &riggedQueue{Queue: q, d: r.d}, errors.Join(err, r.d.call())
}

func (q *riggedQueue) Add(j kernel.Job) {
	q.Queue.Add(j)
	q.jobs = append(q.jobs, j)
}

func (q *riggedQueue) Start() error { return errors.Join(q.Queue.Start(), q.d.call()) }

func (q *riggedQueue) Wait() (time.Duration, error) {
	busy, err := q.Queue.Wait()
	for i := 0; i < len(q.jobs) && q.d.spoil != nil; i++ {
		q.d.spoil(q.jobs[i])
	}
	q.jobs = nil
	return busy, errors.Join(err, q.d.call())
}

// withDevice decides close calls, each with the device that rig returns, and counts the runs in
// which it was used and in which it was given up.
func withDevice(t *testing.T, after int64, rig func(seed int, d kernel.Device) kernel.Device) (used, faults int) {
	device, seeds := opencltest.Devices(t)[0], 40
	if testing.Short() {
		seeds = 16
	}
	closeCalls(seeds, func(seed int, p Problem, want Verdict) {
		d := rig(seed, device)
		o := Options{Engine: []string{"depth,fsb,dual", "depth,fsb,dual", "auto", "milp"}[seed%4], NoAttack: seed%3 > 0, Crew: crew.New(1 + seed%2)}
		o.Offload = &search.Offload{Open: func() kernel.Device { return d }, After: after}
		r := verdict(t, p, o)
		if r.Verdict != want {
			t.Errorf("seed %d: verdict %d (%s), want %d", seed, r.Verdict, r.Reason, want)
		}
		if r.Device.Name != "" {
			used++
		}
		if fault := r.Device.Fault; fault != nil {
			if faults++; !strings.HasPrefix(fault.Error(), device.Name()) || !strings.HasSuffix(fault.Error(), "going on with the CPU") {
				t.Errorf("the fault reads %q", fault)
			}
		}
	})
	return used, faults
}

func TestADeviceAgreesWithBruteForce(t *testing.T) {
	if used, faults := withDevice(t, 0, func(_ int, d kernel.Device) kernel.Device { return d }); used < 10 || faults > 0 {
		t.Errorf("%d runs used the device, and %d gave it up", used, faults)
	}
}

func TestEasyQueriesLeaveADeviceAlone(t *testing.T) {
	if used, _ := withDevice(t, 1e12, func(int, kernel.Device) kernel.Device { return nil }); used > 0 {
		t.Errorf("%d runs used the device", used)
	}
}

func TestTheCPUGoesOnWhenADeviceFails(t *testing.T) {
	if _, faults := withDevice(t, 0, func(seed int, d kernel.Device) kernel.Device { return &rigged{Device: d, failAt: int64(1 + seed%7)} }); faults < 10 {
		t.Errorf("only %d runs reported the fault", faults)
	}
}

func TestALyingDeviceChangesNoVerdict(t *testing.T) {
	lies := []float32{1e9, -1e9, 3, -3, float32(math.NaN()), float32(math.Inf(1))}
	for _, trialsOnly := range []bool{false, true} {
		_, faults := withDevice(t, 0, func(seed int, d kernel.Device) kernel.Device {
			fill := func(vectors ...[]kernel.Vec) {
				random := rand.New(rand.NewPCG(uint64(seed), 2))
				for _, list := range vectors {
					for k := range list {
						for lane := range list[k] {
							list[k][lane] = lies[random.IntN(1+seed%len(lies))]
						}
					}
				}
			}
			return &rigged{Device: d, spoil: func(j kernel.Job) {
				switch j := j.(type) {
				case *kernel.Descent:
					fill(j.Best)
				case *kernel.Ascent:
					if j.Trial || !trialsOnly {
						fill(j.Bounds, j.Weights)
					}
					for k := 0; k < len(j.Tuned) && !trialsOnly && seed%2 == 0; k++ {
						j.Tuned[k].Best = j.Bounds[0]
					}
				}
			}}
		})
		if trialsOnly != (faults == 0) {
			t.Errorf("lying only in trials: %v; %d runs gave the device up", trialsOnly, faults)
		}
	}
}
