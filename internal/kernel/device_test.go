package kernel_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"holdfast/internal/attack"
	"holdfast/internal/bound"
	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/opencl/opencltest"
	"holdfast/internal/query"
	"holdfast/internal/reduce"
)

// sparseNet returns random panels in layers of odd sizes. Its ranges are arbitrary, and
// include settled neurons.
func sparseNet(random *rand.Rand) *reduce.Net {
	n := &reduce.Net{}
	n.Inputs = 1 + random.IntN(150)
	density := []float64{0.02, 0.3, 1}[random.IntN(3)]
	for layers := 1 + random.IntN(5); len(n.Layers) < layers; {
		layer := network.Layer{Kind: network.ReLU, First: n.Inputs + len(n.Lo), Size: 1 + random.IntN(37)}
		if len(n.Layers) == layers-1 || random.IntN(6) == 0 {
			layer.Kind = network.Linear
		}
		for left := layer.Size; left > 0; left -= kernel.PanelRows {
			p := reduce.Panel{First: len(n.Lo), Layer: len(n.Layers)}
			p.Rows = min(left, kernel.PanelRows)
			for _, col := range random.Perm(layer.First)[:int(density*float64(layer.First)+random.Float64())] {
				weights := make([]float32, kernel.PanelRows)
				for r := range p.Rows {
					weights[r] = float32(random.NormFloat64() / math.Sqrt(1+density*float64(layer.First)))
				}
				p.Cols, p.Weights = append(p.Cols, int32(col)), append(p.Weights, weights...)
			}
			for r := range p.Rows {
				lo := 0.5 - 4*random.Float32()
				p.Bias[r], p.Bracket[r], n.Lo, n.Hi = random.Float32()-0.5, 20, append(n.Lo, lo), append(n.Hi, lo+2+3*random.Float32())
			}
			n.Panels = append(n.Panels, p)
		}
		n.Layers = append(n.Layers, layer)
	}
	return n
}

// onDevices calls check with random networks, and a runner for each on each device.
func onDevices(t *testing.T, check func(t *testing.T, n *reduce.Net, run kernel.Runner, random *rand.Rand)) {
	kernel.UsePlain(t)
	for _, d := range opencltest.Devices(t) {
		for seed := range uint64(40) {
			t.Run(fmt.Sprint(d.Name(), "/", seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, 10))
				n := sparseNet(random)
				resident, err := d.Load(bound.ForDevice(n))
				if err != nil {
					t.Fatal(err)
				}
				defer resident.Release()
				q, err := resident.Queue()
				if err != nil {
					t.Fatal(err)
				}
				check(t, n, func(j kernel.Job) bool {
					q.Add(j) // twice, so that the results come from the second place in a launch
					q.Add(j)
					if err = q.Start(); err == nil {
						_, err = q.Wait()
					}
					if err != nil {
						t.Fatal(err)
					}
					return true
				}, random)
			})
		}
	}
}

func someRows(random *rand.Rand, among int) (rows []int32) {
	for _, row := range random.Perm(among)[:1+random.IntN(min(among, 3))] {
		rows = append(rows, int32(row))
	}
	return rows
}

// someSplit narrows a random ReLU in focus, or returns nil.
func someSplit(b *bound.Batch, random *rand.Rand) *bound.Split {
	n := b.Net()
	v := random.IntN(n.Neurons())
	if n.LayerOf(v).Kind != network.ReLU || !b.InFocus(int32(v)) || n.Lo[v] >= 0 || n.Hi[v] <= 0 {
		return nil
	}
	below, above, _ := b.Halves(nil, bound.Candidate{Neuron: int32(v), Lo: n.Lo[v], Hi: n.Hi[v], Score: 0.1})
	return []*bound.Split{&below, &above}[random.IntN(2)]
}

// loadBoth gives two batches the same random subproblems, and returns how many.
func loadBoth(batches *[2]bound.Batch, n *reduce.Net, random *rand.Rand, focus bool) (lanes int) {
	rows := n.Last().Size
	if focus {
		rows = (rows + 3) / 4
	}
	for i := range batches {
		if batches[i].Bind(n); focus {
			batches[i].Focus(0, int32(rows-1))
		}
		batches[i].Begin()
	}
	lanes = 1 + random.IntN(kernel.Lanes)
	for range lanes {
		goal, split := bound.Goal{Rows: someRows(random, rows)}, someSplit(&batches[0], random)
		goal.Negate = len(goal.Rows) == 1 && random.IntN(2) == 0
		batches[0].Load(goal, split, bound.Params{}, 0)
		batches[1].Load(goal, split, bound.Params{}, 0)
	}
	return lanes
}

func near[T float32 | float64](a, b T) bool {
	return math.Abs(float64(a-b)) <= 1e-3*(1+math.Abs(float64(a)))
}

func TestADevicesAscentAgreesWithTheTwins(t *testing.T) {
	onDevices(t, func(t *testing.T, n *reduce.Net, run kernel.Runner, random *rand.Rand) {
		for steps := range 4 {
			var batches [2]bound.Batch
			lanes := loadBoth(&batches, n, random, random.IntN(2) == 0)
			here, there, rates := &batches[0], &batches[1], bound.Rates{Alpha: 0.3, Beta: 0.5, Weight: 0.1, Decay: 0.9}
			var job *kernel.Ascent
			if done, _ := there.Propose(func(j kernel.Job) bool { job = j.(*kernel.Ascent); return run(j) }, steps, rates); !done {
				t.Fatalf("%d steps: the proposal was refused", steps)
			}
			for step := 0; step <= steps; step++ {
				here.Backward()
				for lane := range lanes {
					if want, got := here.Bound[lane]+here.Slack[lane], float64(job.Bounds[step][lane]); !near(want, got) {
						t.Fatalf("pass %d of %d, lane %d: the bound is %v, not %v", step, steps, lane, got, want)
					}
				}
				if step < steps {
					here.Step(&rates)
				}
			}
			here.Finish()
			for lane := range lanes {
				for v := range n.Hidden() {
					if n.LayerOf(v).Kind == network.ReLU && here.InFocus(int32(v)) && !near(here.Score(lane, v), there.Score(lane, v)) {
						t.Fatalf("%d steps, lane %d: neuron %d scores %v, not %v", steps, lane, v, there.Score(lane, v), here.Score(lane, v))
					}
				}
				if !near(here.Best[lane], there.Best[lane]) {
					t.Fatalf("%d steps, lane %d: the best parameters give %v, not %v", steps, lane, there.Best[lane], here.Best[lane])
				}
			}
		}
	})
}

func TestADevicesTrialsAgreeWithTheTwins(t *testing.T) {
	onDevices(t, func(t *testing.T, n *reduce.Net, run kernel.Runner, random *rand.Rand) {
		var batches [2]bound.Batch
		lanes, here := loadBoth(&batches, n, random, false), make([]bound.Trial, 3)
		for k := range here {
			for lane := range lanes {
				here[k].Splits[lane] = someSplit(&batches[0], random)
			}
		}
		there := slices.Clone(here)
		batches[1].ProposeTrials(run, there)
		for k := range here {
			batches[0].Try(&here[k])
			for lane := range lanes {
				if want, got := here[k].Bounds[lane]+batches[0].Slack[lane], there[k].Bounds[lane]; !near(want, got) {
					t.Fatalf("trial %d, lane %d: the bound is %v, not %v", k, lane, got, want)
				}
			}
		}
	})
}

func TestADevicesDescentAgreesWithTheTwins(t *testing.T) {
	onDevices(t, func(t *testing.T, n *reduce.Net, run kernel.Runner, random *rand.Rand) {
		var here, there attack.Points
		here.Bind(n)
		there.Bind(n)
		here.Scatter(random)
		copy(there.Inputs(), here.Inputs())
		var best [kernel.Lanes]float32
		for lane := range best {
			best[lane], here.Targets[lane] = math.MaxFloat32, &query.Clause{Rows: someRows(random, n.Last().Size)}
		}
		there.Targets = here.Targets
		plan := attack.Plan{Steps: 1 + random.IntN(3), First: 0.4, Last: 0.1, Band: float64(random.IntN(2))}
		here.Descend(plan, func() bool {
			for lane, c := range here.Targets {
				miss, _ := here.Miss(lane, c)
				best[lane] = min(best[lane], miss)
			}
			return true
		})
		there.Propose(run, plan)
		there.Evaluate()
		for lane, c := range there.Targets {
			if got, _ := there.Miss(lane, c); !near(best[lane], got) {
				t.Fatalf("lane %d: the best point misses by %v, not %v", lane, got, best[lane])
			}
		}
	})
}
