package main

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"os/exec"

	"holdfast/internal/format/source"
)

//go:embed replay.py
var replayScript string

// replayAll has onnxruntime replay the counterexamples to VNN-LIB 1.0 queries on
// ONNX networks, with a reader of properties that shares nothing with ours.
func (b *bench) replayAll(ctx context.Context, runs []outcome) error {
	var replayed []instance
	var jobs [][3]string
	for _, o := range runs {
		if o.verdict == sat && source.Ext(o.network) == ".onnx" && source.Ext(o.property) == ".vnnlib" {
			replayed = append(replayed, o.instance)
			jobs = append(jobs, [3]string{o.path(o.network), o.path(o.property), o.result})
		}
	}
	if len(jobs) == 0 {
		return nil
	}
	input, err := json.Marshal(jobs)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, b.python, "-c", replayScript)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), &stderr
	output, err := cmd.Output()
	var faults []string
	if err == nil {
		err = json.Unmarshal(output, &faults)
	}
	if err != nil {
		return fmt.Errorf("replaying with %s, which needs onnxruntime and numpy: %w\n%s", b.python, err, stderr.Bytes())
	}
	good := 0
	for i, fault := range faults {
		if fault == "" {
			good++
		} else {
			b.fault("NO REPLAY", replayed[i], fault)
		}
	}
	fmt.Fprintf(b.out, "  %d/%d counterexamples replay in onnxruntime\n", good, len(jobs))
	return nil
}
