package report

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"holdfast/internal/runfolder"
)

// A run is one folder, or the shards of one run.
type run struct {
	runfolder.Manifest
	name, colour string
	shards       []*runfolder.Run
	// results are by rising index.
	results  []result
	verdicts map[string]int
	// correct counts the samples on which the network is right, and broken those of them
	// that have a counterexample.
	correct, broken int
	// expected counts the queries of the shards that are here.
	expected int
	// seconds is the time of the longest shard.
	seconds float64
}

type result struct {
	*runfolder.Result
	shard *runfolder.Run
}

func (r result) decided() bool { return r.Verdict == runfolder.Unsat || r.Verdict == runfolder.Sat }

// correct reports whether the network is known to be right on a sample.
func (r result) correct() bool {
	return r.Verdict != runfolder.Misclassified && !r.OffTarget && (r.Verdict != runfolder.Error || r.Predicted != nil)
}

func readRuns(dirs []string) ([]*run, error) {
	var runs []*run
	var seen []os.FileInfo
	for _, dir := range dirs {
		info, err := os.Stat(dir)
		if err != nil || !info.IsDir() {
			return nil, fmt.Errorf("%s: there is no such folder; name the --out folder of a run", dir)
		}
		if slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		seen = append(seen, info)
		folder, err := runfolder.Read(dir)
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(runs, func(r *run) bool { return r.lacks(folder) })
		if i < 0 {
			i, runs = len(runs), append(runs, &run{Manifest: folder.Manifest, colour: colour(len(runs))})
		}
		runs[i].shards = append(runs[i].shards, folder)
	}
	for _, r := range runs {
		r.gather()
	}
	nameRuns(runs)
	return runs, nil
}

// lacks reports whether a folder is a shard of this run that it does not have yet.
func (r *run) lacks(folder *runfolder.Run) bool {
	m := folder.Manifest
	return m.Shard.Count > 1 && m.Shard.Count == r.Shard.Count && m.Total == r.Total && m.Mode == r.Mode &&
		m.Differs(r.Manifest) == "" && input(m, "instances").Path == input(r.Manifest, "instances").Path &&
		!slices.ContainsFunc(r.shards, func(s *runfolder.Run) bool { return s.Manifest.Shard == m.Shard })
}

func input(m runfolder.Manifest, role string) runfolder.Input {
	if i := slices.IndexFunc(m.Inputs, func(in runfolder.Input) bool { return in.Role == role }); i >= 0 {
		return m.Inputs[i]
	}
	return runfolder.Input{}
}

func (r *run) gather() {
	slices.SortFunc(r.shards, func(a, b *runfolder.Run) int { return cmp.Compare(a.Manifest.Shard.Index, b.Manifest.Shard.Index) })
	r.verdicts = map[string]int{}
	for _, shard := range r.shards {
		r.expected += shard.Manifest.Shard.Size(r.Total)
		for i := range shard.Results {
			if res := &shard.Results[i]; shard.Manifest.Shard.Has(res.Index) {
				r.add(result{res, shard})
			}
		}
	}
	r.expected = max(r.expected, len(r.results))
	slices.SortFunc(r.results, func(a, b result) int { return cmp.Compare(a.Index, b.Index) })
}

func (r *run) add(res result) {
	r.results = append(r.results, res)
	r.verdicts[res.Verdict]++
	r.seconds = max(r.seconds, res.At)
	if res.correct() {
		if r.correct++; res.Verdict == runfolder.Sat {
			r.broken++
		}
	}
}

// nameRuns calls each run by the end of its path, as much of it as tells it from the
// others. Shards are called by what their paths have in common.
func nameRuns(runs []*run) {
	paths := make([][]string, len(runs))
	for i, r := range runs {
		paths[i] = strings.Split(r.path(), "/")
	}
	end := func(path []string, n int) string { return strings.Join(path[max(len(path)-n, 0):], "/") }
	for i, r := range runs {
		for n := 1; n <= len(paths[i]); n++ {
			r.name = end(paths[i], n)
			if !slices.ContainsFunc(paths, func(p []string) bool { return !slices.Equal(p, paths[i]) && end(p, n) == r.name }) {
				break
			}
		}
		if r.name == "" || slices.ContainsFunc(runs[:i], func(other *run) bool { return other.name == r.name }) {
			r.name = strings.TrimSpace(fmt.Sprintf("%s (run %d)", r.name, i+1))
		}
	}
}

func (r *run) path() string {
	var common []rune
	for i, shard := range r.shards {
		dir, err := filepath.Abs(shard.Dir)
		if err != nil {
			dir = shard.Dir
		}
		path := []rune(filepath.ToSlash(dir))
		if i == 0 {
			common = path
		}
		n := 0
		for n < min(len(path), len(common)) && path[n] == common[n] {
			n++
		}
		common = common[:n]
	}
	if len(r.shards) == 1 {
		return string(common)
	}
	return strings.TrimRight(strings.TrimRight(string(common), "0123456789"), "/-_. ")
}

// contradictions lists the queries that one run proves and another refutes.
func contradictions(runs []*run) (found []string) {
	type question struct {
		asker  int // the first run with the same questions, or −1 for an instance
		index  int
		digest string
	}
	type answer struct {
		run *run
		result
	}
	first := map[question]answer{}
	for _, r := range runs {
		asker := slices.IndexFunc(runs, func(other *run) bool { return r.Differs(other.Manifest) == "" })
		for _, res := range r.results {
			q := question{asker: asker, index: res.Index}
			if r.Command == "batch" {
				q = question{asker: -1, digest: res.Digest + r.Settings["arithmetic"]}
			}
			if !res.decided() || r.Command == "radius" || r.Command == "batch" && res.Digest == "" {
				continue
			}
			if was, ok := first[q]; !ok {
				first[q] = answer{r, res}
			} else if was.Verdict != res.Verdict {
				found = append(found, fmt.Sprintf("query %d of %s is %s, but query %d of %s is %s",
					was.Index, was.run.name, was.Verdict, res.Index, r.name, res.Verdict))
			}
		}
	}
	return found
}
