package outside

import (
	"errors"
	"os/exec"
)

var errUnsupported = errors.New("outside verifiers are shell scripts, which Windows cannot run; use holdfast under WSL")

func supervise(*exec.Cmd, *Meter) error { return errUnsupported }
