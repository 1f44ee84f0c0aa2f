package vnnlib

import (
	"bytes"
	"strconv"

	"holdfast/internal/format/source"
)

// endOfFile is what peek returns after the last token.
const endOfFile = -1

// The classes of byte.
const (
	inWord = iota
	blank
	punctuation
)

var class = [256]uint8{
	' ': blank, '\t': blank, '\n': blank, '\r': blank, '\f': blank, '\v': blank,
	'(': punctuation, ')': punctuation, '[': punctuation, ']': punctuation,
	',': punctuation, ';': punctuation, '"': punctuation,
}

// A scanner splits text into tokens. A fault unwinds to rescue, so that the
// grammar's functions need no error results.
type scanner struct {
	path string
	text []byte
	at   int
	// line is the line of the offset counted.
	line, counted int
}

type fault struct{ error }

func (s *scanner) fail(format string, args ...any) {
	panic(fault{source.Errorf(s.path, s.currentLine(), format, args...)})
}

func (s *scanner) failFile(format string, args ...any) {
	panic(fault{source.Errorf(s.path, 0, format, args...)})
}

func (s *scanner) rescue(err *error) {
	switch r := recover().(type) {
	case nil:
	case fault:
		*err = r.error
	default:
		panic(r)
	}
}

func (s *scanner) currentLine() int {
	s.line += bytes.Count(s.text[s.counted:s.at], []byte("\n"))
	s.counted = s.at
	return s.line
}

// peek skips blanks and comments, and returns the first byte of the next token.
func (s *scanner) peek() int {
	text, at := s.text, s.at
	for ; at < len(text); at++ {
		c := text[at]
		if c == ';' {
			for at+1 < len(text) && text[at+1] != '\n' && text[at+1] != '\r' {
				at++
			}
		} else if class[c] != blank {
			s.at = at
			return int(c)
		}
	}
	s.at = at
	return endOfFile
}

func (s *scanner) accept(c byte) bool {
	if s.at < len(s.text) && s.text[s.at] == c || s.peek() == int(c) {
		s.at++
		return true
	}
	return false
}

func (s *scanner) expect(c byte) {
	if !s.accept(c) {
		s.unexpected(quote([]byte{c}))
	}
}

func (s *scanner) unexpected(wanted string) {
	if s.peek() == endOfFile {
		s.fail("the file ends where %s should come; is it cut off?", wanted)
	}
	s.fail("expected %s, found %s", wanted, quote(s.text[s.at:max(s.wordEnd(), s.at+1)]))
}

func (s *scanner) wordEnd() int {
	text, end := s.text, s.at
	for end < len(text) && class[text[end]] == inWord {
		end++
	}
	return end
}

// word returns the next token, which must be a name, an operator or a number.
func (s *scanner) word() []byte {
	s.peek()
	start := s.at
	if s.at = s.wordEnd(); s.at == start {
		s.unexpected("a name or a number")
	}
	return s.text[start:s.at]
}

// str returns the content of a string in double quotes.
func (s *scanner) str() string {
	s.expect('"')
	var content []byte
	for ; s.at < len(s.text) && s.text[s.at] != '"'; s.at++ {
		c := s.text[s.at]
		if c == '\\' && s.at+1 < len(s.text) {
			s.at++
			switch c = s.text[s.at]; c {
			case 'n':
				c = '\n'
			case 't':
				c = '\t'
			}
		}
		content = append(content, c)
	}
	s.expect('"')
	return string(content)
}

// skipArguments moves to the parenthesis that closes the current list.
func (s *scanner) skipArguments() {
	for depth := 0; ; {
		switch s.peek() {
		case endOfFile:
			return
		case '"':
			s.str()
			continue
		case '|':
			s.at += bytes.IndexByte(s.text[s.at+1:], '|') + 1
		case '(':
			depth++
		case ')':
			if depth--; depth < 0 {
				return
			}
		}
		s.at++
	}
}

// quote shortens a token and makes it safe to print.
func quote(token []byte) string {
	const longest = 40
	if len(token) > longest {
		return strconv.Quote(string(token[:longest])) + "…"
	}
	return strconv.Quote(string(token))
}
