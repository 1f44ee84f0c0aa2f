package reduce

import (
	"holdfast/internal/kernel"
	"holdfast/internal/network"
)

// underflow, times the largest variable, covers what a pass over 10¹² weights
// can lose to underflow in float32.
const underflow = 1e-30

// pack appends the chosen rows to the result as a layer, in blocks and in panels.
// Rows of one sheet stay together; others are joined with their neighbours,
// which in a convolution have most of their columns in common.
func (b *Builder) pack(from *network.Layer, memory *store, until int) {
	out := &b.out
	out.Tiny = underflow * b.largest
	out.Curved = out.Curved || from.Kind == network.Smooth
	layer := network.Layer{Kind: from.Kind, Curve: from.Curve, First: out.Inputs + len(out.Lo), Size: len(b.chosen)}
	first := len(b.blocks)
	for rest := b.chosen; len(rest) > 0; {
		n := 1
		for n < len(rest) && b.rows[rest[n]].sheet == b.rows[rest[0]].sheet {
			n++
		}
		if n < len(rest) {
			n = min(max(n&^(kernel.PanelRows-1), kernel.PanelRows), len(rest))
		}
		b.blocks = append(b.blocks, b.makeBlock(rest[:n], memory, until))
		b.makePanels(&b.blocks[len(b.blocks)-1], rest[:n], memory, until)
		rest = rest[n:]
	}
	layer.Blocks = b.blocks[first:len(b.blocks):len(b.blocks)]
	out.Layers = append(out.Layers, layer)
}

// eachRun visits the runs of rows that lie in one sheet, with their indices there.
func (b *Builder) eachRun(rows []int32, visit func(s *sheet, start int, picks []int32)) {
	w := b.spaces[0]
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

func (b *Builder) makeBlock(rows []int32, memory *store, until int) network.Block {
	w, stride := b.spaces[0], network.Pad(len(rows))
	w.slots = fill(w.slots, len(b.variables))
	support := w.at[:0]
	b.eachRun(rows, func(s *sheet, _ int, picks []int32) {
		for k, col := range s.cols {
			if w.slots[col] < 0 && !unused(s.weights[k*s.stride:], picks) {
				w.slots[col], support = int32(len(support)), append(support, col)
			}
		}
	})
	w.at = support
	numbers := memory.doubles.take((len(support)+2)*stride, until, &b.now)
	clear(numbers)
	block := network.Block{
		Rows: len(rows), Cols: memory.indices.take(len(support), until, &b.now),
		Bias: numbers[:stride], Err: numbers[stride : 2*stride], Weights: numbers[2*stride:],
	}
	copy(block.Cols, support)
	b.eachRun(rows, func(s *sheet, start int, picks []int32) {
		for k, col := range s.cols {
			if slot := int(w.slots[col]); slot >= 0 {
				to, from := block.Weights[slot*stride+start:][:len(picks)], s.weights[k*s.stride:][:s.stride]
				for j, r := range picks {
					to[j] = from[r]
				}
			}
		}
	})
	for _, col := range support {
		w.slots[col] = -1
	}
	for j, i := range rows {
		block.Bias[j], block.Err[j] = b.rows[i].bias, b.rows[i].err
	}
	return block
}

func (b *Builder) makePanels(block *network.Block, rows []int32, memory *store, until int) {
	out, w := &b.out, b.spaces[0]
	w.picked = resize(w.picked, len(block.Cols))
	for k, col := range block.Cols {
		w.picked[k] = b.scales[col]
	}
	for start := 0; start < len(rows); start += kernel.PanelRows {
		out.Panels = append(out.Panels, Panel{First: len(out.Lo), Layer: len(out.Layers)})
		p := &out.Panels[len(out.Panels)-1]
		p.Rows, p.Cols = min(kernel.PanelRows, len(rows)-start), block.Cols
		p.Weights = memory.singles.take(len(p.Cols)*kernel.PanelRows, until, &b.now)
		if len(p.Cols) > 0 {
			kernel.Narrow(p.Weights, block.Weights[start:], block.Stride(), w.picked)
		}
		for j, i := range rows[start:][:p.Rows] {
			r := &b.rows[i]
			p.Bias[j], p.Err[j] = float32(r.bias), Above(r.err+out.Tiny)
			p.Bracket[j] = max(Above(r.magnitude), -r.lo, r.hi)
			out.Names, out.Lo, out.Hi = append(out.Names, r.name), append(out.Lo, r.lo), append(out.Hi, r.hi)
		}
	}
}
