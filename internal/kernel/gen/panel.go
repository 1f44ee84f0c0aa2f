package main

import "holdfast/internal/kernel"

// A tile is the part of a panel that stays in registers: some rows, and two
// vectors of lanes.
type tile struct{ row, rows, lane int }

const tileVectors = 2

// weightsAhead is how far ahead weights are fetched, in bytes. A large network's come
// from main memory, and the processor's own prefetcher stops at each page.
const weightsAhead = 2048

// eachTile covers a panel with tiles, and leaves out its second half if that is empty.
func eachTile(m machine, body func(tile)) {
	const half = kernel.PanelRows / 2
	cover := func(row, rows int) {
		for lane := 0; lane < vecSize; lane += tileVectors * m.width() {
			body(tile{row, rows, lane})
		}
	}
	left := m.loadWord(at(m.argument("p"), panelRows))
	m.consume(left, half+1, func() {
		if m.registers() >= 2*tileVectors*kernel.PanelRows {
			cover(0, kernel.PanelRows)
		} else {
			cover(0, half)
			cover(half, half)
		}
		m.stepTo(left, -kernel.PanelRows)
	})
	m.consume(left, 1, func() {
		cover(0, half)
		m.stepTo(left, -kernel.PanelRows)
	})
}

// eachColumn visits a panel's columns with the address of the tile's lanes in
// vectors, and a function that broadcasts the weight of one of the tile's rows.
func eachColumn(m machine, t tile, vectors word, body func(lanes func(j int) address, weight func(r int) vec)) {
	p := m.argument("p")
	cols, count, w := m.loadWord(at(p, panelCols)), m.loadWord(at(p, panelCols+8)), m.loadWord(at(p, panelWeights))
	m.consume(count, 1, func() {
		col := m.shifted(m.loadInt32(at(cols, 0)), vecShift)
		m.addTo(col, vectors)
		m.prefetch(at(w, weightsAhead))
		body(func(j int) address { return at(col, t.lane+j*m.width()) },
			func(r int) vec { return m.single().broadcast(at(w, 4*(t.row+r))) })
		m.stepTo(cols, 4)
		m.stepTo(w, columnSize)
	})
}

// each visits a tile's registers with their offset in a [PanelRows]Vec.
func (t tile) each(m machine, body func(r, j, offset int)) {
	for r := range t.rows {
		for j := range tileVectors {
			body(r, j, (t.row+r)*vecSize+t.lane+j*m.width())
		}
	}
}

func gather(m machine) {
	f := m.single()
	eachTile(m, func(t tile) {
		var sum [kernel.PanelRows][tileVectors]vec
		p, dst := m.argument("p"), m.argument("dst")
		t.each(m, func(r, j, _ int) { sum[r][j] = f.broadcast(at(p, panelBias+4*(t.row+r))) })
		eachColumn(m, t, m.argument("src"), func(lanes func(int) address, weight func(int) vec) {
			x := [tileVectors]vec{f.load(lanes(0)), f.load(lanes(1))}
			for r := range t.rows {
				w := weight(r)
				for j := range x {
					f.fmaTo(sum[r][j], w, x[j])
				}
			}
		})
		t.each(m, func(r, j, offset int) { f.store(at(dst, offset), sum[r][j]) })
	})
}

// scatter sums a column's terms before it adds them to dst, which keeps the
// chain of roundings as short as the number of panels.
func scatter(m machine) {
	f := m.single()
	eachTile(m, func(t tile) {
		var x [kernel.PanelRows][tileVectors]vec
		src := m.argument("src")
		t.each(m, func(r, j, offset int) { x[r][j] = f.load(at(src, offset)) })
		eachColumn(m, t, m.argument("dst"), func(lanes func(int) address, weight func(int) vec) {
			w := weight(0)
			sum := [tileVectors]vec{f.mul(w, x[0][0]), f.mul(w, x[0][1])}
			for r := 1; r < t.rows; r++ {
				w = weight(r)
				for j := range sum {
					f.fmaTo(sum[j], w, x[r][j])
				}
			}
			for j := range sum {
				f.store(lanes(j), f.add(sum[j], f.load(lanes(j))))
			}
		})
	})
}
