package main

import "holdfast/internal/kernel"

// eachChunk covers stride float64 rows with chunks of at most the given number
// of vectors, the widest first. The offset counts bytes.
func eachChunk(m machine, vectors int, body func(offset word, vectors int)) {
	left, offset := m.argument("stride"), m.number(0)
	for n := vectors; n >= 1 && (n == vectors || n*m.width() >= 8*kernel.PanelRows); n /= 2 {
		m.consume(left, n*m.width()/8, func() {
			body(offset, n)
			m.stepTo(offset, n*m.width())
		})
	}
}

// offsetArgument returns a pointer argument moved by an offset.
func offsetArgument(m machine, name string, offset word) word {
	p := m.argument(name)
	m.addTo(p, offset)
	return p
}

func zeros(f floats, rows, vectors int) [][]vec {
	sums := make([][]vec, rows)
	for i := range sums {
		for range vectors {
			sums[i] = append(sums[i], f.zero())
		}
	}
	return sums
}

// accumulators is the width in vectors of a four-row block of sums.
func accumulators(m machine) int { return m.registers() / 8 }

func span(m machine) {
	f := m.double()
	stride := m.shifted(m.argument("stride"), 3)
	eachChunk(m, accumulators(m), func(offset word, vectors int) {
		sums := zeros(f, 4, vectors)
		w := offsetArgument(m, "w", offset)
		eachRow(m, []cursor{{"f", factorSize}}, func(p []word) {
			x := make([]vec, vectors)
			for j := range x {
				x[j] = f.load(at(w, j*m.width()))
			}
			for i, sum := range sums {
				factor := f.broadcast(at(p[0], 8*i))
				for j := range x {
					if i == 2 {
						x[j] = f.abs(x[j])
					}
					f.fmaTo(sum[j], x[j], factor)
				}
			}
			m.addTo(w, stride)
		})
		dst := offsetArgument(m, "dst", offset)
		for _, sum := range sums {
			for j := range sum {
				f.store(at(dst, j*m.width()), sum[j])
			}
			m.addTo(dst, stride)
		}
	})
}

// combine keeps one chunk of w in the cache while it goes through the columns.
func combine(m machine) {
	eachChunk(m, accumulators(m), func(offset word, vectors int) {
		where, count, src := m.argument("at"), m.length("at"), m.argument("src")
		for _, columns := range []int{4, 1} {
			m.consume(count, columns, func() {
				combineColumns(m, where, src, offset, columns, vectors)
				m.stepTo(where, 4*columns)
				for range columns {
					m.addTo(src, m.shifted(m.argument("srcStride"), 3))
				}
			})
		}
	})
}

func combineColumns(m machine, where, src, offset word, columns, vectors int) {
	f := m.double()
	sums := zeros(f, columns, vectors)
	stride, srcStride := m.shifted(m.argument("stride"), 3), m.shifted(m.argument("srcStride"), 3)
	w := offsetArgument(m, "w", offset)
	eachRow(m, []cursor{{"pick", 4}}, func(p []word) {
		row := m.shifted(m.loadInt32(at(p[0], 0)), 3)
		x := make([]vec, vectors)
		for j := range x {
			x[j] = f.load(at(w, j*m.width()))
		}
		for i, sum := range sums {
			if i > 0 {
				m.addTo(row, srcStride)
			}
			factor := f.broadcast(address{base: src, index: row})
			for j := range x {
				f.fmaTo(sum[j], x[j], factor)
			}
		}
		m.addTo(w, stride)
	})
	for i, sum := range sums {
		dst := offsetArgument(m, "dst", offset)
		m.addTo(dst, m.product(m.loadInt32(at(where, 4*i)), stride))
		for j := range sum {
			f.store(at(dst, j*m.width()), f.add(sum[j], f.load(at(dst, j*m.width()))))
		}
	}
}

func narrow(m machine) {
	f := m.double()
	src, stride := m.argument("src"), m.shifted(m.argument("stride"), 3)
	eachRow(m, []cursor{{"scale", 8}, {"dst", columnSize}}, func(p []word) {
		scale := f.broadcast(at(p[0], 0))
		for offset := 0; offset < 2*columnSize; offset += m.width() {
			m.storeNarrow(at(p[1], offset/2), f.mul(f.load(at(src, offset)), scale))
		}
		m.addTo(src, stride)
	})
}

// unroll is how many vectors axpy and dot take at a time.
const unroll = 4

// eachPair walks two float64 slices, as far as x goes: several vectors at a
// time, then single vectors, then single numbers.
func eachPair(m machine, other string, body func(j int, x, y address, load func(address) vec, store func(address, vec))) {
	f := m.double()
	x, y, count := m.argument("x"), m.argument(other), m.length("x")
	for _, size := range []int{unroll * m.width(), m.width(), 8} {
		load, store := f.load, f.store
		if size == 8 {
			load, store = f.loadOne, f.storeOne
		}
		m.consume(count, size/8, func() {
			for j := 0; j*m.width() < size; j++ {
				body(j, at(x, j*m.width()), at(y, j*m.width()), load, store)
			}
			m.stepTo(x, size)
			m.stepTo(y, size)
		})
	}
}

func axpy(m machine) {
	f := m.double()
	a := f.broadcastArgument("a")
	eachPair(m, "dst", func(_ int, x, dst address, load func(address) vec, store func(address, vec)) {
		sum := load(dst)
		f.fmaTo(sum, load(x), a)
		store(dst, sum)
	})
}

func dot(m machine) {
	f := m.double()
	sums := zeros(f, 1, unroll)[0]
	eachPair(m, "y", func(j int, x, y address, load func(address) vec, _ func(address, vec)) {
		f.fmaTo(sums[j], load(x), load(y))
	})
	m.result(f.add(f.add(sums[0], sums[1]), f.add(sums[2], sums[3])))
}
