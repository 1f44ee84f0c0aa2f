package check

import (
	"slices"

	"holdfast/internal/proof"
)

// A set holds clauses of one region: all of them, or those listed in rising order.
type set struct {
	all  bool
	list []int32
}

func (s set) has(clause int32) bool {
	_, found := slices.BinarySearch(s.list, clause)
	return s.all || found
}

func (s set) and(t set) set {
	if s.all || !t.all && len(t.list) < len(s.list) {
		s, t = t, s
	}
	if t.all {
		return s
	}
	return set{list: slices.DeleteFunc(slices.Clone(s.list), func(c int32) bool { return !t.has(c) })}
}

// only returns the set that a step with this clause can speak for.
func only(clause int32) set {
	if clause == proof.NoClause {
		return set{all: true}
	}
	return set{list: []int32{clause}}
}

// An argument refutes the clauses in closed, provided that its steps are right.
// It needs every one of its parts, or any one.
type argument struct {
	step   proof.ID // zero if it only groups its parts
	every  bool
	parts  []*argument
	closed set
}

func anyOf(parts []*argument) *argument {
	a := &argument{parts: parts}
	for _, p := range parts {
		a.closed.all = a.closed.all || p.closed.all
		a.closed.list = append(a.closed.list, p.closed.list...)
	}
	slices.Sort(a.closed.list)
	a.closed.list = slices.Compact(a.closed.list)
	return a
}

// everyOf takes, for each piece of a cover, the arguments that there are for it.
func everyOf(pieces [][]*argument) *argument {
	a := &argument{every: true, closed: set{all: true}}
	for _, p := range pieces {
		part := anyOf(p)
		a.parts, a.closed = append(a.parts, part), a.closed.and(part.closed)
	}
	return a
}

// A division is a way to cover a state: a split, or a choice of a clause.
type division struct {
	value, clause, choice int32
	point                 float64
}

// argue finds what the steps from id down would refute. It does no arithmetic.
func (s *state) argue(id proof.ID) (*argument, error) {
	step := s.file.Step(id)
	if step.Kind == proof.Leaf {
		return &argument{step: id, closed: only(step.Clause)}, nil
	}
	if err := s.moveTo(id); err != nil {
		return nil, err
	}
	if s.crossed > 0 {
		return &argument{step: id, closed: only(step.Clause)}, nil
	}
	ways, err := s.ways(id)
	a := anyOf(ways)
	a.step, a.closed = id, a.closed.and(only(step.Clause))
	return a, err
}

// ways returns the arguments that the children of a step make, alone or together.
func (s *state) ways(id proof.ID) (ways []*argument, err error) {
	var divisions [][][]*argument
	seen := map[division]int{}
	for _, child := range s.children(id) {
		step := s.file.Step(child)
		if step.Kind == proof.Lemma || step.Kind == proof.Cut {
			continue
		}
		a, err := s.argue(child)
		if err != nil {
			return nil, err
		}
		if step.Kind != proof.Split && step.Kind != proof.Case {
			ways = append(ways, a)
			continue
		}
		piece, pieces := int(step.Side), 2
		if step.Kind == proof.Case { // argue has seen to it that the choice exists
			_ = s.moveTo(id)
			clause, _ := s.clause(step)
			piece, pieces = int(step.Alternative), len(clause.Choices[step.Choice])
		}
		key := division{step.Value, step.Clause, step.Choice, step.Point}
		if _, ok := seen[key]; !ok {
			seen[key], divisions = len(divisions), append(divisions, make([][]*argument, pieces))
		}
		d := divisions[seen[key]]
		d[piece] = append(d[piece], a)
	}
	for _, d := range divisions {
		ways = append(ways, everyOf(d))
	}
	return ways, nil
}

// need appends, in preorder, the steps by which a refutes goals, which it must close.
func (a *argument) need(goals set, steps []proof.ID) []proof.ID {
	if a.step != 0 {
		steps = append(steps, a.step)
	}
	taken := map[int32]bool{}
	for _, p := range a.parts {
		if a.every {
			steps = p.need(goals, steps)
			continue
		}
		var own set
		for _, clause := range goals.and(p.closed).list {
			if !taken[clause] {
				taken[clause], own.list = true, append(own.list, clause)
			}
		}
		if len(own.list) > 0 {
			steps = p.need(own, steps)
		}
	}
	return steps
}

// gap returns a deep step at which a fails to refute a clause, for the message.
func (a *argument) gap(f *proof.File, clause int32) proof.ID {
	for _, p := range slices.Backward(a.parts) {
		if p.closed.has(clause) || p.step != 0 && !only(f.Step(p.step).Clause).has(clause) {
			continue
		}
		if id := p.gap(f, clause); id != 0 {
			return id
		}
	}
	return a.step
}

// plan returns steps that, if each is right in its parent's state, refute every
// clause of every region. The other steps do not matter.
func (c *checker) plan() (steps []proof.ID, err error) {
	s := newState(c)
	regions := c.file.Head.Query.Regions
	roots := make([][]*argument, len(regions))
	for _, id := range c.children(0) {
		if step := c.file.Step(id); step.Kind == proof.Root {
			a, err := s.argue(id)
			if err != nil {
				return nil, err
			}
			roots[step.Region] = append(roots[step.Region], a)
		}
	}
	for i := range regions {
		a := anyOf(roots[i])
		var goals set
		for clause := range int32(len(regions[i].Clauses)) {
			switch {
			case len(roots[i]) == 0:
				return nil, refuse("the proof is incomplete: it has no steps for region %d", i)
			case !a.closed.has(clause):
				return nil, refuse("the proof is incomplete: no leaf refutes clause %d of region %d in all of step %d",
					clause, i, a.gap(c.file, clause))
			}
			goals.list = append(goals.list, clause)
		}
		steps = a.need(goals, steps)
	}
	return steps, nil
}
