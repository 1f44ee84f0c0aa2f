package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// A timing is another tool's run. Solving is zero if it is not known.
type timing struct {
	verdict       string
	wall, solving float64
}

type timings map[key]timing

// readBaseline reads recorded runs by tool, from a file such as --csv writes.
func readBaseline(path string) (map[string]timings, error) {
	if path == "" {
		return nil, nil
	}
	rows, err := readTable(path)
	if err != nil {
		return nil, err
	}
	tools := map[string]timings{}
	for _, row := range rows {
		wall, wallErr := number(path, row, "wall_s")
		solving, solvingErr := number(path, row, "solve_s")
		if err := cmp.Or(wallErr, solvingErr); err != nil {
			return nil, err
		}
		if tools[row["tool"]] == nil {
			tools[row["tool"]] = timings{}
		}
		tools[row["tool"]][key{row["benchmark"], plainName(row["onnx"]), plainName(row["vnnlib"])}] = timing{row["verdict"], wall, solving}
	}
	return tools, nil
}

// summarise prints a line for a folder, and one for each tool to compare with.
func (b *bench) summarise(name string, ours []outcome, peer timings) {
	fmt.Fprintf(b.out, "%s: %s\n", name, summary(ours))
	for _, tool := range slices.Sorted(maps.Keys(b.recorded)) {
		b.compare("recorded "+tool, ours, b.recorded[tool])
	}
	b.compare(them, ours, peer)
}

func summary(runs []outcome) string {
	counts := map[string]int{}
	var total, matched, best, peak float64
	for _, o := range runs {
		right := decided(o.verdict) && !o.wrong()
		for what, holds := range map[string]bool{
			"decided": right, "known": decided(o.expected), "known and decided": right && decided(o.expected),
			"10": right && o.wall <= 10, "30": right && o.wall <= 30,
			"WRONG": o.wrong(), "FAILED": o.failed(), "late": o.wall > o.timeout+lateness,
			timeout: o.verdict == timeout, unknown: o.verdict == unknown, "refused": o.verdict == refused && !o.failed(),
		} {
			if holds {
				counts[what]++
			}
		}
		total, peak = total+o.wall, max(peak, o.megabytes)
		if o.best > 0 {
			matched, best = matched+o.wall, best+o.best
		}
	}
	line := fmt.Sprintf("%d/%d decided (%d/%d known), %d within 10 s, %d within 30 s",
		counts["decided"], len(runs), counts["known and decided"], counts["known"], counts["10"], counts["30"])
	for _, what := range []string{"WRONG", "FAILED", timeout, unknown, "refused", "late"} {
		if counts[what] > 0 {
			line += fmt.Sprintf(", %d %s", counts[what], what)
		}
	}
	line += fmt.Sprintf("; %.2f s", total)
	if best > 0 {
		line += fmt.Sprintf(" (%.2f s against the best on record, %.1f s)", matched, best)
	}
	return line + fmt.Sprintf("; peak %.0f MB; slowest: %s", peak, slowest(runs))
}

func slowest(runs []outcome) string {
	const few = 3
	sorted := slices.SortedStableFunc(slices.Values(runs), func(a, b outcome) int { return cmp.Compare(b.wall, a.wall) })
	var names []string
	for _, o := range sorted[:min(few, len(sorted))] {
		names = append(names, fmt.Sprintf("%s %.3f s", o.name(), o.wall))
	}
	return strings.Join(names, ", ")
}

// compare prints ratios over the queries that the other tool decided. Ours is
// always the whole process's time, and counts in full where we did not decide.
func (b *bench) compare(tool string, ours []outcome, theirs timings) {
	var n, both int
	var our, wall, solving, logRatio float64
	for _, o := range ours {
		t := theirs[o.key()]
		if !decided(t.verdict) || decided(o.expected) && t.verdict != o.expected {
			continue
		}
		if n++; t.verdict == o.verdict {
			both++
		} else if decided(o.verdict) && !o.wrong() {
			fmt.Fprintf(b.out, "  %s says %s, and we say %s: %s\n", tool, t.verdict, o.verdict, o.name())
		}
		our, wall, solving = our+o.wall, wall+t.wall, solving+t.solving
		logRatio += math.Log(t.wall / o.wall)
	}
	if n == 0 {
		return
	}
	fmt.Fprintf(b.out, "  %s decided %d, and we %d of those in %.2f s: %.1f× its whole time of %.2f s (geometric mean %.1f×)",
		tool, n, both, our, wall/our, wall, math.Exp(logRatio/float64(n)))
	if solving > 0 {
		fmt.Fprintf(b.out, ", %.1f× its solving time of %.2f s", solving/our, solving)
	}
	fmt.Fprintln(b.out)
}
