package bound

import (
	"slices"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
	"holdfast/internal/reduce"
)

// A focus is the part of the network that the passes visit. A neuron of a
// convolution depends on a small cone, and bounding it need cost no more.
type focus struct {
	// panels lists hidden panels in order; neurons and inputs list runs.
	panels          []int
	neurons, inputs []run
	// params counts a subproblem's parameters, and cost is the work of one pass.
	params int
	cost   int64
	needed []bool
}

type run struct {
	from, to int
	kind     network.Kind
}

// What a pass costs, in units of work.
const (
	columnCost = 2.2
	panelCost  = 45
	inputCost  = 2
	curveCost  = 8 * Lanes
	passCost   = 150
)

// PanelCost returns the work of multiplying by one panel.
func PanelCost(p *kernel.Panel) int64 { return panelCost + int64(columnCost*float64(len(p.Cols))) }

// Cost returns the work of one pass over a whole network.
func Cost(n *reduce.Net) int64 {
	cost := passCost + inputCost*int64(n.Inputs)
	for k := range n.Panels {
		cost += PanelCost(&n.Panels[k].Panel)
		if n.Layers[n.Panels[k].Layer].Kind == network.Smooth {
			cost += int64(curveCost * n.Panels[k].Rows)
		}
	}
	return cost
}

func (b *Batch) focusAll() {
	b.panels = b.panels[:0]
	for k := range b.top {
		b.panels = append(b.panels, k)
	}
	b.inputs = append(b.inputs[:0], run{to: b.net.Inputs})
	b.measure()
}

// Focus narrows the batch to what the last layer's rows from first to last
// depend on. Parameters fit only the focus that they were saved in.
func (b *Batch) Focus(first, last int32) {
	n := b.net
	if n.Ball != nil {
		return
	}
	b.needed = append(b.needed[:0], make([]bool, len(b.vars))...)
	need := func(k int) {
		for _, col := range n.Panels[k].Cols {
			b.needed[col] = true
		}
	}
	for k := b.panelOfRow(first); k <= b.panelOfRow(last); k++ {
		need(k)
	}
	b.panels = b.panels[:b.top]
	next := b.top
	for k := b.top - 1; k >= 0; k-- {
		p := &n.Panels[k]
		for _, needed := range b.needed[n.Inputs+p.First:][:p.Rows] {
			if needed {
				next--
				b.panels[next] = k
				need(k)
				break
			}
		}
	}
	b.panels = append(b.panels[:0], b.panels[next:]...)
	b.inputs = b.inputs[:0]
	for i, needed := range b.needed[:n.Inputs] {
		if needed {
			b.inputs = extend(b.inputs, run{from: i, to: i + 1})
		}
	}
	b.measure()
	b.Work += b.cost / 4
}

// InFocus reports whether the passes visit a neuron.
func (b *Batch) InFocus(v int32) bool {
	if len(b.panels) == b.top {
		return true
	}
	_, found := slices.BinarySearch(b.panels, b.net.PanelOf(int(v)))
	return found
}

// Frame appends the names of the neurons in focus, those without one left out. It reports
// whether all of the network is in focus.
func (b *Batch) Frame(names []int32) (_ []int32, whole bool) {
	for _, k := range b.panels {
		if p := &b.net.Panels[k]; b.net.Names[p.First] != reduce.Unnamed {
			names = append(names, b.net.Names[p.First:][:p.Rows]...)
		}
	}
	return names, len(b.panels) == b.top
}

// Framed fills dst with a lane's λ for each neuron of the frame, from the last pass.
func (b *Batch) Framed(dst []float32, lane int) {
	for _, k := range b.panels {
		if p := &b.net.Panels[k]; b.net.Names[p.First] != reduce.Unnamed {
			readLane(dst[:p.Rows], &b.rows[k], lane)
			dst = dst[p.Rows:]
		}
	}
}

func extend(runs []run, r run) []run {
	if n := len(runs); n > 0 && runs[n-1].to == r.from && runs[n-1].kind == r.kind {
		runs[n-1].to = r.to
		return runs
	}
	return append(runs, r)
}

func (b *Batch) measure() {
	b.neurons, b.params, b.cost = b.neurons[:0], 0, passCost
	for _, k := range b.panels {
		p := &b.net.Panels[k]
		kind := b.net.Layers[p.Layer].Kind
		b.neurons = extend(b.neurons, run{p.First, p.First + p.Rows, kind})
		b.params, b.cost = b.params+p.Rows, b.cost+PanelCost(&p.Panel)
		if kind == network.Smooth {
			b.params, b.cost = b.params+2*p.Rows, b.cost+int64(curveCost*p.Rows)
		}
	}
	for _, r := range b.inputs {
		b.cost += int64(inputCost * (r.to - r.from))
	}
	if b.net.Ball != nil {
		b.cost += int64(4 * Lanes * b.net.Inputs)
	}
}
