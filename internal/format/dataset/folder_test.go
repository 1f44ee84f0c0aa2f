package dataset

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"math"
	"slices"
	"strings"
	"testing"
)

func encodePNG(m image.Image) []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, m)
	return out.Bytes()
}

func plain(c color.Color, width, height int) image.Image {
	m := image.NewNRGBA(image.Rect(0, 0, width, height))
	draw.Draw(m, m.Rect, image.NewUniform(c), image.Point{}, draw.Src)
	return m
}

func greyPNG(v uint8) []byte { return encodePNG(plain(color.Gray{v}, 2, 1)) }

func folder(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for name, data := range files {
		write(t, dir, name, data)
	}
	return dir
}

func TestFolders(t *testing.T) {
	dir := folder(t, map[string][]byte{
		"dog/b.png": greyPNG(4), "dog/a.PNG": greyPNG(3), "cat/z.png": greyPNG(1), "dog/more/c.png": greyPNG(5),
		"dog/._a.png": nil, ".git/x.png": nil, "cat/Thumbs.db": nil, "cat/y.webp": nil,
	})
	s := mustOpen(t, dir, Options{Input: []int{2}, Classes: 2})
	if got := dump(s); got != "0 [1 1] 1 [3 3] 1 [4 4] 1 [5 5]" || s.Name(1) != "dog/a.PNG" || !strings.Contains(s.Notes[0], "cat/y.webp") {
		t.Errorf("got %s, with the notes %q", got, s.Notes)
	}
	before := s.Digest()
	write(t, dir, "dog/b.png", greyPNG(9))
	if s.Digest() == before {
		t.Error("the digest missed a changed image")
	}

	_, err := Open(dir, Options{Input: []int{2}, Classes: 3})
	wantError(t, err, "--labels")
	s = mustOpen(t, dir, Options{Input: []int{2}, Classes: 3, Labels: file(t, []byte("dog\r\nowl\r\ncat\r\n"))})
	if got := dump(s); !strings.HasPrefix(got, "2 [1 1] 0 [3 3]") {
		t.Errorf("with a list of classes, got %s", got)
	}
	_, err = Open(dir, Options{Input: []int{5}})
	wantError(t, err, "1 high and 2 wide")

	s = mustOpen(t, folder(t, map[string][]byte{"10/a.png": greyPNG(1), "2/a.png": greyPNG(2)}), Options{Input: []int{2}, Classes: 12})
	if got := dump(s); got != "10 [1 1] 2 [2 2]" {
		t.Errorf("with numbered folders, got %s", got)
	}
	s = mustOpen(t, folder(t, map[string][]byte{"a.png": greyPNG(1)}), Options{Input: []int{6}, NetworkOrder: "chw"})
	if got := dump(s); got != "-1 [1 1 1 1 1 1]" || s.Labelled {
		t.Errorf("without classes, got %s", got)
	}
}

func TestBadImagesAreRowErrors(t *testing.T) {
	for want, data := range map[string][]byte{
		"not a readable":    []byte("text"),
		"damaged":           greyPNG(1)[:45],
		"must be 1 high":    encodePNG(plain(color.Black, 3, 3)),
		"transparent":       encodePNG(plain(color.Transparent, 2, 1)),
		"the network takes": encodePNG(plain(color.RGBA{9, 0, 0, 255}, 2, 1)),
	} {
		s := mustOpen(t, folder(t, map[string][]byte{"0/a.png": data, "1/a.png": greyPNG(7)}), Options{Input: []int{2}})
		wantError(t, s.Read(0, &Sample{}), want)
		if got := fmt.Sprint(mustRead(t, s, 1).Values); got != "[7 7]" {
			t.Errorf("%s: the next image is %s", want, got)
		}
	}
}

func TestColourImages(t *testing.T) {
	l := Layout{Channels: 3, Height: 8, Width: 16}
	m := image.NewRGBA(image.Rect(0, 0, l.Width, l.Height))
	deep := image.NewRGBA64(m.Rect)
	for y := range l.Height {
		for x := range l.Width {
			m.Set(x, y, color.RGBA{shade(0, y, x), shade(1, y, x), shade(2, y, x), 255})
			deep.Set(x, y, m.At(x, y))
		}
	}
	var lossy bytes.Buffer
	_ = jpeg.Encode(&lossy, m, &jpeg.Options{Quality: 100})
	s := mustOpen(t, folder(t, map[string][]byte{"0/a.png": encodePNG(m), "0/b.png": encodePNG(deep), "0/c.jpg": lossy.Bytes()}), Options{Input: []int{1, 3, 8, 16}})
	for i, tolerance := range []float64{0, 0, 3} {
		got := mustRead(t, s, i).Values
		if !slices.EqualFunc(got, floats(shaded(l)), func(a, b float64) bool { return whole(a) && math.Abs(a-b) <= tolerance }) {
			t.Errorf("%s: got %v…", s.Name(i), got[:8])
		}
	}
}
