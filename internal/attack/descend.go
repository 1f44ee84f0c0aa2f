package attack

import (
	"math"
	"math/rand/v2"

	"holdfast/internal/kernel"
	"holdfast/internal/query"
)

// descent is the state of a run of gradient steps.
type descent struct {
	// Targets holds the clause that each lane aims at.
	Targets [Lanes]*query.Clause
	sizes   kernel.Vec
	seeds   []seed
	job     kernel.Descent
}

// A seed is a row's weight in a lane's loss.
type seed struct {
	lane   int
	row    int32
	weight float32
}

// Scatter gives the lanes fresh points. They are uniform in the first lane, and ever
// more of their coordinates lie on the box's faces toward the last.
func (p *Points) Scatter(random *rand.Rand) {
	inputs := p.Inputs()
	for k := range inputs {
		for i := 0; i < Lanes; i += 4 {
			bits := random.Uint64()
			for j := range 4 {
				x := float32(int16(bits>>(16*j))) * (1 + float32(i+j)/(Lanes/2)) / math.MaxInt16
				inputs[k][i+j] = min(max(x, -1), 1)
			}
		}
	}
	p.Work += int64(Lanes * len(inputs))
}

// Diversify moves half of the points by a few long steps toward a random mixture
// of the rows, which spreads their outputs.
func (p *Points) Diversify(random *rand.Rand) {
	const diversifying = 2
	p.seeds = p.seeds[:0]
	for i := range Lanes {
		p.sizes[i] = random.Float32()
		if random.IntN(2) == 0 {
			continue
		}
		for range min(p.net.Last().Size, 16) {
			p.seeds = append(p.seeds, seed{i, int32(random.IntN(p.net.Last().Size)), float32(random.NormFloat64())})
		}
	}
	p.harden()
	for range diversifying {
		p.Evaluate()
		p.move()
	}
}

// A Plan is a run of steps.
type Plan struct {
	// The steps shrink from the First size to the Last, as shares of the box's radius.
	Steps       int
	First, Last float64
	// Band softens the ReLUs, at first over that share of their arguments' spread among the
	// points. Zero follows the true gradient.
	Band float64
}

// progress runs from 0 at the first step to 1 at the last.
func (plan *Plan) progress(step int) float64 { return float64(step) / float64(max(plan.Steps-1, 1)) }

// sizes varies a step's size over the lanes, since no one size suits every network.
func (plan *Plan) sizes(step int) (sizes kernel.Vec) {
	size := plan.First * math.Pow(plan.Last/plan.First, plan.progress(step))
	for i := range sizes {
		sizes[i] = float32(size) * (1 - 0.2*float32(i*7%Lanes)/8)
	}
	return sizes
}

// Descend follows a plan. It shows look the points before each step and after the
// last, and stops if look returns false.
func (p *Points) Descend(plan Plan, look func() bool) {
	for step := 0; ; step++ {
		p.Evaluate()
		if !look() || step == plan.Steps {
			return
		}
		if step == 0 {
			p.measure()
		}
		p.seeds = p.seeds[:0]
		for i, c := range p.Targets {
			p.aim(i, c)
		}
		p.sizes, p.sharpness = plan.sizes(step), plan.sharpness(step)
		p.move()
	}
}

// Propose has a device take the steps of Descend, and moves each lane to the best point that
// it found. It reports whether it has: a device takes no target that has choices.
func (p *Points) Propose(run kernel.Runner, plan Plan) (done bool) {
	d := &p.job
	*d = kernel.Descent{Points: p.Inputs(), Sizes: d.Sizes[:0], Sharpness: d.Sharpness[:0], Scales: d.Scales[:0]}
	for i, c := range p.Targets {
		if d.Rows[i] = c.Rows; len(c.Choices) > 0 {
			return false
		}
	}
	for step := range plan.Steps {
		d.Sizes, d.Sharpness = append(d.Sizes, plan.sizes(step)), append(d.Sharpness, plan.sharpness(step))
	}
	p.Evaluate()
	p.measure()
	for k := range p.net.Panels {
		d.Scales = append(d.Scales, p.inverse[p.net.Panels[k].Layer])
	}
	work := p.Work
	if p.Work += int64(2*plan.Steps) * p.cost; !run(d) {
		p.Work = work
		return false
	}
	copy(d.Points, d.Best)
	return true
}

// aim makes a lane's loss the worst row, plus the others that fail, in proportion.
func (p *Points) aim(lane int, c *query.Clause) {
	miss, worst := p.Miss(lane, c)
	if worst < 0 {
		return
	}
	p.seeds = append(p.seeds, seed{lane, worst, 1})
	for _, row := range c.Rows {
		if value := p.Row(lane, row); value > 0 && row != worst {
			p.seeds = append(p.seeds, seed{lane, row, value / miss})
		}
	}
}

// move takes one step against the gradient of the loss that the seeds make up.
func (p *Points) move() {
	clear(p.args[p.top:])
	for _, s := range p.seeds {
		p.args[p.top+int(s.row)/kernel.PanelRows][s.row%kernel.PanelRows][s.lane] += s.weight
	}
	p.differentiate()
	if p.net.Ball != nil {
		p.moveInBall()
		return
	}
	kernel.Descend(p.Inputs(), p.grads, &p.sizes)
}
