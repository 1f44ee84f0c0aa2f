package query

import (
	"errors"
	"math"
	"math/big"
	"math/bits"
)

// Limits on a decimal. They leave room for any float64 written in full.
const (
	MaxDigits   = 1100
	MaxExponent = 1100
)

// The faults of a decimal.
var (
	ErrSyntax = errors.New("not a number")
	ErrRange  = errors.New("out of range: a number must fit a float64 and have at most 1100 digits")
)

// A decimal is the source of the numbers key/10^decimal.
type decimal uint8

func (d decimal) Rat(key int64) *big.Rat {
	scale := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(d)), nil)
	return new(big.Rat).SetFrac(big.NewInt(key), scale)
}

const (
	// exactPowers is the largest power of ten that a float64 holds.
	exactPowers = 22
	// fullMantissa is the first mantissa that another digit could overflow.
	fullMantissa = math.MaxInt64 / 10
)

// ParseNumber reads a decimal such as 2, -0.5, .5 or +1.25E-3, exactly.
func ParseNumber(text []byte) (Number, error) {
	n, size, err := ScanNumber(text)
	if size < len(text) {
		return Number{}, ErrSyntax
	}
	return n, err
}

// ScanNumber reads the decimal at the start of text, and returns its length.
func ScanNumber(text []byte) (n Number, size int, err error) {
	negative, i := scanSign(text, 0)
	start := i
	mantissa, i := scanDigits(text, i, 0)
	digits, places := i-start, 0
	if i < len(text) && text[i] == '.' {
		start = i + 1
		mantissa, i = scanDigits(text, start, mantissa)
		places = i - start
	}
	if digits += places; digits == 0 {
		return Number{}, i, ErrSyntax
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		var down bool
		var exponent int64
		down, start = scanSign(text, i+1)
		if exponent, i = scanDigits(text, start, 0); i == start {
			return Number{}, i, ErrSyntax
		}
		if exponent < 0 || exponent > MaxExponent {
			return Number{}, i, ErrRange
		}
		if down {
			exponent = -exponent
		}
		places -= int(exponent)
	}
	switch {
	case digits > MaxDigits:
		return Number{}, i, ErrRange
	case mantissa < 0 || places < 0 || places > 2*exactPowers:
		n, err = longDecimal(text[:i])
		return n, i, err
	}
	return shortDecimal(negative, mantissa, places), i, nil
}

func scanSign(text []byte, i int) (negative bool, next int) {
	if i < len(text) && (text[i] == '-' || text[i] == '+') {
		return text[i] == '-', i + 1
	}
	return false, i
}

// scanDigits appends digits to value, which becomes and stays −1 on overflow.
func scanDigits(text []byte, i int, value int64) (result int64, next int) {
	for ; i < len(text) && text[i]-'0' <= 9; i++ {
		if uint64(value) >= fullMantissa {
			value = -1
		} else {
			value = value*10 + int64(text[i]-'0')
		}
	}
	return value, i
}

func longDecimal(text []byte) (Number, error) {
	r, ok := new(big.Rat).SetString(string(text))
	if !ok {
		return Number{}, ErrSyntax
	}
	if n := Rational(r); n.Finite() {
		return n, nil
	}
	return Number{}, ErrRange
}

// shortDecimal returns ±mantissa/10^places without big arithmetic.
func shortDecimal(negative bool, mantissa int64, places int) Number {
	for places > 0 && mantissa%10 == 0 {
		mantissa /= 10
		places--
	}
	// The value is a binary fraction if the fives of 10^places cancel.
	odd, fives := mantissa, 0
	for fives < places && odd%5 == 0 {
		odd /= 5
		fives++
	}
	var n Number
	if fives == places && bits.Len64(uint64(odd))-bits.TrailingZeros64(uint64(odd)) <= 53 {
		n = Float(float64(odd) / float64(uint64(1)<<places))
	} else {
		// Up to three roundings are off by less than four units in the last place.
		f := float64(mantissa) / math.Pow10(min(places, exactPowers))
		if places > exactPowers {
			f /= math.Pow10(places - exactPowers)
		}
		b := math.Float64bits(f)
		n = Number{math.Float64frombits(b - 4), math.Float64frombits(b + 4), decimal(places), mantissa}
	}
	if negative {
		return n.Neg()
	}
	return n
}
