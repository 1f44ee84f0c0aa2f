package graph

import (
	"math"

	"holdfast/internal/curve"
)

// constant folds a node that does not depend on the inputs. In float32 arithmetic
// the radii also cover the rounding of the network's own computation.
func (l *lowering) constant(n *Node) tensor {
	if n.Op == Gather {
		return l.gather(n)
	}
	l.spend(2 * n.Size)
	out := make([]ball, n.Size)
	for i := range out {
		if out[i] = l.constantElement(n, i); !finite(out[i].largest()) {
			fail("a constant overflows or is undefined")
		}
	}
	return tensor{table: &table{size: n.Size, shift: out}}
}

func (l *lowering) constantElement(n *Node, i int) ball {
	arg := func(a, i int) ball { return l.tensor(n.Args[a]).element(i).shift }
	switch n.Op {
	case Const:
		x := n.Data.At(i)
		if l.Float32 && x != Float32.Round(x) {
			return l.rounded(ball{mid: x}, l.afterSum(1), math.Abs(x))
		}
		return ball{mid: x}
	case Cast:
		if n.stored {
			return arg(0, i)
		}
		return l.roundedOnce(arg(0, i))
	case Add:
		return l.roundedOnce(arg(0, i).add(arg(1, i)))
	case Sub:
		return l.roundedOnce(arg(0, i).add(arg(1, i).neg()))
	case Mul:
		return l.roundedOnce(arg(0, i).mul(arg(1, i)))
	case Div:
		return l.roundedOnce(l.roundedOnce(arg(0, i).div(arg(1, i))))
	case MatMul:
		d, row := n.Dims, i/n.Dims.Cols
		return l.constantSum(d.Inner, func(k int) ball {
			return arg(0, row*d.Inner+k).mul(arg(1, d.Weight(row/d.Rows, k, i%d.Cols)))
		})
	case Sum:
		return l.constantSum(int(n.Starts[i+1]-n.Starts[i]), func(k int) ball { return arg(0, int(n.Starts[i])+k) })
	case Max:
		top := arg(0, int(n.Starts[i]))
		for j := n.Starts[i] + 1; j < n.Starts[i+1]; j++ {
			top = top.max(arg(0, int(j)))
		}
		return top
	case Relu:
		return arg(0, i).max(ball{})
	case Smooth:
		b := constantCurve(n.Curve, arg(0, i))
		return l.rounded(b, l.afterCurve(n.Curve), b.largest())
	default:
		fail("Softmax and ArgMax of a constant are not supported")
		return ball{}
	}
}

func (l *lowering) constantSum(n int, term func(k int) ball) ball {
	sum, size := ball{}, 0.0
	for k := range n {
		t := term(k)
		sum, size = sum.add(t), size+t.largest()
	}
	return l.rounded(sum, l.afterSum(n), size)
}

func constantCurve(c curve.Curve, z ball) ball {
	if root := (ball{mid: math.Sqrt(z.mid)}); c == (curve.Curve{Kind: curve.Power, Param: 0.5}) && z.rad == 0 && root.mul(root) == z {
		return root
	}
	lo, hi := z.mid, z.mid
	if z.rad != 0 {
		lo, hi = math.Nextafter(lo-z.rad, math.Inf(-1)), math.Nextafter(hi+z.rad, math.Inf(1))
	}
	lo, hi = c.Range(lo, hi)
	mid := lo/2 + hi/2
	return ball{mid, max(hi-mid, mid-lo) * inflate}
}

func (l *lowering) roundedOnce(b ball) ball { return l.rounded(b, l.afterSum(1), b.largest()) }

// rounded widens b by a rounding that is relative to size.
func (*lowering) rounded(b ball, r rounding, size float64) ball {
	if noise, floor := r.bounds(); noise != 0 {
		b.rad = (b.rad + noise*size + floor) * inflate
	}
	return b
}
