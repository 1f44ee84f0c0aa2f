package local

import (
	"math"
	"math/big"

	"holdfast/internal/query"
)

// A side says whether ε is subtracted from a value, left out, or added.
type side int64

const (
	below side = iota
	centre
	above
	sides
)

// A sample gives the edges of its neighbourhood. They are rationals, such as
// (37/255 − 2/255 − 0.4914)/0.2023. Working them all out would take longer than
// most proofs do, so each is enclosed in floating point, and made exact on demand.
type sample struct {
	*Builder
	stored []float64
}

// edge returns the network's input i at one side of the neighbourhood.
func (s *sample) edge(i int, at side) query.Number {
	if s.Eps[i].Sign() == 0 {
		at = centre
	}
	v := s.stored[i]
	switch {
	case v == 0 && (at == centre || at == below && s.Pixels):
		return s.black[i]
	case v == s.Scale && (at == centre || at == above && s.Pixels):
		return s.white[i]
	}
	down, up := widen(v/s.Scale, v/s.Scale)
	if at == below {
		down, up = widen(down-s.Eps[i].Up, up-s.Eps[i].Down)
	} else if at == above {
		down, up = widen(down+s.Eps[i].Down, up+s.Eps[i].Up)
	}
	key := int64(i)*int64(sides) + int64(at)
	switch {
	case !s.Pixels || down > 0 && up < 1:
	case up <= 0:
		return s.black[i]
	case down >= 1:
		return s.white[i]
	default:
		return query.Rational(s.Rat(key))
	}
	down, up = widen(down-s.Mean[i].Up, up-s.Mean[i].Down)
	std := s.Std[i]
	down, up = widen(min(down/std.Down, down/std.Up), max(up/std.Down, up/std.Up))
	if down <= 0 && up >= 0 || !(std.Down > 0) { // an enclosure of 0 would be denormal
		return query.Rational(s.Rat(key))
	}
	return query.Lazy(down, up, s, key)
}

// widen encloses the exact results of two rounded operations.
func widen(down, up float64) (float64, float64) {
	return math.Nextafter(down, math.Inf(-1)), math.Nextafter(up, math.Inf(1))
}

// Rat returns an edge exactly.
func (s *sample) Rat(key int64) *big.Rat {
	i, at := key/int64(sides), side(key)%sides
	x := new(big.Rat).SetFloat64(s.stored[i])
	x.Quo(x, new(big.Rat).SetFloat64(s.Scale))
	if at == below {
		x.Sub(x, s.Eps[i].Rat())
	} else if at == above {
		x.Add(x, s.Eps[i].Rat())
	}
	if s.Pixels && x.Sign() < 0 {
		x.SetInt64(0)
	} else if s.Pixels && x.Num().Cmp(x.Denom()) > 0 {
		x.SetInt64(1)
	}
	x.Sub(x, s.Mean[i].Rat())
	return x.Quo(x, s.Std[i].Rat())
}
