package holdfast

import (
	"io"

	"holdfast/internal/report"
)

// Report writes one self-contained HTML page on the runs that the folders hold:
// summaries, plots that compare them, their results and their counterexamples.
// Folders that are shards of one run are merged. A run need not have finished.
func Report(w io.Writer, dirs ...string) error { return report.Write(w, dirs) }
