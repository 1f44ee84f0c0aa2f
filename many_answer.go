package holdfast

import (
	"encoding/json"
	"math"
	"time"

	"holdfast/internal/runfolder"
)

// The verdicts that only a run over many queries gives.
const (
	// Misclassified says that the network is wrong on the sample itself.
	Misclassified Verdict = runfolder.Misclassified
	// Failed says that the query could not be asked or answered, for Answer.Reason.
	Failed Verdict = runfolder.Error
)

// An Answer settles one query of many.
type Answer struct {
	// Index counts instances or samples from 0.
	Index   int
	Verdict Verdict
	// Reason says why the query is undecided or has failed.
	Reason string
	// Warning suggests a mistake in the property.
	Warning string
	// Network and Property are an instance's files, as its list names them.
	Network, Property string
	// Name says where a sample is: its image file, or its line in a table.
	Name string
	// OffTarget says that a regression sample is beyond the tolerance as it stands.
	OffTarget bool
	// Label is a sample's class, Predicted the network's class for it, and Adversarial
	// the class that beats the label at the counterexample. Each is −1 if there is none.
	Label, Predicted, Adversarial int
	// Input is the counterexample as the network takes it, and Output what it gives.
	Input, Output []float64
	// Lower is a radius that is proved safe, and Upper one within which Input lies, or
	// +Inf. Only Radius sets them.
	Lower, Upper float64
	// Elapsed is the time for which the query ran, without the time that it waited.
	Elapsed     time.Duration
	Subproblems int64
	// Resumed says that an earlier run found the answer.
	Resumed bool

	record runfolder.Result
	radius bool
}

func newAnswer(r runfolder.Result, resumed, radius bool) *Answer {
	class := func(c *int) int {
		if c == nil {
			return -1
		}
		return *c
	}
	a := &Answer{
		Index: r.Index, Verdict: Verdict(r.Verdict), Reason: r.Reason, Warning: r.Warning, Network: r.Network, Property: r.Property,
		Name: r.Name, OffTarget: r.OffTarget, Label: class(r.Label), Predicted: class(r.Predicted), Adversarial: class(r.Adversarial),
		Elapsed: fromSeconds(r.Seconds), Subproblems: r.Subproblems, Resumed: resumed, record: r, radius: radius,
	}
	if a.Upper = math.Inf(1); r.Upper != nil {
		a.Upper = *r.Upper
	}
	if r.Lower != nil {
		a.Lower = *r.Lower
	}
	if r.Example != nil {
		a.Input, a.Output = r.Example.Input, r.Example.Output
	}
	return a
}

func fromSeconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// MarshalJSON gives the answer as a run folder records it, with its counterexample.
func (a *Answer) MarshalJSON() ([]byte, error) {
	record := a.record
	record.Digest = ""
	var lower, upper any // a radius has both, if only as null
	if a.radius {
		lower, upper = a.Lower, record.Upper
	}
	return json.Marshal(struct {
		runfolder.Result
		Lower   any              `json:"lower,omitempty"`
		Upper   any              `json:"upper,omitempty"`
		Resumed bool             `json:"resumed,omitempty"`
		Input   runfolder.Floats `json:"input,omitempty"`
		Output  runfolder.Floats `json:"output,omitempty"`
	}{record, lower, upper, a.Resumed, a.Input, a.Output})
}

// A Summary counts the answers of a run, those that it resumed included.
type Summary struct {
	// Total counts the run's queries, Settled those with an answer, and Resumed the
	// answers that an earlier run found.
	Total, Settled, Resumed int
	// These count the answers by verdict.
	Unsat, Sat, Timeout, Unknown, Misclassified, Failed int
	// Correct counts the samples on which the network is right, and Broken those of
	// them that have a counterexample. So, over Total, the clean accuracy is Correct,
	// the certified accuracy Unsat, and the accuracy under attack Correct − Broken.
	Correct, Broken int
	// Elapsed leaves out the earlier runs.
	Elapsed time.Duration
}

func (s *Summary) add(r *runfolder.Result, resumed bool) {
	s.Settled++
	if resumed {
		s.Resumed++
	}
	switch Verdict(r.Verdict) {
	case Unsat:
		s.Unsat++
	case Sat:
		s.Sat++
	case Timeout:
		s.Timeout++
	case Unknown:
		s.Unknown++
	case Misclassified:
		s.Misclassified++
		return
	case Failed:
		s.Failed++
	}
	// A failed query may be a sample that could not even be read.
	if sample := r.Network == ""; sample && !r.OffTarget && (r.Verdict != runfolder.Error || r.Predicted != nil) {
		if s.Correct++; r.Verdict == runfolder.Sat {
			s.Broken++
		}
	}
}
