package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

// The twins differ from the assembly in the order of sums and in fused
// multiply-adds; Adam's step also uses an approximate square root.
const (
	sumTolerance  = 1e-4
	stepTolerance = 2e-3
)

type source struct{ *rand.Rand }

func (s source) vecs(n int) []Vec {
	v := make([]Vec, n)
	for k := range v {
		for i := range Lanes {
			if s.IntN(8) > 0 {
				v[k][i] = float32(s.NormFloat64())
			}
		}
	}
	return v
}

func (s source) rows() *[PanelRows]Vec { return (*[PanelRows]Vec)(s.vecs(PanelRows)) }

func (s source) doubles(n int) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = s.NormFloat64()
	}
	return v
}

func (s source) indices(n, below int) (out []int32) {
	for _, i := range s.Perm(below)[:n] {
		out = append(out, int32(i))
	}
	return out
}

func (s source) panel(cols, vars int) *Panel {
	p := &Panel{Rows: 1 + s.IntN(PanelRows), Cols: s.indices(cols, vars), Weights: make([]float32, cols*PanelRows)}
	for r := range p.Rows {
		p.Bias[r], p.Bracket[r], p.Err[r] = float32(s.NormFloat64()), s.Float32(), s.Float32()
		for k := range cols {
			p.Weights[k*PanelRows+r] = float32(s.NormFloat64())
		}
	}
	return p
}

// neurons returns open, split and stable neurons, mixed over the lanes.
func (s source) neurons(n int) []Neuron {
	out := make([]Neuron, n)
	for k := range out {
		v, r := &out[k], s.vecs(7)
		v.Param, v.Best, v.Moment, v.Score, v.Reach = r[0], r[1], r[2], r[3], r[6]
		for i := range Lanes {
			v.Lo[i], v.Hi[i], v.Square[i] = min(r[4][i], r[5][i]), max(r[4][i], r[5][i]), 1+s.Float32()
			if v.Lo[i] < 0 && v.Hi[i] > 0 {
				v.Param[i] = s.Float32()
			}
		}
	}
	return out
}

func flat[T any](v []T) []float64 {
	var out []float64
	for _, x := range unsafe.Slice((*float32)(unsafe.Pointer(unsafe.SliceData(v))), len(v)*int(unsafe.Sizeof(v[0]))/4) {
		out = append(out, float64(x))
	}
	return out
}

// Each trial runs one kernel on random data and returns all the memory that the
// kernel could reach, so that a stray write shows too.
var trials = map[string]func(k set, s source) []float64{
	"gather": func(k set, s source) []float64 {
		p, dst := s.panel(s.IntN(40), 50), s.rows()
		k.gather(dst, p, s.vecs(50))
		return flat(dst[:p.Rows])
	},
	"scatter": func(k set, s source) []float64 {
		p, dst, src := s.panel(s.IntN(40), 50), s.vecs(50), s.rows()
		clear(src[p.Rows:])
		k.scatter(dst, p, src)
		return flat(dst)
	},
	"seat": func(k set, s source) []float64 {
		n, bounds, rows := s.neurons(20), s.neurons(1)[0], s.IntN(20)
		k.seat(n[:rows], bounds.Lo[:rows], bounds.Hi[:rows])
		return flat(n)
	},
	"relax": func(k set, s source) []float64 {
		p, lambda, sums := s.panel(0, 0), s.rows(), Sums{Gamma: 0.25}
		k.relax(lambda, p, s.vecs(p.Rows), s.neurons(p.Rows), &sums)
		return slices.Concat(flat(lambda[:]), sums.Bound[:], sums.Slack[:])
	},
	"adopt": func(k set, s source) []float64 {
		n, rows := s.neurons(9), s.IntN(9)
		for r := range n {
			n[r].Best, n[r].Best[s.IntN(Lanes)] = s.vecs(1)[0], float32(math.NaN())
		}
		k.adopt(s.vecs(rows), n[:rows])
		for r := range n {
			n[r].Best = Vec{}
		}
		return flat(n)
	},
	"corner": func(k set, s source) []float64 {
		coef, sums := s.vecs(60), Sums{}
		k.corner(coef[:s.IntN(60)], &sums)
		return append(flat(coef), sums.Bound[:]...)
	},
	"advance": func(k set, s source) []float64 {
		h, n, rows := s.vecs(9), s.neurons(9), s.IntN(9)
		step := Step{Better: s.vecs(1)[0], AlphaRate: 0.1, BetaRate: 0.2}
		k.advance(h[:rows], s.rows(), n[:rows], &step)
		return append(flat(h), flat(n)...)
	},
	"top": func(k set, s source) []float64 {
		v := s.vecs(2)
		k.top(&v[0], &v[1], s.neurons(s.IntN(20)), 7)
		return flat(v)
	},
	"attack": func(k set, s source) []float64 {
		h, x, lambda, rows := s.vecs(9), s.vecs(20), s.rows(), s.IntN(9)
		k.rectify(h[:rows], s.rows())
		k.gate(lambda, s.vecs(rows), &s.vecs(1)[0], 0.7)
		k.descend(x[:s.IntN(20)], s.vecs(20), &s.vecs(1)[0])
		return slices.Concat(flat(h), flat(x), flat(lambda[:]))
	},
	"span": func(k set, s source) []float64 {
		stride, f := 8*(1+s.IntN(9)), make([]Factor, s.IntN(20))
		for i := range f {
			f[i] = Factor{[2]float64(s.doubles(2)), [2]float64(s.doubles(2))}
		}
		dst := s.doubles(4*stride + 8)
		k.span(dst[:4*stride], s.doubles(len(f)*stride), stride, f)
		return dst
	},
	"combine": func(k set, s source) []float64 {
		stride, at, pick := 8*(1+s.IntN(9)), s.indices(s.IntN(12), 12), s.indices(s.IntN(16), 16)
		dst := s.doubles(13 * stride)
		k.combine(dst, at, s.doubles(16*len(at)), 16, pick, s.doubles(len(pick)*stride), stride)
		return dst
	},
	"narrow": func(k set, s source) []float64 {
		out := make([]float32, 16*PanelRows)
		k.narrow(out, s.doubles(24*15), 24, s.doubles(s.IntN(15)))
		return flat(out)
	},
	"axpy and dot": func(k set, s source) []float64 {
		x, y := s.doubles(s.IntN(90)), s.doubles(90)
		k.axpy(y[:len(x)], x, s.NormFloat64())
		return append(y, k.dot(x, y[:len(x)]))
	},
}

func TestEverySetAgreesWithTheTwins(t *testing.T) {
	for _, k := range available() {
		for name, trial := range trials {
			tolerance := sumTolerance
			if name == "advance" {
				tolerance = stepTolerance
			}
			for seed := range uint64(60) {
				got, want := trial(k, source{rand.New(rand.NewPCG(seed, 1))}), trial(plain, source{rand.New(rand.NewPCG(seed, 1))})
				for i := range want {
					if !(math.Abs(got[i]-want[i]) <= tolerance*(1+math.Abs(want[i]))) {
						t.Fatalf("%s %s, seed %d: element %d is %g, want %g", k.name, name, seed, i, got[i], want[i])
					}
				}
			}
		}
	}
}

func TestRelaxNeverHidesANaN(t *testing.T) {
	for _, k := range available() {
		s := source{rand.New(rand.NewPCG(1, 2))}
		a, sums := s.vecs(1), Sums{Gamma: 1e-6}
		for i := range Lanes {
			a[0][i] = float32(math.NaN())
		}
		k.relax(s.rows(), &Panel{Rows: 1}, a, s.neurons(1), &sums)
		if i := slices.IndexFunc(sums.Slack[:], func(x float64) bool { return !math.IsNaN(x) }); i >= 0 {
			t.Errorf("%s: lane %d has slack %g", k.name, i, sums.Slack[i])
		}
	}
}

func BenchmarkDensePanels(b *testing.B) {
	const cols, panels = 784, 32
	s := source{rand.New(rand.NewPCG(1, 3))}
	vars, rows := Aligned[Vec](cols), &Aligned[[PanelRows]Vec](1)[0]
	var ps []*Panel
	for range panels {
		p := s.panel(cols, cols)
		p.Rows = PanelRows
		slices.Sort(p.Cols)
		ps = append(ps, p)
	}
	for _, k := range available() {
		for name, run := range map[string]func(*Panel){
			"gather":  func(p *Panel) { k.gather(rows, p, vars) },
			"scatter": func(p *Panel) { k.scatter(vars, p, rows) },
		} {
			b.Run(k.name+"/"+name, func(b *testing.B) {
				clear(vars)
				clear(rows[:])
				for b.Loop() {
					for _, p := range ps {
						run(p)
					}
				}
				b.ReportMetric(2*cols*panels*PanelRows*Lanes*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			})
		}
	}
}
