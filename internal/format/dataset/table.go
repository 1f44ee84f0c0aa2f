package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"holdfast/internal/format/source"
)

// maxColumns leaves room for labels and names beside a sample's values.
const maxColumns = MaxFeatures + 1<<10

// A table is a CSV file that was read through once. It keeps the text, the place of
// each row of data, and a summary of each column.
type table struct {
	path      string
	text      []byte
	delimiter rune
	// header is nil if there is none, and otherwise has a name for each column.
	header  []string
	columns []column
	rows    []place
}

type place struct{ start, end, line int32 }

// A column summarises the cells of the rows that have the right width.
type column struct {
	// numbers, labels and words count the cells: all numbers, those that may be a
	// class, and the rest, but for missing values.
	numbers, labels, words int
	lo, hi                 float64
	fractions              bool
}

func (c *column) empty() bool  { return c.numbers+c.words == 0 }
func (c *column) isText() bool { return c.words > c.numbers }

// scanTable finds the rows of data. With textOnly, a table may be free of numbers.
func (s *Set) scanTable(path string, data []byte, textOnly bool) (*table, error) {
	text, err := tableText(data)
	if err != nil {
		return nil, err
	}
	t := &table{path: path, text: text}
	var first []row
	t.delimiter, first = findDelimiter(text)
	width := usualWidth(first)
	start := s.findHeader(t, first, width)
	switch {
	case len(first) == 0:
		return nil, errors.New("the file is empty")
	case start < 0 && (!textOnly || width == 0):
		return nil, fmt.Errorf("there is no row of numbers among the first %d", len(first))
	case start < 0:
		start, t.header = 0, nil
	}
	if r := first[start]; len(t.header) > width && (t.delimiter == ' ' || len(t.header) > t.fields(r.start, r.end)) {
		t.header = nil // a title with delimiters in it
	}
	t.columns = make([]column, max(width, len(t.header)))
	if len(t.columns) > maxColumns {
		return nil, fmt.Errorf("the table has more than the limit of %d columns", maxColumns)
	}
	if t.header != nil {
		t.header = append(t.header, make([]string, len(t.columns)-len(t.header))...)
	}
	return t, s.scanRows(t, first[start].start)
}

// tableText refuses what is not text, and gives all lines an ending that is understood.
func tableText(data []byte) ([]byte, error) {
	for _, other := range [][2]string{
		{"\xff\xfe", "UTF-16 text; save it as UTF-8"}, {"\xfe\xff", "UTF-16 text; save it as UTF-8"},
		{"\x80", "a Python pickle; use the set's binary version, or save it with numpy.savez"},
		{"\x89HDF", "an HDF5 file; save the arrays with numpy.savez"},
		{"\x89PNG", "a single image; name a folder of images"}, {"\xff\xd8\xff", "a single image; name a folder of images"},
	} {
		if bytes.HasPrefix(data, []byte(other[0])) {
			return nil, errors.New("this is " + other[1])
		}
	}
	head := data[:min(len(data), 1<<16)]
	if bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' }) {
		return nil, errors.New("this is not CSV, IDX, .npy or .npz, nor a whole number of CIFAR records")
	}
	if len(data) > source.MaxText {
		return nil, fmt.Errorf("the table is larger than the limit of %d MiB; save it as .npy", source.MaxText>>20)
	}
	if bytes.IndexByte(data, '\n') < 0 {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
}

// findHeader returns the place in rows of the first row of data, or −1. The header is
// one of the rows above it that are wide enough; the others are titles or units.
func (s *Set) findHeader(t *table, rows []row, width int) int {
	usual := 0
	for _, r := range rows {
		if len(r.cells) == width {
			usual = max(usual, r.numbers())
		}
	}
	best := 0
	for i, r := range rows {
		numbers := r.numbers()
		switch {
		case r.err != nil && (t.header != nil || width > 1 && t.fields(r.start, r.end) == width):
			return i // a bad row, which keeps its place
		case r.err != nil:
		case t.header == nil && len(r.cells) == width && i+1 < len(rows) && countsColumns(r.cells):
			t.header = r.cells
			s.note("line %d of %s counts the columns, and is taken as a header", r.line, t.path)
		case numbers > 0 && !r.comment() && (2*numbers > usual || t.header != nil && len(r.cells) > 1):
			return i
		default:
			if names, merit := t.asHeader(&r, width); merit > best {
				t.header, best = names, merit
			}
		}
	}
	return -1
}

// asHeader returns a row's cells as names, with a merit that is 0 if they cannot be.
func (t *table) asHeader(r *row, width int) (names []string, merit int) {
	names = slices.Clone(r.cells)
	if r.comment() { // as numpy.savetxt writes a header
		if names[0] = strings.TrimSpace(names[0][1:]); names[0] == "" && t.delimiter == ' ' {
			names = names[1:]
		}
	}
	if len(names) < width {
		return nil, 0
	}
	// Best is a name for each column, and no more.
	merit = 1
	for _, good := range []bool{len(names) == width, !slices.Contains(names[min(1, len(names)):], ""), !r.comment()} {
		if merit *= 2; good {
			merit++
		}
	}
	return names, merit
}

// scanRows summarises the data, which begins at the offset start. A bad row keeps its
// place, so that the numbers of the others do not depend on it.
func (s *Set) scanRows(t *table, start int) (err error) {
	var marks notation
	for i := range t.columns {
		t.columns[i].lo, t.columns[i].hi = math.Inf(1), math.Inf(-1)
	}
	eachRow(t.text, t.delimiter, func(r *row) bool {
		switch {
		case r.err != nil && r.err.Line > r.err.StartLine:
			err = source.Errorf(t.path, r.line, "a quotation mark is not closed")
			return false
		case r.start < start || r.comment() || t.isHeader(r):
			return true
		case len(r.cells) == 1 && len(t.columns) > 2 && !strings.ContainsAny(r.cells[0], "0123456789"):
			return true // a caption or a footer
		}
		t.rows = append(t.rows, place{int32(r.start), int32(r.end), int32(r.line)})
		if t.fits(t.rows[len(t.rows)-1], len(r.cells)) {
			s.summarise(t, r, &marks)
		}
		return true
	})
	if cell, ok := marks.check(t.delimiter); err == nil && !ok {
		return source.Errorf(t.path, cell.line, "the mark in %.40q may separate decimals or thousands; write numbers with a decimal point, "+
			"no thousands separator, and commas between them", cell.text)
	}
	return err
}

// isHeader reports whether a row repeats the header, as where files were joined.
func (t *table) isHeader(r *row) bool {
	return t.header != nil && slices.Equal(r.cells, t.header) && !countsColumns(t.header)
}

func (s *Set) summarise(t *table, r *row, marks *notation) {
	for i, cell := range r.cells {
		c := &t.columns[i]
		v, ok := number(cell)
		if !ok {
			if !missing(cell) {
				c.words++
			}
			continue
		}
		c.numbers++
		c.fractions = c.fractions || !whole(v)
		if v < c.lo || v > c.hi {
			c.lo, c.hi = min(c.lo, v), max(c.hi, v)
		}
		if s.isLabel(v) {
			c.labels++
		}
		marks.see(cell, r.line)
	}
}

// title names a column for a message.
func (t *table) title(c int) string {
	if t.header != nil && t.header[c] != "" {
		return fmt.Sprintf("column %d (%.40q)", c+1, t.header[c])
	}
	return fmt.Sprintf("column %d", c+1)
}

// cells passes the picked cells of row i to use.
func (t *table) cells(i int, picked []int, use func(k int, cell string) error) error {
	at := t.rows[i]
	cells, err := splitRow(t.text[at.start:at.end], t.delimiter)
	if err == nil && !t.fits(at, len(cells)) {
		err = fmt.Errorf("the table has %d columns, but this row has %d", len(t.columns), len(cells))
	}
	for k := 0; k < len(picked) && err == nil; k++ {
		cell := ""
		if picked[k] < len(cells) {
			cell = cells[picked[k]]
		}
		err = use(k, cell)
	}
	if err != nil {
		return &source.Error{Path: t.path, Line: int(at.line), Err: err}
	}
	return nil
}

// fits reports whether a row of n cells has one for each column. It may be short only
// because its last cells are empty, not because one in between is missing.
func (t *table) fits(at place, n int) bool {
	return n == len(t.columns) || n < len(t.columns) && t.delimiter != ' ' && t.fields(int(at.start), int(at.end)) >= len(t.columns)
}

// fields counts the cells, empty ones too, in a piece of the text that has no quotes.
func (t *table) fields(start, end int) int {
	return 1 + bytes.Count(t.text[start:end], []byte{byte(t.delimiter)})
}

// part returns some columns of numbers.
func (t *table) part(picked []int) *part {
	p := &part{
		path: t.path, n: len(t.rows), shape: []int{len(picked)},
		line: func(i int) int { return int(t.rows[i].line) },
		read: func(i int, dst []float64) error {
			return t.cells(i, picked, func(k int, cell string) error {
				var ok bool
				if dst[k], ok = number(cell); !ok {
					return t.badCell(picked[k], cell)
				}
				return nil
			})
		},
		span: func() (lo, hi float64) {
			lo, hi = math.Inf(1), math.Inf(-1)
			for _, c := range picked {
				lo, hi = min(lo, t.columns[c].lo), max(hi, t.columns[c].hi)
			}
			return lo, hi
		},
		hash: func(w io.Writer) {
			fmt.Fprintln(w, picked)
			_, _ = w.Write(t.text)
		},
	}
	for _, c := range picked {
		if t.header != nil {
			p.columns = append(p.columns, t.header[c])
		}
	}
	return p
}

func (t *table) badCell(c int, cell string) error {
	if cell == "" {
		return fmt.Errorf("%s is empty", t.title(c))
	}
	return fmt.Errorf("%s holds %.40q, which is not a number", t.title(c), cell)
}

// tableTruth returns the columns with the labels or targets. Labels that are words are
// numbered in sorted order, as scikit-learn does.
func (s *Set) tableTruth(t *table, picked []int) (*part, error) {
	p := t.part(picked)
	if len(picked) > 1 || !t.columns[picked[0]].isText() {
		return p, nil
	}
	seen := map[string]bool{}
	for i := range t.rows {
		// A bad row is reported when it is read.
		_ = t.cells(i, picked, func(_ int, cell string) error {
			if !seen[cell] && !missing(cell) {
				seen[strings.Clone(cell)] = true
			}
			return nil
		})
		if len(seen) > MaxClassNames {
			return nil, fmt.Errorf("%s has more than the limit of %d different labels", t.title(picked[0]), MaxClassNames)
		}
	}
	p.words = slices.Sorted(maps.Keys(seen))
	p.span = func() (float64, float64) { return 0, float64(len(p.words) - 1) }
	p.read = func(i int, dst []float64) error {
		return t.cells(i, picked, func(_ int, cell string) error {
			label, ok := slices.BinarySearch(p.words, cell)
			if dst[0] = float64(label); !ok {
				return fmt.Errorf("the label in %s is missing", t.title(picked[0]))
			}
			return nil
		})
	}
	s.note("the classes are numbered from 0 in sorted order: %s", list(p.words))
	return p, nil
}
