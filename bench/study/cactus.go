package main

import (
	"encoding/csv"
	"flag"
	"os"
	"slices"
	"strconv"

	"holdfast"
	"holdfast/internal/report"
)

// cactus draws the recorded runs of queries that have a best time on record, beside those times.
func cactus() {
	series := []report.Series{{Name: "Holdfast, two cores"}, {Name: "the best entrant for each query"}}
	for _, path := range flag.Args()[1:] {
		rows := must(csv.NewReader(must(os.Open(path))).ReadAll())
		for _, r := range rows[1:] {
			cell := func(name string) string { return r[slices.Index(rows[0], name)] }
			best, _ := strconv.ParseFloat(cell("best_seconds"), 64)
			if best == 0 || cell("tool") != "holdfast" {
				continue
			}
			series[0].Total, series[1].Total, series[1].Seconds = series[0].Total+1, series[1].Total+1, append(series[1].Seconds, best)
			if decided(holdfast.Verdict(cell("verdict"))) {
				series[0].Seconds = append(series[0].Seconds, must(strconv.ParseFloat(cell("wall_s"), 64)))
			}
		}
	}
	must(os.Stdout.Write(report.Cactus("VNN-COMP queries decided within a time for each", series)))
}
