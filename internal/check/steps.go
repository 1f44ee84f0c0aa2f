package check

import (
	"context"
	"math"
	"slices"

	"holdfast/internal/proof"
)

// A judge checks steps, one at a time, each in its parent's state.
type judge struct {
	*pass
	// gauged is the step in whose state the gauge was read, if any.
	gauged proof.ID
	step   proof.Body
	// frame holds the neurons of the frame with the ID framed.
	frame  proof.Body
	framed proof.ID
	// known holds the rows of cuts that were read, and cuts those of the leaf at hand.
	known map[proof.ID][]term
	cuts  [][]term
	tally Report
}

// check judges a step. Of a Bounds step's claims, it takes only the given share.
func (j *judge) check(ctx context.Context, t task) error {
	step := j.file.Step(t.id)
	if step.Kind == proof.Bounds {
		return j.checkBounds(ctx, step, t)
	}
	if err := j.standAt(step.Parent); err != nil {
		return err
	}
	defer j.undo(len(j.trail))
	switch step.Kind {
	case proof.Leaf:
		return j.checkLeaf(ctx, step)
	case proof.Shrink:
		return j.checkShrink(ctx, step)
	case proof.Cut:
		return j.checkCut(ctx, step)
	default:
		return j.checkLemma(ctx, step)
	}
}

// standAt moves to a state, with the gauge read at the nearest Bounds step above.
func (j *judge) standAt(id proof.ID) error {
	if base := j.base[id]; base != j.gauged {
		if err := j.moveTo(base); err != nil {
			return err
		}
		j.gauged, j.measured = base, -1
		j.measure(len(j.net.layers))
	}
	return j.moveTo(id)
}

// infer returns the inference that a dual stands for, with the rows of the step's clause.
func (j *judge) infer(step *proof.Outline, d *proof.Dual) (f inference, err error) {
	clause, err := j.clause(step)
	if err != nil {
		return f, err
	}
	if d.Mu.Len() > len(clause.Rows) {
		return f, refuse("step %d has more multipliers than its clause has rows", step.ID)
	}
	for r := range d.Mu.Len() {
		if mu := d.Mu.Float(r); mu < 0 {
			return f, refuse("step %d gives a row the negative multiplier %g", step.ID, mu)
		}
	}
	if d.Lambda.Len() > 0 && (d.Frame != j.framed || j.framed == 0) {
		if err := j.readFrame(d.Frame, &j.frame); err != nil {
			return f, err
		}
		j.framed = d.Frame
	}
	if d.Lambda.Len() > len(j.frame.Values) {
		return f, refuse("step %d has more multipliers than its frame has neurons", step.ID)
	}
	return inference{rows: clause.Rows[:d.Mu.Len()], dual: d, frame: j.frame.Values[:d.Lambda.Len()], plain: proof.Substitution}, nil
}

// exceeds reports whether an inference, which backward has been run on, gives a
// bound above target, or equal to it if that is enough. The estimate is for messages.
func (j *judge) exceeds(ctx context.Context, f *inference, target float64, orEqual bool) (ok bool, estimate float64) {
	estimate, slack := j.least(1)
	if j.crossed > 0 || estimate-slack > target {
		return true, estimate
	}
	rational := f.dual != nil && len(f.dual.Mu.Rat)+len(f.dual.Lambda.Rat)+len(f.dual.Weights.Rat) > 0
	if estimate+4*slack < target && !rational || math.IsInf(target, 0) {
		return false, estimate - slack
	}
	j.tally.Exact++
	bound := j.exactly(ctx, f)
	if bound == nil {
		return false, -inf
	}
	order := bound.Cmp(rat(target))
	estimate, _ = bound.Float64()
	return order > 0 || order == 0 && orEqual, estimate
}

func (j *judge) checkLeaf(ctx context.Context, step *proof.Outline) error {
	j.tally.Leaves++
	if err := j.file.Read(step.ID, &j.step); err != nil {
		return err
	}
	f, err := j.infer(step, &j.step.Dual)
	if err != nil {
		return err
	}
	if f.cuts, err = j.readCuts(step, f.dual); err != nil {
		return err
	}
	strict := false
	for r, row := range f.rows {
		strict = strict || j.region.Rows[row].Strict && positive(&f.dual.Mu, r)
	}
	j.backward(&f)
	switch ok, bound := j.exceeds(ctx, &f, 0, strict); {
	case ok:
		return nil
	case step.Clause == proof.NoClause:
		return refuse("the leaf at step %d does not show its state empty: its bound is %g, and must be above 0", step.ID, bound)
	default:
		return refuse("the leaf at step %d does not refute clause %d: its bound is %g, and must be above 0", step.ID, step.Clause, bound)
	}
}

// checkShrink refutes the clause on each slab that the new box leaves out.
func (j *judge) checkShrink(ctx context.Context, step *proof.Outline) error {
	j.tally.Shrinks++
	if err := j.readShrink(step.ID, &j.step); err != nil {
		return err
	}
	f, err := j.infer(step, &j.step.Dual)
	if err != nil {
		return err
	}
	j.backward(&f)
	for v := range j.net.one() {
		for side, point := range [2]float64{j.step.Lo[v], j.step.Hi[v]} {
			side, mark := proof.Side(side), len(j.trail)
			if atLeast(side, j.cells[v].side(side), point) {
				continue
			}
			j.cut(v, proof.Upper-side, point)
			if ok, bound := j.exceeds(ctx, &f, 0, false); !ok {
				return refuse("step %d cuts input %d too far, at %g: the bound beyond is %g, and must be above 0", step.ID, v, point, bound)
			}
			j.undo(mark)
		}
	}
	return nil
}

func (c *cell) side(side proof.Side) float64 { return [2]float64{c.lo, c.hi}[side] }

var sideNames = [2]string{"lower", "upper"}

// checkLemma walks the lemma's tree, with the upper parts of its splits on a stack.
func (j *judge) checkLemma(ctx context.Context, step *proof.Outline) error {
	j.tally.Lemmas++
	if err := j.file.Read(step.ID, &j.step); err != nil {
		return err
	}
	type part struct {
		trail int
		value int32
		point float64
	}
	var waiting []part
	for i := range j.step.Nodes {
		n := &j.step.Nodes[i]
		if n.Kind == proof.SplitNode {
			v, err := j.value(n.Value)
			if err != nil {
				return err
			}
			waiting = append(waiting, part{len(j.trail), v, n.Point})
			j.cut(v, proof.Upper, n.Point)
			continue
		}
		if err := j.checkNode(ctx, step, n); err != nil || len(waiting) == 0 {
			return err
		}
		next := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		j.undo(next.trail)
		j.cut(next.value, proof.Lower, next.point)
	}
	return refuse("the proof is incomplete: a leaf is missing from the lemma at step %d", step.ID)
}

func (j *judge) checkNode(ctx context.Context, step *proof.Outline, n *proof.Node) error {
	j.tally.Leaves++
	v, err := j.neuron(step.Value)
	if err != nil {
		return err
	}
	f, err := j.infer(step, &n.Dual)
	if err != nil {
		return err
	}
	var target float64
	if n.Kind == proof.LeafNode {
		f.value, f.sign = j.net.argument(v), sign(step.Side)
		target = f.sign * step.Point
	}
	j.backward(&f)
	switch ok, bound := j.exceeds(ctx, &f, target, n.Kind == proof.LeafNode); {
	case ok:
		return nil
	case n.Kind == proof.EmptyNode:
		return refuse("a leaf of the lemma at step %d is not shown empty: its bound is %g, and must be above 0", step.ID, bound)
	default:
		return refuse("the lemma at step %d overstates the %s bound of %s: it says %g, and a leaf gives %g",
			step.ID, sideNames[step.Side], j.net.name(v), step.Point, f.sign*bound)
	}
}

// checkBounds applies the claims in order, and judges those in the task's share.
func (j *judge) checkBounds(ctx context.Context, step *proof.Outline, t task) error {
	if err := j.moveTo(step.Parent); err != nil {
		return err
	}
	if err := j.readClaims(step.ID, &j.step); err != nil {
		return err
	}
	defer j.undo(len(j.trail))
	j.gauged, j.measured = 0, -1
	claims := j.step.Claims
	from, to := len(claims)*t.share/t.shares, len(claims)*(t.share+1)/t.shares
	for i := 0; i < to && j.crossed == 0 && ctx.Err() == nil; i++ {
		c := &claims[i]
		layer := int(j.net.layerOf[c.Value])
		if i >= from {
			j.measure(layer)
			if err := j.checkClaim(ctx, step, c); err != nil {
				return err
			}
		}
		j.claim(c)
		j.measured = min(j.measured, layer)
	}
	return ctx.Err()
}

// checkClaim tries the cheap reasons for each side first, and exact passes last.
func (j *judge) checkClaim(ctx context.Context, step *proof.Outline, c *proof.Claim) error {
	j.tally.Claims++
	arg := j.net.argument(c.Value)
	lo, hi := j.interval(c.Value, arg)
	var last inference
	for side, hint := range [2]proof.Pass{c.LoHint, c.HiHint} {
		side, bound := proof.Side(side), float64([2]float32{c.Lo, c.Hi}[side])
		if atLeast(side, [2]float64{lo, hi}[side], bound) {
			continue
		}
		if lemma := j.cells[c.Value].lemmas[side]; lemma != 0 && atLeast(side, j.file.Step(lemma).Point, bound) {
			j.used[lemma].Store(true)
			continue
		}
		passes, target := []proof.Pass{hint, (hint + 1) % 3, (hint + 2) % 3}, sign(side)*bound
		if slices.ContainsFunc(passes, func(plain proof.Pass) bool {
			// Only CROWN's choice of λ depends on the sign, so other passes serve both sides.
			if last.sign == 0 || last.plain != plain || plain == proof.Crown {
				last = inference{value: arg, sign: sign(side), plain: plain}
				j.backward(&last)
			}
			estimate, slack := j.least(sign(side) * last.sign)
			return estimate-slack > target
		}) {
			continue
		}
		best := -inf
		if !slices.ContainsFunc(passes, func(plain proof.Pass) bool {
			last = inference{value: arg, sign: sign(side), plain: plain}
			j.backward(&last)
			ok, estimate := j.exceeds(ctx, &last, target, true)
			best = max(best, estimate)
			return ok
		}) {
			return refuse("step %d overstates the %s bound of %s: it says %.9g, and the best that follows is %.9g",
				step.ID, sideNames[side], j.net.name(c.Value), bound, sign(side)*best)
		}
	}
	return nil
}
