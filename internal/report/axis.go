package report

import "math"

// An axis maps values to the range from 0 to 1.
type axis struct {
	title  string
	lo, hi float64
	log    bool
	ticks  []float64
	label  func(float64) string
}

// tiny and huge bound the values for which an axis makes room.
const tiny, huge = 1e-12, 1e15

// linearAxis runs from 0 to a round number that is at least top, in steps of at least least.
func linearAxis(title string, top, least float64, label func(float64) string) axis {
	const mostSteps = 7
	if top = min(top, huge); !(top > tiny) {
		top = 1
	}
	unit := math.Pow10(int(math.Floor(math.Log10(top / mostSteps))))
	step := 10 * unit
	for _, factor := range []float64{5, 2, 1} {
		if factor*unit*mostSteps >= top {
			step = factor * unit
		}
	}
	step = max(step, least)
	a := axis{title: title, label: label, ticks: []float64{0}}
	for i := 1.0; a.hi < top*(1-1e-9); i++ {
		a.hi = i * step
		a.ticks = append(a.ticks, a.hi)
	}
	return a
}

// logAxis spans the powers of ten around lo and hi, which are positive.
func logAxis(title string, lo, hi float64, label func(float64) string) axis {
	first := int(math.Floor(math.Log10(min(max(lo, tiny), huge))))
	last := max(int(math.Ceil(math.Log10(min(max(hi, tiny), huge)))), first+1)
	a := axis{title: title, label: label, log: true, lo: math.Pow10(first), hi: math.Pow10(last)}
	for power := first; power <= last; power++ {
		a.ticks = append(a.ticks, math.Pow10(power))
	}
	return a
}

// shareAxis runs from 0 to 100%.
func shareAxis(title string) axis {
	return axis{title: title, hi: 1, ticks: []float64{0, 0.25, 0.5, 0.75, 1}, label: shareLabel}
}

func shareLabel(v float64) string  { return round(100*v, 3) + "%" }
func numberLabel(v float64) string { return round(v, 4) }
func countLabel(v float64) string  { return count(int(math.Round(v))) }

// place returns where a value lies. Values beyond the axis lie at its ends.
func (a axis) place(v float64) float64 {
	v = min(max(v, a.lo), a.hi)
	if a.log {
		return math.Log(v/a.lo) / math.Log(a.hi/a.lo)
	}
	return (v - a.lo) / (a.hi - a.lo)
}
