package graph

import (
	"slices"

	"holdfast/internal/network"
)

// A panel is some consecutive columns of a MatMul's weights, which become the rows
// of a block, with the inner indices that they use.
type panel struct {
	*matrix
	first int
	inner []int32
}

// A variant is a panel's matrix and bias for one pattern of padding, repeats, scales
// and shifts among the elements that it multiplies.
type variant struct {
	*matrix
	bias []ball
}

// A multiplier lowers one MatMul, to one block for each row of x and each panel.
type multiplier struct {
	*lowering
	x      tensor
	out    *table
	slots  []int32 // the column of each of the panel's inner indices, or −1
	recipe recipe
	made   map[string]variant
}

func (l *lowering) matMul(n *Node) tensor {
	d := n.Dims
	panels := make([][]panel, d.Batch)
	w, radii := l.weights(n.Args[1])
	for g := range panels {
		if w.narrow != nil {
			panels[g] = pack(l, w.narrow, radii, d, g)
		} else {
			panels[g] = pack(l, w.wide, radii, d, g)
		}
	}
	m := multiplier{lowering: l, x: l.settle(l.tensor(n.Args[0]))}
	if l.Float32 && m.repeats(d) {
		// Adding the weights of a repeated value would hide their sizes from Noise.
		m.x = l.define(tensor{table: m.x.flat()}, func(e element) bool { return e.src != 0 })
	}
	m.out = &table{size: n.Size, src: make([]source, n.Size), hasRows: true, rounding: l.afterSum(d.Inner + 1)}
	for r := range d.Rows {
		for g := range d.Batch {
			for _, p := range panels[g] {
				m.multiply(p, (g*d.Rows+r)*d.Inner, (g*d.Rows+r)*d.Cols+p.first)
			}
		}
	}
	return tensor{table: m.out}
}

// weights returns a constant's midpoints, and its radii unless it is stored.
func (l *lowering) weights(node int) (mids Data, radii []float64) {
	if w, ok := stored(l.nodes, node); ok {
		return w, nil
	}
	t := l.tensor(node)
	l.spend(2 * t.len())
	mids.wide, radii = make([]float64, t.len()), make([]float64, t.len())
	for i := range radii {
		b := t.element(i).shift
		mids.wide[i], radii[i] = b.mid, b.rad
	}
	return mids, bounded(radii, 1)
}

// pack returns matrix g of w as one dense panel or, if that saves half the work, as
// panels of RowAlign columns.
func pack[W float](l *lowering, w []W, radii []float64, d Dims, g int) []panel {
	var panels []panel
	if radii == nil {
		panels = sparsePanels(w, d, g)
	}
	width := network.RowAlign
	if panels == nil {
		panels, width = []panel{{inner: make([]int32, d.Inner)}}, d.Cols
		for k := range d.Inner {
			panels[0].inner[k] = int32(k)
		}
	}
	for i := range panels {
		p := &panels[i]
		p.matrix = l.newMatrix(min(width, d.Cols-p.first), len(p.inner))
		fill(p, w[d.Weight(g, 0, p.first):], d)
		for c := 0; radii != nil && c < d.Cols; c++ {
			for k := range d.Inner {
				p.drift[c] += radii[d.Weight(g, k, c)]
			}
		}
		p.finish()
	}
	return panels
}

// fill copies a panel's weights from w, which starts at its first column.
func fill[W float](p *panel, w []W, d Dims) {
	stride := p.stride()
	if !d.Transposed {
		for j, k := range p.inner {
			dst := p.weights[j*stride:][:p.rows]
			for c, x := range w[int(k)*d.Cols:][:len(dst)] {
				dst[c] = float64(x)
			}
		}
		return
	}
	// Transpose in tiles that stay in the cache.
	const tile = 16
	for j0 := 0; j0 < len(p.inner); j0 += tile {
		inner, dst := p.inner[j0:min(j0+tile, len(p.inner))], p.weights[j0*stride:]
		for c := range p.rows {
			src := w[c*d.Inner:][:d.Inner]
			for j, k := range inner {
				dst[j*stride+c] = float64(src[k])
			}
		}
	}
}

// sparsePanels returns panels without matrices, or nil if matrix g is too dense.
func sparsePanels[W float](w []W, d Dims, g int) []panel {
	count := network.Pad(d.Cols) / network.RowAlign
	step, room := d.Weight(0, 0, 1), count*d.Inner/2
	if count == 1 || room == 0 {
		return nil
	}
	used := func(first, k int) bool {
		at := d.Weight(g, k, first)
		for c := range min(network.RowAlign, d.Cols-first) {
			if w[at+c*step] != 0 {
				return true
			}
		}
		return false
	}
	// A sample spares dense matrices the scan.
	const samples = 32
	hits := 0
	for i := range samples {
		if used(i*count/samples*network.RowAlign, (i*7919+3)%d.Inner) {
			hits++
		}
	}
	if hits == samples {
		return nil
	}
	panels := make([]panel, count)
	for i := range panels {
		p := &panels[i]
		p.first = i * network.RowAlign
		for k := range d.Inner {
			if used(p.first, k) {
				p.inner = append(p.inner, int32(k))
			}
		}
		if room -= len(p.inner); room < 0 {
			return nil
		}
	}
	return panels
}

// repeats reports whether some row of x holds a value twice.
func (m *multiplier) repeats(d Dims) bool {
	for r := range d.Batch * d.Rows {
		m.columns.reset(m.net.Values())
		count := 0
		for k := range d.Inner {
			if src := m.x.element(r*d.Inner + k).src; src != 0 {
				m.columns.slot(src.value())
				count++
			}
		}
		if count != len(m.columns.cols) {
			return true
		}
	}
	return false
}

// multiply makes the block of panel p and the row of x that starts at from. Its
// rows are the elements of the result that start at to.
func (m *multiplier) multiply(p panel, from, to int) {
	m.columns.reset(m.net.Values())
	m.slots = m.slots[:0]
	for _, k := range p.inner {
		slot := int32(-1)
		if j := m.x.index(from + int(k)); j >= 0 && m.x.src[j] != 0 {
			slot = m.columns.slot(m.x.src[j].value())
		}
		m.slots = append(m.slots, slot)
	}
	v := variant{matrix: p.matrix}
	if len(m.columns.cols) != len(p.inner) || m.x.scale != nil || m.x.shift != nil {
		v = m.variant(p, from)
	}
	for r := range p.rows {
		m.out.src[to+r] = rowSource(len(m.blockOf) + r)
	}
	if v.bias != nil {
		if m.out.shift == nil {
			m.out.shift = make([]ball, m.out.size)
		}
		copy(m.out.shift[to:], v.bias)
	}
	m.addBlock(v.matrix, slices.Clone(m.columns.cols))
}

func (m *multiplier) variant(p panel, from int) variant {
	r := m.recipe[:0].number(p.id)
	for j, k := range p.inner {
		if r = r.number(m.slots[j]); m.x.scale != nil || m.x.shift != nil {
			e := m.x.element(from + int(k))
			r = r.ball(e.scale).ball(e.shift)
		}
	}
	m.recipe = r
	v, ok := m.made[string(r)]
	if !ok {
		if m.made == nil {
			m.made = map[string]variant{}
		}
		m.spend(len(r)/8 + 2*p.rows)
		v = variant{m.scaledPanel(p, from), m.bias(p, from)}
		m.made[string(r)] = v
	}
	return v
}

// scaledPanel returns p's weights times the scales, in the columns of m.slots.
func (m *multiplier) scaledPanel(p panel, from int) *matrix {
	same := true
	for j, k := range p.inner {
		same = same && int(m.slots[j]) == j && m.x.element(from+int(k)).scale == ball{mid: 1}
	}
	if same {
		return p.matrix
	}
	out := m.newMatrix(p.rows, len(m.columns.cols))
	stride, largest, filled := p.stride(), 0.0, 0
	for j, k := range p.inner {
		slot := int(m.slots[j])
		if slot < 0 {
			continue
		}
		scale, dst, src := m.x.element(from+int(k)).scale, out.weights[slot*stride:], p.weights[j*stride:][:stride]
		if slot == filled && scale == (ball{mid: 1}) {
			copy(dst, src)
		} else {
			addScaled(lane{dst, 1}, lane{src, 1}, lane{out.drift, 1}, p.rows, scale)
		}
		largest, filled = max(largest, scale.largest()), max(filled, slot+1)
	}
	for r, drift := range p.drift {
		out.drift[r] += timesUp(drift, largest)
	}
	return out.finish()
}

// bias returns p's weights times the shifts, or nil if all shifts are zero.
func (m *multiplier) bias(p panel, from int) []ball {
	sum, lost, largest := make([]float64, p.rows), make([]float64, p.rows), 0.0
	for j, k := range p.inner {
		if shift := m.x.element(from + int(k)).shift; shift != (ball{}) {
			addScaled(lane{sum, 1}, lane{p.weights[j*p.stride():], 1}, lane{lost, 1}, p.rows, shift)
			largest = max(largest, shift.largest())
		}
	}
	if largest == 0 {
		return nil
	}
	bias := make([]ball, p.rows)
	for r := range bias {
		if p.drift != nil {
			lost[r] += timesUp(p.drift[r], largest)
		}
		bias[r] = ball{sum[r], lost[r] * inflate}
	}
	return bias
}
