package curve

import "math"

const (
	// A fan's slopes stay between these sizes, or are zero, so that float32
	// arithmetic on them neither overflows at once nor meets denormals.
	flattest, steepest = 0x1p-80, 0x1p100
	// On a range narrower than this share of its position, a chord's slope is noise.
	narrow = 1e-9
	// When the best line is an end of the fan, the middle one is this share of
	// the way to the other end, so that neighbouring lines still differ.
	inset = 1.0 / 32
)

// Fan fills below and above with lines that are proved to lie on that side of the
// curve over [lo, hi]. Their slopes are float32 values. They follow the side's
// envelope from its slope at lo to its slope at hi, so they rise along below and
// fall along above, and are all equal where the chord is the envelope. The middle
// line, at len/2, leaves about the least area, and the slopes are evenly spaced on
// each side of it. Where no finite line is known, they are level at Range.
func (c Curve) Fan(lo, hi float64, below, above []Line) {
	if c.Defined(lo, hi) && !math.IsInf(hi-lo, 0) {
		var a arc
		a.cut(c, lo, hi)
		if a.fan(below, convex) && a.fan(above, concave) {
			return
		}
	}
	least, most := c.Range(lo, hi)
	for i := range below {
		below[i] = Line{Offset: least}
	}
	for i := range above {
		above[i] = Line{Offset: most}
	}
}

// fan fills one side and reports whether every line is finite.
func (a *arc) fan(lines []Line, side bend) bool {
	if len(lines) == 0 {
		return true
	}
	first, best, last := a.slopes(side)
	middle := len(lines) / 2
	if middle > 0 && (best == first || best == last) {
		best += 2 * inset * ((first+last)/2 - best)
	}
	for i := range lines {
		slope := best
		if i < middle {
			slope = first + (best-first)*float64(i)/float64(middle)
		} else if i > middle {
			slope = last + (best-last)*float64(len(lines)-1-i)/float64(len(lines)-1-middle)
		}
		if slope = float64(float32(slope)); math.Abs(slope) < flattest {
			slope = 0
		}
		if i > 0 && side*(slope-lines[i-1].Slope) <= 0 {
			lines[i] = lines[i-1]
			continue
		}
		bound, _ := a.lowest(slope, side)
		if math.IsInf(bound, 0) {
			return false
		}
		lines[i] = Line{slope, side * bound}
	}
	return true
}

// slopes estimates the envelope's slope at the start, middle and end of the arc.
func (a *arc) slopes(side bend) (first, best, last float64) {
	start, end := a.ends[0], a.ends[a.pieces]
	if end.z-start.z <= narrow*math.Abs(end.z) {
		slope := limit(end.slope)
		return slope, slope, slope
	}
	chord := limit(secant(start, end))
	if a.pieces == 1 && a.bends[0] != side {
		return chord, chord, chord
	}
	first = a.pivot(0, start, chord, side, side)
	last = a.pivot(a.pieces-1, end, chord, side, -side)

	// The best line is the highest in the middle: a tangent there, a line that
	// bridges a piece which bends away, or an end of the fan.
	z := start.z/2 + end.z/2
	piece := 0
	for piece < a.pieces-1 && a.ends[piece+1].z < z {
		piece++
	}
	best = chord
	if a.bends[piece] == side {
		best = a.Slope(z)
	}
	best = min(max(best, min(first, last)), max(first, last))
	if a.pieces == 1 || first == last {
		return first, best, last
	}
	bound, _ := a.lowest(best, side)
	height := bound + side*best*z
	if h := side * (start.value + first*(z-start.z)); h > height {
		best, height = first, h
	}
	if side*(end.value+last*(z-end.z)) > height {
		best = last
	}
	return first, best, last
}

// pivot turns a line about one end of the arc, in the given piece, until the
// whole arc is on one side of it: it returns the secant from that end with the
// least turn·slope. Each step aims at the point that the line cuts off deepest.
func (a *arc) pivot(piece int, end point, slope float64, side, turn float64) float64 {
	const steps, settled = 8, 1e-3
	local := secant(a.ends[piece], a.ends[piece+1])
	if a.bends[piece] == side {
		local = end.slope
		if math.IsInf(local, 0) { // a root at zero
			local = a.Slope(end.z + (a.ends[piece+1].z-end.z)/256)
		}
	}
	if turn*local < turn*slope {
		slope = limit(local)
	}
	if a.pieces == 1 {
		return slope
	}
	for range steps {
		_, p := a.lowest(slope, side)
		next := limit(secant(end, p))
		gain := turn * (slope - next)
		if p.z == end.z || !(gain > 0) {
			break
		}
		// Convergence is quadratic, so the next gain would be about settled².
		if slope = next; gain < settled*math.Abs(slope) {
			break
		}
	}
	return slope
}

func secant(p, q point) float64 { return (q.value - p.value) / (q.z - p.z) }

func limit(slope float64) float64 {
	if math.IsNaN(slope) {
		return 0
	}
	return min(max(slope, -steepest), steepest)
}
