// Package kernel holds the vector kernels: generated assembly, chosen at run
// time, beside plain-Go twins that define what each kernel computes.
//
// Subproblems sit in the lanes. Every variable is a Vec with one element for
// each subproblem, and weights are broadcast. The kernels do not check column
// indices: callers pass only indices that lie inside the slices.
package kernel

import "unsafe"

//go:generate go run -C gen -tags purego . -dir ..

const (
	// Lanes is the number of subproblems in a batch.
	Lanes = 32
	// PanelRows is the number of rows that the linear kernels work on at once.
	PanelRows = 8
	// NormRun is the longest run of terms that Corner adds in float32.
	NormRun = 16
)

// A Vec holds one float32 for each lane.
type Vec [Lanes]float32

// A Panel is up to PanelRows rows over the columns that any of them uses.
type Panel struct {
	Rows int
	Cols []int32
	// Weights holds PanelRows numbers for each column, zero past Rows.
	Weights []float32
	Bias    [PanelRows]float32
	// Bracket bounds the size of each row's terms, and Err the row's own error.
	Bracket, Err [PanelRows]float32
}

// A Neuron is the state of one ReLU in every lane.
type Neuron struct {
	// Lo and Hi bound the argument. The neuron is open where Lo < 0 < Hi.
	Lo, Hi Vec
	// Param is the lower line's slope α where the neuron is open. Elsewhere it is
	// the multiplier β of z ≥ Lo if positive, and of z ≤ Hi if negative.
	Param Vec
	// Reach is the size that β may be expected to have, and scales its steps.
	Reach Vec
	// Best is Param as it was in the best pass so far.
	Best Vec
	// Moment and Square are Adam's running means of the gradient and its square.
	Moment, Square Vec
	// Score adds up what the relaxation has cost the bound.
	Score Vec
	// With a size that is a power of two, one field of all neurons would crowd into a few cache sets.
	_ [64]byte
}

// Sums collects a backward pass.
type Sums struct {
	Bound, Slack [Lanes]float64
	// Gamma is the relative rounding error that Slack charges on a bracket.
	Gamma float32
}

// A Step holds the settings of one Adam step.
type Step struct {
	// Better is positive in the lanes whose last pass was their best.
	Better              Vec
	AlphaRate, BetaRate float32
}

// Adam's decay rates, and the floor that keeps its divisor a normal number.
const (
	MomentDecay = 0.7
	SquareDecay = 0.95
	SquareFloor = 1e-24
)

// LowerLineShare is the share of |a|·t that a neuron scores when its lower line
// is in use. It ranks such neurons last, but above those that cost nothing.
const LowerLineShare = 0.01

// A Factor is what Span multiplies one column by.
type Factor struct {
	Signed, Absolute [2]float64
}

// A set is one implementation of every kernel.
type set struct {
	name    string
	gather  func(dst *[PanelRows]Vec, p *Panel, src []Vec)
	scatter func(dst []Vec, p *Panel, src *[PanelRows]Vec)
	seat    func(n []Neuron, lo, hi []float32)
	relax   func(lambda *[PanelRows]Vec, p *Panel, a []Vec, n []Neuron, s *Sums)
	adopt   func(a []Vec, n []Neuron)
	corner  func(coef []Vec, s *Sums)
	advance func(h []Vec, z *[PanelRows]Vec, n []Neuron, s *Step)
	top     func(score, index *Vec, n []Neuron, first float32)
	rectify func(h []Vec, z *[PanelRows]Vec)
	gate    func(z *[PanelRows]Vec, a []Vec, sharpness *Vec, scale float32)
	descend func(x, grad []Vec, size *Vec)
	span    func(dst []float64, w []float64, stride int, f []Factor)
	combine func(dst []float64, at []int32, src []float64, srcStride int, pick []int32, w []float64, stride int)
	narrow  func(dst []float32, src []float64, stride int, scale []float64)
	axpy    func(dst, x []float64, a float64)
	dot     func(x, y []float64) float64
}

// active is the fastest set that this processor runs.
var active = available()[0]

// Name names the instruction set in use.
func Name() string { return active.name }

// Gather sets dst[r] = Bias[r] + Σ_k Weights[k][r]·src[Cols[k]] for r < Rows.
// It may overwrite the other rows of dst.
func Gather(dst *[PanelRows]Vec, p *Panel, src []Vec) { active.gather(dst, p, src) }

// Scatter adds Σ_r Weights[k][r]·src[r] to dst[Cols[k]], in at most two
// additions to dst. The rows of src past Rows must be zero.
func Scatter(dst []Vec, p *Panel, src *[PanelRows]Vec) { active.scatter(dst, p, src) }

// Seat gives each neuron the same bounds in all lanes, and clears its means and
// its score. α starts at 1 where hi > −lo and at 0 elsewhere, β at 0, Reach at 1.
func Seat(n []Neuron, lo, hi []float32) { active.seat(n, lo[:len(n)], hi[:len(n)]) }

// Relax chooses the multiplier λ of each of the panel's ReLUs from its
// coefficient a. It adds λ·Bias + min over [Lo, Hi] of (a·relu(z) − λ·z) to
// s.Bound, and |λ|·(Gamma·Bracket + Err) to s.Slack.
func Relax(lambda *[PanelRows]Vec, p *Panel, a []Vec, n []Neuron, s *Sums) {
	active.relax(lambda, p, a[:p.Rows], n[:p.Rows], s)
}

// Adopt sets each Param so that Relax, given the coefficient a, comes as near as it can to
// the multiplier in Best. Where Best is NaN, it changes nothing.
func Adopt(a []Vec, n []Neuron) { active.adopt(a, n[:len(a)]) }

// Corner minimises over the cube [−1, 1]: it subtracts Σ|coef| from s.Bound, and
// replaces coef by the minimiser −sign(coef).
func Corner(coef []Vec, s *Sums) { active.corner(coef, s) }

// Advance moves ReLUs forward along the lines that Relax chose: h holds their
// coefficients on entry, and their values on return. It adds to their scores,
// keeps their best parameters, and takes one Adam step.
func Advance(h []Vec, z *[PanelRows]Vec, n []Neuron, s *Step) { active.advance(h, z, n[:len(h)], s) }

// Top raises score to the highest Score among n in each lane, and where it does,
// sets index to that neuron's position, counted from first.
func Top(score, index *Vec, n []Neuron, first int) { active.top(score, index, n, float32(first)) }

// Rectify sets h[r] = max(z[r], 0).
func Rectify(h []Vec, z *[PanelRows]Vec) { active.rectify(h, z) }

// Gate sets z[r] to a[r] times a softened ReLU's slope: ½ + z[r]·sharpness·scale, kept in [0, 1].
func Gate(z *[PanelRows]Vec, a []Vec, sharpness *Vec, scale float32) {
	active.gate(z, a[:min(len(a), PanelRows)], sharpness, scale)
}

// Descend sets x = clamp(x − size·sign(grad), −1, 1).
func Descend(x, grad []Vec, size *Vec) { active.descend(x, grad[:len(x)], size) }

// Span takes a matrix w with stride rows, a multiple of 8, stored column by
// column. It sets the four runs of stride numbers in dst to w·Signed[0],
// w·Signed[1], |w|·Absolute[0] and |w|·Absolute[1].
func Span(dst, w []float64, stride int, f []Factor) {
	active.span(dst[:4*stride], w[:len(f)*stride], stride, f)
}

// Combine substitutes rows into rows. All three matrices are stored column by
// column, and stride is a multiple of 8. For each i and each r < stride,
//
//	dst[at[i]·stride + r] += Σ_k src[i·srcStride + pick[k]] · w[k·stride + r].
func Combine(dst []float64, at []int32, src []float64, srcStride int, pick []int32, w []float64, stride int) {
	active.combine(dst, at, src[:len(at)*srcStride], srcStride, pick, w[:len(pick)*stride], stride)
}

// Narrow makes a panel's weights: dst[8k + r] = src[k·stride + r]·scale[k].
func Narrow(dst []float32, src []float64, stride int, scale []float64) {
	if n := len(scale); n > 0 {
		active.narrow(dst[:n*PanelRows], src[:(n-1)*stride+PanelRows], stride, scale)
	}
}

// Axpy adds a·x to dst.
func Axpy(dst, x []float64, a float64) { active.axpy(dst[:len(x)], x, a) }

// Dot returns Σ x[i]·y[i], in some order of summation.
func Dot(x, y []float64) float64 { return active.dot(x, y[:len(x)]) }

// Aligned returns n zeroed elements that start on a cache line. T must hold no
// pointers.
func Aligned[T any](n int) []T {
	const line, hugePage = 64, 2 << 20
	var zero T
	size, align := n*int(unsafe.Sizeof(zero)), line
	if size >= hugePage {
		align = hugePage
	}
	raw := make([]byte, size+align)
	skip := -uintptr(unsafe.Pointer(&raw[0])) % uintptr(align)
	if align == hugePage {
		preferHugePages(raw[skip:][:size&^(hugePage-1)])
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&raw[skip])), n)
}

// Grow returns s with length n, or else a new aligned slice. Its content is unknown.
func Grow[T any](s []T, n int) []T {
	if n > cap(s) {
		return Aligned[T](max(n+n/4, 2*cap(s)))[:n]
	}
	return s[:n]
}
