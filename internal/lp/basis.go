package lp

import (
	"math"
	"slices"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
)

// singular is the smallest pivot that a fresh inverse accepts.
const singular = 1e-9

// A Basis is a saved starting point. It may be restored into any Simplex: what
// does not fit is dropped. The zero value is the basis of a new problem.
type Basis struct {
	basic, tight []int32
	// above marks the variables at their upper bounds, a bit for each.
	above []uint64
}

// Save copies the present basis into b, reusing its memory.
func (s *Simplex) Save(b *Basis) {
	b.basic, b.tight = append(b.basic[:0], s.basic...), append(b.tight[:0], s.tight...)
	b.above = b.above[:0]
	for v := range s.vars {
		if v%64 == 0 {
			b.above = append(b.above, 0)
		}
		if s.vars[v].way < 0 {
			b.above[v/64] |= 1 << (v % 64)
		}
	}
}

// Restore makes the next solve start from b.
func (s *Simplex) Restore(b *Basis) {
	if slices.Equal(b.basic, s.basic) && slices.Equal(b.tight, s.tight) {
		return
	}
	s.basic = slices.DeleteFunc(append(s.basic[:0], b.basic...), func(j int32) bool { return int(j) >= s.n })
	s.tight = slices.DeleteFunc(append(s.tight[:0], b.tight...), func(i int32) bool {
		return int(i) >= len(s.rows) || s.vars[s.n+int(i)].openLo && s.vars[s.n+int(i)].openHi
	})
	for v := range s.vars {
		s.vars[v].way, s.vars[v].weight = 1, 1
		if v/64 < len(b.above) && b.above[v/64]>>(v%64)&1 != 0 {
			s.vars[v].way = -1
		}
	}
	s.stale = true
	s.index()
}

// index derives each variable's place from the lists.
func (s *Simplex) index() {
	for v := range s.vars {
		s.vars[v].place = -1
	}
	for p, j := range s.basic {
		s.vars[j].place = int32(p)
	}
	for q, i := range s.tight {
		s.vars[s.n+int(i)].place = int32(q)
	}
	for v := range s.vars {
		if u := &s.vars[v]; (u.place >= 0) == (v < s.n) {
			u.way = 0
		} else if u.way == 0 {
			u.way = 1
		}
	}
}

// release takes a row out of the tight ones. The next factor drops a column to match.
func (s *Simplex) release(row int) {
	if q := int(s.vars[s.n+row].place); q >= 0 {
		s.tight, s.stale = slices.Delete(s.tight, q, q+1), true
		s.index()
	}
}

// width is the padded length of the vectors that are indexed like basic or tight.
// Their padding, and the inverse's, is kept at zero.
func (s *Simplex) width() int { return network.Pad(len(s.tight)) }

// reserve makes room for a basis of size k and one more.
func (s *Simplex) reserve(k int) {
	s.inverse.reserve(k+1, k+1)
	for _, v := range []*[]float64{&s.y, &s.rho, &s.gap} {
		*v = extend(*v, s.inverse.stride)
	}
}

// entry returns a row's coefficient on column j.
func (s *Simplex) entry(r *Row, j int32) float64 {
	c := r.Scale * s.columns.data[int(j)*s.columns.stride+int(r.Form)]
	if r.Col == j {
		c += r.Weight
	}
	return c
}

// factor computes the inverse afresh by Gauss–Jordan exchanges, and drops the rows
// and columns that find no pivot. It reports false if it was stopped.
func (s *Simplex) factor() bool {
	s.stale, s.priced, s.age = true, false, 0
	s.reserve(max(len(s.basic), len(s.tight)))
	width := network.Pad(len(s.basic))
	for q, i := range s.tight {
		line := s.inverse.row(q, width)
		for p, j := range s.basic {
			line[p] = s.entry(&s.rows[i], j)
		}
		clear(line[len(s.basic):])
	}
	// An exchange makes line q stand for a column, and position p for a row.
	s.lines, s.positions = s.lines[:0], s.positions[:0]
	for range s.basic {
		s.positions = append(s.positions, -1)
	}
	for q, i := range s.tight {
		if s.stopped(len(s.tight) * width) {
			return false
		}
		line, p, best := s.inverse.row(q, width), -1, singular
		for c, taken := range s.positions {
			if size := math.Abs(line[c]); size > best && taken < 0 {
				p, best = c, size
			}
		}
		s.lines = append(s.lines, -1)
		if p >= 0 {
			s.lines[q], s.positions[p] = s.basic[p], i
			s.exchange(q, p, width)
		}
	}
	s.compact()
	s.stale = false
	return true
}

func (s *Simplex) exchange(q, p, width int) {
	line := s.inverse.row(q, width)
	scale := -1 / line[p]
	for c := range line {
		line[c] *= scale
	}
	line[p] = -scale - 1 // so that one Axpy also replaces the entry at p
	for other := range s.tight {
		if to := s.inverse.row(other, width); other != q && to[p] != 0 {
			kernel.Axpy(to, line, to[p])
		}
	}
	line[p] = -scale
}

// compact closes up the lines and positions that factor left without a pivot.
func (s *Simplex) compact() {
	s.basic, s.tight = s.basic[:0], s.tight[:0]
	for _, i := range s.positions {
		if i >= 0 {
			s.tight = append(s.tight, i)
		}
	}
	for q, j := range s.lines {
		if j < 0 {
			continue
		}
		if q > len(s.basic) || len(s.tight) < len(s.positions) {
			from, to := s.inverse.row(q, len(s.positions)), s.inverse.row(len(s.basic), s.width())
			kept := 0
			for p, i := range s.positions {
				if i >= 0 {
					to[kept] = from[p]
					kept++
				}
			}
			clear(to[kept:])
		}
		s.basic = append(s.basic, j)
	}
	s.index()
}

// rates sets rho to the rates of variable v against the tight rows, with the
// nonbasic columns held still. It leaves room for one more.
func (s *Simplex) rates(v int) {
	width := s.width()
	clear(s.rho[:network.Pad(len(s.tight)+1)])
	if v < s.n {
		copy(s.rho, s.inverse.row(int(s.vars[v].place), width))
		return
	}
	r := &s.rows[v-s.n]
	for p, j := range s.basic {
		if c := s.entry(r, j); c != 0 {
			kernel.Axpy(s.rho[:width], s.inverse.row(p, width), c)
		}
	}
}

// replace updates the inverse after the coefficients of tight row q have changed.
func (s *Simplex) replace(q int) {
	const safe = 1e-3
	s.priced = false
	s.rates(s.n + int(s.tight[q]))
	rho := s.rho[:s.width()]
	pivot := rho[q]
	if !(pivot*pivot > safe*safe*max(1, kernel.Dot(rho, rho))) {
		s.stale = true
		return
	}
	rho[q]--
	for p := range s.basic {
		if line := s.inverse.row(p, len(rho)); line[q] != 0 {
			kernel.Axpy(line, rho, -line[q]/pivot)
		}
	}
	s.age++
}

// swap updates the basis for a step. rho holds the rates of the leaving variable,
// edge those of the columns against the entering one, and pivot is where they meet.
func (s *Simplex) swap(leave, enter int, pivot float64) {
	k := len(s.tight)
	if leave >= s.n {
		if k%network.RowAlign == 0 {
			for p := range k {
				clear(s.inverse.row(p, k+network.RowAlign)[k:])
			}
		}
		s.rho[k], s.vars[leave].place = -1, int32(k)
		s.tight = append(s.tight, int32(leave-s.n))
	}
	rho := s.rho[:s.width()]
	for p, j := range s.basic {
		if rate := s.edge.x[j]; rate != 0 {
			kernel.Axpy(s.inverse.row(p, len(rho)), rho, -rate/pivot)
		}
	}
	if enter < s.n {
		line := s.inverse.row(k, len(rho))
		clear(line)
		kernel.Axpy(line, rho, -1/pivot)
		s.vars[enter].place = int32(k)
		s.basic = append(s.basic, int32(enter))
	}
	if leave < s.n {
		s.dropBasic(leave)
	}
	if enter >= s.n {
		s.dropTight(enter)
	}
	s.reserve(len(s.tight))
	s.age++
}

func (s *Simplex) dropBasic(v int) {
	p, last := s.vars[v].place, len(s.basic)-1
	copy(s.inverse.row(int(p), s.width()), s.inverse.row(last, s.width()))
	s.basic[p] = s.basic[last]
	s.vars[s.basic[p]].place = p
	s.basic, s.vars[v].place = s.basic[:last], -1
}

func (s *Simplex) dropTight(v int) {
	q, last := s.vars[v].place, len(s.tight)-1
	for p := range s.basic {
		line := s.inverse.row(p, last+1)
		line[q] = line[last]
		line[last] = 0
	}
	s.tight[q], s.y[q] = s.tight[last], s.y[last]
	s.y[last] = 0
	s.vars[s.n+int(s.tight[q])].place = q
	s.tight, s.vars[v].place = s.tight[:last], -1
}
