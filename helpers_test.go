package holdfast_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"holdfast"
	"holdfast/internal/format/onnxout"
)

// patient only ends a test that hangs.
var patient = holdfast.Options{Timeout: 2 * time.Minute}

func with(change func(o *holdfast.Options)) holdfast.Options {
	o := patient
	change(&o)
	return o
}

// ok returns a value, and ends the test run if it comes with an error.
func ok[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	return ok(path, os.WriteFile(path, content, 0o666))
}

// shared returns the path of a sample from outside the project, and skips if it is absent.
func shared(t *testing.T, name string) string {
	t.Helper()
	path := filepath.Join("..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		t.Skip("needs", path)
	}
	return path
}

// python runs a script with the outside judges, and skips if they are absent.
func python(t *testing.T, script string, args ...string) string {
	t.Helper()
	if exec.Command("python3", "-c", "import onnxruntime, highspy").Run() != nil {
		t.Skip("needs python3 with onnxruntime and highspy")
	}
	cmd := exec.Command("python3", append([]string{"-c", script}, args...)...)
	cmd.Stderr = os.Stderr
	return string(ok(cmd.Output()))
}

// A model is a random dense network. Nudge changes each weight by up to that share.
type model struct {
	seed       uint64
	sizes      []int
	activation string
	nudge      float64
}

func (m model) file(t *testing.T) string {
	t.Helper()
	random, noise := rand.New(rand.NewPCG(m.seed, 1)), rand.New(rand.NewPCG(m.seed, 2))
	draw := func(n int, scale float64) []float64 {
		values := make([]float64, n)
		for i := range values {
			values[i] = random.NormFloat64() * scale * (1 + m.nudge*(2*noise.Float64()-1))
		}
		return values
	}
	var file onnxout.Model
	x := file.Input("x", 1, m.sizes[0])
	for i, size := range m.sizes[1:] {
		if i > 0 {
			x = file.Node(m.activation, nil, x)
		}
		x = file.Dense(x, draw(size*m.sizes[i], 1.5/math.Sqrt(float64(m.sizes[i]))), draw(size, 0.3))
	}
	file.Output(x, 1, m.sizes[len(m.sizes)-1])
	return write(t, "model.onnx", file.Bytes())
}

func (m model) load(t *testing.T) *holdfast.Network { return ok(holdfast.LoadNetwork(m.file(t))) }

// cube returns VNN-LIB with every input within radius of zero, and the given assertions.
func cube(n *holdfast.Network, radius float64, assertions ...string) string {
	var b strings.Builder
	for i := range n.Inputs() {
		fmt.Fprintf(&b, "(declare-const X_%d Real)\n(assert (>= X_%[1]d %v))\n(assert (<= X_%[1]d %[3]v))\n", i, -radius, radius)
	}
	for i := range n.Outputs() {
		fmt.Fprintf(&b, "(declare-const Y_%d Real)\n", i)
	}
	for _, a := range assertions {
		fmt.Fprintf(&b, "(assert %s)\n", a)
	}
	return b.String()
}

func parse(text string) *holdfast.Property {
	return ok(holdfast.ParseProperty("query.vnnlib", []byte(text)))
}

// below is violated where the first output is at most the threshold.
func below(n *holdfast.Network, radius, threshold float64) *holdfast.Property {
	return parse(cube(n, radius, fmt.Sprintf("(<= Y_0 %.9f)", threshold)))
}

// least brackets the first output's least value over a cube.
func least(t *testing.T, n *holdfast.Network, radius float64) holdfast.Extreme {
	t.Helper()
	m := holdfast.BoundsMethod{Name: "exact", Gap: 1e-4, MarginsOnly: true}
	return ok(holdfast.Bounds(t.Context(), n, below(n, radius, 0), m, patient)).Boxes[0].Clauses[0].Least
}

func sample(random *rand.Rand, inputs int, radius float64) []float64 {
	x := make([]float64, inputs)
	for i := range x {
		x[i] = min(max(3*random.Float64()-1.5, -1), 1) * radius
	}
	return x
}
