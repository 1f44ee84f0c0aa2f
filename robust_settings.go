package holdfast

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"holdfast/internal/format/source"
	"holdfast/internal/graph"
	"holdfast/internal/local"
	"holdfast/internal/query"
)

// chooseHead finds the outputs that hold the network's answer, and how to judge them.
func (s *samples) chooseHead(r Robustness) (err error) {
	n := s.network
	s.head = local.Head{Inputs: n.Inputs(), Size: n.Outputs()}
	// A classifier may give its label beside its scores.
	scored, first := 0, 0
	for _, port := range n.graph.Outputs {
		if port.Type != graph.Integer {
			s.head.First, s.head.Size = first, port.Size()
			scored++
		}
		first += port.Size()
	}
	switch {
	case r.Tolerance != "" && r.Threshold != "":
		return errors.New("--tolerance is for a regressor and --threshold for a classifier; give one of them")
	case r.Tolerance != "":
		if scored > 1 {
			s.head.First, s.head.Size = 0, n.Outputs()
		}
		s.tolerance, err = spread("tolerance", r.Tolerance, s.head.Size, 0, nil)
		if slices.ContainsFunc(s.tolerance, func(t query.Number) bool { return t.Sign() < 0 }) {
			return errors.New("--tolerance must not be negative")
		}
		return err
	case scored != 1:
		return source.Errorf(n.path, 0, "a classifier needs one output tensor of scores, but this network has %d; for a regressor give --tolerance", scored)
	case s.head.Size > 1 && r.Threshold != "":
		return source.Errorf(n.path, 0, "--threshold is for a single output, but this network has %d", s.head.Size)
	case s.head.Size > 1:
		return nil
	case r.Threshold == "":
		return source.Errorf(n.path, 0, "the network has one output: give --tolerance if it is a regressor, or --threshold (0 for a logit, 0.5 for a probability) if it is a classifier")
	}
	threshold, err := spread("threshold", r.Threshold, 1, 0, nil)
	if err == nil {
		s.head.Threshold = threshold[0]
	}
	return err
}

// space reads the numbers that are given for each feature.
func (s *samples) space(d Data, r Robustness) (local.Space, error) {
	space := local.Space{Scale: s.data.Scale, Pixels: s.data.Pixels}
	switch strings.TrimPrefix(strings.ToLower(r.Norm), "l") {
	case "", "inf":
	case "2":
		space.Norm = 2
	case "1":
		space.Norm = 1
	default:
		return space, fmt.Errorf("unknown norm %q; choose inf, 2 or 1", r.Norm)
	}
	if r.Eps == "" {
		return space, errors.New("--eps is needed: the radius around each sample, such as 2/255")
	}
	var errs [3]error
	size, image := s.data.Features, s.data.Image
	space.Eps, errs[0] = spread("eps", r.Eps, size, image.Channels, image.Channel)
	space.Mean, errs[1] = spread("mean", cmp.Or(d.Mean, "0"), size, image.Channels, image.Channel)
	space.Std, errs[2] = spread("std", cmp.Or(d.Std, "1"), size, image.Channels, image.Channel)
	return space, cmp.Or(errs[:]...)
}

func spread(flag, text string, size, channels int, channel func(int) int) ([]query.Number, error) {
	values, err := local.ParseList(text)
	if err == nil {
		values, err = local.Spread(values, size, channels, channel)
	}
	if err != nil {
		return nil, fmt.Errorf("--%s %w", flag, err)
	}
	return values, nil
}
