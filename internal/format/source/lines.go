package source

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
)

// Lines goes through the lines of a text, and knows where it is.
type Lines struct {
	path          string
	rest, comment []byte
	number        int
}

// NewLines returns the lines of text, in which comment starts a comment that
// runs to the end of its line. Errors name path.
func NewLines(path string, text []byte, comment string) *Lines {
	return &Lines{path: path, rest: text, comment: []byte(comment)}
}

// Next returns the next line that holds more than blanks and a comment, without
// them. It returns false at the end.
func (l *Lines) Next() ([]byte, bool) {
	for len(l.rest) > 0 {
		line := l.rest
		if end := bytes.IndexAny(line, "\r\n"); end < 0 {
			l.rest = nil
		} else {
			line, l.rest = line[:end], bytes.TrimPrefix(bytes.TrimPrefix(line[end:], []byte("\r")), []byte("\n"))
		}
		l.number++
		line, _, _ = bytes.Cut(line, l.comment)
		if line = bytes.TrimSpace(line); len(line) > 0 {
			return line, true
		}
	}
	return nil, false
}

// Errorf returns an Error at the line that Next returned last.
func (l *Lines) Errorf(format string, args ...any) error {
	return Errorf(l.path, l.number, format, args...)
}

// ParseFloat reads a weight: the float64 nearest to text, which must be finite.
func ParseFloat(text []byte) (float64, error) {
	v, err := strconv.ParseFloat(string(text), 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return 0, fmt.Errorf("%.40q is not a finite number", text)
	}
	return v, nil
}
