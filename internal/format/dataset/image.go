package dataset

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/jpeg" // registers the format
	_ "image/png"  // registers the format
	"io"
	"path/filepath"

	"holdfast/internal/format/source"
)

// images returns the files of a folder as samples. Each is decoded when it is read.
func (s *Set) images(dir string, files []string) (*part, error) {
	full := func(i int) string { return filepath.Join(dir, filepath.FromSlash(files[i])) }
	var layout Layout
	var first error
	for i := 0; i < min(len(files), imagesTried) && layout == (Layout{}); i++ {
		var err error
		if layout, err = s.imageLayout(full(i)); first == nil {
			first = source.Wrap(full(i), err)
		}
	}
	if layout == (Layout{}) {
		return nil, first
	}
	return &part{
		path: dir, n: len(files), files: files,
		layout: layout, shape: []int{layout.Height, layout.Width, layout.Channels},
		read: func(i int, dst []float64) error {
			data, err := source.Read(full(i))
			if err == nil {
				err = decodeImage(data, layout, dst)
			}
			return source.Wrap(full(i), err)
		},
		hash: func(w io.Writer) {
			for i, name := range files {
				data, _ := source.Read(full(i)) // an unreadable file counts as an empty one
				fmt.Fprintf(w, "%q %x\n", name, sha256.Sum256(data))
			}
		},
	}, nil
}

// imageLayout returns the layout in which an image has as many values as the network
// has inputs.
func (s *Set) imageLayout(path string) (Layout, error) {
	data, err := source.Read(path)
	if err != nil {
		return Layout{}, err
	}
	config, err := imageConfig(data)
	if err != nil {
		return Layout{}, err
	}
	for _, channels := range []int{1, 3} {
		if product([]int{channels, config.Height, config.Width}) == s.Features {
			return Layout{Channels: channels, Height: config.Height, Width: config.Width}.in(interleaved), nil
		}
	}
	return Layout{}, fmt.Errorf("the image is %d high and %d wide, which does not fit the network's input of %s; resize the images as for training",
		config.Height, config.Width, shapeText(s.opts.Input))
}

func imageConfig(data []byte) (image.Config, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil {
		return config, fmt.Errorf("not a readable PNG or JPEG image: %w", err)
	}
	return config, nil
}

// decodeImage writes pixels from 0 to 255. It checks the size before it decodes, so a
// file cannot take more memory than a sample does.
func decodeImage(data []byte, l Layout, dst []float64) error {
	config, err := imageConfig(data)
	if err != nil {
		return err
	}
	if config.Height != l.Height || config.Width != l.Width {
		return fmt.Errorf("the image is %d high and %d wide, but must be %d high and %d wide", config.Height, config.Width, l.Height, l.Width)
	}
	m, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return fmt.Errorf("the image is damaged or cut off: %w", err)
	}
	for y := range l.Height {
		for x := range l.Width {
			c := pixel(m, x, y)
			switch {
			case c.A != 0xffff:
				return errors.New("the image has transparent pixels, whose colour is unclear; put it on a background")
			case l.Channels == 1 && (c.R != c.G || c.G != c.B):
				return errors.New("the image has colours, but the network takes grey; convert it as for training")
			}
			for channel, v := range []uint16{c.R, c.G, c.B}[:l.Channels] {
				dst[l.Index(channel, y, x)] = float64(v) / 0x101
			}
		}
	}
	return nil
}

// pixel returns a colour in 16 bits. Those of a JPEG are rounded to 8 bits first, as
// other decoders do.
func pixel(m image.Image, x, y int) color.RGBA64 {
	switch m := m.(type) {
	case *image.YCbCr:
		c := m.YCbCrAt(x, y)
		r, g, b := color.YCbCrToRGB(c.Y, c.Cb, c.Cr)
		return color.RGBA64{R: uint16(r) * 0x101, G: uint16(g) * 0x101, B: uint16(b) * 0x101, A: 0xffff}
	case image.RGBA64Image:
		return m.RGBA64At(x, y)
	}
	r, g, b, a := m.At(x, y).RGBA()
	return color.RGBA64{R: uint16(r), G: uint16(g), B: uint16(b), A: uint16(a)}
}
