package kernel

import "time"

// A Device runs the kernels away from the processor, such as on a GPU. A round trip
// takes too long for one kernel, so its unit is a Job: all of the steps on one batch.
// Nothing that comes back is trusted.
type Device interface {
	Name() string
	// Load copies a network to the device.
	Load(n *Network) (Resident, error)
}

// A Resident is a network on a device.
type Resident interface {
	// Room returns how many jobs on it the device should have at once, for its memory and
	// its cores.
	Room() int
	// Queue may be called by several goroutines. Each queue belongs to one.
	Queue() (Queue, error)
	// Release frees the network and its queues, which must be idle.
	Release()
}

// A Queue runs jobs side by side.
type Queue interface {
	// Add copies what a job needs.
	Add(j Job)
	// Start sets off the jobs that have been added, and does not wait for them.
	Start() error
	// Wait follows Start. It fills in the jobs' results, which last until the next Start,
	// and returns how long the device worked on them.
	Wait() (busy time.Duration, err error)
}

// A Network is panels in the order of evaluation. Its variables are the inputs and then
// the hidden neurons, and the panels from Top on are its last layer.
type Network struct {
	Inputs, Hidden, Top int
	Panels              []Placed
}

// A Placed is a panel whose first row is neuron First. Its neurons are ReLUs, or else
// equal their rows.
type Placed struct {
	*Panel
	First  int
	Linear bool
}

// A Job is an *Ascent or a *Descent.
type Job interface{ job() }

// A Runner has a device do a job, and reports whether it has.
type Runner func(Job) bool

// An Ascent is a dual pass for each of its Passes: Scatter and Relax from the last panel to
// the first, and Corner. Unless it is a trial, Gather and Advance follow each.
type Ascent struct {
	// Panels lists the hidden panels to visit, Seeded those of the last layer that any goal
	// uses, and Inputs the ranges of inputs that they read.
	Panels, Seeded []int
	Inputs         [][2]int
	// State has all hidden neurons. Only Lo, Hi, Param and Reach count.
	State  []Neuron
	Goals  [Lanes]Goal
	Passes []Pass
	// Trial leaves the parameters alone, and narrows a neuron in each pass instead. All
	// hidden panels must be listed.
	Trial bool

	// Bounds holds each pass's sum, with no allowance for rounding.
	Bounds []Vec
	// Tuned has an entry for each neuron of Panels, and Weights one for each row of the longest goal.
	Tuned   []Tuned
	Weights []Vec
}

// A Goal is a convex combination of rows of the last layer, or minus that.
type Goal struct {
	Rows    []int32
	Weights []float32
	Negate  bool
}

// A Pass holds the rates of the step that follows it or, in a trial, the range that it gives
// one neuron in each lane. A negative Neuron stands for none.
type Pass struct {
	AlphaRate, BetaRate, WeightRate float32
	Neuron                          [Lanes]int32
	Lo, Hi                          Vec
}

// Tuned is what an ascent has left in a neuron.
type Tuned struct{ Best, Score Vec }

// A Descent moves points so as to lower the highest of some rows of the last layer: Gather and
// Rectify, then Gate and Scatter, then Descend. Rows above zero join in, in proportion.
type Descent struct {
	Points []Vec
	Rows   [Lanes][]int32
	// Sizes and Sharpness have an entry for each step, and Scales for each panel. The
	// last two are Gate's.
	Sizes, Sharpness []Vec
	Scales           []float32

	// Best holds each lane's point at which the highest row was lowest.
	Best []Vec
}

func (*Ascent) job()  {}
func (*Descent) job() {}
