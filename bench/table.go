package main

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"os"
	"strings"
)

// A table is the file of --csv. A nil one takes no rows.
type table struct {
	file   *os.File
	writer *csv.Writer
}

func createTable(path string) (*table, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	t := &table{file, csv.NewWriter(file)}
	t.write("tool", "benchmark", "onnx", "vnnlib", "cap_s", "expected", "verdict", "wall_s", "cpu_s", "peak_mb", "subproblems", "best_seconds")
	return t, nil
}

func (t *table) add(o outcome) {
	if t != nil {
		t.write(o.tool, asText(benchmarkName(o.folder)), asText(o.network), asText(o.property), o.limit(), o.expected, o.verdict,
			fmt.Sprintf("%.4f", o.wall), fmt.Sprintf("%.4f", o.cpu), fmt.Sprintf("%.1f", o.megabytes),
			fmt.Sprint(o.subproblems), fmt.Sprint(o.best))
	}
}

// asText keeps a spreadsheet from reading a relative path as a formula.
func asText(path string) string {
	if strings.IndexAny(path, "=+-@") == 0 {
		return "./" + path
	}
	return path
}

// write flushes each row, so that a run cut short keeps its rows. It leaves
// errors to close.
func (t *table) write(row ...string) {
	_ = t.writer.Write(row)
	t.writer.Flush()
}

func (t *table) close() error {
	if t == nil {
		return nil
	}
	return cmp.Or(t.writer.Error(), t.file.Close())
}
