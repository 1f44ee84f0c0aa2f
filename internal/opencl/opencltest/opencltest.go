// Package opencltest finds a device for tests.
package opencltest

import (
	"os"
	"testing"

	"holdfast/internal/opencl"
)

// Devices returns the machine's devices. With none it skips the test, or fails it if
// HOLDFAST_NEED_OPENCL is set.
func Devices(t testing.TB) []*opencl.Device {
	t.Helper()
	all, err := opencl.Devices()
	if err != nil && os.Getenv("HOLDFAST_NEED_OPENCL") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return all
}
