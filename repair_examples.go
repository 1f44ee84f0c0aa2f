package holdfast

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"slices"

	"holdfast/internal/format/dataset"
	"holdfast/internal/kernel"
	"holdfast/internal/query"
	"holdfast/internal/repair"
)

// examples are where a repair keeps the network's behaviour: data, or else boxes.
type examples struct {
	data  []repair.Example
	boxes []query.Region
}

func (e *examples) open(n *Network, queries []*query.Query, o *RepairOptions) (err error) {
	switch {
	case o.Data.Path != "" && o.Domain != nil:
		return errors.New("give --data or --domain, and not both")
	case o.Data.Path != "":
		return e.read(n, o)
	case o.Domain != nil:
		e.boxes, err = o.Domain.boxes(n)
	default:
		for _, q := range queries {
			e.boxes = append(e.boxes, q.Regions...)
		}
	}
	if err == nil && len(e.boxes) == 0 {
		return errors.New("there is no input at which to keep the network's behaviour; give --data or --domain")
	}
	return err
}

func (e *examples) read(n *Network, o *RepairOptions) error {
	r := Robustness{Eps: "0"}
	if o.Regression || n.Outputs() == 1 {
		r.Tolerance = "0"
	}
	set, err := openSamples(n, o.Data, r)
	if err != nil {
		return err
	}
	for index := range set.count {
		var s dataset.Sample
		if err := set.data.Read(index, &s); err != nil {
			return err
		}
		example := repair.Example{Input: set.Input(s.Values), Label: -1}
		if set.data.Labelled && set.tolerance == nil {
			example.Label = set.head.First + s.Label
		} else if set.data.Labelled && set.head.Size == n.Outputs() {
			example.Targets = s.Targets
		}
		e.data = append(e.data, example)
	}
	return nil
}

func (e *examples) draw(random *rand.Rand) repair.Example {
	if len(e.data) > 0 {
		return e.data[random.IntN(len(e.data))]
	}
	return repair.Example{Input: repair.Draw(&e.boxes[random.IntN(len(e.boxes))], random, 1), Label: -1}
}

// A Drift says how far a repair has moved a network's behaviour: on the data, or on
// inputs drawn uniformly from the boxes. Inputs that violated a property are left out,
// and outputs are taken before any Softmax.
type Drift struct {
	Samples int `json:"samples"`
	// SameHighest and SameLowest are the shares of the samples that keep those outputs.
	SameHighest float64 `json:"same_highest"`
	SameLowest  float64 `json:"same_lowest"`
	// MeanChange and LargestChange are those of an output.
	MeanChange    float64 `json:"mean_change"`
	LargestChange float64 `json:"largest_change"`
	// Accuracy holds the share of labelled samples that were right before and are after.
	Accuracy []float64 `json:"accuracy,omitempty"`
	// Weights is the length of the change in the stored numbers, over their own.
	Weights float64 `json:"weights"`
}

func (m *mender) drift(p repair.Problem) (d Drift) {
	// The samples are fewer on a large network, so that this stays quick.
	const most, fewest, products = 20_000, 200, 400_000_000
	count := min(max(products/(1+p.Graph.Summary().Parameters), fewest), most)
	if len(m.examples.data) > 0 {
		count = min(len(m.examples.data), most)
	}
	mended, _ := m.latest.logits()
	random, right := rand.New(rand.NewPCG(5, 6)), [2]float64{}
	same := func(a, b []float64, extreme func([]float64) float64) float64 {
		if slices.Index(a, extreme(a)) == slices.Index(b, extreme(b)) {
			return 1
		}
		return 0
	}
	for i := range count {
		e := m.examples.draw(random)
		if len(m.examples.data) > 0 {
			e = m.examples.data[i]
		}
		old, now := p.Graph.Eval(e.Input), mended.Eval(e.Input)
		for side, y := range [2][]float64{old, now} {
			if e.Label >= 0 && y[e.Label] == slices.Max(y) {
				right[side]++
			}
		}
		if values := slices.Concat(e.Input, old); slices.ContainsFunc(p.Queries, func(q *query.Query) bool { return q.Violates(values) }) {
			continue
		}
		d.Samples++
		d.SameHighest, d.SameLowest = d.SameHighest+same(old, now, slices.Max), d.SameLowest+same(old, now, slices.Min)
		for k := range old {
			change := math.Abs(now[k] - old[k])
			d.MeanChange, d.LargestChange = d.MeanChange+change/float64(len(old)), max(d.LargestChange, change)
		}
	}
	kept := float64(max(d.Samples, 1))
	d.SameHighest, d.SameLowest, d.MeanChange = d.SameHighest/kept, d.SameLowest/kept, d.MeanChange/kept
	if len(m.examples.data) > 0 && m.examples.data[0].Label >= 0 {
		d.Accuracy = []float64{right[0] / float64(count), right[1] / float64(count)}
	}
	moved, length := 0.0, 0.0
	for i := range min(len(p.Graph.Nodes), len(mended.Nodes)) {
		if old, now := p.Graph.Nodes[i].Data.Values(), slices.Clone(mended.Nodes[i].Data.Values()); len(old) == len(now) && p.Graph.Nodes[i].Name != "" {
			kernel.Axpy(now, old, -1)
			moved, length = moved+kernel.Dot(now, now), length+kernel.Dot(old, old)
		}
	}
	d.Weights = math.Sqrt(moved / cmp.Or(length, 1))
	return d
}
