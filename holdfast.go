// Package holdfast verifies neural networks. Given a network and a property,
// which describes a violation, it proves that no input violates, or finds one
// that does.
//
// [VerifyFiles] does the whole job within one deadline. To ask many questions
// of one network, use [LoadNetwork], [LoadProperty] and [Verify].
//
// Bad input is an error, never a verdict. The end of a context is a verdict,
// [Timeout], never an error.
package holdfast

import "fmt"

// Version is this release's version. The release command may stamp in another.
var Version = "0.1.0"

// An InternalError is a fault of Holdfast's own. Every other error is one of
// the input or of the options.
type InternalError struct {
	// Cause is the value of a panic, and Stack where it was caught.
	Cause any
	Stack []byte
}

func (e *InternalError) Error() string { return fmt.Sprintf("internal error: %v", e.Cause) }
