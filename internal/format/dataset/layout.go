package dataset

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// The values of the options.
const (
	planar      = "chw"
	interleaved = "hwc"
	none        = "none"
)

const (
	// maxChannels is the longest axis that is taken for channels unasked.
	maxChannels = 4
	// minFlatSide is the side of the smallest square image that a flat row is taken for,
	// unasked. Shorter rows are more often tables of features.
	minFlatSide = 12
	// orderEvidence is how many times smoother the images must be in one channel order
	// than in the other. Photographs give 2.5 or more.
	orderEvidence = 1.3
	// imagesTried is how many samples a guess looks at.
	imagesTried = 32
)

func (l Layout) order() string {
	if l.Interleaved {
		return strings.ToUpper(interleaved)
	}
	return strings.ToUpper(planar)
}

// key spells out the layout for a digest, which must stay the same in later releases.
func (l Layout) key() string {
	return fmt.Sprint(l.Channels, l.Height, l.Width, l.Interleaved, l.BGR)
}

func (l Layout) describe() string {
	return fmt.Sprintf("%d high and %d wide with %d channels", l.Height, l.Width, l.Channels)
}

// in returns the same image in the given order.
func (l Layout) in(order string) Layout {
	l.Interleaved = order == interleaved && l.Channels > 1
	return l
}

func squeeze(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(d int) bool { return d == 1 })
}

// orderOf returns the channel order that a shape of three axes shows, or "".
func orderOf(shape []int) string {
	first, last := shape[0], shape[2]
	switch {
	case first <= maxChannels && last > maxChannels, first == 3 && last != 3:
		return planar
	case last <= maxChannels && first > maxChannels, last == 3 && first != 3:
		return interleaved
	}
	return ""
}

// layoutOf returns the image that a shape describes, or zero if it is flat or unclear.
// asked is the order that the option called flag gives.
func layoutOf(shape []int, asked, flag string) (Layout, error) {
	shape = squeeze(shape)
	if len(shape) == 2 {
		return Layout{Channels: 1, Height: shape[0], Width: shape[1]}, nil
	}
	if len(shape) != 3 {
		return Layout{}, nil
	}
	order := orderOf(shape)
	if asked != "" && order != "" && asked != order {
		return Layout{}, fmt.Errorf("%s is %s, but the shape %s is %s", flag, asked, shapeText(shape), order)
	}
	switch {
	case order == planar || asked == planar:
		return Layout{Channels: shape[0], Height: shape[1], Width: shape[2]}, nil
	case order == interleaved || asked == interleaved:
		return Layout{Channels: shape[2], Height: shape[0], Width: shape[1], Interleaved: true}, nil
	}
	return Layout{}, nil
}

// squareImage returns the square grey or colour image with n values, or zero.
func squareImage(n int) Layout {
	for _, channels := range []int{1, 3} {
		if side := int(math.Sqrt(float64(n / channels))); side > 1 && side*side*channels == n {
			return Layout{Channels: channels, Height: side, Width: side}
		}
	}
	return Layout{}
}

// fitLayout finds how the file and the network lay out an image, and the way from
// one to the other.
func (s *Set) fitLayout() error {
	net, err := layoutOf(s.opts.Input, s.opts.NetworkOrder, "--network-order")
	if err != nil {
		return err
	}
	file := s.samples.layout
	if file == (Layout{}) {
		if file, err = layoutOf(s.samples.shape, s.opts.Order, "--order"); err != nil {
			return err
		}
	} else if s.opts.Order != "" && file.in(s.opts.Order) != file {
		return fmt.Errorf("--order is %s, but this format is always read as %s; --network-order sets the network's", s.opts.Order, file.order())
	}
	netShape, fileShape := squeeze(s.opts.Input), squeeze(s.samples.shape)
	switch noNet, noFile := net == (Layout{}), file == (Layout{}); {
	case (noNet || noFile) && len(netShape) > 1 && len(fileShape) > 1 && !slices.Equal(netShape, fileShape):
		return fmt.Errorf("a sample has the shape %s and the network's input %s; --order and --network-order say where the channels are",
			shapeText(fileShape), shapeText(netShape))
	case noNet && noFile:
		file, net, err = s.guessBoth(len(netShape) > 1 || len(fileShape) > 1)
	case noFile:
		file, err = s.storedOrder(net)
	case noNet:
		net, err = s.networkOrder(file)
	case file.in(planar) != net.in(planar):
		return fmt.Errorf("the images are %s, but the network takes them %s", file.describe(), net.describe())
	}
	if err != nil {
		return err
	}
	if s.opts.BGR && net.Channels != 3 {
		return errors.New("--bgr needs images with three channels")
	}
	net.BGR = s.opts.BGR
	s.stored, s.Image, s.gather = file, net, gather(file, net)
	if s.gather != nil {
		s.FeatureNames = nil
	}
	return nil
}

// guessBoth handles samples of which neither the file's shape nor the network's shows
// an image. shaped says that one of them has several axes all the same.
func (s *Set) guessBoth(shaped bool) (file, net Layout, err error) {
	image := squareImage(s.Features)
	asked := s.opts.Order != "" || s.opts.NetworkOrder != "" || s.opts.BGR
	switch {
	case asked && (shaped || image == Layout{}):
		return file, net, errors.New("channel order does not apply: neither the samples nor the network's input have the shape of an image")
	case shaped, !asked && (s.opts.Scale == none || image.Height < minFlatSide && !s.Pixels):
		return file, net, nil
	}
	if file, err = s.storedOrder(image); err != nil {
		return file, net, err
	}
	if s.opts.NetworkOrder != "" {
		return file, file.in(s.opts.NetworkOrder), nil
	}
	if file.Channels > 1 {
		s.note("the network's input is flat, and is given the values in the file's order (--network-order)")
	}
	return file, file, nil
}

func (s *Set) networkOrder(file Layout) (Layout, error) {
	switch {
	case len(squeeze(s.opts.Input)) > 1:
		return file, nil // the shapes are equal
	case file.Channels > 1 && s.opts.NetworkOrder == "":
		return file, errors.New("the network's input is flat, so its channel order is unknown; give --network-order chw (as in PyTorch) or hwc (as in Keras)")
	}
	return file.in(s.opts.NetworkOrder), nil
}

// storedOrder finds the channel order of flat samples: neighbouring pixels are alike
// only in the right one.
func (s *Set) storedOrder(image Layout) (Layout, error) {
	switch {
	case image.Channels <= 1 || len(squeeze(s.samples.shape)) > 1:
		return image, nil
	case s.opts.Order != "":
		return image.in(s.opts.Order), nil
	}
	var chw, hwc float64
	values := make([]float64, s.Features)
	for i := range min(s.Len, imagesTried) {
		if s.samples.readFinite(i, values) == nil {
			chw += image.in(planar).roughness(values)
			hwc += image.in(interleaved).roughness(values)
		}
	}
	switch {
	case hwc > orderEvidence*chw:
		image = image.in(planar)
	case chw > orderEvidence*hwc:
		image = image.in(interleaved)
	default:
		return image, errors.New("the channel order of the rows is unclear; give --order chw (a plane for each colour) or hwc (the colours of each pixel together)")
	}
	s.note("the rows are read as %s, the order in which they look like images (--order)", image.order())
	return image, nil
}

// roughness sums the differences between neighbouring pixels.
func (l Layout) roughness(values []float64) (sum float64) {
	for c := range l.Channels {
		for y := 1; y < l.Height; y++ {
			for x := 1; x < l.Width; x++ {
				v := values[l.Index(c, y, x)]
				sum += math.Abs(v-values[l.Index(c, y-1, x)]) + math.Abs(v-values[l.Index(c, y, x-1)])
			}
		}
	}
	return sum
}

// gather returns the place in from of each value of to, or nil if nothing moves.
func gather(from, to Layout) []int32 {
	if from == to {
		return nil
	}
	places := make([]int32, to.Channels*to.Height*to.Width)
	for c := range to.Channels {
		stored := c
		if to.BGR {
			stored = to.Channels - 1 - c
		}
		for y := range to.Height {
			for x := range to.Width {
				places[to.Index(c, y, x)] = int32(from.Index(stored, y, x))
			}
		}
	}
	return places
}
