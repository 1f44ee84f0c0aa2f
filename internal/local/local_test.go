package local

import (
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"holdfast/internal/query"
)

func numbers(t testing.TB, text string, size int) []query.Number {
	t.Helper()
	list, err := ParseList(text)
	if err == nil {
		list, err = Spread(list, size, 0, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func formula(t testing.TB, s Space, stored []float64) *query.Formula {
	t.Helper()
	b, err := NewBuilder(s)
	if err != nil {
		t.Fatal(err)
	}
	f, err := b.Formula(stored, 2, Head{Inputs: len(stored), Size: 2}.OtherClass(0))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(text)
	return r
}

func TestEdgesAreExactAndEnclosed(t *testing.T) {
	stored := make([]float64, 256)
	for i := range stored {
		stored[i] = float64(i)
	}
	random := rand.New(rand.NewPCG(1, 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for range 60 {
		eps, mean, std := pick("2/255", "0.003", "0", "1", "1e-18"), pick("0", "0.4914", "128/255", "-3"), pick("1", "0.2023", "63/255")
		s := Space{Scale: 255, Pixels: random.IntN(2) == 0, Eps: numbers(t, eps, 256), Mean: numbers(t, mean, 256), Std: numbers(t, std, 256)}
		for _, b := range formula(t, s, stored).Bounds {
			want := big.NewRat(int64(b.Var), 255)
			if b.Upper {
				want.Add(want, rat(eps))
			} else {
				want.Sub(want, rat(eps))
			}
			if s.Pixels {
				want = slices.SortedFunc(slices.Values([]*big.Rat{rat("0"), want, rat("1")}), (*big.Rat).Cmp)[1]
			}
			want.Quo(want.Sub(want, rat(mean)), rat(std))
			n := b.Value
			if n.Rat().Cmp(want) != 0 || new(big.Rat).SetFloat64(n.Down).Cmp(want) > 0 || new(big.Rat).SetFloat64(n.Up).Cmp(want) < 0 || n.Up-n.Down > 1e-12 {
				t.Fatalf("ε %s, mean %s, std %s, %+v: %v in [%v, %v], want %v", eps, mean, std, b, n.Rat(), n.Down, n.Up, want)
			}
		}
	}
}

func TestBallIsMeasuredInUnits(t *testing.T) {
	s := Space{Scale: 10, Norm: 2, Eps: numbers(t, "0.5, 0.25, 0", 3), Mean: numbers(t, "1", 3), Std: numbers(t, "2 4 8", 3)}
	f := formula(t, s, []float64{30, 50, 90})
	for i, want := range []struct{ centre, scale string }{{"1", "1/2"}, {"1", "1/8"}, {"1", "1"}} {
		if f.Ball.Center[i].Rat().Cmp(rat(want.centre)) != 0 || f.Ball.Scale[i].Rat().Cmp(rat(want.scale)) != 0 {
			t.Errorf("feature %d: centre %v and scale %v, want %+v", i, f.Ball.Center[i], f.Ball.Scale[i], want)
		}
	}
	if f.Ball.Radius.Rat().Cmp(rat("1/2")) != 0 || f.Bounds[4].Value.Cmp(f.Bounds[5].Value) != 0 {
		t.Errorf("radius %v; the fixed feature has %+v", f.Ball.Radius, f.Bounds[4:])
	}
}

func TestPixelOutOfRangeIsAnError(t *testing.T) {
	b, err := NewBuilder(Space{Scale: 1, Pixels: true, Eps: numbers(t, "0.1", 1), Mean: numbers(t, "0", 1), Std: numbers(t, "1", 1)})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := b.Formula([]float64{2}, 2, nil); err == nil {
		t.Error("an empty region was built, which would count as certified")
	}
}

func TestBadNumbers(t *testing.T) {
	for text, want := range map[string]string{"2/0": "divides by zero", "x": "not a number", "nan": "not a number", "1/2/3": "not a number", "0,03": "decimal comma"} {
		if _, err := ParseList(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
	if _, err := Spread(numbers(t, "[1, 2 / 3]", 2), 12, 3, nil); err == nil || !strings.Contains(err.Error(), "give 1, 3") {
		t.Errorf("two values for three channels: %v", err)
	}
}

func BenchmarkCIFARFormula(b *testing.B) {
	const n = 3072
	builder, _ := NewBuilder(Space{Scale: 255, Pixels: true, Eps: numbers(b, "2/255", n), Mean: numbers(b, "0.4914", n), Std: numbers(b, "0.2023", n)})
	stored := make([]float64, n)
	for i := range stored {
		stored[i] = float64(i % 256)
	}
	for b.Loop() {
		_, _ = builder.Formula(stored, 10, Head{Inputs: n, Size: 10}.OtherClass(0))
	}
}
