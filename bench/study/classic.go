package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"holdfast"
	"holdfast/internal/format/dataset"
	"holdfast/internal/kernel"
	"holdfast/internal/train"
)

var engines = []string{"reluplex", "planet", "bab-input", "babsb", "milp", "auto"}

func engineHeader(first string) {
	cells := []any{first}
	for _, e := range engines {
		cells = append(cells, "`"+e+"`")
	}
	header(cells...)
}

// classic compares the engines, without the attack, as in the unified view of Bunel et al.
// Each benchmark also gets a page with a cactus plot.
func classic() {
	family, names := pcaFamily()
	var times [][]any
	engineHeader("Benchmark")
	for _, benchmark := range []string{"collision_detection", "acasxu", "PCAMNIST"} {
		queries := family
		if benchmark != "PCAMNIST" {
			queries = expected(benchmark)
		}
		var list []byte
		times = nil
		for _, q := range queries {
			list, times = fmt.Appendf(list, "%s,%s,%v\n", q[0], q[1], timeout.Seconds()), append(times, nil)
		}
		cells, folders := []any{fmt.Sprint(benchmark, ", ", len(queries))}, []string(nil)
		for _, engine := range engines {
			o, total := holdfast.RunOptions{Folder: filepath.Join(*out, benchmark, engine), Scheduler: holdfast.Scheduler{Mode: "par"}}, time.Duration(0)
			o.Engine, o.NoAttack = engine, true
			o.Report = func(a *holdfast.Answer) error {
				if total += a.Elapsed; decided(a.Verdict) && string(a.Verdict) != queries[a.Index][2] {
					return fmt.Errorf("%s is wrong on %s", engine, a.Property)
				}
				times[a.Index] = append(times[a.Index], map[bool]any{true: a.Elapsed.Milliseconds(), false: "–"}[decided(a.Verdict)])
				return nil
			}
			s := must(holdfast.Batch(ctx, write(benchmark+".csv", list), o))
			cells, folders = append(cells, took(total, s.Total-s.Sat-s.Unsat)), append(folders, o.Folder)
		}
		row(cells...)
		var page bytes.Buffer
		write(benchmark+".html", must(&page, holdfast.Report(&page, folders...)).Bytes())
	}
	engineHeader("PCAMNIST, ms")
	for i, name := range names {
		row(append([]any{name}, times[i]...)...)
	}
}

func images(d holdfast.Data, shape []int) (all []dataset.Sample) {
	set := must(dataset.Open(d.Path, dataset.Options{Input: shape, Labels: d.Labels, Classes: 10}))
	for i := range min(set.Len, cmp.Or(d.Count, set.Len)) {
		var s dataset.Sample
		all = append(all, *must(&s, set.Read(i, &s)))
	}
	return all
}

// components projects images on their first principal components, each scaled to [−1, 1].
func components(all []dataset.Sample, count int, random *rand.Rand) (projected [][]float64) {
	mean, rest := make([]float64, len(all[0].Values)), [][]float64(nil)
	for _, s := range all {
		kernel.Axpy(mean, s.Values, 1/float64(len(all)))
	}
	for _, s := range all {
		rest, projected = append(rest, slices.Clone(s.Values)), append(projected, nil)
		kernel.Axpy(rest[len(rest)-1], mean, -1)
	}
	for range count {
		axis := slices.Clone(rest[random.IntN(len(rest))])
		for range 40 { // the power method
			next := make([]float64, len(axis))
			for _, x := range rest {
				kernel.Axpy(next, x, kernel.Dot(x, axis))
			}
			clear(axis)
			kernel.Axpy(axis, next, 1/math.Sqrt(kernel.Dot(next, next)))
		}
		largest := 0.0
		for _, x := range rest {
			largest = max(largest, math.Abs(kernel.Dot(x, axis)))
		}
		for i, x := range rest {
			along := kernel.Dot(x, axis)
			projected[i] = append(projected[i], along/largest)
			kernel.Axpy(x, axis, -along)
		}
	}
	return projected
}

// pcaFamily trains networks that tell odd digits from even by principal components. Each
// query asks whether the lead of "odd" can pass its maximum by a margin, a share of that.
func pcaFamily() (queries [][]string, names []string) {
	d := mnist(1000)
	d.Count = 1000
	random, all := rand.New(rand.NewPCG(1, 1)), images(d, []int{784})
	projected := components(all, 16, random)
	base := map[string]float64{"inputs": 6, "width": 15, "depth": 3, "margin": 0.1}
	for _, varied := range []struct {
		name   string
		values []float64
	}{{"inputs", []float64{3, 6, 10, 16}}, {"width", []float64{8, 25, 40}}, {"depth", []float64{2, 5, 7}}, {"margin", []float64{10, 1, 0.001}}} {
		for _, value := range varied.values {
			at := func(name string) float64 {
				return map[bool]float64{true: value, false: base[name]}[name == varied.name]
			}
			inputs := int(at("inputs"))
			sizes := slices.Concat([]int{inputs}, slices.Repeat([]int{int(at("width"))}, int(at("depth"))), []int{2})
			draw := rand.New(rand.NewPCG(2, 2))
			file := must(train.Dense{Sizes: sizes, Activation: "Relu", Classes: true, Steps: 600, Rate: 0.03}.Fit(draw, func() (x, target []float64) {
				i := draw.IntN(len(all))
				return projected[i][:inputs], []float64{float64(1 - all[i].Label%2), float64(all[i].Label % 2)}
			}))
			name := fmt.Sprint(varied.name, " ", value)
			path, domain := write(name+".onnx", file), box(slices.Repeat([]float64{-1}, inputs), slices.Repeat([]float64{1}, inputs), 2)
			lead := must(holdfast.ParseProperty("lead.vnnlib", []byte(domain+"(assert (<= Y_0 Y_1))")))
			b := must(holdfast.Bounds(ctx, must(holdfast.LoadNetwork(path)), lead, holdfast.BoundsMethod{Name: "exact", MarginsOnly: true}, holdfast.Options{Timeout: 5 * *timeout}))
			most := -b.Boxes[0].Clauses[0].Least.Attained
			text := fmt.Appendf(nil, "%s(assert (>= (- Y_1 Y_0) %.6f))", domain, most*(1+at("margin")))
			queries, names = append(queries, []string{path, write(name+".vnnlib", text), "unsat"}), append(names, name)
		}
	}
	return queries, names
}

// milp times the engine milp against HiGHS, whose program must be on the path, on the
// exported files. HiGHS stops, as we do, once the sign of the optimum is known.
func milp() {
	header("Benchmark", "`milp`, s", "HiGHS, s")
	options, clock := write("highs.txt", []byte("objective_bound = 0\nobjective_target = -1e-9\n")), regexp.MustCompile(`Timing +([0-9.]+)`)
	for _, benchmark := range []string{"collision_detection", "safenlp"} {
		var ours, theirs time.Duration
		var left [2]int
		queries := expected(benchmark)
		for _, q := range queries {
			files, o := holdfast.Files{Network: q[0], Property: q[1]}, limited()
			o.Engine, o.Workers, o.NoAttack = "milp", 1, true
			r := must(holdfast.VerifyFiles(ctx, files, o))
			m := must(holdfast.ExportFiles(ctx, files, holdfast.Options{}))
			var text bytes.Buffer
			path := write("query.mps", must(&text, errors.Join(m.BigM(), m.WriteMPS(&text))).Bytes())
			cmd := exec.Command("highs", "--options_file", options, "--time_limit", fmt.Sprint(timeout.Seconds()), path)
			cmd.Dir, cmd.Stderr = *out, os.Stderr
			said, _ := cmd.Output() // it ends with status 1 when it stops early
			timing := clock.FindSubmatch(said)
			if timing == nil {
				log.Fatalf("HiGHS gave no time:\n%s", said)
			}
			ours, theirs = ours+r.Elapsed, theirs+time.Duration(must(strconv.ParseFloat(string(timing[1]), 64))*float64(time.Second))
			for side, open := range []bool{!decided(r.Verdict), bytes.Contains(said, []byte("Time limit reached"))} {
				left[side] += map[bool]int{true: 1}[open]
			}
			if decided(r.Verdict) && string(r.Verdict) != q[2] || bytes.Contains(said, []byte("Target for objective")) && q[2] != "sat" {
				log.Fatal("a wrong verdict on ", q[1])
			}
		}
		row(fmt.Sprint(benchmark, ", ", len(queries)), took(ours, left[0]), took(theirs, left[1]))
	}
}
