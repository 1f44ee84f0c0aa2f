package vnnlib

import (
	"errors"

	"holdfast/internal/query"
)

// A linear expression is a constant plus the terms from start to end on the
// parser's stack.
type linear struct {
	start, end int
	constant   query.Number
	// plainInput marks an input that stands alone.
	plainInput bool
}

func (l *linear) isConstant() bool { return l.start == l.end }

// term reads an arithmetic expression onto the top of the stack.
func (p *parser) term() linear {
	top := len(p.terms)
	switch c := p.peek(); {
	case c == '(':
		return p.operation()
	case '0' <= c && c <= '9' || c == '-' || c == '+' || c == '.':
		return linear{start: top, end: top, constant: p.number()}
	}
	v := p.variable(p.word())
	p.terms = append(p.terms, query.Term{Var: v, Coef: query.Float(1)})
	return linear{start: top, end: top + 1, plainInput: query.NotPending(v)}
}

func (p *parser) number() query.Number {
	n, size, err := query.ScanNumber(p.text[p.at:])
	if errors.Is(err, query.ErrRange) {
		p.fail("%s is %v", quote(p.word()), err)
	}
	if end := p.at + size; err != nil || end < len(p.text) && class[p.text[end]] == inWord {
		p.fail("%s is not a number", quote(p.word()))
	}
	p.at += size
	return n
}

func (p *parser) operation() linear {
	operator := p.open()
	if op := operator[0]; len(operator) > 1 || op != '+' && op != '-' && op != '*' && op != '/' {
		p.fail("expected +, -, * or /, found %s", quote(operator))
	}
	result := p.term()
	result.plainInput = false
	alone := true
	for ; p.more(); alone = false {
		p.combine(&result, operator[0], p.term())
	}
	switch {
	case alone && operator[0] == '-':
		p.scale(&result, query.Float(-1))
	case alone && operator[0] == '/':
		p.fail("/ takes two or more arguments")
	}
	return result
}

// combine applies an operator to the two expressions on top of the stack.
func (p *parser) combine(result *linear, operator byte, next linear) {
	switch {
	case operator == '+' || operator == '-':
		if operator == '-' {
			p.scale(&next, query.Float(-1))
		}
		result.constant, result.end = p.checked(result.constant.Add(next.constant)), next.end
	case operator == '*' && next.isConstant():
		p.scale(result, next.constant)
	case operator == '*' && result.isConstant():
		p.scale(&next, result.constant)
		result.constant, result.end = next.constant, next.end
	case !next.isConstant():
		p.fail("a product or quotient of variables is not linear; only linear properties are supported")
	case next.constant.Sign() == 0:
		p.fail("division by zero")
	default:
		p.scale(result, p.checked(query.Float(1).Quo(next.constant)))
	}
}

func (p *parser) scale(l *linear, factor query.Number) {
	l.constant = p.checked(l.constant.Mul(factor))
	for i := l.start; i < l.end; i++ {
		p.terms[i].Coef = p.checked(p.terms[i].Coef.Mul(factor))
	}
}

func (p *parser) checked(n query.Number) query.Number {
	if !n.Manageable() {
		p.fail("the arithmetic gives a number that is too large or too long")
	}
	return n
}
