//go:build !(linux || darwin || windows) || !(amd64 || arm64) || static

package opencl

import "errors"

func bind(*api) error { return errors.New("this build of Holdfast cannot load OpenCL") }
