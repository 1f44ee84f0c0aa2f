package bind

import (
	"fmt"
	"slices"

	"holdfast/internal/graph"
	"holdfast/internal/query"
)

// maxClassRows caps the comparisons that spelling out ArgMax may add.
const maxClassRows = 1 << 21

type logits struct {
	formula *query.Formula
	heads   map[int32]*graph.Head
	// groups lists the variables of each Softmax.
	groups  map[int][]int32
	float32 bool
	rows    int
}

// Logits returns the formula that says of the logits what f says of the results
// of a final Softmax, LogSoftmax or ArgMax. The two agree exactly over the reals.
// The heads, and the number of outputs, are those that Graph.Logits gives.
func Logits(f *query.Formula, heads []graph.Head, outputs int, float32 bool) (*query.Formula, error) {
	if len(heads) == 0 {
		return f, nil
	}
	l := logits{formula: f, heads: map[int32]*graph.Head{}, groups: map[int][]int32{}, float32: float32}
	for i, h := range heads {
		v := int32(f.Inputs + h.Output)
		l.heads[v] = &heads[i]
		l.groups[h.Group] = append(l.groups[h.Group], v)
	}
	out := *f
	out.Outputs = outputs
	var err error
	out.All, err = f.Rewrite(l.replace)
	return &out, err
}

func (l *logits) add(into *query.All, r query.Row) {
	r.Terms = slices.Clone(r.Terms)
	into.Add(r, func(v int32) bool { return int(v) < l.formula.Inputs })
}

func (l *logits) replace(into *query.All, r query.Row) error {
	var first *graph.Head
	for i, t := range r.Terms {
		h := l.heads[t.Var]
		switch {
		case h == nil:
		case l.float32:
			return fmt.Errorf("%s comes from a final Softmax, LogSoftmax or ArgMax, where float32 can make classes tie; use --arithmetic real", l.name(h))
		case h.Op == graph.ArgMax:
			return l.byClass(into, r, i)
		case first == nil:
			first = h
		}
	}
	if first == nil || l.comparesClasses(r) {
		l.add(into, r)
		return nil
	}
	if len(r.Terms) == 1 && first.Op == graph.Softmax && l.outOfRange(into, r) {
		return nil
	}
	return fmt.Errorf("%s comes from a final Softmax or LogSoftmax, so it can only be compared with another class; "+
		"state other properties on the network without that last step", l.name(first))
}

func (l *logits) name(h *graph.Head) string { return l.formula.Name(l.formula.Inputs + h.Output) }

// comparesClasses reports whether the normaliser drops out of a row: it is
// p_i ≤ p_j for Softmax, or each LogSoftmax's coefficients sum to zero.
func (l *logits) comparesClasses(r query.Row) bool {
	type group struct {
		op     graph.Op
		number int
	}
	sums := map[group]query.Number{}
	for _, t := range r.Terms {
		h := l.heads[t.Var]
		if h == nil {
			continue
		}
		if h.Op == graph.Softmax && (len(r.Terms) != 2 || r.Const.Sign() != 0) {
			return false
		}
		sums[group{h.Op, h.Group}] = sums[group{h.Op, h.Group}].Add(t.Coef)
	}
	for _, sum := range sums {
		if sum.Sign() != 0 {
			return false
		}
	}
	return true
}

// outOfRange decides a row on one probability whose threshold is not inside
// (0, 1), if it is such a row. With two classes or more, a probability is.
func (l *logits) outOfRange(into *query.All, r query.Row) bool {
	term := r.Terms[0]
	atZero, atOne := r.Const.Sign(), r.Const.Add(term.Coef).Sign()
	if atZero*atOne < 0 || len(l.groups[l.heads[term.Var].Group]) < 2 {
		return false
	}
	if atZero+atOne > 0 {
		into.Or(nil)
	}
	return true
}

// byClass spells out the ArgMax in term i: some class wins, and the row holds
// with that class's label.
func (l *logits) byClass(into *query.All, r query.Row, i int) error {
	h := l.heads[r.Terms[i].Var]
	rest := query.Row{Terms: slices.Delete(slices.Clone(r.Terms), i, i+1), Strict: r.Strict}
	var classes query.Any
	for class, logit := range h.Logits {
		var wins query.All
		rest.Const = r.Const.Add(r.Terms[i].Coef.Mul(query.Float(h.Labels[class])))
		if err := l.replace(&wins, rest); err != nil {
			return err
		}
		l.rows++
		if !slices.ContainsFunc(wins.Ors, func(or query.Any) bool { return len(or) == 0 }) {
			for other, rival := range h.Logits {
				if other != class {
					rivalWinsTies := (other < class) != h.Last
					l.add(&wins, query.AtMost(l.formula.Inputs+rival, l.formula.Inputs+logit, rivalWinsTies))
				}
			}
			classes, l.rows = append(classes, wins), l.rows+len(h.Logits)
		}
		if l.rows > maxClassRows {
			return fmt.Errorf("the classes of %s take more than the limit of %d comparisons", l.name(h), maxClassRows)
		}
	}
	into.Or(classes)
	return nil
}
