package dataset

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// readTable divides a table's columns into features, labels and those to leave out.
func (s *Set) readTable(path string, data []byte) error {
	t, err := s.scanTable(path, data, false)
	if err != nil {
		return err
	}
	features := t.used()
	truth, err := s.askedColumns(t, features)
	if err != nil {
		return err
	}
	guess := s.opts.Labels == "" && s.opts.LabelColumn == ""
	if guess && s.opts.Targets <= 1 {
		truth = t.namedTruth(features)
	}
	features = s.leaveOut(t, without(features, truth), s.Features, t.isCounter)
	if guess && truth == nil && len(features) > s.Features {
		if truth, err = s.guessColumns(t, features); err != nil {
			return err
		}
		features = without(features, truth)
	}
	features = s.leaveOut(t, features, s.Features, func(c int) bool { return t.columns[c].isText() })
	if len(features) != s.Features {
		return t.wrongWidth(len(features), len(truth), s.Features)
	}
	for _, c := range features {
		if t.columns[c].isText() {
			return t.notNumbers(c)
		}
	}
	s.samples = t.part(features)
	if truth != nil {
		s.truth, err = s.tableTruth(t, truth)
	}
	return err
}

func (t *table) wrongWidth(features, truth, inputs int) error {
	besides := ""
	if truth > 0 {
		besides = " besides its labels"
	}
	return fmt.Errorf("the table has %d columns of data%s, but the network has %d inputs", features, besides, inputs)
}

// notNumbers names a cell of a column of text.
func (t *table) notNumbers(c int) (err error) {
	p, v := t.part([]int{c}), []float64{0}
	for i := 0; i < p.n && err == nil; i++ {
		err = p.read(i, v)
	}
	return err
}

// readTruthTable reads a table that holds labels or targets alone.
func (s *Set) readTruthTable(path string, data []byte) (*part, error) {
	t, err := s.scanTable(path, data, true)
	if err != nil {
		return nil, err
	}
	picked := s.leaveOut(t, t.used(), 1, t.isCounter)
	if named := t.namedTruth(picked); named != nil && s.opts.Targets <= 1 {
		picked = named
	}
	if len(picked) == 0 {
		return nil, errors.New("there are no labels")
	}
	// Only the count tells a header from labels that are words.
	if t.header == nil && len(t.rows) == s.samples.n+1 && t.mayBeHeader(picked) {
		s.note("line %d of %s is taken as a header, as there is one row more than there are samples", t.rows[0].line, path)
		t.rows = t.rows[1:]
	}
	return s.tableTruth(t, picked)
}

// mayBeHeader reports whether the first row is a word that no other row has.
func (t *table) mayBeHeader(picked []int) bool {
	first, again := "", false
	for i := range t.rows {
		_ = t.cells(i, picked[:1], func(_ int, cell string) error {
			if i == 0 {
				first = cell
			}
			again = again || i > 0 && cell == first
			return nil
		})
	}
	return t.columns[picked[0]].isText() && !again
}

// used returns the columns that hold anything.
func (t *table) used() (columns []int) {
	for c := range t.columns {
		if !t.columns[c].empty() {
			columns = append(columns, c)
		}
	}
	return columns
}

func without(columns, drop []int) []int {
	dropped := map[int]bool{}
	for _, c := range drop {
		dropped[c] = true
	}
	return slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return dropped[c] })
}

// leaveOut drops the columns for which spare holds, if at least need are left.
func (s *Set) leaveOut(t *table, columns []int, need int, spare func(c int) bool) []int {
	drop := slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return !spare(c) })
	if len(drop) == 0 || len(columns)-len(drop) < need {
		return columns
	}
	more := ""
	if len(drop) > 1 {
		more = fmt.Sprintf(", and %d more", len(drop)-1)
	}
	s.note("left out %s of %s%s", t.title(drop[0]), t.path, more)
	return without(columns, drop)
}

// name returns a column's name in lower case, without spaces or punctuation.
func (t *table) name(c int) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(" _-.:", r) {
			return -1
		}
		return r
	}, strings.ToLower(t.header[c]))
}

// isCounter reports whether a column's name shows that it numbers the rows.
func (t *table) isCounter(c int) bool {
	if t.header == nil || t.columns[c].fractions {
		return false
	}
	name := t.name(c)
	return name == "" && c == 0 || slices.Contains([]string{"id", "index", "idx", "imageid", "unnamed0"}, name)
}

// namedTruth returns the one column whose name shows that it holds the labels, or nil.
func (t *table) namedTruth(columns []int) []int {
	if t.header == nil {
		return nil
	}
	for _, usual := range []string{"label", "labels", "target", "class", "y"} {
		found := slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return t.name(c) != usual })
		// Beside an x, a y is a coordinate.
		if len(found) == 1 && (usual != "y" || len(columns) == 2 || !slices.ContainsFunc(columns, func(c int) bool { return t.name(c) == "x" })) {
			return found
		}
	}
	return nil
}

// askedColumns applies --label-column.
func (s *Set) askedColumns(t *table, used []int) ([]int, error) {
	asked, count := s.opts.LabelColumn, min(max(s.opts.Targets, 1), len(used))
	if asked == "" || asked == none || count == 0 {
		return nil, nil
	}
	names := strings.Split(asked, ",")
	switch {
	case slices.Contains(t.header, asked):
		names = []string{asked}
	case asked == "first":
		return used[:count], nil
	case asked == "last":
		return used[len(used)-count:], nil
	}
	var picked []int
	for _, name := range names {
		c, err := t.column(strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		picked = append(picked, c)
	}
	return picked, nil
}

// column finds a column by its name, or by its number from 1.
func (t *table) column(name string) (int, error) {
	n, err := strconv.Atoi(name)
	isNumber := err == nil && n >= 1 && n <= len(t.columns)
	c := slices.Index(t.header, name)
	if c < 0 {
		c = slices.IndexFunc(t.header, func(have string) bool { return strings.EqualFold(have, name) })
	}
	switch {
	case c >= 0 && (isNumber && c != n-1 || slices.Contains(t.header[c+1:], t.header[c])):
		return 0, fmt.Errorf("--label-column %q may mean two columns; use first or last, or rename the column", name)
	case c >= 0:
		return c, nil
	case isNumber:
		return n - 1, nil
	case t.header == nil:
		return 0, fmt.Errorf("--label-column is %q, but the table has no header; give first, last, or a number from 1 to %d", name, len(t.columns))
	}
	return 0, fmt.Errorf("--label-column is %q, but the columns are %s", name, list(t.header))
}

// guessColumns finds the labels among more columns than the network has inputs: as
// the one column of words, or as the end that holds class numbers.
func (s *Set) guessColumns(t *table, columns []int) ([]int, error) {
	words := slices.DeleteFunc(slices.Clone(columns), func(c int) bool { return !t.columns[c].isText() })
	numbers := without(columns, words)
	spare, count := len(numbers)-s.Features, max(s.opts.Targets, 1)
	var found []int
	switch {
	case spare == 0 && len(words) == 1 && s.opts.Targets == 0:
		found = words
	case spare == count && s.opts.Targets == 0:
		found = s.labelEnds(t, numbers[0], numbers[len(numbers)-1])
	case spare < 0 && len(columns) == s.Features+count:
		return nil, t.notNumbers(words[0])
	case spare != count && spare != 0:
		return nil, fmt.Errorf("the table has %d columns of numbers, but the network has %d inputs, and %d more would be for the label or targets",
			len(numbers), s.Features, count)
	}
	if len(found) != 1 {
		return nil, errors.New("which column holds the labels or targets is unclear; give --label-column first, last, or its name or number")
	}
	s.note("the labels are in %s (--label-column)", t.title(found[0]))
	return found, nil
}

// labelEnds returns those of the first and the last column that may hold labels.
func (s *Set) labelEnds(t *table, first, last int) []int {
	// A bad row or two do not count against a column.
	ends := slices.DeleteFunc([]int{first, last}, func(c int) bool { return 10*t.columns[c].labels < 8*t.columns[c].numbers })
	if len(ends) == 2 && s.Features >= minFlatSide*minFlatSide {
		// The corners of an image are often black throughout, or nearly so.
		return slices.DeleteFunc(ends, func(c int) bool { return t.columns[c].hi == 0 || t.columns[c].labels < t.columns[first+last-c].labels })
	}
	return ends
}
