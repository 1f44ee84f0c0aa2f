package holdfast_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"holdfast"
	"holdfast/internal/proof"
)

func TestWarmAndColdVerdictsAgree(t *testing.T) {
	type query struct {
		n    *holdfast.Network
		p    *holdfast.Property
		want holdfast.Verdict
	}
	var queries []query
	sizes := []int{12, 14, 14, 10, 1}
	for _, m := range []model{{1, sizes, "Relu", 0}, {1, sizes, "Relu", 1e-3}, {1, sizes, "Relu", 0.1}, {2, sizes, "Relu", 0}, {1, []int{12, 20, 9, 1}, "Abs", 0}, {3, []int{3, 9, 9, 1}, "Relu", 0}} {
		n := m.load(t)
		for _, radius := range []float64{0.3, 0.33} {
			low := least(t, n, radius)
			queries = append(queries, query{n, below(n, radius, low.Bound-1e-3), holdfast.Unsat}, query{n, below(n, radius, low.Attained+1e-3), holdfast.Sat})
		}
	}
	random, path := rand.New(rand.NewPCG(1, 1)), filepath.Join(t.TempDir(), "proof")
	reuse, at := new(holdfast.Reuse), 0
	for step := range 60 {
		// Most steps lead to a related query.
		at = (at + len(queries) + []int{0, 1, 2, -2, 4, -4, random.IntN(len(queries))}[random.IntN(7)]) % len(queries)
		q, o := queries[at], patient
		if o.Engine, o.NoAttack, o.Proof = []string{"auto", "auto", "milp"}[step%3], step%2 == 0, path; step > 0 {
			o.Warm = path
		}
		r := ok(holdfast.Verify(t.Context(), q.n, q.p, o))
		if _, err := holdfast.Check(t.Context(), q.n, q.p, path, patient); r.Verdict != q.want || err != nil {
			t.Fatalf("step %d, query %d: %s, want %s; the check gave %v", step, at, r.Verdict, q.want, err)
		}
		if r := ok(holdfast.Verify(t.Context(), q.n, q.p, with(func(o *holdfast.Options) { o.Reuse = reuse }))); r.Verdict != q.want {
			t.Fatalf("step %d, query %d, in memory: %s, want %s", step, at, r.Verdict, q.want)
		}
	}
}

func TestWarmStartSavesSubproblems(t *testing.T) {
	m := model{seed: 7, sizes: []int{40, 16, 16, 16, 1}, activation: "Relu"}
	n, path := m.load(t), filepath.Join(t.TempDir(), "proof")
	p := below(n, 0.2, least(t, n, 0.2).Bound-5e-3)
	cold := ok(holdfast.Verify(t.Context(), n, p, with(func(o *holdfast.Options) { o.Workers, o.Proof = 1, path })))
	m.nudge = 1e-4
	warm := ok(holdfast.Verify(t.Context(), m.load(t), p, with(func(o *holdfast.Options) { o.Workers, o.Warm = 1, path })))
	if warm.Verdict != holdfast.Unsat || 10*warm.Subproblems > 7*cold.Subproblems {
		t.Errorf("%s after %d subproblems, against %d cold", warm.Verdict, warm.Subproblems, cold.Subproblems)
	}
}

// steps counts a proof's steps of each kind.
func steps(path string) map[proof.Kind]int {
	data, counts := ok(os.ReadFile(path)), map[proof.Kind]int{}
	for _, s := range ok(proof.Open(bytes.NewReader(data), int64(len(data)))).Steps {
		counts[s.Kind]++
	}
	return counts
}

// A query that is hard enough for several tightenings, cuts and LPs needs no more leaves when
// it starts from its own proof. That proof must not hide a violation of a weaker query.
func TestAHardProofReplaysWhole(t *testing.T) {
	for _, m := range []model{{seed: 7, sizes: []int{40, 40, 1}}, {seed: 7, sizes: []int{40, 30, 20, 1}}} {
		m.activation = "Relu"
		n, first, second := m.load(t), filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "second")
		low := least(t, n, 0.4)
		p := below(n, 0.4, low.Bound-1e-3)
		for _, run := range [][2]string{{"", first}, {first, second}} {
			r := ok(holdfast.Verify(t.Context(), n, p, with(func(o *holdfast.Options) { o.Workers, o.Warm, o.Proof = 1, run[0], run[1] })))
			if _, err := holdfast.Check(t.Context(), n, p, run[1], patient); r.Verdict != holdfast.Unsat || err != nil {
				t.Fatalf("%v from %q: %s; the check gave %v", m.sizes, run[0], r.Verdict, err)
			}
		}
		if cold, warm := steps(first), steps(second); cold[proof.Cut] == 0 || warm[proof.Cut] == 0 || warm[proof.Leaf] > cold[proof.Leaf] {
			t.Errorf("%v: steps of each kind: %v cold, %v warm", m.sizes, cold, warm)
		}
		weaker := below(n, 0.4, low.Attained+1e-3)
		if r := ok(holdfast.Verify(t.Context(), n, weaker, with(func(o *holdfast.Options) { o.Warm, o.NoAttack = first, true }))); r.Verdict != holdfast.Sat {
			t.Errorf("%v: the weaker query is %s", m.sizes, r.Verdict)
		}
	}
}

func TestPartialAndDamagedProofs(t *testing.T) {
	n, path := model{seed: 7, sizes: []int{12, 14, 14, 1}, activation: "Relu"}.load(t), filepath.Join(t.TempDir(), "proof")
	p := below(n, 0.5, least(t, n, 0.5).Bound-1e-3)
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if r := ok(holdfast.Verify(ended, n, p, with(func(o *holdfast.Options) { o.Proof = path }))); r.Verdict != holdfast.Timeout {
		t.Fatal(r.Verdict)
	}
	if r := ok(holdfast.Verify(t.Context(), n, p, with(func(o *holdfast.Options) { o.Warm, o.Proof = path, path }))); r.Verdict != holdfast.Unsat {
		t.Error("after a partial proof:", r.Verdict)
	}
	damaged := ok(os.ReadFile(path))
	damaged[len(damaged)/2]++
	if _, err := holdfast.Verify(t.Context(), n, p, with(func(o *holdfast.Options) { o.Warm = write(t, "damaged", damaged) })); err == nil {
		t.Error("a damaged proof was taken")
	}
}

// TestProofFormat1Opens holds a proof that the first release wrote.
func TestProofFormat1Opens(t *testing.T) {
	files := holdfast.Files{Network: "testdata/format1/braking.onnx", Property: "testdata/format1/query.vnnlib"}
	const stored = "testdata/format1/query.proof"
	if c := ok(holdfast.CheckFiles(t.Context(), files, stored, patient)); c.Verdict != holdfast.Unsat || c.Leaves < 2 {
		t.Errorf("%+v", c)
	}
	if r := ok(holdfast.VerifyFiles(t.Context(), files, with(func(o *holdfast.Options) { o.Warm = stored }))); r.Verdict != holdfast.Unsat {
		t.Error(r.Verdict)
	}
}
