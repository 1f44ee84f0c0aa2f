package report

import (
	"fmt"
	"math"
	"slices"

	"holdfast/internal/runfolder"
)

const (
	// timeBins is the number of columns in a timeline, however long the run.
	timeBins = 144
	// mostLanes is the most rows. Beyond that, neighbouring workers share one.
	mostLanes = 32
	// shades is the number of steps from idle to fully loaded.
	shades = 10
)

// A track is the mean of some readings in each span of time.
type track struct{ sum, weight [timeBins]float64 }

// add spreads a reading over the bins between from and to, which count in bins.
func (t *track) add(from, to, value float64) {
	for bin := int(from); bin < timeBins && float64(bin) < to; bin++ {
		overlap := min(to, float64(bin+1)) - max(from, float64(bin))
		t.sum[bin] += overlap * min(max(value, 0), 1)
		t.weight[bin] += overlap
	}
}

func (t *track) mean(bin int) (float64, bool) { return t.sum[bin] / t.weight[bin], t.weight[bin] > 0 }

// A timeline holds a run's readings: of all workers together, and the load of each lane.
type timeline struct {
	x         axis
	cpu, load track
	lanes     []track
	workers   int
}

func (r *run) timeline() *timeline {
	t := &timeline{}
	end, firsts := r.seconds, make([]int, len(r.shards))
	for i, shard := range r.shards {
		firsts[i] = t.workers
		for _, reading := range shard.Load {
			end, t.workers = max(end, reading.At), max(t.workers, firsts[i]+len(reading.Workers))
		}
	}
	if t.workers == 0 {
		return nil
	}
	t.x, t.lanes = timeAxis(end), make([]track, min(t.workers, mostLanes))
	for i, shard := range r.shards {
		for _, reading := range shard.Load {
			t.add(reading, firsts[i])
		}
	}
	return t
}

func (t *timeline) add(reading runfolder.Load, firstWorker int) {
	from, to := t.x.place(reading.At-reading.Span)*timeBins, t.x.place(reading.At)*timeBins
	for w, worker := range reading.Workers {
		t.cpu.add(from, to, worker.CPU)
		t.load.add(from, to, worker.Load)
		t.lanes[(firstWorker+w)*len(t.lanes)/t.workers].add(from, to, worker.Load)
	}
}

// timeAxis ends with the run, and has its ticks at round seconds, minutes or hours.
func timeAxis(end float64) axis {
	unit, name := 1.0, "seconds"
	switch {
	case end >= 7200:
		unit, name = 3600, "hours"
	case end >= 600:
		unit, name = 60, "minutes"
	}
	a := linearAxis(name, end/unit, 0, func(v float64) string { return numberLabel(v / unit) })
	for i := range a.ticks {
		a.ticks[i] *= unit
	}
	a.hi = max(end, tiny)
	a.ticks = slices.DeleteFunc(a.ticks, func(v float64) bool { return v > a.hi })
	return a
}

func (t *timeline) line(name, colour string, tr *track) line {
	l := line{name: name, colour: colour}
	for bin := range timeBins {
		if v, ok := tr.mean(bin); ok {
			l.points = append(l.points, point{(float64(bin) + 0.5) / timeBins * t.x.hi, v})
		}
	}
	return l
}

// progress is the share of the run's queries that are settled.
func (r *run) progress() line {
	times := make([]float64, len(r.results))
	for i, res := range r.results {
		times[i] = res.At
	}
	slices.Sort(times)
	l := line{name: "queries settled", colour: "#7f8c99", dashed: true, points: []point{{0, 0}}}
	for i, at := range times {
		l.points = append(l.points, point{at, float64(i) / float64(r.expected)}, point{at, float64(i+1) / float64(r.expected)})
	}
	return l
}

func (b *builder) timelines(runs []*run) {
	b.printf(`<section id="load"><h2>Load</h2><div class="pair">`)
	for _, r := range runs {
		t := r.timeline()
		if t == nil {
			b.printf(`<figure class="card"><h3>%s</h3><figcaption>This run has no readings of its load.</figcaption></figure>`, r.name)
			continue
		}
		p := &plot{title: r.name, width: halfWidth, height: 130, x: t.x, y: shareAxis("all workers")}
		if len(runs) == 1 {
			p.width = wideWidth
		}
		p.lines = []line{t.line("CPU use", colour(1), &t.cpu), t.line("load", colour(0), &t.load), r.progress()}
		laneHeight := float64(min(max(128/len(t.lanes), 4), 16))
		p.stripHeight = 10 + laneHeight*float64(len(t.lanes))
		p.strip = func(b *builder, top float64) { t.drawLanes(b, p, top+10, laneHeight) }
		caption := "Each strip is a worker: the stronger its colour, the higher its load."
		if t.workers > len(t.lanes) {
			caption = fmt.Sprintf("The %d workers share %d strips: the stronger the colour, the higher the load.", t.workers, len(t.lanes))
		}
		b.figure(p, caption)
	}
	b.printf("</div></section>\n")
}

// drawLanes draws one rectangle for each stretch of the same shade.
func (t *timeline) drawLanes(b *builder, p *plot, top, height float64) {
	const labelHeight = 14
	binWidth := (p.width - plotLeft - plotRight) / timeBins
	for i := range t.lanes {
		y := top + float64(i)*height
		shade := func(bin int) int {
			if v, ok := t.lanes[i].mean(bin); ok {
				return int(math.Round(v * shades))
			}
			return -1
		}
		b.printf(`<g class="lane" fill="%s" shape-rendering="crispEdges">`, colour(0))
		for from, to := 0, 1; from < timeBins; to++ {
			if to < timeBins && shade(to) == shade(from) {
				continue
			}
			if s := shade(from); s >= 0 {
				b.printf(`<rect x="%.2f" y="%.0f" width="%.2f" height="%.0f" opacity="%.2f"/>`,
					plotLeft+float64(from)*binWidth, y, float64(to-from)*binWidth, height-1, 0.06+0.94*float64(s)/shades)
			}
			from = to
		}
		b.printf(`</g>`)
		if i%int(math.Ceil(labelHeight/height)) == 0 {
			worker := (i*t.workers + len(t.lanes) - 1) / len(t.lanes)
			b.printf(`<text class="ticks" x="%d" y="%.0f" text-anchor="end" font-size="11" fill="%s">worker %d</text>`,
				plotLeft-7, y+height/2+3, mutedColour, worker+1)
		}
	}
}
