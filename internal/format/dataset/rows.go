package dataset

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strings"
)

// rowsTried is how many rows with content decide a table's delimiter, width and header.
const rowsTried = 64

// A row is a record of a table, without spaces around its cells or empty cells at
// its end.
type row struct {
	cells []string
	// start and end are its place in the text, which may begin with empty lines.
	start, end, line int
	// err is set if the row's quotes are wrong.
	err *csv.ParseError
}

func (r *row) numbers() (n int) {
	for _, cell := range r.cells {
		if _, ok := number(cell); ok {
			n++
		}
	}
	return n
}

// comment reports whether the row is a remark among the data.
func (r *row) comment() bool {
	if r.err != nil || !strings.HasPrefix(r.cells[0], "#") {
		return false
	}
	return !strings.HasPrefix(r.cells[0], "#N/A") && 2*r.numbers() < len(r.cells)
}

// eachRow calls visit with each row that has content, until it returns false. The
// cells are valid until then.
func eachRow(text []byte, delimiter rune, visit func(*row) bool) {
	in := csv.NewReader(bytes.NewReader(text))
	in.Comma, in.FieldsPerRecord, in.ReuseRecord = delimiter, -1, true
	in.TrimLeadingSpace = delimiter != '\t' // which would swallow empty cells
	var r row
	for {
		r = row{start: int(in.InputOffset())}
		cells, err := in.Read()
		if errors.Is(err, io.EOF) {
			return
		}
		r.end = int(in.InputOffset())
		if r.err, _ = errors.AsType[*csv.ParseError](err); r.err != nil {
			r.line = r.err.StartLine
		} else {
			r.line, _ = in.FieldPos(0)
			r.cells = trim(cells)
		}
		if (r.err != nil || len(r.cells) > 0) && !visit(&r) {
			return
		}
	}
}

// splitRow returns the cells of a row that eachRow has found. Most rows have no quotes,
// and for those a CSV reader of their own would cost ten times the memory.
func splitRow(text []byte, delimiter rune) (cells []string, err error) {
	if delimiter != ' ' && bytes.IndexByte(text, '"') < 0 {
		return trim(strings.Split(string(text), string(delimiter))), nil
	}
	eachRow(text, delimiter, func(r *row) bool {
		if cells = r.cells; r.err != nil {
			err = errors.New("a quotation mark is out of place")
		}
		return false
	})
	return cells, err
}

func trim(cells []string) []string {
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// firstRows returns the first rows with content, though few if they are long.
func firstRows(text []byte, delimiter rune) (rows []row) {
	const enough = 1 << 20
	eachRow(text, delimiter, func(r *row) bool {
		kept := *r
		kept.cells = append([]string(nil), r.cells...)
		rows = append(rows, kept)
		return len(rows) < rowsTried && (r.end < enough || len(rows) < 4)
	})
	return rows
}

// findDelimiter returns the delimiter that gives the most numbers and the fewest
// words, with the first rows. A comma comes late, as it may be a decimal mark.
func findDelimiter(text []byte) (best rune, rows []row) {
	best, bestScore := ',', 0
	for _, delimiter := range ";\t|, " {
		if !bytes.ContainsRune(text[:min(len(text), 1<<20)], delimiter) {
			continue
		}
		tried, score := firstRows(text, delimiter), 0
		for _, r := range tried {
			if n := r.numbers(); n > 0 && len(r.cells) > 1 {
				score += 4*n - len(r.cells)
			}
		}
		if score > bestScore {
			best, bestScore, rows = delimiter, score, tried
		}
	}
	if rows == nil {
		rows = firstRows(text, best)
	}
	return best, rows
}

// usualWidth returns the most common width among the rows that have numbers, or among
// all if none has. Of equally common ones it takes the widest.
func usualWidth(rows []row) (width int) {
	votes := map[int]int{}
	for _, r := range rows {
		weight := 1
		if r.numbers() > 0 {
			weight = rowsTried + 1
		}
		if r.err == nil && !r.comment() {
			votes[len(r.cells)] += weight
		}
	}
	for w, n := range votes {
		if n > votes[width] || n == votes[width] && w > width {
			width = w
		}
	}
	return width
}

// countsColumns reports whether a row is a header that numbers the columns, as pandas
// writes for columns without names: "0,1,2,3,4" or ",0,1,2" or "label,1,2,3,…".
func countsColumns(cells []string) bool {
	// Short runs are as likely to be data, unless a word stands beside them.
	const withWord, fromZero, fromOne = 3, 4, 8
	run, first, words := 0, 0.0, 0
	for _, cell := range cells {
		v, ok := number(cell)
		switch {
		case !ok:
			words++
		case strings.ContainsAny(cell, ".,"):
			return false
		case run == 0:
			run, first = 1, v
		case v != first+float64(run):
			return false
		default:
			run++
		}
	}
	return first == 0 && (run >= fromZero || run >= withWord && words > 0) || first == 1 && run >= fromOne
}
