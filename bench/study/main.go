// Command study reproduces the experiments of docs/performance.md, and prints their tables.
//
//	go run ./bench/study [flags] modes|large|classic|milp|warm|radius|repair|cactus
//
// It reads the public networks and data that bench/README.md lists.
package main

import (
	"context"
	"encoding/csv"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"holdfast"
)

var (
	data    = flag.String("data", "../shared", "the `folder` that holds benchmarks/ and datasets/")
	out     = flag.String("out", "", "keep the files and run folders in this `folder`")
	timeout = flag.Duration("timeout", time.Second, "the time limit of each query")
	count   = flag.Int("count", 0, "take at most this many queries of each kind")
	ctx     = context.Background()
)

func main() {
	flag.Parse()
	study := map[string]func(){
		"modes": modes, "large": large, "classic": classic, "milp": milp, "warm": warm, "radius": radius, "repair": repair, "cactus": cactus,
	}[flag.Arg(0)]
	if study == nil {
		log.Fatal("name a study: modes, large, classic, milp, warm, radius, repair or cactus")
	}
	if *out == "" {
		*out = must(os.MkdirTemp("", "study"))
		defer func() { _ = os.RemoveAll(*out) }()
	}
	must(0, os.MkdirAll(*out, 0o777))
	study()
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func input(name string) string { return must(filepath.Abs(filepath.Join(*data, name))) }

func write(name string, content []byte) string {
	path := filepath.Join(*out, name)
	return must(path, os.WriteFile(path, content, 0o666))
}

func network(name string) *holdfast.Network { return must(holdfast.LoadNetwork(input(name))) }

func upTo(n int) int {
	if *count > 0 {
		return min(n, *count)
	}
	return n
}

func mnist(samples int) holdfast.Data {
	return holdfast.Data{Path: input("datasets/mnist/t1k-images-idx3-ubyte.gz"), Labels: input("datasets/mnist/t1k-labels-idx1-ubyte.gz"), Count: upTo(samples)}
}

func cifar(samples int) holdfast.Data {
	return holdfast.Data{Path: input("datasets/cifar10/test_batch_1k.bin.gz"), Count: upTo(samples)}
}

// expected returns a benchmark's queries, evenly thinned, as paths and a verdict.
func expected(benchmark string) (rows [][]string) {
	folder := input("benchmarks/" + benchmark)
	all := must(csv.NewReader(must(os.Open(filepath.Join(folder, "expected.csv")))).ReadAll())[1:]
	for i := range upTo(len(all)) {
		r := all[i*len(all)/upTo(len(all))]
		rows = append(rows, []string{filepath.Join(folder, r[0]), filepath.Join(folder, r[1]), r[2]})
	}
	return rows
}

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Print("| ", cell, " ")
	}
	fmt.Println("|")
}

func header(cells ...any) {
	fmt.Println()
	row(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

// took gives a time, and how many queries were left undecided in it.
func took(d time.Duration, undecided int) string {
	if undecided > 0 {
		return fmt.Sprintf("%.2f (%d)", d.Seconds(), undecided)
	}
	return fmt.Sprintf("%.2f", d.Seconds())
}

func limited() holdfast.Options { return holdfast.Options{Timeout: *timeout} }

func decided(v holdfast.Verdict) bool { return v == holdfast.Sat || v == holdfast.Unsat }

// box returns the declarations and input bounds of a VNN-LIB query.
func box(lo, hi []float64, outputs int) string {
	var b strings.Builder
	for i := range lo {
		fmt.Fprintf(&b, "(declare-const X_%d Real) (assert (>= X_%d %.9f)) (assert (<= X_%d %.9f))\n", i, i, lo[i], i, hi[i])
	}
	for i := range outputs {
		fmt.Fprintf(&b, "(declare-const Y_%d Real)\n", i)
	}
	return b.String()
}
