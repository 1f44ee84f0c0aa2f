package outside

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strconv"
	"strings"

	"holdfast/internal/format/source"
)

// A Claim is a verifier's verdict.
type Claim uint8

// The claims.
const (
	Unknown Claim = iota
	Unsat
	Sat
	Timeout
)

// An Answer is the content of a result file.
type Answer struct {
	Claim Claim
	// Point is the input that comes with Sat, or nil if the verifier gave none.
	Point []float64
}

// readAnswer words its errors to follow the script's name.
func readAnswer(path string, inputs int) (Answer, error) {
	text, err := source.Text(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Answer{}, errors.New("wrote no result file")
	}
	if err != nil {
		return Answer{}, fmt.Errorf("wrote a result that cannot be read: %w", err)
	}
	return parseAnswer(string(text), inputs)
}

func parseAnswer(text string, inputs int) (Answer, error) {
	first, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	switch word := strings.ToLower(strings.TrimSpace(first)); word {
	case "unsat", "holds": // the second word of each pair is that of 2021
		return Answer{Claim: Unsat}, nil
	case "sat", "violated":
		point, err := parsePoint(rest, inputs)
		return Answer{Sat, point}, err
	case "timeout", "timed-out":
		return Answer{Claim: Timeout}, nil
	case "unknown":
		return Answer{Claim: Unknown}, nil
	default:
		return Answer{}, fmt.Errorf("answered %.60q", word)
	}
}

// parsePoint reads the inputs of "((X_0 0.25) (X_1 0.5) (Y_0 -1.5))".
func parsePoint(text string, inputs int) ([]float64, error) {
	words := strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(text))
	if len(words) == 0 {
		return nil, nil
	}
	point := slices.Repeat([]float64{math.NaN()}, inputs)
	for pair := range slices.Chunk(words, 2) {
		if strings.HasPrefix(pair[0], "Y_") {
			continue
		}
		i, badName := strconv.Atoi(strings.TrimPrefix(pair[0], "X_"))
		x, badValue := strconv.ParseFloat(pair[len(pair)-1], 64)
		if badName != nil || badValue != nil || !strings.HasPrefix(pair[0], "X_") || i < 0 || i >= inputs || math.IsInf(x, 0) {
			return nil, fmt.Errorf("gave a counterexample with the entry %.60q", strings.Join(pair, " "))
		}
		point[i] = x
	}
	if i := slices.IndexFunc(point, math.IsNaN); i >= 0 {
		return nil, fmt.Errorf("gave a counterexample without X_%d", i)
	}
	return point, nil
}
