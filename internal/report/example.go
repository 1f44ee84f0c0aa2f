package report

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io/fs"
	"math"
	"slices"
	"strconv"

	"holdfast/internal/runfolder"
)

// mostValues is the most inputs, and the most outputs, that an example lists.
const mostValues = 12

// An example is a counterexample as the page shows it.
type example struct {
	// Pictures are PNG files: the original, the counterexample and their difference.
	Pictures [][]byte `json:"pictures,omitempty"`
	// Tables have a row of headings first.
	Tables [][][]string `json:"tables,omitempty"`
	Note   string       `json:"note,omitempty"`
}

// A painter makes examples. It keeps the PNG encoder's buffers, which are large.
type painter struct{ buffer *png.EncoderBuffer }

func (p *painter) Get() *png.EncoderBuffer  { return p.buffer }
func (p *painter) Put(b *png.EncoderBuffer) { p.buffer = b }

func (p *painter) example(r *run, res result) example {
	c, err := res.shard.Counterexample(*res.Result)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return example{Note: "The file " + res.File + " is missing."}
	case err != nil:
		return example{Note: "The file " + res.File + " cannot be read."}
	case len(c.Original) == 0 || len(c.Original) != len(c.Perturbed):
		e := example{Tables: [][][]string{listing("input", "X", c.Input), listing("output", "Y", c.Output)}}
		if max(len(c.Input), len(c.Output)) > mostValues {
			e.Note = fmt.Sprintf("All %s inputs and %s outputs are in %s.", count(len(c.Input)), count(len(c.Output)), res.File)
		}
		return e
	}
	change := make([]float64, len(c.Original))
	for i := range change {
		change[i] = c.Perturbed[i] - c.Original[i]
	}
	e := example{Note: fmt.Sprintf("%s distance %s", r.norm(), round(distance(change, r.Settings["norm"]), 4))}
	im, largest := r.Image, distance(change, "inf")
	if !drawable(im, len(change)) {
		e.Tables = [][][]string{comparison(c, change)}
		if len(change) > mostValues {
			e.Note += fmt.Sprintf("; the %d of %s features that changed most", mostValues, count(len(change)))
		}
		if res.Adversarial == nil {
			e.Tables = append(e.Tables, listing("output", "Y", c.Output))
		}
		return e
	}
	largest = max(largest, tiny)
	e.Pictures = [][]byte{p.paint(im, c.Original, im.Min, im.Max), p.paint(im, c.Perturbed, im.Min, im.Max), p.paint(im, change, -largest, largest)}
	e.Note += fmt.Sprintf("; difference shown ×%s", round((im.Max-im.Min)/(2*largest), 2))
	return e
}

func distance(change []float64, norm string) float64 {
	var sum, squares, largest float64
	for _, d := range change {
		sum, squares, largest = sum+math.Abs(d), squares+d*d, max(largest, math.Abs(d))
	}
	switch norm {
	case "1":
		return sum
	case "2":
		return math.Sqrt(squares)
	}
	return largest
}

// drawable reports whether n values make a grey or a colour picture.
func drawable(im *runfolder.Image, n int) bool {
	return im != nil && (im.Channels == 1 || im.Channels == 3) && im.Max > im.Min &&
		im.Height > 0 && im.Height <= n && im.Width > 0 && im.Width <= n && im.Channels*im.Height*im.Width == n
}

func (p *painter) paint(im *runfolder.Image, values []float64, black, white float64) []byte {
	area, pixels := image.Rect(0, 0, im.Width, im.Height), im.Width*im.Height
	var m image.Image
	var pix []byte
	if im.Channels == 1 {
		grey := image.NewGray(area)
		m, pix = grey, grey.Pix
	} else {
		pix = bytes.Repeat([]byte{0xff}, 4*pixels)
		m = &image.RGBA{Pix: pix, Stride: 4 * im.Width, Rect: area}
	}
	for i, v := range values {
		channel, pixel := i/pixels, i%pixels
		if im.ChannelsLast {
			channel, pixel = i%im.Channels, i/im.Channels
		}
		if im.BGR {
			channel = im.Channels - 1 - channel
		}
		pix[pixel*(len(pix)/pixels)+channel] = byte(255*min(max((v-black)/(white-black), 0), 1) + 0.5)
	}
	var file bytes.Buffer
	// Nothing can fail in writing a picture with an area to memory.
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed, BufferPool: p}).Encode(&file, m)
	return file.Bytes()
}

// listing shows the first values, under their names in VNN-LIB.
func listing(title, variable string, values []float64) [][]string {
	rows := [][]string{{title, "value"}}
	for i, v := range values[:min(len(values), mostValues)] {
		rows = append(rows, []string{variable + "_" + strconv.Itoa(i), round(v, 7)})
	}
	return rows
}

// comparison shows the features that changed most, in their own order.
func comparison(c *runfolder.Counterexample, change []float64) [][]string {
	features := make([]int, len(change))
	for i := range features {
		features[i] = i
	}
	slices.SortStableFunc(features, func(a, b int) int { return cmp.Compare(math.Abs(change[b]), math.Abs(change[a])) })
	features = features[:min(len(features), mostValues)]
	slices.Sort(features)
	rows := [][]string{{"feature", "original", "counterexample", "change"}}
	for _, i := range features {
		rows = append(rows, []string{strconv.Itoa(i), round(c.Original[i], 6), round(c.Perturbed[i], 6), round(change[i], 3)})
	}
	return rows
}
