package proof

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// An Output is a proof on its way to a file, which it replaces only once it is whole.
type Output struct {
	*Writer
	file *os.File
	// target is empty if file is a device or a pipe, which is written directly.
	target string
}

// Create starts a proof that is to be the file at path.
func Create(path string, head Head) (*Output, error) {
	o := &Output{target: path}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		o.target = resolved
	}
	info, err := os.Stat(path)
	if err == nil && !info.Mode().IsRegular() {
		o.target = ""
		o.file, err = os.OpenFile(path, os.O_WRONLY, 0)
	} else {
		temporary := filepath.Join(filepath.Dir(o.target), fmt.Sprintf(".proof-%x.tmp", rand.Uint64()))
		o.file, err = os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if err != nil {
		return nil, err
	}
	o.Writer = NewWriter(o.file, head)
	return o, nil
}

// Commit ends the proof and puts it in place. After an error, an earlier file of
// that name is as it was.
func (o *Output) Commit(end End) error {
	err := cmp.Or(o.Close(end), o.file.Close())
	if err == nil && o.target != "" {
		err = os.Rename(o.file.Name(), o.target)
	}
	if err != nil {
		o.Discard()
	}
	return err
}

// Discard gives the proof up, in place of Commit.
func (o *Output) Discard() {
	_ = o.file.Close()
	if o.target != "" {
		_ = os.Remove(o.file.Name())
	}
}
