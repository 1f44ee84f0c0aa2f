package holdfast

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"holdfast/internal/kernel"
	"holdfast/internal/opencl"
	"holdfast/internal/search"
)

// A Device is something that can run the search.
type Device struct {
	// Name is what Options.Device calls it, and Model what its maker does.
	Name  string `json:"name"`
	Model string `json:"model"`
	// Kind is "cpu", "gpu" or "accelerator".
	Kind string `json:"kind"`
	// Memory is in bytes, and zero for the CPU itself.
	Memory int64 `json:"memory,omitempty"`
}

const cpu = "cpu"

// Devices lists the CPU, and then the devices of OpenCL, if that is installed.
func Devices() []Device {
	all := []Device{{Name: cpu, Model: kernel.Name(), Kind: cpu}}
	found, _ := opencl.Devices() // a machine need not have any
	for _, d := range found {
		all = append(all, Device{d.Name(), d.Model, d.Kind, d.Memory})
	}
	return all
}

const (
	// gpuPaysOff lets "auto" take a GPU. It stays false until one has been measured to beat
	// the CPU; docs/gpu.md says how.
	gpuPaysOff = false
	// hardQuery is the work, about four seconds of one core, that repays starting a GPU.
	hardQuery = 4_000_000_000
)

// offload returns the device's part in one query, or nil if it has none.
func (o *Options) offload() (*search.Offload, error) {
	family, number, numbered := strings.Cut(cmp.Or(o.Device, "auto"), ":")
	index, err := strconv.ParseUint(number, 10, 16)
	switch {
	case !numbered && (family == cpu || family == "auto" && !gpuPaysOff):
		return nil, nil
	case !numbered && family == "auto":
		return &search.Offload{Open: firstGPU, After: hardQuery}, nil
	case family != "opencl" || numbered && err != nil:
		return nil, fmt.Errorf("no device is called %q; give auto, cpu, opencl or opencl:N", o.Device)
	case o.Cluster != nil:
		return nil, errors.New("with --server, --device is the workers' own: give it to holdfast worker")
	}
	all, err := opencl.Devices()
	if err == nil && int(index) >= len(all) {
		err = fmt.Errorf("the last one is %s; `holdfast inspect` lists them", all[len(all)-1].Name())
	}
	if err != nil {
		return nil, fmt.Errorf("the device %s is not found: %w", o.Device, err)
	}
	d := kernel.Device(all[index])
	if !numbered {
		d = cmp.Or(firstGPU(), d)
	}
	return &search.Offload{Open: func() kernel.Device { return d }}, nil
}

var firstGPU = sync.OnceValue(func() kernel.Device {
	all, _ := opencl.Devices()
	if i := slices.IndexFunc(all, func(d *opencl.Device) bool { return d.Kind == "gpu" }); i >= 0 {
		return all[i]
	}
	return nil
})

// noteDevice records what ran the search.
func (r *Result) noteDevice(u search.Use) {
	if r.Device = cmp.Or(u.Name, cpu); u.Fault != nil {
		r.Warnings = append(r.Warnings, u.Fault.Error())
	}
}
