package cli

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv("HOLDFAST_TEST_PROGRAM") != "" {
		os.Exit(Main(nil))
	}
	os.Exit(m.Run())
}

// A folder is a working folder with a copy of the examples.
type folder struct {
	*testing.T
	path string
}

func newFolder(t *testing.T) folder {
	f := folder{t, t.TempDir()}
	if err := os.CopyFS(filepath.Join(f.path, "examples"), os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f folder) command(line string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], strings.Fields(line)...)
	cmd.Dir, cmd.Env = f.path, append(os.Environ(), "HOLDFAST_TEST_PROGRAM=1", "HOLDFAST_TOKEN=for-tests")
	return cmd
}

// run returns the standard output and error of a command that must end with the given status.
func (f folder) run(status int, line string) (out, errs string) {
	f.Helper()
	var stdout, stderr bytes.Buffer
	cmd := f.command(line)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if _ = cmd.Run(); cmd.ProcessState.ExitCode() != status {
		f.Fatalf("%s: status %d, want %d\n%s%s", line, cmd.ProcessState.ExitCode(), status, &stdout, &stderr)
	}
	return stdout.String(), stderr.String()
}

func (f folder) read(name string) string {
	f.Helper()
	text, err := os.ReadFile(filepath.Join(f.path, name))
	if err != nil {
		f.Fatal(err)
	}
	return string(text)
}

// objects returns what a command prints with --json.
func (f folder) objects(line string) (all []map[string]any) {
	f.Helper()
	out, _ := f.run(0, line+" --json")
	for text := range strings.Lines(out) {
		var object map[string]any
		if err := json.Unmarshal([]byte(text), &object); err != nil {
			f.Fatalf("%s: %v in %q", line, err, text)
		}
		all = append(all, object)
	}
	return all
}

const (
	safe   = " examples/braking.onnx examples/brakes_when_close.vnnlib"
	unsafe = " examples/braking.onnx examples/needless_braking.vnnlib"
	shapes = " examples/shapes.onnx --data examples/shapes.csv"
)

func TestCommandsOfTheReadmeAndTheTutorial(t *testing.T) {
	f, count := newFolder(t), 0
	if err := os.Mkdir(filepath.Join(f.path, "out"), 0o777); err != nil {
		t.Fatal(err)
	}
	for _, page := range []string{"README.md", "docs/tutorial.md", "examples/README.md"} {
		for line := range strings.Lines(folder{t, "../.."}.read(page)) {
			if args, ok := strings.CutPrefix(strings.Replace(line, "go run ./cmd/", "", 1), "    holdfast "); ok {
				f.run(0, args)
				count++
			}
		}
	}
	if count < 15 || !strings.Contains(f.read("out/report.html"), "Certified accuracy") {
		t.Errorf("%d commands ran", count)
	}
}

func TestEveryHelpHasAnExample(t *testing.T) {
	for _, c := range commands() {
		if !strings.Contains(c.Example, "holdfast "+c.Name()) {
			t.Error(c.Name())
		}
	}
	if out, _ := newFolder(t).run(0, "__complete verify --engine m"); !strings.Contains(out, "milp") {
		t.Error("completion gives", out)
	}
}

func TestOutputsAndStatuses(t *testing.T) {
	f := newFolder(t)
	if out, errs := f.run(0, "verify"+safe); !strings.HasPrefix(out, "unsat\n") || errs != "" {
		t.Error(out, errs)
	}
	if f.run(3, "verify"+unsafe+" --expect unsat --result r.txt"); !strings.HasPrefix(f.read("r.txt"), "sat\n((X_0 ") {
		t.Error(f.read("r.txt"))
	}
	if j := f.objects("verify" + unsafe)[0]; j["verdict"] != "sat" || j["device"] != "cpu" || j["seconds"] == nil || j["subproblems"] == nil {
		t.Error(j)
	}
	if j := f.objects("verify" + safe + " --timeout 1ns")[0]; j["verdict"] != "timeout" {
		t.Error(j)
	}
	if out, _ := f.run(0, "verify examples/monotone.vnnlib --network near=examples/braking.onnx"); out != "unsat\n" {
		t.Error(out)
	}
	f.run(0, "verify"+safe+" --proof p")
	f.run(1, "check"+unsafe+" p")
	for _, line := range []string{
		"verify", "verify absent.onnx absent.vnnlib", "verify" + safe + " --engine fast", "verify" + safe + " --workers 0",
		"verify" + safe + " --result examples/braking.onnx", "verify" + safe + " --warm examples/braking.onnx", "robust" + shapes,
		"radius" + shapes + " --grid 3:1:1", "global" + safe, "repair" + safe + " --out examples/braking.onnx", "check examples", "nonsense",
	} {
		if out, errs := f.run(2, line); out != "" || strings.Count(errs, "\n") != 1 {
			t.Errorf("%s: %q, %q", line, out, errs)
		}
	}
}

func TestRadiusAlwaysHasBothEnds(t *testing.T) {
	j := newFolder(t).objects("radius" + shapes + " --count 1 --max 0.002")[0]
	if upper, listed := j["upper"]; j["verdict"] != "unsat" || j["index"] != 0.0 || j["lower"] != 0.002 || !listed || upper != nil {
		t.Error(j)
	}
}

func TestCompetitionScript(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs bash")
	}
	f := newFolder(t)
	script, _ := filepath.Abs("../../vnncomp/run_instance.sh")
	for want, files := range map[string][]string{
		"sat\n":   strings.Fields(unsafe),
		"unsat\n": {"[('near', 'examples/braking.onnx')]", "examples/monotone.vnnlib"},
		"error\n": {"absent.onnx", "examples/monotone.vnnlib"},
	} {
		cmd := exec.Command(script, "v1", "any", files[0], files[1], "result", "30.0")
		cmd.Dir, cmd.Env = f.path, append(f.command("").Env, "HOLDFAST="+os.Args[0])
		if err := cmd.Run(); err != nil || !strings.HasPrefix(f.read("result"), want) {
			t.Errorf("%v: %q, %v", files, f.read("result"), err)
		}
	}
}
