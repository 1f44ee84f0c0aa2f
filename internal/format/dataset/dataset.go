// Package dataset reads labelled samples and fits them to a network's input.
//
// It reads IDX, CIFAR binary, .npy, .npz and CSV files, any of them gzipped, and
// folders that hold a folder of PNG or JPEG files for each class. A set keeps its
// file's bytes and decodes a sample when it is asked for one.
package dataset

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
)

// Limits, above those that package source sets on the size of a file.
const (
	// MaxFeatures is the most values in one sample.
	MaxFeatures = 1 << 22
	// MaxImages is the most files in a folder of images.
	MaxImages = 1 << 21
	// MaxClassNames is the most different labels that are words.
	MaxClassNames = 1 << 16
)

// Options describe the network, and settle what a file leaves open. Only Input is
// needed. The strings are as a user types them, and empty means "work it out".
type Options struct {
	// Input is the shape of the network's input. Sizes below 1 count as 1.
	Input []int
	// Classes is the number of classes that the network tells apart, or 0 if that
	// is unknown.
	Classes int
	// Targets, if positive, makes the set a regression table with that many real
	// targets for each sample.
	Targets int
	// Labels (--labels) names a file with each sample's label or targets. For a
	// folder of images it lists the class names, in the network's order.
	Labels string
	// LabelColumn (--label-column) picks a table's label or targets: "first", "last",
	// "none", or a comma-separated list of header names or of numbers from 1.
	LabelColumn string
	// Order (--order) is "chw" or "hwc": how the file stores colour channels.
	Order string
	// NetworkOrder (--network-order) is "chw" or "hwc": how the network takes them.
	NetworkOrder string
	// BGR (--bgr) reverses the channels, for a network that takes blue first.
	BGR bool
	// Scale (--scale) is the stored value of a full pixel, such as "255" or "1", or
	// "none" for features that are not pixels and have no range.
	Scale string
}

// A Set is a list of samples in the order of a network's input. Its methods may
// be called from several goroutines.
type Set struct {
	// Len counts the samples, and Features the values in each.
	Len, Features int
	// Image is the layout of a sample as Read returns it, or zero for plain features.
	Image Layout
	// Scale is the stored value of one unit: before mean and std, the network's input
	// is value/Scale, and ε is in those units.
	Scale float64
	// Pixels says that value/Scale lies in [0, 1], and is to be kept there.
	Pixels bool
	// Labelled says that the samples have labels or targets.
	Labelled bool
	// ClassNames holds the name of each label, if the data names them.
	ClassNames []string
	// FeatureNames holds the name of each feature, if the data names them.
	FeatureNames []string
	// Notes tell the user what was worked out from the data, one line each.
	Notes []string

	opts           Options
	samples, truth *part
	// gather holds, for each of the network's inputs, its place in a stored sample.
	// It is nil if the orders are the same.
	gather []int32
	// stored is the layout of a sample in the file.
	stored Layout
}

// A Sample is one input with what the network should make of it.
type Sample struct {
	// Values are as stored, not yet divided by the set's Scale.
	Values []float64
	// Label is the class, or −1 in a regression table or a set without labels.
	Label int
	// Targets are the true outputs in a regression table.
	Targets []float64

	scratch []float64
}

// A Layout places the pixels of an image in a flat list.
type Layout struct {
	Channels, Height, Width int
	// Interleaved is true for HWC, and false for CHW.
	Interleaved bool
	// BGR says that the channels run blue, green, red.
	BGR bool
}

// Channel returns the channel of the i-th value.
func (l Layout) Channel(i int) int {
	if l.Interleaved {
		return i % l.Channels
	}
	return i / (l.Height * l.Width)
}

// Index returns the place of channel c of the pixel in row y and column x.
func (l Layout) Index(c, y, x int) int {
	if l.Interleaved {
		return (y*l.Width+x)*l.Channels + c
	}
	return (c*l.Height+y)*l.Width + x
}

// Read decodes sample i into dst, whose slices it reuses. An error concerns that
// sample alone, such as a bad row or a damaged image: the others can still be read.
func (s *Set) Read(i int, dst *Sample) error {
	if i < 0 || i >= s.Len {
		return fmt.Errorf("there is no sample %d: the set has %d", i, s.Len)
	}
	if err := s.readValues(i, dst); err != nil {
		return err
	}
	dst.Label, dst.Targets = -1, resize(dst.Targets, 0)
	switch {
	case s.truth == nil:
		return nil
	case s.opts.Targets > 0:
		dst.Targets = resize(dst.Targets, s.opts.Targets)
		return s.truth.readFinite(i, dst.Targets)
	}
	return s.readLabel(i, dst)
}

func (s *Set) readValues(i int, dst *Sample) error {
	dst.Values = resize(dst.Values, s.Features)
	stored := dst.Values
	if s.gather != nil {
		dst.scratch = resize(dst.scratch, s.Features)
		stored = dst.scratch
	}
	if err := s.samples.readFinite(i, stored); err != nil {
		return err
	}
	for k, from := range s.gather {
		dst.Values[k] = stored[from]
	}
	if s.Pixels {
		for _, v := range stored {
			if v < 0 || v > s.Scale {
				return s.samples.fault(i, "the value %v lies outside the pixel range 0 to %v; see --scale", v, s.Scale)
			}
		}
	}
	return nil
}

func resize(s []float64, n int) []float64 { return slices.Grow(s[:0], n)[:n] }

// Name says where sample i is: an image's path within the folder, a table's line,
// or nothing for a record of an array.
func (s *Set) Name(i int) string {
	switch {
	case s.samples.files != nil:
		return s.samples.files[i]
	case s.samples.line != nil:
		return fmt.Sprintf("line %d", s.samples.line(i))
	}
	return ""
}

// Digest returns a hash, in hexadecimal, of the data, the labels and the way in which
// they are read. It does not depend on where the files are.
func (s *Set) Digest() string {
	all := sha256.New()
	for _, p := range []*part{s.samples, s.truth} {
		if p != nil {
			h := sha256.New()
			p.hash(h)
			fmt.Fprintf(all, "%d %v %x\n", p.n, p.shape, h.Sum(nil))
		}
	}
	fmt.Fprintln(all, s.stored.key(), s.Image.key(), s.Scale, s.Pixels, s.opts.Targets)
	return hex.EncodeToString(all.Sum(nil))
}

// Advice says how the samples were read and which options change that. It is for
// the message that accuracy is near chance.
func (s *Set) Advice() string {
	text := "the values were taken as they are (--scale)"
	if s.Pixels {
		text = fmt.Sprintf("pixels were read as 0 to %v and given to the network as 0 to 1 (--scale)", s.Scale)
	}
	if s.Image.Channels > 1 {
		colours := "as stored"
		if s.Image.BGR {
			colours = "reversed"
		}
		text += fmt.Sprintf("; the file was read as %s (--order), the network was given %s (--network-order), with the colours %s (--bgr)",
			s.stored.order(), s.Image.order(), colours)
	}
	if s.ClassNames != nil {
		text += "; the classes were numbered from 0 as " + list(s.ClassNames)
	}
	return text
}
