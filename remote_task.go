package holdfast

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math/big"
	"sync"
	"time"

	"holdfast/internal/format/source"
	"holdfast/internal/local"
	"holdfast/internal/proof"
	"holdfast/internal/query"
	"holdfast/internal/runfolder"
	"holdfast/internal/schedule"
	"holdfast/internal/search"
	"holdfast/internal/wire"
)

// A Cluster is a link to many machines, as package holdfast/cluster dials it.
type Cluster = wire.Link

// An order is a query as a worker gets it. It holds content and hashes of content, and
// has no place for a path or a command.
type order struct {
	Timeout    time.Duration
	Engine     string     `json:",omitempty"`
	NoAttack   bool       `json:",omitempty"`
	Arithmetic Arithmetic `json:",omitempty"`
	Proof      bool       `json:",omitempty"`
	Networks   map[string]content

	// Either Property is set, or Setting is the hash of a setting for Sample.
	Property *content  `json:",omitempty"`
	Setting  string    `json:",omitempty"`
	Sample   *observed `json:",omitempty"`
	// Piece, if set, is the only part of the query to solve.
	Piece *search.Piece `json:",omitempty"`
}

// A content is a file, by its hash or as it stands.
type content struct {
	// Format is "nnet", "rlv" or empty.
	Format string `json:",omitempty"`
	Hash   string `json:",omitempty"`
	Text   []byte `json:",omitempty"`
}

func formatOf(path string) string {
	return map[string]string{".nnet": "nnet", ".rlv": "rlv"}[source.Ext(path)]
}

func (c content) name(base string) string {
	return base + map[string]string{"nnet": ".nnet", "rlv": ".rlv"}[c.Format]
}

// A setting is what the samples of a run have in common.
type setting struct {
	Scale                     float64
	Pixels                    bool
	Norm                      int
	Eps, Mean, Std, Tolerance exact
	First, Size               int
	Threshold                 exact
	// Radius is set if the samples are to be bracketed.
	Radius *bracketing `json:",omitempty"`
}

// exact is numbers that JSON keeps as fractions.
type exact []query.Number

func (e exact) MarshalJSON() ([]byte, error) {
	texts := make([]string, len(e))
	for i, n := range e {
		if i > 0 && n == e[i-1] {
			continue // the empty text repeats the last number
		}
		texts[i] = n.Rat().RatString()
	}
	return json.Marshal(texts)
}

func (e *exact) UnmarshalJSON(data []byte) error {
	var texts []string
	if err := json.Unmarshal(data, &texts); err != nil {
		return err
	}
	known := map[string]query.Number{}
	for _, text := range texts {
		if _, seen := known[text]; !seen {
			r, ok := new(big.Rat).SetString(text)
			if !ok {
				return errors.New("a number is malformed")
			}
			known[text] = query.Rational(r)
		}
		*e, known[""] = append(*e, known[text]), known[text]
	}
	return nil
}

func (s *samples) setting(radius *bracketing) setting {
	return setting{s.Scale, s.Pixels, s.Norm, s.Eps, s.Mean, s.Std, s.tolerance, s.head.First, s.head.Size, exact{s.head.Threshold}, radius}
}

// samples returns what the setting was made from, without its data.
func (s *setting) samples(n *Network) (*samples, error) {
	if len(s.Threshold) != 1 || len(s.Eps) != n.Inputs() || len(s.Mean) != n.Inputs() || len(s.Std) != n.Inputs() {
		return nil, errors.New("the run's settings do not fit its network")
	}
	builder, err := local.NewBuilder(local.Space{Scale: s.Scale, Pixels: s.Pixels, Norm: s.Norm, Eps: s.Eps, Mean: s.Mean, Std: s.Std})
	head := local.Head{Inputs: n.Inputs(), First: s.First, Size: s.Size, Threshold: s.Threshold[0]}
	return &samples{Builder: builder, network: n, head: head, tolerance: s.Tolerance}, err
}

// A finding is a worker's answer to an order.
type finding struct {
	Verdict     schedule.Verdict
	Reason      string `json:",omitempty"`
	Subproblems int64
	Ran         time.Duration
	Device      string
	// Input is a counterexample, which is yet to be replayed.
	Input    runfolder.Floats `json:",omitempty"`
	Warnings []string         `json:",omitempty"`
	// Bound is nil unless it is finite. Lower and Upper are those of a radius.
	Bound, Lower, Upper *float64 `json:",omitempty"`
	// Proof is the hash of the proof, and Pieces gives the state in it of each task that was handed on.
	Proof  string              `json:",omitempty"`
	Pieces map[string]proof.ID `json:",omitempty"`
}

// A shipper turns questions into orders, and stores each file once.
type shipper struct {
	link Cluster
	// hashes is keyed by a network's digest, or by a *samples.
	hashes sync.Map
}

func (s *shipper) once(ctx context.Context, key any, data func() ([]byte, error)) (string, error) {
	if hash, ok := s.hashes.Load(key); ok {
		return hash.(string), nil
	}
	bytesOf, err := data()
	if err != nil {
		return "", err
	}
	hash, err := s.link.Put(ctx, bytes.NewReader(bytesOf))
	if err == nil {
		s.hashes.Store(key, hash)
	}
	return hash, err
}

// order returns nil if there is nothing to solve.
func (s *shipper) order(ctx context.Context, q question, o *Options, timeout time.Duration, proofs bool) ([]byte, error) {
	p, err := q.pose()
	if p == nil {
		return nil, err
	}
	made := order{Timeout: timeout, Engine: o.Engine, NoAttack: o.NoAttack, Arithmetic: o.Arithmetic, Proof: proofs, Networks: map[string]content{}}
	for name, n := range p.networks {
		hash, err := s.once(ctx, absolute(n.path)+n.digest(), func() ([]byte, error) { return n.withWeights(nil) })
		if err != nil {
			return nil, err
		}
		made.Networks[name] = content{Format: formatOf(n.path), Hash: hash}
	}
	one, _ := q.(*sample)
	var radius *bracketing
	if b, ok := q.(*bracket); ok {
		one, radius = b.sample, &b.bracketing
	}
	if one == nil {
		made.Property = &content{Format: formatOf(p.property.path), Text: p.property.text}
		return json.Marshal(made)
	}
	seen, _ := one.look() // pose has reported any error
	made.Sample = &seen
	if made.Setting, err = s.once(ctx, one.samples, func() ([]byte, error) { return json.Marshal(one.setting(radius)) }); err != nil {
		return nil, err
	}
	return json.Marshal(made)
}
