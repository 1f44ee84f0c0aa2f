// Command device prints the speed of an OpenCL device beside the CPU's: the kernels' throughput,
// and the subproblems a second on one query.
//
//	go run ./bench/device [-device N] [-time 5s] [NETWORK QUERY]
//
// With no query it makes a hard one on a random dense network.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"holdfast"
	"holdfast/internal/format/onnxout"
	"holdfast/internal/opencl"
)

var (
	index  = flag.Uint("device", 0, "measure opencl:`N`")
	length = flag.Duration("time", 5*time.Second, "the time for each measurement")
)

func main() {
	flag.Parse()
	all := must(opencl.Devices())
	if *index >= uint(len(all)) || flag.NArg() != 0 && flag.NArg() != 2 {
		log.Fatalf("give a device up to %d, and either no file or a network and a query", len(all)-1)
	}
	d, files := all[*index], holdfast.Files{Network: flag.Arg(0), Property: flag.Arg(1)}
	if flag.NArg() == 0 {
		folder := must(os.MkdirTemp("", "device"))
		defer func() { _ = os.RemoveAll(folder) }()
		files = hardQuery(folder)
	}
	fmt.Printf("| | cpu | %s (%s) | Ratio |\n|---|---|---|---|\n", d.Name(), d.Model)
	row := func(name string, here, there float64) {
		fmt.Printf("| %s | %.0f | %.0f | %.2f× |\n", name, here, there, there/here)
	}
	s := denseStep()
	row("gradient steps on dense panels, GFLOP/s", s.onCPU(), s.onDevice(d)) // this also compiles the kernels
	row("subproblems a second", rate(files, "cpu"), rate(files, d.Name()))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func rate(files holdfast.Files, device string) float64 {
	r := must(holdfast.VerifyFiles(context.Background(), files, holdfast.Options{Timeout: *length, Device: device}))
	if r.Device != device || len(r.Warnings) > 0 {
		log.Fatalf("%s did not run the search to its end: %q", device, r.Warnings)
	}
	return float64(r.Subproblems) / r.Elapsed.Seconds()
}

// hardQuery writes a query whose threshold is out of reach of both the attack and the bounds.
func hardQuery(folder string) holdfast.Files {
	const inputs, width = 784, 256
	random := rand.New(rand.NewPCG(1, 1))
	draw := func(n, fanIn int) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = random.NormFloat64() / math.Sqrt(float64(fanIn))
		}
		return values
	}
	var m onnxout.Model
	x := m.Node("Relu", nil, m.Dense(m.Input("x", 1, inputs), draw(width*inputs, inputs), draw(width, 10)))
	m.Output(m.Dense(x, draw(width, width), draw(1, 10)), 1, 1)
	var box strings.Builder
	for i := range inputs {
		fmt.Fprintf(&box, "(declare-const X_%d Real) (assert (>= X_%[1]d -0.05)) (assert (<= X_%[1]d 0.05))\n", i)
	}
	files := holdfast.Files{Network: filepath.Join(folder, "dense.onnx"), Property: filepath.Join(folder, "hard.vnnlib")}
	write := func(threshold float64) {
		must(0, os.WriteFile(files.Property, fmt.Appendf(nil, "%s(declare-const Y_0 Real) (assert (<= Y_0 %f))", &box, threshold), 0o666))
	}
	must(0, os.WriteFile(files.Network, m.Bytes(), 0o666))
	write(0)
	n, p := must(holdfast.LoadNetwork(files.Network)), must(holdfast.LoadProperty(files.Property))
	found := must(holdfast.Bounds(context.Background(), n, p, holdfast.BoundsMethod{Name: "exact", MarginsOnly: true}, holdfast.Options{Timeout: time.Second}))
	least := found.Boxes[0].Clauses[0].Least
	write(0.7*least.Attained + 0.3*least.Bound)
	return files
}
