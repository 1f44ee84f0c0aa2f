package holdfast

import (
	"context"
	"errors"
	"strconv"

	"holdfast/internal/format/dataset"
	"holdfast/internal/local"
	"holdfast/internal/query"
	"holdfast/internal/runfolder"
)

// Data names a data set, and says how its samples become a network's input. Only Path
// is needed. Numbers are text, so that they are exact: "0.03" or "2/255", or a list of
// those with one for each channel or for each feature, such as "0.485,0.456,0.406".
type Data struct {
	// Path is a file in the format IDX, CIFAR binary, .npy, .npz or CSV, or a folder
	// with a folder of PNG or JPEG files for each class.
	Path string
	// Labels is a file with the labels or targets, if Path does not hold them.
	// Without any, the network's own answer for each sample is taken to be right.
	Labels string
	// LabelColumn picks a table's labels or targets: "first", "last", "none", or a list
	// of names or of numbers from 1.
	LabelColumn string
	// Order and NetworkOrder are "chw" or "hwc": how the file stores colours, and how
	// the network takes them. BGR is for a network that takes blue first.
	Order, NetworkOrder string
	BGR                 bool
	// Scale is the stored value of a white pixel, such as "255" or "1". Pixels are divided
	// by it and kept within [0, 1]. It is "none" for features that have no such range.
	Scale string
	// The network's input is (value/Scale − Mean)/Std.
	Mean, Std string
	// Count, if positive, takes only the first samples.
	Count int
}

// Robustness says how far each sample may move, and what must then hold.
type Robustness struct {
	// Eps is the radius, in the units of value/Scale. Zero holds a feature fixed.
	Eps string
	// Norm is "inf" (the default), "2" or "1".
	Norm string
	// Tolerance makes the network a regressor, whose outputs must stay within this
	// distance of the sample's targets. It is one number, or one for each output.
	Tolerance string
	// Threshold makes a network with a single output a classifier: class 1 is above it.
	Threshold string
}

// Robust asks, for each sample, whether the network is right on every input near it.
// Unsat certifies the sample, and Sat gives an adversarial example. It ends as Batch does.
func Robust(ctx context.Context, n *Network, data Data, r Robustness, o RunOptions) (_ Summary, err error) {
	defer rescue(&err)
	set, err := openSamples(n, data, r)
	if err != nil {
		return Summary{}, err
	}
	if o.Outside.Path != "" && set.Norm != 0 {
		return Summary{}, errors.New("VNN-LIB cannot tell an outside verifier of an L1 or L2 ball; use --norm inf")
	}
	set.introduce(&o, true)
	summary, err := conduct(ctx, set.survey(data, r, o.Folder != ""), &o)
	set.review(summary, &o)
	return summary, err
}

// samples are a data set fitted to a network.
type samples struct {
	*local.Builder
	network *Network
	data    *dataset.Set
	count   int
	head    local.Head
	// tolerance is nil for a classifier.
	tolerance []query.Number
}

func openSamples(n *Network, d Data, r Robustness) (s *samples, err error) {
	if d.Count < 0 {
		return nil, errors.New("--count must not be negative")
	}
	s = &samples{network: n}
	if err = s.chooseHead(r); err != nil {
		return nil, err
	}
	o := dataset.Options{
		Input: []int{n.Inputs()}, Labels: d.Labels, LabelColumn: d.LabelColumn,
		Order: d.Order, NetworkOrder: d.NetworkOrder, BGR: d.BGR, Scale: d.Scale, Targets: len(s.tolerance),
	}
	if len(n.graph.Inputs) == 1 {
		o.Input = n.graph.Inputs[0].Shape
	}
	if s.tolerance == nil {
		o.Classes = s.head.Classes()
	}
	if s.data, err = dataset.Open(d.Path, o); err != nil {
		return nil, err
	}
	if s.count = s.data.Len; d.Count > 0 {
		s.count = min(s.count, d.Count)
	}
	space, err := s.space(d, r)
	if err != nil {
		return nil, err
	}
	s.Builder, err = local.NewBuilder(space)
	return s, err
}

func (s *samples) survey(d Data, r Robustness, recorded bool) *survey {
	m := runfolder.Manifest{Command: "robust", Total: s.count}
	m.Settings = map[string]string{
		"eps": r.Eps, "norm": "inf", "tolerance": r.Tolerance, "threshold": r.Threshold, "mean": d.Mean, "std": d.Std,
		"label-column": d.LabelColumn, "order": d.Order, "network-order": d.NetworkOrder, "scale": d.Scale,
	}
	if s.Norm != 0 {
		m.Settings["norm"] = strconv.Itoa(s.Norm)
	}
	if d.BGR {
		m.Settings["bgr"] = "true"
	}
	if recorded {
		m.Inputs = []runfolder.Input{
			{Role: "network", Path: absolute(s.network.path), Digest: networkDigest(s.network.path)},
			{Role: "data", Path: absolute(d.Path), Digest: s.data.Digest()},
		}
		if d.Labels != "" { // the data's digest covers them
			m.Inputs = append(m.Inputs, runfolder.Input{Role: "labels", Path: absolute(d.Labels)})
		}
	}
	if l := s.data.Image; l.Channels > 0 && s.Pixels {
		m.Image = &runfolder.Image{Height: l.Height, Width: l.Width, Channels: l.Channels, ChannelsLast: l.Interleaved, BGR: l.BGR, Max: 1}
	}
	return &survey{manifest: m, question: s.question}
}

// introduce tells the user what was worked out, and what looks like a mistake.
func (s *samples) introduce(o *RunOptions, epsIsRadius bool) {
	for _, note := range s.data.Notes {
		o.note("%s", note)
	}
	if !s.data.Labelled {
		o.note("the data have no labels, so the network's own answers are taken to be right; --labels names a file of them")
	}
	if eps := s.Eps[0]; epsIsRadius && s.Pixels && s.Norm == 0 && eps.Down >= 1 {
		o.note("pixels run from 0 to 1, so ε = %v allows any image; for grey levels write %v/255", eps, eps)
	}
}

// review warns of an accuracy that suggests that the network was given the wrong input.
func (s *samples) review(summary Summary, o *RunOptions) {
	// Accuracy is near chance within this share of the way from chance to perfect.
	const nearChance, fewest = 0.2, 5
	judged, chance := summary.Correct+summary.Misclassified, 1/float64(s.head.Classes())
	if s.tolerance != nil || judged < fewest || summary.Settled < summary.Total {
		return
	}
	if accuracy := float64(summary.Correct) / float64(judged); accuracy <= chance+nearChance*(1-chance) {
		o.note("the clean accuracy, %.1f%%, is near chance (%.1f%%): check the labels, --mean and --std. %s", 100*accuracy, 100*chance, s.data.Advice())
	}
}
