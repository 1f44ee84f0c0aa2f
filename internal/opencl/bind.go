//go:build (linux || darwin || windows) && (amd64 || arm64) && !static

package opencl

import (
	"fmt"
	"reflect"

	"github.com/ebitengine/purego"
)

// bind fills cl from the system's library.
func bind(cl *api) error {
	find, err := openLibrary()
	if err != nil {
		return fmt.Errorf("OpenCL is not installed: %w", err)
	}
	for field, value := range reflect.ValueOf(cl).Elem().Fields() {
		address, err := find("cl" + field.Name)
		if err != nil {
			return fmt.Errorf("the OpenCL library is incomplete: %w", err)
		}
		purego.RegisterFunc(value.Addr().Interface(), address)
	}
	return nil
}
