package runfolder

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"syscall"
)

// syncsAtOnce is how many counterexamples are synced side by side, which lets
// the file system serve them with one commit of its own journal.
const syncsAtOnce = 8

// writeExamples puts the results' counterexamples on disk.
func (w *Writer) writeExamples(results []Result) error {
	var (
		wg    sync.WaitGroup
		turns = make(chan struct{}, syncsAtOnce)
		errs  = make([]error, len(results))
		wrote = false
	)
	for i := range results {
		r := &results[i]
		if r.Example == nil {
			continue
		}
		r.File, wrote = exampleFile(r.Index), true
		turns <- struct{}{}
		wg.Go(func() {
			errs[i] = replaceFile(w.path(r.File), func(out io.Writer) error { return json.NewEncoder(out).Encode(r.Example) })
			<-turns
		})
	}
	wg.Wait()
	if err := cmp.Or(errs...); err != nil || !wrote {
		return err
	}
	return syncDir(w.path(examplesDir))
}

func (w *Writer) syncProofs(results []Result) error {
	synced := false
	for i := range results {
		if results[i].Proof == "" {
			continue
		}
		f, err := os.OpenFile(w.path(results[i].Proof), os.O_WRONLY, 0)
		if err == nil {
			err = cmp.Or(f.Sync(), f.Close())
		}
		if synced = true; err != nil {
			return err
		}
	}
	if !synced {
		return nil
	}
	return syncDir(w.path(proofsDir))
}

// replaceFile writes a file whole or not at all. The temporary name is fixed, so
// that a resumed run overwrites what a kill left behind; the lock makes that safe.
func replaceFile(path string, write func(io.Writer) error) error {
	temporary := path + ".part"
	f, err := os.Create(temporary)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(f)
	if err = cmp.Or(write(out), out.Flush(), f.Sync(), f.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// openAt opens a log, cuts it to size bytes, and moves to its end.
func openAt(path string, size int64) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return nil, err
	}
	_, err = f.Seek(size, io.SeekStart)
	if err = cmp.Or(err, f.Truncate(size)); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// syncDir makes a folder's new names durable, where the system has a way to.
func syncDir(path string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := os.Open(path)
	if err == nil {
		err = cmp.Or(dir.Sync(), dir.Close())
	}
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrPermission) {
		return nil
	}
	return err
}
