package reduce

import (
	"math"
	"slices"

	"holdfast/internal/curve"
	"holdfast/internal/network"
	"holdfast/internal/proof"
)

const (
	// negligible is the share of a row's magnitude that may be treated as error,
	// to settle a neuron that is open by no more than that.
	negligible = 1e-9
	// An error above this share of a row's width is not passed on by substitution,
	// which would add it up as an interval. The row stays a variable instead.
	noticeable = 1e-5
	// A row with more columns than this stays a variable too, unless there are so
	// many like it that their successors would be as long anyway.
	longRow = 8192
	// A layer with more work than this, in weights times variables, is shared out.
	sharedWork = 1 << 24
)

// reduceLayer writes out a layer's rows, has the open ones tightened, and then
// decides what becomes of each. All rows of the final layer are kept.
func (b *Builder) reduceLayer(layer *network.Layer, final bool) {
	b.writeRows(layer)
	if b.Crew.Stopped() || b.full() {
		return
	}
	// Bounds over a plain box are exact already.
	if layer.Kind != network.Linear && b.Refine != nil && (len(b.out.Layers) > 0 || b.out.Ball != nil) {
		b.refine(layer)
	}
	b.chosen = b.chosen[:0]
	for i := range b.rows {
		r := &b.rows[i]
		b.out.Empty = b.out.Empty || r.lo > r.hi
		settled := !final && !r.pinned && b.settle(layer, i)
		if !settled {
			b.chosen = append(b.chosen, int32(i))
		}
		if b.Claims != nil && layer.Kind == network.ReLU && r.name != Unnamed {
			claim := proof.Claim{Value: r.name, Lo: r.lo, Hi: r.hi, Settled: settled, LoHint: r.hints[0], HiHint: r.hints[1]}
			*b.Claims = append(*b.Claims, claim)
		}
	}
	if len(b.chosen) > 0 || final {
		b.commit(layer, final)
	}
}

// writeRows fills b.rows and adds a sheet for each of the layer's blocks.
func (b *Builder) writeRows(layer *network.Layer) {
	src := b.src
	b.rows = resize(b.rows, layer.Size)
	for i := range b.rows {
		r := row{sheet: constant, name: Unnamed, lo: float32(math.Inf(-1)), hi: float32(math.Inf(1))}
		if v := layer.First - src.Inputs + i; v < len(src.Lo) && layer.Kind != network.Linear {
			r.name, r.lo, r.hi = src.Names[v], src.Lo[v], src.Hi[v]
			r.pinned = slices.Contains(src.pins, r.name)
		}
		b.rows[i] = r
	}
	base, first, weights := len(b.sheets), 0, 0
	for i := range layer.Blocks {
		b.sheets = append(b.sheets, sheet{first: first})
		first, weights = first+layer.Blocks[i].Rows, weights+len(layer.Blocks[i].Weights)
	}
	if len(b.spaces) > 1 && weights*len(b.variables) > sharedWork {
		b.Crew.Each(len(layer.Blocks), func(worker, i int) { b.writeBlock(b.spaces[worker], layer, i, base+i) })
		return
	}
	for i := 0; i < len(layer.Blocks) && !b.Crew.Stopped(); i++ {
		b.writeBlock(b.spaces[0], layer, i, base+i)
	}
}

func (b *Builder) writeBlock(w *workspace, layer *network.Layer, i, id int) {
	block := &layer.Blocks[i]
	rows := b.rows[b.sheets[id].first:][:block.Rows]
	b.screen(w, layer, block, rows)
	if len(w.live) > 0 && !b.full() {
		b.substitute(w, block, id, rows)
	}
}

// refine shows the refiner the open rows as a last layer, and takes it off again.
func (b *Builder) refine(layer *network.Layer) {
	b.chosen = b.chosen[:0]
	for i := range b.rows {
		r := &b.rows[i]
		if r.sheet != constant && len(b.sheets[r.sheet].cols) > 0 && (layer.Kind == network.Smooth || b.gap(r) > b.tolerance(r)) {
			b.chosen = append(b.chosen, int32(i))
		}
	}
	if len(b.chosen) == 0 {
		return
	}
	out := &b.out
	first, panels, blocks, curved := len(out.Lo), len(out.Panels), len(b.blocks), out.Curved
	if b.pack(layer, false); !b.Crew.Stopped() {
		b.Refine(out)
	}
	for k, i := range b.chosen {
		b.rows[i].tighten(out.Lo[first+k], out.Hi[first+k], proof.Crown)
	}
	out.Names, out.Lo, out.Hi = out.Names[:first], out.Lo[:first], out.Hi[:first]
	out.Layers, out.Panels, b.blocks, out.Curved = out.Layers[:len(out.Layers)-1], out.Panels[:panels], b.blocks[:blocks], curved
}

// gap returns how far a ReLU is from being settled.
func (b *Builder) gap(r *row) float64 { return max(float64(min(-r.lo, r.hi)), 0) }

// tolerance returns the gap that rounding alone may have opened.
func (b *Builder) tolerance(r *row) float64 {
	const smallest = 1e-29
	t := negligible*r.magnitude + smallest
	if !b.out.noisy {
		t += min(3*r.err, 1e3*t+negligible)
	}
	if !(t <= math.MaxFloat32) {
		return 0
	}
	return t
}

// settle replaces row i's value by a constant or by the row, if it can.
func (b *Builder) settle(layer *network.Layer, i int) bool {
	r, id := &b.rows[i], layer.First+i
	lo, hi := float64(r.lo), float64(r.hi)
	switch layer.Kind {
	case network.ReLU:
		gap := b.gap(r)
		if gap > b.tolerance(r) {
			return false
		}
		if !(hi > -lo) || hi <= 0 {
			b.define(id, value{sheet: constant, hi: gap}, 0, gap, 0)
			return true
		}
		return !b.Unmixed && b.passOn(id, r, max(lo, 0), hi, gap)
	case network.Smooth:
		return b.straighten(layer.Curve, id, r)
	default:
		lo, hi = b.linearRange(r)
		return b.passOn(id, r, lo, hi, 0)
	}
}

// linearRange returns the range that later rows may assume for a linear value.
// A checker repeats only plain intervals, but it gets no network with products,
// whose factors need the tightest range.
func (b *Builder) linearRange(r *row) (lo, hi float64) {
	if b.products {
		return float64(r.lo), float64(r.hi)
	}
	return r.plain[0], r.plain[1]
}

// passOn makes a value equal to its row, within extra, unless that does harm.
func (b *Builder) passOn(id int, r *row, lo, hi, extra float64) bool {
	s := &b.sheets[r.sheet]
	v := value{sheet: r.sheet, index: r.index, lo: lo, hi: hi}
	switch width := r.written[1] - r.written[0]; {
	case len(s.cols) == 0 && !b.out.noisy:
		v.sheet = constant
	case r.err > noticeable*width && r.err > negligible*r.magnitude,
		len(s.cols) > max(longRow, 16*len(b.rows)),
		b.Memory > 0 && b.Bytes() > b.Memory/2:
		return false
	}
	b.define(id, v, r.bias, r.err+extra, r.magnitude)
	return true
}

// straighten replaces a curve by a line where the two are all but equal.
func (b *Builder) straighten(c curve.Curve, id int, r *row) bool {
	const narrow = 1e-3
	lo, hi := float64(r.lo), float64(r.hi)
	s := &b.sheets[r.sheet]
	if len(s.cols) > 0 && hi-lo > narrow*max(1, -lo, hi) {
		return false
	}
	least, most := c.Range(lo, hi)
	slope := c.Slope(lo/2 + hi/2)
	below, above := c.Support(slope, lo, hi)
	if gap := above - below; !(gap <= negligible*max(-least, most, math.Abs(slope)*r.magnitude)) || math.IsInf(gap, 0) {
		return false
	}
	for k := range s.cols {
		s.weights[k*s.stride+int(r.index)] *= slope
	}
	magnitude := math.Abs(slope)*r.magnitude + max(-below, above)
	v := value{sheet: r.sheet, index: r.index, lo: least, hi: most}
	if len(s.cols) == 0 {
		v.sheet = constant
	}
	b.define(id, v, slope*r.bias+(below/2+above/2), math.Abs(slope)*r.err+(above/2-below/2)+4*unit*magnitude, magnitude)
	return true
}

// commit adds the chosen rows to the result as a layer of variables.
func (b *Builder) commit(layer *network.Layer, final bool) {
	out := &b.out
	panels := len(out.Panels)
	if b.pack(layer, true); final {
		return
	}
	for _, p := range out.Panels[panels:] {
		for _, col := range p.Cols {
			b.uses[col]++
			out.Depth = max(out.Depth, int(b.uses[col]))
		}
	}
	for _, i := range b.chosen {
		r := &b.rows[i]
		lo, hi := max(float64(r.lo), 0), max(float64(r.hi), 0)
		v := value{sheet: variable, lo: lo, hi: hi}
		switch layer.Kind {
		case network.Smooth:
			lo, hi = layer.Curve.Range(float64(r.lo), float64(r.hi))
			v.lo, v.hi = lo, hi
		case network.Linear:
			// Each kind of interval rests on its own kind alone, as in a checker.
			lo, hi = r.written[0], r.written[1]
			v.lo, v.hi = b.linearRange(r)
		default:
		}
		v.index = b.addVariable(lo, hi, 1)
		b.define(layer.First+int(i), v, 0, 0, max(-lo, hi))
	}
}
