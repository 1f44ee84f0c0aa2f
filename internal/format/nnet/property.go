package nnet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"holdfast/internal/format/source"
	"holdfast/internal/query"
)

// ParseProperty reads one of Marabou's text properties: a constraint on each
// line, such as "x0 >= 0.5" or "+y0 -2y1 <= 0", all of which must hold. The
// formula counts inputs and outputs only up to the last that it names.
func ParseProperty(path string, text []byte) (*query.Formula, error) {
	f := &query.Formula{}
	lines := source.NewLines(path, text, "//")
	for line, ok := lines.Next(); ok; line, ok = lines.Next() {
		if err := addConstraint(f, line); err != nil {
			return nil, lines.Errorf("%w", err)
		}
	}
	if f.Inputs+f.Outputs == 0 {
		return nil, source.Errorf(path, 0, "the property has no constraints")
	}
	f.Settle()
	return f, nil
}

func addConstraint(f *query.Formula, line []byte) error {
	at := bytes.IndexAny(line, "<>=")
	if at < 0 {
		return fmt.Errorf("%.40q is neither VNN-LIB nor a constraint such as x0 <= 1", line)
	}
	number := bytes.TrimLeft(line[at:], "<>=")
	operator := string(line[at : len(line)-len(number)])
	number = bytes.TrimSpace(number)
	limit, err := query.ParseNumber(number)
	if err != nil {
		return fmt.Errorf("%.40q is %w", number, err)
	}
	terms, err := parseTerms(f, line[:at])
	if err != nil {
		return err
	}
	return f.Compare(terms, operator, limit, query.NotPending)
}

// parseTerms reads terms such as x0, -y1, +0.5x2 or + 0.5 x2.
func parseTerms(f *query.Formula, text []byte) ([]query.Term, error) {
	if bytes.Contains(text, []byte("h_")) || bytes.Contains(text, []byte("ws_")) {
		return nil, errors.New("constraints on hidden neurons are not supported in this format")
	}
	var terms []query.Term
	for text = bytes.TrimSpace(text); len(text) > 0 || len(terms) == 0; text = bytes.TrimSpace(text) {
		at := bytes.IndexAny(text, "xy")
		if at < 0 {
			return nil, fmt.Errorf("%.40q is not a term such as x0 or -2y1", text)
		}
		coef, err := parseCoefficient(text[:at])
		if err != nil {
			return nil, err
		}
		rest := bytes.TrimLeft(text[at+1:], "0123456789")
		i, err := strconv.Atoi(string(text[at+1 : len(text)-len(rest)]))
		if err != nil || i >= query.MaxVariables {
			return nil, fmt.Errorf("%.40q does not start with a variable whose number is below %d", text[at:], query.MaxVariables)
		}
		term := query.Term{Var: int32(i), Coef: coef}
		if text[at] == 'x' {
			f.Inputs = max(f.Inputs, i+1)
		} else {
			f.Outputs, term.Var = max(f.Outputs, i+1), query.PendingOutput(i)
		}
		terms, text = append(terms, term), rest
	}
	return terms, nil
}

func parseCoefficient(text []byte) (query.Number, error) {
	digits := bytes.TrimSpace(bytes.TrimPrefix(bytes.TrimPrefix(text, []byte("+")), []byte("-")))
	if len(digits) == 0 {
		digits = []byte("1")
	}
	if bytes.HasPrefix(bytes.TrimPrefix(text, []byte("+")), []byte("-")) {
		digits = slices.Concat([]byte("-"), digits)
	}
	coef, err := query.ParseNumber(digits)
	if err != nil {
		return coef, fmt.Errorf("the coefficient %.40q is %w", text, err)
	}
	return coef, nil
}
