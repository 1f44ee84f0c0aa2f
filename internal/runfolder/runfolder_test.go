package runfolder

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func manifest() Manifest {
	return Manifest{
		Command: "robust", Total: 3, Settings: map[string]string{"eps": "2/255"},
		Inputs: []Input{{"network", "net.onnx", "aa"}},
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func record(t *testing.T, dir string, results ...Result) {
	t.Helper()
	w, err := Open(dir, manifest(), nil)
	must(t, err)
	must(t, w.Commit(results))
	must(t, w.Observe(Load{At: 7, Workers: []WorkerLoad{{CPU: 1}}}))
	must(t, w.Close())
}

func content(t *testing.T, dir, name string) string {
	t.Helper()
	b, err := os.ReadFile(filepath.Join(dir, name))
	must(t, err)
	return string(b)
}

func TestLatestResultCounts(t *testing.T) {
	dir := t.TempDir()
	example := &Counterexample{Input: Floats{0.1, 1e-300}, Output: Floats{2}, Original: Floats{0, 0}, Perturbed: Floats{1, 1}}
	record(t, dir, Result{Index: 2, Verdict: Timeout}, Result{Index: 0, Verdict: Error, Name: "=1+1", Reason: "a, \"b\""})
	record(t, dir, Result{Index: 2, Verdict: Sat, Label: new(0), Example: example})

	run, err := Read(dir)
	must(t, err)
	if len(run.Results) != 2 || run.Results[1].Verdict != Sat || len(run.Load) != 2 {
		t.Fatalf("read %+v", run)
	}
	got, err := run.Counterexample(run.Results[1])
	if must(t, err); !reflect.DeepEqual(got, example) {
		t.Errorf("counterexample %+v, want %+v", got, example)
	}
	want := `index,name,label,predicted,adversarial,verdict,seconds,subproblems,counterexample,reason
0,'=1+1,,,,error,0.000000,0,,"a, ""b"""
2,,0,,,sat,0.000000,0,counterexamples/2.json,
`
	if got := content(t, dir, tableFile); got != want {
		t.Errorf("table:\n%s\nwant:\n%s", got, want)
	}
}

func TestJournalCutAnywhereResumes(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, Result{Index: 0, Verdict: Unsat}, Result{Index: 1, Verdict: Unsat})
	journal := content(t, dir, journalFile)
	for size := 0; size <= len(journal); size += 11 {
		must(t, os.WriteFile(filepath.Join(dir, journalFile), []byte(journal[:size]), 0o600))
		record(t, dir, Result{Index: 2, Verdict: Unknown})
		run, err := Read(dir)
		if must(t, err); len(run.Results) != strings.Count(journal[:size], "\n")+1 {
			t.Fatalf("cut at %d: %+v", size, run.Results)
		}
	}
}

func TestOtherQuestionsAreRefused(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, Result{Verdict: Unsat})
	before := content(t, dir, manifestFile) + content(t, dir, journalFile)
	for want, change := range map[string]func(*Manifest){
		"--eps was 2/255, and is now 0.1":     func(m *Manifest) { m.Settings["eps"] = "0.1" },
		"--std was not set, and is now 2":     func(m *Manifest) { m.Settings["std"] = "2" },
		"the network (net.onnx) has changed":  func(m *Manifest) { m.Inputs[0].Digest = "bb" },
		"--shard was 0/1, and is now 1/2":     func(m *Manifest) { m.Shard = Shard{1, 2} },
		"the command was robust, and is now ": func(m *Manifest) { m.Command = "batch" },
		"row 1 has changed":                   func(*Manifest) {},
	} {
		m := manifest()
		change(&m)
		_, err := Open(dir, m, func(Result) string { return "row 1 has changed" })
		if _, ok := errors.AsType[*MismatchError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("error %v, want %q", err, want)
		}
	}
	if content(t, dir, manifestFile)+content(t, dir, journalFile) != before {
		t.Error("a refused run changed the folder")
	}
}

func TestLockAndClock(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, Result{Verdict: Unsat, At: 3})
	m := manifest()
	m.Inputs[0].Path, m.Workers, m.Total = "moved.onnx", 8, 100
	w, err := Open(dir, m, nil)
	if must(t, err); w.Clock() != 7 {
		t.Errorf("clock %v, want 7", w.Clock())
	}
	if _, err := Open(dir, m, nil); err == nil || !strings.Contains(err.Error(), "another run") {
		t.Errorf("second run: %v", err)
	}
	must(t, w.Close())
}

func TestBadFolders(t *testing.T) {
	for _, c := range []struct{ name, content, want string }{
		{tableFile, "mine", "would overwrite its results.csv"},
		{manifestFile, `{"version": 99, "total": "many"}`, "upgrade holdfast"},
		{manifestFile, `{"mine": true}`, "has no version"},
		{manifestFile, `{"vers`, "damaged"},
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, c.name), []byte(c.content), 0o600))
		if _, err := Open(dir, manifest(), nil); err == nil || !strings.Contains(err.Error(), c.want) || content(t, dir, c.name) != c.content {
			t.Errorf("%s: error %v, want %q and the file kept", c.content, err, c.want)
		}
	}
	dir := t.TempDir()
	record(t, dir)
	must(t, os.WriteFile(filepath.Join(dir, journalFile), []byte("{}\n"), 0o600))
	if _, err := Read(dir); err == nil || !strings.Contains(err.Error(), "results.jsonl:1: damaged") {
		t.Errorf("damaged journal: %v", err)
	}
}

func TestShardsPartitionTheRun(t *testing.T) {
	for total := range 9 {
		for index := range 4 {
			s, held := Shard{index, 4}, 0
			for i := range total {
				if s.Has(i) {
					held++
				}
			}
			if held != s.Size(total) {
				t.Errorf("shard %v of %d holds %d, but its size is %d", s, total, held, s.Size(total))
			}
		}
	}
}

// The folder in testdata was written in format 1. It must never be regenerated.
func TestFormat1Opens(t *testing.T) {
	run, err := Read("testdata/format1")
	if must(t, err); len(run.Results) != 2 || run.Results[0].Verdict != Unsat || *run.Results[1].Adversarial != 1 || run.Load[0].Workers[0].CPU != 1 {
		t.Fatalf("read %+v", run)
	}
	example, err := run.Counterexample(run.Results[1])
	if must(t, err); example.Perturbed[1] != 0.75 || run.Manifest.Image.Width != 2 {
		t.Errorf("counterexample %+v of %+v", example, run.Manifest)
	}
}

func TestTimelineOfALongRunStaysShort(t *testing.T) {
	dir := t.TempDir()
	w, err := Open(dir, manifest(), nil)
	must(t, err)
	const readings = 100_000
	for i := range readings {
		must(t, w.Observe(Load{At: float64(i + 1), Span: 1, Workers: []WorkerLoad{{CPU: float64(i % 2)}}}))
	}
	must(t, w.Close())
	run, err := Read(dir)
	must(t, err)
	var span, used float64
	for _, l := range run.Load {
		span, used = span+l.Span, used+l.Span*l.Workers[0].CPU
	}
	if len(run.Load) > 2500 || span != readings || used < 0.499*readings || used > 0.501*readings {
		t.Errorf("%d readings cover %v s, with %v s of use", len(run.Load), span, used)
	}
}
