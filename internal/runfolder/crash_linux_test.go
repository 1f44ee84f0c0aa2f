package runfolder

import (
	"bufio"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const childDir = "RUNFOLDER_TEST_DIR"

// TestMain lets the test binary be the run that is killed.
func TestMain(m *testing.M) {
	if dir := os.Getenv(childDir); dir != "" {
		fmt.Fprintln(os.Stderr, commitForever(dir))
		os.Exit(1)
	}
	os.Exit(m.Run())
}

// commitForever prints each index that it has committed, as a command does.
func commitForever(dir string) error {
	fmt.Println("starting")
	w, err := Open(dir, manifest(), nil)
	for i := 0; err == nil; i++ {
		var found bool
		if _, found, err = w.Result(i); found {
			continue
		}
		if err = w.Commit([]Result{{Index: i, Verdict: Sat, Example: &Counterexample{Input: Floats{float64(i)}}}}); err == nil {
			fmt.Println(i)
		}
	}
	return err
}

func TestKillsLoseAndRepeatNothing(t *testing.T) {
	dir, printed := t.TempDir(), map[int]bool{}
	random := rand.New(rand.NewPCG(1, 2))
	for kill := range 100 {
		cmd := exec.CommandContext(t.Context(), os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), childDir+"="+dir), os.Stderr
		out, err := cmd.StdoutPipe()
		must(t, errors.Join(err, cmd.Start()))
		// Every other kill comes while the folder is opened, and the rest among commits.
		for lines, n := bufio.NewScanner(out), 0; lines.Scan(); n++ {
			if n == kill%2 {
				time.Sleep(time.Duration(random.IntN(3000)) * time.Microsecond)
				must(t, cmd.Process.Kill())
			}
			if i, err := strconv.Atoi(lines.Text()); err == nil {
				if printed[i] {
					t.Fatalf("query %d was solved twice", i)
				}
				printed[i] = true
			}
		}
		if _ = cmd.Wait(); cmd.ProcessState.Exited() {
			t.Fatal("the run could not resume")
		}
	}
	record(t, dir)
	run, err := Read(dir)
	must(t, err)
	for i, r := range run.Results {
		example, err := run.Counterexample(r)
		if must(t, err); r.Index != i || example.Input[0] != float64(i) {
			t.Fatalf("result %d is %+v with %+v", i, r, example)
		}
		delete(printed, i)
	}
	lines, rows := strings.Count(content(t, dir, journalFile), "\n"), strings.Count(content(t, dir, tableFile), "\n")-1
	if n := len(run.Results); len(printed) > 0 || n < 50 || lines != n || rows != n {
		t.Errorf("lost %v; %d results in %d lines and %d rows", printed, n, lines, rows)
	}
}

func TestFullDisk(t *testing.T) {
	dir := t.TempDir()
	record(t, dir, Result{Index: 0, Verdict: Unsat})
	w, err := Open(dir, manifest(), nil)
	must(t, err)
	must(t, os.Symlink("/dev/full", filepath.Join(dir, exampleFile(1)+".part")))
	sat := Result{Index: 1, Verdict: Sat, Example: &Counterexample{}}
	err = w.Commit([]Result{sat})
	if !errors.Is(err, syscall.ENOSPC) || strings.Contains(err.Error(), "\n") || !strings.Contains(err.Error(), "resumes") {
		t.Errorf("error %v, want one line about space", err)
	}
	if w.Commit([]Result{{Index: 2, Verdict: Unsat}}) == nil || w.Close() == nil {
		t.Error("the writer went on after a failed write")
	}
	record(t, dir, sat)
	if run, err := Read(dir); err != nil || len(run.Results) != 2 {
		t.Errorf("after the resume: %+v, %v", run, err)
	}
}
