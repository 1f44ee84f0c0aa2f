// Package milp writes a query as a mixed-integer linear programme, for outside
// solvers. Its objective is the margin by which inputs miss the violation: the least,
// over the clauses, of a clause's greatest row. A positive optimum means unsat.
package milp

import (
	"errors"
	"fmt"
	"math"

	"holdfast/internal/format/mps"
	"holdfast/internal/network"
	"holdfast/internal/query"
	"holdfast/internal/reduce"
)

// Why a query may have no linear programme.
var (
	ErrCurved    = errors.New("the network is not piecewise linear, so it has no MILP")
	ErrBall      = errors.New("only regions that are boxes can be exported")
	ErrUnbounded = errors.New("a neuron's bounds overflow, so it has no big-M")
)

// margin is the objective's column.
const margin = 0

// An Encoder builds the programme of a query, one region at a time. Each region has
// its own copy of the network. Disjunctions are indicator constraints, which
// mps.Model.BigM can rewrite.
type Encoder struct {
	// InputName names the column of an input. By default input 3 is X_3.
	InputName func(input int) string

	model mps.Model
	// regions holds the condition under which each region counts; nil is always.
	regions []*mps.Condition
	added   int
	floor   float64 // the least margin that the bounds allow

	// These belong to the region that is being added.
	net     *reduce.Net
	prefix  string
	columns []int32 // of each value
}

// NewEncoder starts the programme of a query with that many regions.
func NewEncoder(regions int) *Encoder {
	e := &Encoder{floor: math.Inf(1), InputName: func(input int) string { return fmt.Sprint("X_", input) }}
	e.model = mps.Model{
		Name: "holdfast", Objective: "objective",
		Comments: []string{"No input violates the property if the least margin is positive."},
		Columns:  []mps.Column{{Name: "margin", Hi: math.Inf(1), Cost: 1}},
	}
	if e.regions = e.oneOf("region", regions, nil); regions == 0 {
		e.floor = e.constant("region", 1, nil)
	}
	return e
}

// Model returns the programme, once every region has been added.
func (e *Encoder) Model() *mps.Model {
	e.model.Columns[margin].Lo = e.floor
	return &e.model
}

// Add adds the next region, given the network reduced over the whole of it.
func (e *Encoder) Add(n *reduce.Net) error {
	when := e.regions[e.added]
	if len(e.regions) > 1 {
		e.prefix = fmt.Sprintf("r%d_", e.added)
	}
	e.added++
	switch {
	case n.Region.Ball != nil:
		return ErrBall
	case n.Empty:
		e.floor = min(e.floor, e.constant("clause", 1, when))
		return nil
	}
	e.net, e.columns = n, e.columns[:0]
	first := int32(len(e.model.Columns))
	for i := range n.Region.Lo {
		e.column(e.InputName(i), nearest(n.Region.Lo[i]), nearest(n.Region.Hi[i]))
	}
	for _, input := range n.Free {
		e.columns = append(e.columns, first+input)
	}
	for l := range n.Layers {
		if err := e.layer(&n.Layers[l]); err != nil {
			return err
		}
	}
	e.floor = min(e.floor, e.anyOf("clause", n.Region.Clauses, when))
	return nil
}

func nearest(n query.Number) float64 {
	x, _ := n.Rat().Float64()
	return x
}

func (e *Encoder) column(name string, lo, hi float64) int32 {
	e.model.Columns = append(e.model.Columns, mps.Column{Name: e.prefix + name, Lo: lo, Hi: hi})
	return int32(len(e.model.Columns) - 1)
}

func (e *Encoder) binary(name string) int32 {
	column := e.column(name, 0, 1)
	e.model.Columns[column].Integer = true
	return column
}

func (e *Encoder) row(name string, lo, hi float64, when *mps.Condition, terms ...mps.Term) {
	e.model.Rows = append(e.model.Rows, mps.Row{Name: e.prefix + name, Lo: lo, Hi: hi, Terms: terms, If: when})
}

func term(coef float64, column int32) mps.Term { return mps.Term{Column: column, Coef: coef} }

func (e *Encoder) layer(layer *network.Layer) error {
	if layer.Kind != network.Linear && layer.Kind != network.ReLU && layer.Size > 0 {
		return ErrCurved
	}
	for b := range layer.Blocks {
		for r := range layer.Blocks[b].Rows {
			v := len(e.columns) - e.net.Inputs
			lo, hi := float64(e.net.Lo[v]), float64(e.net.Hi[v])
			if !(hi-lo < math.Inf(1)) {
				return ErrUnbounded
			}
			name := fmt.Sprint("z", v)
			if layer == e.net.Last() {
				name = fmt.Sprint("atom", v-e.net.Hidden())
			}
			value := e.define(name, lo, hi, &layer.Blocks[b], r)
			if layer.Kind == network.ReLU && lo < 0 {
				value = e.relu(v, value, lo, hi)
			}
			e.columns = append(e.columns, value)
		}
	}
	return nil
}

// define returns a column that equals a row. The reduced network's inputs are offsets
// from the centre, and the programme's are the inputs themselves.
func (e *Encoder) define(name string, lo, hi float64, b *network.Block, r int) int32 {
	column, bias := e.column(name, lo, hi), b.Bias[r]
	terms := []mps.Term{term(1, column)}
	for k, v := range b.Cols {
		if w := b.Weights[k*b.Stride()+r]; w != 0 {
			terms = append(terms, term(-w, e.columns[v]))
			if int(v) < e.net.Inputs {
				bias -= w * e.net.Center[v]
			}
		}
	}
	e.row("def_"+name, bias, bias, nil, terms...)
	return column
}

// relu returns the column h = max(z, 0): h ≥ 0, h ≥ z, h ≤ hi·on and h ≤ z − lo·(1 − on).
func (e *Encoder) relu(v int, z int32, lo, hi float64) int32 {
	h := e.column(fmt.Sprint("h", v), 0, max(hi, 0))
	if hi > 0 {
		on := e.binary(fmt.Sprint("on", v))
		e.row(fmt.Sprint("above", v), 0, math.Inf(1), nil, term(1, h), term(-1, z))
		e.row(fmt.Sprint("if_off", v), math.Inf(-1), 0, nil, term(1, h), term(-hi, on))
		e.row(fmt.Sprint("if_on", v), math.Inf(-1), -lo, nil, term(1, h), term(-1, z), term(-lo, on))
	}
	return h
}

// oneOf returns conditions of which one holds where when does, and none elsewhere.
func (e *Encoder) oneOf(name string, count int, when *mps.Condition) (conditions []*mps.Condition) {
	if count <= 1 {
		return []*mps.Condition{when}[:count]
	}
	var terms []mps.Term
	for k := range count {
		pick := e.binary(fmt.Sprint(name, k))
		conditions, terms = append(conditions, &mps.Condition{Column: pick, On: true}), append(terms, term(1, pick))
	}
	if when == nil {
		e.row("one_"+name, 1, 1, nil, terms...)
	} else {
		e.row("one_"+name, 0, 0, nil, append(terms, term(-1, when.Column))...)
	}
	return conditions
}

// anyOf holds the margin above that of one of the clauses, and returns a floor on it.
func (e *Encoder) anyOf(name string, clauses []query.Clause, when *mps.Condition) float64 {
	if len(clauses) == 0 {
		return e.constant(name, 1, when)
	}
	floor := math.Inf(1)
	for k, condition := range e.oneOf(name, len(clauses), when) {
		floor = min(floor, e.allOf(fmt.Sprint(name, k), clauses[k], condition))
	}
	return floor
}

// allOf holds the margin above each of a clause's rows and choices, and returns a
// floor on it.
func (e *Encoder) allOf(name string, c query.Clause, when *mps.Condition) float64 {
	if len(c.Rows)+len(c.Choices) == 0 {
		return e.constant(name, -1, when)
	}
	floor := math.Inf(-1)
	for k, i := range c.Rows {
		atom := e.columns[e.net.Last().First+int(i)]
		e.row(fmt.Sprintf("%s_row%d", name, k), math.Inf(-1), 0, when, term(1, atom), term(-1, margin))
		floor = max(floor, e.model.Columns[atom].Lo)
	}
	for _, choice := range c.Choices {
		// A running number keeps names short however deep the choices nest.
		floor = max(floor, e.anyOf(fmt.Sprintf("choice%d_", len(e.model.Rows)), choice, when))
	}
	return floor
}

// constant gives the margin −1 to what always holds, and 1 to what never does.
func (e *Encoder) constant(name string, value float64, when *mps.Condition) float64 {
	e.row(name+"_constant", value, math.Inf(1), when, term(1, margin))
	return value
}
