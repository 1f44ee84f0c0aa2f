package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"holdfast/internal/runfolder"
)

// hostile is text that must stay text wherever it lands.
const hostile = `</script><img src=x onerror="window.broken=1">&amp;<!--`

func robust(total int, eps string) runfolder.Manifest {
	return runfolder.Manifest{
		Command: "robust", Total: total, Mode: "spo", Workers: 2,
		Inputs:   []runfolder.Input{{Role: "network", Path: "/home/me/net.onnx", Digest: "n"}, {Role: "data", Path: "set.npz", Digest: "d"}},
		Settings: map[string]string{"eps": eps, "norm": "inf"},
		Image:    &runfolder.Image{Height: 1, Width: 2, Channels: 3, Max: 1},
	}
}

// sample returns a result of a classifier's run. Query i takes i+1 ms.
func sample(i int, verdict string) runfolder.Result {
	r := runfolder.Result{Index: i, Verdict: verdict, Seconds: float64(i+1) / 1000, At: float64(i+1) / 1000, Label: new(3), Predicted: new(3)}
	if verdict == runfolder.Sat {
		r.Adversarial = new(8)
		r.Example = &runfolder.Counterexample{Original: []float64{1, 0, 0, 0, 0, 1}, Perturbed: []float64{0.8, 0, 0, 0.2, 0, 1}}
	}
	return r
}

func samples(verdicts ...string) (results []runfolder.Result) {
	for i, verdict := range verdicts {
		results = append(results, sample(i, verdict))
	}
	return results
}

// record writes a run folder as a run does.
func record(t testing.TB, name string, m runfolder.Manifest, results []runfolder.Result, load ...runfolder.Load) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), name)
	w, err := runfolder.Open(dir, m, nil)
	check(t, err)
	check(t, w.Commit(results))
	for _, l := range load {
		check(t, w.Observe(l))
	}
	check(t, w.Close())
	return dir
}

// large returns a run of 10,000 queries, of which every hundredth has a counterexample.
func large(t testing.TB) string {
	var results []runfolder.Result
	var load []runfolder.Load
	for i := range 10000 {
		verdict := runfolder.Unsat
		if i%100 == 7 {
			verdict = runfolder.Sat
		}
		r := sample(i, verdict)
		r.Name = fmt.Sprintf("cat/%d.png", i)
		results = append(results, r)
		load = append(load, runfolder.Load{At: r.At, Span: 0.001, Workers: []runfolder.WorkerLoad{{CPU: 1, Load: float64(i%7) / 7}, {Load: 0.5}}})
	}
	return record(t, "large", robust(len(results), "0.2"), results, load...)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func render(t testing.TB, dirs ...string) string {
	t.Helper()
	var page bytes.Buffer
	check(t, Write(&page, dirs))
	return page.String()
}

func renderFile(t *testing.T, dirs ...string) string {
	path := filepath.Join(t.TempDir(), "report.html")
	check(t, os.WriteFile(path, []byte(render(t, dirs...)), 0o644))
	return path
}

func dataOf(t *testing.T, page string) (data pageData) {
	t.Helper()
	_, rest, _ := strings.Cut(page, `id="data">`)
	text, _, _ := strings.Cut(rest, "</script>")
	check(t, json.Unmarshal([]byte(text), &data))
	return data
}

func contains(t *testing.T, page string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(page, part) {
			t.Errorf("the page lacks %q", part)
		}
	}
}
