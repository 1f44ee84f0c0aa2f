package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/format/source"
)

const (
	// us and them name the tools in the output.
	us, them = "holdfast", "peer"
	// patience is how long after its time limit a process is killed.
	patience = 5 * time.Second
	// lateness is how long after its time limit Holdfast promises to have stopped.
	lateness = 0.2
	// statusRefused is Holdfast's exit status for bad input.
	statusRefused = 2
)

// An outcome is one run of one query.
type outcome struct {
	instance
	tool, verdict        string
	wall, cpu, megabytes float64
	subproblems          int64
	// message is the cause of a failure, or the reason for an unknown.
	message string
	// result is the path of the result file, if one was kept.
	result string
}

func (o outcome) wrong() bool {
	return decided(o.verdict) && o.expected != unknown && o.verdict != o.expected
}

func (o outcome) failed() bool {
	return o.verdict == crashed || o.verdict == refused && o.expected != refused
}

func (in instance) limit() string { return strconv.FormatFloat(in.timeout, 'f', -1, 64) }

// measure runs a command to its end, and returns its output and exit status.
func (o *outcome) measure(ctx context.Context, command []string) (stdout []byte, status int) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(o.timeout*float64(time.Second))+patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	var out, errOut bytes.Buffer
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &out, &errOut, time.Second
	killAsGroup(cmd)
	start := time.Now()
	err := cmd.Run()
	o.wall = time.Since(start).Seconds()
	if err != nil {
		o.message = fmt.Sprintf("%v: %.600s", err, errOut.Bytes())
	}
	if state := cmd.ProcessState; state != nil {
		o.cpu, o.megabytes = (state.UserTime() + state.SystemTime()).Seconds(), float64(peakBytes(state))/1e6
	}
	return out.Bytes(), cmd.ProcessState.ExitCode()
}

func (b *bench) verifyCommand(in instance, extra ...string) []string {
	command := []string{b.holdfast, "verify", in.path(in.network), in.path(in.property), "--timeout", in.limit(), "--json"}
	return slices.Concat(command, extra, strings.Fields(b.args))
}

func (b *bench) runHoldfast(ctx context.Context, in instance, result string) outcome {
	o := outcome{instance: in, tool: us, verdict: crashed}
	command := b.verifyCommand(in)
	if b.replay {
		o.result, command = result, append(command, "--result", result)
	}
	stdout, status := o.measure(ctx, command)
	var answer struct {
		Verdict, Reason string
		Subproblems     int64
	}
	switch {
	case status == statusRefused && strings.Count(o.message, "\n") == 1: // Go's own crashes have this status too
		o.verdict = refused
	case status != 0:
	case json.Unmarshal(stdout, &answer) != nil:
		o.message = fmt.Sprintf("the output is not JSON: %.200s", stdout)
	default:
		o.verdict, o.subproblems, o.message = answer.Verdict, answer.Subproblems, answer.Reason
	}
	return o
}

// checkProof proves a query again with a proof, and has the proof checked.
func (b *bench) checkProof(ctx context.Context, in instance) {
	const slowdown = 10 // of proving and checking, against deciding
	proof := filepath.Join(b.scratch, "proof")
	defer os.Remove(proof)
	o := outcome{instance: in}
	o.timeout *= slowdown
	_, status := o.measure(ctx, b.verifyCommand(o.instance, "--proof", proof, "--expect", unsat))
	if status == 0 {
		_, status = o.measure(ctx, []string{b.holdfast, "check", in.path(in.network), in.path(in.property), proof})
	}
	if status != 0 && ctx.Err() == nil {
		b.fault("NO PROOF", in, o.message)
	}
}

// runPeer runs the other verifier on unpacked copies of the files. Its command is
// split into words before paths are put in, and no shell sees it.
func (b *bench) runPeer(ctx context.Context, in instance) outcome {
	o := outcome{instance: in, tool: them, verdict: crashed}
	result := filepath.Join(b.scratch, "peer-result")
	defer os.Remove(result)
	replacements := []string{"{result}", result, "{timeout}", in.limit()}
	for placeholder, file := range map[string]string{"{network}": in.network, "{property}": in.property} {
		path, err := b.unpacked(in.path(file))
		if err != nil {
			o.message = err.Error()
			return o
		}
		replacements = append(replacements, placeholder, path)
	}
	command := strings.Fields(b.peer)
	for i, word := range command {
		command[i] = strings.NewReplacer(replacements...).Replace(word)
	}
	said, _ := o.measure(ctx, command)
	if written, err := os.ReadFile(result); err == nil {
		said = written
	}
	if o.verdict = verdictIn(said); o.verdict == crashed && o.wall >= in.timeout {
		o.verdict = timeout
	}
	return o
}

func (b *bench) unpacked(path string) (string, error) {
	if !strings.EqualFold(filepath.Ext(path), ".gz") {
		return filepath.Abs(path)
	}
	data, err := source.Read(path)
	if err != nil {
		return "", err
	}
	unpacked := filepath.Join(b.scratch, "peer-"+plainName(path))
	return unpacked, os.WriteFile(unpacked, data, 0o666)
}

// verdictIn returns the first verdict that stands alone on a line.
func verdictIn(text []byte) string {
	for line := range strings.Lines(strings.ToLower(string(text))) {
		switch word := strings.TrimSpace(line); word {
		case sat, "violated":
			return sat
		case unsat, "holds":
			return unsat
		case timeout, "timed-out":
			return timeout
		case unknown, refused:
			return word
		}
	}
	return crashed
}
