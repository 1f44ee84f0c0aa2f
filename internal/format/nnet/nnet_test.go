package nnet

import (
	"slices"
	"strings"
	"testing"
)

const sample = `// |x0| + x1/2
2,2,1,3,
2,3,1,
0,
-2,0,
6,1,
2,0,0,
4,1,1,
1,0,
-1,0,
0,1,
0,
0,
0,
1,1,0.5,
0,
`

func TestNetworkAndDomain(t *testing.T) {
	for _, text := range []string{sample, strings.NewReplacer(",\n", "\r\n", ",", " ,\t").Replace(sample)} {
		g, domain, err := Parse("n", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if y := g.Eval([]float64{-0.75, 0.5}); !slices.Equal(y, []float64{1}) {
			t.Error("output", y)
		}
		if len(domain) != 4 || domain[0].Value.Mid() != -1 || domain[1].Value.Mid() != 1 {
			t.Errorf("domain %+v", domain)
		}
	}
	for _, bad := range []string{sample[:len(sample)-4], strings.Replace(sample, "0.5", "nan", 1), strings.Replace(sample, "2,3,1", "2,4,1", 1)} {
		if _, _, err := Parse("n", []byte(bad)); err == nil {
			t.Errorf("took %q", bad)
		}
	}
}

func TestProperty(t *testing.T) {
	f, err := ParseProperty("p", []byte("x0 >= -0.5\nx0 <= 1\n+y0 -2y1 <= 0.25\n"))
	if err != nil {
		t.Fatal(err)
	}
	q, err := f.Compile()
	if err != nil || !q.Violates([]float64{0, 2, 1}) || q.Violates([]float64{0, 2.5, 1}) || q.Violates([]float64{-1, 2, 1}) {
		t.Errorf("%+v, %v", q, err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte("x0 >= -0.5\nx0 <= 1\n+y0 -2y1 <= 0.25\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if g, _, err := Parse("n", text); err == nil && len(g.Eval(make([]float64, g.InputSize()))) != g.OutputSize() {
			t.Error("the sizes disagree")
		}
		if formula, err := ParseProperty("p", text); err == nil {
			_, _ = formula.Compile()
		}
	})
}
