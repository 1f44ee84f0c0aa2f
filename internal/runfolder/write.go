package runfolder

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// A Writer adds to a run folder, which it holds locked. It keeps only the place
// of each result in memory. One goroutine uses it at a time.
type Writer struct {
	dir                  string
	manifest             Manifest
	lock                 *flock.Flock
	journal, table, load *os.File
	end                  int64          // of the journal
	latest               map[int]extent // by index
	clock                float64
	pending              Load // readings that are not yet written
	// fault is the first failed write. After it nothing more is written, since the
	// journal may end in a torn line.
	fault error
}

// Open starts the run m in dir, or resumes it if dir holds an earlier part of it.
// For each earlier result it calls changed, if not nil, which returns "" or says
// how that query is no longer the same. Other questions are a *MismatchError, and
// leave the folder as it was.
func Open(dir string, m Manifest, changed func(Result) string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	w := &Writer{dir: dir, lock: flock.New(filepath.Join(dir, lockFile)), latest: map[int]extent{}}
	locked, err := w.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("%s: cannot lock the run folder: %w", dir, err)
	}
	if !locked {
		return nil, fmt.Errorf("%s: another run is using this folder; wait for it, or name another", dir)
	}
	if err := w.open(m, changed); err != nil {
		_ = w.release()
		return nil, err
	}
	return w, nil
}

func (w *Writer) open(m Manifest, changed func(Result) string) error {
	if err := w.adopt(m); err != nil {
		return err
	}
	change := ""
	var err error
	w.end, err = scanJournal(w.dir, func(r Result, at extent) {
		w.latest[r.Index], w.clock = at, max(w.clock, r.At)
		w.manifest.Total = max(w.manifest.Total, r.Index+1)
		if change == "" && changed != nil {
			change = changed(r)
		}
	})
	if err != nil {
		return err
	}
	if change != "" {
		return &MismatchError{w.dir, change}
	}
	loadEnd, err := scanLoad(w.dir, func(l Load) { w.clock = max(w.clock, l.At) })
	if err != nil {
		return err
	}
	return w.record(w.openFiles(loadEnd))
}

// adopt checks that the folder is new, or holds the same run as m.
func (w *Writer) adopt(m Manifest) error {
	m.Version, m.Created = Version, time.Now().UTC().Truncate(time.Second)
	w.manifest = m
	earlier, err := readManifest(w.dir)
	if errors.Is(err, fs.ErrNotExist) {
		for _, name := range []string{journalFile, tableFile, loadFile, examplesDir, proofsDir} {
			if _, err := os.Lstat(w.path(name)); err == nil {
				return fmt.Errorf("%s: not a run folder, and a run would overwrite its %s; name another folder", w.dir, name)
			}
		}
		return nil
	}
	if err != nil {
		return err
	}
	w.manifest.Created = earlier.Created
	if change := m.Differs(earlier); change != "" {
		return &MismatchError{w.dir, change}
	}
	if was, is := earlier.Shard.String(), m.Shard.String(); was != is {
		return &MismatchError{w.dir, "--shard was " + was + ", and is now " + is}
	}
	return nil
}

// openFiles writes the manifest first: a folder without one holds nothing else.
func (w *Writer) openFiles(loadEnd int64) error {
	err := replaceFile(w.path(manifestFile), func(out io.Writer) error {
		enc := json.NewEncoder(out)
		enc.SetIndent("", "  ")
		return enc.Encode(w.manifest)
	})
	if err != nil {
		return err
	}
	if w.journal, err = openAt(w.path(journalFile), w.end); err != nil {
		return err
	}
	if w.load, err = openAt(w.path(loadFile), loadEnd); err != nil {
		return err
	}
	if err := os.MkdirAll(w.path(examplesDir), 0o777); err != nil {
		return err
	}
	if w.manifest.Settings["proofs"] != "" {
		if err := os.MkdirAll(w.path(proofsDir), 0o777); err != nil {
			return err
		}
	}
	if err := w.rewriteTable(); err != nil {
		return err
	}
	if w.table, err = os.OpenFile(w.path(tableFile), os.O_WRONLY|os.O_APPEND, 0); err != nil {
		return err
	}
	// A killed run may have left results that were written but not yet synced.
	return errors.Join(w.journal.Sync(), syncDir(w.dir), syncDir(filepath.Dir(filepath.Clean(w.dir))))
}

func (w *Writer) path(name string) string { return filepath.Join(w.dir, name) }

// record remembers a failed write, and says what the user can do about it.
func (w *Writer) record(err error) error {
	if err != nil && w.fault == nil {
		w.fault = fmt.Errorf("cannot record the run: %w; the results so far are kept, and the same command resumes it", err)
	}
	return w.fault
}

// Clock returns the seconds for which the run had lasted when it was opened.
func (w *Writer) Clock() float64 { return w.clock }

// Result returns the latest result of a query, without its Example.
func (w *Writer) Result(index int) (r Result, found bool, err error) {
	at, found := w.latest[index]
	if !found {
		return r, false, nil
	}
	line := make([]byte, at.size)
	if _, err = w.journal.ReadAt(line, at.offset); err == nil {
		err = json.Unmarshal(line, &r)
	}
	return r, true, err
}

// Counterexample reads the counterexample of a result whose File is set.
func (w *Writer) Counterexample(result Result) (*Counterexample, error) {
	return readExample(w.dir, result.Index)
}

// Commit returns once the results and their counterexamples are on disk, and sets
// the results' File. The whole group shares one sync of the journal.
func (w *Writer) Commit(results []Result) error {
	if w.fault != nil || len(results) == 0 {
		return w.fault
	}
	return w.record(w.commit(results))
}

func (w *Writer) commit(results []Result) error {
	if err := cmp.Or(w.writeExamples(results), w.syncProofs(results)); err != nil {
		return err
	}
	var lines []byte
	places := make([]extent, len(results))
	for i := range results {
		line, err := json.Marshal(&results[i])
		if err != nil {
			return err
		}
		places[i] = extent{w.end + int64(len(lines)), len(line) + 1}
		lines = append(append(lines, line...), '\n')
	}
	if _, err := w.journal.Write(lines); err != nil {
		return err
	}
	if err := w.journal.Sync(); err != nil {
		return err
	}
	w.end += int64(len(lines))
	for i, at := range places {
		w.latest[results[i].Index] = at
	}
	return w.appendRows(results)
}

// Close sorts the table by index and unlocks the folder.
func (w *Writer) Close() error {
	err := cmp.Or(w.writeLoad(), w.table.Close())
	if w.table = nil; err == nil && w.fault == nil {
		err = w.rewriteTable()
	}
	return w.record(errors.Join(err, w.release()))
}

func (w *Writer) release() error {
	var errs []error
	for _, f := range []*os.File{w.journal, w.table, w.load} {
		if f != nil {
			errs = append(errs, f.Close())
		}
	}
	return errors.Join(append(errs, w.lock.Unlock())...)
}
