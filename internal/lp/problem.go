// Package lp solves the linear relaxation of a network. It only proposes points
// and multipliers: nothing is proved until a caller has checked them.
//
// Simplex is a dual simplex method for problems whose columns are all boxed, so
// that every basis is dual feasible once its variables sit on the right bounds.
// It keeps the dense inverse of only the square where the tight rows meet the basic
// columns. With k tight rows, a step costs about k·(k + columns + forms) operations,
// all in vector kernels. Relaxation poses a network's nodes to it.
package lp

import (
	"math"

	"holdfast/internal/kernel"
	"holdfast/internal/network"
)

// sparseGain is about how many dense entries cost as much as one indexed entry.
const sparseGain = 8

// A Row is Scale·form[Form] + Weight·x[Col], where a form is a linear function of
// the columns. Rows that share a form, like the lines around one neuron, share its
// cost.
type Row struct {
	Form, Col     int32
	Scale, Weight float64
}

// at evaluates the row, given the values of the forms and of the columns.
func (r *Row) at(forms, x []float64) float64 { return r.Scale*forms[r.Form] + r.Weight*x[r.Col] }

// A form holds either a padded run of coefficients from start on, or, if it is
// sparse, one coefficient for each of cols.
type form struct {
	start  int
	sparse bool
	coefs  []float64
	cols   []int32
	norm   float64 // the 1-norm
}

func (f *form) addTo(dst []float64, a float64) {
	if !f.sparse {
		kernel.Axpy(dst[f.start:f.start+len(f.coefs)], f.coefs, a)
		return
	}
	for k, j := range f.cols {
		dst[j] += a * f.coefs[k]
	}
}

func (f *form) dot(x []float64) (sum float64) {
	if !f.sparse {
		return kernel.Dot(f.coefs, x[f.start:f.start+len(f.coefs)])
	}
	for k, j := range f.cols {
		sum += f.coefs[k] * x[j]
	}
	return sum
}

// A variable is a column, or the value of a row. Columns are numbered first.
type variable struct {
	lo, hi float64
	// weight is the squared length of a basic variable's edge in the dual.
	weight float64
	// way is the direction in which a nonbasic variable can leave its bound: 1 from
	// lo and −1 from hi. It is 0 for a basic variable.
	way float64
	// place indexes basic for a basic column and tight for a nonbasic row; else −1.
	place int32
	// openLo and openHi mark a row's infinite bounds, for which lo and hi stand in.
	openLo, openHi bool
}

func (v *variable) bound() float64 {
	if v.way < 0 {
		return v.hi
	}
	return v.lo
}

// A Simplex minimises cost·x subject to bounds on the columns x and on the rows.
// Anything may change between solves, and each solve starts from the last basis.
// Tolerances are absolute, so columns and rows should be of about unit size.
type Simplex struct {
	n       int
	cost    []float64
	forms   []form
	columns matrix // the forms again, column by column
	rows    []Row
	vars    []variable

	// inverse[p][q] is the rate of column basic[p] against row tight[q].
	basic, tight []int32
	inverse      matrix
	// stale says that inverse is void; the lists may then differ in length.
	stale bool
	// priced says that y and d belong to the present costs, rows and basis.
	priced bool
	// age counts the updates since inverse was computed afresh.
	age int

	x, f []float64 // the values of the columns and of the forms
	d, y []float64 // the reduced costs of the columns and of the tight rows
	dual []float64 // the result, by row

	steps int
	work
}

// NewSimplex returns a problem with no rows, and columns that are fixed at zero.
func NewSimplex(cols int) *Simplex {
	s := &Simplex{n: cols, vars: make([]variable, cols)}
	for _, v := range []*[]float64{&s.cost, &s.x, &s.d, &s.alpha, &s.edge.x, &s.turn.x} {
		*v = make([]float64, network.Pad(cols))
	}
	for j := range s.vars {
		s.vars[j] = variable{weight: 1, way: 1, place: -1}
	}
	s.reserve(0)
	return s
}

// SetCost sets a column's coefficient in the objective.
func (s *Simplex) SetCost(col int, cost float64) { s.cost[col], s.priced = cost, false }

// BoundCol sets a column's bounds, which must be finite.
func (s *Simplex) BoundCol(col int, lo, hi float64) { s.vars[col].lo, s.vars[col].hi = lo, hi }

// BoundRow sets a row's bounds, which may be infinite.
func (s *Simplex) BoundRow(row int, lo, hi float64) {
	v := &s.vars[s.n+row]
	v.lo, v.hi, v.openLo, v.openHi = lo, hi, math.IsInf(lo, -1), math.IsInf(hi, 1)
}

// Grow makes room for that many more forms, to save copying as they are added.
func (s *Simplex) Grow(forms int) { s.columns.reserve(s.n, len(s.forms)+forms) }

// AddForm adds a form, given one coefficient for each column, and returns its index.
func (s *Simplex) AddForm(coefs []float64) int32 {
	s.Grow(1)
	s.forms = append(s.forms, form{})
	for _, v := range []*[]float64{&s.f, &s.edge.f, &s.turn.f} {
		*v = extend(*v, network.Pad(len(s.forms)))
	}
	index := int32(len(s.forms) - 1)
	s.SetForm(index, coefs)
	return index
}

// SetForm replaces a form. Tight rows that use it leave the basis.
func (s *Simplex) SetForm(index int32, coefs []float64) {
	for q := len(s.tight) - 1; q >= 0; q-- {
		if i := s.tight[q]; s.rows[i].Form == index {
			s.release(int(i))
		}
	}
	f := &s.forms[index]
	f.coefs, f.cols, f.norm = f.coefs[:0], f.cols[:0], 0
	first, end, count := 0, 0, 0
	for j, c := range coefs[:s.n] {
		s.columns.data[j*s.columns.stride+int(index)] = c
		if c != 0 {
			if count == 0 {
				first = j
			}
			end, count, f.norm = j+1, count+1, f.norm+math.Abs(c)
		}
	}
	f.start, f.sparse = first&^(network.RowAlign-1), count*sparseGain <= end-first
	if !f.sparse {
		f.coefs = extend(append(f.coefs, coefs[f.start:end]...), network.Pad(end)-f.start)
		return
	}
	for j := first; j < end; j++ {
		if coefs[j] != 0 {
			f.cols, f.coefs = append(f.cols, int32(j)), append(f.coefs, coefs[j])
		}
	}
}

// AddRow adds a row with no bounds and returns its index.
func (s *Simplex) AddRow(r Row) int {
	s.rows, s.dual = append(s.rows, r), append(s.dual, 0)
	s.vars = append(s.vars, variable{weight: 1, place: -1, openLo: true, openHi: true})
	return len(s.rows) - 1
}

// SetRow changes a row's coefficients and keeps its bounds.
func (s *Simplex) SetRow(row int, r Row) {
	if s.rows[row] == r {
		return
	}
	s.rows[row] = r
	if q := s.vars[s.n+row].place; q >= 0 && !s.stale {
		s.replace(int(q))
	}
}

// FreeRow removes a row's bounds, and the row from the basis.
func (s *Simplex) FreeRow(row int) {
	s.BoundRow(row, math.Inf(-1), math.Inf(1))
	s.release(row)
}

// Point returns the columns' values after a solve.
func (s *Simplex) Point() []float64 { return s.x[:s.n] }

// Objective returns the cost of Point. Unless the solve failed or found the problem
// infeasible, that is the lower bound which Duals give.
func (s *Simplex) Objective() float64 { return kernel.Dot(s.cost, s.x) }

// Duals returns a multiplier y for each row. The bound that they give is the least
// of (cost − Σ y·row)·x over the box, plus the least of each y·value over the row's
// bounds. After Infeasible they are a ray: that bound is positive with no cost.
func (s *Simplex) Duals() []float64 { return s.dual }

// Steps returns the number of pivots in the last solve.
func (s *Simplex) Steps() int { return s.steps }

// A matrix is stored by rows, and can grow.
type matrix struct {
	data         []float64
	rows, stride int
}

func (m *matrix) row(i, width int) []float64 { return m.data[i*m.stride : i*m.stride+width] }

func (m *matrix) reserve(rows, width int) {
	if rows <= m.rows && width <= m.stride {
		return
	}
	old := *m
	if rows > m.rows {
		m.rows = max(rows, m.rows*3/2)
	}
	if width > m.stride {
		m.stride = network.Pad(max(width, m.stride*3/2))
	}
	m.data = make([]float64, m.rows*m.stride)
	for i := range old.rows {
		copy(m.row(i, old.stride), old.row(i, old.stride))
	}
}

// extend appends zeros to v until it has the given length.
func extend(v []float64, length int) []float64 {
	for len(v) < length {
		v = append(v, 0)
	}
	return v
}
