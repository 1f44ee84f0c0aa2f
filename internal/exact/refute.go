package exact

import (
	"context"
	"math"
	"math/big"
)

const (
	// A hint within snapWithin of a fraction whose denominator is at most
	// snapDenominator is taken to mean that fraction. Float32 hints are this good.
	snapWithin      = 1e-6
	snapDenominator = 256
)

// A Hint is the multiplier that a floating-point pass gave to a ReLU, with the
// coefficient that the ReLU had in that pass.
type Hint struct {
	Value        int32
	Lambda, Coef float64
}

// Refute tries to refute a node by a dual pass with the multipliers that the hints
// seem to mean, and then by one with the hints as they stand. Mu weighs the clause's
// rows; nil weighs them equally. A ReLU with no hint passes through if it is on, and
// else gets zero. Rows are read only where a multiplier is not zero. The result is
// nil if neither pass refutes.
func Refute(ctx context.Context, n *Node, mu []float64, hints []Hint) (*Dual, error) {
	g := guess{job: &job{Node: n, ctx: ctx}, hints: make(map[int]Hint, len(hints))}
	weights := make([]float64, len(n.Rows))
	for k := range weights {
		if mu == nil {
			weights[k] = 1
		} else if mu[k] > 0 {
			weights[k] = mu[k]
		}
		g.scale = max(g.scale, weights[k])
	}
	largest := 0.0
	for _, h := range hints {
		g.hints[int(h.Value)], largest = h, max(largest, math.Abs(h.Lambda))
	}
	if g.scale == 0 {
		g.scale = largest
	}
	for _, g.snapping = range []bool{true, false} {
		exactMu := make([]*big.Rat, len(weights))
		for k, w := range weights {
			exactMu[k] = g.number(w / g.scale)
		}
		p, err := g.backward(exactMu, chooser{g.lambda, func(v int) bool { return g.hints[v].Lambda != 0 }})
		if err != nil {
			return nil, err
		}
		if d, err := p.refutation(); d != nil || err != nil || !g.snapped {
			return d, err
		}
	}
	return nil, nil
}

// A guess turns hints into exact multipliers.
type guess struct {
	*job
	hints map[int]Hint
	scale float64 // divides every hint
	// snapped records that snapping has changed something.
	snapping, snapped bool
}

func (g *guess) lambda(value int, a *big.Rat) *big.Rat {
	h, ok := g.hints[value]
	switch {
	case !ok:
		return g.byPhase(value, a)
	case a.Sign() == 0 || math.Abs(h.Coef) <= snapWithin*math.Abs(h.Lambda):
		return g.number(h.Lambda / g.scale)
	}
	slope, lo, hi := h.Lambda/h.Coef, g.Lo[value], g.Hi[value]
	if g.snapping && a.Sign() < 0 && lo < 0 && hi > 0 && !math.IsInf(hi-lo, 0) && math.Abs(slope-hi/(hi-lo)) <= snapWithin {
		g.snapped = true
		return mul(a, quo(fromFloat(hi), sub(fromFloat(hi), fromFloat(lo)))) // the chord
	}
	return mul(a, g.number(slope))
}

// number returns the fraction that x seems to mean, and zero if x is not finite.
func (g *guess) number(x float64) *big.Rat {
	r := fromFloat(x)
	if r == nil {
		return new(big.Rat)
	}
	for q := 1.0; g.snapping && q <= snapDenominator; q++ {
		if p := math.Round(x * q); math.Abs(p/q-x) <= snapWithin*max(1, math.Abs(x)) {
			near := quo(fromFloat(p), fromFloat(q))
			g.snapped = g.snapped || near.Cmp(r) != 0
			return near
		}
	}
	return r
}
