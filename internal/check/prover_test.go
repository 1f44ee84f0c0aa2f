package check

import (
	"bytes"
	"math"
	"slices"
	"testing"

	"holdfast/internal/graph"
	"holdfast/internal/network"
	"holdfast/internal/proof"
	"holdfast/internal/query"
)

// A prover is a naive engine on the lowered network. It splits inputs, and uses
// every kind of step on the way, whether or not that helps.
type prover struct {
	net    *network.Net
	rows   []provedRow
	region *query.Region
	logs   [2]*proof.Log
	frame  proof.ID
	// neurons lists the frame's values.
	neurons []int32
	// cheat, if set, is asked before each step of a kind whether to spoil it.
	cheat func(proof.Kind) bool
	boxes int
}

type provedRow struct {
	layer *network.Layer
	block *network.Block
	r     int
}

// bounds holds an interval for each input and each neuron's argument.
type bounds struct{ lo, hi []float64 }

func (b bounds) clone() bounds { return bounds{slices.Clone(b.lo), slices.Clone(b.hi)} }

// margin is the room that the prover leaves for float64 rounding.
const margin = 1e-9

// writeProof returns the file that write fills, for a query on a graph.
func writeProof(t testing.TB, g *graph.Graph, q *query.Query, narrow bool, write func(*prover)) []byte {
	t.Helper()
	net, err := g.Lower(graph.LowerOptions{Float32: narrow})
	if err != nil {
		t.Fatal(err)
	}
	p, head := &prover{net: net, rows: make([]provedRow, net.Inputs)}, proof.Head{Query: q}
	for i := range net.Layers {
		l := &net.Layers[i]
		for b := range l.Blocks {
			for r := range l.Blocks[b].Rows {
				p.rows = append(p.rows, provedRow{l, &l.Blocks[b], r})
			}
		}
		if l.Kind == network.ReLU {
			head.Neurons = append(head.Neurons, proof.Layer{First: l.First, Node: l.Origin.Node, Piece: l.Origin.Piece, Elements: l.Origin.Elements})
			p.neurons = append(p.neurons, run(int32(l.First), l.Size)...)
		}
	}
	var file bytes.Buffer
	w := proof.NewWriter(&file, head)
	p.logs = [2]*proof.Log{w.Log(0), w.Log(1)}
	p.frame = p.logs[1].Frame(p.neurons)
	write(p)
	if err := w.Close(proof.End{Outcome: proof.Unsat}); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func (p *prover) log() *proof.Log { return p.logs[p.boxes%2] }

func (p *prover) cheats(kind proof.Kind) bool { return p.cheat != nil && p.cheat(kind) }

// prove reports whether it has refuted all of q.
func (p *prover) prove(q *query.Query) bool {
	for i := range q.Regions {
		p.region = &q.Regions[i]
		b := bounds{slices.Repeat([]float64{-inf}, len(p.rows)), slices.Repeat([]float64{inf}, len(p.rows))}
		for v := range p.net.Inputs {
			b.lo[v], b.hi[v] = p.region.Lo[v].Down, p.region.Hi[v].Up
		}
		root := p.tighten(p.log().Root(i), b)
		for c, clause := range p.region.Clauses {
			if !p.cases(root, b, c, clause) {
				return false
			}
		}
	}
	return true
}

func (p *prover) cases(at proof.ID, b bounds, index int, clause query.Clause) bool {
	if len(clause.Choices) == 0 {
		return p.search(at, b.clone(), index, clause.Rows, 0)
	}
	last := len(clause.Choices) - 1
	for i, one := range clause.Choices[last] {
		next := query.Clause{Rows: slices.Concat(clause.Rows, one.Rows), Choices: slices.Concat(clause.Choices[:last], one.Choices)}
		if !p.cheats(proof.Case) && !p.cases(p.log().Case(at, index, last, i), b, index, next) {
			return false
		}
	}
	return true
}

func (p *prover) search(at proof.ID, b bounds, clause int, rows []int32, depth int) bool {
	if p.boxes++; p.boxes > 3000 || depth > 40 {
		return false
	}
	for r, index := range rows {
		row := &p.region.Rows[index]
		a := make([]float64, len(p.rows))
		for _, t := range row.Terms {
			if int(t.Var) >= p.net.Inputs {
				t.Var = p.net.Outputs[int(t.Var)-p.net.Inputs]
			}
			a[t.Var] += t.Coef.Mid()
		}
		least, lambda := p.crown(b, a, -1, 0)
		least += row.Const.Mid()
		d := proof.Dual{Mu: proof.Vector{F32: append(make([]float32, r), 1)}, Frame: p.frame, Lambda: proof.Vector{F64: lambda}}
		if least > 0 || p.cheats(proof.Split) {
			if !p.cheats(proof.Leaf) {
				p.log().Leaf(at, clause, d)
			}
			return true
		}
		at = p.shrink(at, b, clause, a, least, d)
	}
	widest := 0
	for v := range p.net.Inputs {
		if b.hi[v]-b.lo[v] > b.hi[widest]-b.lo[widest] {
			widest = v
		}
	}
	point := (b.lo[widest] + b.hi[widest]) / 2
	for _, above := range []bool{true, false} {
		part := b.clone()
		if above {
			part.lo[widest] = point
		} else {
			part.hi[widest] = point
		}
		if !p.search(p.tighten(p.log().Split(at, int32(widest), point, above), part), part, clause, rows, depth+1) {
			return false
		}
	}
	return true
}

// shrink cuts the box by a bound that is least at its minimum and has slopes g.
func (p *prover) shrink(at proof.ID, b bounds, clause int, g []float64, least float64, d proof.Dual) proof.ID {
	n := p.net.Inputs
	for v := range n {
		room := (margin - least) / math.Abs(g[v])
		if room < b.hi[v]-b.lo[v] && p.cheats(proof.Shrink) {
			room *= 0.9
		}
		if g[v] > 0 {
			b.hi[v] = min(b.hi[v], b.lo[v]+room)
		} else {
			b.lo[v] = max(b.lo[v], b.hi[v]-room)
		}
	}
	return p.log().Shrink(at, clause, b.lo[:n], b.hi[:n], d)
}

// tighten claims CROWN's bounds for the neurons that are open.
func (p *prover) tighten(at proof.ID, b bounds) proof.ID {
	var claims []proof.Claim
	for _, v := range p.neurons {
		if b.lo[v] >= 0 || b.hi[v] <= 0 {
			continue
		}
		lo, _ := p.crown(b, make([]float64, len(p.rows)), v, 1)
		hi, _ := p.crown(b, make([]float64, len(p.rows)), v, -1)
		c := proof.Claim{Value: v, Lo: math.Nextafter32(float32(lo), -1e38), Hi: math.Nextafter32(float32(-hi), 1e38), LoHint: proof.Crown}
		b.lo[v], b.hi[v] = max(b.lo[v], float64(c.Lo)), min(b.hi[v], float64(c.Hi))
		if c.Settled = b.lo[v] >= 0 || b.hi[v] <= 0; p.cheats(proof.Bounds) {
			c.Hi = c.Lo
		}
		claims = append(claims, c)
	}
	return p.log().Bounds(at, claims)
}

// crown bounds Σ a·value + sign·(the argument of neuron target) from below. It
// leaves the inputs' coefficients in a.
func (p *prover) crown(b bounds, a []float64, target int32, sign float64) (least float64, lambdas []float64) {
	mags := p.magnitudes(b)
	for v := len(p.rows) - 1; v >= p.net.Inputs; v-- {
		lambda := a[v]
		if p.rows[v].layer.Kind == network.ReLU {
			switch l, u := b.lo[v], b.hi[v]; {
			case a[v] == 0 || l >= 0:
			case a[v] < 0 && u > 0:
				lambda *= u / (u - l)
				least -= lambda * l
			case u <= -l:
				lambda = 0
			}
			lambdas = append(lambdas, lambda)
		}
		if int32(v) == target {
			lambda += sign
		}
		if row := p.rows[v]; lambda != 0 {
			least += lambda*row.block.Bias[row.r] - math.Abs(lambda)*row.doubt(mags)
			for k, col := range row.block.Cols {
				a[col] += lambda * row.weight(k)
			}
		}
	}
	for v := range p.net.Inputs {
		least += min(a[v]*b.lo[v], a[v]*b.hi[v])
	}
	slices.Reverse(lambdas)
	return least - margin, lambdas
}

func (r provedRow) weight(k int) float64 { return r.block.Weights[k*r.block.Stride()+r.r] }

func (r provedRow) size(mags []float64) (size, largest float64) {
	size = math.Abs(r.block.Bias[r.r])
	for k, col := range r.block.Cols {
		size, largest = size+math.Abs(r.weight(k))*mags[col], max(largest, mags[col])
	}
	return size, largest
}

// doubt is how far the lowering says that the row may be off.
func (r provedRow) doubt(mags []float64) float64 {
	size, largest := r.size(mags)
	doubt := r.layer.Noise*size + r.layer.Floor
	if r.block.Err != nil {
		doubt += r.block.Err[r.r]
	}
	if r.block.Drift != nil {
		doubt += r.block.Drift[r.r] * largest
	}
	return doubt
}

func (p *prover) magnitudes(b bounds) []float64 {
	mags := make([]float64, len(p.rows))
	for v, row := range p.rows {
		switch {
		case row.layer == nil:
			mags[v] = max(-b.lo[v], b.hi[v])
		case row.layer.Kind == network.ReLU:
			mags[v] = min(max(b.hi[v], 0), huge)
		default:
			size, _ := row.size(mags)
			mags[v] = size + row.doubt(mags)
		}
	}
	return mags
}
