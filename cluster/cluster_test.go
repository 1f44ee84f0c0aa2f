package cluster

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"crypto/x509"
	"encoding/pem"

	"holdfast"
	"holdfast/internal/wire"
)

func serve(t testing.TB, o ServerOptions) string {
	t.Helper()
	o.Listen, o.Store = "127.0.0.1:0", t.TempDir()
	s, err := Serve(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s.Address()
}

func dial(t testing.TB, a Address) *Link {
	t.Helper()
	l, err := Dial(t.Context(), a)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(l.Close)
	return l
}

// TestLedgerCountsEachPartOnce has every task attempted twice, each time with other
// children, and delivers all replies twice in a random order.
func TestLedgerCountsEachPartOnce(t *testing.T) {
	for seed := range uint64(300) {
		random, shares := rand.New(rand.NewPCG(seed, 1)), map[string]float64{}
		var replies []wire.Reply
		var attempt func(task string, share float64, depth int)
		attempt = func(task string, share float64, depth int) {
			for try := range 2 {
				r := wire.Reply{Task: task, Body: fmt.Append(nil, task, try)}
				left := share
				for i := 0; depth > 0 && i < random.IntN(3); i++ {
					child := fmt.Sprint(task, try, "/", i, " ")
					left /= 2
					r.Children = append(r.Children, child)
					attempt(child, left, depth-1)
				}
				shares[string(r.Body)], replies = left, append(replies, r, r)
			}
		}
		attempt("", 1, 3)
		random.Shuffle(len(replies), func(i, j int) { replies[i], replies[j] = replies[j], replies[i] })
		g, sum := newLedger(nil, ""), 0.0
		for len(replies) > 0 && !g.enter(replies[0]) {
			replies = replies[1:]
		}
		for _, r := range g.settled {
			sum += shares[string(r.Body)]
		}
		if len(replies) == 0 || sum != 1 {
			t.Fatalf("seed %d: the parts add up to %v, with %d replies left", seed, sum, len(replies))
		}
	}
}

func TestTokenIsMadePrivateAndRequired(t *testing.T) {
	for _, name := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(name, t.TempDir())
	}
	t.Setenv("HOLDFAST_TOKEN", "")
	address := serve(t, ServerOptions{})
	path, _ := TokenFile()
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Error(info, err)
	}
	dial(t, Address{Server: address})
	if _, err := Dial(t.Context(), Address{Server: address, Token: "other"}); err == nil || !strings.Contains(err.Error(), "token") {
		t.Error("a wrong token:", err)
	}
}

func TestTLS(t *testing.T) {
	for _, listen := range []string{"0.0.0.0:0", ":0"} { // these are refused before anything listens
		if _, err := Serve(ServerOptions{Listen: listen, Store: t.TempDir(), Token: "t"}); err == nil || !strings.Contains(err.Error(), "tls-cert") {
			t.Errorf("%s: %v", listen, err)
		}
	}
	lender := httptest.NewTLSServer(nil) // only for its certificate, which is for 127.0.0.1
	lender.Close()
	pair, dir := lender.TLS.Certificates[0], t.TempDir()
	key, _ := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	o := ServerOptions{Token: "t", Cert: filepath.Join(dir, "cert"), Key: filepath.Join(dir, "key")}
	for path, block := range map[string]*pem.Block{o.Cert: {Type: "CERTIFICATE", Bytes: pair.Certificate[0]}, o.Key: {Type: "PRIVATE KEY", Bytes: key}} {
		if err := os.WriteFile(path, pem.EncodeToMemory(block), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	address := serve(t, o)
	if l := dial(t, Address{Server: address, Token: "t", CA: o.Cert}); !l.conn.TLSRequired() {
		t.Error("the connection is not encrypted")
	}
	if _, err := Dial(t.Context(), Address{Server: address, Token: "t"}); err == nil {
		t.Error("an unknown certificate was trusted")
	}
	if _, err := Dial(t.Context(), Address{Server: serve(t, ServerOptions{Token: "t"}), Token: "t", CA: o.Cert}); err == nil {
		t.Error("a server without TLS was taken")
	}
}

func TestOtherVersionIsRefused(t *testing.T) {
	a := Address{Server: serve(t, ServerOptions{Token: "t"}), Token: "t"}
	l := dial(t, a)
	c := l.tasks.CachedInfo().Config
	c.Metadata["holdfast_version"] = "0.0.1"
	if _, err := l.js.UpdateStream(t.Context(), c); err != nil {
		t.Fatal(err)
	}
	if _, err := Dial(t.Context(), a); err == nil || !strings.Contains(err.Error(), "the cluster runs 0.0.1") {
		t.Error(err)
	}
}

// answer replies to every task, until the test ends.
func answer(ctx context.Context, l *Link, reply func(body []byte) wire.Reply) {
	for {
		lease, err := l.Take(ctx)
		if err != nil {
			return
		}
		body, _ := lease.Body()
		go lease.Finish(reply(body))
	}
}

func TestLargeBodiesGoThroughTheStore(t *testing.T) {
	a, large := Address{Server: serve(t, ServerOptions{Token: "t"}), Token: "t"}, bytes.Repeat([]byte("weights"), 1<<19)
	go answer(t.Context(), dial(t, a), func(body []byte) wire.Reply { return wire.Reply{Body: append(body, '!')} })
	var got []byte
	err := dial(t, a).Submit(t.Context(), "", func(yield func(int, []byte) bool) { yield(0, large) }, func(_ int, replies []wire.Reply) error {
		got = replies[0].Body
		return nil
	})
	if err != nil || !bytes.Equal(got, append(large, '!')) {
		t.Error(len(got), err)
	}
}

func TestFalseCounterexampleIsNoVerdict(t *testing.T) {
	a := Address{Server: serve(t, ServerOptions{Token: "t"}), Token: "t"}
	go answer(t.Context(), dial(t, a), func([]byte) wire.Reply {
		return wire.Reply{Decisive: true, Body: []byte(`{"Verdict":5,"Input":[10,20]}`)}
	})
	files := holdfast.Files{Network: "../examples/braking.onnx", Property: "../examples/brakes_when_close.vnnlib"}
	if r, err := holdfast.VerifyFiles(t.Context(), files, holdfast.Options{Cluster: dial(t, a)}); err == nil || !strings.Contains(err.Error(), "does not replay") {
		t.Error(r, err)
	}
}

// BenchmarkTasks sends tasks of 4 KB through one server to workers that answer at once.
func BenchmarkTasks(b *testing.B) {
	a := Address{Server: serve(b, ServerOptions{Token: "t"}), Token: "t"}
	for range 16 {
		go answer(b.Context(), dial(b, a), func([]byte) wire.Reply { return wire.Reply{Body: make([]byte, 200)} })
	}
	l, body := dial(b, a), make([]byte, 4096)
	b.ResetTimer()
	err := l.Submit(b.Context(), "", func(yield func(int, []byte) bool) {
		for i := 0; i < b.N && yield(i, body); i++ {
			continue
		}
	}, func(int, []wire.Reply) error { return nil })
	if err != nil {
		b.Fatal(err)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "tasks/s")
}
