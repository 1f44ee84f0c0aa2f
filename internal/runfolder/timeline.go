package runfolder

import (
	"encoding/json"
	"math"
	"slices"
)

// resolution is the least share of the run so far that a written reading covers. So
// the timeline grows only with the logarithm of the run's length.
const resolution = 1.0 / 300

// Observe adds a reading to the timeline.
func (w *Writer) Observe(l Load) error {
	w.pending = merge(w.pending, l)
	if w.pending.Span < resolution*l.At {
		return w.fault
	}
	return w.record(w.writeLoad())
}

// merge returns one reading that covers two successive ones.
func merge(earlier, l Load) Load {
	l.Workers = slices.Clone(l.Workers)
	if earlier.Span == 0 || len(earlier.Workers) != len(l.Workers) {
		return l
	}
	l.Span += earlier.Span
	l.Suspended, l.Bytes = max(l.Suspended, earlier.Suspended), max(l.Bytes, earlier.Bytes)
	for i, was := range earlier.Workers {
		for j, x := range l.Workers[i].shares() {
			*x += (*was.shares()[j] - *x) * earlier.Span / l.Span
		}
	}
	return l
}

func (w *WorkerLoad) shares() [5]*float64 {
	return [...]*float64{&w.CPU, &w.Queue, &w.Load, &w.Busy, &w.Blocked}
}

func (w *Writer) writeLoad() error {
	l := w.pending
	if w.pending = (Load{}); l.Workers == nil || w.fault != nil {
		return nil
	}
	for i := range l.Workers {
		for _, x := range l.Workers[i].shares() {
			*x = math.Round(*x*1000) / 1000
		}
	}
	return json.NewEncoder(w.load).Encode(l)
}
