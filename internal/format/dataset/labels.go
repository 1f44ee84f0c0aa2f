package dataset

import (
	"fmt"
	"math"
	"slices"
)

// labelsChecked is how many labels Open reads, to tell a few bad labels from labels
// that belong to another network.
const labelsChecked = 200

// classes returns the bound below which labels lie.
func (s *Set) classes() int {
	if s.opts.Classes > 0 {
		return s.opts.Classes
	}
	return math.MaxInt32
}

func (s *Set) isLabel(v float64) bool { return whole(v) && v >= 0 && v < float64(s.classes()) }

// readLabel reads a class number, or a one-hot row.
func (s *Set) readLabel(i int, dst *Sample) error {
	dst.scratch = resize(dst.scratch, s.truth.size())
	row := dst.scratch
	if err := s.truth.readFinite(i, row); err != nil {
		return err
	}
	if len(row) == 1 {
		if !s.isLabel(row[0]) {
			return s.truth.fault(i, "the label %v is not a whole number from 0 to %d", row[0], s.classes()-1)
		}
		dst.Label = int(row[0])
		return nil
	}
	hot := slices.Index(row, 1)
	for k, v := range row {
		if hot < 0 || k != hot && v != 0 {
			return s.truth.fault(i, "the label is not one-hot: it needs a single 1, and 0 elsewhere")
		}
	}
	dst.Label = hot
	return nil
}

// checkTruth refuses labels or targets that cannot belong to these samples and this network.
func (s *Set) checkTruth() error {
	t, classes := s.truth, s.opts.Classes
	size := t.size()
	switch {
	case t.n != s.Len:
		return fmt.Errorf("there are %d labels for %d samples", t.n, s.Len)
	case s.opts.Targets > 0 && t.words != nil:
		return fmt.Errorf("the labels are names (%s), but regression needs numbers", list(t.words))
	case s.opts.Targets > 0 && size != s.opts.Targets:
		return fmt.Errorf("a sample has %d targets, but the network has %d outputs", size, s.opts.Targets)
	case s.opts.Targets > 0:
		return nil
	case size == 0 || size > MaxFeatures || size > 1 && classes > 0 && size != classes:
		return fmt.Errorf("a label has %d values, but must be one number, or one-hot over the network's %d classes", size, classes)
	case t.words != nil && classes > 0 && len(t.words) != classes:
		return fmt.Errorf("there are %d class names (%s) for the network's %d classes, so their numbers are unknown; %s",
			len(t.words), list(t.words), classes, s.namesRemedy())
	}
	if lo, hi := t.span(); size == 1 && lo == 1 && hi == float64(classes) {
		return fmt.Errorf("the labels run from 1 to %d, but the network's classes run from 0 to %d; renumber them", classes, classes-1)
	}
	return s.checkFirstLabels()
}

func (s *Set) namesRemedy() string {
	if s.samples.files != nil {
		return "give --labels a file with all class names in the network's order"
	}
	return "use class numbers as labels"
}

func (s *Set) checkFirstLabels() error {
	var sample Sample
	var first error
	bad, n := 0, min(s.Len, labelsChecked)
	for i := range n {
		if err := s.readLabel(i, &sample); err != nil {
			if bad++; first == nil {
				first = err
			}
		}
	}
	if 3*bad > n && (bad > 1 || n == 1) {
		return fmt.Errorf("%w (%d of the first %d labels are unusable)", first, bad, n)
	}
	return nil
}
