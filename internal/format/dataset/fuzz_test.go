package dataset

import (
	"bytes"
	"image/color"
	"image/jpeg"
	"testing"
)

// FuzzFiles checks that any file gives an error, or samples that keep the set's promises.
func FuzzFiles(f *testing.F) {
	labels := []byte("1\n0\n")
	array := npyFile("<f4", "2, 2, 2", []float32{0, 1, 0, 1, 0.5, 0, 0, 0})
	for mode := range byte(6) {
		f.Add([]byte("title\nid;a;b;c;d;kind\n1;1,5;2;3;4;cat\n2;5;6;7;8;\"dog\"\n"), labels, mode)
		f.Add([]byte("# a b c d\n1 2 3 4\n5 6 7.5 8\n"), []byte("name\ncat\ndog\n"), mode)
		f.Add(idxFile([]byte{1, 2, 3, 4, 5, 6, 7, 8}, 2, 2, 2), idxFile([]byte{0, 1}, 2), mode)
		f.Add(array, npyFile("<i2", "2, 2", []int16{0, 1, 1, 0}), mode)
		f.Add(npzFile(map[string][]byte{"x": array}), npzFile(map[string][]byte{"y": array}), mode)
	}
	f.Fuzz(func(t *testing.T, data, labels []byte, mode byte) {
		s, _ := newSet([]Options{
			{Input: []int{4}, Classes: 2}, {Input: []int{4}, Classes: 2, Labels: "labels"},
			{Input: []int{1, 2, 2}, LabelColumn: "last"}, {Input: []int{4}, Targets: 2, Labels: "labels"},
			{Input: []int{3, 2, 2}, BGR: true, LabelColumn: "2"}, {Input: []int{1}, Scale: "255", Targets: 1},
		}[mode%6])
		err := s.readSamples("data", "", data)
		if err == nil && s.opts.Labels != "" {
			s.truth, err = s.readTruth("labels", "", labels)
		}
		if err != nil || s.finish() != nil {
			return
		}
		_, _ = s.Digest(), s.Advice()
		var sample Sample
		for i := range s.Len {
			if s.Read(i, &sample) != nil {
				continue
			}
			if len(sample.Values) != s.Features || sample.Label >= s.classes() || s.Labelled && sample.Label < 0 && len(sample.Targets) == 0 {
				t.Fatalf("sample %d is %+v", i, sample)
			}
			for _, v := range sample.Values {
				if !finite(v) || s.Pixels && (v < 0 || v > s.Scale) {
					t.Fatalf("sample %d holds %v", i, v)
				}
			}
		}
	})
}

func FuzzImage(f *testing.F) {
	var lossy bytes.Buffer
	_ = jpeg.Encode(&lossy, plain(color.White, 2, 1), nil)
	f.Add(lossy.Bytes())
	f.Add(greyPNG(9))
	f.Fuzz(func(t *testing.T, data []byte) {
		values := make([]float64, 6)
		err := decodeImage(data, Layout{Channels: 3, Height: 1, Width: 2}, values)
		for _, v := range values {
			if err == nil && (v < 0 || v > fullByte) {
				t.Fatalf("a pixel is %v", v)
			}
		}
	})
}

func BenchmarkTable(b *testing.B) {
	text := bytes.Repeat(csvRow(7, shaded(Layout{Channels: 3, Height: 32, Width: 32})), 1000)
	path, opts := file(b, text), Options{Input: []int{3, 32, 32}, Classes: 10}
	b.Run("open", func(b *testing.B) {
		b.SetBytes(int64(len(text)))
		for b.Loop() {
			mustOpen(b, path, opts)
		}
	})
	b.Run("read", func(b *testing.B) {
		s := mustOpen(b, path, opts)
		var sample Sample
		for b.Loop() {
			_ = s.Read(500, &sample)
		}
	})
}
