//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

// available lists the sets that this processor runs, fastest first.
func available() []set {
	var sets []set
	if cpu.X86.HasAVX512F && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL && cpu.X86.HasFMA {
		sets = append(sets, setAVX512)
	}
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		sets = append(sets, setAVX2)
	}
	return append(sets, plain)
}
