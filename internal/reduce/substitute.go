package reduce

import (
	"math"
	"slices"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/proof"
)

// A sheet is a source block's live rows, written over the result's variables.
type sheet struct {
	cols    []int32
	weights []float64
	stride  int
	// first is the index of the block's first row in its layer.
	first int
}

// A row is what is known of one source row, while its layer is being reduced.
type row struct {
	// sheet and index say where the row is written out. A dead row has no sheet.
	sheet, index int32
	name         int32
	lo, hi       float32
	hints        [2]proof.Pass
	pinned       bool
	// The true row is within err of bias plus its terms, whose magnitudes, with
	// the bias's, add up to at most magnitude.
	bias, err, magnitude float64
	// plain and written are the row's range by intervals, over the source's values
	// and over the result's variables.
	plain, written [2]float64
}

// tighten narrows the row's bounds, and notes the pass that did so.
func (r *row) tighten(lo, hi float32, by proof.Pass) {
	if lo > r.lo {
		r.lo, r.hints[0] = lo, by
	}
	if hi < r.hi {
		r.hi, r.hints[1] = hi, by
	}
}

// A workspace is one worker's memory.
type workspace struct {
	store
	// result holds the worker's part of the reduced network.
	result                store
	work                  int64
	factors               []kernel.Factor
	sums, picked, passing []float64
	live, direct          []int32
	at                    []int32
	groups                []group
	// slots gives each variable's place in a support, and groupOf each sheet's
	// group; both are −1 between uses.
	slots, groupOf []int32
}

// A group is the columns of a block that are rows of one sheet.
type group struct {
	sheet      int32
	cols, pick []int32
}

func fill(marks []int32, n int) []int32 {
	for len(marks) < n {
		marks = append(marks, -1)
	}
	return marks
}

// span runs kernel.Span on a matrix whose columns have the given factors.
func (w *workspace) span(weights []float64, stride int, cols []int32, table []kernel.Factor) (signed, absolute [2][]float64) {
	w.factors, w.sums = resize(w.factors, len(cols)), resize(w.sums, 4*stride)
	for k, col := range cols {
		w.factors[k] = table[col]
	}
	kernel.Span(w.sums, weights, stride, w.factors)
	s := w.sums
	return [2][]float64{s[:stride], s[stride : 2*stride]}, [2][]float64{s[2*stride : 3*stride], s[3*stride:]}
}

// screen bounds a block's rows by intervals, and lists in w.live those that may
// matter, so that dead rows are never written out.
func (b *Builder) screen(w *workspace, layer *network.Layer, block *network.Block, rows []row) {
	// In float32 arithmetic, a sum whose terms reach this size may overflow.
	const overflow = 1e38
	signed, absolute := w.span(block.Weights, block.Stride(), block.Cols, b.factors)
	largest := 0.0
	if block.Drift != nil {
		for _, col := range block.Cols {
			largest = max(largest, -b.values[col].lo, b.values[col].hi)
		}
	}
	for r := range rows {
		row, bias := &rows[r], block.Bias[r]
		own := b.gamma * math.Abs(bias)
		if block.Err != nil {
			own += block.Err[r] * (1 + unit)
		}
		if block.Drift != nil && block.Drift[r] != 0 {
			own += block.Drift[r] * largest * (1 + b.gamma)
		}
		mid, reach := signed[middle][r]+bias, absolute[radius][r]*(1+b.gamma)+own
		row.bias, row.err = signed[constantPart][r]+bias, absolute[errorPart][r]*(1+b.gamma)+own
		row.plain = [2]float64{mid - reach, mid + reach}
	}
	if layer.Noise > 0 {
		for k := range w.factors {
			f := &w.factors[k]
			f.Absolute[size] = math.Abs(f.Signed[middle]) + f.Absolute[radius]
		}
		kernel.Span(w.sums, block.Weights, block.Stride(), w.factors)
		for r := range rows {
			row, terms := &rows[r], absolute[size][r]+math.Abs(block.Bias[r])
			noise := (layer.Noise*terms + layer.Floor) * (1 + 1e-6)
			if !(terms < overflow) {
				noise = math.Inf(1)
			}
			row.err, row.plain = row.err+noise, [2]float64{row.plain[0] - noise, row.plain[1] + noise}
		}
	}
	w.live = w.live[:0]
	for r := range rows {
		row := &rows[r]
		// A checker cannot repeat intervals over a reduced network's values.
		if !b.src.reduced {
			row.tighten(Below(row.plain[0]), Above(row.plain[1]), proof.Intervals)
		}
		if layer.Kind != network.ReLU || row.hi > 0 || row.pinned {
			w.live = append(w.live, int32(r))
		}
	}
}

// substitute writes a block's live rows over the result's variables, and bounds them.
func (b *Builder) substitute(w *workspace, block *network.Block, id int, rows []row) {
	s := &b.sheets[id]
	s.stride = network.Pad(len(w.live))
	b.sortColumns(w, block)
	b.findSupport(w, block, s)
	s.weights = w.doubles.take(len(s.cols)*s.stride, b.lastUse[b.now.layer], &b.now)
	w.pick(s.weights, block, w.direct)
	clear(s.weights[len(w.direct)*s.stride:])
	for i := range w.groups {
		g := &w.groups[i]
		from := &b.sheets[g.sheet]
		w.at, w.picked = resize(w.at, len(from.cols)), resize(w.picked, len(g.cols)*s.stride)
		for k, col := range from.cols {
			w.at[k] = w.slots[col]
		}
		w.pick(w.picked, block, g.cols)
		kernel.Combine(s.weights, w.at, from.weights, from.stride, g.pick, w.picked, s.stride)
		w.groupOf[g.sheet], w.work = -1, w.work+int64(len(from.cols)*len(g.cols)*s.stride/24)
	}
	for _, col := range s.cols {
		w.slots[col] = -1
	}

	signed, absolute := w.span(s.weights, s.stride, s.cols, b.variables)
	rounding := gamma(len(s.cols))
	w.work += int64(len(block.Weights)/2 + len(s.weights))
	for i, r := range w.live {
		row := &rows[r]
		row.sheet, row.index = int32(id), int32(i)
		row.magnitude = (math.Abs(row.bias) + absolute[size][i]) * (1 + rounding)
		// The errors count twice, which leaves a checker room for its own.
		mid, reach := row.bias+signed[middle][i], absolute[radius][i]+2*(row.err+rounding*row.magnitude)
		row.written = [2]float64{mid - reach, mid + reach}
		row.tighten(Below(mid-reach), Above(mid+reach), proof.Substitution)
	}
}

// sortColumns parts a block's columns into variables, and rows of each sheet.
func (b *Builder) sortColumns(w *workspace, block *network.Block) {
	w.groupOf = fill(w.groupOf, len(b.sheets))
	w.direct, w.groups = w.direct[:0], w.groups[:0]
	sparse := len(w.live) < block.Rows && block.Rows <= network.RowAlign
	for k, col := range block.Cols {
		v := &b.values[col]
		if v.sheet == constant || sparse && unused(block.Weights[k*network.RowAlign:], w.live) {
			continue
		}
		if v.sheet == variable {
			w.direct = append(w.direct, int32(k))
			continue
		}
		if w.groupOf[v.sheet] < 0 {
			n := len(w.groups)
			w.groupOf[v.sheet], w.groups = int32(n), slices.Grow(w.groups, 1)[:n+1]
			w.groups[n] = group{v.sheet, w.groups[n].cols[:0], w.groups[n].pick[:0]}
		}
		g := &w.groups[w.groupOf[v.sheet]]
		g.cols, g.pick = append(g.cols, int32(k)), append(g.pick, v.index)
	}
}

// unused reports whether a column is zero in all of the given rows.
func unused(column []float64, rows []int32) bool {
	for _, r := range rows {
		if column[r] != 0 {
			return false
		}
	}
	return true
}

// findSupport sets the sheet's columns, the block's own variables first, and
// leaves their places in w.slots.
func (b *Builder) findSupport(w *workspace, block *network.Block, s *sheet) {
	w.slots = fill(w.slots, len(b.variables))
	support := w.at[:0]
	for _, k := range w.direct {
		col := b.values[block.Cols[k]].index
		w.slots[col], support = int32(len(support)), append(support, col)
	}
	for i := range w.groups {
		for _, col := range b.sheets[w.groups[i].sheet].cols {
			if w.slots[col] < 0 {
				w.slots[col], support = int32(len(support)), append(support, col)
			}
		}
	}
	w.at = support
	s.cols = w.indices.take(len(support), b.lastUse[b.now.layer], &b.now)
	copy(s.cols, support)
}

// pick copies the live rows of some of a block's columns to dst.
func (w *workspace) pick(dst []float64, block *network.Block, cols []int32) {
	from, stride, live := block.Stride(), network.Pad(len(w.live)), w.live
	for i, k := range cols {
		out, in := dst[i*stride:][:stride], block.Weights[int(k)*from:][:from]
		if len(live) == block.Rows {
			copy(out, in)
			continue
		}
		*(*[network.RowAlign]float64)(out[stride-network.RowAlign:]) = [network.RowAlign]float64{}
		for j, r := range live {
			out[j] = in[r]
		}
	}
}
