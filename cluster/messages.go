package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/nats-io/nats.go/jetstream"

	"holdfast/internal/wire"
)

// A task is a message of the work queue.
type task struct {
	Run   string `json:"run"`
	Query int    `json:"query"`
	// Name is empty for a query's first task.
	Name string `json:"name,omitempty"`
	parcel
}

// A reply is a message of the reply stream.
type reply struct {
	Query int `json:"query"`
	wire.Reply
	// Stored holds the hash of a Body that was too large to send.
	Stored string `json:"stored,omitempty"`
	// Abandoned says that the worker dropped the task, since its run seemed to have ended.
	Abandoned bool `json:"abandoned,omitempty"`
}

// A parcel is a body, or the hash under which it is stored if it is large.
type parcel struct {
	Body   []byte `json:"body,omitempty"`
	Stored string `json:"stored,omitempty"`
}

func (l *Link) wrap(ctx context.Context, body []byte) (p parcel, err error) {
	if len(body) <= inlineBytes {
		return parcel{Body: body}, nil
	}
	p.Stored, err = l.Put(ctx, bytes.NewReader(body))
	return p, err
}

func (l *Link) unwrap(ctx context.Context, p parcel) (body []byte, err error) {
	if p.Stored == "" {
		return p.Body, nil
	}
	err = l.persist(ctx, transfer, func(ctx context.Context) (err error) {
		body, err = l.files.GetBytes(ctx, p.Stored)
		return err
	})
	return body, err
}

// publish stores a message. The server drops a repeat of one with the same ID.
func (l *Link) publish(ctx context.Context, subject, id string, message any) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return l.persist(ctx, attempt, func(ctx context.Context) error {
		_, err := l.js.Publish(ctx, subject, data, jetstream.WithMsgID(id))
		return err
	})
}

func (l *Link) send(ctx context.Context, t task, body []byte) (err error) {
	if t.parcel, err = l.wrap(ctx, body); err != nil {
		return err
	}
	return l.publish(ctx, taskSubject+t.Run, fmt.Sprint(t.Run, ".", t.Query, ".", t.Name), t)
}

// The live store has a key for each run, with one of these values, and one for each query
// that was settled before all of its tasks were.
const running, ended = "running", "ended"

func queryKey(run string, query int) string { return fmt.Sprint(run, ".", query) }
