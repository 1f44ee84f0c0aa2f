package dataset

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

func TestEveryFormatFitsEveryNetwork(t *testing.T) {
	chw := Layout{Channels: 3, Height: 32, Width: 32}
	hwc := chw.in(interleaved)
	bgr := chw
	bgr.BGR = true
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, _ = z.Write(append([]byte{7}, shaded(chw)...))
	_ = z.Close()
	label := npyFile("<i8", "1,", []int64{7})
	for name, data := range map[string][]byte{
		"cifar":     append([]byte{7}, shaded(chw)...),
		"cifar-100": append([]byte{19, 7}, shaded(chw)...),
		"gzip":      zipped.Bytes(),
		"csv chw":   csvRow(7, shaded(chw)),
		"csv hwc":   csvRow(7, shaded(hwc)),
		"npz chw":   npzFile(map[string][]byte{"X": npyFile("<f8", "1, 3, 32, 32", floats(shaded(chw))), "y": label}),
		"npz hwc":   npzFile(map[string][]byte{"x_train": nil, "x_test": npyFile("|u1", "32, 32, 3", shaded(hwc)), "y_test": label}),
		"npz flat":  npzFile(map[string][]byte{"arr_0": npyFile("|u1", "1, 3072", shaded(hwc)), "arr_1": label}),
	} {
		path := file(t, data)
		for want, opts := range map[Layout][]Options{
			chw: {{Input: []int{1, 3, 32, 32}}, {Input: []int{3072}, NetworkOrder: "chw"}},
			hwc: {{Input: []int{-1, 32, 32, 3}}, {Input: []int{1, 3072, 1}, NetworkOrder: "HWC"}},
			bgr: {{Input: []int{3, 32, 32}, BGR: true}},
		} {
			for _, o := range opts {
				o.Classes = 10
				s := mustOpen(t, path, o)
				got := mustRead(t, s, 0)
				if s.Image != want || s.Scale != 255 || !s.Pixels || got.Label != 7 || !slices.Equal(got.Values, floats(shaded(want))) {
					t.Errorf("%s, %+v: layout %+v, scale %v, label %d, values %v…", name, o, s.Image, s.Scale, got.Label, got.Values[:4])
				}
			}
		}
	}
}

func TestOblongImagesAreTransposed(t *testing.T) {
	chw := Layout{Channels: 3, Height: 5, Width: 7}
	s := mustOpen(t, file(t, idxFile(shaded(chw.in(interleaved)), 1, 5, 7, 3)), Options{Input: []int{1, 3, 5, 7}})
	if got := mustRead(t, s, 0).Values; !slices.Equal(got, floats(shaded(chw))) || s.Image.Channel(35) != 1 {
		t.Errorf("got %v", got)
	}
}

func TestScale(t *testing.T) {
	for _, c := range []struct {
		values       []float32
		option, want string
	}{
		{[]float32{0, 0.5, 1, 0}, "", "1 true"},
		{[]float32{0, 17.5, 255, 0}, "", "255 true"},
		{[]float32{0, 3, 16, 0}, "16", "16 true"},
		{[]float32{-1, 3, 2, 0}, "none", "1 false"},
	} {
		s := mustOpen(t, file(t, npyFile("<f4", "1, 2, 2", c.values)), Options{Input: []int{4}, Scale: c.option})
		if got := fmt.Sprint(s.Scale, s.Pixels); got != c.want {
			t.Errorf("%v: got %s, want %s", c.values, got, c.want)
		}
	}
	s := mustOpen(t, file(t, npyFile("<f4", "1, 2, 2", []float32{0, 3, 16, 0})), Options{Input: []int{4}, Scale: "1"})
	wantError(t, s.Read(0, &Sample{}), "3 lies outside the pixel range")
}

func TestUnclearArraysAreRefused(t *testing.T) {
	noise := make([]byte, 3072)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	cifar := append([]byte{1}, noise...)
	colour, flat := []int{1, 3, 32, 32}, []int{4}
	bytes4 := npyFile("|u1", "1, 4", noise[:4])
	for _, c := range []struct {
		data []byte
		opts Options
		want string
	}{
		{csvRow(1, noise), Options{Input: colour, LabelColumn: "first"}, "--order chw"},
		{cifar, Options{Input: []int{3072}}, "--network-order"},
		{cifar, Options{Input: colour, Order: "hwc"}, "always read as CHW"},
		{cifar, Options{Input: colour, NetworkOrder: "hwc"}, "the shape 3×32×32 is chw"},
		{cifar, Options{Input: colour, Order: "rgb"}, "must be chw or hwc"},
		{cifar, Options{Input: colour, Scale: "0"}, "--scale is"},
		{cifar, Options{Input: []int{3, 16, 64}}, "takes them 16 high and 64 wide"},
		{cifar, Options{Input: []int{1, 28, 28}}, "3072 values (3×32×32), but the network has 784 inputs"},
		{cifar[:3000], Options{Input: colour}, "CIFAR records"},
		{idxFile(noise[:7], 2, 2, 2), Options{Input: flat}, "cut off"},
		{idxFile(noise[:9], 2, 2, 2), Options{Input: flat}, "1 bytes follow"},
		{idxFile(nil, 1<<31-1, 1<<31-1, 1<<31-1), Options{Input: flat}, "cut off"},
		{idxFile(noise[:9], 9), Options{Input: flat}, "--labels"},
		{idxFile(noise[:4], 1, 2, 2), Options{Input: flat, BGR: true}, "three channels"},
		{npyFile("<f4", "1, 2, 2", []float32{-1, 2, 0, 0}), Options{Input: flat}, "from -1 to 2, so their scale is unclear"},
		{npyFile("<f4", "1, 2, 2", []float32{0, 16, 0, 0}), Options{Input: flat}, "--scale"},
		{npyFile("|O", "1, 4", noise[:4]), Options{Input: flat}, `"|O" is not supported`},
		{npyFile("<f4", "0, 4", []float32{}), Options{Input: flat}, "empty"},
		{npzFile(map[string][]byte{"p": bytes4, "q": bytes4}), Options{Input: flat}, "FILE.npz:NAME"},
		{npzFile(map[string][]byte{"x": bytes4, "q": bytes4}), Options{Input: flat}, "holds the labels is unclear"},
	} {
		_, err := Open(file(t, c.data), c.opts)
		wantError(t, err, c.want)
	}
}

func TestDigest(t *testing.T) {
	const text = "0,2.5,1\n1,3.5,0\n"
	digest := func(text, column, scale string) string {
		return mustOpen(t, file(t, []byte(text)), Options{Input: []int{2}, LabelColumn: column, Scale: scale}).Digest()
	}
	base := digest(text, "last", "")
	if digest(text, "3", "none") != base {
		t.Error("the same reading of a file in another place has another digest")
	}
	if slices.Contains([]string{digest(text, "first", ""), digest(text, "last", "4"), digest(text+text, "last", "")}, base) {
		t.Error("another reading has the same digest")
	}
}

// NumPy itself writes the files here.
func TestAgainstNumPy(t *testing.T) {
	if exec.Command("python3", "-c", "import numpy").Run() != nil {
		t.Skip("needs python3 with numpy")
	}
	const script = `
import numpy as np
a = np.arange(24).reshape(2, 3, 4)
for i, t in enumerate(["u1", "<u2", ">u4", "u8", "i1", ">i2", "i4", "i8", "f2", ">f4", "f8"]):
    v = a if "u" in t else a - 12 if "i" in t else (a - 12) / 4
    kind = t.strip("<>")[0]
    np.save(f"{kind}{i}.npy", v.astype(t))
    np.savez_compressed(f"{kind}{i}.npz", other=a, some=np.asfortranarray(v.astype(t)))
`
	cmd := exec.Command("python3", "-c", script)
	cmd.Dir = t.TempDir()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	entries, _ := os.ReadDir(cmd.Dir)
	if len(entries) != 22 {
		t.Fatalf("NumPy wrote %d files", len(entries))
	}
	for _, entry := range entries {
		path := filepath.Join(cmd.Dir, entry.Name())
		if filepath.Ext(path) == ".npz" {
			path += ":some"
		}
		s := mustOpen(t, path, Options{Input: []int{12}, Scale: "none", LabelColumn: "none"})
		for k, got := range append(mustRead(t, s, 0).Values, mustRead(t, s, 1).Values...) {
			if want := map[byte]float64{'u': float64(k), 'i': float64(k - 12), 'f': float64(k-12) / 4}[entry.Name()[0]]; got != want {
				t.Errorf("%s: value %d is %v, want %v", entry.Name(), k, got, want)
			}
		}
	}
}

// The tables hold the first images of the binary files, CIFAR's in the other channel order.
func TestPublishedSetsAgree(t *testing.T) {
	const dir = "../../../../shared/datasets/"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("needs the shared data sets")
	}
	for _, c := range []struct {
		binary, labels, table string
		input                 []int
	}{
		{"mnist/t1k-images-idx3-ubyte.gz", dir + "mnist/t1k-labels-idx1-ubyte.gz", "mnist/mnist_test.csv", []int{1, 784, 1}},
		{"cifar10/test_batch_1k.bin.gz", "", "cifar10/cifar10_test.csv.gz", []int{1, 3, 32, 32}},
	} {
		binary := mustOpen(t, dir+c.binary, Options{Input: c.input, Classes: 10, Labels: c.labels})
		table := mustOpen(t, dir+c.table, Options{Input: c.input, Classes: 10})
		if binary.Len != 1000 || table.Len != 100 || table.Scale != 255 || table.Image != binary.Image {
			t.Fatalf("%s: %d and %d samples, scale %v, layout %+v", c.table, binary.Len, table.Len, table.Scale, table.Image)
		}
		for i := range table.Len {
			if a, b := mustRead(t, binary, i), mustRead(t, table, i); a.Label != b.Label || !slices.Equal(a.Values, b.Values) {
				t.Fatalf("%s: sample %d differs", c.table, i)
			}
		}
	}
}
