package holdfast

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"path/filepath"
	"sync"

	"holdfast/internal/format/onnx"
	"holdfast/internal/format/source"
)

// A networkCache loads each network of a batch once, while they fit. The zero value
// is ready, and it is safe for concurrent use.
type networkCache struct {
	mu      sync.Mutex
	loaders map[string]func() (*Network, error)
	weight  int
}

// The cache is emptied when it holds more parameters than maxCachedWeight, with each
// network counted as at least minWeight. Running queries keep their own networks.
const maxCachedWeight, minWeight = 1 << 22, 1 << 14

func (c *networkCache) load(path string) (*Network, error) {
	c.mu.Lock()
	if c.loaders[path] == nil {
		if c.loaders == nil || c.weight > maxCachedWeight {
			c.loaders, c.weight = map[string]func() (*Network, error){}, 0
		}
		c.loaders[path] = sync.OnceValues(func() (*Network, error) { return c.weigh(LoadNetwork(path)) })
	}
	load := c.loaders[path]
	c.mu.Unlock()
	return load()
}

func (c *networkCache) weigh(n *Network, err error) (*Network, error) {
	weight := minWeight
	if err == nil {
		weight = max(weight, n.graph.Summary().Parameters)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.weight += weight
	return n, err
}

// A digestCache hashes each file once. The zero value is ready.
type digestCache struct{ byPath sync.Map }

func (c *digestCache) of(path string, digest func(string) string) string {
	known, ok := c.byPath.Load(path)
	if !ok {
		known, _ = c.byPath.LoadOrStore(path, digest(path))
	}
	return known.(string)
}

func shortHash(content []byte) string {
	const length = 16 // bytes, which is ample against accidents
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:length])
}

// fileDigest identifies a file's unpacked content. It is empty if the file cannot be
// read, which whoever loads the file reports.
func fileDigest(path string) string {
	content, err := source.Read(path)
	if err != nil {
		return ""
	}
	return shortHash(content)
}

// networkDigest is fileDigest with any files in which an ONNX model keeps its weights.
func networkDigest(path string) string {
	content, err := source.Read(path)
	if err != nil {
		return ""
	}
	weights := &digestingFolder{folder: folder(filepath.Dir(path)), digests: map[string]string{}}
	if bytes.Contains(content, []byte("location")) { // the key that names such a file
		_, _ = onnx.Read(content, weights)
	}
	if weights.all == "" {
		return shortHash(content)
	}
	return shortHash([]byte(shortHash(content) + weights.all))
}

// A digestingFolder hashes the files that are opened in it.
type digestingFolder struct {
	folder
	digests map[string]string
	all     string
}

func (d *digestingFolder) Open(name string) (fs.File, error) {
	if d.digests[name] == "" {
		f, err := d.folder.Open(name)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		hash := sha256.New()
		if _, err := io.Copy(hash, f); err != nil {
			return nil, err
		}
		d.digests[name] = hex.EncodeToString(hash.Sum(nil))
		d.all += d.digests[name]
	}
	return d.folder.Open(name)
}

// absolute returns a path that works from any folder, if the working one is known.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil {
		return full
	}
	return path
}
