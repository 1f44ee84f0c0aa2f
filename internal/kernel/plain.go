package kernel

import "math"

// plain is the set of twins. It runs anywhere, and the others are tested against it.
var plain = set{
	"plain Go", gatherGo, scatterGo, seatGo, relaxGo, adoptGo, cornerGo, advanceGo, topGo,
	rectifyGo, gateGo, descendGo, spanGo, combineGo, narrowGo, axpyGo, dotGo,
}

func gatherGo(dst *[PanelRows]Vec, p *Panel, src []Vec) {
	for r := range p.Rows {
		for i := range Lanes {
			dst[r][i] = p.Bias[r]
		}
		for k, col := range p.Cols {
			addScaled(&dst[r], &src[col], p.Weights[k*PanelRows+r])
		}
	}
}

func scatterGo(dst []Vec, p *Panel, src *[PanelRows]Vec) {
	for k, col := range p.Cols {
		var sum Vec
		for r := range p.Rows {
			addScaled(&sum, &src[r], p.Weights[k*PanelRows+r])
		}
		addScaled(&dst[col], &sum, 1)
	}
}

func addScaled(dst, x *Vec, w float32) {
	for i := range Lanes {
		dst[i] += w * x[i]
	}
}

func seatGo(n []Neuron, lo, hi []float32) {
	for k := range n {
		var alpha float32
		if lo[k] < 0 && hi[k] > -lo[k] {
			alpha = 1
		}
		v := &n[k]
		v.Moment, v.Square, v.Score = Vec{}, Vec{}, Vec{}
		for i := range Lanes {
			v.Lo[i], v.Hi[i], v.Param[i], v.Reach[i] = lo[k], hi[k], alpha, 1
		}
	}
}

func relaxGo(lambda *[PanelRows]Vec, p *Panel, a []Vec, n []Neuron, s *Sums) {
	for i := range Lanes {
		var bound, slack float32
		for r := range a {
			lo, hi, param, coef := n[r].Lo[i], n[r].Hi[i], n[r].Param[i], a[r][i]
			var lam, least float32
			switch {
			case hi <= 0:
				lam = 0*coef - param // a NaN must not vanish
				least = min(-lam*lo, -lam*hi)
			case lo >= 0:
				lam = coef - param
				least = min((coef-lam)*lo, (coef-lam)*hi)
			default:
				if coef < 0 {
					param = hi / (hi - lo)
				}
				lam = param * coef
				least = min(-lam*lo, (coef-lam)*hi, 0)
			}
			lambda[r][i] = lam
			bound += least + lam*p.Bias[r]
			slack += abs(lam) * (s.Gamma*p.Bracket[r] + p.Err[r])
		}
		s.Bound[i] += float64(bound)
		s.Slack[i] += float64(slack)
	}
}

func adoptGo(a []Vec, n []Neuron) {
	for r := range a {
		v := &n[r]
		for i, lambda := range &v.Best {
			switch {
			case lambda != lambda:
			case v.Hi[i] <= 0:
				v.Param[i] = -lambda
			case v.Lo[i] >= 0:
				v.Param[i] = a[r][i] - lambda
			case a[r][i] > 0:
				v.Param[i] = min(max(lambda/a[r][i], 0), 1)
			}
		}
	}
}

func cornerGo(coef []Vec, s *Sums) {
	for k := range coef {
		for i, c := range &coef[k] {
			s.Bound[i] -= float64(abs(c))
			coef[k][i] = -sign(c)
		}
	}
}

func advanceGo(h []Vec, z *[PanelRows]Vec, n []Neuron, s *Step) {
	for r := range h {
		v := &n[r]
		for i := range Lanes {
			if s.Better[i] > 0 {
				v.Best[i] = v.Param[i]
			}
			if v.Lo[i] < 0 && v.Hi[i] > 0 {
				h[r][i] = v.advanceOpen(i, h[r][i], z[r][i], s.AlphaRate)
				continue
			}
			v.AdvanceBeta(i, z[r][i], s.BetaRate)
			h[r][i] = 0
			if v.Hi[i] > 0 {
				h[r][i] = z[r][i]
			}
		}
	}
}

func (v *Neuron) advanceOpen(i int, a, z, rate float32) float32 {
	lo, slope := v.Lo[i], v.Hi[i]/(v.Hi[i]-v.Lo[i])
	h := v.Param[i] * z
	if a < 0 {
		h = slope * (z - lo)
	}
	v.Score[i] += max(-a, LowerLineShare*a) * -lo * slope
	v.Param[i] = min(max(v.Param[i]+rate*v.Adam(i, max(a, 0)*z), 0), 1)
	return h
}

// AdvanceBeta takes one step on lane i's β, given the argument z. The bound has
// a kink at β = 0, so a step stops there.
func (v *Neuron) AdvanceBeta(i int, z, rate float32) {
	beta, edge := v.Param[i], min(max(z, v.Lo[i]), v.Hi[i])
	if beta > 0 {
		edge = v.Lo[i]
	} else if beta < 0 {
		edge = v.Hi[i]
	}
	side := beta
	if beta == 0 {
		side = edge - z
	}
	v.Param[i] = beta + rate*v.Reach[i]*v.Adam(i, edge-z)
	if !(v.Param[i]*side > 0) {
		v.Param[i] = 0
	}
}

// Adam takes in lane i's gradient and returns the direction of its step.
func (v *Neuron) Adam(i int, grad float32) float32 {
	v.Moment[i] = MomentDecay*v.Moment[i] + grad
	v.Square[i] = SquareDecay*v.Square[i] + grad*grad + SquareFloor
	return v.Moment[i] / float32(math.Sqrt(float64(v.Square[i])))
}

func topGo(score, index *Vec, n []Neuron, first float32) {
	for k := range n {
		for i, s := range &n[k].Score {
			if s > score[i] {
				score[i], index[i] = s, first+float32(k)
			}
		}
	}
}

func rectifyGo(h []Vec, z *[PanelRows]Vec) {
	for r := range h {
		for i := range Lanes {
			h[r][i] = max(z[r][i], 0)
		}
	}
}

func gateGo(z *[PanelRows]Vec, a []Vec, sharpness *Vec, scale float32) {
	for r := range a {
		for i := range Lanes {
			z[r][i] = a[r][i] * min(max(0.5+z[r][i]*(sharpness[i]*scale), 0), 1)
		}
	}
}

func descendGo(x, grad []Vec, size *Vec) {
	for k := range x {
		for i := range Lanes {
			x[k][i] = min(max(x[k][i]-size[i]*sign(grad[k][i]), -1), 1)
		}
	}
}

func spanGo(dst, w []float64, stride int, f []Factor) {
	clear(dst)
	for k := range f {
		for r, x := range w[k*stride:][:stride] {
			dst[r] += x * f[k].Signed[0]
			dst[stride+r] += x * f[k].Signed[1]
			dst[2*stride+r] += math.Abs(x) * f[k].Absolute[0]
			dst[3*stride+r] += math.Abs(x) * f[k].Absolute[1]
		}
	}
}

func combineGo(dst []float64, at []int32, src []float64, srcStride int, pick []int32, w []float64, stride int) {
	for i, col := range at {
		for k, row := range pick {
			axpyGo(dst[int(col)*stride:], w[k*stride:][:stride], src[i*srcStride+int(row)])
		}
	}
}

func narrowGo(dst []float32, src []float64, stride int, scale []float64) {
	for k, s := range scale {
		for r := range PanelRows {
			dst[k*PanelRows+r] = float32(src[k*stride+r] * s)
		}
	}
}

func axpyGo(dst, x []float64, a float64) {
	for i, v := range x {
		dst[i] += a * v
	}
}

func dotGo(x, y []float64) (sum float64) {
	for i, v := range x {
		sum += v * y[i]
	}
	return sum
}

func abs(x float32) float32 { return math.Float32frombits(math.Float32bits(x) &^ (1 << 31)) }

// signGain turns every number that matters into ±1 once it is clamped.
const signGain = 1e30

func sign(x float32) float32 { return min(max(x*signGain, -1), 1) }
