package dataset

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"holdfast/internal/format/source"
)

// An archive is a .npz file: a zip of .npy files.
type archive struct {
	names []string
	files []*zip.File
}

// usualNames pairs the names under which people save samples with those of their
// labels. A test set comes before the others.
func usualNames() [][]string {
	plain := []string{"y", "labels", "label", "targets", "target"}
	names := [][]string{
		{"x_test", "y_test"}, {"test_x", "test_y"}, {"test_images", "test_labels"}, {"test_data", "test_labels"},
		{"x_val", "y_val"}, {"val_images", "val_labels"},
		{"x_train", "y_train"}, {"train_x", "train_y"}, {"train_images", "train_labels"}, {"train_data", "train_labels"},
	}
	for _, samples := range []string{"x", "images", "data", "features", "inputs"} {
		names = append(names, append([]string{samples}, plain...))
	}
	return append(names, []string{"arr_0", "arr_1"})
}

func openArchive(data []byte) (*archive, error) {
	r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("the archive is damaged or cut off: %w", err)
	}
	var z archive
	for _, f := range r.File {
		if name, ok := strings.CutSuffix(f.Name, ".npy"); ok {
			z.names, z.files = append(z.names, name), append(z.files, f)
		}
	}
	if len(z.names) == 0 {
		return nil, errors.New("the zip file holds no .npy array; unpack a folder of images, or save a spreadsheet as CSV")
	}
	return &z, nil
}

// find returns the archive's spelling of the first of names that it has, or "".
func (z *archive) find(names ...string) string {
	for _, name := range names {
		if i := slices.IndexFunc(z.names, func(have string) bool { return strings.EqualFold(have, name) }); i >= 0 {
			return z.names[i]
		}
	}
	return ""
}

// choose returns the name that was asked for, or the only one, or else the first of
// usual that the archive has.
func (z *archive) choose(asked, flag string, usual []string) (string, error) {
	if len(z.names) == 1 {
		usual = z.names
	}
	if name := cmp.Or(asked, z.find(usual...)); name != "" {
		return name, nil
	}
	return "", fmt.Errorf("it holds the arrays %s; pick one with %s FILE.npz:NAME", list(z.names), flag)
}

func (z *archive) array(name string) (*array, error) {
	i := slices.Index(z.names, name)
	if i < 0 {
		return nil, fmt.Errorf("there is no array %q, only %s", name, list(z.names))
	}
	data, err := unzip(z.files[i])
	if err != nil {
		return nil, fmt.Errorf("array %q: %w", name, err)
	}
	a, err := parseNPY(data)
	if err != nil {
		return nil, fmt.Errorf("array %q: %w", name, err)
	}
	return a, nil
}

func unzip(f *zip.File) ([]byte, error) {
	if f.UncompressedSize64 > source.MaxBinary {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", source.MaxBinary>>20)
	}
	r, err := f.Open()
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// The stated size may be false, so it reserves only so much. The reader stops there,
	// and checks the sum.
	const trusted = 64 << 20
	var data bytes.Buffer
	data.Grow(int(min(f.UncompressedSize64, trusted)) + bytes.MinRead)
	_, err = io.Copy(&data, r)
	return data.Bytes(), err
}

// readArchive reads the samples, and the labels whose name goes with theirs.
func (s *Set) readArchive(path, member string, data []byte) error {
	z, err := openArchive(data)
	if err != nil {
		return err
	}
	var candidates []string
	for _, usual := range usualNames() {
		candidates = append(candidates, usual[0])
	}
	name, err := z.choose(member, "--data", candidates)
	if err != nil {
		return err
	}
	a, err := z.array(name)
	if err != nil {
		return err
	}
	s.samples = a.records(path, s.Features)
	if member == "" && len(z.names) > 1 {
		s.note("the samples are the array %q (--data FILE.npz:NAME)", name)
	}
	if s.opts.Labels != "" || s.opts.LabelColumn == none {
		return nil
	}
	for _, usual := range usualNames() {
		if labels := z.find(usual[1:]...); labels != "" && strings.EqualFold(usual[0], name) {
			if a, err = z.array(labels); err == nil {
				s.truth = a.truth(path, s.samples.n)
			}
			return err
		}
	}
	if len(z.names) > 1 {
		return fmt.Errorf("which of the arrays %s holds the labels is unclear; give --labels FILE.npz:NAME, or --label-column none", list(z.names))
	}
	return nil
}

// archivedTruth reads the labels from an archive that --labels names. If it holds
// several sets of labels, nothing says which belongs to the samples.
func archivedTruth(member string, data []byte) (*array, error) {
	z, err := openArchive(data)
	if err != nil {
		return nil, err
	}
	var found []string
	for _, usual := range usualNames() {
		if name := z.find(usual[1:]...); name != "" && !slices.Contains(found, name) {
			found = append(found, name)
		}
	}
	if len(found) > 1 {
		found = nil
	}
	name, err := z.choose(member, "--labels", found)
	if err != nil {
		return nil, err
	}
	return z.array(name)
}
