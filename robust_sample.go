package holdfast

import (
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"holdfast/internal/format/dataset"
	"holdfast/internal/query"
	"holdfast/internal/runfolder"
)

// A sample is the question whether the network is right near one input.
type sample struct {
	*samples
	index int
	look  func() (observed, error)
}

// An observed is a sample with what the network makes of it.
type observed struct {
	dataset.Sample
	Predicted int
	Wrong     bool
}

func (s *samples) question(index int) question {
	return &sample{s, index, sync.OnceValues(func() (observed, error) { return s.observe(index) })}
}

func (s *samples) observe(index int) (o observed, err error) {
	defer rescue(&err)
	if err := s.data.Read(index, &o.Sample); err != nil {
		return o, err
	}
	outputs := s.network.graph.Eval(s.Input(o.Values))
	answer := s.head.Answer(outputs)
	if slices.ContainsFunc(answer, func(y float64) bool { return math.IsNaN(y) || math.IsInf(y, 0) }) {
		return o, errors.New("the network's output for this sample is not finite")
	}
	o.Predicted = s.head.Class(outputs, -1)
	if !s.data.Labelled {
		o.Label, o.Targets = o.Predicted, answer
	}
	o.Wrong = s.tolerance == nil && o.Predicted != o.Label
	for i, tolerance := range s.tolerance {
		o.Wrong = o.Wrong || math.Abs(answer[i]-o.Targets[i]) > tolerance.Up
	}
	return o, nil
}

// violation holds for the outputs that would be wrong for a sample.
func (s *samples) violation(o observed) query.Any {
	if s.tolerance == nil {
		return s.head.OtherClass(o.Label)
	}
	return s.head.OffTarget(o.Targets[:s.head.Size], s.tolerance)
}

func (*sample) timeout() time.Duration { return 0 }

func (s *sample) pose() (*posed, error) {
	o, err := s.look()
	if err != nil || o.Wrong && s.tolerance == nil {
		return nil, err
	}
	formula, err := s.Formula(o.Values, s.network.Outputs(), s.violation(o))
	if err != nil {
		return nil, err
	}
	p := &posed{networks: map[string]*Network{"": s.network}, property: newProperty(formula)}
	if o.Wrong {
		p.guess = s.Input(o.Values)
	}
	return p, nil
}

func (s *sample) describe(r *runfolder.Result) {
	r.Name = s.data.Name(s.index)
	o, err := s.look()
	if err != nil {
		r.Verdict, r.Reason = runfolder.Error, err.Error()
		return
	}
	if r.Example != nil {
		r.Example.Original, r.Example.Perturbed = s.Units(o.Values), s.Restore(r.Example.Input)
	}
	if s.tolerance != nil {
		r.OffTarget = o.Wrong && r.Verdict != runfolder.Unsat
		return
	}
	r.Label, r.Predicted = &o.Label, &o.Predicted
	if o.Wrong {
		r.Verdict, r.Reason = runfolder.Misclassified, ""
	} else if r.Example != nil {
		r.Adversarial = new(s.head.Class(r.Example.Output, o.Label))
	}
}
