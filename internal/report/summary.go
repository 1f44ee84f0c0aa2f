package report

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/runfolder"
)

// verdictOrder is the order of the verdicts in a summary.
var verdictOrder = [...]string{
	runfolder.Unsat, runfolder.Sat, runfolder.Timeout, runfolder.Unknown, runfolder.Error, runfolder.Misclassified,
}

func (b *builder) summary(runs []*run) {
	b.printf(`<section id="summary"><h2>Summary</h2>`)
	if found := contradictions(runs); len(found) > 0 {
		b.printf(`<p class="alarm" role="alert"><b>Contradictory verdicts: %s.</b> For example, %s.</p>`, count(len(found)), found[0])
	}
	for _, r := range runs {
		b.printf(`<article class="card run"><div><h3><i class="key" style="background:%s"></i>%s</h3><p class="muted">%s</p>`,
			r.colour, r.name, strings.Join(r.description(), " · "))
		for _, gap := range r.gaps() {
			b.printf(`<p class="warning">%s</p>`, gap)
		}
		b.printf(`</div><div>`)
		b.figures(r)
		b.verdictBar(r)
		b.printf("</div></article>\n")
	}
	b.printf("</section>\n")
}

// description says what was run. It leaves out where the files lie, as reports get passed on.
func (r *run) description() []string {
	parts := []string{r.Command}
	for _, in := range r.Inputs {
		name := filepath.Base(in.Path)
		if parent := filepath.Base(filepath.Dir(in.Path)); in.Role == "instances" && parent != "." {
			name = parent + "/" + name
		}
		if in.Role != "labels" {
			parts = append(parts, name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(r.Settings)) {
		if value := r.Settings[name]; value != "" {
			parts = append(parts, name+"\u00a0"+shorten(value, 40))
		}
	}
	if r.Mode != "" {
		parts = append(parts, "mode\u00a0"+r.Mode)
	}
	workers := 0
	for _, shard := range r.shards {
		workers += shard.Manifest.Workers
	}
	parts = append(parts, fmt.Sprintf("workers\u00a0%d", workers))
	if r.Timeout > 0 {
		parts = append(parts, "timeout\u00a0"+duration(r.Timeout))
	}
	if r.Shard.Count > 1 {
		parts = append(parts, fmt.Sprintf("shards\u00a0%d", len(r.shards)))
	}
	return parts
}

func shorten(text string, most int) string {
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// gaps says what the run is missing.
func (r *run) gaps() (gaps []string) {
	if len(r.shards) < r.Shard.Count {
		gaps = append(gaps, fmt.Sprintf("Only %d of %d shards are here.", len(r.shards), r.Shard.Count))
	}
	if len(r.results) < r.expected {
		gaps = append(gaps, fmt.Sprintf("Unfinished: the figures cover %s of %s queries. Easy ones are settled first.",
			count(len(r.results)), count(r.expected)))
	}
	return gaps
}

// ofSamples reports whether the run is over a data set.
func (r *run) ofSamples() bool { return r.Command != "batch" }

func (b *builder) figures(r *run) {
	figure := func(name, value, meaning string) {
		b.printf(`<div title="%s"><dt>%s</dt><dd>%s</dd></div>`, meaning, name, value)
	}
	n, proved, refuted := len(r.results), r.verdicts[runfolder.Unsat], r.verdicts[runfolder.Sat]
	b.printf(`<dl class="figures">`)
	figure("Queries", count(n), "Queries that have a result")
	if r.ofSamples() {
		figure("Clean", percent(r.correct, n), "Clean accuracy: samples on which the network is right")
	}
	switch radii := r.lowerRadii(); {
	case len(radii) > 0:
		figure("Lower quartile", round(quantile(radii, 0.25), 3), "A quarter of the proved radii are smaller")
		figure("Median radius", round(quantile(radii, 0.5), 3), "Of the proved radii of correctly classified samples")
		figure("Upper quartile", round(quantile(radii, 0.75), 3), "A quarter of the proved radii are larger")
	case r.ofSamples():
		figure("Certified", percent(proved, n), "Certified accuracy: correct, and proved to stay so")
		figure("Attacked", percent(r.correct-r.broken, n), "Accuracy under attack: correct, and no counterexample was found")
		figure("Undecided", count(r.verdicts[runfolder.Timeout]+r.verdicts[runfolder.Unknown]), "Neither proved nor refuted")
	default:
		figure("Decided", percent(proved+refuted, n), "Proved or refuted")
		if times := r.decidedSeconds(); len(times) > 0 {
			figure("Median", duration(quantile(times, 0.5)), "The median time of a decided query")
			figure("Slowest", duration(times[len(times)-1]), "The longest time of a decided query")
		}
	}
	figure("Time", longDuration(r.seconds), "From the start to the last result; of shards, the longest")
	b.printf(`</dl>`)
}

func (b *builder) verdictBar(r *run) {
	var bar, legend builder
	add := func(class string, n int) {
		if n > 0 {
			bar.printf(`<i class="%s" style="flex:%d"></i>`, class, n)
			legend.printf(`<li><i class="key %s"></i>%s %s</li>`, class, count(n), class)
		}
	}
	for _, verdict := range verdictOrder {
		add(verdict, r.verdicts[verdict])
	}
	add("pending", r.expected-len(r.results))
	b.printf(`<div class="bar">%s</div><ul class="legend">%s</ul>`, markup(bar.String()), markup(legend.String()))
}

// quantile interpolates in a sorted list that is not empty.
func quantile(sorted []float64, q float64) float64 {
	at := q * float64(len(sorted)-1)
	i := int(at)
	return sorted[i] + (at-float64(i))*(sorted[min(i+1, len(sorted)-1)]-sorted[i])
}
