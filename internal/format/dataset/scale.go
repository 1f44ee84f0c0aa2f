package dataset

import (
	"fmt"
	"strconv"
)

const (
	fullByte = 255
	// brightest is the least that the greatest value must be for numbers to be taken
	// as pixels from 0 to 255. Scanned digits from 0 to 16, say, are not.
	brightest = 128
)

// parseScale applies --scale, if it is given.
func (s *Set) parseScale() error {
	s.Scale = 1
	if s.opts.Scale == "" || s.opts.Scale == none {
		return nil
	}
	scale, err := strconv.ParseFloat(s.opts.Scale, 64)
	if err != nil || !finite(scale) || scale <= 0 {
		return fmt.Errorf("--scale is %q, but must be the value of a full pixel, such as 255 or 1, or none", s.opts.Scale)
	}
	s.Scale, s.Pixels = scale, true
	return nil
}

// fitScale works out the scale from all values, so that it does not depend on which
// samples are used.
func (s *Set) fitScale() error {
	switch {
	case s.opts.Scale != "":
		return nil
	case s.samples.layout != Layout{}:
		s.Scale, s.Pixels = fullByte, true
		return nil
	case s.Image == Layout{}:
		s.note("the values are plain features: ε is in their own units, and they have no range (--scale)")
		return nil
	}
	s.Pixels = true
	switch lo, hi := s.samples.span(); {
	case lo >= 0 && hi <= 1:
		s.note("the values are read as pixels from 0 to 1 (--scale)")
	case s.samples.bytes:
		s.Scale = fullByte
	case lo >= 0 && hi >= brightest && hi <= fullByte:
		s.Scale = fullByte
		s.note("the values are read as pixels from 0 to 255 (--scale)")
	default:
		return fmt.Errorf("the values run from %.6g to %.6g, so their scale is unclear; give --scale with the value of a full pixel, "+
			"or --scale none if they are not pixels or are normalised already", lo, hi)
	}
	return nil
}
