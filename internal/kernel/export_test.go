package kernel

import "testing"

// UsePlain makes the twins the kernels, for one test.
func UsePlain(t *testing.T) {
	fastest := active
	active = plain
	t.Cleanup(func() { active = fastest })
}
