//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"holdfast/internal/format/onnxout"
)

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv("HOLDFAST_TEST_PROGRAM") != "" {
		main()
	}
	os.Exit(m.Run())
}

// A site is a server on loopback, with processes of its own around it.
type site struct {
	*testing.T
	dir, address string
	server       *process
}

type process struct {
	*exec.Cmd
	lines *bufio.Scanner
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, dir: t.TempDir(), address: "127.0.0.1:0"}
	if err := os.CopyFS(s.dir, os.DirFS("../../examples")); err != nil {
		t.Fatal(err)
	}
	s.serve()
	return s
}

func (s *site) serve() {
	s.server = s.start("serve --store store --listen " + s.address)
	if !s.server.lines.Scan() {
		s.Fatal("the server did not start")
	}
	s.address = s.server.lines.Text()
}

func (s *site) start(line string) *process {
	cmd := exec.Command(os.Args[0], strings.Fields(line)...)
	cmd.Dir, cmd.Stderr = s.dir, s.Output()
	cmd.Env = append(os.Environ(), "HOLDFAST_TEST_PROGRAM=1", "HOLDFAST_TOKEN=for-tests", "TMPDIR="+s.dir)
	out, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		s.Fatal(line, err)
	}
	p := &process{cmd, bufio.NewScanner(out)}
	p.lines.Buffer(nil, 1<<20)
	s.Cleanup(p.kill)
	return p
}

func (p *process) kill() { _, _ = p.Process.Kill(), p.Wait() }

// worker starts one in a folder of its own, so that it shares no file with the submitter.
func (s *site) worker(flags string) *process {
	away := *s
	away.dir = s.TempDir()
	p := away.start("worker --workers 1 --server " + s.address + " " + flags)
	p.lines.Scan()
	return p
}

type answer struct {
	Index, Parts    int
	Verdict, Reason string
	Lower, Upper    float64
	Accepted        bool
}

// answers reads a run to its end, and calls during after the given number of answers.
func (s *site) answers(p *process, after int, during func()) (all []answer) {
	for p.lines.Scan() {
		var a answer
		if err := json.Unmarshal(p.lines.Bytes(), &a); err != nil {
			s.Fatal(p.lines.Text(), err)
		}
		if all = append(all, a); len(all) == after {
			during()
		}
	}
	slices.SortFunc(all, func(a, b answer) int { return a.Index - b.Index })
	return all
}

func (s *site) local(line string) []answer { return s.answers(s.start(line+" --json"), 0, nil) }

func (s *site) submit(line string) *process { return s.start(line + " --json --server " + s.address) }

func (s *site) same(got, want []answer) {
	s.Helper()
	if len(want) == 0 || !slices.EqualFunc(got, want, func(a, b answer) bool { return a.Index == b.Index && a.Verdict == b.Verdict }) {
		s.Errorf("%d answers, want %d:\n%.600v\n%.600v", len(got), len(want), fmt.Sprint(got), fmt.Sprint(want))
	}
}

func (s *site) write(name, text string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o777); err != nil {
		s.Fatal(err)
	}
}

// long returns a run of 400 queries.
func (s *site) long() string {
	table, _ := os.ReadFile(filepath.Join(s.dir, "shapes.csv"))
	s.write("long.csv", strings.Repeat(string(table), 10))
	return "robust shapes.onnx --data long.csv --label-column 1 --scale 255 --eps 0.06"
}

func TestEachCommandGivesItsLocalAnswers(t *testing.T) {
	s := newSite(t)
	s.worker("")
	s.worker("--mode spo --parts 3")
	s.write("list.csv", "braking.onnx,monotone.vnnlib,60\nabsent,absent,60\nbraking.onnx,needless_braking.vnnlib,60\n")
	for _, line := range []string{
		"verify braking.onnx needless_braking.vnnlib", "verify braking.onnx one_second_gap.vnnlib", "batch list.csv",
		"robust shapes.onnx --data shapes.csv --eps 0.5 --norm 2", "radius shapes.onnx --data shapes.csv --count 4",
	} {
		got, want := s.answers(s.submit(line), 0, nil), s.local(line)
		s.same(got, want)
		for i := range min(len(got), len(want)) {
			if got[i].Lower > want[i].Upper || want[i].Lower > got[i].Upper {
				t.Error(got[i], want[i])
			}
		}
	}
	s.answers(s.submit("robust shapes.onnx --data shapes.csv --eps 0.06 --out run --proofs"), 0, nil)
	if checks := s.local("check run"); len(checks) != 40 || slices.ContainsFunc(checks, func(a answer) bool { return !a.Accepted }) {
		t.Error(checks)
	}
}

func TestKilledWorker(t *testing.T) {
	s := newSite(t)
	first := s.worker("")
	s.same(s.answers(s.submit(s.long()), 20, func() {
		first.kill()
		s.worker("")
	}), s.local(s.long()))
}

func TestFrozenWorkerComesBack(t *testing.T) {
	s := newSite(t)
	first := s.worker("")
	s.same(s.answers(s.submit(s.long()), 20, func() {
		_ = first.Process.Signal(syscall.SIGSTOP)
		time.Sleep(5 * time.Second) // its task is now due to be delivered again
		s.worker("")
		_ = first.Process.Signal(syscall.SIGCONT)
	}), s.local(s.long()))
}

func TestServerRestarts(t *testing.T) {
	s := newSite(t)
	s.worker("")
	s.same(s.answers(s.submit(s.long()), 20, func() {
		s.server.kill()
		s.serve()
	}), s.local(s.long()))
}

func TestKilledSubmitterResumes(t *testing.T) {
	s := newSite(t)
	s.worker("")
	first := s.submit(s.long() + " --out run")
	for range 20 {
		first.lines.Scan()
	}
	first.kill()
	s.same(s.answers(s.submit(s.long()+" --out run"), 0, nil), s.local(s.long()))
}

func TestTaskThatKillsItsWorkersIsAnError(t *testing.T) {
	s := newSite(t)
	s.write("run_instance.sh", "#!/bin/sh\ntouch "+s.dir+"/started\nsleep 3\n")
	answers := make(chan []answer)
	s.write("list.csv", "braking.onnx,brakes_when_close.vnnlib,600\n")
	submitter := s.submit("batch list.csv")
	go func() { answers <- s.answers(submitter, 0, nil) }()
	for worker := s.worker("--verifier " + s.dir); ; {
		select {
		case got := <-answers:
			if len(got) != 1 || got[0].Verdict != "error" || !strings.Contains(got[0].Reason, "vanished") {
				t.Error(got)
			}
			return
		case <-time.After(20 * time.Millisecond):
			if os.Remove(filepath.Join(s.dir, "started")) == nil {
				worker.kill()
				worker = s.worker("--verifier " + s.dir)
			}
		}
	}
}

func TestHardQuerySpreadsAndItsProofsJoin(t *testing.T) {
	s := newSite(t)
	s.worker("")
	s.worker("")
	for _, c := range []struct {
		sizes     []int
		threshold float64
	}{{[]int{30, 90, 1}, -6.1}, {[]int{9, 50, 50, 1}, -2.6}} {
		random, text := rand.New(rand.NewPCG(1, 1)), "(declare-const Y_0 Real)"
		var m onnxout.Model
		x := m.Input("x", 1, c.sizes[0])
		for i, size := range c.sizes[1:] {
			weights := make([]float64, size*(c.sizes[i]+1))
			for k := range weights {
				weights[k] = random.NormFloat64() / math.Sqrt(float64(c.sizes[i]))
			}
			if i > 0 {
				x = m.Node("Relu", nil, x)
			}
			x = m.Dense(x, weights[size:], weights[:size])
		}
		m.Output(x, 1, 1)
		for i := range c.sizes[0] {
			text += fmt.Sprintf("(declare-const X_%d Real) (assert (<= -1 X_%[1]d)) (assert (<= X_%[1]d 1))\n", i)
		}
		s.write("hard.onnx", string(m.Bytes()))
		s.write("hard.vnnlib", fmt.Sprintf("%s (assert (<= Y_0 %v))", text, c.threshold))
		s.write("hard.csv", "hard.onnx,hard.vnnlib,600\n")
		run := fmt.Sprint("run", len(c.sizes))
		got := s.answers(s.submit("batch hard.csv --proofs --out "+run), 0, nil)
		if checks := s.local("check " + run); len(checks) != 1 || !checks[0].Accepted || got[0].Verdict != "unsat" || got[0].Parts < 2 {
			t.Error(c, got, checks)
		}
	}
}
