package holdfast

import (
	"errors"

	"holdfast/internal/graph"
	"holdfast/internal/query"
)

// An Inspection describes a network, and perhaps a property of it.
type Inspection struct {
	Format     string         `json:"format"`
	Producer   string         `json:"producer,omitempty"`
	Inputs     []Port         `json:"inputs"`
	Outputs    []Port         `json:"outputs"`
	Operators  map[string]int `json:"operators"`
	Parameters int            `json:"parameters"`
	// ReLUs, Curves and Products count the neurons that the verifier sees.
	ReLUs    int `json:"relus"`
	Curves   int `json:"curves"`
	Products int `json:"products"`
	// Property is nil if none was given, or if something is unsupported.
	Property *PropertyInspection `json:"property,omitempty"`
	// Unsupported has a line for each thing that stands in the way of verifying.
	Unsupported []string `json:"unsupported"`
	// Devices lists what can run the search here.
	Devices []Device `json:"devices"`
}

// A Port is an input or an output tensor of a network.
type Port struct {
	Name  string `json:"name"`
	Type  string `json:"type"`
	Shape []int  `json:"shape"`
}

// A PropertyInspection describes a property as the verifier sees it.
type PropertyInspection struct {
	Inputs  int `json:"inputs"`
	Outputs int `json:"outputs"`
	// FreeInputs is the most inputs that vary within one box.
	FreeInputs int `json:"free_inputs"`
	Boxes      int `json:"boxes"`
	// Clauses are the ways to violate, and Constraints the comparisons in them.
	Clauses     int        `json:"clauses"`
	Constraints int        `json:"constraints"`
	Arithmetic  Arithmetic `json:"arithmetic"`
}

// Inspect describes the network in a file and, unless its path is empty, a
// property. What is unsupported is listed, and is no error; a file that cannot
// be read is one.
func Inspect(networkPath, propertyPath string) (_ *Inspection, err error) {
	defer rescue(&err)
	n, err := LoadNetwork(networkPath)
	if refused, ok := errors.AsType[*graph.UnsupportedError](err); ok {
		return newInspection(refused.Summary), nil
	} else if err != nil {
		return nil, err
	}
	in, p := newInspection(n.graph.Summary()), n.property
	if propertyPath != "" {
		if p, err = LoadProperty(propertyPath); err != nil {
			return nil, err
		}
	}
	if _, err := n.lowered[Real](); err != nil {
		in.Unsupported = append(in.Unsupported, err.Error())
	}
	if p == nil {
		return in, nil
	}
	if t, err := fit(map[string]*Network{"": n}, p, ""); err != nil {
		in.Unsupported = append(in.Unsupported, err.Error())
	} else {
		in.Property = t.inspect()
	}
	return in, nil
}

func newInspection(s graph.Summary) *Inspection {
	return &Inspection{
		Format: s.Format, Producer: s.Producer, Operators: s.Operators,
		Inputs: publicPorts(s.Inputs), Outputs: publicPorts(s.Outputs),
		Parameters: s.Parameters, ReLUs: s.ReLUs, Curves: s.Curves, Products: s.Products,
		Unsupported: append([]string{}, s.Unsupported...), Devices: Devices(),
	}
}

func publicPorts(ports []graph.Port) []Port {
	out := make([]Port, len(ports))
	for i, p := range ports {
		out[i] = Port{p.Name, p.Type.String(), append([]int{}, p.Shape...)}
	}
	return out
}

func (t *prepared) inspect() *PropertyInspection {
	regions := t.problem.Query.Regions
	in := &PropertyInspection{Inputs: t.formula.Inputs, Outputs: t.formula.Outputs, Boxes: len(regions), Arithmetic: t.arithmetic}
	for i := range regions {
		in.FreeInputs = max(in.FreeInputs, freeInputs(&regions[i]))
		in.Clauses += len(regions[i].Clauses)
		in.Constraints += len(regions[i].Rows)
	}
	return in
}

func freeInputs(r *query.Region) int {
	free := 0
	for i := range r.Lo {
		if r.Lo[i].Cmp(r.Hi[i]) < 0 {
			free++
		}
	}
	return free
}
