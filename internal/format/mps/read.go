package mps

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/format/source"
)

// infinity is the size from which a bound or a right-hand side is infinite.
const infinity = 1e20

// objective stands for the objective among the rows' indices.
const objective = -1

type reader struct {
	Model
	rows, columns map[string]int
	sides         []side
	stated        []stated
	integer       bool // between the markers
	// sets holds the name of the one vector that a section may give.
	sets map[string]string
}

// A side is what the file says of a row's bounds. The span is NaN if it has no range.
type side struct {
	sense     string
	rhs, span float64
}

// stated records which of a column's bounds the file gives.
type stated struct{ lo, any bool }

// Parse reads free MPS, and so any fixed MPS whose names hold no blanks. As in CPLEX,
// an integer column with no stated bound is binary, and a negative upper bound with
// no lower one leaves the column unbounded below. Errors name path.
func Parse(path string, text []byte) (*Model, error) {
	r := &reader{rows: map[string]int{}, columns: map[string]int{}, sets: map[string]string{}}
	r.Name = "model"
	var card func([]string) error
	number := 0
	for line := range strings.Lines(string(text)) {
		number++
		var err error
		switch fields := strings.Fields(line); {
		case len(fields) == 0 || line[0] == '*':
		case line[0] == ' ' || line[0] == '\t':
			if err = errors.New("this is not MPS: expected NAME or ROWS"); card != nil {
				err = card(fields)
			}
		case fields[0] == "ENDATA":
			return r.finish(), nil
		default:
			card, err = r.heading(fields)
		}
		if err != nil {
			return nil, &source.Error{Path: path, Line: number, Err: err}
		}
	}
	return nil, source.Errorf(path, 0, "the file is cut off: it has no ENDATA")
}

// heading returns the reader of a section's lines.
func (r *reader) heading(fields []string) (func([]string) error, error) {
	switch fields[0] {
	case "NAME":
		if len(fields) > 1 {
			r.Name = fields[1]
		}
		return nil, nil
	case "OBJSENSE":
		if len(fields) > 1 {
			return nil, r.direction(fields[1:])
		}
		return r.direction, nil
	case "ROWS":
		return r.row, nil
	case "COLUMNS":
		return r.column, nil
	case "RHS", "RANGES":
		return func(f []string) error { return r.side(fields[0], f) }, nil
	case "BOUNDS":
		return r.bound, nil
	case "INDICATORS":
		return r.indicator, nil
	}
	return nil, fmt.Errorf("%.40q is not a supported section of MPS", fields[0])
}

func (r *reader) direction(f []string) error {
	r.Maximize = f[0] == "MAX" || f[0] == "MAXIMIZE"
	if !r.Maximize && f[0] != "MIN" && f[0] != "MINIMIZE" {
		return errors.New("expected MIN or MAX")
	}
	return nil
}

func (r *reader) row(f []string) error {
	if len(f) != 2 || !slices.Contains([]string{"N", "L", "G", "E"}, f[0]) {
		return errors.New("expected N, L, G or E, and a name without blanks")
	}
	if _, ok := r.rows[f[1]]; ok {
		return fmt.Errorf("row %.40q is declared twice", f[1])
	}
	if f[0] == "N" && r.Objective == "" {
		r.Objective, r.rows[f[1]] = f[1], objective
		return nil
	}
	r.rows[f[1]] = len(r.Rows)
	r.Rows, r.sides = append(r.Rows, Row{Name: f[1]}), append(r.sides, side{f[0], 0, math.NaN()})
	return nil
}

func find(kind string, names map[string]int, name string) (int, error) {
	i, ok := names[name]
	if !ok {
		return 0, fmt.Errorf("%s %.40q is not declared", kind, name)
	}
	return i, nil
}

// parseNumber reads a number, which is infinite from infinity on.
func parseNumber(text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if math.Abs(x) >= infinity {
		return math.Inf(int(math.Copysign(1, x))), nil
	}
	if err != nil || math.IsNaN(x) {
		return 0, fmt.Errorf("%.40q is not a number", text)
	}
	return x, nil
}

// pairs calls use for each row and number on a line.
func (r *reader) pairs(f []string, use func(row int, x float64) error) error {
	if len(f) != 2 && len(f) != 4 {
		return errors.New("expected a name, then one or two rows with a number each")
	}
	for pair := range slices.Chunk(f, 2) {
		row, err := find("row", r.rows, pair[0])
		if err != nil {
			return err
		}
		x, err := parseNumber(pair[1])
		if err != nil {
			return err
		}
		if err := use(row, x); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) column(f []string) error {
	if len(f) == 3 && f[1] == "'MARKER'" {
		if r.integer = f[2] == "'INTORG'"; !r.integer && f[2] != "'INTEND'" {
			return fmt.Errorf("the marker %.40s is not supported", f[2])
		}
		return nil
	}
	j, known := r.columns[f[0]]
	if !known {
		j, r.columns[f[0]] = len(r.Columns), len(r.Columns)
		r.Columns, r.stated = append(r.Columns, Column{Name: f[0], Hi: math.Inf(1), Integer: r.integer}), append(r.stated, stated{})
	} else if j != len(r.Columns)-1 {
		return fmt.Errorf("the lines of column %.40q are not together", f[0])
	}
	return r.pairs(f[1:], func(row int, x float64) error {
		twice := r.Columns[j].Cost != 0
		if row == objective {
			r.Columns[j].Cost = x
		} else if terms := &r.Rows[row].Terms; x != 0 {
			twice = len(*terms) > 0 && int((*terms)[len(*terms)-1].Column) == j
			*terms = append(*terms, Term{int32(j), x})
		} else {
			twice = false
		}
		if twice {
			return fmt.Errorf("column %.40q has two coefficients in one row", f[0])
		}
		if math.IsInf(x, 0) {
			return fmt.Errorf("column %.40q has an infinite coefficient", f[0])
		}
		return nil
	})
}

// set takes the name of a vector off the front of a line, if it is there.
func (r *reader) set(section string, f []string, named bool) ([]string, error) {
	if !named {
		return f, nil
	}
	if first, ok := r.sets[section]; ok && first != f[0] {
		return nil, fmt.Errorf("%s gives two vectors, %.40q and %.40q; keep one", section, first, f[0])
	}
	r.sets[section] = f[0]
	return f[1:], nil
}

func (r *reader) side(section string, f []string) error {
	f, err := r.set(section, f, len(f)%2 == 1)
	if err != nil {
		return err
	}
	return r.pairs(f, func(row int, x float64) error {
		switch {
		case row == objective && (section == "RANGES" || math.IsInf(x, 0)):
			return errors.New("the objective takes only a finite constant")
		case row == objective:
			r.Offset = -x
		case section == "RANGES":
			r.sides[row].span = x
		default:
			r.sides[row].rhs = x
		}
		if row == objective {
			return nil
		}
		lo, hi := r.sides[row].bounds()
		return satisfiable(lo, hi)
	})
}

func satisfiable(lo, hi float64) error {
	if !(lo < math.Inf(1) && hi > math.Inf(-1)) {
		return errors.New("this bound is infinite on the wrong side")
	}
	return nil
}

func (s side) bounds() (lo, hi float64) {
	width := math.Abs(s.span)
	switch {
	case s.sense == "N":
		return math.Inf(-1), math.Inf(1)
	case math.IsNaN(width) && s.sense == "L":
		return math.Inf(-1), s.rhs
	case math.IsNaN(width) && s.sense == "G":
		return s.rhs, math.Inf(1)
	case math.IsNaN(width):
		return s.rhs, s.rhs
	case s.sense == "L", s.sense == "E" && s.span < 0:
		return s.rhs - width, s.rhs
	}
	return s.rhs, s.rhs + width
}

// boundLine returns the column and the number on a line of BOUNDS. The vector's name
// may be missing, and a bound that needs no number may have one.
func (r *reader) boundLine(f []string, needsNumber bool) (column int, x float64, err error) {
	named := len(f) == 3
	if len(f) == 2 && !needsNumber {
		_, named = r.columns[f[1]]
		if _, first := r.columns[f[0]]; !first {
			named = true
		}
	}
	if len(f) == 0 || len(f) > 3 || needsNumber && len(f) < 2 {
		return 0, 0, errors.New("expected a type of bound, a name, a column and a number")
	}
	if f, err = r.set("BOUNDS", f, named); err != nil {
		return 0, 0, err
	}
	if column, err = find("column", r.columns, f[0]); err == nil && needsNumber {
		x, err = parseNumber(f[1])
	}
	return column, x, err
}

func (r *reader) bound(f []string) error {
	kind := f[0]
	j, x, err := r.boundLine(f[1:], !slices.Contains([]string{"FR", "MI", "PL", "BV"}, kind))
	if err != nil {
		return err
	}
	c, s := &r.Columns[j], &r.stated[j]
	switch kind {
	case "UP", "UI":
		if c.Hi = x; x < 0 && !s.lo {
			c.Lo = math.Inf(-1)
		}
	case "LO", "LI":
		c.Lo = x
	case "FX":
		c.Lo, c.Hi = x, x
	case "FR":
		c.Lo, c.Hi = math.Inf(-1), math.Inf(1)
	case "MI":
		c.Lo = math.Inf(-1)
	case "PL":
		c.Hi = math.Inf(1)
	case "BV":
		c.Lo, c.Hi = 0, 1
	default:
		return fmt.Errorf("bounds of type %.40q are not supported", kind)
	}
	c.Integer = c.Integer || kind == "UI" || kind == "LI" || kind == "BV"
	s.any, s.lo = true, s.lo || kind != "UP" && kind != "UI" && kind != "PL"
	return satisfiable(c.Lo, c.Hi)
}

func (r *reader) indicator(f []string) error {
	if len(f) != 4 || f[0] != "IF" || f[3] != "0" && f[3] != "1" {
		return errors.New("expected IF, a row, a column, and 0 or 1")
	}
	i, err := find("row", r.rows, f[1])
	if err != nil {
		return err
	}
	j, err := find("column", r.columns, f[2])
	if err != nil {
		return err
	}
	if i == objective || r.Rows[i].If != nil {
		return fmt.Errorf("row %.40q is the objective, or has an indicator already", f[1])
	}
	r.Rows[i].If = &Condition{int32(j), f[3] == "1"}
	return nil
}

func (r *reader) finish() *Model {
	for i := range r.Rows {
		r.Rows[i].Lo, r.Rows[i].Hi = r.sides[i].bounds()
	}
	for j := range r.Columns {
		if r.Columns[j].Integer && !r.stated[j].any {
			r.Columns[j].Hi = 1
		}
	}
	if r.Objective == "" {
		r.Objective = unusedName("objective", func(name string) bool { _, used := r.rows[name]; return used })
	}
	return &r.Model
}

// unusedName lengthens name until nothing else has it.
func unusedName(name string, used func(string) bool) string {
	for used(name) {
		name += "_"
	}
	return name
}
