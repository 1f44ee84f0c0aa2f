package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"github.com/nats-io/nats-server/v2/server"
)

// DefaultListen is where a server listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:4222"

// ServerOptions describe an embedded server.
type ServerOptions struct {
	// Listen is HOST:PORT, where port 0 takes any that is free. Store is its folder.
	Listen, Store string
	// Token is by default what Token returns, which is made if there is none.
	Token string
	// Cert and Key are files for TLS, which is required except on loopback.
	Cert, Key string
}

// A Server is an embedded NATS server.
type Server struct{ nats *server.Server }

// Serve starts a server, and returns once it takes connections.
func Serve(o ServerOptions) (_ *Server, err error) {
	if o.Listen == "" {
		o.Listen = DefaultListen
	}
	host, port, err := net.SplitHostPort(o.Listen)
	options := &server.Options{Host: host, JetStream: true, StoreDir: o.Store, Authorization: o.Token, NoSigs: true}
	if err == nil {
		options.Port, err = strconv.Atoi(port)
	}
	switch {
	case err != nil || options.Port < 0:
		return nil, fmt.Errorf("--listen takes HOST:PORT, not %q", o.Listen)
	case o.Store == "":
		return nil, errors.New("--store is needed: a folder for the server's queues and files")
	case (o.Cert == "") != (o.Key == "") || o.Cert == "" && !loopback(host):
		return nil, errors.New("give both --tls-cert and --tls-key; only a server on loopback can do without them")
	case options.Port == 0:
		options.Port = server.RANDOM_PORT
	}
	if o.Cert != "" {
		if options.TLSConfig, err = server.GenTLSConfig(&server.TLSConfigOpts{CertFile: o.Cert, KeyFile: o.Key}); err != nil {
			return nil, err
		}
	}
	if o.Token == "" {
		if options.Authorization, err = Token(true); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(o.Store, 0o700); err != nil {
		return nil, err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	var log faults
	s.SetLogger(&log, false, false)
	if s.Start(); log.first() != nil || !s.ReadyForConnections(attempt) {
		s.Shutdown()
		return nil, errors.Join(errors.New("the server did not start"), log.first())
	}
	return &Server{s}, nil
}

// Address returns the HOST:PORT that the server listens on.
func (s *Server) Address() string { return s.nats.Addr().String() }

// Close stops the server. Its store keeps the queues for the next start.
func (s *Server) Close() {
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

// faults is a log that keeps only the first fatal message.
type faults struct {
	mu  sync.Mutex
	err error
}

func (f *faults) Fatalf(format string, args ...any) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func (f *faults) first() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}

func (*faults) Noticef(string, ...any) {}
func (*faults) Warnf(string, ...any)   {}
func (*faults) Errorf(string, ...any)  {}
func (*faults) Debugf(string, ...any)  {}
func (*faults) Tracef(string, ...any)  {}

func loopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// TokenFile returns the place of the token that is used unless HOLDFAST_TOKEN is set.
func TokenFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "holdfast", "token"), err
}

// Token returns HOLDFAST_TOKEN, or else the content of TokenFile. If create is set and
// there is no such file, it makes one that only the user can read.
func Token(create bool) (string, error) {
	if token := os.Getenv("HOLDFAST_TOKEN"); token != "" {
		return token, nil
	}
	path, err := TokenFile()
	if err != nil {
		return "", fmt.Errorf("set HOLDFAST_TOKEN: %w", err)
	}
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) && create {
		text = []byte(rand.Text() + "\n")
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, text, 0o600))
	}
	if token := strings.TrimSpace(string(text)); err == nil && token != "" {
		return token, nil
	}
	return "", fmt.Errorf("there is no token: set HOLDFAST_TOKEN, or put the server's in %s", path)
}
