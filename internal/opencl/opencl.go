// Package opencl is a kernel.Device on OpenCL 1.2. The library is loaded at run time, and
// only once a device is asked for, so a machine without it loses nothing.
package opencl

import (
	"bytes"
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"holdfast/internal/kernel"
)

//go:embed kernels.cl
var source string

// A Device is one of the machine's OpenCL devices. It lasts as long as the process.
type Device struct {
	// Index is its place in the list of Devices, and Model the name that its driver gives.
	Index int
	Model string
	// Kind is "gpu", "cpu" or "accelerator".
	Kind   string
	Units  int
	Memory int64

	cl           *api
	platform, id handle
	// largest is the largest buffer, and slices the threads that each lane of a job has.
	largest int64
	slices  int
	// compile makes the context and the program.
	compile          func() error
	context, program handle

	mu   sync.Mutex
	idle []*queue
}

// Devices lists the devices of all platforms. If there is none, the error says why.
func Devices() ([]*Device, error) { return devices() }

var devices = sync.OnceValues(func() (all []*Device, err error) {
	cl, err := library()
	if err != nil {
		return nil, err
	}
	// A call that fails leaves its count at zero, which is how a loader says "none".
	var platforms, ids [64]handle
	var platformCount uint32
	cl.GetPlatformIDs(uint32(len(platforms)), &platforms[0], &platformCount)
	for _, platform := range platforms[:min(int(platformCount), len(platforms))] {
		var count uint32
		cl.GetDeviceIDs(platform, deviceTypeAll, uint32(len(ids)), &ids[0], &count)
		for _, id := range ids[:min(int(count), len(ids))] {
			all = append(all, describe(cl, platform, id, len(all)))
		}
	}
	if len(all) == 0 {
		return nil, errors.New("OpenCL finds no device; install the driver of one")
	}
	return all, nil
})

func describe(cl *api, platform, id handle, index int) *Device {
	d := &Device{Index: index, Kind: "accelerator", cl: cl, platform: platform, id: id}
	name := info[[256]byte](d, deviceName)
	d.Model, d.Units = text(name[:]), int(info[uint32](d, deviceComputeUnits))
	d.Memory, d.largest = info[int64](d, deviceMemory), info[int64](d, deviceMaxAllocation)
	if kind := info[uint64](d, deviceType); kind&deviceTypeCPU != 0 {
		d.Kind = "cpu"
	} else if kind&deviceTypeGPU != 0 {
		d.Kind = "gpu"
	}
	d.compile = sync.OnceValue(d.start)
	return d
}

func info[T any](d *Device, name uint32) (value T) {
	d.cl.GetDeviceInfo(d.id, name, unsafe.Sizeof(value), unsafe.Pointer(&value), nil)
	return value
}

func text(c []byte) string {
	c, _, _ = bytes.Cut(c, []byte{0})
	return strings.Join(strings.Fields(string(c)), " ")
}

// Name returns what --device calls the device.
func (d *Device) Name() string { return fmt.Sprint("opencl:", d.Index) }

func (d *Device) start() error {
	var s status
	properties := [...]uintptr{contextPlatform, d.platform, 0}
	if d.context = d.cl.CreateContext(&properties[0], 1, &d.id, 0, 0, &s); s != 0 {
		return s.check("open the device")
	}
	// More threads on a job end it sooner, but not every device has the registers for them.
	// A processor runs them one after another.
	if d.Kind != "cpu" && info[uintptr](d, deviceMaxGroup) >= 2*kernel.PanelRows*kernel.Lanes && d.build(2*kernel.PanelRows) == nil {
		return nil
	}
	return d.build(kernel.PanelRows)
}

// kernelNames are the entry points, for ascents and for descents.
var kernelNames = [...]string{"ascend", "descend"}

// build compiles the kernels for that many threads in each lane.
func (d *Device) build(slices int) (err error) {
	var s status
	code := []byte(source + "\x00")
	start := &code[0]
	program := d.cl.CreateProgramWithSource(d.context, 1, &start, nil, &s)
	if s != 0 {
		return s.check("read the kernels")
	}
	defer func() {
		if err != nil {
			d.cl.ReleaseProgram(program)
		}
	}()
	options := fmt.Sprintf("-cl-mad-enable -cl-denorms-are-zero -D LANES=%d -D ROWS=%d -D SLICES=%d "+
		"-D MOMENT_DECAY=%ef -D SQUARE_DECAY=%ef -D SQUARE_FLOOR=%ef -D LOWER_LINE_SHARE=%ef",
		kernel.Lanes, kernel.PanelRows, slices, kernel.MomentDecay, kernel.SquareDecay, kernel.SquareFloor, kernel.LowerLineShare)
	if s = d.cl.BuildProgram(program, 1, &d.id, options, 0, 0); s != 0 {
		log := make([]byte, 1<<16)
		d.cl.GetProgramBuildInfo(program, d.id, programBuildLog, uintptr(len(log)), unsafe.Pointer(&log[0]), nil)
		return fmt.Errorf("%w: %.500s", s.check("compile the kernels"), text(log))
	}
	for _, name := range kernelNames {
		var threads uintptr
		k := d.cl.CreateKernel(program, name, &s)
		if s == 0 {
			s = cmp.Or(d.cl.GetKernelWorkGroupInfo(k, d.id, kernelMaxGroup, unsafe.Sizeof(threads), &threads, nil), d.cl.ReleaseKernel(k))
		}
		if s != 0 {
			return s.check("load the kernels")
		}
		if int(threads) < slices*kernel.Lanes {
			return fmt.Errorf("it runs %d threads in a group, and %d are needed", threads, slices*kernel.Lanes)
		}
	}
	d.program, d.slices = program, slices
	return nil
}
