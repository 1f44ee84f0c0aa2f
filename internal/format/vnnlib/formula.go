package vnnlib

import (
	"slices"

	"holdfast/internal/query"
)

// A relation is the set of orders in which a comparison holds.
type relation uint8

const (
	less relation = 1 << iota
	same
	greater
)

func (r relation) not() relation { return r ^ (less | same | greater) }

func relationOf(operator []byte) relation {
	switch string(operator) {
	case "<=":
		return less | same
	case ">=":
		return greater | same
	case "<":
		return less
	case ">":
		return greater
	case "=", "==":
		return same
	case "!=", "distinct":
		return less | greater
	}
	return 0
}

// open enters a list and returns its operator.
func (p *parser) open() []byte {
	p.expect('(')
	if p.depth++; p.depth > MaxDepth {
		p.fail("expressions are nested past the limit of %d levels", MaxDepth)
	}
	return p.word()
}

// more reports whether the list has another argument, and leaves it otherwise.
func (p *parser) more() bool {
	if p.accept(')') {
		p.depth--
		return false
	}
	return true
}

func (p *parser) close() {
	p.expect(')')
	p.depth--
}

// formula conjoins the next formula, or its negation, to into.
func (p *parser) formula(into *query.All, negated bool) {
	if p.peek() != '(' {
		if p.truth() == negated {
			into.Or(nil)
		}
		return
	}
	operator := p.open()
	if r := relationOf(operator); r != 0 {
		p.comparison(into, r, negated)
		return
	}
	switch string(operator) {
	case "not":
		p.formula(into, !negated)
		p.close()
	case "and", "or", "=>":
		p.connective(into, operator[0], negated)
	default:
		p.fail("expected and, or, not, => or a comparison, found %s", quote(operator))
	}
}

func (p *parser) truth() bool {
	word := string(p.text[p.at:p.wordEnd()])
	if word != "true" && word != "false" {
		p.unexpected("a formula")
	}
	p.at += len(word)
	p.count()
	return word == "true"
}

func (p *parser) count() {
	if p.comparisons++; p.comparisons > MaxComparisons {
		p.fail("the query is past the limit of %d comparisons", MaxComparisons)
	}
}

// connective reads the arguments of and, or or =>, known by their first byte.
func (p *parser) connective(into *query.All, operator byte, negated bool) {
	conjoined := (operator == 'a') != negated
	var alternatives query.Any
	arguments, bounds := 0, 0
	for ; p.more(); arguments++ {
		premise := operator == '=' && arguments == 0
		if conjoined {
			p.formula(into, negated != premise)
			continue
		}
		// The boxes of a disjunction tend to have the same size.
		one := query.All{Bounds: make([]query.Bound, 0, bounds)}
		p.formula(&one, negated != premise)
		if bounds = len(one.Bounds); bounds+len(one.Rows) == 0 && len(one.Ors) == 1 {
			alternatives = append(alternatives, one.Ors[0]...)
		} else {
			alternatives = append(alternatives, one)
		}
	}
	switch {
	case arguments == 0:
		p.fail("and, or and => need arguments")
	case operator == '=' && arguments != 2:
		p.fail("=> takes two arguments")
	case !conjoined:
		into.Or(alternatives)
	}
}

// comparison reads two or more terms, each related to the next.
func (p *parser) comparison(into *query.All, r relation, negated bool) {
	p.terms = p.terms[:0]
	left, right := p.term(), p.term()
	if !p.more() {
		if negated {
			r = r.not()
		}
		p.relate(into, &left, &right, r)
		return
	}
	if r == less|greater {
		p.fail("!= and distinct take two arguments")
	}
	var broken query.Any
	for more := true; ; more = p.more() {
		if negated {
			broken = append(broken, query.All{})
			p.relate(&broken[len(broken)-1], &left, &right, r.not())
		} else {
			p.relate(into, &left, &right, r)
		}
		if !more {
			break
		}
		left, right = right, p.term()
	}
	if negated {
		into.Or(broken)
	}
}

func (p *parser) relate(into *query.All, left, right *linear, r relation) {
	p.count()
	switch r {
	case same:
		p.atMost(into, left, right, false)
		p.atMost(into, right, left, false)
	case less | greater:
		sides := make(query.Any, 2)
		p.atMost(&sides[0], left, right, true)
		p.atMost(&sides[1], right, left, true)
		into.Or(sides)
	case less, less | same:
		p.atMost(into, left, right, r == less)
	default:
		p.atMost(into, right, left, r == greater)
	}
}

// atMost conjoins a ≤ b, or a < b. Plain bounds, which most of a file is made
// of, need no arithmetic.
func (p *parser) atMost(into *query.All, a, b *linear, strict bool) {
	switch {
	case a.plainInput && b.isConstant():
		into.Bounds = append(into.Bounds, query.Bound{Var: p.terms[a.start].Var, Upper: true, Strict: strict, Value: b.constant})
	case b.plainInput && a.isConstant():
		into.Bounds = append(into.Bounds, query.Bound{Var: p.terms[b.start].Var, Strict: strict, Value: a.constant})
	default:
		terms := slices.Concat(p.terms[a.start:a.end], p.terms[b.start:b.end])
		for i := a.end - a.start; i < len(terms); i++ {
			terms[i].Coef = terms[i].Coef.Neg()
		}
		into.Add(query.Row{Terms: terms, Const: p.checked(a.constant.Sub(b.constant)), Strict: strict}, query.NotPending)
	}
}
