package holdfast_test

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"holdfast"
	"holdfast/internal/format/onnxout"
)

// answers checks every row of a folder's expected.csv, with the attack on and off.
func answers(t *testing.T, folder string) {
	t.Helper()
	table := csv.NewReader(bytes.NewReader(ok(os.ReadFile(filepath.Join(folder, "expected.csv")))))
	for _, row := range ok(table.ReadAll())[1:] {
		for _, off := range []bool{false, true} {
			files := holdfast.Files{Network: filepath.Join(folder, row[0]), Property: filepath.Join(folder, row[1])}
			r, err := holdfast.VerifyFiles(t.Context(), files, with(func(o *holdfast.Options) { o.NoAttack = off }))
			got := "error"
			if err == nil {
				got = string(r.Verdict)
			}
			if got != row[2] {
				t.Errorf("%v, attack off %v: %s (%v)", row[:3], off, got, err)
			}
		}
	}
}

func TestExamples(t *testing.T)    { answers(t, "examples") }
func TestSharedCases(t *testing.T) { answers(t, shared(t, "cases")) }
func TestSharedNNet(t *testing.T)  { answers(t, shared(t, "formats/nnet")) }

// build returns the network of one operation after another on a row of inputs.
func build(t *testing.T, inputs, outputs int, layers func(m *onnxout.Model, x string) string) *holdfast.Network {
	t.Helper()
	var m onnxout.Model
	m.Output(layers(&m, m.Input("x", 1, inputs)), 1, outputs)
	return ok(holdfast.LoadNetwork(write(t, "built.onnx", m.Bytes())))
}

// TestKindsOfFault has a query for each kind of fault that gives other verifiers wrong verdicts.
func TestKindsOfFault(t *testing.T) {
	same := build(t, 2, 2, func(m *onnxout.Model, x string) string { return m.Dense(x, []float64{1, 0, 0, 1}, []float64{0, 0}) })
	// The outputs are |x0| and |x1|.
	abs := build(t, 2, 2, func(m *onnxout.Model, x string) string {
		h := m.Node("Relu", nil, m.Dense(x, []float64{1, 0, -1, 0, 0, 1, 0, -1}, make([]float64, 4)))
		return m.Dense(h, []float64{1, 1, 0, 0, 0, 0, 1, 1}, []float64{0, 0})
	})
	// The output is zero but for a spike at (0.3, −0.7), of radius 1/1024.
	spike := build(t, 2, 1, func(m *onnxout.Model, x string) string {
		h := m.Node("Abs", nil, m.Dense(x, []float64{1, 0, 0, 1}, []float64{-0.3, 0.7}))
		return m.Node("Relu", nil, m.Dense(h, []float64{-1024, -1024}, []float64{1}))
	})
	turned := build(t, 6, 6, func(m *onnxout.Model, x string) string {
		x = m.Node("Mul", nil, x, m.Const([]float64{1, 1, 1, 5, 1, 1}, 6))
		x = m.Node("Add", nil, m.Node("Transpose", nil, x), m.Const([]float64{0}, 1))
		return m.Node("Transpose", nil, x)
	})
	for _, c := range []struct {
		name       string
		network    *holdfast.Network
		assertions []string
		want       holdfast.Verdict
	}{
		{"a bound met exactly", abs, []string{"(<= Y_0 0)"}, holdfast.Sat},
		{"a strict bound met exactly", abs, []string{"(< Y_0 0)"}, holdfast.Unsat},
		{"a strict bound at a corner", abs, []string{"(> (+ Y_0 Y_1) 2)"}, holdfast.Unsat},
		{"corners only", abs, []string{"(>= (+ Y_0 Y_1) 2)"}, holdfast.Sat},
		{"a narrow band", abs, []string{"(>= Y_0 0.37)", "(<= Y_0 0.370001)"}, holdfast.Sat},
		{"equality", abs, []string{"(= Y_0 0.25)", "(= X_1 (* 2 X_0))"}, holdfast.Sat},
		{"no float32 between", abs, []string{"(> Y_0 0.5)", "(< Y_0 0.50000001)"}, holdfast.Unknown},
		{"the first disjunct", same, []string{"(or (>= Y_0 0.9) (>= Y_1 3) (<= Y_1 -3))"}, holdfast.Sat},
		{"an assertion after an or", same, []string{"(or (>= Y_0 0.9) (<= Y_0 -0.9))", "(<= X_0 0.5)", "(>= Y_0 -0.5)"}, holdfast.Unsat},
		{"no spaces", same, []string{"(or(and(>= Y_0 2))(<= Y_1 -1e0))"}, holdfast.Sat},
		{"related inputs", same, []string{"(<= (+ X_0 X_1) 0.5)", "(>= (+ Y_0 Y_1) 0.6)"}, holdfast.Unsat},
		{"rows that fail only together", same, []string{"(>= (- Y_0 Y_1) 0.1)", "(>= (- Y_1 Y_0) 0.1)"}, holdfast.Unsat},
		{"a narrow input", same, []string{"(>= X_0 0)", "(<= X_0 1e-20)", "(>= Y_0 5e-21)"}, holdfast.Sat},
		{"negation", same, []string{"(not (and (<= Y_0 1) (>= Y_0 -1)))"}, holdfast.Unsat},
		{"a needle", spike, []string{"(>= Y_0 0.5)"}, holdfast.Sat},
		{"above the needle", spike, []string{"(>= Y_0 1.001)"}, holdfast.Unsat},
		{"moved elements", turned, []string{"(>= Y_3 4)"}, holdfast.Sat},
		{"unmoved elements", turned, []string{"(>= Y_2 4)"}, holdfast.Unsat},
	} {
		for _, off := range []bool{false, true} {
			p, proof := parse(cube(c.network, 1, c.assertions...)), filepath.Join(t.TempDir(), "proof")
			r := ok(holdfast.Verify(t.Context(), c.network, p, with(func(o *holdfast.Options) { o.NoAttack, o.Proof = off, proof })))
			if r.Verdict != c.want {
				t.Errorf("%s, attack off %v: %s (%s)", c.name, off, r.Verdict, r.Reason)
			}
			if _, err := holdfast.Check(t.Context(), c.network, p, proof, patient); (err == nil) == (c.want == holdfast.Unknown) {
				t.Errorf("%s: the check gave %v", c.name, err)
			}
		}
	}
}

func TestManyChoicesAreNotExpanded(t *testing.T) {
	n := model{seed: 1, sizes: []int{40, 40}}.load(t)
	var assertions []string
	for i := range 40 { // 2⁴⁰ cases
		assertions = append(assertions, fmt.Sprintf("(or (<= (+ X_%d X_%d) -0.5) (>= (+ X_%[1]d X_%[2]d) 0.5))", i, (i+1)%40))
	}
	for threshold, want := range map[string]holdfast.Verdict{"-100": holdfast.Unsat, "100": holdfast.Sat} {
		p := parse(cube(n, 1, append(assertions, "(<= Y_0 "+threshold+")")...))
		if r := ok(holdfast.Verify(t.Context(), n, p, patient)); r.Verdict != want {
			t.Errorf("threshold %s: %s", threshold, r.Verdict)
		}
	}
}

func TestFloat32SeesRounding(t *testing.T) {
	n := build(t, 1, 1, func(m *onnxout.Model, x string) string {
		big := m.Const([]float64{1 << 24}, 1)
		return m.Node("Sub", nil, m.Node("Add", nil, x, big), big)
	})
	p := parse(cube(n, 0.75, "(>= X_0 0.25)", "(<= Y_0 0.1)"))
	for arithmetic, want := range map[holdfast.Arithmetic]holdfast.Verdict{holdfast.Real: holdfast.Unsat, holdfast.Float32: holdfast.Sat} {
		if r := ok(holdfast.Verify(t.Context(), n, p, with(func(o *holdfast.Options) { o.Arithmetic = arithmetic }))); r.Verdict != want {
			t.Errorf("%s: %s (%s)", arithmetic, r.Verdict, r.Reason)
		}
	}
}

// TestEveryCompleteEngineProves also judges the verdicts by the least value, which
// TestExportAgreesWithHiGHS judges in turn.
func TestEveryCompleteEngineProves(t *testing.T) {
	for seed, sizes := range [][]int{{2, 8, 8, 1}, {4, 10, 10, 1}, {3, 5, 5, 5, 5, 1}, {14, 14, 12, 1}, {40, 14, 14, 14, 1}} {
		n := model{seed: uint64(seed), sizes: sizes, activation: []string{"Relu", "LeakyRelu"}[seed%2]}.load(t)
		low := least(t, n, 0.5)
		for _, engine := range []string{"auto", "milp", "planet", "reluplex", "bab-input", "babsb"} {
			if sizes[0] > 4 && engine != "auto" && (engine != "milp" || sizes[0] > 14) {
				continue
			}
			for _, arithmetic := range []holdfast.Arithmetic{holdfast.Real, holdfast.Float32} {
				for threshold, want := range map[float64]holdfast.Verdict{low.Bound - 2e-3: holdfast.Unsat, low.Attained + 2e-3: holdfast.Sat} {
					p, path := below(n, 0.5, threshold), filepath.Join(t.TempDir(), "proof")
					o := with(func(o *holdfast.Options) {
						o.Engine, o.Proof, o.Arithmetic, o.NoAttack = engine, path, arithmetic, true
					})
					r := ok(holdfast.Verify(t.Context(), n, p, o))
					if checked, err := holdfast.Check(t.Context(), n, p, path, o); r.Verdict != want || err != nil || checked.Verdict != want {
						t.Errorf("%v, %s, %s: %s, want %s; the check gave %v", sizes, engine, arithmetic, r.Verdict, want, err)
					}
				}
			}
		}
	}
}

func TestProofOfAnotherQueryIsRefused(t *testing.T) {
	m := model{seed: 3, sizes: []int{12, 12, 12, 1}, activation: "Relu"}
	n, path := m.load(t), filepath.Join(t.TempDir(), "proof")
	low := least(t, n, 0.5)
	p := below(n, 0.5, low.Bound-1e-3)
	ok(holdfast.Verify(t.Context(), n, p, with(func(o *holdfast.Options) { o.Proof = path })))
	whole := ok(os.ReadFile(path))
	m.seed++
	for name, err := range map[string]error{
		"a false query":   second(holdfast.Check(t.Context(), n, below(n, 0.5, low.Attained+1e-3), path, patient)),
		"a larger box":    second(holdfast.Check(t.Context(), n, below(n, 0.6, low.Bound-1e-3), path, patient)),
		"another network": second(holdfast.Check(t.Context(), m.load(t), p, path, patient)),
		"a cut-off file":  second(holdfast.Check(t.Context(), n, p, write(t, "cut", whole[:len(whole)/2]), patient)),
	} {
		if _, refused := errors.AsType[*holdfast.RefusedError](err); !refused {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func second[T any](_ T, err error) error { return err }

func TestCounterexamplesReplayInOnnxruntime(t *testing.T) {
	var args []string
	for seed, activation := range []string{"Relu", "Tanh", "Sigmoid", "Elu"} {
		path := model{seed: uint64(seed), sizes: []int{3, 10, 10, 1}, activation: activation}.file(t)
		n := ok(holdfast.LoadNetwork(path))
		threshold := least(t, n, 1).Attained + 1e-4
		r := ok(holdfast.Verify(t.Context(), n, below(n, 1, threshold), patient))
		if r.Verdict != holdfast.Sat {
			t.Fatalf("%s: %s", activation, r.Verdict)
		}
		args = append(args, path, fmt.Sprintf("%.9f", threshold), strings.Trim(fmt.Sprint(r.Input), "[]"))
	}
	got := python(t, `
import sys, numpy, onnxruntime
for path, threshold, x in zip(*[iter(sys.argv[1:])] * 3):
    y = onnxruntime.InferenceSession(path).run(None, {"x": numpy.array([x.split()], dtype=numpy.float32)})[0]
    print(y.item() <= float(threshold), end=" ")`, args...)
	if got != "True True True True " {
		t.Error(got)
	}
}

func TestExportAgreesWithHiGHS(t *testing.T) {
	var paths []string
	var wants []holdfast.Extreme
	for seed := range uint64(6) {
		n := model{seed: seed, sizes: []int{2 + 3*int(seed), 8, 8, 1}, activation: "Relu"}.load(t)
		m := ok(holdfast.Export(t.Context(), n, below(n, 1, 0), patient))
		var text bytes.Buffer
		if err := errors.Join(m.BigM(), m.WriteMPS(&text)); err != nil {
			t.Fatal(err)
		}
		paths, wants = append(paths, write(t, "query.mps", text.Bytes())), append(wants, least(t, n, 1))
	}
	optima := strings.NewReader(python(t, `
import sys, highspy
for path in sys.argv[1:]:
    h = highspy.Highs(); h.setOptionValue("output_flag", False); h.setOptionValue("mip_rel_gap", 0)
    h.readModel(path); h.run(); print(h.getObjectiveValue())`, paths...))
	for _, want := range wants {
		var optimum float64
		if ok(fmt.Fscan(optima, &optimum)); optimum < want.Bound-1e-5 || optimum > want.Attained+1e-5 {
			t.Errorf("HiGHS finds %v, outside %v to %v", optimum, want.Bound, want.Attained)
		}
	}
}

func TestFilesAsUsersSaveThem(t *testing.T) {
	pack := func(data []byte) []byte {
		var b bytes.Buffer
		w := gzip.NewWriter(&b)
		ok(w.Write(data))
		return ok(&b, w.Close()).Bytes()
	}
	network, text := ok(os.ReadFile("examples/braking.onnx")), string(ok(os.ReadFile("examples/needless_braking.vnnlib")))
	one := with(func(o *holdfast.Options) { o.Workers = 1 })
	want := ok(holdfast.VerifyFiles(t.Context(), holdfast.Files{Network: "examples/braking.onnx", Property: "examples/needless_braking.vnnlib"}, one))
	windows := []byte("\ufeff" + strings.NewReplacer("\n", "\r\n", " ", "\t").Replace(text))
	for _, files := range []holdfast.Files{
		{Network: write(t, "NET.ONNX", network), Property: write(t, "QUERY.VNNLIB", windows)},
		{Network: write(t, "net.onnx.gz", pack(network)), Property: write(t, "query.vnnlib.GZ", pack(windows))},
		{Network: write(t, "net", pack(network)), Property: write(t, "query", []byte(text))},
	} {
		if got := ok(holdfast.VerifyFiles(t.Context(), files, one)); got.Verdict != holdfast.Sat || fmt.Sprint(got.Input) != fmt.Sprint(want.Input) {
			t.Errorf("%v: %s at %v", files, got.Verdict, got.Input)
		}
	}
}

func TestBadInputNamesItsCause(t *testing.T) {
	const net, query = "examples/braking.onnx", "examples/brakes_when_close.vnnlib"
	whole, n := ok(os.ReadFile(net)), ok(holdfast.LoadNetwork(net))
	text := func(s string) string { return write(t, "q.vnnlib", []byte(s)) }
	node := func(operator string, weight float64) string {
		var m onnxout.Model
		m.Output(m.Node(operator, nil, m.Dense(m.Input("x", 1, 2), []float64{1, weight, 1, 1}, []float64{0, 0})), 1, 2)
		return write(t, "n.onnx", m.Bytes())
	}
	for cause, files := range map[string]holdfast.Files{
		"no such file":           {Network: "absent.onnx", Property: query},
		"cut off":                {Network: write(t, "cut.onnx", whole[:len(whole)/2]), Property: query},
		"give the network first": {Network: query, Property: net},
		"Erf":                    {Network: node("Erf", 1), Property: query},
		"NaN":                    {Network: node("Relu", math.NaN()), Property: query},
		"3 inputs":               {Network: net, Property: text(cube(model{sizes: []int{3, 2}}.load(t), 1))},
		"X_1":                    {Network: net, Property: text(strings.Replace(cube(n, 1), "(assert (<= X_1 1))", "", 1))},
		"Z_0":                    {Network: net, Property: text(cube(n, 1, "(<= Z_0 1)"))},
		"linear":                 {Network: net, Property: text(cube(n, 1, "(<= (* Y_0 Y_1) 1)"))},
		"nest":                   {Network: net, Property: text(cube(n, 1, strings.Repeat("(and ", 1e5)))},
	} {
		_, err := holdfast.VerifyFiles(t.Context(), files, patient)
		if _, ours := errors.AsType[*holdfast.InternalError](err); err == nil || ours || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "\n") {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}
