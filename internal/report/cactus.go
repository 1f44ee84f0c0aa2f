package report

import (
	"fmt"
	"math"
	"slices"

	"holdfast/internal/runfolder"
)

// A Series is one solver's line in a cactus plot.
type Series struct {
	Name string
	// Seconds holds the time of each query that it decided, in any order.
	Seconds []float64
	// Total counts the queries that it was given, or is 0 to leave that unsaid.
	Total int
}

// Cactus returns an SVG file that shows how many queries each series decides within
// a given time for each.
func Cactus(title string, series []Series) []byte {
	p := cactusPlot(title, series)
	p.standalone, p.width = true, 760
	return []byte(p.svg())
}

// shortestTime is where the time axis ends, however quick a query was.
const shortestTime = 1e-5

func cactusPlot(title string, series []Series) *plot {
	p := &plot{title: title, width: wideWidth, height: 300}
	lo, hi, most := math.Inf(1), 0.0, 0
	for i, s := range series {
		times := slices.DeleteFunc(slices.Clone(s.Seconds), func(t float64) bool { return math.IsNaN(t) || math.IsInf(t, 0) })
		slices.Sort(times)
		l := line{name: fmt.Sprintf("%s (%s)", s.Name, count(len(times))), colour: colour(i), dots: true}
		if s.Total > 0 {
			l.name = fmt.Sprintf("%s (%s of %s)", s.Name, count(len(times)), count(s.Total))
		}
		for k, t := range times {
			l.points = append(l.points, point{float64(k + 1), t})
			lo, hi = min(lo, t), max(hi, t)
		}
		p.lines, most = append(p.lines, l), max(most, len(times))
	}
	if most == 0 {
		lo, hi = 1, 1
	}
	p.x = linearAxis("queries decided", float64(most), 1, countLabel)
	p.y = logAxis("time for a query", max(lo, shortestTime), hi, duration)
	return p
}

// decidedSeconds returns the times of the decided queries, sorted.
func (r *run) decidedSeconds() (times []float64) {
	for _, res := range r.results {
		if res.decided() {
			times = append(times, res.Seconds)
		}
	}
	slices.Sort(times)
	return times
}

func (b *builder) cactus(runs []*run) {
	series := make([]Series, len(runs))
	for i, r := range runs {
		series[i] = Series{r.name, r.decidedSeconds(), r.expected - r.verdicts[runfolder.Misclassified]}
	}
	b.printf(`<section id="cactus">`)
	b.figure(cactusPlot("Time to decide", series),
		"Each run's decided queries, from quickest to slowest. Lower and further right is better.")
	b.printf("</section>\n")
}
