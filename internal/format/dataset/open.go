package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"

	"holdfast/internal/format/source"
)

// Open reads the data set at path. "FILE.npz:NAME" picks an array of an archive.
func Open(path string, opts Options) (*Set, error) {
	s, err := newSet(opts)
	if err != nil {
		return nil, err
	}
	if info, statErr := os.Stat(path); statErr == nil && info.IsDir() {
		err = s.openFolder(path)
	} else {
		err = s.openFiles(path)
	}
	if err == nil {
		err = s.finish()
	}
	if err != nil {
		return nil, source.Wrap(path, err)
	}
	return s, nil
}

func newSet(opts Options) (*Set, error) {
	shape := make([]int, len(opts.Input))
	for i, d := range opts.Input {
		shape[i] = max(d, 1)
	}
	opts.Input = shape
	opts.Order, opts.NetworkOrder = strings.ToLower(opts.Order), strings.ToLower(opts.NetworkOrder)
	for _, o := range [][2]string{{"--order", opts.Order}, {"--network-order", opts.NetworkOrder}} {
		if o[1] != "" && o[1] != planar && o[1] != interleaved {
			return nil, fmt.Errorf("%s is %q, but must be chw or hwc", o[0], o[1])
		}
	}
	if opts.Labels != "" && opts.LabelColumn != "" && opts.LabelColumn != none {
		return nil, errors.New("--labels and --label-column both say where the labels are; give one of them")
	}
	s := &Set{opts: opts, Features: product(shape)}
	if s.Features > MaxFeatures {
		return nil, fmt.Errorf("the network has %d inputs, and the limit for a data set is %d", s.Features, MaxFeatures)
	}
	return s, s.parseScale()
}

func (s *Set) note(format string, args ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, args...))
}

// load returns a file's content, and the array that "FILE.npz:NAME" picks.
func load(path string) (data []byte, member string, err error) {
	if i := strings.LastIndex(strings.ToLower(path), ".npz:"); i >= 0 {
		if _, err := os.Stat(path); err != nil {
			path, member = path[:i+len(".npz")], path[i+len(".npz:"):]
		}
	}
	data, err = source.Read(path)
	return data, member, err
}

func (s *Set) openFiles(path string) error {
	data, member, err := load(path)
	if err != nil {
		return err
	}
	if err := s.readSamples(path, member, data); err != nil || s.opts.Labels == "" {
		return err
	}
	if data, member, err = load(s.opts.Labels); err != nil {
		return err
	}
	s.truth, err = s.readTruth(s.opts.Labels, member, data)
	return source.Wrap(s.opts.Labels, err)
}

// A format is known by a file's content, never by its name.
type format int

const (
	formatTable format = iota
	formatIDX
	formatNPY
	formatNPZ
	formatCIFAR
)

func formatOf(data []byte) format {
	switch {
	case bytes.HasPrefix(data, []byte(npyMagic)):
		return formatNPY
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return formatNPZ
	case looksIDX(data):
		// CIFAR records have no header, so they may start as IDX does.
		if _, err := parseIDX(data); err == nil || cifarLabelBytes(data) == 0 {
			return formatIDX
		}
		return formatCIFAR
	case cifarLabelBytes(data) > 0:
		return formatCIFAR
	}
	return formatTable
}

func (s *Set) readSamples(path, member string, data []byte) error {
	kind := formatOf(data)
	if c := s.opts.LabelColumn; kind != formatTable && c != "" && c != none {
		return errors.New("--label-column is for CSV files; for this one use --labels")
	}
	switch kind {
	case formatTable:
		return s.readTable(path, data)
	case formatCIFAR:
		s.samples, s.truth = readCIFAR(path, data, s.opts.Classes)
		return nil
	case formatNPZ:
		return s.readArchive(path, member, data)
	}
	a, err := parseArray(kind, data)
	if err == nil {
		s.samples = a.records(path, s.Features)
	}
	return err
}

func (s *Set) readTruth(path, member string, data []byte) (*part, error) {
	var a *array
	var err error
	switch kind := formatOf(data); kind {
	case formatTable:
		return s.readTruthTable(path, data)
	case formatCIFAR:
		_, labels := readCIFAR(path, data, s.opts.Classes)
		return labels, nil
	case formatNPZ:
		a, err = archivedTruth(member, data)
	default:
		a, err = parseArray(kind, data)
	}
	if err != nil {
		return nil, err
	}
	return a.truth(path, s.samples.n), nil
}

func parseArray(kind format, data []byte) (*array, error) {
	if kind == formatIDX {
		return parseIDX(data)
	}
	return parseNPY(data)
}

// finish fits what was read to the network.
func (s *Set) finish() error {
	s.Len, s.FeatureNames = s.samples.n, s.samples.columns
	if s.Len == 0 {
		return errors.New("there are no samples")
	}
	if size := s.samples.size(); size != s.Features {
		hint := ""
		if size == 1 {
			hint = "; a file of labels goes with --labels"
		}
		return fmt.Errorf("a sample has %d values (%s), but the network has %d inputs (%s)%s",
			size, shapeText(s.samples.shape), s.Features, shapeText(s.opts.Input), hint)
	}
	if err := s.fitLayout(); err != nil {
		return err
	}
	if err := s.fitScale(); err != nil {
		return err
	}
	if s.opts.LabelColumn == none && s.opts.Labels == "" {
		s.truth = nil
	}
	if s.truth == nil {
		return nil
	}
	s.Labelled, s.ClassNames = true, s.truth.words
	return source.Wrap(s.truth.path, s.checkTruth())
}
