package runfolder

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// A Run is the content of a folder.
type Run struct {
	Dir      string
	Manifest Manifest
	// Results holds the latest result of each settled query, by rising index.
	Results []Result
	Load    []Load
}

// Read reads a folder, which a run may still be writing to.
func Read(dir string) (*Run, error) {
	m, err := readManifest(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: not a run folder: it has no %s", dir, manifestFile)
	}
	if err != nil {
		return nil, err
	}
	run := &Run{Dir: dir, Manifest: m}
	latest := map[int]Result{}
	if _, err := scanJournal(dir, func(r Result, _ extent) { latest[r.Index] = r }); err != nil {
		return nil, err
	}
	run.Results = slices.SortedFunc(maps.Values(latest), func(a, b Result) int { return cmp.Compare(a.Index, b.Index) })
	if _, err := scanLoad(dir, func(l Load) { run.Load = append(run.Load, l) }); err != nil {
		return nil, err
	}
	return run, nil
}

// Counterexample reads the counterexample of a result whose File is set.
func (r *Run) Counterexample(result Result) (*Counterexample, error) {
	return readExample(r.Dir, result.Index)
}

// ProofFile returns the place of a query's proof within a folder.
func ProofFile(index int) string { return fmt.Sprintf("%s/%d.proof", proofsDir, index) }

func exampleFile(index int) string { return fmt.Sprintf("%s/%d.json", examplesDir, index) }

func readExample(dir string, index int) (*Counterexample, error) {
	c := new(Counterexample)
	if err := readJSON(filepath.Join(dir, exampleFile(index)), c); err != nil {
		return nil, err
	}
	return c, nil
}

func readManifest(dir string) (Manifest, error) {
	var m Manifest
	path := filepath.Join(dir, manifestFile)
	err := readJSON(path, &m)
	switch {
	case m.Version > Version:
		return m, fmt.Errorf("%s: format %d is newer than this release reads (%d); upgrade holdfast", path, m.Version, Version)
	case err == nil && m.Version < 1:
		return m, fmt.Errorf("%s: not the manifest of a run: it has no version", path)
	}
	return m, err
}

func readJSON(path string, v any) error {
	b, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(b, v); err != nil {
		return fmt.Errorf("%s: damaged: %w", path, err)
	}
	return nil
}

// An extent is the place of a line in a file.
type extent struct {
	offset int64
	size   int
}

var verdicts = []string{Unsat, Sat, Timeout, Unknown, Error, Misclassified}

// scanJournal visits the results in the order in which they were written, and
// returns the length of the journal without the torn end that a crash may leave.
func scanJournal(dir string, visit func(Result, extent)) (int64, error) {
	path := filepath.Join(dir, journalFile)
	return scanLines(path, func(number int, line []byte, at extent) error {
		r := Result{Index: -1}
		if json.Unmarshal(line, &r) != nil || r.Index < 0 || !slices.Contains(verdicts, r.Verdict) {
			return fmt.Errorf("%s:%d: damaged result; delete the line to have its query solved again", path, number)
		}
		visit(r, at)
		return nil
	})
}

// scanLoad passes over damaged readings: they are never synced, and no result
// depends on them.
func scanLoad(dir string, visit func(Load)) (int64, error) {
	return scanLines(filepath.Join(dir, loadFile), func(_ int, line []byte, _ extent) error {
		var l Load
		if json.Unmarshal(line, &l) == nil {
			visit(l)
		}
		return nil
	})
}

// scanLines visits the complete lines of a file, which need not exist, and
// returns their total length.
func scanLines(path string, visit func(number int, line []byte, at extent) error) (int64, error) {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	in := bufio.NewReader(f)
	var offset int64
	for number := 1; ; number++ {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return offset, nil
		}
		if err == nil {
			err = visit(number, line, extent{offset, len(line)})
		}
		if err != nil {
			return 0, err
		}
		offset += int64(len(line))
	}
}
