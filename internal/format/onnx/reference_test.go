package onnx

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"holdfast/internal/graph"
	"holdfast/internal/graph/graphtest"
)

const shared = "../../../../shared"

// sharedFile returns the unpacked content of a sample, and skips if there is none.
func sharedFile(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join(shared, name))
	if err != nil {
		tb.Skip(err)
	}
	if strings.HasSuffix(name, ".gz") {
		z, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			tb.Fatal(err)
		}
		if data, err = io.ReadAll(z); err != nil {
			tb.Fatal(err)
		}
	}
	return data
}

func mustRead(tb testing.TB, data []byte) *graph.Graph {
	tb.Helper()
	g, err := Read(data, nil)
	if err != nil {
		tb.Fatal(err)
	}
	return g
}

// compare checks outputs to a tolerance that is relative to the largest one.
func compare(t *testing.T, got, want []float64, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d outputs, want %d", len(got), len(want))
	}
	scale := 1.0
	for _, y := range want {
		scale = max(scale, math.Abs(y))
	}
	for i := range got {
		if !(math.Abs(got[i]-want[i]) <= tolerance*scale) {
			t.Fatalf("output %d is %v, want %v", i, got[i], want[i])
		}
	}
}

func TestReferenceOutputs(t *testing.T) {
	var references map[string]struct{ Outputs map[string][]float64 }
	if err := json.Unmarshal(sharedFile(t, "formats/onnx/reference_outputs.json"), &references); err != nil {
		t.Fatal(err)
	}
	for name, reference := range references {
		t.Run(name, func(t *testing.T) {
			g := mustRead(t, sharedFile(t, "formats/onnx/"+name))
			var x, want []float64
			for _, p := range g.Inputs {
				for i := range p.Size() {
					x = append(x, p.Type.Round(float64((37*i+11)%101)/100))
				}
			}
			for _, p := range g.Outputs {
				want = append(want, reference.Outputs[p.Name]...)
			}
			compare(t, g.Eval(x), want, 1e-5)
			compare(t, graphtest.Midpoints(g, x), want, 1e-5)
			graphtest.Check(t, g, x)
		})
	}
}

// TestSampleNetworks lowers the first few networks of every folder of samples.
func TestSampleNetworks(t *testing.T) {
	sharedFile(t, "cases/expected.csv")
	seen := map[string]int{}
	err := fs.WalkDir(os.DirFS(shared), ".", func(name string, _ fs.DirEntry, err error) error {
		if !strings.Contains(name, ".onnx") || strings.Contains(name, "nan_weight") {
			return err
		}
		if seen[filepath.Dir(name)]++; seen[filepath.Dir(name)] > 8 && strings.HasPrefix(name, "benchmarks") {
			return nil
		}
		t.Run(name, func(t *testing.T) {
			g := mustRead(t, sharedFile(t, name))
			random := rand.New(rand.NewPCG(1, 2))
			x := make([]float64, g.InputSize())
			for i := range x {
				x[i] = float64(random.Float32())
			}
			graphtest.Check(t, g, x)
		})
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func BenchmarkSamples(b *testing.B) {
	for _, name := range []string{
		"acasxu/onnx/ACASXU_run2a_1_1_batch_2000.onnx",
		"mnistfc/onnx/mnist-net_256x6.onnx.gz",
		"eran/onnx/mnist_relu_9_200.onnx.gz",
		"oval21/onnx/cifar_base_kw.onnx.gz",
		"cifar10_resnet/onnx/resnet_2b.onnx.gz",
		"verivital/onnx/Convnet_maxpool.onnx",
		"tllverifybench/onnx/tllBench_n=2_N=M=16_m=1_instance_1_0.onnx.gz",
	} {
		data := sharedFile(b, "benchmarks/"+name)
		g := mustRead(b, data)
		x, box := make([]float64, g.InputSize()), make([]graph.Interval, g.InputSize())
		for i := range x {
			x[i], box[i] = 0.5, graph.Interval{Lo: 0.5, Hi: 0.5}
		}
		run := func(step string, f func()) {
			b.Run(strings.Split(name, "/")[0]+"/"+step, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					f()
				}
			})
		}
		run("read", func() { mustRead(b, data) })
		run("lower", func() {
			if _, err := g.Lower(graph.LowerOptions{}); err != nil {
				b.Fatal(err)
			}
		})
		run("eval", func() { g.Eval(x) })
		run("enclose", func() { g.Enclose(box) })
	}
}
