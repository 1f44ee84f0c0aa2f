package check

import (
	"context"
	"math"
	"math/big"
	"slices"
	"sync"

	"holdfast/internal/curve"
	"holdfast/internal/graph"
)

// constants are real numbers, each within rad of mid. One that is undefined or
// overflows has an infinite rad.
type constants struct {
	// rad is nil if all are exact.
	mid, rad []float64
	// rational, if set, returns a number whose rad is not zero, or nil if it is
	// not known exactly.
	rational func(i int) *big.Rat
}

func uniform(x float64, n int) constants { return constants{mid: slices.Repeat([]float64{x}, n)} }

// exact returns number i, or nil if it is not known exactly.
func (c *constants) exact(i int) *big.Rat {
	switch {
	case c.radius(i) == 0:
		return rat(c.mid[i])
	case c.rational == nil:
		return nil
	}
	return c.rational(i)
}

func (c *constants) radius(i int) float64 {
	if c.rad == nil {
		return 0
	}
	return c.rad[i]
}

// allOf reports whether each number is exactly x or −x.
func (c *constants) allOf(x float64) bool {
	return !slices.ContainsFunc(c.mid, func(m float64) bool { return math.Abs(m) != x }) &&
		!slices.ContainsFunc(c.rad, func(r float64) bool { return r != 0 })
}

// pick returns n numbers, each from the place that from names.
func pick(n int, from func(i int) (*constants, int)) constants {
	out := constants{mid: make([]float64, n), rational: func(i int) *big.Rat {
		c, at := from(i)
		return c.exact(at)
	}}
	for i := range n {
		c, at := from(i)
		if out.mid[i] = c.mid[at]; c.radius(at) != 0 {
			if out.rad == nil {
				out.rad = make([]float64, n)
			}
			out.rad[i] = c.rad[at]
		}
	}
	return out
}

func (c constants) negated() constants {
	out := constants{mid: make([]float64, len(c.mid)), rad: c.rad, rational: func(i int) *big.Rat {
		if r := c.exact(i); r != nil {
			return new(big.Rat).Neg(r)
		}
		return nil
	}}
	for i, m := range c.mid {
		out.mid[i] = -m
	}
	return out
}

// widened returns numbers that may each be further off by noise·|size| + floor.
func (c constants) widened(noise, floor float64, size *constants) constants {
	out := constants{mid: c.mid, rad: make([]float64, len(c.mid))}
	for i := range out.rad {
		largest := math.Abs(size.mid[i]) + size.radius(i)
		if out.rad[i] = (c.radius(i)+noise*largest+floor)*(1+8*unit) + tiny; !(largest <= math.MaxFloat32) {
			out.rad[i] = inf
		}
	}
	return out
}

// A folder works out the nodes that do not depend on the inputs. It hands the
// arithmetic to the graph's plain evaluator, one node at a time.
type folder struct {
	ctx   context.Context
	nodes []graph.Node
	// narrow says that the network runs in float32, and so rounds these nodes too.
	narrow bool
	known  []*constants
}

func (f *folder) constant(node int) *constants {
	if f.known[node] == nil {
		n := &f.nodes[node]
		args := make([]*constants, len(n.Args))
		for i, a := range n.Args {
			args[i] = f.constant(a)
		}
		f.known[node] = new(f.fold(n, args))
	}
	return f.known[node]
}

func (f *folder) fold(n *graph.Node, args []*constants) constants {
	switch {
	case n.Op == graph.Const:
		return f.stored(n.Data.Values())
	case n.Op == graph.Gather && len(args) == 1:
		zero := uniform(0, 1)
		return pick(n.Size, func(i int) (*constants, int) {
			if n.Index[i] < 0 {
				return &zero, 0
			}
			return args[0], int(n.Index[i])
		})
	}
	c := f.evaluate(n, args...)
	if !f.narrow {
		return c
	}
	roundings, size := 1, &c
	switch n.Op {
	case graph.Add, graph.Sub, graph.Mul:
	case graph.Div:
		roundings = 2
	case graph.MatMul, graph.Sum:
		roundings = n.Dims.Inner
		for i := 1; i < len(n.Starts); i++ {
			roundings = max(roundings, int(n.Starts[i]-n.Starts[i-1]))
		}
		for i, a := range args {
			args[i] = &constants{mid: slices.Clone(a.mid), rad: a.rad}
			for k, m := range a.mid {
				args[i].mid[k] = math.Abs(m)
			}
		}
		size = new(f.evaluate(n, args...))
	case graph.Smooth:
		roundings = curveRoundings
	default:
		return c
	}
	noise, floor := noise32(roundings)
	if n.Op == graph.Smooth && n.Curve.Kind != curve.Power {
		floor += curveRoundings * unit32 * max(1, math.Abs(n.Curve.Param))
	}
	return c.widened(noise, floor, size)
}

// stored returns stored numbers, of which float32 rounds those that it cannot hold.
func (f *folder) stored(values []float64) constants {
	c := constants{mid: values}
	for i := 0; f.narrow && i < len(values); i++ {
		if off := math.Abs(float64(float32(values[i])) - values[i]); off != 0 {
			if c.rad == nil {
				c.rad = make([]float64, len(values))
			}
			c.rad[i] = off
		}
	}
	return c
}

// evaluate applies a node's operation to constants, over the reals.
func (f *folder) evaluate(n *graph.Node, args ...*constants) constants {
	args = slices.Clone(args)
	g, node := &graph.Graph{Outputs: []graph.Port{{Shape: []int{n.Size}, Node: len(args)}}}, *n
	node.Args = nil
	var in []graph.Interval
	for k, a := range args {
		g.Nodes, node.Args = append(g.Nodes, graph.Node{Op: graph.Input, Offset: len(in), Size: len(a.mid)}), append(node.Args, k)
		for i, m := range a.mid {
			if r := a.radius(i); r != 0 {
				in = append(in, graph.Interval{Lo: down(m - r), Hi: up(m + r)})
			} else {
				in = append(in, graph.Interval{Lo: m, Hi: m})
			}
		}
	}
	g.Nodes = append(g.Nodes, node)
	exact := sync.OnceValue(func() []*big.Rat {
		var in []*big.Rat
		for _, a := range args {
			for i := range a.mid {
				in = append(in, a.exact(i))
			}
		}
		out, _ := g.Exact(f.ctx, in) // what is not known comes back as nil
		return append(out, make([]*big.Rat, n.Size-len(out))...)
	})
	out := constants{make([]float64, n.Size), make([]float64, n.Size), func(i int) *big.Rat { return exact()[i] }}
	for i, r := range g.Enclose(in) {
		switch mid := r.Lo/2 + r.Hi/2; {
		case math.IsNaN(mid - mid):
			out.rad[i] = inf
		case r.Lo == r.Hi:
			out.mid[i] = r.Lo
		default:
			out.mid[i], out.rad[i] = mid, up(max(r.Hi-mid, mid-r.Lo))
		}
	}
	return out
}
