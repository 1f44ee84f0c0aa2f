// Package exact settles ties, which no floating-point bound can: it works in
// rational arithmetic on the lowered network and on the query's exact numbers.
//
// A region's ball is left out. That is sound for a refutation, and a point is only
// ever a candidate for the replay.
package exact

import (
	"context"
	"errors"
	"math/big"

	"holdfast/internal/network"
	"holdfast/internal/query"
)

// MaxWork limits one call, to a few seconds. Multiplying by one weight costs 1, and
// an operation on fractions 16 or more, by their length.
const MaxWork = 50_000_000

// ErrTooLarge says that a call would need more than MaxWork.
var ErrTooLarge = errors.New("too large for exact arithmetic")

// A Node is one clause in one part of a region.
type Node struct {
	// Net is the lowered network, not a reduction of it.
	Net    *network.Net
	Region *query.Region
	// Rows are the clause's rows, as indices into Region.Rows.
	Rows []int32
	// Lo and Hi are indexed by value. They bound each neuron's argument, and each
	// input, which the region's exact box bounds too. They may be infinite, and are
	// not read for Linear and Product values.
	Lo, Hi []float64
}

// A Dual holds multipliers whose Lagrangian bound refutes a node: it is positive, or
// zero with weight on a strict row. They are all zero if the node's bounds cross.
type Dual struct {
	// Mu weighs the clause's rows, in order.
	Mu []*big.Rat
	// Lambda[i] is the multiplier of the ReLU Values[i]. Every ReLU that the bound
	// involves is listed, in rising order.
	Values []int32
	Lambda []*big.Rat
}

// A job is one call: its node, its exact box, and the work done so far.
type job struct {
	*Node
	ctx          context.Context
	work         int
	boxLo, boxHi []*big.Rat // nil until needed
	ranges       []interval // nil until needed
}

func (j *job) spend(work int) error {
	if j.work += work; j.work > MaxWork {
		return ErrTooLarge
	}
	return j.ctx.Err()
}

// box returns the exact range of an input.
func (j *job) box(input int) (lo, hi *big.Rat) {
	if j.boxLo == nil {
		j.boxLo, j.boxHi = make([]*big.Rat, j.Net.Inputs), make([]*big.Rat, j.Net.Inputs)
	}
	if j.boxLo[input] == nil {
		lo, hi = j.Region.Lo[input].Rat(), j.Region.Hi[input].Rat()
		if r := fromFloat(j.Lo[input]); r != nil && r.Cmp(lo) > 0 {
			lo = r
		}
		if r := fromFloat(j.Hi[input]); r != nil && r.Cmp(hi) < 0 {
			hi = r
		}
		j.boxLo[input], j.boxHi[input] = lo, hi
	}
	return j.boxLo[input], j.boxHi[input]
}

// value returns the value that a query's variable is.
func (j *job) value(variable int32) int {
	if output := int(variable) - j.Net.Inputs; output >= 0 {
		return int(j.Net.Outputs[output])
	}
	return int(variable)
}

// fromFloat returns nil for a number that is not finite.
func fromFloat(f float64) *big.Rat { return new(big.Rat).SetFloat64(f) }

func add(x, y *big.Rat) *big.Rat { return new(big.Rat).Add(x, y) }
func sub(x, y *big.Rat) *big.Rat { return new(big.Rat).Sub(x, y) }
func mul(x, y *big.Rat) *big.Rat { return new(big.Rat).Mul(x, y) }
func quo(x, y *big.Rat) *big.Rat { return new(big.Rat).Quo(x, y) }
func neg(x *big.Rat) *big.Rat    { return new(big.Rat).Neg(x) }
func whole(n int) *big.Rat       { return new(big.Rat).SetInt64(int64(n)) }

func zeros(n int) []*big.Rat {
	v := make([]*big.Rat, n)
	for i := range v {
		v[i] = new(big.Rat)
	}
	return v
}
