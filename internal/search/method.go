package search

// A Method is the three choices that make up a branch and bound.
type Method struct {
	Order Order
	Split Rule
	Bound Bounder
	// Adapt lets a search on neurons turn from the dual pass to the LP, while that is
	// seen to be the quicker.
	Adapt bool
}

// An Order says which subproblem comes next. The two best-first orders turn depth
// first while the queue is long.
type Order uint8

// The orders.
const (
	DepthFirst  Order = iota
	LowestBound       // the lowest bound first
	Nearest           // first where a point came nearest to violating
)

// A Rule picks what to split.
type Rule uint8

// The rules. The first four split a neuron, and the others an input.
const (
	FSB      Rule = iota // the best by BaBSR, each tried with one pass for each half
	BaBSR                // the neuron whose relaxation costs the bound most
	Polarity             // the neuron whose range is most symmetric about zero
	Violated             // the neuron that the LP's point violates most
	Gradient             // the input that the costly neurons depend on most
	Width                // the widest input
	BaBSB                // the input whose halves get the best quick bound
)

// OnInputs reports whether the rule splits inputs.
func (r Rule) OnInputs() bool { return r >= Gradient }

// A Bounder bounds a subproblem.
type Bounder uint8

// The bounders. All but the first solve an LP.
const (
	DualPass Bounder = iota // gradient steps on the dual pass
	Triangle                // each ReLU anywhere in its triangle
	Loose                   // the triangle with h ≤ u for its upper side
	Cuts                    // the triangle and a pool of ideal cuts
)
