// Package instances reads the competition's list of queries: one row of
// "network,property,time-out" for each.
package instances

import (
	"encoding/csv"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"holdfast/internal/format/source"
)

// A Row is one query. Its paths are as written: see Resolve.
type Row struct {
	Network, Property string
	// Timeout is zero if the row has none.
	Timeout time.Duration
	// Err says why the row cannot be used.
	Err error
}

// maxSeconds keeps a time-out within a time.Duration.
const maxSeconds = 1e9

// Read reads a list. Cells may be separated by commas, semicolons or tabs. Empty rows
// and comments are passed over, as are titles and headers before the first query.
// Each line stands alone, so a bad one costs only its own query.
func Read(path string) ([]Row, error) {
	text, err := source.Text(path)
	if err != nil {
		return nil, err
	}
	if slices.Contains(text, 0) || !utf8.Valid(text) {
		return nil, source.Errorf(path, 0, "not UTF-8 text; expected a CSV file with rows of network,property,time-out")
	}
	var rows []Row
	number := 0
	for line := range strings.Lines(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))) {
		number++
		cells, err := split(line)
		if err == nil && (len(cells) == 0 || strings.HasPrefix(cells[0], "#") && !isQuery(path, cells) || len(rows) == 0 && !isQuery(path, cells)) {
			continue
		}
		row := Row{Err: err}
		if err == nil {
			row = parse(cells)
		}
		if row.Err != nil {
			row.Err = &source.Error{Path: path, Line: number, Err: row.Err}
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil, source.Errorf(path, 0, "no queries; expected rows of network,property,time-out")
	}
	return rows, nil
}

// split returns a line's cells, without the empty ones at its ends. The separator is
// the first that divides the line at all; commas come last, since they can be decimal marks.
func split(line string) ([]string, error) {
	var cells []string
	var err error
	for _, separator := range "\t;," {
		r := csv.NewReader(strings.NewReader(strings.TrimSpace(line) + string(separator)))
		r.Comma, r.TrimLeadingSpace = separator, separator != '\t'
		if cells, err = r.Read(); err == nil {
			if cells = trim(cells); len(cells) != 1 {
				break
			}
		}
	}
	if err != nil {
		return nil, errors.New("a quotation mark is out of place")
	}
	return cells, nil
}

func trim(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[0] == "" {
		cells = cells[1:]
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// isQuery tells a query from a title, a header or a comment. A query names a file,
// by its look or because it exists, or has a time-out.
func isQuery(list string, cells []string) bool {
	for _, cell := range cells[:min(len(cells), 2)] {
		if info, err := os.Stat(Resolve(list, cell)); err == nil && !info.IsDir() {
			return !strings.HasPrefix(cells[0], "#") || cell == cells[0]
		}
	}
	if strings.HasPrefix(cells[0], "#") {
		return false
	}
	named := func(cell string) bool {
		return slices.Contains([]string{".onnx", ".nnet", ".rlv", ".vnnlib"}, source.Ext(cell))
	}
	return slices.ContainsFunc(cells, named) || parse(cells).Timeout > 0
}

func parse(cells []string) Row {
	row := Row{Network: cells[0]}
	if len(cells) > 1 {
		row.Property = cells[1]
	}
	switch {
	case len(cells) < 2 || row.Property == "":
		row.Err = errors.New("expected a network, a property and a time-out")
	case len(cells) > 2 && cells[2] != "":
		seconds, err := strconv.ParseFloat(strings.Replace(cells[2], ",", ".", 1), 64)
		switch {
		case err != nil || !(seconds > 0):
			row.Err = fmt.Errorf("the time-out %.40q is not a positive number of seconds", cells[2])
		case strings.Contains(cells[2], ",") && strings.LastIndex(cells[2], ",") == len(cells[2])-len(",000"):
			row.Err = fmt.Errorf("the comma in the time-out %.40q could mark decimals or thousands; write it without", cells[2])
		default:
			row.Timeout = max(time.Duration(min(seconds, maxSeconds)*float64(time.Second)), 1)
		}
	}
	return row
}

// Resolve returns the file that a cell of the list names. A relative path starts at
// the list's folder.
func Resolve(list, cell string) string {
	if filepath.IsAbs(cell) {
		return cell
	}
	// Join would drop "..", which is wrong if the folder is a symbolic link.
	folder, _ := filepath.Split(list)
	return folder + filepath.FromSlash(cell)
}

// A Named is one of the networks of a query that has several.
type Named struct{ Name, Path string }

// Networks returns the networks of a cell such as [('f', 'a.onnx'), ('g', 'b.onnx')],
// or nil if the cell is a plain path.
func Networks(cell string) []Named {
	if !strings.HasPrefix(cell, "[(") {
		return nil
	}
	var all []Named
	for _, m := range regexp.MustCompile(`\(\s*['"]([^'"]+)['"]\s*,\s*['"]([^'"]+)['"]\s*\)`).FindAllStringSubmatch(cell, -1) {
		all = append(all, Named{m[1], m[2]})
	}
	return all
}
