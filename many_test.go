package holdfast_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"holdfast"
)

var shapes = holdfast.Data{Path: "examples/shapes.csv", Count: 12}

// collect returns the answers of a run, by index.
func collect(t *testing.T, o holdfast.RunOptions, run func(holdfast.RunOptions) (holdfast.Summary, error)) []*holdfast.Answer {
	t.Helper()
	var all []*holdfast.Answer
	o.Timeout = patient.Timeout
	o.Report = func(a *holdfast.Answer) error {
		all = append(all, a)
		return nil
	}
	if s := ok(run(o)); s.Total != len(all) {
		t.Fatalf("%d answers to %d queries", len(all), s.Total)
	}
	slices.SortFunc(all, func(a, b *holdfast.Answer) int { return a.Index - b.Index })
	return all
}

func robust(t *testing.T, d holdfast.Data, r holdfast.Robustness, o holdfast.RunOptions) []*holdfast.Answer {
	t.Helper()
	n := ok(holdfast.LoadNetwork("examples/shapes.onnx"))
	return collect(t, o, func(o holdfast.RunOptions) (holdfast.Summary, error) { return holdfast.Robust(t.Context(), n, d, r, o) })
}

func verdicts(all []*holdfast.Answer) (text string) {
	for _, a := range all {
		text += string(a.Verdict) + a.Reason + " "
	}
	return text
}

func TestEveryModeAndScoreAgrees(t *testing.T) {
	r := holdfast.Robustness{Eps: "0.07"}
	want := verdicts(robust(t, shapes, r, holdfast.RunOptions{}))
	if !strings.Contains(want, "unsat ") || !strings.Contains(want, " sat ") {
		t.Fatal("the radius tells nothing:", want)
	}
	schedulers := []holdfast.Scheduler{{Mode: "seq"}, {Mode: "par"}, {Mode: "spar"}, {Mode: "spo", Parts: 3, Slice: 1000}}
	for _, score := range []string{"width", "gradient", "babsr", "fsb", "polarity"} {
		schedulers = append(schedulers, holdfast.Scheduler{Mode: "spar", Parts: 5, SplitOn: "relu", Score: score})
		if score != "polarity" {
			schedulers = append(schedulers, holdfast.Scheduler{Mode: "spo", Parts: 4, SplitOn: "input", Score: score})
		}
	}
	for _, s := range schedulers {
		o := holdfast.RunOptions{Scheduler: s, Options: holdfast.Options{NoAttack: s.Mode == "spar"}}
		if got := verdicts(robust(t, shapes, r, o)); got != want {
			t.Errorf("%+v: %s, want %s", s, got, want)
		}
	}
}

func TestRadiiAgreeWithRobustAndWithBisection(t *testing.T) {
	n, data := ok(holdfast.LoadNetwork("examples/shapes.onnx")), shapes
	data.Count = 3
	pixels := strings.Split(string(ok(os.ReadFile(data.Path))), "\n")
	for norm, precision := range map[string]float64{"inf": 0.002, "2": 0.05, "1": 0.3} {
		radii := func(r holdfast.Radii) []*holdfast.Answer {
			r.Norm = norm
			return collect(t, holdfast.RunOptions{}, func(o holdfast.RunOptions) (holdfast.Summary, error) {
				return holdfast.Radius(t.Context(), n, data, r, o)
			})
		}
		cold, grid := radii(holdfast.Radii{Precision: precision, Cold: true}), radii(holdfast.Radii{Grid: fmt.Sprintf("%v:%v:%[1]v", precision, 100*precision)})
		for i, a := range radii(holdfast.Radii{Precision: precision}) {
			for _, b := range []*holdfast.Answer{a, cold[i], grid[i]} {
				if b.Verdict != holdfast.Sat || b.Upper-b.Lower > precision*1.001 || b.Lower >= a.Upper || a.Lower >= b.Upper {
					t.Errorf("norm %s, sample %d: %s, %v to %v, against %v to %v", norm, i, b.Verdict, b.Lower, b.Upper, a.Lower, a.Upper)
				}
			}
			var distance float64
			for k, cell := range strings.Split(pixels[i], ",")[1:] {
				var grey float64
				ok(fmt.Sscan(cell, &grey))
				d := math.Abs(a.Input[k] - grey/255)
				distance = map[string]float64{"inf": max(distance, d), "2": math.Hypot(distance, d), "1": distance + d}[norm]
			}
			y := ok(n.Run(a.Input))
			if distance > a.Upper || y[a.Adversarial] < y[a.Label] || a.Adversarial == a.Label {
				t.Errorf("norm %s, sample %d: scores %v at %v, beyond %v", norm, i, y, distance, a.Upper)
			}
			one := holdfast.RunOptions{Shard: holdfast.Shard{Index: i, Count: 3}}
			if got := robust(t, data, holdfast.Robustness{Eps: fmt.Sprint(a.Lower), Norm: norm}, one)[0]; got.Verdict != holdfast.Unsat {
				t.Errorf("norm %s, sample %d: %s at the lower end", norm, i, got.Verdict)
			}
		}
	}
}

func TestRegressionTolerance(t *testing.T) {
	n := model{seed: 2, sizes: []int{3, 8, 1}, activation: "Tanh"}.load(t)
	y := ok(n.Run([]float64{0, 0, 0}))[0]
	b := ok(holdfast.Bounds(t.Context(), n, below(n, 0.1, 0), holdfast.BoundsMethod{Name: "exact", Gap: 1e-4}, patient)).Boxes[0].Outputs[0]
	reach := max(y-b.Least.Attained, b.Greatest.Attained-y)
	data := holdfast.Data{Path: write(t, "table.csv", fmt.Appendf(nil, "a;b;c;target\n0;0;0;%v\n", y))}
	for tolerance, want := range map[float64]holdfast.Verdict{reach + 1e-3: holdfast.Unsat, reach - 1e-3: holdfast.Sat} {
		r := holdfast.Robustness{Eps: "0.1", Tolerance: fmt.Sprint(tolerance)}
		got := collect(t, holdfast.RunOptions{}, func(o holdfast.RunOptions) (holdfast.Summary, error) {
			return holdfast.Robust(t.Context(), n, data, r, o)
		})
		if got[0].Verdict != want {
			t.Errorf("tolerance %v: %s", tolerance, verdicts(got))
		}
	}
}

func TestBatchResumesAndItsProofsCheck(t *testing.T) {
	examples := ok(filepath.Abs("examples"))
	rows := fmt.Sprintf("%[1]s/braking.onnx,%[1]s/one_second_gap.vnnlib,60\nabsent.onnx,absent.vnnlib,60\n%[1]s/braking.onnx,%[1]s/needless_braking.vnnlib,60\n", examples)
	list, o := write(t, "instances.csv", []byte(rows)), holdfast.RunOptions{Folder: filepath.Join(t.TempDir(), "run"), Proofs: true}
	for _, resumed := range []bool{false, true} {
		all := collect(t, o, func(o holdfast.RunOptions) (holdfast.Summary, error) { return holdfast.Batch(t.Context(), list, o) })
		if all[0].Verdict != holdfast.Unsat || all[1].Verdict != holdfast.Failed || all[2].Verdict != holdfast.Sat || all[2].Input == nil || all[0].Resumed != resumed {
			t.Errorf("resumed %v: %s", resumed, verdicts(all))
		}
	}
	refused := func() (count int) {
		total := 0
		err := holdfast.CheckRun(t.Context(), o.Folder, patient, func(_ int, _ *holdfast.Checked, err error) error {
			if total++; err != nil {
				count++
			}
			return nil
		})
		if err != nil || total != 2 {
			t.Fatalf("%d proofs, %v", total, err)
		}
		return count
	}
	if n := refused(); n != 0 {
		t.Errorf("%d proofs are refused", n)
	}
	ok(0, os.Rename(filepath.Join(o.Folder, "proofs", "2.proof"), filepath.Join(o.Folder, "proofs", "0.proof")))
	if n := refused(); n != 2 {
		t.Errorf("of a swapped and a missing proof, %d are refused", n)
	}
}

func TestRobustProofsCheckUnderEachNorm(t *testing.T) {
	for norm, eps := range map[string]string{"inf": "0.06", "2": "0.5", "1": "2"} {
		o := holdfast.RunOptions{Folder: t.TempDir(), Proofs: true}
		robust(t, shapes, holdfast.Robustness{Eps: eps, Norm: norm}, o)
		count := 0
		err := holdfast.CheckRun(t.Context(), o.Folder, patient, func(_ int, _ *holdfast.Checked, err error) error {
			count++
			return err
		})
		if err != nil || count != shapes.Count {
			t.Errorf("norm %s: %d proofs, %v", norm, count, err)
		}
	}
}
