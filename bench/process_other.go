//go:build !unix

package main

import (
	"os"
	"os/exec"
)

// killAsGroup leaves the default, which kills the process alone.
func killAsGroup(*exec.Cmd) {}

// peakBytes returns zero, as the system does not say.
func peakBytes(*os.ProcessState) int64 { return 0 }
