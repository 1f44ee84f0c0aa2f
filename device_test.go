package holdfast_test

import (
	"path/filepath"
	"strings"
	"testing"

	"holdfast"
	"holdfast/internal/opencl/opencltest"
)

func TestADeviceGivesTheSameVerdictsAndProofsThatCheck(t *testing.T) {
	name := opencltest.Devices(t)[0].Name()
	for seed, sizes := range [][]int{{40, 24, 1}, {35, 11, 9, 7, 2}, {33, 13, 13, 1}} {
		m := model{seed: uint64(seed), sizes: sizes, activation: "Relu"}
		network, n := m.file(t), m.load(t)
		const radius = 0.4
		lowest := least(t, n, radius)
		for want, threshold := range map[holdfast.Verdict]float64{holdfast.Unsat: lowest.Bound - 0.01, holdfast.Sat: lowest.Attained + 0.01} {
			proof, p := filepath.Join(t.TempDir(), "proof"), below(n, radius, threshold)
			r := ok(holdfast.Verify(t.Context(), n, p, with(func(o *holdfast.Options) { o.Device, o.Proof = name, proof })))
			if r.Verdict != want || r.Device != name || len(r.Warnings) > 0 {
				t.Fatalf("%s: %s on %s, want %s; warnings %q", network, r.Verdict, r.Device, want, r.Warnings)
			}
			if _, err := holdfast.Check(t.Context(), n, p, proof, patient); err != nil {
				t.Errorf("%v, %s: %v", sizes, want, err)
			}
			if r := ok(holdfast.Verify(t.Context(), n, p, patient)); r.Verdict != want || r.Device != "cpu" {
				t.Errorf("%v: by default, %s on %s", sizes, r.Verdict, r.Device)
			}
		}
	}
}

func TestADeviceThatIsNotThereIsAnError(t *testing.T) {
	n := model{seed: 1, sizes: []int{2, 3, 1}, activation: "Relu"}.load(t)
	for name, want := range map[string]string{"opencl:99": "is not found", "cuda": "no device is called", "cpu:0": "no device is called", "opencl:-1": "no device is called"} {
		_, err := holdfast.Verify(t.Context(), n, below(n, 1, 0), with(func(o *holdfast.Options) { o.Device = name }))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
