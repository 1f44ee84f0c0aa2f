package dataset

import (
	"strconv"
	"strings"
)

// notation records how the numbers of a table are written.
type notation struct {
	// Each is the first cell of its kind. In a sure cell the mark cannot be one that
	// separates thousands.
	point, comma, surePoint, sureComma mention
}

// A mention is a cell and its line, for a message. The zero value is none.
type mention struct {
	text string
	line int
}

// number reads a cell that has no spaces around it. It takes a comma as the decimal
// mark: notation.check refuses the tables in which it might be anything else.
func number(cell string) (float64, bool) {
	if n := len(cell); n > 0 && n <= 9 {
		v, i := 0, 0
		for ; i < n && cell[i]-'0' <= 9; i++ {
			v = 10*v + int(cell[i]-'0')
		}
		if i == n {
			return float64(v), true
		}
	}
	// Word processors and spreadsheets write a true minus sign.
	if rest, ok := strings.CutPrefix(cell, "−"); ok {
		cell = "-" + rest
	}
	// This also keeps out what only Go takes for a number: "inf", "0x1p3", "1_000".
	for i := range len(cell) {
		if c := cell[i]; c-'0' > 9 && c-'+' > '.'-'+' && c|0x20 != 'e' {
			return 0, false
		}
	}
	v, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	return v, err == nil
}

// see records a cell that is a number.
func (n *notation) see(cell string, line int) {
	if len(cell) < 2 {
		return
	}
	for i := range len(cell) {
		switch cell[i] {
		case '.':
			record(&n.point, &n.surePoint, cell, i, line)
			return
		case ',':
			record(&n.comma, &n.sureComma, cell, i, line)
			return
		}
	}
}

func record(first, sure *mention, cell string, mark, line int) {
	if sure.line > 0 {
		return
	}
	if first.line == 0 {
		*first = mention{cell, line}
	}
	before, after := strings.TrimLeft(cell[:mark], "+-−"), cell[mark+1:]
	if len(before) == 0 || len(before) > 3 || before[0] == '0' || len(after) != 3 || strings.ContainsAny(after, "eE") {
		*sure = mention{cell, line}
	}
}

// check returns a cell whose mark may separate thousands, if there is one. Semicolons
// come from the countries in which a point does so.
func (n *notation) check(delimiter rune) (mention, bool) {
	switch {
	case n.comma.line > 0 && n.sureComma.line == 0:
		return n.comma, false
	case n.comma.line > 0 && n.point.line > 0:
		if n.surePoint.line > 0 && n.point.line < n.comma.line {
			return n.comma, false
		}
		return n.point, false
	case delimiter == ';' && n.point.line > 0 && n.surePoint.line == 0:
		return n.point, false
	}
	return mention{}, true
}

// missing reports whether a cell is one of the usual marks for a missing value.
func missing(cell string) bool {
	switch strings.ToLower(cell) {
	case "", "?", "-", "na", "n/a", "#n/a", "nan", "null":
		return true
	}
	return false
}
