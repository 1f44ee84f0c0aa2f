package mps

import (
	"bufio"
	"io"
	"math"
	"strconv"
)

// A writer writes cards. Errors wait for the flush.
type writer struct {
	*bufio.Writer
	*Model
	// section is a heading that is due before the next card, if there is one.
	section string
}

// Write writes m in free MPS. Each number reads back exactly, and no bound is left
// to a default on which readers differ.
func (m *Model) Write(out io.Writer) error {
	w := &writer{Writer: bufio.NewWriterSize(out, 1<<16), Model: m}
	for _, comment := range m.Comments {
		w.line("* " + comment)
	}
	w.line("NAME " + m.Name + " FREE") // without the last word, COIN-OR's reader guesses line by line
	if m.Maximize {
		w.line("OBJSENSE\n    MAX")
	}
	w.line("ROWS")
	w.card(math.NaN(), "N", m.Objective)
	for i := range m.Rows {
		w.card(math.NaN(), m.Rows[i].sense(), m.Rows[i].Name)
	}
	w.columns()
	w.sides()
	w.section = "BOUNDS"
	for _, c := range m.Columns {
		w.bounds(c)
	}
	w.section = "INDICATORS"
	for _, r := range m.Rows {
		if r.If != nil {
			w.card(r.If.value(), "IF", r.Name, m.Columns[r.If.Column].Name)
		}
	}
	w.line("ENDATA")
	return w.Flush()
}

func (c *Condition) value() float64 {
	if c.On {
		return 1
	}
	return 0
}

func (r *Row) sense() string {
	switch {
	case r.Lo == r.Hi:
		return "E"
	case !math.IsInf(r.Lo, 0):
		return "G"
	case !math.IsInf(r.Hi, 0):
		return "L"
	}
	return "N"
}

func (w *writer) line(text string) { _, _ = w.WriteString(text + "\n") }

// card writes a line of words, and then a number unless that is NaN.
func (w *writer) card(number float64, words ...string) {
	if w.section != "" {
		w.line(w.section)
		w.section = ""
	}
	text := w.AvailableBuffer()
	for _, word := range words {
		text = append(append(text, ' '), word...)
	}
	if !math.IsNaN(number) {
		text = strconv.AppendFloat(append(text, ' '), number+0, 'g', -1, 64) // +0 drops the sign of −0
	}
	_, _ = w.Writer.Write(append(text, '\n'))
}

func (w *writer) columns() {
	w.line("COLUMNS")
	integer := false
	mark := func(next bool) {
		if next && !integer {
			w.line(" MARKER 'MARKER' 'INTORG'")
		} else if integer && !next {
			w.line(" MARKER 'MARKER' 'INTEND'")
		}
		integer = next
	}
	for j, entries := range transpose(w.Rows, len(w.Columns)) {
		c := &w.Columns[j]
		mark(c.Integer)
		if c.Cost != 0 || len(entries) == 0 {
			w.card(c.Cost, c.Name, w.Objective)
		}
		for _, e := range entries {
			w.card(e.coef, c.Name, w.Rows[e.row].Name)
		}
	}
	mark(false)
}

type entry struct {
	row  int
	coef float64
}

// transpose lists each column's entries.
func transpose(rows []Row, columns int) [][]entry {
	entries := make([][]entry, columns)
	for i := range rows {
		for _, t := range rows[i].Terms {
			entries[t.Column] = append(entries[t.Column], entry{i, t.Coef})
		}
	}
	return entries
}

func (w *writer) sides() {
	w.line("RHS")
	if w.Offset != 0 {
		w.card(-w.Offset, "RHS", w.Objective)
	}
	for _, r := range w.Rows {
		side := r.Lo
		if r.sense() == "L" {
			side = r.Hi
		}
		if side != 0 && !math.IsInf(side, 0) {
			w.card(side, "RHS", r.Name)
		}
	}
	w.section = "RANGES"
	for _, r := range w.Rows {
		if r.sense() == "G" && !math.IsInf(r.Hi, 0) {
			w.card(r.Hi-r.Lo, "RANGE", r.Name)
		}
	}
}

func (w *writer) bounds(c Column) {
	below, above := math.IsInf(c.Lo, 0), math.IsInf(c.Hi, 0)
	switch {
	case c.Lo == c.Hi:
		w.card(c.Lo, "FX", "BOUND", c.Name)
		return
	case below && above:
		w.card(math.NaN(), "FR", "BOUND", c.Name)
		return
	case below:
		w.card(math.NaN(), "MI", "BOUND", c.Name)
	case c.Lo != 0 || c.Hi < 0:
		w.card(c.Lo, "LO", "BOUND", c.Name)
	}
	if !above {
		w.card(c.Hi, "UP", "BOUND", c.Name)
	} else if c.Integer {
		w.card(math.NaN(), "PL", "BOUND", c.Name)
	}
}
