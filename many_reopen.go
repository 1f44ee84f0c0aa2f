package holdfast

import (
	"fmt"

	"holdfast/internal/runfolder"
)

// reopen returns the survey that a run folder answers, from its manifest. It is an
// error if the files have changed since.
func reopen(run *runfolder.Run) (*survey, error) {
	m := run.Manifest
	s, err := surveyOf(m)
	if err != nil {
		return nil, err
	}
	s.manifest.Settings = m.Settings
	change := s.manifest.Differs(m)
	for i := 0; change == "" && s.changed != nil && i < len(run.Results); i++ {
		change = s.changed(run.Results[i])
	}
	if change != "" {
		return nil, fmt.Errorf("%s: since this run, %s", run.Dir, change)
	}
	return s, nil
}

func surveyOf(m runfolder.Manifest) (*survey, error) {
	paths, set := map[string]string{}, m.Settings
	for _, in := range m.Inputs {
		paths[in.Role] = in.Path
	}
	if m.Command == "batch" {
		return batchSurvey(paths["instances"], true)
	}
	n, err := LoadNetwork(paths["network"])
	if err != nil {
		return nil, err
	}
	d := Data{
		Path: paths["data"], Labels: paths["labels"], LabelColumn: set["label-column"], Order: set["order"],
		NetworkOrder: set["network-order"], BGR: set["bgr"] != "", Scale: set["scale"], Mean: set["mean"], Std: set["std"], Count: m.Total,
	}
	r := Robustness{Eps: set["eps"], Norm: set["norm"], Tolerance: set["tolerance"], Threshold: set["threshold"]}
	samples, err := openSamples(n, d, r)
	if err != nil {
		return nil, err
	}
	return samples.survey(d, r, true), nil
}
