package opencl

import (
	"slices"
	"unsafe"

	"holdfast/internal/kernel"
)

const lanes = kernel.Lanes

// A launch is jobs written out as kernels.cl reads them: each is a header and then its parts,
// in the order in which the kernel takes them.
type launch struct {
	words, results []float32
	// starts has, for each kernel, where its jobs are among the words.
	starts [len(kernelNames)][]uint32
	// outWords and scratchWords are what the jobs need on the device.
	outWords, scratchWords int
	jobs                   []written
}

// A written is a job with the place of its results, and their sizes in vectors.
type written struct {
	job                   kernel.Job
	out, longest, neurons int
}

// next appends a part of n elements, padded to whole vectors. It lasts until the next call.
func next[T any](l *launch, n int) []T {
	var element T
	start, words := len(l.words), (n*int(unsafe.Sizeof(element))/4+lanes-1)/lanes*lanes
	l.words = slices.Grow(l.words, words)[:start+words]
	return view[T](l.words[start:])[:n]
}

func (l *launch) ints(values ...int) {
	for i, part := 0, next[int32](l, len(values)); i < len(values); i++ {
		part[i] = int32(values[i])
	}
}

// rows appends the rows that row gives for each lane, and −1 past the end of a lane's.
func (l *launch) rows(longest int, of func(lane int) []int32, row func(int32) int32) {
	part := next[[lanes]int32](l, longest)
	for lane := range lanes {
		rows := of(lane)
		for j := range part {
			if part[j][lane] = -1; j < len(rows) {
				part[j][lane] = row(rows[j])
			}
		}
	}
}

func (l *launch) add(n *kernel.Network, j kernel.Job) {
	w := written{job: j, out: l.outWords}
	start := uint32(len(l.words))
	switch j := j.(type) {
	case *kernel.Ascent:
		l.starts[0] = append(l.starts[0], start)
		l.addAscent(n, j, &w)
	case *kernel.Descent:
		l.starts[1] = append(l.starts[1], start)
		l.addDescent(n, j)
	}
	l.jobs = append(l.jobs, w)
}

func (l *launch) addAscent(n *kernel.Network, a *kernel.Ascent, w *written) {
	for _, g := range &a.Goals {
		w.longest = max(w.longest, len(g.Rows))
	}
	for _, k := range a.Panels {
		w.neurons += n.Panels[k].Rows
	}
	l.ints(l.outWords, l.scratchWords, len(a.Panels), len(a.Seeded), len(a.Inputs), w.longest, len(a.Passes), int(flag(a.Trial)), w.neurons)
	l.ints(a.Panels...)
	l.ints(a.Seeded...)
	l.ints(view[int](a.Inputs)...)
	l.rows(w.longest, func(lane int) []int32 { return a.Goals[lane].Rows }, func(row int32) int32 {
		return int32(slices.Index(a.Seeded, n.Top+int(row)/kernel.PanelRows))*kernel.PanelRows + row%kernel.PanelRows
	})
	weights := next[kernel.Vec](l, w.longest+1) // and the signs
	clear(weights)
	for lane, g := range &a.Goals {
		for j, weight := range g.Weights {
			weights[j][lane] = weight
		}
		weights[w.longest][lane] = float32(1 - 2*flag(g.Negate))
	}
	for i, passes := 0, next[[4]kernel.Vec](l, len(a.Passes)); i < len(passes); i++ {
		p := &a.Passes[i]
		passes[i] = [4]kernel.Vec{{p.AlphaRate, p.BetaRate, p.WeightRate}, view[kernel.Vec](p.Neuron[:])[0], p.Lo, p.Hi}
	}
	state := next[[4]kernel.Vec](l, w.neurons)
	for _, k := range a.Panels {
		p := &n.Panels[k]
		for r := range p.Rows {
			v, s := &a.State[p.First+r], &state[r]
			s[0], s[1], s[2], s[3] = v.Lo, v.Hi, v.Param, v.Reach
		}
		state = state[p.Rows:]
	}
	if a.Trial {
		w.neurons = 0
	}
	l.outWords += lanes * (len(a.Passes) + w.longest + 2*w.neurons)
	l.scratchWords += lanes * (n.Inputs + n.Hidden + kernel.PanelRows*len(a.Seeded) + 2*(w.longest+w.neurons))
}

func (l *launch) addDescent(n *kernel.Network, d *kernel.Descent) {
	longest := 0
	for _, rows := range &d.Rows {
		longest = max(longest, len(rows))
	}
	l.ints(l.outWords, l.scratchWords, longest, len(d.Sizes))
	l.rows(longest, func(lane int) []int32 { return d.Rows[lane] }, func(row int32) int32 { return row })
	copy(next[kernel.Vec](l, len(d.Sizes)), d.Sizes)
	copy(next[kernel.Vec](l, len(d.Sizes)), d.Sharpness)
	copy(next[kernel.Vec](l, n.Inputs), d.Points)
	copy(next[float32](l, len(d.Scales)), d.Scales)
	l.outWords += lanes * n.Inputs
	l.scratchWords += lanes * (2*n.Inputs + 3*n.Hidden + kernel.PanelRows*(len(n.Panels)-n.Top))
}

// deliver gives the jobs their results, and empties the launch.
func (l *launch) deliver() {
	for _, w := range l.jobs {
		out := view[kernel.Vec](l.results[w.out:])
		switch j := w.job.(type) {
		case *kernel.Ascent:
			j.Bounds, out = out[:len(j.Passes)], out[len(j.Passes):]
			j.Weights, j.Tuned = out[:w.longest], view[kernel.Tuned](out[w.longest:])[:w.neurons]
		case *kernel.Descent:
			j.Best = out[:len(j.Points)]
		}
	}
	clear(l.jobs)
	*l = launch{words: l.words[:0], results: l.results, starts: [...][]uint32{l.starts[0][:0], l.starts[1][:0]}, jobs: l.jobs[:0]}
}
