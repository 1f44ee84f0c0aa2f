package graph

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"holdfast/internal/network"
)

// A matrix holds weights in the layout of network.Block. Blocks share matrices.
type matrix struct {
	id      int32
	rows    int
	weights []float64
	// drift bounds, for each row, the sum of its weights' errors. Nil means zero.
	drift []float64
}

func (m *matrix) stride() int { return network.Pad(m.rows) }

func (l *lowering) newMatrix(rows, cols int) *matrix {
	l.spend(network.Pad(rows) * (cols + 1))
	l.matrices++
	return &matrix{id: l.matrices, rows: rows, weights: make([]float64, network.Pad(rows)*cols), drift: make([]float64, network.Pad(rows))}
}

// finish rounds the drift up, once all errors have been added to it.
func (m *matrix) finish() *matrix {
	m.drift = bounded(m.drift, inflate)
	return m
}

// bounded multiplies error bounds by a factor, and returns nil if all are zero.
func bounded(errs []float64, factor float64) []float64 {
	total := 0.0
	for i := range errs {
		errs[i] *= factor
		total += errs[i]
	}
	if !finite(total) {
		fail("a constant overflows or is undefined")
	}
	if total == 0 {
		return nil
	}
	return errs
}

// A block is the rows first, first+1, …: its matrix times the values in cols. Rows
// have no bias; that is in the shifts of the elements that refer to them.
type block struct {
	*matrix
	cols  []int32
	first int
}

// blockWords is roughly the memory that a block takes here and in a layer.
const blockWords = 32

func (l *lowering) addBlock(m *matrix, cols []int32) {
	l.spend(blockWords + len(cols)/2 + m.stride())
	l.blocks = append(l.blocks, block{m, cols, len(l.blockOf)})
	for range m.rows {
		l.blockOf = append(l.blockOf, int32(len(l.blocks)-1))
	}
}

// A columnSet numbers the distinct values that a block reads.
type columnSet struct {
	cols  []int32
	slots []int32 // for each value, one more than its place in cols
}

// reset empties the set, and makes room for so many values.
func (c *columnSet) reset(values int) {
	for _, v := range c.cols {
		c.slots[v] = 0
	}
	c.cols = c.cols[:0]
	if values > len(c.slots) {
		c.slots = append(c.slots, make([]int32, values-len(c.slots))...)
	}
}

func (c *columnSet) slot(value int32) int32 {
	if c.slots[value] == 0 {
		c.cols = append(c.cols, value)
		c.slots[value] = int32(len(c.cols))
	}
	return c.slots[value] - 1
}

// A recipe is the bytes that determine a matrix, by which equal ones are shared.
type recipe []byte

func (r recipe) number(n int32) recipe { return binary.LittleEndian.AppendUint32(r, uint32(n)) }

func (r recipe) ball(b ball) recipe {
	return binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(r, math.Float64bits(b.mid)), math.Float64bits(b.rad))
}

// A term is scale·src.
type term struct {
	src   source
	scale ball
}

// sums is a list of sums of elements. Sum i is shift[i] plus its terms. No sum
// holds more than two rows.
type sums struct {
	terms  []term
	starts []int32
	shift  []ball
	open   ball // the shift of the sum being built
}

func newSums(count, terms int) *sums {
	return &sums{terms: make([]term, 0, terms), starts: make([]int32, 1, count+1), shift: make([]ball, 0, count)}
}

// add adds ±e to the sum being built.
func (s *sums) add(e element, sign float64) {
	if e.src != 0 && e.scale != (ball{}) {
		s.terms = append(s.terms, term{e.src, ball{sign * e.scale.mid, e.scale.rad}})
	}
	if e.shift.mid *= sign; s.open == (ball{}) {
		s.open = e.shift
	} else {
		s.open = s.open.add(e.shift)
	}
}

// next ends the sum being built.
func (s *sums) next() {
	s.starts, s.shift, s.open = append(s.starts, int32(len(s.terms))), append(s.shift, s.open), ball{}
}

func (s *sums) of(i int32) []term { return s.terms[s.starts[i]:s.starts[i+1]] }

// rows returns the sums as a tensor of new rows.
func (l *lowering) rows(s *sums, r rounding) tensor {
	out := &table{size: len(s.shift), src: make([]source, len(s.shift)), shift: s.shift, hasRows: true, rounding: r}
	first := len(l.blockOf)
	for k, i := range l.combine(s) {
		out.src[i] = rowSource(first + k)
	}
	return tensor{table: out}
}

// emit appends a layer whose rows are the sums, and returns the value of each. The
// layer's Origin.Elements, if any, come in the order of the sums.
func (l *lowering) emit(layer network.Layer, s *sums, r rounding) []source {
	values := make([]source, len(s.shift))
	if len(values) == 0 {
		return values
	}
	firstBlock, firstRow := len(l.blocks), len(l.blockOf)
	order := l.combine(s)
	layer.First, layer.Size = l.net.Values(), len(order)
	layer.Noise, layer.Floor = r.bounds()
	layer.Origin.Elements = pick(layer.Origin.Elements, order)
	layer.Blocks = make([]network.Block, len(l.blocks)-firstBlock)
	for k, b := range l.blocks[firstBlock:] {
		var previous *network.Block
		if k > 0 {
			previous = &layer.Blocks[k-1]
		}
		layer.Blocks[k] = b.withBias(s.shift, order[b.first-firstRow:][:b.rows], layer.Noise, previous)
	}
	for k, i := range order {
		values[i] = valueSource(layer.First + k)
	}
	l.net.Layers = append(l.net.Layers, layer)
	l.blocks, l.blockOf = l.blocks[:firstBlock], l.blockOf[:firstRow]
	return values
}

// withBias completes a block, whose row r has the bias shift[order[r]]. Noise is
// relative to the true row, so the bounds on the difference from it grow by that much.
func (b block) withBias(shift []ball, order []int32, noise float64, previous *network.Block) network.Block {
	out := network.Block{Rows: b.rows, Cols: b.cols, Weights: b.weights, Drift: b.drift}
	if noise != 0 && b.drift != nil {
		out.Drift = bounded(slices.Clone(b.drift), (1+noise)*inflate)
	}
	same := previous != nil && previous.Rows == b.rows && previous.Err == nil
	for r := 0; same && r < b.rows; r++ {
		same = shift[order[r]] == ball{mid: previous.Bias[r]}
	}
	if same {
		out.Bias = previous.Bias
		return out
	}
	out.Bias = make([]float64, b.stride())
	for r, i := range order {
		if out.Bias[r] = shift[i].mid; shift[i].rad == 0 {
			continue
		}
		if out.Err == nil {
			out.Err = make([]float64, b.stride())
		}
		out.Err[r] = shift[i].rad
	}
	out.Err = bounded(out.Err, (1+noise)*inflate)
	return out
}

// combine makes one new row for each sum, and returns the sums in the order of
// those rows. That follows the order of what they read, so a convolution's rows stay
// ordered by position and then channel through whatever comes after it.
func (l *lowering) combine(s *sums) []int32 {
	values := int32(l.net.Values())
	order := ranking(len(s.shift), func(i int) int32 {
		terms := s.of(int32(i))
		for _, t := range terms {
			if t.src < 0 {
				return values + int32(t.src.row())
			}
		}
		if len(terms) == 0 {
			return values - 1
		}
		return terms[0].src.value()
	})
	c := combiner{lowering: l, sums: s}
	for rest := order; len(rest) > 0; {
		n := c.groupSize(rest)
		c.addGroup(rest[:n])
		rest = rest[n:]
	}
	return order
}

// ranking returns 0, …, n−1, stably sorted by a key that is never negative.
func ranking(n int, key func(i int) int32) []int32 {
	order, keys := make([]int32, n), make([]int32, n)
	for i := range order {
		order[i], keys[i] = int32(i), key(i)
	}
	if slices.IsSorted(keys) {
		return order
	}
	least := slices.Min(keys)
	span := int(slices.Max(keys)-least) + 1
	if span > 16*n {
		slices.SortStableFunc(order, func(i, j int32) int { return cmp.Compare(keys[i], keys[j]) })
		return order
	}
	next := make([]int32, span+1)
	for _, k := range keys {
		next[k-least+1]++
	}
	for k := range span {
		next[k+1] += next[k]
	}
	for i, k := range keys {
		order[next[k-least]] = int32(i)
		next[k-least]++
	}
	return order
}

// A combiner turns groups of sums into blocks.
type combiner struct {
	*lowering
	sums   *sums
	recipe recipe
	made   map[string]*matrix
}

// parents returns the blocks whose rows a sum holds, padded with −1, and whether it
// holds values too.
func (c *combiner) parents(sum int32) (blocks [2]int32, hasValues bool) {
	blocks = [2]int32{-1, -1}
	n := 0
	for _, t := range c.sums.of(sum) {
		if t.src > 0 {
			hasValues = true
		} else {
			blocks[n] = c.blockOf[t.src.row()]
			n++
		}
	}
	return blocks, hasValues
}

// groupSize returns how many of the first sums make one block. They must have the
// same parents. Values bring columns that the other rows do not read, so rows with
// values come in groups no taller than their parent is wide.
func (c *combiner) groupSize(order []int32) int {
	first, _ := c.parents(order[0])
	tallest := network.RowAlign
	if first[0] >= 0 {
		tallest = max(tallest, network.Pad(len(c.blocks[first[0]].cols)))
	}
	sparse := false
	for n, i := range order {
		blocks, hasValues := c.parents(i)
		if sparse = sparse || hasValues; blocks != first || sparse && n >= tallest {
			return n
		}
	}
	return len(order)
}

func (c *combiner) addGroup(group []int32) {
	parents, _ := c.parents(group[0])
	if parents[0] >= 0 && c.isWhole(c.blocks[parents[0]], group) {
		c.addBlock(c.blocks[parents[0]].matrix, c.blocks[parents[0]].cols)
		return
	}
	c.describe(parents, group)
	m := c.made[string(c.recipe)]
	if m == nil {
		if c.made == nil {
			c.made = map[string]*matrix{}
		}
		c.spend(len(c.recipe) / 8)
		m = c.build(group)
		c.made[string(c.recipe)] = m
	}
	c.addBlock(m, slices.Clone(c.columns.cols))
}

// isWhole reports whether the sums are just the rows of b.
func (c *combiner) isWhole(b block, group []int32) bool {
	for r, i := range group {
		if terms := c.sums.of(i); len(terms) != 1 || terms[0] != (term{rowSource(b.first + r), ball{mid: 1}}) {
			return false
		}
	}
	return len(group) == b.rows
}

// describe collects the group's columns and writes its recipe.
func (c *combiner) describe(parents [2]int32, group []int32) {
	c.columns.reset(c.net.Values())
	r := c.recipe[:0]
	for _, p := range parents {
		if p < 0 {
			r = r.number(0)
			continue
		}
		r = r.number(c.blocks[p].id)
		for _, v := range c.blocks[p].cols {
			r = r.number(c.columns.slot(v))
		}
	}
	for _, i := range group {
		r = r.number(int32(len(c.sums.of(i))))
		for _, t := range c.sums.of(i) {
			if t.src > 0 {
				r = r.number(c.columns.slot(t.src.value()))
			} else {
				r = r.number(int32(^(t.src.row() - c.blocks[c.blockOf[t.src.row()]].first)))
			}
			r = r.ball(t.scale)
		}
	}
	c.recipe = r
}

func (c *combiner) build(group []int32) *matrix {
	m := c.newMatrix(len(group), len(c.columns.cols))
	stride, one := m.stride(), lane{v: []float64{1}}
	for r, i := range group {
		lost := lane{v: m.drift[r:]}
		for _, t := range c.sums.of(i) {
			if t.src > 0 {
				addScaled(lane{v: m.weights[int(c.columns.slot(t.src.value()))*stride+r:]}, one, lost, 1, t.scale)
				continue
			}
			b := c.blocks[c.blockOf[t.src.row()]]
			row := t.src.row() - b.first
			if b.drift != nil {
				m.drift[r] += timesUp(b.drift[row], t.scale.largest())
			}
			// Copy each run of columns that stay neighbours at once.
			var n int
			for k := 0; k < len(b.cols); k += n {
				slot := int(c.columns.slot(b.cols[k]))
				for n = 1; k+n < len(b.cols) && int(c.columns.slot(b.cols[k+n])) == slot+n; {
					n++
				}
				addScaled(lane{m.weights[slot*stride+r:], stride}, lane{b.weights[k*b.stride()+row:], b.stride()}, lost, n, t.scale)
			}
		}
	}
	return m.finish()
}
