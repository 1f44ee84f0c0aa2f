package onnx

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"

	"holdfast/internal/graph"
	"holdfast/internal/graph/graphtest"
)

var (
	judgeSeed  = flag.Int("judge.seed", 1, "seed of the random models")
	judgeCount = flag.Int("judge.count", 25, "random models for each operator")
)

// A judged is a random model with onnxruntime's outputs at one point.
type judged struct {
	Name, Text string
	Model      []byte
	X, Y       []float64
	Shapes     [][]int
}

func judgedModels(tb testing.TB, count int) []judged {
	tb.Helper()
	if exec.Command("python3", "-c", "import onnx, onnxruntime").Run() != nil {
		tb.Skip("needs python3 with onnx and onnxruntime")
	}
	script := exec.Command("python3", "testdata/judge.py", strconv.Itoa(*judgeSeed), strconv.Itoa(count))
	script.Stderr = os.Stderr
	out, err := script.Output()
	if err != nil {
		tb.Fatal(err)
	}
	var cases []judged
	for line := range bytes.Lines(out) {
		var c judged
		if err := json.Unmarshal(line, &c); err != nil {
			tb.Fatal(err)
		}
		cases = append(cases, c)
	}
	return cases
}

func TestOperatorsAgainstOnnxruntime(t *testing.T) {
	tried := map[string]int{}
	for _, c := range judgedModels(t, *judgeCount) {
		tried[c.Name]++
		if !t.Run(c.Name, c.check) {
			t.Log(c.Text)
		}
	}
	for _, name := range Operators() {
		// ZipMap gives no tensor; the reference outputs of a classifier cover it.
		if name = strings.TrimPrefix(name, "ai.onnx.ml."); tried[name] < *judgeCount/2 && name != "ZipMap" {
			t.Errorf("onnxruntime ran only %d models of %s", tried[name], name)
		}
	}
}

func (c judged) check(t *testing.T) {
	g := mustRead(t, c.Model)
	for i, p := range g.Outputs {
		if !slices.Equal(p.Shape, c.Shapes[i]) {
			t.Fatalf("output %d has the shape %v, want %v", i, p.Shape, c.Shapes[i])
		}
	}
	tolerance := 2e-5
	if g.Inputs[0].Type == graph.Float16 {
		tolerance = 4e-3
	}
	compare(t, g.Eval(c.X), c.Y, tolerance)
	compare(t, graphtest.Midpoints(g, c.X), c.Y, tolerance)
	graphtest.Check(t, g, c.X)
	if _, heads := g.Logits(); heads == nil && g.Inputs[0].Type == graph.Float32 {
		graphtest.Covers(t, g, c.X, c.Y)
	}
}
