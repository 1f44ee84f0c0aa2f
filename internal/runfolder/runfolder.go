// Package runfolder keeps the results of a run over many queries on disk, so
// that the run survives a kill and can be reported on.
//
// A folder holds:
//
//	run.json                the Manifest
//	results.jsonl           the journal: one Result a line; the last for an index counts
//	results.csv             the same results as a table, derived from the journal
//	counterexamples/N.json  the Counterexample of query N
//	proofs/N.proof          the proof of query N, if the setting "proofs" is there
//	load.jsonl              one Load a line
//
// A result exists once its journal line is complete, and whatever the line
// refers to is on disk before it. Fields may be added to these types without a
// new Version; none may be removed or change its meaning.
package runfolder

import (
	"math"
	"strconv"
	"time"
)

// Version is the format that this release writes. It reads all earlier ones.
const Version = 1

// The names within a folder.
const (
	manifestFile = "run.json"
	journalFile  = "results.jsonl"
	tableFile    = "results.csv"
	loadFile     = "load.jsonl"
	lockFile     = "run.lock"
	examplesDir  = "counterexamples"
	proofsDir    = "proofs"
)

// A Manifest says what was run.
type Manifest struct {
	Version int `json:"version"`
	// Command is "batch", "robust" or "radius".
	Command string    `json:"command"`
	Created time.Time `json:"created"`
	// Total counts the queries of the whole run, over all of its shards.
	Total int   `json:"total"`
	Shard Shard `json:"shard,omitzero"`
	// Inputs and Settings define the questions: a run resumes only if they are
	// the same. Settings are named as their flags are, such as "eps" and "norm".
	Inputs   []Input           `json:"inputs"`
	Settings map[string]string `json:"settings"`
	// Mode, Workers and Timeout (seconds; zero if there is none, or each query has
	// its own) are those of the latest invocation. They may change on a resume.
	Mode    string  `json:"mode"`
	Workers int     `json:"workers"`
	Timeout float64 `json:"timeout,omitempty"`
	// Image is nil unless the samples are pictures.
	Image *Image `json:"image,omitempty"`
}

// A Shard is the queries whose index leaves the remainder Index when divided by
// Count. The zero value is all of them.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// Has reports whether the shard holds the query with this index.
func (s Shard) Has(index int) bool { return s.Count <= 1 || index%s.Count == s.Index }

// Size returns how many of total queries the shard holds.
func (s Shard) Size(total int) int {
	if s.Count <= 1 {
		return total
	}
	return (total + s.Count - 1 - s.Index) / s.Count
}

func (s Shard) String() string {
	return strconv.Itoa(s.Index) + "/" + strconv.Itoa(max(s.Count, 1))
}

// An Input is a file that a run reads.
type Input struct {
	// Role is "network", "data" or "instances".
	Role string `json:"role"`
	Path string `json:"path"`
	// Digest identifies the content. It is empty for a list of instances, where
	// each Result carries its own.
	Digest string `json:"digest,omitempty"`
}

// An Image says how to draw a Counterexample's Original and Perturbed.
type Image struct {
	Height   int `json:"height"`
	Width    int `json:"width"`
	Channels int `json:"channels"`
	// ChannelsLast is true for the order HWC, and false for CHW.
	ChannelsLast bool `json:"channels_last"`
	// BGR says that the channels run blue, green, red.
	BGR bool `json:"bgr,omitempty"`
	// Min and Max are the values of black and of white.
	Min float64 `json:"min"`
	Max float64 `json:"max"`
}

// The verdicts of a Result.
const (
	Unsat         = "unsat"
	Sat           = "sat"
	Timeout       = "timeout"
	Unknown       = "unknown"
	Error         = "error"
	Misclassified = "misclassified"
)

// A Result answers one query.
type Result struct {
	// Index counts rows or samples from 0.
	Index   int    `json:"index"`
	Verdict string `json:"verdict"`
	// Seconds is the time for which the query ran, without the time it waited.
	Seconds float64 `json:"seconds"`
	// At is when it was settled, in seconds on the run's clock. That clock stands
	// still between a kill and the resume.
	At float64 `json:"at"`
	// Limit is the time-out that it had, in seconds; zero means none.
	Limit       float64 `json:"limit,omitempty"`
	Subproblems int64   `json:"subproblems"`
	Device      string  `json:"device"`
	// Parts counts the sub-queries that it was split into, if it was.
	Parts int `json:"parts,omitempty"`
	// Reason explains an Unknown or an Error.
	Reason  string `json:"reason,omitempty"`
	Warning string `json:"warning,omitempty"`

	// Network and Property are a batch's files as its list names them, and Digest
	// identifies their content.
	Network  string `json:"network,omitempty"`
	Property string `json:"property,omitempty"`
	Digest   string `json:"digest,omitempty"`

	// Name is a sample's file, if it has one of its own.
	Name string `json:"name,omitempty"`
	// Label is a sample's true class, Predicted the network's class for it, and
	// Adversarial the network's class for the counterexample.
	Label       *int `json:"label,omitempty"`
	Predicted   *int `json:"predicted,omitempty"`
	Adversarial *int `json:"adversarial,omitempty"`
	// OffTarget says that a regression sample is beyond the tolerance as it stands.
	OffTarget bool `json:"off_target,omitempty"`

	// Lower is a radius that is proved safe, and Upper one that is not safe.
	Lower *float64 `json:"lower,omitempty"`
	Upper *float64 `json:"upper,omitempty"`

	// Proof is the ProofFile of a decided query, if it has one. Its verifier writes it.
	Proof string `json:"proof_file,omitempty"`
	// File is the counterexample's file within the folder, with forward slashes.
	File string `json:"counterexample_file,omitempty"`
	// Example is what Writer.Commit writes to File. Reading leaves it nil.
	Example *Counterexample `json:"-"`
}

// A Counterexample is a point that violates a property.
type Counterexample struct {
	// Input and Output are the network's own, flattened.
	Input  Floats `json:"input"`
	Output Floats `json:"output"`
	// Original is the sample and Perturbed the counterexample, both in the units
	// of ε and in the network's order. A batch has neither.
	Original  Floats `json:"original,omitempty"`
	Perturbed Floats `json:"perturbed,omitempty"`
}

// Floats are numbers whose JSON form has null for those that are not finite.
type Floats []float64

// MarshalJSON writes each number in the shortest form that reads back exactly.
func (f Floats) MarshalJSON() ([]byte, error) {
	b := append(make([]byte, 0, 20*len(f)+2), '[')
	for i, x := range f {
		if i > 0 {
			b = append(b, ',')
		}
		if math.IsNaN(x) || math.IsInf(x, 0) {
			b = append(b, "null"...)
		} else {
			b = strconv.AppendFloat(b, x, 'g', -1, 64)
		}
	}
	return append(b, ']'), nil
}

// A Load is a reading of the workers. It covers the Span seconds that end at At,
// on the run's clock. The number of workers may differ after a resume.
type Load struct {
	At      float64      `json:"at"`
	Span    float64      `json:"span"`
	Workers []WorkerLoad `json:"workers"`
	// Suspended counts the tasks that wait in memory.
	Suspended int `json:"suspended"`
	// Bytes is the memory that the tasks hold.
	Bytes int64 `json:"bytes"`
}

// A WorkerLoad is one worker's part of a Load. All but Query lie in [0, 1].
type WorkerLoad struct {
	// CPU is the measured use of a core, Queue how full the worker's queue is, and
	// Load their weighted sum.
	CPU   float64 `json:"cpu"`
	Queue float64 `json:"queue"`
	Load  float64 `json:"load"`
	// Busy is the share of the span in which it had a task, and Blocked the share
	// in which it had none although tasks were waiting.
	Busy    float64 `json:"busy"`
	Blocked float64 `json:"blocked,omitempty"`
	// Query is the index of the query that it runs at At, or −1.
	Query int `json:"query"`
}
