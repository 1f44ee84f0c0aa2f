package lp

import (
	"math"
	"slices"

	"holdfast/internal/network"
	"holdfast/internal/query"
)

// spread is the most by which a unit may be smaller than the terms that it is
// compared with. Beyond it, the tolerances would measure only their rounding.
const spread = 1 << 14

// A Solution is what a Relaxation proposes. Its slices are indexed by value, unless
// they say otherwise, and are overwritten by the next solve.
//
// Take the coefficients a and the constant of Σ Mu·row + Σ Lambda·row + Σ
// Multiplier·cut. The bound that they prove is the constant, plus the least of a·x
// over the box, plus for each neuron the least of a·f(z) − Lambda·z over its range.
// That is Bound, up to rounding, or better; after Infeasible, Mu is zero and it is
// positive.
type Solution struct {
	Status Status
	// Bound is the least t, or a lower bound on it if the solve ended early. It is
	// +Inf after Infeasible, and −Inf if nothing is known.
	Bound float64
	// Values holds the inputs and each neuron's h, and Args the inputs and each
	// neuron's z. Of the last layer, only the clause's rows are filled in.
	Values, Args []float64
	// Mu holds a weight for each row of the clause, in its order. They sum to one.
	Mu []float64
	// Lambda is zero for the inputs and the last layer.
	Lambda []float64
	// Cuts holds the cuts whose multipliers are positive.
	Cuts []UsedCut
	// Steps counts the pivots.
	Steps int
}

// A neuron is a value before the last layer. Its rows in the Simplex bound
// h − slope·z for a few slopes, and its column's bounds do so for the slope zero.
type neuron struct {
	layer *network.Layer
	row   netRow
	first int     // its first row in the Simplex
	unit  float64 // the size of z
	// lo and hi are the bounds for which the rows were last set.
	lo, hi float64
}

// A Relaxation finds the least t for which each row of a clause is at most t,
// when each ReLU may lie anywhere in its triangle and each curve between its
// lines. It serves one goroutine, and allocates only when it grows or finds a cut.
type Relaxation struct {
	net *network.Net
	lp  *Simplex
	// t is the last column. Column v < t is value v, divided by units[v].
	t       int
	units   []float64
	neurons []neuron // neuron i is value net.Inputs+i, and form i
	last    []netRow
	// least and most bound each value at the root.
	least, most []float64
	noChords    bool

	clause []int32
	goals  []slot  // the first len(clause) hold the clause's rows
	floor  float64 // no row of the clause is ever below it
	dense  []float64
	pool   pool
	out    Solution
}

// A slot is a row of the Simplex with a form of its own, which is divided by unit.
type slot struct {
	row  int
	form int32
	unit float64
}

// NewRelaxation prepares the relaxation of net, which has no Product layer and whose
// last layer is Linear. Here and in Solve, lo and hi are indexed by value and bound
// each input and each neuron's argument; entries for the last layer are not read.
// These are the root's bounds, which must hold those of every node.
func NewRelaxation(net *network.Net, lo, hi []float64) *Relaxation {
	last := &net.Layers[len(net.Layers)-1]
	r := &Relaxation{net: net, t: last.First, lp: NewSimplex(last.First + 1), last: netRows(last)}
	r.units, r.dense = make([]float64, r.t+1), make([]float64, r.t+1)
	r.least, r.most = valueBounds(net, lo, hi)
	for v := range r.t {
		r.units[v] = unit(r.least[v], r.most[v])
	}
	r.lp.SetCost(r.t, 1)
	r.lp.Grow(r.t - net.Inputs + min(last.Size, network.RowAlign))
	for l := range net.Layers[:len(net.Layers)-1] {
		layer := &net.Layers[l]
		for i, row := range netRows(layer) {
			r.addNeuron(layer, row, unit(lo[layer.First+i], hi[layer.First+i]))
		}
	}
	values := net.Values()
	r.out = Solution{Values: make([]float64, values), Args: make([]float64, values), Lambda: make([]float64, values)}
	return r
}

// Bytes estimates the most memory that a Relaxation of net holds, without cuts.
func Bytes(net *network.Net) int64 {
	cols, forms := int64(net.Values()), int64(net.Values()-net.Inputs)
	basis := min(cols, 2*forms)
	return 8 * (2*cols*forms + basis*basis + 64*cols)
}

// WithoutChords leaves out the upper side of each triangle, as Reluplex does. Call
// it before the first solve.
func (r *Relaxation) WithoutChords() *Relaxation {
	r.noChords = true
	return r
}

// WithCuts makes each solve add up to that many rounds of ideal cuts. Cuts hold
// at every node, and stay until newer ones need their room.
func (r *Relaxation) WithCuts(rounds int) *Relaxation {
	r.pool.rounds = rounds
	return r
}

// WithBall keeps the inputs near b, by tangent cuts. The ball is over the network's
// own inputs, and may be nil.
func (r *Relaxation) WithBall(b *query.Ball) *Relaxation {
	r.pool.ball = b
	return r
}

// Save copies the basis of the last solve into b.
func (r *Relaxation) Save(b *Basis) { r.lp.Save(b) }

// Restore makes the next solve start from b, which may come from another Relaxation
// of the same network. Near the last node, the last basis is often as good.
func (r *Relaxation) Restore(b *Basis) { r.lp.Restore(b) }

func (r *Relaxation) addNeuron(layer *network.Layer, row netRow, size float64) {
	v := int32(r.net.Inputs + len(r.neurons))
	size = max(size, unit(row.bias(), row.reach(r.units))/spread)
	rows := 1
	switch layer.Kind {
	case network.Linear:
		r.units[v] = size
	case network.ReLU:
		rows, r.units[v] = 2, size
	case network.Smooth:
		rows = 1 + 2*fanLines
	}
	form := r.lp.AddForm(r.scaled(row, size))
	r.neurons = append(r.neurons, neuron{layer, row, len(r.lp.rows), size, math.NaN(), math.NaN()})
	for range rows {
		r.lp.AddRow(Row{Form: form, Col: v, Scale: -1, Weight: 1})
	}
}

// scaled returns a row's coefficients on the columns, divided by size.
func (r *Relaxation) scaled(row netRow, size float64) []float64 {
	clear(r.dense)
	for k, v := range row.block.Cols {
		r.dense[v] = row.weight(k) * r.units[v] / size
	}
	return r.dense
}

// Solve bounds one node. The clause lists rows of the last layer, counted from its
// first. A split is a bound of zero. Bounds that cross or are infinite give Failed.
func (r *Relaxation) Solve(lo, hi []float64, clause []int32, l Limits) *Solution {
	r.setClause(clause, l.Cutoff)
	for v := range r.net.Inputs {
		r.lp.BoundCol(v, lo[v]/r.units[v], hi[v]/r.units[v])
	}
	for i := range r.neurons {
		if n, v := &r.neurons[i], r.net.Inputs+i; n.lo != lo[v] || n.hi != hi[v] {
			n.lo, n.hi = lo[v], hi[v]
			r.relax(n, v)
		}
	}
	l.Cutoff /= r.units[r.t]
	r.out.Steps = 0
	for round := 0; ; round++ {
		r.out.Status = r.lp.Solve(l)
		r.out.Steps += r.lp.steps
		r.readPoint()
		r.readMultipliers()
		if r.out.Status != Optimal || l.Steps > 0 && r.out.Steps >= l.Steps || !r.separate(round) {
			return &r.out
		}
	}
}

// setClause poses the rows row − t ≤ 0, and gives t bounds that never bind.
func (r *Relaxation) setClause(clause []int32, cutoff float64) {
	if r.units[r.t] == 0 || !slices.Equal(clause, r.clause) {
		r.loadClause(clause)
	}
	size := r.units[r.t]
	if len(clause) == 0 {
		r.lp.BoundCol(r.t, 0, 0)
		return
	}
	r.lp.BoundCol(r.t, min(r.floor, max(cutoff, -math.MaxFloat32))/size-1, r.lp.vars[r.t].hi)
}

func (r *Relaxation) loadClause(clause []int32) {
	r.clause, r.out.Mu = append(r.clause[:0], clause...), extend(r.out.Mu[:0], len(clause))
	for len(r.goals) < len(clause) {
		r.goals = append(r.goals, r.newSlot())
	}
	for _, g := range r.goals {
		r.lp.FreeRow(g.row)
	}
	smallest, largest, ceiling := math.Inf(1), 0.0, 0.0
	r.floor = math.Inf(-1)
	for k, i := range clause {
		bias, reach := r.last[i].bias(), r.last[i].reach(r.units)
		r.goals[k].unit = unit(bias/spread, reach)
		smallest, largest = min(smallest, r.goals[k].unit), max(largest, r.goals[k].unit)
		r.floor, ceiling = max(r.floor, bias-reach), max(ceiling, bias+reach)
	}
	// The smallest row sets the unit of t, so that no row loses precision.
	size := 1.0
	if len(clause) > 0 {
		size = max(smallest, largest/spread)
	}
	r.units[r.t] = size
	for k, i := range clause {
		g := &r.goals[k]
		g.unit = max(g.unit, size)
		r.lp.SetForm(g.form, r.scaled(r.last[i], g.unit))
		r.lp.SetRow(g.row, Row{Form: g.form, Scale: 1, Col: int32(r.t), Weight: -size / g.unit})
		r.lp.BoundRow(g.row, math.Inf(-1), -r.last[i].bias()/g.unit)
	}
	r.lp.BoundCol(r.t, 0, ceiling/size+1)
}

func (r *Relaxation) newSlot() slot {
	clear(r.dense)
	form := r.lp.AddForm(r.dense)
	return slot{row: r.lp.AddRow(Row{Form: form, Scale: 1}), form: form}
}

func (r *Relaxation) readPoint() {
	out := &r.out
	for v := range r.t {
		out.Values[v] = r.lp.x[v] * r.units[v]
	}
	copy(out.Args, out.Values[:r.net.Inputs])
	for i := range r.neurons {
		n := &r.neurons[i]
		out.Args[r.net.Inputs+i] = r.lp.f[i]*n.unit + n.row.bias()
	}
	for k, i := range r.clause {
		value := r.lp.f[r.goals[k].form]*r.goals[k].unit + r.last[i].bias()
		out.Values[r.t+int(i)], out.Args[r.t+int(i)] = value, value
	}
}

// readMultipliers scales the duals so that Mu sums to one. Until t is basic, the
// duals also lean on its bounds; since those never bind, leaving that part out
// loses nothing.
func (r *Relaxation) readMultipliers() {
	out, duals := &r.out, r.lp.dual
	sum := 0.0
	for k := range r.clause {
		out.Mu[k] = math.Abs(duals[r.goals[k].row]) / r.goals[k].unit
		sum += out.Mu[k]
	}
	if out.Status == CutOff && sum == 0 && len(r.clause) > 0 {
		out.Status = Infeasible
	}
	scale := 1.0
	switch {
	case out.Status == Infeasible:
		out.Bound = math.Inf(1)
		clear(out.Mu)
	case sum == 0:
		out.Bound = math.Inf(-1)
	default:
		out.Bound, scale = r.lp.Objective()*r.units[r.t], 1/sum
	}
	for k := range out.Mu {
		out.Mu[k] *= scale
	}
	clear(out.Lambda)
	for i, y := range duals {
		if row := &r.lp.rows[i]; y != 0 && int(row.Form) < len(r.neurons) {
			out.Lambda[r.net.Inputs+int(row.Form)] -= scale * y * row.Scale / r.neurons[row.Form].unit
		}
	}
	r.readCuts(scale)
}
