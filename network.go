package holdfast

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"holdfast/internal/format/nnet"
	"holdfast/internal/format/onnx"
	"holdfast/internal/format/rlv"
	"holdfast/internal/format/source"
	"holdfast/internal/graph"
	"holdfast/internal/network"
	"holdfast/internal/query"
)

// A Network is a loaded model. It is safe for concurrent use, and the work of
// preparing it is done once for all properties.
type Network struct {
	path string
	*model
	// domain is the bounds in the header of a .nnet file.
	domain []query.Bound
	// property is the one inside a .rlv file.
	property *Property
	// file is the unpacked content, and digest returns its SHA-256.
	file   []byte
	digest func() string
}

// A model is a graph with what is derived from it, each part on first use.
type model struct {
	graph   *graph.Graph
	logits  func() (*graph.Graph, []graph.Head)
	lowered map[Arithmetic]func() (*network.Net, error)
}

func newModel(g *graph.Graph) *model {
	m := &model{graph: g, logits: sync.OnceValues(g.Logits), lowered: map[Arithmetic]func() (*network.Net, error){}}
	for _, arithmetic := range []Arithmetic{Real, Float32} {
		m.lowered[arithmetic] = sync.OnceValues(func() (*network.Net, error) {
			logits, _ := m.logits()
			return logits.Lower(graph.LowerOptions{Float32: arithmetic == Float32})
		})
	}
	return m
}

// LoadNetwork reads a network, which may be gzipped. A file is read as ONNX
// unless its extension is .nnet or .rlv.
func LoadNetwork(path string) (_ *Network, err error) {
	defer rescue(&err)
	n := &Network{path: path}
	g, err := n.read()
	if err != nil {
		return nil, source.Wrap(path, err)
	}
	n.model = newModel(g)
	return n, nil
}

func (n *Network) read() (g *graph.Graph, err error) {
	ext := source.Ext(n.path)
	if ext != ".nnet" && ext != ".rlv" {
		return n.readONNX()
	}
	text, err := source.Text(n.path)
	if err != nil {
		return nil, err
	}
	n.file, n.digest = text, digestOf(text)
	if ext == ".nnet" {
		g, n.domain, err = nnet.Parse(n.path, text)
		return g, err
	}
	g, formula, err := rlv.Parse(n.path, text)
	if formula != nil {
		n.property = &Property{path: n.path, formula: formula, text: text, digest: n.digest}
	}
	return g, err
}

func (n *Network) readONNX() (*graph.Graph, error) {
	data, err := source.Read(n.path)
	if err != nil {
		return nil, err
	}
	n.file, n.digest = data, digestOf(data)
	g, err := onnx.Read(data, folder(filepath.Dir(n.path)))
	if err != nil && (startsLikeVNNLIB(bytes.TrimPrefix(data, []byte("\ufeff"))) || source.Ext(n.path) == ".txt") {
		return nil, errors.New("this looks like a property, not a network; give the network first")
	}
	return g, err
}

// withWeights returns the file with new values for some tensors of an ONNX model, and
// with any that lay in other files brought into it.
func (n *Network) withWeights(weights map[string][]float64) ([]byte, error) {
	all := map[string][]float64{}
	if formatOf(n.path) == "" && bytes.Contains(n.file, []byte("location")) { // the key that names another file
		if _, err := onnx.Read(n.file, nil); err != nil {
			for _, node := range n.graph.Nodes {
				if node.Op == graph.Const && node.Name != "" && node.Type != graph.Integer {
					all[node.Name] = node.Data.Values()
				}
			}
		}
	}
	if maps.Copy(all, weights); len(all) == 0 {
		return n.file, nil
	}
	file, err := onnx.Rewrite(n.file, all)
	return file, source.Wrap(n.path, err)
}

func digestOf(data []byte) func() string {
	return sync.OnceValue(func() string { return fmt.Sprintf("%x", sha256.Sum256(data)) })
}

// A folder opens the files inside it, and follows no link that leads outside.
type folder string

func (f folder) Open(name string) (fs.File, error) { return os.OpenInRoot(string(f), name) }

// Inputs returns the number of input elements, over all input tensors.
func (n *Network) Inputs() int { return n.graph.InputSize() }

// Outputs returns the number of output elements, over all output tensors.
func (n *Network) Outputs() int { return n.graph.OutputSize() }

// Property returns the property that a .rlv file holds, or nil.
func (n *Network) Property() *Property { return n.property }

// Run evaluates the network in its own element type. Tensors are flattened in
// row-major order, one after the other.
func (n *Network) Run(input []float64) ([]float64, error) {
	if len(input) != n.Inputs() {
		return nil, source.Errorf(n.path, 0, "the network takes %d inputs, not %d", n.Inputs(), len(input))
	}
	return n.graph.Eval(input), nil
}
