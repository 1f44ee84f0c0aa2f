package opencl

import (
	"fmt"
	"sync"
	"unsafe"
)

// A handle is any of OpenCL's objects.
type handle = uintptr

// A status is what an OpenCL call returns.
type status int32

// The constants of OpenCL 1.2 that are used here.
const (
	deviceTypeCPU, deviceTypeGPU, deviceTypeAll = 1 << 1, 1 << 2, 0xffffffff

	deviceType, deviceComputeUnits, deviceMaxGroup = 0x1000, 0x1002, 0x1004
	deviceMaxAllocation, deviceMemory, deviceName  = 0x1010, 0x101f, 0x102b
	contextPlatform, programBuildLog               = 0x1084, 0x1183
	kernelMaxGroup                                 = 0x11b0
	profilingStart, profilingEnd                   = 0x1282, 0x1283

	queueProfiling                          = 1 << 1
	memReadWrite, memReadOnly, memCopyInput = 1 << 0, 1 << 2, 1 << 5
	blocking                                = 1
)

// An api is the library's functions. Each field has the name of one, less its "cl".
type api struct {
	GetPlatformIDs          func(room uint32, platforms *handle, count *uint32) status
	GetDeviceIDs            func(platform handle, kind uint64, room uint32, devices *handle, count *uint32) status
	GetDeviceInfo           func(device handle, name uint32, room uintptr, value unsafe.Pointer, size *uintptr) status
	CreateContext           func(properties *uintptr, count uint32, devices *handle, notify, data uintptr, s *status) handle
	CreateProgramWithSource func(context handle, count uint32, texts **byte, lengths *uintptr, s *status) handle
	BuildProgram            func(program handle, count uint32, devices *handle, options string, notify, data uintptr) status
	GetProgramBuildInfo     func(program, device handle, name uint32, room uintptr, value unsafe.Pointer, size *uintptr) status
	CreateKernel            func(program handle, name string, s *status) handle
	GetKernelWorkGroupInfo  func(kernel, device handle, name uint32, room uintptr, value *uintptr, size *uintptr) status
	SetKernelArg            func(kernel handle, index uint32, size uintptr, value unsafe.Pointer) status
	CreateCommandQueue      func(context, device handle, properties uint64, s *status) handle
	CreateBuffer            func(context handle, flags uint64, size uintptr, content unsafe.Pointer, s *status) handle
	EnqueueWriteBuffer      func(queue, buffer handle, wait uint32, offset, size uintptr, from unsafe.Pointer, after uint32, events, event *handle) status
	EnqueueReadBuffer       func(queue, buffer handle, wait uint32, offset, size uintptr, to unsafe.Pointer, after uint32, events, event *handle) status
	EnqueueNDRangeKernel    func(queue, kernel handle, dimensions uint32, offset, global, local *[2]uintptr, after uint32, events, event *handle) status
	GetEventProfilingInfo   func(event handle, name uint32, room uintptr, value *uint64, size *uintptr) status

	Flush, Finish, ReleaseEvent, ReleaseMemObject, ReleaseKernel, ReleaseProgram func(handle) status
}

// library loads OpenCL at its first use.
var library = sync.OnceValues(func() (*api, error) {
	cl := new(api)
	return cl, bind(cl)
})

// check returns nil for success, and otherwise an error that names the action.
func (s status) check(action string) error {
	const allocationFailure, outOfResources, outOfHostMemory, invalidBufferSize = -4, -5, -6, -61
	switch s {
	case 0:
		return nil
	case allocationFailure, outOfResources, outOfHostMemory, invalidBufferSize:
		return fmt.Errorf("there is not enough memory to %s (OpenCL error %d)", action, s)
	}
	return fmt.Errorf("cannot %s (OpenCL error %d)", action, s)
}
