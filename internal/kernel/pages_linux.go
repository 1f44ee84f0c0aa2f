package kernel

import "golang.org/x/sys/unix"

// preferHugePages spares large buffers most of their page faults and TLB misses.
func preferHugePages(memory []byte) { _ = unix.Madvise(memory, unix.MADV_HUGEPAGE) }
