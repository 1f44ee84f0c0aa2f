package dataset

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func write(t testing.TB, dir, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func file(t testing.TB, data []byte) string { return write(t, t.TempDir(), "data", data) }

func mustOpen(t testing.TB, path string, opts Options) *Set {
	t.Helper()
	s, err := Open(path, opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func mustRead(t testing.TB, s *Set, i int) Sample {
	t.Helper()
	var sample Sample
	if err := s.Read(i, &sample); err != nil {
		t.Fatal(err)
	}
	return sample
}

// dump writes each sample as "label values", or "targets values", or "!error".
func dump(s *Set) string {
	var lines []string
	var sample Sample
	for i := range s.Len {
		switch err := s.Read(i, &sample); {
		case err != nil:
			lines = append(lines, "!"+strings.TrimPrefix(err.Error(), s.samples.path))
		case len(sample.Targets) > 0:
			lines = append(lines, fmt.Sprint(sample.Targets, sample.Values))
		default:
			lines = append(lines, fmt.Sprint(sample.Label, sample.Values))
		}
	}
	return strings.Join(lines, " ")
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got the error %v, want one line with %q", err, part)
	}
}

func idxFile(data []byte, shape ...int) []byte {
	out := []byte{0, 0, 8, byte(len(shape))}
	for _, d := range shape {
		out = binary.BigEndian.AppendUint32(out, uint32(d))
	}
	return append(out, data...)
}

// npyFile encodes a slice of numbers, whose type descr names.
func npyFile(descr, shape string, values any) []byte {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n", descr, shape)
	out := binary.LittleEndian.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header)))
	out, err := binary.Append(append(out, header...), binary.LittleEndian, values)
	if err != nil {
		panic(err)
	}
	return out
}

func npzFile(arrays map[string][]byte) []byte {
	var out bytes.Buffer
	z := zip.NewWriter(&out)
	for name, data := range arrays {
		w, _ := z.Create(name + ".npy")
		_, _ = w.Write(data)
	}
	_ = z.Close()
	return out.Bytes()
}

// shade is a smooth colour image in which no two channels agree.
func shade(c, y, x int) byte { return byte(80*c + 2*y + x) }

// shaded returns that image in a layout.
func shaded(l Layout) []byte {
	var out []byte
	for i := range l.Channels * l.Height * l.Width {
		c, y, x := i/(l.Height*l.Width), i/l.Width%l.Height, i%l.Width
		if l.Interleaved {
			c, y, x = i%l.Channels, i/l.Channels/l.Width, i/l.Channels%l.Width
		}
		if l.BGR {
			c = 2 - c
		}
		out = append(out, shade(c, y, x))
	}
	return out
}

func floats(data []byte) []float64 {
	out := make([]float64, len(data))
	widen(out, data)
	return out
}

func csvRow(label int, data []byte) []byte {
	out := fmt.Append(nil, label)
	for _, b := range data {
		out = fmt.Append(append(out, ','), b)
	}
	return append(out, '\n')
}
