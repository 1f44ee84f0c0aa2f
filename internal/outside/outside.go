// Package outside runs another verifier through the script interface of the
// neural-network verification competition (VNN-COMP):
//
//	prepare_instance.sh v1 CATEGORY ONNX VNNLIB
//	run_instance.sh     v1 CATEGORY ONNX VNNLIB RESULTS_FILE TIMEOUT
//
// It reports what the verifier claims. Replaying a counterexample is up to the caller.
package outside

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"holdfast/internal/format/source"
)

const (
	runScript     = "run_instance.sh"
	prepareScript = "prepare_instance.sh"
	// noTimeout stands in for a missing time-out, since the interface needs one.
	noTimeout = 7 * 24 * time.Hour
)

// A Verifier is a tool's scripts. It may run several instances at once.
type Verifier struct {
	// Script is the absolute path of the run script.
	Script   string
	prepare  string
	category string
	prepares bool
}

// Open finds a verifier. The path names its run script, or the folder that holds
// run_instance.sh. Its prepare_instance.sh is run only if prepare is set: those of
// several well-known tools kill every Python process of the user.
func Open(path, category string, prepare bool) (*Verifier, error) {
	if errUnsupported != nil {
		return nil, errUnsupported
	}
	script, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(script); err == nil && info.IsDir() {
		script = filepath.Join(script, runScript)
	}
	v := &Verifier{script, filepath.Join(filepath.Dir(script), prepareScript), cmp.Or(category, "holdfast"), prepare}
	if err = executable(v.Script); err == nil && prepare {
		err = executable(v.prepare)
	}
	return v, err
}

func executable(path string) error {
	_, err := exec.LookPath(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return fmt.Errorf("%s: no such script; name a verifier's %s, or its folder", path, runScript)
	case err != nil:
		return fmt.Errorf("%s: not executable; try chmod +x", path)
	}
	return nil
}

// An Instance is one question for a verifier.
type Instance struct {
	// Network is the path of an ONNX file, which may be gzipped.
	Network string
	// Property writes the VNN-LIB file.
	Property func(io.Writer) error
	// Inputs is the number of the network's inputs.
	Inputs  int
	Timeout time.Duration
	// Meter, if not nil, is kept up to date while the verifier runs.
	Meter *Meter
}

// Run asks the verifier, in a temporary folder. When it returns, or ctx ends, every
// process that the scripts started is killed. A crash or a missing answer is an error.
func (v *Verifier) Run(ctx context.Context, in Instance) (Answer, error) {
	network, err := filepath.Abs(in.Network)
	if err != nil {
		return Answer{}, err
	}
	dir, err := os.MkdirTemp("", "holdfast-")
	if err != nil {
		return Answer{}, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	property, result := filepath.Join(dir, "property.vnnlib"), filepath.Join(dir, "result.txt")
	if err := writeFile(property, in.Property); err != nil {
		return Answer{}, err
	}
	if plain, packed := strings.CutSuffix(filepath.Base(network), ".gz"); packed {
		network = filepath.Join(dir, strings.TrimSuffix(plain, ".onnx")+".onnx")
		if err := writeFile(network, Unpacked(in.Network)); err != nil {
			return Answer{}, err
		}
	}
	if v.prepares {
		err = call(ctx, dir, in.Meter, v.prepare, "v1", v.category, network, property)
	}
	if err == nil {
		seconds := strconv.Itoa(int(math.Ceil(cmp.Or(in.Timeout, noTimeout).Seconds())))
		err = v.hint(call(ctx, dir, in.Meter, v.Script, "v1", v.category, network, property, result, seconds))
	}
	switch {
	case ctx.Err() != nil:
		return Answer{Claim: Timeout}, nil
	case err != nil:
		return Answer{}, err
	}
	answer, err := readAnswer(result, in.Inputs)
	if err != nil {
		err = v.hint(fmt.Errorf("%s %w%s", filepath.Base(v.Script), err, lastWords(dir)))
	}
	return answer, err
}

func (v *Verifier) hint(err error) error {
	if err != nil && !v.prepares && executable(v.prepare) == nil {
		return fmt.Errorf("%w (%s was not run; --prepare runs it)", err, prepareScript)
	}
	return err
}

// Unpacked returns a function that writes the content of a file that may be gzipped.
func Unpacked(path string) func(io.Writer) error {
	return func(to io.Writer) error {
		from, err := source.Open(path)
		if err != nil {
			return err
		}
		_, err = io.Copy(to, from)
		return cmp.Or(err, from.Close())
	}
}

func writeFile(path string, write func(io.Writer) error) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return cmp.Or(write(f), f.Close())
}

const logFile = "output.log"

// call runs a script to its end. Its output goes to a file and not a pipe, which a
// process that it leaves behind could hold open.
func call(ctx context.Context, dir string, meter *Meter, script string, args ...string) error {
	log, err := os.Create(filepath.Join(dir, logFile))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	cmd := exec.CommandContext(ctx, script, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, log, log
	if err := supervise(cmd, meter); err != nil {
		return fmt.Errorf("%s failed: %w%s", filepath.Base(script), err, lastWords(dir))
	}
	return nil
}

// lastWords returns the last line that a script printed, for an error message.
func lastWords(dir string) string {
	const most = 300
	log, err := os.Open(filepath.Join(dir, logFile))
	if err != nil {
		return ""
	}
	defer func() { _ = log.Close() }()
	_, _ = log.Seek(-most, io.SeekEnd) // fails if the log is shorter, which is then read whole
	tail, _ := io.ReadAll(io.LimitReader(log, most))
	text := strings.TrimSpace(string(tail))
	if text == "" {
		return ""
	}
	return fmt.Sprintf("; it last printed %q", text[strings.LastIndexByte(text, '\n')+1:])
}
