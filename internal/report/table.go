package report

import (
	"cmp"
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// maxExampleBytes bounds what the counterexamples add to a page. It holds about 8,000
// of CIFAR-10's. Those beyond it are named by their file.
const maxExampleBytes = 64 << 20

// pageData is what page.js reads.
type pageData struct {
	Runs []pageRun `json:"runs"`
	Rows []pageRow `json:"rows"`
}

type pageRun struct {
	Name   string `json:"name"`
	Colour string `json:"colour"`
}

type pageRow struct {
	Run         int      `json:"run"`
	Index       int      `json:"index"`
	Name        string   `json:"name,omitempty"`
	Network     string   `json:"network,omitempty"`
	Property    string   `json:"property,omitempty"`
	Verdict     string   `json:"verdict"`
	Seconds     float64  `json:"seconds"`
	Subproblems int64    `json:"subproblems"`
	Label       *int     `json:"label,omitempty"`
	Predicted   *int     `json:"predicted,omitempty"`
	Adversarial *int     `json:"adversarial,omitempty"`
	Lower       *float64 `json:"lower,omitempty"`
	Upper       *float64 `json:"upper,omitempty"`
	Note        string   `json:"note,omitempty"`
	File        string   `json:"file,omitempty"`
	// Example is an encoded example.
	Example json.RawMessage `json:"example,omitempty"`

	run  *run
	from result
}

func tabulate(runs []*run, budget int) *pageData {
	data := &pageData{Rows: []pageRow{}}
	for i, r := range runs {
		data.Runs = append(data.Runs, pageRun{r.name, r.colour})
		for _, res := range r.results {
			data.Rows = append(data.Rows, pageRow{
				Run: i, Index: res.Index, Name: res.Name, Network: res.Network, Property: res.Property,
				Verdict: res.Verdict, Seconds: res.Seconds, Subproblems: res.Subproblems,
				Label: res.Label, Predicted: res.Predicted, Adversarial: res.Adversarial, Lower: res.Lower, Upper: res.Upper,
				Note: strings.TrimSpace(res.Reason + " " + res.Warning), File: res.File, run: r, from: res,
			})
		}
	}
	addExamples(data.Rows, budget)
	return data
}

// addExamples goes by index, so that the runs share the budget, and a group at a time,
// so that the page does not depend on which core was quicker.
func addExamples(rows []pageRow, budget int) {
	const groupSize = 64
	var waiting []*pageRow
	for i := range rows {
		if rows[i].File != "" {
			waiting = append(waiting, &rows[i])
		}
	}
	slices.SortStableFunc(waiting, func(a, b *pageRow) int { return cmp.Compare(a.Index, b.Index) })
	painters := make([]painter, min(runtime.GOMAXPROCS(0), groupSize))
	for group := range slices.Chunk(waiting, groupSize) {
		var wg sync.WaitGroup
		for w := range painters {
			wg.Go(func() {
				for i := w; i < len(group); i += len(painters) {
					// An example holds only strings, so it can always be encoded.
					group[i].Example, _ = json.Marshal(painters[w].example(group[i].run, group[i].from))
				}
			})
		}
		wg.Wait()
		for _, row := range group {
			if budget -= len(row.Example); budget < 0 {
				row.Example = nil
			}
		}
		if budget < 0 {
			return
		}
	}
}
