package report

import (
	"cmp"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/runfolder"
)

// lowerRadii returns the proved radii of the correctly classified samples, sorted.
func (r *run) lowerRadii() []float64 {
	lower, _ := r.radii()
	return lower
}

// radii returns both ends of the intervals, each sorted. An unknown upper end is +Inf.
func (r *run) radii() (lower, upper []float64) {
	for _, res := range r.results {
		if res.Lower == nil || res.Verdict == runfolder.Misclassified || res.Verdict == runfolder.Error {
			continue
		}
		lower, upper = append(lower, *res.Lower), append(upper, math.Inf(1))
		if res.Upper != nil {
			upper[len(upper)-1] = *res.Upper
		}
	}
	slices.Sort(lower)
	slices.Sort(upper)
	return lower, upper
}

// eps returns the ε of a run that has the same one for all features.
func (r *run) eps() (float64, bool) {
	above, below, _ := strings.Cut(r.Settings["eps"], "/")
	a, errA := strconv.ParseFloat(strings.TrimSpace(above), 64)
	b, errB := strconv.ParseFloat(cmp.Or(strings.TrimSpace(below), "1"), 64)
	return a / b, errA == nil && errB == nil && a/b >= 0 && a/b < huge && r.Command == "robust" && len(r.results) > 0
}

func (r *run) norm() string {
	if norm := r.Settings["norm"]; norm != "" && norm != "inf" {
		return "L" + norm
	}
	return "L∞"
}

// radii draws a pair of plots for each norm, since ε means something else in each.
func (b *builder) radii(runs []*run) {
	byNorm := map[string][]*run{}
	for _, r := range runs {
		byNorm[r.norm()] = append(byNorm[r.norm()], r)
	}
	for _, norm := range slices.Sorted(maps.Keys(byNorm)) {
		accuracy := accuracyPlot(norm, byNorm[norm])
		if accuracy == nil {
			continue
		}
		spread := spreadPlot(norm, byNorm[norm], accuracy.x)
		if spread == nil {
			accuracy.width = wideWidth
		}
		b.printf(`<section class="pair radii">`)
		b.figure(accuracy, "Solid: the share of samples that are proved robust at ε. Dashed: the share without a known counterexample. The truth lies between.")
		if spread != nil {
			b.figure(spread, "The proved radius of each correctly classified sample.")
		}
		b.printf("</section>\n")
	}
}

// accuracyPlot has a curve for each run with radii, and a line through the runs that
// differ only in ε. It is nil if all there is to show lies at one ε.
func accuracyPlot(norm string, runs []*run) *plot {
	p := &plot{title: "Certified accuracy under " + norm, width: halfWidth, height: 260, y: shareAxis("accuracy")}
	top, curves, epsilons := 0.0, 0, map[float64]bool{}
	for _, r := range runs {
		if lower := r.lowerRadii(); len(lower) > 0 {
			top, curves = max(top, lower[len(lower)-1]), curves+1
		} else if eps, ok := r.eps(); ok {
			top, epsilons[eps] = max(top, eps), true
		}
	}
	if curves == 0 && len(epsilons) < 2 {
		return nil
	}
	p.x = linearAxis("ε", top, 0, numberLabel)
	for _, r := range runs {
		if lower, upper := r.radii(); len(lower) > 0 {
			p.lines = append(p.lines,
				line{colour: r.colour, points: survivors(upper, len(r.results), p.x.hi), dashed: true},
				line{colour: r.colour, points: survivors(lower, len(r.results), p.x.hi), name: r.name})
		}
	}
	for _, sweep := range sweeps(runs) {
		p.lines = append(p.lines, sweepLines(sweep)...)
	}
	return p
}

// survivors returns the steps of the share of total whose radius lies beyond ε, up to end.
func survivors(sorted []float64, total int, end float64) []point {
	share := func(left int) float64 { return float64(left) / float64(total) }
	left := len(sorted)
	steps := []point{{0, share(left)}}
	for _, radius := range sorted {
		if radius > end {
			break
		}
		steps = append(steps, point{radius, share(left)}, point{radius, share(left - 1)})
		left--
	}
	return append(steps, point{end, share(left)})
}

// sweeps groups the runs that differ only in ε, each group by rising ε.
func sweeps(runs []*run) (groups [][]*run) {
	butEps := func(r *run) runfolder.Manifest {
		m := r.Manifest
		m.Settings = maps.Clone(m.Settings)
		delete(m.Settings, "eps")
		return m
	}
	byEps := func(a, b *run) int {
		x, _ := a.eps()
		y, _ := b.eps()
		return cmp.Compare(x, y)
	}
	for _, r := range runs {
		if _, ok := r.eps(); !ok {
			continue
		}
		i := slices.IndexFunc(groups, func(g []*run) bool {
			return g[0].Total == r.Total && butEps(g[0]).Differs(butEps(r)) == "" &&
				!slices.ContainsFunc(g, func(other *run) bool { return byEps(other, r) == 0 })
		})
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
		slices.SortFunc(groups[i], byEps)
	}
	return groups
}

func sweepLines(sweep []*run) []line {
	first := sweep[0]
	certified := line{colour: first.colour, dots: true, name: first.name}
	attacked := line{colour: first.colour, dashed: true}
	if len(sweep) > 1 {
		certified.name = filepath.Base(input(first.Manifest, "network").Path)
	}
	for _, r := range sweep {
		eps, _ := r.eps()
		n := float64(len(r.results))
		certified.points = append(certified.points, point{eps, float64(r.verdicts[runfolder.Unsat]) / n})
		attacked.points = append(attacked.points, point{eps, float64(r.correct-r.broken) / n})
	}
	return []line{attacked, certified}
}

// spreadPlot has a histogram for each run with radii, or is nil if there is none.
func spreadPlot(norm string, runs []*run, x axis) *plot {
	const binsPerTick = 4
	bins := binsPerTick * (len(x.ticks) - 1)
	width, top := x.hi/float64(bins), 0.0
	x.title = "radius"
	p := &plot{title: "Distribution of radii under " + norm, width: halfWidth, height: 260, x: x}
	for _, r := range runs {
		lower := r.lowerRadii()
		if len(lower) == 0 {
			continue
		}
		shares := make([]float64, bins)
		for _, radius := range lower {
			// A radius on a round number belongs to the bin that starts there.
			shares[min(int(x.place(radius)*float64(bins)+1e-9), bins-1)] += 1 / float64(len(lower))
		}
		l := line{name: r.name, colour: r.colour, filled: true}
		for i, share := range shares {
			l.points = append(l.points, point{float64(i) * width, share}, point{float64(i+1) * width, share})
		}
		p.lines, top = append(p.lines, l), max(top, slices.Max(shares))
	}
	if p.lines == nil {
		return nil
	}
	p.y = linearAxis("share of samples", top, 0, shareLabel)
	return p
}
