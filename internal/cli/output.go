package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/term"

	"holdfast"
)

// resultJSON is what --json prints. Commands over many queries embed it.
type resultJSON struct {
	Verdict     holdfast.Verdict    `json:"verdict"`
	Seconds     float64             `json:"seconds"`
	Subproblems int64               `json:"subproblems"`
	Device      string              `json:"device"`
	Arithmetic  holdfast.Arithmetic `json:"arithmetic,omitempty"`
	Reason      string              `json:"reason,omitempty"`
	Bound       *number             `json:"bound,omitempty"`
	Open        int64               `json:"open,omitempty"`
	Input       []number            `json:"input,omitempty"`
	Output      []number            `json:"output,omitempty"`
	Rounds      []holdfast.Round    `json:"rounds,omitempty"`
	Warnings    []string            `json:"warnings,omitempty"`
}

// A number is null in JSON unless it is finite.
type number float64

func (n number) MarshalJSON() ([]byte, error) {
	if !finite(float64(n)) {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, float64(n), 'g', -1, 64), nil
}

func finite(x float64) bool { return math.Abs(x) <= math.MaxFloat64 }

func numbers(values []float64) []number {
	out := make([]number, len(values))
	for i, v := range values {
		out[i] = number(v)
	}
	return out
}

func newResultJSON(r *holdfast.Result) resultJSON {
	j := resultJSON{
		Verdict: r.Verdict, Seconds: float64(r.Elapsed.Microseconds()) / 1e6, Subproblems: r.Subproblems,
		Device: r.Device, Arithmetic: r.Arithmetic, Reason: r.Reason,
		Input: numbers(r.Input), Output: numbers(r.Output), Rounds: r.Rounds, Warnings: r.Warnings,
	}
	if undecided(r) {
		j.Bound, j.Open = new(number(r.Bound)), r.Open
	}
	return j
}

func undecided(r *holdfast.Result) bool {
	return r.Verdict == holdfast.Timeout || r.Verdict == holdfast.Unknown
}

// printJSON prints one object on one line.
func printJSON(w io.Writer, object any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(object)
}

// printResult prints the verdict alone on a line, and then a few for a person.
func printResult(w io.Writer, r *holdfast.Result) error {
	var b strings.Builder
	fmt.Fprintf(&b, "%s\n%s\n", r.Verdict, meaning(r))
	for _, t := range r.Tensors() {
		fmt.Fprintf(&b, "  %s = %s\n", t.Name, shortened(t.Values))
	}
	for i, round := range r.Rounds {
		fmt.Fprintf(&b, "Round %d: steps of %.3g to %.3g", i+1, round.Narrowest, round.Widest)
		if round.Spurious != nil {
			fmt.Fprintf(&b, ", spurious at %s", shortened(round.Spurious))
		}
		b.WriteString("\n")
	}
	if undecided(r) && finite(r.Bound) {
		fmt.Fprintf(&b, "The best bound is %.6g, with %s open; a positive one would prove the property.\n", r.Bound, plural(r.Open, "subproblem"))
	}
	if fmt.Fprintf(&b, "%s, %s", duration(r.Elapsed), plural(r.Subproblems, "subproblem")); r.Device != "cpu" {
		b.WriteString(", on " + oneLine(r.Device))
	}
	b.WriteString("\n")
	_, err := io.WriteString(w, b.String())
	return err
}

func meaning(r *holdfast.Result) string {
	switch {
	case undecided(r):
		return "Undecided: " + r.Reason + "."
	case r.Verdict == holdfast.Sat:
		return "The property is violated by this input:"
	case r.Arithmetic == holdfast.Float32:
		return "The property holds: no input violates it, over the reals or in float32."
	}
	return "The property holds: no input violates it."
}

// shortened lists the first few values, each as briefly as its precision allows.
func shortened(values []float64) string {
	const most = 10
	var words []string
	for _, v := range values[:min(len(values), most)] {
		bits := 64
		if float64(float32(v)) == v {
			bits = 32
		}
		words = append(words, strconv.FormatFloat(v, 'g', -1, bits))
	}
	if len(values) > most {
		words = append(words, fmt.Sprintf("… %d more; --result or --json gives all", len(values)-most))
	}
	return "[" + strings.Join(words, ", ") + "]"
}

func plural[N int | int64](n N, noun string) string {
	switch {
	case n == 1:
	case noun == "leaf":
		noun = "leaves"
	case strings.HasSuffix(noun, "x"):
		noun += "es"
	default:
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func duration(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1e3)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// A liveLine shows progress on standard error. It is nil unless that is a terminal.
type liveLine struct {
	out     io.Writer
	columns func() int
	shown   int
}

func newLiveLine() *liveLine {
	fd := int(os.Stderr.Fd())
	if !term.IsTerminal(fd) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return &liveLine{out: os.Stderr, columns: func() int {
		columns, _, _ := term.GetSize(fd)
		return columns
	}}
}

// reporter returns the function for Options.Progress.
func (l *liveLine) reporter() func(holdfast.Progress) {
	if l == nil {
		return nil
	}
	return func(p holdfast.Progress) {
		text := fmt.Sprintf("%.1f s  %s", p.Elapsed.Seconds(), p.Phase)
		if finite(p.Bound) {
			text += fmt.Sprintf("  bound %.4g", p.Bound)
		}
		l.show(fmt.Sprintf("%s  %d open  %d done", text, p.Open, p.Subproblems))
	}
}

// show replaces the line. It needs no escape codes, which not all consoles know.
func (l *liveLine) show(text string) {
	if columns := l.columns(); columns > 1 {
		text = text[:min(len(text), columns-1)]
	}
	fmt.Fprintf(l.out, "\r%-*s", l.shown, text)
	l.shown = len(text)
}

func (l *liveLine) clear() {
	if l != nil && l.shown > 0 {
		// Two more for the ^C that a terminal echoes.
		fmt.Fprintf(l.out, "\r%*s\r", l.shown+2, "")
	}
}
