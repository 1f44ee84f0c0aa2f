package search

import (
	"os"
	"strconv"
)

// Tune is temporary.
func Tune(name string, value float64) float64 {
	if x, err := strconv.ParseFloat(os.Getenv("HF_"+name), 64); err == nil {
		return x
	}
	return value
}
