package mps

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const sample = `* A fixed-format file with every kind of line.
NAME          sample
OBJSENSE
    MAX
ROWS
 N  gain
 L  cap
 G  need
 E  link
 E  band
 L  gate
COLUMNS
    MARKER    'MARKER'                 'INTORG'
    pick      gain               2.0   cap                1.0
    count     cap                 .5
    MARKER    'MARKER'                 'INTEND'
    x         gain                -1   need               1e0
    x         link                 3
    y         link                -1   gate                 1
    w         band                 1
    flag      band                 0
RHS
              cap                  4   need                -1
              gain                -7   band                 2
RANGES
    rng       cap                 -3   band                -1
BOUNDS
 LO bnd       count                2
 UP bnd       x                    5
 FR bnd       y
 UP bnd       w                   -2
 BV bnd       flag
INDICATORS
 IF gate      pick                 0
ENDATA
`

func parse(t *testing.T, text string) *Model {
	t.Helper()
	m, err := Parse("m.mps", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestReadAndWrite(t *testing.T) {
	inf := math.Inf(1)
	want := &Model{
		Name: "sample", Objective: "gain", Offset: 7, Maximize: true,
		Columns: []Column{
			{"pick", 0, 1, 2, true}, {"count", 2, inf, 0, true}, {"x", 0, 5, -1, false},
			{"y", -inf, inf, 0, false}, {"w", -inf, -2, 0, false}, {"flag", 0, 1, 0, true},
		},
		Rows: []Row{
			{"cap", 1, 4, []Term{{0, 1}, {1, 0.5}}, nil},
			{"need", -1, inf, []Term{{2, 1}}, nil},
			{"link", 0, 0, []Term{{2, 3}, {3, -1}}, nil},
			{"band", 1, 2, []Term{{4, 1}}, nil},
			{"gate", -inf, 0, []Term{{3, 1}}, &Condition{0, false}},
		},
	}
	var written bytes.Buffer
	if err := want.Write(&written); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{sample, strings.ReplaceAll(sample, "\n", "\r\n"), strings.ReplaceAll(sample, " bnd ", "     "), written.String()} {
		if got := parse(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("read %+v\nfrom\n%s", got, text)
		}
	}
}

func TestBadFilesAreNamed(t *testing.T) {
	for _, test := range [][3]string{
		{"ENDATA\n", "", "cut off"},
		{"NAME ", " NAME ", ":2: this is not MPS"},
		{"RANGES", "SOS", `"SOS" is not a supported section`},
		{" G  need", " G  cap", "declared twice"},
		{" G  need", " G  my need", "without blanks"},
		{"x         link", "x         lnk", `row "lnk" is not declared`},
		{"x         link", "x         need", "two coefficients"},
		{"w         band", "x         band", "not together"},
		{"1e0", "1,5", `"1,5" is not a number`},
		{"1e0", "NaN", "not a number"},
		{"1e0", "1e30", "infinite coefficient"},
		{" UP bnd       x", " SC bnd       x", `"SC" are not supported`},
		{" UP bnd       x", " UP other     x", "two vectors"},
		{"count                2", "count 1e30", "wrong side"},
		{" FR bnd       y", " FR bnd       v", `column "v" is not declared`},
		{"pick                 0", "pick 2", "0 or 1"},
		{"IF gate", "IF gain", "is the objective"},
	} {
		_, err := Parse("m.mps", []byte(strings.Replace(sample, test[0], test[1], 1)))
		if err == nil || !strings.Contains(err.Error(), test[2]) || !strings.HasPrefix(err.Error(), "m.mps") {
			t.Errorf("with %q: %v, want %q", test[1], err, test[2])
		}
	}
}

func TestBigMUsesImpliedBounds(t *testing.T) {
	m := parse(t, sample)
	if err := m.BigM(); err != nil {
		t.Fatal(err)
	}
	// y = 3x ≤ 15, so the gate is y − 15·pick ≤ 0.
	if gate := m.Rows[4]; gate.If != nil || gate.Hi != 0 || gate.Terms[1].Coef > -15 || gate.Terms[1].Coef < -15-1e-12 {
		t.Errorf("the gate became %+v", gate)
	}
	for _, test := range [][3]string{
		{" UP bnd       x                    5\n", "", `give column "y" a finite upper bound`},
		{"gate      pick", "gate      count", `"count", which is not binary`},
	} {
		if err := parse(t, strings.Replace(sample, test[0], test[1], 1)).BigM(); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%v, want %q", err, test[2])
		}
	}
}

func holds(rows []Row, x []float64) bool {
	return !slices.ContainsFunc(rows, func(r Row) bool {
		sum := 0.0
		for _, t := range r.Terms {
			sum += t.Coef * x[t.Column]
		}
		return (r.If == nil || x[r.If.Column] == r.If.value()) && (sum < r.Lo-1e-9 || sum > r.Hi+1e-9)
	})
}

func TestBigMKeepsTheSolutions(t *testing.T) {
	inf, solutions := math.Inf(1), 0
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		small := func() float64 { return float64(rng.IntN(7) - 3) }
		m := &Model{
			Columns: []Column{{"a", 0, 1, 0, true}, {"b", 0, 1, 0, true}, {"x", -2, 2, 0, false}, {"y", -inf, inf, 0, false}, {"z", -inf, inf, 0, false}},
			Rows:    []Row{{"zy", -1, 1, []Term{{3, 1}, {4, -1}}, nil}, {"yx", 0, 1, []Term{{2, 1}, {3, 2}}, nil}},
		}
		for _, name := range []string{"p", "q"} {
			at := small()
			r := Row{name, at - []float64{0, 2, inf}[rng.IntN(3)], at + []float64{0, inf}[rng.IntN(2)], nil, &Condition{int32(rng.IntN(2)), rng.IntN(2) == 0}}
			for j := range m.Columns {
				if c := small(); c != 0 {
					r.Terms = append(r.Terms, Term{int32(j), c})
				}
			}
			m.Rows = append(m.Rows, r)
		}
		before := m.Rows
		if err := m.BigM(); err != nil || m.Size().Indicators > 0 {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for range 500 {
			x := []float64{float64(rng.IntN(2)), float64(rng.IntN(2)), float64(rng.IntN(5) - 2), small() / 2, small() + 0.5*float64(rng.IntN(2))}
			if want := holds(before, x); holds(m.Rows, x) != want {
				t.Fatalf("seed %d: %v should give %t", seed, x, want)
			} else if want {
				solutions++
			}
		}
	}
	if solutions < 1000 {
		t.Errorf("only %d solutions were tried", solutions)
	}
}

func FuzzRewrite(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := Parse("m.mps", []byte(text))
		if err != nil || m.BigM() != nil {
			return
		}
		var written bytes.Buffer
		if err := m.Write(&written); err != nil || strings.Contains(written.String(), "\nINDICATORS") {
			t.Fatal(err, written.String())
		}
	})
}
