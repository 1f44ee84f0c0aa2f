package reduce

import (
	"holdfast/internal/kernel"
	"holdfast/internal/network"
)

// underflow, times the largest variable, covers what a pass over 10¹² weights
// can lose to underflow in float32.
const underflow = 1e-30

// A parcel is the rows of one block, and the places of its first neuron and panel.
type parcel struct {
	rows          []int32
	neuron, panel int
}

// pack appends the chosen rows to the result as a layer, in blocks and in panels.
// Rows of one sheet stay together; others are joined with their neighbours,
// which in a convolution have most of their columns in common. Unless the layer is
// to last, its blocks keep no numbers, and its panels go with the present layer.
func (b *Builder) pack(from *network.Layer, lasting bool) {
	// More weights than this are shared out.
	const shared = 1 << 16
	out := &b.out
	out.Tiny = underflow * b.largest
	out.Curved = out.Curved || from.Kind == network.Smooth
	layer := network.Layer{Kind: from.Kind, Curve: from.Curve, First: out.Inputs + len(out.Lo), Size: len(b.chosen)}
	first, panels, weights := len(b.blocks), len(out.Panels), 0
	b.parcels = b.parcels[:0]
	for rest := b.chosen; len(rest) > 0; {
		n := 1
		for n < len(rest) && b.rows[rest[n]].sheet == b.rows[rest[0]].sheet {
			n++
		}
		if n < len(rest) {
			n = min(max(n&^(kernel.PanelRows-1), kernel.PanelRows), len(rest))
		}
		b.parcels = append(b.parcels, parcel{rest[:n], len(out.Lo), panels})
		for _, i := range rest[:n] {
			r := &b.rows[i]
			out.Names, out.Lo, out.Hi = append(out.Names, r.name), append(out.Lo, r.lo), append(out.Hi, r.hi)
		}
		panels, weights = panels+(n+kernel.PanelRows-1)/kernel.PanelRows, weights+n*len(b.sheets[b.rows[rest[0]].sheet].cols)
		rest = rest[n:]
	}
	b.blocks = append(b.blocks, make([]network.Block, len(b.parcels))...)
	out.Panels = append(out.Panels, make([]Panel, panels-len(out.Panels))...)
	layer.Blocks = b.blocks[first:len(b.blocks):len(b.blocks)]
	out.Layers = append(out.Layers, layer)
	if len(b.spaces) > 1 && weights > shared {
		b.Crew.Each(len(b.parcels), func(worker, i int) { b.packParcel(b.spaces[worker], i, lasting) })
		return
	}
	for i := range b.parcels {
		b.packParcel(b.spaces[0], i, lasting)
	}
}

func (b *Builder) packParcel(w *workspace, i int, lasting bool) {
	memory, until := &w.store, b.now.layer
	if lasting {
		memory, until = &w.result, forever
	}
	rows, block := b.parcels[i].rows, &b.out.Last().Blocks[i]
	support, stride := b.joinSupports(w, rows), network.Pad(len(rows))
	*block = network.Block{Rows: len(rows), Cols: memory.indices.take(len(support), until, &b.now)}
	copy(block.Cols, support)
	var numbers []float64
	if size := (len(support) + 2) * stride; lasting {
		numbers = memory.doubles.take(size, until, &b.now)
		block.Bias, block.Err, block.Weights = numbers[:stride], numbers[stride:2*stride], numbers[2*stride:]
	} else {
		w.passing = resize(w.passing, size)
		numbers = w.passing
	}
	clear(numbers)
	for j, i := range rows {
		numbers[j], numbers[stride+j] = b.rows[i].bias, b.rows[i].err
	}
	b.gatherRows(w, rows, numbers[2*stride:])
	for _, col := range support {
		w.slots[col] = -1
	}
	b.makePanels(w, b.parcels[i], block.Cols, numbers[2*stride:], memory.singles.take(len(support)*stride, until, &b.now))
}

// eachRun visits the runs of rows that lie in one sheet, with their indices there.
func (b *Builder) eachRun(w *workspace, rows []int32, visit func(s *sheet, start int, picks []int32)) {
	for start := 0; start < len(rows); start += len(w.live) {
		id := b.rows[rows[start]].sheet
		w.live = w.live[:0]
		for _, i := range rows[start:] {
			if b.rows[i].sheet != id {
				break
			}
			w.live = append(w.live, b.rows[i].index)
		}
		visit(&b.sheets[id], start, w.live)
	}
}

// joinSupports returns the columns that any of the rows uses, and leaves their places in w.slots.
func (b *Builder) joinSupports(w *workspace, rows []int32) []int32 {
	w.slots = fill(w.slots, len(b.variables))
	support := w.at[:0]
	b.eachRun(w, rows, func(s *sheet, _ int, picks []int32) {
		for k, col := range s.cols {
			if w.slots[col] < 0 && !unused(s.weights[k*s.stride:], picks) {
				w.slots[col], support = int32(len(support)), append(support, col)
			}
		}
	})
	w.at = support
	return support
}

// gatherRows copies the rows' weights to the columns that w.slots names.
func (b *Builder) gatherRows(w *workspace, rows []int32, weights []float64) {
	stride := network.Pad(len(rows))
	b.eachRun(w, rows, func(s *sheet, start int, picks []int32) {
		for k, col := range s.cols {
			if slot := int(w.slots[col]); slot >= 0 {
				to, from := weights[slot*stride+start:][:len(picks)], s.weights[k*s.stride:][:s.stride]
				for j, r := range picks {
					to[j] = from[r]
				}
			}
		}
	})
}

func (b *Builder) makePanels(w *workspace, from parcel, cols []int32, weights []float64, singles []float32) {
	out, rows, size := &b.out, from.rows, len(cols)*kernel.PanelRows
	w.picked = resize(w.picked, len(cols))
	for k, col := range cols {
		w.picked[k] = b.scales[col]
	}
	for start := 0; start < len(rows); start += kernel.PanelRows {
		p := &out.Panels[from.panel+start/kernel.PanelRows]
		p.First, p.Layer, p.Rows, p.Cols = from.neuron+start, len(out.Layers)-1, min(kernel.PanelRows, len(rows)-start), cols
		if p.Weights, singles = singles[:size:size], singles[size:]; size > 0 {
			kernel.Narrow(p.Weights, weights[start:], network.Pad(len(rows)), w.picked)
		}
		for j, i := range rows[start:][:p.Rows] {
			r := &b.rows[i]
			p.Bias[j], p.Err[j] = float32(r.bias), Above(r.err+out.Tiny)
			p.Bracket[j] = max(Above(r.magnitude), -r.lo, r.hi)
		}
	}
}
