package vnnlib

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const header = `(declare-const X_0 Real) (declare-fun X_1 () Real) (declare-const Y_0 Real) (declare-const Y_1 Real)
(assert (and (<= -4 X_0) (<= X_0 4.0) (>= X_1 (- 4)) (<= X_1 +0.4e1))) ; a comment (`

var names = []string{"X_0", "X_1", "Y_0", "Y_1"}

// term and formula return random text, with its meaning at given values of the variables.
func term(r *rand.Rand, depth int) (string, func([]float64) float64) {
	if kind := r.IntN(5); depth > 0 && kind < 3 {
		a, f := term(r, depth-1)
		b, g := term(r, depth-1)
		switch kind {
		case 0:
			return "(+ " + a + " " + b + ")", func(v []float64) float64 { return f(v) + g(v) }
		case 1:
			return "(- " + a + " " + b + ")", func(v []float64) float64 { return f(v) - g(v) }
		}
		return "(* -2 " + a + ")", func(v []float64) float64 { return -2 * f(v) }
	}
	if i := r.IntN(6); i < len(names) {
		return names[i], func(v []float64) float64 { return v[i] }
	}
	c := float64(r.IntN(7) - 3)
	return fmt.Sprint(c), func([]float64) float64 { return c }
}

func formula(r *rand.Rand, depth int) (string, func([]float64) bool) {
	if kind := r.IntN(6); depth > 0 && kind < 5 {
		a, f := formula(r, depth-1)
		b, g := formula(r, depth-1)
		switch kind / 2 {
		case 0:
			return "(and " + a + b + ")", func(v []float64) bool { return f(v) && g(v) }
		case 1:
			return "(or" + a + "\n" + b + ")", func(v []float64) bool { return f(v) || g(v) }
		}
		return "(not " + a + ")", func(v []float64) bool { return !f(v) }
	}
	a, f := term(r, 2)
	b, g := term(r, 1)
	operator := []string{"<=", "<", ">=", ">", "="}[r.IntN(5)]
	return "(" + operator + " " + a + " " + b + ")", func(v []float64) bool {
		x, y := f(v), g(v)
		return map[string]bool{"<=": x <= y, "<": x < y, ">=": x >= y, ">": x > y, "=": x == y}[operator]
	}
}

// meaning compiles a query, and returns where it holds. Small whole numbers are exact.
func meaning(t *testing.T, text []byte) (holds func([]float64) bool, written []byte) {
	t.Helper()
	file, err := Parse("q", text)
	if err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	q, err := file.Formula.Compile()
	var out bytes.Buffer
	if err != nil || Write(&out, q) != nil {
		t.Fatalf("%v in %s", err, text)
	}
	for _, region := range q.Regions {
		for i, row := range region.Rows {
			if row.Strict { // Violates counts a tie as a violation
				region.Rows[i].Const.Down, region.Rows[i].Const.Up = row.Const.Down+1e-9, row.Const.Up+1e-9
			}
		}
	}
	return q.Violates, out.Bytes()
}

func TestCompiledAndWrittenQueriesMeanTheText(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		a, f := formula(r, 4)
		b, g := formula(r, 1)
		text := header + "\n(assert " + a + ")(assert " + b + ")"
		holds, written := meaning(t, []byte(text))
		again, _ := meaning(t, written)
		for range 60 {
			v := []float64{float64(r.IntN(9) - 4), float64(r.IntN(9) - 4), float64(r.IntN(7) - 3), float64(r.IntN(7) - 3)}
			if want := f(v) && g(v); holds(v) != want || again(v) != want {
				t.Fatalf("at %v: %v, and %v once written; want %v in %s", v, holds(v), again(v), want, text)
			}
		}
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for text, cause := range map[string]string{
		"(assert (<= X_0 1)":                      "q:3:",
		"\n(assert (<= X_7 1))":                   "q:4:",
		"(assert (<= (* X_0 Y_0) 1))":             "linear",
		"(assert (<= X_0 1e99999))":               "out of range",
		"(assert (<= X_0 NaN))":                   "NaN",
		"(assert (<= X_0 (/ 1 0)))":               "zero",
		"(assert (<= X_0))":                       "q:3:",
		"(assert " + strings.Repeat("(or ", 3000): "nest",
	} {
		if _, err := Parse("q", []byte(header+"\n"+text)); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40q: %v, want %q", text, err, cause)
		}
	}
}

func TestPublishedQueriesParse(t *testing.T) {
	paths, _ := filepath.Glob("../../../../shared/formats/vnnlib*/*/*.vnnlib*")
	if len(paths) == 0 {
		t.Skip("needs the published samples")
	}
	for _, path := range paths {
		if file, err := Read(path); err != nil && !strings.Contains(err.Error(), "initialized") || err == nil && len(file.Networks) == 0 {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	paths, _ := filepath.Glob("../../../examples/*.vnnlib")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		f.Add(text)
	}
	f.Add([]byte(header + "\n(assert (not (or (= X_0 (* 2 (- X_1 Y_0))) (< Y_1 (/ 1 3)))))"))
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := Parse("q", text)
		if err == nil {
			_, err = file.Formula.Compile()
		}
		if err != nil && err.Error() == "" {
			t.Error("an error without a cause")
		}
	})
}

// BenchmarkParse shows that reading takes time linear in the file's size.
func BenchmarkParse(b *testing.B) {
	for _, size := range [][2]int{{15_000, 1}, {150_000, 1}, {5, 1000}, {5, 10_000}} {
		var text bytes.Buffer
		for i := range size[0] {
			fmt.Fprintf(&text, "(declare-const X_%d Real)\n", i)
		}
		text.WriteString("(declare-const Y_0 Real)\n(assert (or\n")
		for box := range size[1] {
			text.WriteString("(and (<= Y_0 0)")
			for i := range size[0] {
				fmt.Fprintf(&text, " (>= X_%d %d.1234567) (<= X_%[1]d %[2]d.7654321)", i, box)
			}
			text.WriteString(")\n")
		}
		text.WriteString("))")
		b.Run(fmt.Sprintf("%d inputs, %d boxes", size[0], size[1]), func(b *testing.B) {
			b.SetBytes(int64(text.Len()))
			for b.Loop() {
				file, err := Parse("q", text.Bytes())
				if err == nil {
					_, err = file.Formula.Compile()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
