package main

import (
	"unsafe"

	"holdfast/internal/kernel"
)

// The registers of a machine. Each machine has its own types for them.
type (
	word any // an integer or a pointer
	vec  any // floating-point numbers
	mask any // the outcome of a comparison
)

// An address is base + index + offset, in bytes. The index may be nil.
type address struct {
	base, index word
	offset      int
}

func at(base word, offset int) address { return address{base: base, offset: offset} }

// A machine emits instructions. An operation returns a new register, unless its
// name ends in To.
type machine interface {
	integers
	// width is the size of a vector register in bytes, and registers their number.
	width() int
	registers() int
	// single and double work on vectors of float32 and of float64.
	single() floats
	double() floats
	// widenTo adds the float32s of v to as many float64s in memory.
	widenTo(dst address, v vec)
	// storeNarrow stores the float64s of v as float32s.
	storeNarrow(dst address, v vec)
	// result returns the sum of the float64s of v from the kernel.
	result(v vec)
}

type integers interface {
	// argument loads an integer, a pointer or a slice's base; length loads its length.
	argument(name string) word
	length(name string) word
	loadWord(a address) word
	loadInt32(a address) word
	// prefetch asks for memory that is needed soon. The address need not be valid.
	prefetch(a address)
	number(n int) word
	shifted(w word, bits int) word
	product(a, b word) word
	addTo(dst, w word)
	stepTo(dst word, n int)
	// consume repeats body while count ≥ n, and takes n from count each time.
	consume(count word, n int, body func())
}

type floats interface {
	load(a address) vec
	store(a address, v vec)
	// loadOne loads the first element and zeroes the rest; storeOne stores it.
	loadOne(a address) vec
	storeOne(a address, v vec)
	broadcast(a address) vec
	broadcastArgument(name string) vec
	constant(c float32) vec
	zero() vec
	moveTo(dst, v vec)
	add(a, b vec) vec
	sub(a, b vec) vec
	mul(a, b vec) vec
	div(a, b vec) vec
	min(a, b vec) vec
	max(a, b vec) vec
	abs(a vec) vec
	// rsqrt is good to three digits.
	rsqrt(a vec) vec
	// fmaTo adds a·b to dst with one rounding.
	fmaTo(dst, a, b vec)
	// less is false where either side is NaN.
	less(a, b vec) mask
	both(a, b mask) mask
	// choose takes yes where m is set, and no elsewhere; only takes zero there.
	choose(m mask, yes, no vec) vec
	only(m mask, yes vec) vec
}

// The layout of the kernel package's types, which is the same on amd64 and arm64.
const (
	vecSize    = int(unsafe.Sizeof(kernel.Vec{}))
	vecShift   = 7 // log₂ vecSize
	columnSize = 4 * kernel.PanelRows

	panelRows    = int(unsafe.Offsetof(kernel.Panel{}.Rows))
	panelCols    = int(unsafe.Offsetof(kernel.Panel{}.Cols))
	panelWeights = int(unsafe.Offsetof(kernel.Panel{}.Weights))
	panelBias    = int(unsafe.Offsetof(kernel.Panel{}.Bias))
	panelBracket = int(unsafe.Offsetof(kernel.Panel{}.Bracket))
	panelErr     = int(unsafe.Offsetof(kernel.Panel{}.Err))

	neuronSize   = int(unsafe.Sizeof(kernel.Neuron{}))
	neuronLo     = int(unsafe.Offsetof(kernel.Neuron{}.Lo))
	neuronHi     = int(unsafe.Offsetof(kernel.Neuron{}.Hi))
	neuronParam  = int(unsafe.Offsetof(kernel.Neuron{}.Param))
	neuronReach  = int(unsafe.Offsetof(kernel.Neuron{}.Reach))
	neuronBest   = int(unsafe.Offsetof(kernel.Neuron{}.Best))
	neuronMoment = int(unsafe.Offsetof(kernel.Neuron{}.Moment))
	neuronSquare = int(unsafe.Offsetof(kernel.Neuron{}.Square))
	neuronScore  = int(unsafe.Offsetof(kernel.Neuron{}.Score))

	sumsBound = int(unsafe.Offsetof(kernel.Sums{}.Bound))
	sumsSlack = int(unsafe.Offsetof(kernel.Sums{}.Slack))
	sumsGamma = int(unsafe.Offsetof(kernel.Sums{}.Gamma))

	stepBetaRate  = int(unsafe.Offsetof(kernel.Step{}.BetaRate))
	stepBetter    = int(unsafe.Offsetof(kernel.Step{}.Better))
	stepAlphaRate = int(unsafe.Offsetof(kernel.Step{}.AlphaRate))

	factorSize = int(unsafe.Sizeof(kernel.Factor{}))
)
