package holdfast

import (
	"bytes"

	"holdfast/internal/format/nnet"
	"holdfast/internal/format/rlv"
	"holdfast/internal/format/source"
	"holdfast/internal/format/vnnlib"
	"holdfast/internal/query"
)

// A Property describes a violation: the inputs and outputs that must not occur.
// It is safe for concurrent use.
type Property struct {
	path    string
	formula *query.Formula
	// networks holds the declarations of VNN-LIB 2.0.
	networks []vnnlib.Network
	// undeclared marks a format that leaves the network to say what the variables
	// are, and to bound the inputs further.
	undeclared bool
	// digest returns the SHA-256 of the text. Both are nil for a property made in memory.
	text   []byte
	digest func() string
}

// newProperty returns a property that was made in memory.
func newProperty(f *query.Formula) *Property { return &Property{path: "property", formula: f} }

// LoadProperty reads a property, which may be gzipped: VNN-LIB 1.0 or 2.0, one
// of Marabou's text properties, or the assertions of a .rlv file.
func LoadProperty(path string) (*Property, error) {
	text, err := source.Text(path)
	if err != nil {
		return nil, err
	}
	return ParseProperty(path, text)
}

// ParseProperty reads a property from text. Errors call it by name.
func ParseProperty(name string, text []byte) (_ *Property, err error) {
	defer rescue(&err)
	p := &Property{path: name, text: text, digest: digestOf(text)}
	switch ext := source.Ext(name); {
	case ext == ".onnx" || ext == ".nnet":
		err = source.Errorf(name, 0, "this looks like a network, not a property; give the network first")
	case bytes.IndexByte(text, 0) >= 0:
		err = source.Errorf(name, 0, "a property must be text in UTF-8, but this file has zero bytes")
	case ext == ".rlv":
		if _, p.formula, err = rlv.Parse(name, text); err == nil && p.formula == nil {
			err = source.Errorf(name, 0, "the file asserts nothing")
		}
	case ext == ".vnnlib" || startsLikeVNNLIB(text):
		var file *vnnlib.File
		if file, err = vnnlib.Parse(name, text); err == nil {
			p.formula, p.networks = &file.Formula, file.Networks
		}
	default:
		p.undeclared = true
		p.formula, err = nnet.ParseProperty(name, text)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func startsLikeVNNLIB(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	return len(text) > 0 && (text[0] == '(' || text[0] == ';')
}

// Networks returns the names of the networks that a VNN-LIB 2.0 property needs
// a model for. It returns none for the other formats, which speak of one network.
func (p *Property) Networks() []string {
	var names []string
	for _, n := range p.networks {
		if n.EqualTo == "" {
			names = append(names, n.Name)
		}
	}
	return names
}
