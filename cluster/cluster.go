// Package cluster carries runs over many machines on NATS JetStream.
//
// [Dial] gives a link for Options.Cluster and for [holdfast.Work], and [Serve] runs an
// embedded server. Tasks wait in a work queue, from which JetStream delivers them again
// if a worker falls silent. Replies go to a second stream, files to an object store by
// their hashes, and which runs and queries are still wanted to a key-value store.
package cluster

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"holdfast"
)

// The names of the streams, subjects and stores.
const (
	taskStream, taskSubject   = "HOLDFAST_TASKS", "holdfast.task."
	replyStream, replySubject = "HOLDFAST_REPLIES", "holdfast.reply."
	idleSubject               = "holdfast.idle"
	fileStore, liveStore      = "HOLDFAST_FILES", "HOLDFAST_LIVE"
	workerGroup               = "workers"
)

const (
	// A worker speaks up every heartbeat, and loses its tasks after patience.
	heartbeat, patience = 500 * time.Millisecond, 4 * time.Second
	// A run is taken to have ended once its submitter has been silent for runLife.
	runLife = time.Minute
	// A task that workers vanished with this often is a failure.
	mostDeliveries = 4
	// inlineBytes keeps a message, in base64, under the default limit of NATS.
	inlineBytes = 600 << 10
	// attempt limits one request, after which it is made again.
	attempt = 5 * time.Second
)

// An Address says how to reach a server.
type Address struct {
	// Server is HOST:PORT, or several with commas between them.
	Server string
	// Token is by default what Token returns.
	Token string
	// CA, if set, is a file with the certificates to trust in place of the system's.
	CA string
}

// A Link is a connection to a cluster. It reconnects for as long as it takes.
type Link struct {
	conn    *nats.Conn
	js      jetstream.JetStream
	tasks   jetstream.Stream
	replies jetstream.Stream
	files   jetstream.ObjectStore
	live    jetstream.KeyValue
	crew
}

// Dial connects, with TLS unless every server is on loopback, and sets up the streams.
func Dial(ctx context.Context, a Address) (_ *Link, err error) {
	if a.Token == "" {
		if a.Token, err = Token(false); err != nil {
			return nil, err
		}
	}
	options := []nats.Option{nats.Name("holdfast"), nats.Token(a.Token), nats.MaxReconnects(-1), nats.ReconnectWait(heartbeat / 2), nats.NoCallbacksAfterClientClose()}
	options = append(options, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	secure := a.CA != ""
	for server := range strings.SplitSeq(a.Server, ",") {
		if !strings.Contains(server, "://") {
			server = "nats://" + server
		}
		u, err := url.Parse(strings.TrimSpace(server))
		if err != nil || u.Hostname() == "" {
			return nil, fmt.Errorf("--server takes HOST:PORT, not %q", a.Server)
		}
		secure = secure || !loopback(u.Hostname())
	}
	if secure {
		options = append(options, nats.Secure())
	} else { // a server must not lead an unencrypted client to other machines
		options = append(options, nats.IgnoreDiscoveredServers())
	}
	if a.CA != "" {
		options = append(options, nats.RootCAs(a.CA))
	}
	l := &Link{}
	if l.conn, err = nats.Connect(a.Server, options...); errors.Is(err, nats.ErrAuthorization) {
		return nil, fmt.Errorf("%s refuses the token; set HOLDFAST_TOKEN to the server's", a.Server)
	}
	if err == nil {
		if err = l.setUp(ctx); err != nil {
			l.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.Server, err)
	}
	return l, nil
}

// Close ends the connection.
func (l *Link) Close() {
	_ = l.conn.FlushTimeout(heartbeat)
	l.conn.Close()
}

func (l *Link) setUp(ctx context.Context) (err error) {
	const replyLife, versionKey = 7 * 24 * time.Hour, "holdfast_version"
	ctx, cancel := context.WithTimeout(ctx, 4*attempt)
	defer cancel()
	if l.js, err = jetstream.New(l.conn); err != nil {
		return err
	}
	// What exists is kept, so that an administrator may give it replicas or limits.
	stream := func(c jetstream.StreamConfig) (jetstream.Stream, error) {
		return openOrCreate(func() (jetstream.Stream, error) { return l.js.Stream(ctx, c.Name) }, func() (jetstream.Stream, error) { return l.js.CreateStream(ctx, c) })
	}
	if l.tasks, err = stream(jetstream.StreamConfig{
		Name: taskStream, Subjects: []string{taskSubject + "*"}, Retention: jetstream.WorkQueuePolicy, Metadata: map[string]string{versionKey: holdfast.Version},
	}); err != nil {
		return err
	}
	// Tasks name neurons by numbers that may differ from one version to the next.
	if version := l.tasks.CachedInfo().Config.Metadata[versionKey]; version != holdfast.Version {
		return fmt.Errorf("this is Holdfast %s, but the cluster runs %s; use that version, or give the server a new store", holdfast.Version, version)
	}
	if l.replies, err = stream(jetstream.StreamConfig{Name: replyStream, Subjects: []string{replySubject + "*"}, MaxAge: replyLife}); err != nil {
		return err
	}
	if l.files, err = openOrCreate(func() (jetstream.ObjectStore, error) { return l.js.ObjectStore(ctx, fileStore) }, func() (jetstream.ObjectStore, error) {
		return l.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: fileStore})
	}); err != nil {
		return err
	}
	if l.live, err = openOrCreate(func() (jetstream.KeyValue, error) { return l.js.KeyValue(ctx, liveStore) }, func() (jetstream.KeyValue, error) {
		return l.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: liveStore, TTL: runLife})
	}); err != nil {
		return err
	}
	l.queue, err = l.tasks.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{Durable: workerGroup, AckWait: patience, MaxAckPending: -1, MaxWaiting: 1 << 16})
	return err
}

func openOrCreate[T any](open, create func() (T, error)) (T, error) {
	if found, err := open(); err == nil {
		return found, nil
	}
	if made, err := create(); err == nil || !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) && !errors.Is(err, jetstream.ErrBucketExists) {
		return made, err
	}
	return open()
}

// persist repeats a request for as long as the server is away. Each must be safe to repeat.
func (l *Link) persist(ctx context.Context, limit time.Duration, request func(context.Context) error) error {
	// A server that is there and still refuses this often means it.
	const mostRefusals = 20
	for refusals := 0; ; {
		one, cancel := context.WithTimeout(ctx, limit)
		err := request(one)
		if cancel(); l.conn.IsConnected() {
			refusals++
		}
		if err == nil || ctx.Err() != nil || l.conn.IsClosed() || refusals == mostRefusals {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(heartbeat / 2):
		}
	}
}

// transfer limits the sending of one file.
const transfer = 10 * time.Minute

// Put stores content by its hash.
func (l *Link) Put(ctx context.Context, content io.ReadSeeker) (hash string, err error) {
	sum := sha256.New()
	if _, err := io.Copy(sum, content); err != nil {
		return "", err
	}
	hash = fmt.Sprintf("%x", sum.Sum(nil))
	return hash, l.persist(ctx, transfer, func(ctx context.Context) error {
		quick, cancel := context.WithTimeout(ctx, attempt)
		defer cancel()
		if _, err := l.files.GetInfo(quick, hash); !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		}
		_, err := content.Seek(0, io.SeekStart)
		if err == nil {
			_, err = l.files.Put(ctx, jetstream.ObjectMeta{Name: hash}, content)
		}
		return err
	})
}

// Get copies stored content to a file.
func (l *Link) Get(ctx context.Context, hash, path string) error {
	return l.persist(ctx, transfer, func(ctx context.Context) error { return l.files.GetFile(ctx, hash, path) })
}

// Forget removes stored content, if it can.
func (l *Link) Forget(ctx context.Context, hash string) {
	ctx, cancel := context.WithTimeout(ctx, attempt)
	defer cancel()
	_ = l.files.Delete(ctx, hash)
}

// crew is the part of a link that only a worker uses.
type crew struct {
	queue jetstream.Consumer
	watch sync.Once

	mu sync.Mutex
	// leases holds the tasks in hand, and heard when each run last showed that it lives.
	leases map[*lease]bool
	heard  map[string]time.Time
	idle   *nats.Subscription
}
