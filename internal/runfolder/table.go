package runfolder

import (
	"encoding/csv"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A column is one column of results.csv.
type column struct {
	name string
	cell func(*Result) string
}

// columns returns the columns that mean something for a command.
func columns(command string) []column {
	all := []column{{"index", func(r *Result) string { return strconv.Itoa(r.Index) }}}
	if command == "batch" {
		all = append(all,
			column{"network", func(r *Result) string { return text(r.Network) }},
			column{"property", func(r *Result) string { return text(r.Property) }})
	} else {
		all = append(all,
			column{"name", func(r *Result) string { return text(r.Name) }},
			column{"label", func(r *Result) string { return optional(r.Label) }},
			column{"predicted", func(r *Result) string { return optional(r.Predicted) }},
			column{"adversarial", func(r *Result) string { return optional(r.Adversarial) }})
	}
	if command == "radius" {
		all = append(all,
			column{"lower", func(r *Result) string { return optional(r.Lower) }},
			column{"upper", func(r *Result) string { return optional(r.Upper) }})
	}
	return append(all,
		column{"verdict", func(r *Result) string { return r.Verdict }},
		column{"seconds", func(r *Result) string { return strconv.FormatFloat(r.Seconds, 'f', 6, 64) }},
		column{"subproblems", func(r *Result) string { return strconv.FormatInt(r.Subproblems, 10) }},
		column{"counterexample", func(r *Result) string { return r.File }},
		column{"reason", func(r *Result) string { return text(r.Reason) }})
}

// text keeps a spreadsheet from taking a file's name or a message for a formula.
func text(s string) string {
	if s != "" && strings.ContainsRune("=+-@\t\r", rune(s[0])) {
		return "'" + s
	}
	return s
}

func optional[T int | float64](x *T) string {
	if x == nil {
		return ""
	}
	return strconv.FormatFloat(float64(*x), 'f', -1, 64)
}

func writeRow(out *csv.Writer, columns []column, cell func(column) string) {
	row := make([]string, len(columns))
	for i, c := range columns {
		row[i] = cell(c)
	}
	_ = out.Write(row) // out.Error reports it
}

// appendRows keeps the table current while the run lasts. It needs no sync: the
// table is derived from the journal again whenever the folder is opened.
func (w *Writer) appendRows(results []Result) error {
	out, all := csv.NewWriter(w.table), columns(w.manifest.Command)
	for i := range results {
		writeRow(out, all, func(c column) string { return c.cell(&results[i]) })
	}
	out.Flush()
	return out.Error()
}

// rewriteTable writes the latest result of each query, by rising index.
func (w *Writer) rewriteTable() error {
	return replaceFile(w.path(tableFile), func(file io.Writer) error {
		out, all := csv.NewWriter(file), columns(w.manifest.Command)
		writeRow(out, all, func(c column) string { return c.name })
		for _, index := range slices.Sorted(maps.Keys(w.latest)) {
			r, _, err := w.Result(index)
			if err != nil {
				return err
			}
			writeRow(out, all, func(c column) string { return c.cell(&r) })
		}
		out.Flush()
		return out.Error()
	})
}
