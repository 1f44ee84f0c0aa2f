package dataset

import (
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"holdfast/internal/format/source"
)

// A part is what every format is read into: n records of numbers, which are a
// set's samples, or its labels, or its targets.
type part struct {
	path string
	n    int
	// shape is that of one record.
	shape []int
	// read decodes record i into dst, which has the record's size.
	read func(i int, dst []float64) error
	// span returns the least and the greatest finite value of all records.
	span func() (lo, hi float64)
	// hash writes all that the records depend on.
	hash func(w io.Writer)

	// layout is set by the formats that hold nothing but pixels from 0 to 255.
	layout Layout
	// bytes says that the values are stored as unsigned bytes.
	bytes bool
	// words holds the names that the values 0, 1, … stand for, in a part of labels.
	words []string
	// columns holds the names of a record's values, if there are any.
	columns []string
	// line gives a record's line in a table, and files its file in a folder.
	line  func(i int) int
	files []string
}

func (p *part) size() int { return product(p.shape) }

// fault returns an error that names record i.
func (p *part) fault(i int, format string, args ...any) error {
	switch {
	case p.line != nil:
		return source.Errorf(p.path, p.line(i), format, args...)
	case p.files != nil:
		return source.Errorf(p.path, 0, "%s: %s", p.files[i], fmt.Sprintf(format, args...))
	}
	return source.Errorf(p.path, 0, "sample %d: %s", i, fmt.Sprintf(format, args...))
}

func (p *part) readFinite(i int, dst []float64) error {
	if err := p.read(i, dst); err != nil {
		return err
	}
	for k, v := range dst {
		if !finite(v) {
			return p.fault(i, "value %d is %v, which is not a finite number", k+1, v)
		}
	}
	return nil
}

func finite(v float64) bool { return v-v == 0 }

func whole(v float64) bool { return v == math.Trunc(v) }

// product multiplies sizes that are not negative, and saturates.
func product(shape []int) int {
	n := 1
	for _, d := range shape {
		if d > 0 && n > math.MaxInt/d {
			n = math.MaxInt
		} else {
			n *= d
		}
	}
	return n
}

func shapeText(shape []int) string {
	if len(shape) == 0 {
		return "1"
	}
	sizes := make([]string, len(shape))
	for i, d := range shape {
		sizes[i] = strconv.Itoa(d)
	}
	return strings.Join(sizes, "×")
}

// list quotes the first few names, for a message.
func list(names []string) string {
	const most = 12
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, fmt.Sprintf("%.40q", name))
	}
	if len(names) > most {
		quoted = append(quoted, "…")
	}
	return strings.Join(quoted, ", ")
}
