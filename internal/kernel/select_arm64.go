//go:build !purego

package kernel

// Every arm64 processor has NEON.
func available() []set { return []set{setNEON, plain} }
