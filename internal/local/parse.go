package local

import (
	"fmt"
	"strings"
	"unicode"

	"holdfast/internal/query"
)

// ParseList reads exact numbers such as "0.03" and "2/255", separated by commas,
// semicolons or spaces, and perhaps in brackets.
func ParseList(text string) ([]query.Number, error) {
	text = strings.NewReplacer(" / ", "/", " /", "/", "/ ", "/").Replace(text)
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(",;[]()", r) })
	numbers := make([]query.Number, len(words))
	for i, word := range words {
		top, bottom, fraction := strings.Cut(word, "/")
		n, err := query.ParseNumber([]byte(top))
		if err == nil && fraction {
			var d query.Number
			if d, err = query.ParseNumber([]byte(bottom)); err == nil && d.Sign() == 0 {
				return nil, fmt.Errorf("%.40q divides by zero", word)
			} else if err == nil {
				n = n.Quo(d)
			}
		}
		if err != nil || !n.Finite() {
			return nil, fmt.Errorf("%.40q is not a number such as 0.03 or 2/255", word)
		}
		if len(words) > 1 && len(word) > 1 && word[0] == '0' && unicode.IsDigit(rune(word[1])) {
			return nil, fmt.Errorf("%.40q looks like a decimal comma; write a point, as commas separate values", text)
		}
		numbers[i] = n
	}
	return numbers, nil
}

// Spread gives each of size places its value, from one value for all of them, one for
// each place, or one for each of the channels that channel maps the places to.
func Spread(values []query.Number, size, channels int, channel func(int) int) ([]query.Number, error) {
	pick := channel
	switch n := len(values); {
	case n == size:
		return values, nil
	case n == 1:
		pick = func(int) int { return 0 }
	case channels > 1 && n != channels:
		return nil, fmt.Errorf("has %d values; give 1, %d (one for each channel) or %d", n, channels, size)
	case channels <= 1:
		return nil, fmt.Errorf("has %d values; give 1 or %d", n, size)
	}
	all := make([]query.Number, size)
	for i := range all {
		all[i] = values[pick(i)]
	}
	return all, nil
}
