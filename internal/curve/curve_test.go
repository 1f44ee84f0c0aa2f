package curve

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

var curves = []Curve{
	{Sigmoid, 0}, {Tanh, 0}, {Elu, 1}, {Elu, 0.3}, {Elu, 1.7}, {Elu, -0.5}, {Elu, 0}, {Softplus, 0},
	{Gelu, 0}, {GeluTanh, 0}, {Power, 0}, {Power, 1}, {Power, 2}, {Power, 3}, {Power, 4}, {Power, 7},
	{Power, 0.5}, {Power, 0.3}, {Power, 1.5}, {Power, -1}, {Power, -2}, {Power, -3}, {Power, -0.5},
}

// eachRange calls check on seeded ranges of many widths where the curve is defined.
func eachRange(t *testing.T, check func(t *testing.T, c Curve, lo, hi float64)) {
	for _, c := range curves {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			for i := range 200 {
				lo := rng.NormFloat64() * math.Pow(10, 3*rng.Float64()-1.5)
				width := math.Pow(10, 4*rng.Float64()-2)
				switch i % 10 {
				case 0:
					lo = 0
				case 1:
					lo = -width
				case 2:
					width *= 1e-12
				case 3:
					lo, width = lo*100, width*100
				}
				if c.Defined(lo, lo+width) {
					check(t, c, lo, lo+width)
				}
			}
		})
	}
}

// extremes samples f − slope·z, and refines around the best samples.
func extremes(c Curve, slope, lo, hi float64) (least, most float64) {
	search := func(side float64) float64 {
		best, at := math.Inf(1), lo
		for _, from := range [][2]float64{{lo, hi}, {max(lo, min(hi, -4)), min(hi, max(lo, 4))}} {
			a, b := from[0], from[1]
			for range 9 {
				for i := range 41 {
					z := min(b, a+(b-a)*float64(i)/40)
					if g := side * (c.At(z) - slope*z); g < best {
						best, at = g, z
					}
				}
				a, b = max(lo, at-(b-a)/40), min(hi, at+(b-a)/40)
			}
		}
		return side * best
	}
	return search(1), search(-1)
}

func size(c Curve, slope, lo, hi float64) float64 {
	return 1 + math.Abs(c.At(lo)) + math.Abs(c.At(hi)) + (1+math.Abs(slope))*(math.Abs(lo)+math.Abs(hi))
}

func TestSupportIsSoundAndTight(t *testing.T) {
	eachRange(t, func(t *testing.T, c Curve, lo, hi float64) {
		for _, slope := range []float64{0, c.Slope(0.7*lo + 0.3*hi), 0.1, -0.05} {
			below, above := c.Support(slope, lo, hi)
			least, most := extremes(c, slope, lo, hi)
			room := 1e-7 * size(c, slope, lo, hi)
			if !(below <= least && least-below < room && most <= above && above-most < room) {
				t.Fatalf("slope %g on [%g, %g]: got [%g, %g], sampled [%g, %g]", slope, lo, hi, below, above, least, most)
			}
		}
	})
}

func TestFanEnclosesAndFollowsTheEnvelope(t *testing.T) {
	eachRange(t, func(t *testing.T, c Curve, lo, hi float64) {
		var below, above [5]Line
		c.Fan(lo, hi, below[:], above[:])
		for side, lines := range map[float64][5]Line{1: below, -1: above} {
			gap := func(l Line, z float64) float64 { return side * (c.At(z) - (l.Slope*z + l.Offset)) }
			for i, l := range lines {
				if l.Slope != float64(float32(l.Slope)) || i > 0 && side*(l.Slope-lines[i-1].Slope) < 0 {
					t.Fatalf("[%g, %g]: slopes %v", lo, hi, lines)
				}
				for k := range 201 {
					if z := min(hi, lo+(hi-lo)*float64(k)/200); !(gap(l, z) >= 0) {
						t.Fatalf("[%g, %g]: %v is crossed at %g", lo, hi, l, z)
					}
				}
			}
			least, most := c.Range(lo, hi)
			room := 1e-3*(most-least) + 1e-6*size(c, 0, lo, hi)
			if !math.IsInf(c.Slope(lo), 0) && gap(lines[0], lo) > room || gap(lines[4], hi) > room {
				t.Fatalf("[%g, %g]: %v leave gaps %g and %g at the ends", lo, hi, lines, gap(lines[0], lo), gap(lines[4], hi))
			}
		}
	})
}

func TestMiddleLineIsTheTangentOfAConvexCurve(t *testing.T) {
	var below, above [7]Line
	Curve{Power, 2}.Fan(-1, 5, below[:], above[:])
	for i := range below {
		if want := float64(2*i - 2); below[i].Slope != want || above[i].Slope != 4 {
			t.Errorf("line %d: slopes %g and %g, want %g and 4", i, below[i].Slope, above[i].Slope, want)
		}
	}
}

func TestRangeAtTheEdges(t *testing.T) {
	inf := math.Inf(1)
	for _, test := range []struct {
		c                   Curve
		lo, hi, least, most float64
	}{
		{Curve{Sigmoid, 0}, -inf, inf, 0, 1},
		{Curve{Tanh, 0}, -inf, inf, -1, 1},
		{Curve{Softplus, 0}, -inf, inf, 0, inf},
		{Curve{Elu, 2}, -inf, inf, -2, inf},
		{Curve{Gelu, 0}, -inf, inf, -0.16997120747990366, inf},
		{Curve{Power, 2}, -inf, 3, 0, inf},
		{Curve{Power, 2}, -1e200, -1e199, math.MaxFloat64, inf},
		{Curve{Power, 3}, -inf, 2, -inf, 8},
		{Curve{Power, 0.5}, 0, 4, 0, 2},
		{Curve{Power, 0.5}, -1e-300, 4, -inf, inf},
		{Curve{Power, -1}, 2, inf, 0, 0.5},
		{Curve{Power, -1}, -1, 1, -inf, inf},
		{Curve{Power, -2}, 0, 1, -inf, inf},
		{Curve{Tanh, 0}, math.NaN(), 1, -inf, inf},
	} {
		least, most := test.c.Range(test.lo, test.hi)
		near := func(got, want float64) bool { return got == want || math.Abs(got-want) <= 1e-10*math.Abs(want) }
		if least > test.least || most < test.most || !near(least, test.least) || !near(most, test.most) {
			t.Errorf("%v on [%g, %g]: [%g, %g], want [%g, %g]", test.c, test.lo, test.hi, least, most, test.least, test.most)
		}
		var below, above [3]Line
		test.c.Fan(test.lo, test.hi, below[:], above[:])
		if math.IsNaN(below[1].Slope+below[1].Offset) || math.IsNaN(above[1].Slope+above[1].Offset) {
			t.Errorf("%v on [%g, %g]: fan %v, %v", test.c, test.lo, test.hi, below, above)
		}
	}
}

func TestShapeAgreesWithTheSlopes(t *testing.T) {
	for _, c := range curves {
		s := c.shape()
		for z := -30.0; z < 30; z += 1.0 / 64 {
			lo, hi := z+1e-3, z+2e-3
			piece := 0
			for piece < s.pieces-1 && s.knots[piece] < lo {
				piece++
			}
			change := c.Slope(hi) - c.Slope(lo)
			if c.Defined(lo, hi) && math.Abs(change) > 1e-15 && sign(change) != s.bends[piece] {
				t.Fatalf("%v: the slope changes by %g at %g", c, change, z)
			}
		}
		if s.pieces == 3 {
			if _, _, second := c.gelu(s.knots[1]); math.Abs(second) > 1e-15 {
				t.Errorf("%v: second derivative %g at the inflection", c, second)
			}
		}
	}
}

func TestSplitPoint(t *testing.T) {
	for _, test := range []struct {
		c            Curve
		lo, hi, want float64
	}{
		{Curve{Tanh, 0}, -1, 3, 0},
		{Curve{Tanh, 0}, -0.125, 3.125, 1.5},
		{Curve{Gelu, 0}, -2, 4, math.Sqrt2},
		{Curve{Power, 2}, -1, 3, 1},
		{Curve{Power, -1}, 1, math.Inf(1), 3},
	} {
		if got := test.c.SplitPoint(test.lo, test.hi); got != test.want {
			t.Errorf("%v on [%g, %g]: %g, want %g", test.c, test.lo, test.hi, got, test.want)
		}
	}
}

func BenchmarkFan(b *testing.B) {
	for _, c := range []Curve{{Sigmoid, 0}, {Tanh, 0}, {Elu, 1}, {Softplus, 0}, {Gelu, 0}, {GeluTanh, 0}, {Power, 2}} {
		b.Run(fmt.Sprint(c), func(b *testing.B) {
			var below, above [7]Line
			for b.Loop() {
				c.Fan(-2.5, 3, below[:], above[:])
			}
		})
	}
}
