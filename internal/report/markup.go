package report

import (
	"fmt"
	"html"
	"math"
	"strconv"
	"strings"
)

// markup is HTML or SVG that is ready for the page.
type markup string

// A builder writes a page, and escapes every string that is not markup. It stands in
// for html/template, which stops the linker from dropping unused methods and so makes
// the whole program larger.
type builder struct{ strings.Builder }

func (b *builder) printf(format string, args ...any) {
	safe := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case markup, int, float64:
			safe[i] = arg
		default:
			safe[i] = html.EscapeString(strings.Map(printable, fmt.Sprint(arg)))
		}
	}
	fmt.Fprintf(b, format, safe...)
}

// printable replaces the characters that XML forbids.
func printable(r rune) rune {
	if r < ' ' && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff {
		return '\ufffd'
	}
	return r
}

// count writes a number with separators.
func count(n int) string {
	text := strconv.Itoa(n)
	for at := len(text) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	return text
}

// percent never rounds to all or to none.
func percent(part, whole int) string {
	if whole == 0 {
		return "–"
	}
	share := 100 * float64(part) / float64(whole)
	if part > 0 && part < whole {
		share = min(max(share, 0.1), 99.9)
	}
	return fmt.Sprintf("%.1f%%", share)
}

// round writes a number to a few digits, with an exponent only if it is far from 1.
func round(v float64, digits int) string {
	text := strconv.FormatFloat(v, 'g', digits, 64)
	if size := math.Abs(v); size >= 1e-6 && size < 1e9 {
		v, _ = strconv.ParseFloat(text, 64)
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return text
}

func duration(seconds float64) string {
	switch {
	case seconds == 0:
		return "0"
	case seconds < 1e-3:
		return round(seconds*1e6, 3) + " µs"
	case seconds < 1:
		return round(seconds*1e3, 3) + " ms"
	}
	return round(seconds, 3) + " s"
}

// longDuration goes on to minutes and hours.
func longDuration(seconds float64) string {
	switch {
	case seconds >= 7200:
		return round(seconds/3600, 3) + " h"
	case seconds >= 600:
		return round(seconds/60, 3) + " min"
	}
	return duration(seconds)
}
