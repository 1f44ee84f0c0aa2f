// Package solve decides a query. It chooses among the attack, tightening and
// the searches from the problem's shape and from measured progress.
package solve

import (
	"holdfast/internal/crew"
	"holdfast/internal/network"
	"holdfast/internal/proof"
	"holdfast/internal/query"
	"holdfast/internal/search"
)

// A Problem is a lowered network, a query on it, and the judge of candidates.
type Problem struct {
	Net   *network.Net
	Query *query.Query
	// Judge replays a point near the given region on the original graph and
	// formula, after moving it onto inputs that the model can take. It returns
	// the point that it tried. Several workers may call it at once.
	Judge func(region int, x []float64) (Judgement, []float64)
	// Assume restricts the problem to one part of a partition.
	Assume []Assumption
	// Piece, if not nil, restricts it to what another solver has handed on.
	Piece *search.Piece
}

// A Sharer passes pieces of a search to other machines. The solver's verdict then
// speaks only of the rest.
type Sharer interface {
	Wanted() bool
	Give(*search.Piece)
}

// A Judgement is the outcome of a replay.
type Judgement uint8

// The outcomes of a replay.
const (
	Rejected   Judgement = iota // the point does not violate
	OnlyReal                    // it violates over the reals, but not in the model's element type
	OnlyNative                  // it violates in the element type, but is not shown to over the reals
	Confirmed                   // it is a counterexample
)

// An Assumption keeps one side of a split.
type Assumption = search.Side

// Options steer a run. The zero value is the default strategy on one worker.
type Options struct {
	// Crew does the work.
	Crew *crew.Crew
	// Memory caps the bytes that the run holds; zero means no cap.
	Memory int64
	// NoAttack turns the gradient attack off.
	NoAttack bool
	// Engine names a method; the empty name is the default strategy.
	Engine string
	// Proof, if not nil, receives the steps of a proof. The caller closes it.
	Proof *proof.Writer
	// Warm, if not nil, is an earlier proof, whole or partial, and Guess an input that
	// violated a related query. Both are only hints.
	Warm  *proof.File
	Guess []float64
	// Share, if not nil, is offered pieces once the query has proved hard.
	Share Sharer
	// Offload, if not nil, offers a device.
	Offload *search.Offload
	// Status, if not nil, is kept up to date while the run lasts.
	Status *Status
}

// A Verdict answers a query.
type Verdict uint8

// The verdicts. Timeout stands for any end of the context.
const (
	Unknown Verdict = iota
	Unsat
	Sat
	Timeout
)

// A Result is a verdict with its evidence.
type Result struct {
	Verdict Verdict
	// Point is the counterexample, or the point behind an Unknown, if any.
	Point []float64
	// Reason says why the verdict is Unknown.
	Reason string
	// Rounds lists the abstractions, if the engine is CETAR.
	Rounds []Round
	Progress
}
