package main

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"holdfast/internal/format/source"
)

// The verdicts that the bench tells apart.
const (
	sat     = "sat"
	unsat   = "unsat"
	timeout = "timeout"
	unknown = "unknown"
	// refused is the answer to bad input, and crashed any other failure.
	refused = "error"
	crashed = "crash"
)

// defaultTimeout is for a query that instances.csv gives none.
const defaultTimeout = 300

// An instance is one query of a folder.
type instance struct {
	folder, network, property string
	timeout                   float64
	expected                  string
	// best is the shortest time on record, or zero.
	best float64
}

func (in instance) path(file string) string {
	if filepath.IsAbs(file) {
		return file
	}
	return filepath.Join(in.folder, file)
}

func (in instance) name() string { return plainName(in.network) + " " + plainName(in.property) }

// A key matches a query with another tool's run of it, wherever its files were.
type key struct{ benchmark, network, property string }

func (in instance) key() key {
	return key{benchmarkName(in.folder), plainName(in.network), plainName(in.property)}
}

func plainName(path string) string { return strings.TrimSuffix(filepath.Base(path), ".gz") }

func benchmarkName(folder string) string {
	absolute, _ := filepath.Abs(folder)
	return filepath.Base(absolute)
}

func decided(verdict string) bool { return verdict == sat || verdict == unsat }

// readTable returns the rows of a CSV file by the names of the columns. If none
// are given, they are in the first row.
func readTable(path string, columns ...string) ([]map[string]string, error) {
	text, err := source.Text(path)
	if err != nil {
		return nil, err
	}
	reader := csv.NewReader(strings.NewReader(string(text)))
	reader.FieldsPerRecord = -1
	records, err := reader.ReadAll()
	if err != nil {
		return nil, source.Wrap(path, err)
	}
	var rows []map[string]string
	for _, record := range records {
		switch {
		case strings.TrimSpace(strings.Join(record, "")) == "":
		case columns == nil:
			columns = record
		default:
			row := map[string]string{}
			for i, value := range record[:min(len(record), len(columns))] {
				row[strings.ToLower(strings.TrimSpace(columns[i]))] = strings.TrimSpace(value)
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// number reads a column that may be empty.
func number(path string, row map[string]string, column string) (float64, error) {
	value, err := strconv.ParseFloat(cmp.Or(row[column], "0"), 64)
	if err != nil {
		return 0, source.Errorf(path, 0, "%q in the column %s is not a number", row[column], column)
	}
	return value, nil
}

// readFolder reads instances.csv and expected.csv, either of which may be absent.
func readFolder(folder string) ([]instance, error) {
	var instances []instance
	index := map[[2]string]int{}
	for _, file := range []struct {
		name    string
		columns []string
	}{{"instances.csv", []string{"onnx", "vnnlib", "timeout"}}, {"expected.csv", nil}} {
		path := filepath.Join(folder, file.name)
		rows, err := readTable(path, file.columns...)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, row := range rows {
			network, property := cmp.Or(row["onnx"], row["network"]), cmp.Or(row["vnnlib"], row["property"])
			if network == "" || property == "" {
				return nil, source.Errorf(path, 0, "a row lacks its network or its property")
			}
			files := [2]string{filepath.Clean(network), filepath.Clean(property)}
			if _, seen := index[files]; !seen {
				index[files] = len(instances)
				instances = append(instances, instance{folder, network, property, defaultTimeout, unknown, 0})
			}
			if err := instances[index[files]].update(path, row); err != nil {
				return nil, err
			}
		}
	}
	if len(instances) == 0 {
		return nil, source.Errorf(folder, 0, "there is no instances.csv or expected.csv with a query")
	}
	return instances, nil
}

func (in *instance) update(path string, row map[string]string) error {
	limit, limitErr := number(path, row, "timeout")
	best, bestErr := number(path, row, "best_seconds")
	in.timeout, in.best = cmp.Or(limit, in.timeout), best
	in.expected = cmp.Or(strings.ToLower(row["verdict"]), in.expected)
	if !decided(in.expected) && in.expected != unknown && in.expected != refused {
		return source.Errorf(path, 0, "%q is not sat, unsat, unknown or error", in.expected)
	}
	return cmp.Or(limitErr, bestErr)
}

// A filter chooses among a folder's queries.
type filter struct {
	known           bool
	expected, match string
	every           int
}

func (f filter) apply(all []instance) ([]instance, error) {
	pattern, err := regexp.Compile(f.match)
	if err != nil {
		return nil, err
	}
	var chosen []instance
	left := 0
	for _, in := range all {
		if f.known && in.expected == unknown || f.expected != "" && in.expected != f.expected || !pattern.MatchString(in.network+","+in.property) {
			continue
		}
		if left%f.every == 0 {
			chosen = append(chosen, in)
		}
		left++
	}
	return chosen, nil
}
