package check

import (
	"slices"

	"holdfast/internal/proof"
	"holdfast/internal/query"
)

// A cell is what a state says of one input, or of one neuron's argument.
type cell struct {
	lo, hi  float64
	settled bool
	// lemmas holds, for each side, the tightest lemma on the way from the root.
	lemmas [2]proof.ID
}

// A state is the set of inputs that a step stands for. It applies what steps
// say without judging them, so each step can be judged alone, in its parent.
type state struct {
	*checker
	cells  []cell
	region *query.Region
	// crossed counts the cells with lo > hi. The state is empty if there is one.
	crossed int
	// path lists the steps from the root, and trail the cells that they replaced.
	path  []entry
	trail []change
	body  proof.Body
}

type entry struct {
	id    proof.ID
	trail int
	// index and clause are those of the latest Case on the path, if any.
	index  int32
	clause *query.Clause
}

type change struct {
	value int32
	old   cell
}

func newState(c *checker) *state {
	s := &state{checker: c, cells: slices.Repeat([]cell{{lo: -inf, hi: inf}}, c.net.values)}
	s.cells[c.net.one()], s.cells[c.net.zero()] = cell{lo: 1, hi: 1}, cell{}
	return s
}

func (s *state) put(v int32, c cell) {
	if old := &s.cells[v]; old.lo > old.hi {
		s.crossed--
	}
	if s.cells[v] = c; c.lo > c.hi {
		s.crossed++
	}
}

func (s *state) set(v int32, c cell) {
	s.trail = append(s.trail, change{v, s.cells[v]})
	s.put(v, c)
}

// undo takes back the changes made since the trail had the given length.
func (s *state) undo(length int) {
	for _, c := range slices.Backward(s.trail[length:]) {
		s.put(c.value, c.old)
	}
	s.trail = s.trail[:length]
}

// narrow intersects a cell with an interval.
func (s *state) narrow(v int32, lo, hi float64, settle bool) {
	c := s.cells[v]
	c.lo, c.hi, c.settled = max(c.lo, lo), min(c.hi, hi), c.settled || settle
	s.set(v, c)
}

// cut makes point one side of a cell, unless it has a tighter one.
func (s *state) cut(v int32, side proof.Side, point float64) {
	if side == proof.Lower {
		s.narrow(v, point, inf, false)
	} else {
		s.narrow(v, -inf, point, false)
	}
}

// moveTo makes this the state of the given step, by way of the common ancestor.
func (s *state) moveTo(id proof.ID) error {
	depth := -1
	if id != 0 {
		depth = int(s.depth[id])
	}
	if depth < 0 || depth < len(s.path) && s.path[depth].id == id {
		for len(s.path) > depth+1 {
			s.undo(s.path[len(s.path)-1].trail)
			s.path = s.path[:len(s.path)-1]
		}
		return nil
	}
	step := s.file.Step(id)
	if err := s.moveTo(step.Parent); err != nil {
		return err
	}
	e := entry{index: proof.NoClause}
	if depth > 0 {
		e = s.path[depth-1]
	}
	e.id, e.trail = id, len(s.trail)
	s.path = append(s.path, e)
	if err := s.apply(step); err != nil {
		return err
	}
	return s.addLemmas(id)
}

func (s *state) apply(step *proof.Outline) error {
	switch step.Kind {
	case proof.Root:
		return s.applyRoot(step)
	case proof.Split:
		v, err := s.value(step.Value)
		if err == nil {
			s.cut(v, step.Side, step.Point)
		}
		return err
	case proof.Case:
		return s.applyCase(step)
	case proof.Shrink:
		err := s.readShrink(step.ID, &s.body)
		for i := 0; err == nil && i < s.net.inputs; i++ {
			s.narrow(int32(i), s.body.Lo[i], s.body.Hi[i], false)
		}
		return err
	default:
		err := s.readClaims(step.ID, &s.body)
		for i := 0; err == nil && i < len(s.body.Claims); i++ {
			s.claim(&s.body.Claims[i])
		}
		return err
	}
}

func (s *state) claim(c *proof.Claim) { s.narrow(c.Value, float64(c.Lo), float64(c.Hi), c.Settled) }

func (s *state) applyRoot(step *proof.Outline) error {
	regions := s.file.Head.Query.Regions
	if int(step.Region) >= len(regions) {
		return refuse("step %d names region %d, which the query does not have", step.ID, step.Region)
	}
	s.region = &regions[step.Region]
	for i := range s.net.inputs {
		s.narrow(int32(i), s.region.Lo[i].Down, s.region.Hi[i].Up, false)
	}
	return nil
}

func (s *state) applyCase(step *proof.Outline) error {
	old, err := s.clause(step)
	if err != nil {
		return err
	}
	if int(step.Choice) >= len(old.Choices) || int(step.Alternative) >= len(old.Choices[step.Choice]) {
		return refuse("step %d names an alternative that clause %d does not have", step.ID, step.Clause)
	}
	taken := &old.Choices[step.Choice][step.Alternative]
	e := &s.path[len(s.path)-1]
	e.index, e.clause = step.Clause, &query.Clause{
		Rows:    slices.Concat(old.Rows, taken.Rows),
		Choices: slices.Concat(old.Choices[:step.Choice], old.Choices[step.Choice+1:], taken.Choices),
	}
	return nil
}

// clause returns the clause that a step names, as the cases on the path have left it.
func (s *state) clause(step *proof.Outline) (*query.Clause, error) {
	switch e := &s.path[len(s.path)-1]; {
	case step.Clause == proof.NoClause:
		return &query.Clause{}, nil
	case step.Clause == e.index:
		return e.clause, nil
	case int(step.Clause) < len(s.region.Clauses):
		return &s.region.Clauses[step.Clause], nil
	}
	return nil, refuse("step %d names clause %d, which its region does not have", step.ID, step.Clause)
}

// addLemmas makes the lemmas that hang on a step known to the steps below it.
func (s *state) addLemmas(id proof.ID) error {
	for _, child := range s.children(id) {
		lemma := s.file.Step(child)
		if lemma.Kind != proof.Lemma {
			continue
		}
		v, err := s.neuron(lemma.Value)
		if err != nil {
			return err
		}
		c := s.cells[v]
		if best := c.lemmas[lemma.Side]; best == 0 || !atLeast(lemma.Side, s.file.Step(best).Point, lemma.Point) {
			c.lemmas[lemma.Side] = child
			s.set(v, c)
		}
	}
	return nil
}

// atLeast reports whether, as bounds on the given side, a is at least as tight as b.
func atLeast(side proof.Side, a, b float64) bool { return sign(side)*a >= sign(side)*b }

// sign turns a bound on either side of z into a lower bound on sign·z.
func sign(side proof.Side) float64 { return 1 - 2*float64(side) }
