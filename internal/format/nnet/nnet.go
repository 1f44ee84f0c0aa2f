// Package nnet reads Stanford's .nnet networks, and Marabou's text properties.
//
// Both speak in normalised units: the inputs are what enters the first layer,
// and the outputs what leaves the last. Weights are read as float64.
package nnet

import (
	"bytes"
	"math"
	"strconv"
	"unicode"

	"holdfast/internal/format/source"
	"holdfast/internal/graph"
	"holdfast/internal/query"
)

// MaxLayers caps the layers of a network.
const MaxLayers = 10000

type reader struct {
	lines *source.Lines
	err   error
}

// Parse reads a network, and the bounds that its header puts on the normalised
// inputs. Errors name path.
func Parse(path string, text []byte) (*graph.Graph, []query.Bound, error) {
	r := &reader{lines: source.NewLines(path, text, "//")}
	sizes := r.sizes(len(text))
	if r.err != nil {
		return nil, nil, r.err
	}
	domain := r.domain(sizes[0])
	var weights, biases [][]float64
	for l := 1; l < len(sizes) && r.err == nil; l++ {
		weights = append(weights, r.matrix("weights", sizes[l], sizes[l-1]))
		biases = append(biases, r.matrix("bias", sizes[l], 1))
	}
	if _, more := r.lines.Next(); more {
		r.fail("there are more lines than the header's layers need")
	}
	if r.err != nil {
		return nil, nil, r.err
	}
	g, err := graph.Build(func(b *graph.Builder) {
		b.Describe(graph.Source{Format: "NNet", Operators: map[string]int{"Dense": len(weights), "Relu": len(weights) - 1}})
		t := b.Input("x", graph.Float64, sizes[0])
		for l := range weights {
			if l > 0 {
				t = b.Relu(t)
			}
			t = b.Dense(t, weights[l], biases[l])
		}
		b.Output("y", t)
	})
	return g, domain, source.Wrap(path, err)
}

// fail keeps the first fault. After one, every line reads as empty.
func (r *reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = r.lines.Errorf(format, args...)
	}
}

// fields returns the values on the next line, of which there are least to most.
func (r *reader) fields(what string, least, most int) [][]byte {
	if r.err != nil {
		return nil
	}
	line, ok := r.lines.Next()
	if !ok {
		r.fail("the file ends where the %s should come; is it cut off?", what)
		return nil
	}
	fields := make([][]byte, 0, min(least, len(line)))
	for field := range bytes.FieldsFuncSeq(line, func(c rune) bool { return c == ',' || unicode.IsSpace(c) }) {
		if fields = append(fields, field); len(fields) > most {
			r.fail("the line of the %s has more than %d values", what, most)
			return nil
		}
	}
	if len(fields) < least {
		r.fail("the line of the %s has %d values, but needs %d", what, len(fields), least)
		return nil
	}
	return fields
}

func (r *reader) counts(what string, least, most, limit int) []int {
	var counts []int
	for _, field := range r.fields(what, least, most) {
		n, err := strconv.Atoi(string(field))
		if err != nil || n < 1 || n > limit {
			r.fail("%.40q in the %s is not a count from 1 to %d", field, what, limit)
		}
		counts = append(counts, n)
	}
	return counts
}

// sizes reads the sizes of the inputs and of each layer.
func (r *reader) sizes(room int) []int {
	header := r.counts("header", 3, 4, query.MaxVariables)
	if r.err != nil {
		return nil
	}
	if header[0] > MaxLayers {
		r.fail("the network is past the limit of %d layers", MaxLayers)
	}
	sizes := r.counts("layer sizes", header[0]+1, header[0]+1, query.MaxVariables)
	if r.err != nil {
		return nil
	}
	if sizes[0] != header[1] || sizes[header[0]] != header[2] {
		r.fail("the layer sizes disagree with the header's %d inputs and %d outputs", header[1], header[2])
	}
	for l := range header[0] {
		if room -= 2 * sizes[l] * sizes[l+1]; room < 0 {
			r.fail("the file is too short for these layer sizes; is it cut off?")
		}
	}
	r.fields("unused flag", 1, 1)
	return sizes
}

// domain reads the inputs' least and greatest values, means and ranges.
func (r *reader) domain(inputs int) []query.Bound {
	least, greatest := r.fields("least inputs", inputs, inputs), r.fields("greatest inputs", inputs, inputs)
	means, ranges := r.fields("means", inputs, 2*inputs+1), r.fields("ranges", inputs, 2*inputs+1)
	var bounds query.All
	for i := 0; i < inputs && r.err == nil; i++ {
		mean, scale := r.exact(means[i]), r.exact(ranges[i])
		if scale.Sign() == 0 {
			r.fail("the range of input %d is zero", i)
		}
		for side, end := range [][]byte{least[i], greatest[i]} {
			if f, err := strconv.ParseFloat(string(end), 64); err == nil && math.IsInf(f, 2*side-1) {
				continue
			}
			// ±(scale·x + mean − end) ≤ 0
			sign := query.Float(float64(2*side - 1))
			row := query.Row{Terms: []query.Term{{Var: int32(i), Coef: scale.Mul(sign)}}, Const: mean.Sub(r.exact(end)).Mul(sign)}
			bounds.Add(row, query.NotPending)
		}
	}
	return bounds.Bounds
}

func (r *reader) exact(field []byte) query.Number {
	n, err := query.ParseNumber(field)
	if err != nil {
		r.fail("%.40q in the header is %v", field, err)
	}
	return n
}

func (r *reader) matrix(what string, rows, cols int) []float64 {
	values := make([]float64, 0, rows*cols)
	for i := 0; i < rows && r.err == nil; i++ {
		for _, field := range r.fields(what, cols, cols) {
			v, err := source.ParseFloat(field)
			if err != nil {
				r.fail("%v", err)
			}
			values = append(values, v)
		}
	}
	return values
}
