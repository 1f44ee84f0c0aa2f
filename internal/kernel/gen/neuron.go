package main

import "holdfast/internal/kernel"

// A cursor is a pointer argument that moves by size from one row to the next.
type cursor struct {
	name string
	size int
}

// eachRow walks the rows of some arguments together, as many as the first has.
func eachRow(m machine, cursors []cursor, body func(p []word)) {
	count := m.length(cursors[0].name)
	p := make([]word, len(cursors))
	for i, c := range cursors {
		p[i] = m.argument(c.name)
	}
	m.consume(count, 1, func() {
		body(p)
		for i, c := range cursors {
			m.stepTo(p[i], c.size)
		}
	})
}

// eachLane visits the offset of each register's worth of lanes in a Vec.
func eachLane(m machine, body func(lane int)) {
	for lane := 0; lane < vecSize; lane += m.width() {
		body(lane)
	}
}

func seat(m machine) {
	f := m.single()
	zero, one := f.zero(), f.constant(1)
	eachRow(m, []cursor{{"n", neuronSize}, {"lo", 4}, {"hi", 4}}, func(p []word) {
		lo, hi := f.broadcast(at(p[1], 0)), f.broadcast(at(p[2], 0))
		alpha := f.only(f.both(f.less(lo, zero), f.less(f.sub(zero, lo), hi)), one)
		fields := []int{neuronLo, neuronHi, neuronParam, neuronReach, neuronMoment, neuronSquare, neuronScore}
		for i, v := range []vec{lo, hi, alpha, one, zero, zero, zero} {
			eachLane(m, func(lane int) { f.store(at(p[0], fields[i]+lane), v) })
		}
	})
}

func relax(m machine) {
	f := m.single()
	eachLane(m, func(lane int) {
		s := m.argument("s")
		zero, bound, slack := f.zero(), f.zero(), f.zero()
		eachRow(m, []cursor{{"a", vecSize}, {"n", neuronSize}, {"lambda", vecSize}, {"p", 4}}, func(p []word) {
			n, row := p[1], p[3]
			a, lo, hi := f.load(at(p[0], lane)), f.load(at(n, neuronLo+lane)), f.load(at(n, neuronHi+lane))
			param := f.load(at(n, neuronParam+lane))
			below, above := f.less(lo, zero), f.less(zero, hi)
			open := f.both(below, above)
			slope := f.choose(f.less(a, zero), f.div(hi, f.sub(hi, lo)), param)
			stable := f.sub(f.mul(f.only(above, f.constant(1)), a), param)
			lambda := f.choose(open, f.mul(slope, a), stable)
			f.store(at(p[2], lane), lambda)

			off, on := f.sub(zero, lambda), f.sub(a, lambda)
			least := f.min(f.mul(f.choose(below, off, on), lo), f.mul(f.choose(above, on, off), hi))
			least = f.choose(open, f.min(least, zero), least)
			f.fmaTo(least, lambda, f.broadcast(at(row, panelBias)))
			f.moveTo(bound, f.add(bound, least))

			guard := f.broadcast(at(row, panelErr))
			f.fmaTo(guard, f.broadcast(at(s, sumsGamma)), f.broadcast(at(row, panelBracket)))
			f.fmaTo(slack, f.abs(lambda), guard)
		})
		m.widenTo(at(s, sumsBound+2*lane), bound)
		m.widenTo(at(s, sumsSlack+2*lane), slack)
	})
}

func adopt(m machine) {
	f := m.single()
	zero, one := f.zero(), f.constant(1)
	eachRow(m, []cursor{{"a", vecSize}, {"n", neuronSize}}, func(p []word) {
		eachLane(m, func(lane int) {
			field := func(offset int) address { return at(p[1], offset+lane) }
			a, lambda, param := f.load(at(p[0], lane)), f.load(field(neuronBest)), f.load(field(neuronParam))
			alpha := f.choose(f.less(zero, a), f.min(f.max(f.div(lambda, a), zero), one), param)
			live := f.choose(f.less(f.load(field(neuronLo)), zero), alpha, f.sub(a, lambda))
			near := f.choose(f.less(zero, f.load(field(neuronHi))), live, f.sub(zero, lambda))
			f.store(field(neuronParam), f.choose(f.less(f.sub(zero, one), f.abs(lambda)), near, param))
		})
	})
}

// clampUnit clamps v to [−1, 1].
func clampUnit(f floats, v vec) vec { return f.min(f.max(v, f.constant(-1)), f.constant(1)) }

func against(f floats, v vec) vec { return clampUnit(f, f.mul(v, f.constant(-1e30))) }

func corner(m machine) {
	f := m.single()
	coef, count, s := m.argument("coef"), m.length("coef"), m.argument("s")
	for _, run := range []int{kernel.NormRun, 1} {
		m.consume(count, run, func() {
			var sums []vec
			eachLane(m, func(int) { sums = append(sums, f.zero()) })
			m.consume(m.number(run), 1, func() {
				for j, sum := range sums {
					c := f.load(at(coef, j*m.width()))
					f.moveTo(sum, f.sub(sum, f.abs(c)))
					f.store(at(coef, j*m.width()), against(f, c))
				}
				m.stepTo(coef, vecSize)
			})
			for j, sum := range sums {
				m.widenTo(at(s, sumsBound+2*j*m.width()), sum)
			}
		})
	}
}

func advance(m machine) {
	f := m.single()
	s, zero := m.argument("s"), f.zero()
	eachRow(m, []cursor{{"h", vecSize}, {"z", vecSize}, {"n", neuronSize}}, func(p []word) {
		eachLane(m, func(lane int) {
			field := func(offset int) address { return at(p[2], offset+lane) }
			param := f.load(field(neuronParam))
			better := f.less(zero, f.load(at(s, stepBetter+lane)))
			f.store(field(neuronBest), f.choose(better, param, f.load(field(neuronBest))))

			a, z, lo, hi := f.load(at(p[0], lane)), f.load(at(p[1], lane)), f.load(field(neuronLo)), f.load(field(neuronHi))
			above := f.less(zero, hi)
			open := f.both(f.less(lo, zero), above)
			slope := f.div(hi, f.sub(hi, lo))
			line := f.choose(f.less(a, zero), f.mul(slope, f.sub(z, lo)), f.mul(param, z))
			f.store(at(p[0], lane), f.choose(open, line, f.only(above, z)))
			cost := f.mul(f.min(a, f.mul(a, f.constant(-kernel.LowerLineShare))), f.mul(lo, slope))
			f.store(field(neuronScore), f.add(f.load(field(neuronScore)), f.only(open, cost)))

			positive, negative := f.less(zero, param), f.less(param, zero)
			edge := f.choose(positive, lo, f.choose(negative, hi, f.min(f.max(z, lo), hi)))
			grad := f.choose(open, f.mul(f.max(a, zero), z), f.sub(edge, z))
			side := f.choose(positive, param, f.choose(negative, param, grad))
			rate := f.choose(open, f.broadcast(at(s, stepAlphaRate)), f.mul(f.broadcast(at(s, stepBetaRate)), f.load(field(neuronReach))))
			f.fmaTo(param, rate, adam(f, field(neuronMoment), field(neuronSquare), grad))
			alpha := f.min(f.max(param, zero), f.constant(1))
			f.store(field(neuronParam), f.choose(open, alpha, f.only(f.less(zero, f.mul(param, side)), param)))
		})
	})
}

func adam(f floats, moment, square address, grad vec) vec {
	mean := f.add(grad, f.mul(f.load(moment), f.constant(kernel.MomentDecay)))
	f.store(moment, mean)
	size := f.constant(kernel.SquareFloor)
	f.fmaTo(size, grad, grad)
	f.fmaTo(size, f.load(square), f.constant(kernel.SquareDecay))
	f.store(square, size)
	return f.mul(mean, f.rsqrt(size))
}

func top(m machine) {
	f := m.single()
	eachLane(m, func(lane int) {
		score, index := at(m.argument("score"), lane), at(m.argument("index"), lane)
		best, where, here := f.load(score), f.load(index), f.broadcastArgument("first")
		eachRow(m, []cursor{{"n", neuronSize}}, func(p []word) {
			s := f.load(at(p[0], neuronScore+lane))
			higher := f.less(best, s)
			f.moveTo(best, f.choose(higher, s, best))
			f.moveTo(where, f.choose(higher, here, where))
			f.moveTo(here, f.add(here, f.constant(1)))
		})
		f.store(score, best)
		f.store(index, where)
	})
}

func rectify(m machine) {
	f := m.single()
	zero := f.zero()
	eachRow(m, []cursor{{"h", vecSize}, {"z", vecSize}}, func(p []word) {
		eachLane(m, func(lane int) { f.store(at(p[0], lane), f.max(f.load(at(p[1], lane)), zero)) })
	})
}

func gate(m machine) {
	f := m.single()
	sharpness, scale := m.argument("sharpness"), f.broadcastArgument("scale")
	eachRow(m, []cursor{{"a", vecSize}, {"z", vecSize}}, func(p []word) {
		eachLane(m, func(lane int) {
			slope := f.add(f.constant(0.5), f.mul(f.load(at(p[1], lane)), f.mul(f.load(at(sharpness, lane)), scale)))
			f.store(at(p[1], lane), f.mul(f.load(at(p[0], lane)), f.min(f.max(slope, f.zero()), f.constant(1))))
		})
	})
}

func descend(m machine) {
	f := m.single()
	size := m.argument("size")
	eachRow(m, []cursor{{"x", vecSize}, {"grad", vecSize}}, func(p []word) {
		eachLane(m, func(lane int) {
			x := f.load(at(p[0], lane))
			f.fmaTo(x, f.load(at(size, lane)), against(f, f.load(at(p[1], lane))))
			f.store(at(p[0], lane), clampUnit(f, x))
		})
	})
}
