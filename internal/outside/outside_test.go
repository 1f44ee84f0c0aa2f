//go:build unix

package outside

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"
)

const childScript = "OUTSIDE_TEST_SCRIPT"

// TestMain lets the test binary be the supervisor that is killed.
func TestMain(m *testing.M) {
	if script := os.Getenv(childScript); script != "" {
		_, _ = (&Verifier{Script: script}).Run(context.Background(), instance())
		os.Exit(1)
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func instance() Instance {
	return Instance{Network: "net.onnx", Inputs: 2, Timeout: 1500 * time.Millisecond, Property: func(w io.Writer) error {
		_, err := io.WriteString(w, "unsat")
		return err
	}}
}

func verifier(t *testing.T, prepare bool, run string) *Verifier {
	t.Helper()
	dir := t.TempDir()
	for name, body := range map[string]string{runScript: run, prepareScript: "echo unknown > prepared"} {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+body+"\n"), 0o700))
	}
	v, err := Open(dir, "acasxu", prepare)
	must(t, err)
	return v
}

func TestAnswers(t *testing.T) {
	for _, c := range []struct {
		script  string
		prepare bool
		want    Answer
		fault   string
	}{
		{script: `[ "$1 $2 ${3##/*/} $6" = "v1 acasxu net.onnx 2" ] && cp "$4" "$5"`, want: Answer{Claim: Unsat}},
		{script: `printf holds > "$5"`, want: Answer{Claim: Unsat}},
		{script: `printf 'sat\r\n((X_1 -2e-1)\r\n(X_0  1)\r\n(Y_0 3))' > "$5"`, want: Answer{Sat, []float64{1, -0.2}}},
		{script: `echo violated > "$5"`, want: Answer{Claim: Sat}},
		{script: `echo timeout > "$5"`, want: Answer{Claim: Timeout}},
		{script: `cp prepared "$5"`, prepare: true, want: Answer{Claim: Unknown}},
		{script: `cp prepared "$5"`, fault: "--prepare runs it"},
		{script: `echo unsat > "$5"; echo no licence; exit 3`, fault: `exit status 3; it last printed "no licence"`},
		{script: `echo unsat > "$5"; kill -KILL $$`, fault: "killed"},
		{script: `true`, fault: "wrote no result file"},
		{script: `: > "$5"`, fault: `answered ""`},
		{script: `echo error > "$5"`, fault: `answered "error"`},
		{script: `printf 'sat\n((X_0 1))' > "$5"`, fault: "without X_1"},
		{script: `printf 'sat\n((X_0 1) (X_2 1))' > "$5"`, fault: `"X_2 1"`},
	} {
		got, err := verifier(t, c.prepare, c.script).Run(t.Context(), instance())
		if c.fault == "" && (err != nil || !reflect.DeepEqual(got, c.want)) || c.fault != "" && (err == nil || !strings.Contains(err.Error(), c.fault)) {
			t.Errorf("%s: %+v, %v; want %+v, %q", c.script, got, err, c.want, c.fault)
		}
	}
}

func TestOpenNamesTheFault(t *testing.T) {
	dir := t.TempDir()
	if _, err := Open(dir, "", false); err == nil || !strings.Contains(err.Error(), "no such script") {
		t.Errorf("empty folder: %v", err)
	}
	must(t, os.WriteFile(filepath.Join(dir, runScript), nil, 0o600))
	if _, err := Open(dir, "", false); err == nil || !strings.Contains(err.Error(), "chmod") {
		t.Errorf("plain file: %v", err)
	}
}

// holdOpen returns a verifier whose processes all inherit one end of a named pipe. The
// function that it returns waits until the script has started; reading from its result
// then ends only when the last of those processes has.
func holdOpen(t *testing.T, body string) (*Verifier, func() *os.File) {
	t.Helper()
	pipe := filepath.Join(t.TempDir(), "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	return verifier(t, false, "exec 3> '"+pipe+"'\n"+body), func() *os.File {
		f, err := os.Open(pipe)
		must(t, err)
		_, err = f.Read(make([]byte, 1))
		must(t, err)
		return f
	}
}

func awaitEnd(t *testing.T, pipe *os.File) {
	t.Helper()
	ended := make(chan error, 1)
	go func() { _, _ = io.Copy(io.Discard, pipe); ended <- pipe.Close() }()
	select {
	case <-ended:
	case <-time.After(20 * time.Second):
		t.Error("a process of the verifier is still alive")
	}
}

// scripts start processes in the script's group and, where timeout exists, in another.
func scripts() []string {
	all := []string{"sleep 40 & echo >&3; sleep 40"}
	if _, err := exec.LookPath("timeout"); err == nil {
		all = append(all, "timeout 40 sh -c 'echo >&3; sleep 40'; true")
	}
	return all
}

func TestStopKillsEveryProcess(t *testing.T) {
	for _, body := range scripts() {
		v, started := holdOpen(t, body)
		ctx, stop := context.WithCancel(t.Context())
		in, answered := instance(), make(chan Answer)
		in.Meter = new(Meter)
		go func() {
			answer, _ := v.Run(ctx, in)
			answered <- answer
		}()
		pipe := started()
		for bytes := int64(0); bytes == 0; bytes, _ = in.Meter.Read() {
			time.Sleep(10 * time.Millisecond)
		}
		stop()
		if answer := <-answered; answer.Claim != Timeout {
			t.Errorf("%s: answer %+v", body, answer)
		}
		awaitEnd(t, pipe)
	}
}

func TestVerifierDiesWithItsSupervisor(t *testing.T) {
	v, started := holdOpen(t, scripts()[0])
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), childScript+"="+v.Script, "TMPDIR="+t.TempDir())
	must(t, cmd.Start())
	pipe := started()
	must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	awaitEnd(t, pipe)
}
