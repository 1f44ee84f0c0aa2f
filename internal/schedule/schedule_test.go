package schedule

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

var modes = []Mode{Seq, Par, Sch, Spar, Spo}

func simulated(t *testing.T, test func(*testing.T, *lab)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(t, new(lab)) })
}

func TestEveryModeGivesEachVerdictOnce(t *testing.T) {
	for seed := range uint64(40) {
		simulated(t, func(t *testing.T, l *lab) {
			random := rand.New(rand.NewPCG(seed, 1))
			c := Config{
				Mode: modes[seed%5], Workers: 1 + random.IntN(4), Slice: time.Duration(random.IntN(10)) * unit,
				Cut: Cut{Parts: random.IntN(5)}, MaxParts: random.IntN(8), Memory: random.Int64N(3) * 100,
			}
			const timeout = 150 * unit
			jobs, want := make([]Job, 30), make([]Verdict, 30)
			for i := range jobs {
				f := fake{lab: l, work: random.IntN(30), rigid: random.IntN(3) == 0, bytes: random.Int64N(80)}
				f.verdict = []Verdict{Unsat, Sat, Unknown, Error}[random.IntN(4)]
				if want[i] = f.verdict; random.IntN(10) == 0 {
					f.work, want[i] = 1e6, Timeout
				}
				jobs[i] = f
			}
			for i, r := range run(t, c, timeout, jobs...) {
				if r.Verdict != want[i] || r.Ran > timeout+2*unit {
					t.Errorf("seed %d, %v, query %d: verdict %d after %v, want %d", seed, c.Mode, i, r.Verdict, r.Ran, want[i])
				}
			}
			if l.alive != 0 {
				t.Errorf("seed %d: %d jobs outlive the run", seed, l.alive)
			}
		})
	}
}

func TestEasyQueriesGoFirstAndNoWorkIsLost(t *testing.T) {
	works := append([]int{2000, 1500, 1000}, slices.Repeat([]int{5}, 100)...)
	mean := map[Mode]time.Duration{}
	for mode, wantLast := range map[Mode]time.Duration{Seq: 5000 * unit, Par: 2500 * unit, Sch: 2500 * unit} {
		simulated(t, func(t *testing.T, l *lab) {
			var last time.Duration
			mean[mode], last = meanAndLast(run(t, Config{Mode: mode, Workers: 2}, 0, l.jobs(works...)...))
			near(t, mode.String(), last, wantLast, 15*unit)
			if l.units != 5000 || l.runs != len(works) {
				t.Errorf("%v: %d units in %d runs, want 5000 in %d", mode, l.units, l.runs, len(works))
			}
		})
	}
	if mean[Sch] > mean[Par]/5 {
		t.Errorf("mean time to an answer: %v with the scheduler, %v without", mean[Sch], mean[Par])
	}
}

func TestIdleCoresJoinTheLastQuery(t *testing.T) {
	for mode, want := range map[Mode]time.Duration{Par: 1000 * unit, Sch: 275 * unit} {
		simulated(t, func(t *testing.T, l *lab) {
			_, last := meanAndLast(run(t, Config{Mode: mode, Workers: 4}, 0, l.jobs(1000, 50, 50)...))
			near(t, mode.String(), last, want, 4*unit)
		})
	}
}

func TestOnlyRunningTimeCounts(t *testing.T) {
	simulated(t, func(t *testing.T, l *lab) {
		results := run(t, Config{Workers: 1}, 300*unit, l.jobs(290, 290, 290, 1000)...)
		for _, r := range results[:3] {
			if r.Verdict != Unsat || r.At < 500*unit {
				t.Errorf("query %d: verdict %d at %v, want unsat after a long wait", r.Query.Index, r.Verdict, r.At)
			}
		}
		if results[3].Verdict != Timeout {
			t.Errorf("verdict %d, want a time-out", results[3].Verdict)
		}
		near(t, "time to the time-out", results[3].Ran, 300*unit, unit)
	})
}

func TestCollection(t *testing.T) {
	for _, c := range []struct {
		parts []Verdict
		want  Verdict
	}{
		{[]Verdict{Unsat, Unsat, Unsat}, Unsat},
		{[]Verdict{Unsat, Unknown, Unsat}, Unknown},
		{[]Verdict{Timeout, Unknown, Unsat}, Timeout},
		{[]Verdict{Unsat, Error, Timeout}, Error},
		{[]Verdict{Error, Unknown, Sat}, Sat},
		{[]Verdict{Unsat, 0, Unsat}, Error},
	} {
		simulated(t, func(t *testing.T, l *lab) {
			whole := fake{lab: l}
			for _, v := range c.parts {
				whole.parts = append(whole.parts, fake{lab: l, work: 2, verdict: v})
			}
			r := run(t, Config{Mode: Spar, Workers: 1, Cut: Cut{Parts: 3}}, 0, whole)[0]
			if r.Verdict != c.want || r.Parts != 3 {
				t.Errorf("parts %v: verdict %d from %d parts, want %d", c.parts, r.Verdict, r.Parts, c.want)
			}
		})
	}
}

func TestCounterexampleCancelsSiblings(t *testing.T) {
	for _, mode := range []Mode{Spar, Spo} {
		simulated(t, func(t *testing.T, l *lab) {
			endless := fake{lab: l, work: 1e6, verdict: Unsat}
			whole := fake{lab: l, parts: []Job{endless, fake{lab: l, work: 40, verdict: Sat}, endless, endless}}
			r := run(t, Config{Mode: mode, Workers: 2, Cut: Cut{Parts: 4}}, 0, whole)[0]
			if r.Verdict != Sat || r.Evidence != 40 || l.units > 400 || l.alive != 0 {
				t.Errorf("%v: verdict %d, evidence %v, %d units, %d jobs left", mode, r.Verdict, r.Evidence, l.units, l.alive)
			}
		})
	}
}

func TestUnstartedPartsAreNotTakenForUnsat(t *testing.T) {
	simulated(t, func(t *testing.T, l *lab) {
		late := jobFunc(func(ctx context.Context, _ *Seat) Outcome {
			<-ctx.Done()
			return Outcome{Verdict: Unsat}
		})
		whole := fake{lab: l, parts: []Job{late, late}}
		if r := run(t, Config{Mode: Spar, Workers: 1}, time.Second, whole)[0]; r.Verdict != Timeout {
			t.Errorf("verdict %d, want a time-out", r.Verdict)
		}
	})
}

func TestCapOnParts(t *testing.T) {
	for mode, want := range map[Mode]int{Spar: 8, Spo: 3, Sch: 1} {
		simulated(t, func(t *testing.T, l *lab) {
			c := Config{Mode: mode, Workers: 2, Cut: Cut{8, "relu", "fsb"}, MaxParts: 3}
			if r := run(t, c, 0, l.jobs(400)...)[0]; r.Parts != want || r.Subproblems != 400 {
				t.Errorf("%v: %d parts and %d units, want %d and 400", mode, r.Parts, r.Subproblems, want)
			}
			if want > 1 && !slices.Equal(l.cuts, []Cut{{want, "relu", "fsb"}}) {
				t.Errorf("%v: cuts %v", mode, l.cuts)
			}
		})
	}
}

func TestRigidJobIsStoppedAndTriedAgain(t *testing.T) {
	simulated(t, func(t *testing.T, l *lab) {
		hard, easy := fake{lab: l, work: 500, verdict: Unsat, rigid: true}, fake{lab: l, work: 5, verdict: Sat, rigid: true}
		results := run(t, Config{Workers: 1, Slice: 20 * unit}, 0, hard, easy)
		near(t, "the easy answer", results[1].At, 25*unit, 2*unit)
		near(t, "the hard answer", results[0].At, 525*unit, 2*unit)
	})
	simulated(t, func(t *testing.T, l *lab) {
		c := Config{Mode: Spo, Workers: 2, Slice: 20 * unit, MaxParts: 5}
		r := run(t, c, 0, fake{lab: l, work: 4000, verdict: Unsat, rigid: true})[0]
		if r.Verdict != Unsat || r.Parts != 5 || r.Subproblems != 4000 {
			t.Errorf("verdict %d from %d parts with %d units, want unsat, 5 and 4000", r.Verdict, r.Parts, r.Subproblems)
		}
	})
}

func TestMemoryLimitsAdmission(t *testing.T) {
	simulated(t, func(t *testing.T, l *lab) {
		jobs := slices.Repeat([]Job{fake{lab: l, work: 600, verdict: Unsat, bytes: 4 << 30}}, 8)
		var last Reading
		c := Config{Workers: 4, Memory: 10 << 30}
		c.Observe = func(r Reading) error {
			if last = r; r.At > 400*unit && r.Bytes > c.Memory {
				t.Errorf("%d bytes at %v", r.Bytes, r.At)
			}
			return nil
		}
		for _, r := range run(t, c, 0, jobs...) {
			if r.Verdict != Unsat {
				t.Errorf("query %d: verdict %d", r.Query.Index, r.Verdict)
			}
		}
		if last.At > 1500*unit {
			t.Errorf("the run took %v: the cores that memory kept out did not help", last.At)
		}
	})
}

func TestSuspendedTasksAreBounded(t *testing.T) {
	simulated(t, func(t *testing.T, l *lab) {
		run(t, Config{Workers: 1, Slice: unit}, 0, l.jobs(slices.Repeat([]int{6}, 4*maxStopped)...)...)
		if l.peakAlive > maxStopped+2 {
			t.Errorf("%d jobs in memory at once", l.peakAlive)
		}
	})
}

func TestFaultyJobsLeaveTheRestAlone(t *testing.T) {
	simulated(t, func(t *testing.T, l *lab) {
		release := make(chan struct{})
		defer close(release)
		results := run(t, Config{Workers: 1}, 10*unit,
			jobFunc(func(context.Context, *Seat) Outcome { panic("broken") }),
			jobFunc(func(context.Context, *Seat) Outcome { <-release; return Outcome{Verdict: Unsat} }),
			l.jobs(3)[0])
		if results[0].Verdict != Error || !strings.Contains(results[0].Reason, "broken") || results[1].Verdict != Timeout || results[2].Verdict != Unsat {
			t.Errorf("results %+v", results)
		}
	})
}

func TestCancelledRunReportsOnlyWhatWasSettled(t *testing.T) {
	simulated(t, func(t *testing.T, l *lab) {
		ctx, cancel := context.WithTimeout(t.Context(), 300*unit)
		defer cancel()
		var got []Result
		c := Config{Workers: 2, Deliver: func(r []Result) error { got = append(got, r...); return nil }}
		err := Run(ctx, queries(0, l.jobs(1e6, 1e6, 1e6, 5)), c)
		if !errors.Is(err, context.DeadlineExceeded) || len(got) != 1 || got[0].Query.Index != 3 || l.alive != 0 {
			t.Errorf("error %v, results %+v, %d jobs left", err, got, l.alive)
		}
	})
}

func TestSlowDeliveryGroupsResultsAndStallsNoWorker(t *testing.T) {
	simulated(t, func(t *testing.T, l *lab) {
		var all []Result
		groups := 0
		c := Config{Workers: 2, Deliver: func(r []Result) error {
			time.Sleep(50 * unit)
			all, groups = append(all, r...), groups+1
			return nil
		}}
		err := Run(t.Context(), queries(0, l.jobs(slices.Repeat([]int{1}, 1000)...)), c)
		_, last := meanAndLast(all)
		if near(t, "the last answer", last, 500*unit, 2*unit); err != nil || len(all) != 1000 || groups > 12 {
			t.Errorf("error %v, %d results in %d groups", err, len(all), groups)
		}
	})
}

func TestBlockedDeliveryStopsNewQueries(t *testing.T) {
	simulated(t, func(t *testing.T, l *lab) {
		broken := errors.New("disk full")
		c := Config{Workers: 2, Deliver: func([]Result) error { time.Sleep(time.Minute); return broken }}
		err := Run(t.Context(), queries(0, l.jobs(slices.Repeat([]int{1}, 5*maxBacklog)...)), c)
		if !errors.Is(err, broken) || l.runs > maxBacklog+2 {
			t.Errorf("error %v after %d jobs", err, l.runs)
		}
	})
}

func BenchmarkScheduling(b *testing.B) {
	job := jobFunc(func(context.Context, *Seat) Outcome { return Outcome{Verdict: Unsat} })
	b.ReportAllocs()
	if err := Run(b.Context(), queries(time.Minute, slices.Repeat([]Job{job}, b.N)), Config{}); err != nil {
		b.Fatal(err)
	}
}

func TestAnAbandonedJobKeepsWhatItLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		deaf := func(left any) Job {
			return jobFunc(func(_ context.Context, seat *Seat) Outcome {
				if left != nil {
					seat.Leave(func() Outcome { return Outcome{Verdict: Timeout, Evidence: left} })
				}
				<-release
				return Outcome{Verdict: Unsat}
			})
		}
		results := run(t, Config{Workers: 2}, time.Second, deaf("a bracket"), deaf(nil))
		if r := results[0].Outcome; r.Verdict != Timeout || r.Evidence != "a bracket" {
			t.Errorf("the job that left something gave %+v", r)
		}
		if r := results[1].Outcome; r.Verdict != Timeout || r.Reason == "" {
			t.Errorf("the job that left nothing gave %+v", r)
		}
	})
}
