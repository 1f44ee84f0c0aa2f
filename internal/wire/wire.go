// Package wire is what a run needs of a cluster. It keeps the transport out of programs
// that work on one machine, which start faster without it.
package wire

import (
	"context"
	"io"
	"iter"
)

// A Link is a connection to a cluster. Tasks and replies are opaque to it.
type Link interface {
	// Put stores content, unless it is there already, and returns its hash.
	Put(ctx context.Context, content io.ReadSeeker) (hash string, err error)
	// Get copies content to a file. Forget removes it from the store.
	Get(ctx context.Context, hash, path string) error
	Forget(ctx context.Context, hash string)

	// Submit sends a task for each query, and calls settle once for each, with one reply for
	// every task that it came to consist of, parents first; or with a decisive reply alone.
	// A later run with the same key ends what is left of this one.
	Submit(ctx context.Context, key string, queries iter.Seq2[int, []byte], settle func(index int, replies []Reply) error) error

	// Take waits for a task.
	Take(ctx context.Context) (Lease, error)
	// SetIdle tells other workers whether this one has nothing to do.
	SetIdle(idle bool)
}

// A Reply ends one attempt at a task.
type Reply struct {
	Task string `json:"task"`
	// Children lists the tasks that this attempt handed on. It says nothing of their parts.
	Children []string `json:"children,omitempty"`
	// Decisive settles the query, whatever its other tasks find.
	Decisive bool `json:"decisive,omitempty"`
	// Failure, if set, says why there is no Body.
	Failure string `json:"failure,omitempty"`
	Body    []byte `json:"body,omitempty"`
}

// A Lease is a worker's hold on a task.
type Lease interface {
	// Body returns the task. Context ends once it is no longer needed.
	Body() ([]byte, error)
	Context() context.Context
	// Suspect reports whether earlier workers vanished with this task, and Backlog how
	// many tasks waited behind it.
	Suspect() bool
	Backlog() int
	// Wanted reports whether some worker is idle and no task waits.
	Wanted() bool
	// Spawn hands on a part of the task, and returns its name.
	Spawn(body []byte) (task string)
	// Finish sends the reply, of which it fills in Task and Children.
	Finish(r Reply)
	// Return gives the task back, for another worker.
	Return()
}
