package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"image/png"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"holdfast/internal/runfolder"
)

func TestSummary(t *testing.T) {
	results := samples("unsat", "unsat", "unsat", "unsat", "sat", "sat", "timeout", "misclassified", "unknown", "error")
	results[9].Predicted = nil
	page := render(t, record(t, "a", robust(12, "2/255"), results))
	contains(t, page, "Clean</dt><dd>80.0%", "Certified</dt><dd>40.0%", "Attacked</dt><dd>60.0%", "Undecided</dt><dd>2<",
		"cover 10 of 12 queries", "2 pending", "a (6 of 11)", "net.onnx", "no readings")
	if strings.Contains(page, "/home/me") || strings.Contains(page, "Certified accuracy under") {
		t.Error("the page shows where the files lie, or a curve through one ε")
	}
}

func TestEmptyAndWrongFolders(t *testing.T) {
	if page := render(t, record(t, "new", robust(5, "0.1"), nil)); strings.Contains(page, "NaN") || len(dataOf(t, page).Rows) > 0 {
		t.Error("an empty run has rows or NaN")
	}
	for dir, want := range map[string]string{t.TempDir(): "not a run folder", "nowhere": "no such folder"} {
		if err := Write(io.Discard, []string{dir}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestShardsMerge(t *testing.T) {
	shard := func(index int, eps, mode string) string {
		m := robust(6, eps)
		m.Shard, m.Mode = runfolder.Shard{Index: index, Count: 3}, mode
		return record(t, fmt.Sprint("part-", index), m, []runfolder.Result{sample(index, "unsat"), sample(index+3, "sat")})
	}
	first := shard(0, "0.1", "spo")
	page := render(t, shard(2, "0.1", "spo"), shard(1, "0.2", "spo"), first, shard(1, "0.1", "seq"), shard(1, "0.1", "spo"), first)
	var got []string
	for _, row := range dataOf(t, page).Rows {
		got = append(got, fmt.Sprint(row.Run, ":", row.Index))
		if (row.Verdict == "sat") != bytes.Contains(row.Example, []byte("pictures")) {
			t.Errorf("query %d is %s, with the example %s", row.Index, row.Verdict, row.Example)
		}
	}
	if want := "0:0 0:1 0:2 0:3 0:4 0:5 1:1 1:4 2:1 2:4"; strings.Join(got, " ") != want {
		t.Errorf("got the rows %v, want %s", got, want)
	}
	if n := strings.Count(page, "Only 1 of 3 shards"); n != 2 || strings.Contains(page, "Unfinished") {
		t.Errorf("%d runs lack shards, or one is called unfinished", n)
	}
}

func TestRunNames(t *testing.T) {
	var runs []*run
	for _, dirs := range [][]string{{"/r/old/out"}, {"/r/new/out"}, {"/r/wide-10", "/r/wide-11"}, {"/r/deep/0", "/r/deep/1"}} {
		r := &run{}
		for _, dir := range dirs {
			r.shards = append(r.shards, &runfolder.Run{Dir: dir})
		}
		runs = append(runs, r)
	}
	nameRuns(runs)
	for i, want := range []string{"old/out", "new/out", "wide", "deep"} {
		if runs[i].name != want {
			t.Errorf("got %q, want %q", runs[i].name, want)
		}
	}
}

func TestContradictionsAreShown(t *testing.T) {
	a := record(t, "a", robust(2, "0.1"), samples("unsat", "unsat"))
	contains(t, render(t, a, record(t, "b", robust(2, "0.1"), samples("timeout", "sat"))), "query 1 of a is unsat, but query 1 of b is sat")
	if strings.Contains(render(t, a, record(t, "c", robust(2, "0.2"), samples("sat", "sat"))), "Contradictory") {
		t.Error("runs at different ε contradict each other")
	}
}

func radiusRun(t *testing.T, name, norm string, scale float64) string {
	m := robust(4, "")
	m.Command, m.Settings["norm"] = "radius", norm
	results := samples("sat", "sat", "timeout", "misclassified")
	for i, lower := range []float64{0.01, 0.03, 0.0499996} {
		results[i].Lower = new(scale * lower)
	}
	results[0].Upper, results[1].Upper = new(scale*0.02), new(scale*0.04)
	return record(t, name, m, results)
}

func TestRadii(t *testing.T) {
	dirs := []string{radiusRun(t, "a", "inf", 1), radiusRun(t, "b", "inf", 0.5), radiusRun(t, "c", "2", 10)}
	contains(t, render(t, dirs...), "Median radius</dt><dd>0.03<", "Certified accuracy under L∞", "Distribution of radii under L2")
	runs, err := readRuns(dirs[:2])
	check(t, err)
	p := accuracyPlot("L∞", runs)
	if got, want := fmt.Sprint(p.lines[0].points), "[{0 0.75} {0.02 0.75} {0.02 0.5} {0.04 0.5} {0.04 0.25} {0.05 0.25}]"; got != want {
		t.Errorf("the upper bound is %s, want %s", got, want)
	}
	if got, want := fmt.Sprint(p.lines[1].points[:5]), "[{0 0.75} {0.01 0.75} {0.01 0.5} {0.03 0.5} {0.03 0.25}]"; got != want || len(p.lines) != 4 {
		t.Errorf("certified accuracy is %s, want %s", got, want)
	}
	var starts []string
	for i, pt := range spreadPlot("L∞", runs, p.x).lines[0].points {
		if i%2 == 0 && pt.y == 1.0/3 {
			starts = append(starts, round(pt.x, 4))
		}
	}
	if !slices.Equal(starts, []string{"0.01", "0.03", "0.0475"}) {
		t.Errorf("the histogram's bars start at %v", starts)
	}
}

func TestRunsAtSeveralEpsilonsMakeOneLine(t *testing.T) {
	runs, err := readRuns([]string{
		record(t, "b", robust(2, "1/2"), samples("timeout", "sat")), record(t, "a", robust(2, "0.25"), samples("unsat", "unsat")),
		record(t, "each", robust(2, "0.1,0.2"), samples("unsat", "unsat")),
	})
	check(t, err)
	lines := accuracyPlot("L∞", runs).lines
	if got := fmt.Sprint(len(lines), lines[0].points, lines[1].points, lines[1].name); got != "2 [{0.25 1} {0.5 0.5}] [{0.25 1} {0.5 0}]net.onnx" {
		t.Errorf("got %s", got)
	}
}

func TestTimeline(t *testing.T) {
	runs, err := readRuns([]string{record(t, "a", robust(0, "0.1"), nil,
		runfolder.Load{At: 1, Span: 1, Workers: []runfolder.WorkerLoad{{CPU: 1, Load: 0.75}}},
		runfolder.Load{At: 4, Span: 2, Workers: []runfolder.WorkerLoad{{CPU: 1, Load: 0.5}, {}}})})
	check(t, err)
	tl := runs[0].timeline()
	early, _ := tl.lanes[0].mean(0)
	_, inGap := tl.cpu.mean(timeBins / 3)
	late, _ := tl.cpu.mean(timeBins - 1)
	if tl.workers != 2 || early != 0.75 || inGap || late != 0.5 {
		t.Errorf("%d workers, load %v at first, a reading in the gap: %v, CPU %v at last", tl.workers, early, inGap, late)
	}
}

func TestPictures(t *testing.T) {
	for want, im := range map[string]runfolder.Image{
		"{255 0 0 255} {0 0 255 255}":   {Height: 1, Width: 2, Channels: 3, Max: 1},
		"{0 0 255 255} {255 0 0 255}":   {Height: 1, Width: 2, Channels: 3, Max: 1, BGR: true},
		"{128 0 0 255} {0 0 128 255}":   {Height: 1, Width: 2, Channels: 3, Max: 2, ChannelsLast: true},
		"{255} {0}":                     {Height: 2, Width: 3, Channels: 1, Max: 1},
		"{255 0 0 255} {0 255 255 255}": {Height: 1, Width: 2, Channels: 3, Max: 1, ChannelsLast: true},
	} {
		values := []float64{1, 0, 0, 0, 0, 1}
		if strings.Contains(want, "{0 255") {
			values = []float64{7, -1, 0, 0, 1, 1}
		}
		m, err := png.Decode(bytes.NewReader(new(painter).paint(&im, values, im.Min, im.Max)))
		check(t, err)
		if got := fmt.Sprint(m.At(0, 0), m.At(1, 0)); got != want {
			t.Errorf("%+v: got %s, want %s", im, got, want)
		}
	}
}

func TestExamplesWithoutPictures(t *testing.T) {
	m := robust(3, "0.2")
	m.Image = nil
	results := samples("sat", "sat", "sat")
	results[1].Example = &runfolder.Counterexample{Input: []float64{0.5}, Output: []float64{-2}}
	dir := record(t, "a", m, results)
	check(t, os.Remove(filepath.Join(dir, results[2].File)))
	rows := dataOf(t, render(t, dir)).Rows
	for i, want := range []string{`["0","1","0.8","-0.2"]`, `["X_0","0.5"]],[["output","value"],["Y_0","-2"]`, "counterexamples/2.json is missing"} {
		contains(t, string(rows[i].Example), want)
	}
}

func TestExamplesKeepToTheBudget(t *testing.T) {
	runs, err := readRuns([]string{record(t, "a", robust(3, "0.2"), samples("sat", "sat", "sat"))})
	check(t, err)
	size := len(tabulate(runs, maxExampleBytes).Rows[0].Example)
	rows := tabulate(runs, 2*size).Rows
	var e example
	if json.Unmarshal(rows[1].Example, &e) != nil || len(e.Pictures) != 3 || rows[2].Example != nil || rows[2].File == "" {
		t.Errorf("the examples are %s and %s", rows[1].Example, rows[2].Example)
	}
}

func TestCactusIsAnSVGFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seconds := rapid.SliceOf(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, math.NaN(), math.Inf(1)})))
		series := []Series{{Name: hostile, Seconds: seconds.Draw(t, "a")}, {Name: rapid.String().Draw(t, "name"), Seconds: seconds.Draw(t, "b"), Total: 9}}
		var svg struct {
			XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
			Texts   []string `xml:"text"`
			Paths   []struct {
				D string `xml:"d,attr"`
			} `xml:"g>path"`
		}
		if err := xml.Unmarshal(Cactus("a < b", series), &svg); err != nil || svg.Texts[0] != "a < b" || !strings.HasPrefix(svg.Texts[1], hostile) {
			t.Fatalf("%v, with the texts %q", err, svg.Texts)
		}
		for _, path := range svg.Paths {
			if strings.Trim(path.D, "ML0123456789. ") != "" {
				t.Fatalf("a line leaves the picture: %s", path.D)
			}
		}
	})
}

func TestCactusPlacesTimesOnALogScale(t *testing.T) {
	p := cactusPlot("", []Series{{Seconds: []float64{10, 0.1, 1}}})
	if got := p.path(p.lines[0].points); got != "M403.3 312.0L730.7 162.0L1058.0 12.0" {
		t.Errorf("got %s", got)
	}
}

func BenchmarkWrite(b *testing.B) {
	dirs := []string{large(b)}
	for b.Loop() {
		check(b, Write(io.Discard, dirs))
	}
}
