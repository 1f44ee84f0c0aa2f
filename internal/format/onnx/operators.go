package onnx

import (
	"math"
	"slices"
	"strings"
	"sync"

	"holdfast/internal/curve"
	"holdfast/internal/graph"
)

// An operator is the conversion of one kind of node.
type operator struct {
	// name starts with the domain, unless that is the default one.
	name string
	// inputs is the most that any opset allows.
	inputs int
	// attributes lists those that convert reads or may ignore.
	attributes string
	convert    func(*call) graph.Tensor
}

// Operators returns the names of the supported operators, in order.
func Operators() []string {
	var names []string
	for _, op := range operators() {
		names = append(names, op.name)
	}
	return names
}

const (
	many    = math.MaxInt
	window  = "auto_pad dilations kernel_shape pads strides"
	reduced = "axes keepdims noop_with_empty_axes"
)

var operators = sync.OnceValue(func() []operator {
	all := slices.Concat(linearOperators(), shapeOperators(), neuronOperators(), staticOperators(), classOperators())
	slices.SortFunc(all, func(a, b operator) int { return strings.Compare(a.name, b.name) })
	return all
})

func linearOperators() []operator {
	return []operator{
		{"Add", 2, "", arithmetic(graph.Add)},
		{"AveragePool", 1, window + " ceil_mode count_include_pad", (*call).averagePool},
		{"BatchNormalization", 5, "epsilon momentum spatial training_mode", (*call).batchNormalization},
		{"Conv", 3, window + " group", (*call).conv},
		{"ConvTranspose", 3, window + " group output_padding output_shape", (*call).convTranspose},
		{"Div", 2, "", arithmetic(graph.Div)},
		{"Gemm", 3, "alpha beta transA transB", (*call).gemm},
		{"GlobalAveragePool", 1, "", globalPool((*call).average)},
		{"MatMul", 2, "", (*call).matMul},
		{"Mean", many, "", func(c *call) graph.Tensor { return c.Binary(graph.Div, c.sum(), c.like(float64(len(c.in)))) }},
		{"Mul", 2, "", arithmetic(graph.Mul)},
		{"Neg", 1, "", func(c *call) graph.Tensor { return c.Scale(c.arg(0), -1) }},
		{"ReduceMean", 2, reduced, reduction((*call).average)},
		{"ReduceSum", 2, reduced, reduction((*call).total)},
		{"Resize", 4, "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside extrapolation_value keep_aspect_ratio_policy mode nearest_mode", (*call).resize},
		{"Sub", 2, "", arithmetic(graph.Sub)},
		{"Sum", many, "", (*call).sum},
		{"Upsample", 2, "mode scales", (*call).resize},
		{"ai.onnx.ml.Scaler", 1, "offset scale", (*call).scaler},
	}
}

func shapeOperators() []operator {
	return []operator{
		{"Cast", 1, "round_mode saturate to", (*call).cast},
		{"CastLike", 2, "round_mode saturate", func(c *call) graph.Tensor { return c.castTo(c.arg(0), c.Type(c.arg(1))) }},
		{"Concat", many, "axis", (*call).concat},
		{"DepthToSpace", 1, "blocksize mode", (*call).depthToSpace},
		{"Dropout", 3, "ratio seed", (*call).dropout},
		{"Expand", 2, "", (*call).expand},
		{"Flatten", 1, "axis", (*call).flatten},
		{"Gather", 2, "axis", func(c *call) graph.Tensor { return c.lookUp(c.int("axis", 0), c.arg(1)) }},
		{"Identity", 1, "", (*call).identity},
		{"Pad", 4, "mode pads value", (*call).pad},
		{"Reshape", 2, "allowzero", (*call).reshape},
		{"Slice", 5, "axes ends starts", (*call).slice},
		{"SpaceToDepth", 1, "blocksize", (*call).spaceToDepth},
		{"Split", 2, "axis num_outputs split", (*call).split},
		{"Squeeze", 2, "axes", (*call).squeeze},
		{"Tile", 2, "", (*call).tile},
		{"Transpose", 1, "perm", (*call).transpose},
		{"Unsqueeze", 2, "axes", (*call).unsqueeze},
		{"Where", 3, "", (*call).where},
	}
}

func neuronOperators() []operator {
	return []operator{
		{"Abs", 1, "", func(c *call) graph.Tensor { return c.leaky(c.like(-1)) }},
		{"Celu", 1, "alpha", (*call).celu},
		{"Clip", 3, "max min", (*call).clip},
		{"Elu", 1, "alpha", func(c *call) graph.Tensor { return c.elu(c.arg(0), c.float("alpha", 1)) }},
		{"Erf", 1, "", (*call).erf},
		{"Gelu", 1, "approximate", (*call).gelu},
		{"GlobalMaxPool", 1, "", globalPool((*call).largest)},
		{"HardSigmoid", 1, "alpha beta", (*call).hardSigmoid},
		{"HardSwish", 1, "", (*call).hardSwish},
		{"LeakyRelu", 1, "alpha", func(c *call) graph.Tensor { return c.leaky(c.like(c.float("alpha", 0.01))) }},
		{"Max", many, "", func(c *call) graph.Tensor { return c.Max(c.args()...) }},
		{"MaxPool", 1, window + " ceil_mode storage_order", (*call).maxPool},
		{"Min", many, "", func(c *call) graph.Tensor { return c.min(c.args()...) }},
		{"Mish", 1, "", (*call).mish},
		{"PRelu", 2, "", func(c *call) graph.Tensor { return c.leaky(c.Broadcast(c.arg(1), c.arg(0).Shape)) }},
		{"Pow", 2, "", (*call).pow},
		{"Reciprocal", 1, "", func(c *call) graph.Tensor { return c.Binary(graph.Div, c.like(1), c.arg(0)) }},
		{"ReduceMax", 2, reduced, reduction((*call).largest)},
		{"ReduceMin", 2, reduced, reduction((*call).least)},
		{"Relu", 1, "", func(c *call) graph.Tensor { return c.Relu(c.arg(0)) }},
		{"Selu", 1, "alpha gamma", (*call).selu},
		{"Sigmoid", 1, "", smooth(curve.Sigmoid, 0)},
		{"Softplus", 1, "", smooth(curve.Softplus, 0)},
		{"Sqrt", 1, "", smooth(curve.Power, 0.5)},
		{"Swish", 1, "alpha", (*call).swish},
		{"Tanh", 1, "", smooth(curve.Tanh, 0)},
	}
}

// staticOperators make constants, or take only constants.
func staticOperators() []operator {
	return []operator{
		{"And", 2, "", predicate(func(a, b float64) bool { return a != 0 && b != 0 })},
		{"Ceil", 1, "", rounding(math.Ceil)},
		{"Constant", 0, "value value_float value_floats value_int value_ints", (*call).constantNode},
		{"ConstantOfShape", 1, "value", (*call).constantOfShape},
		{"Equal", 2, "", predicate(func(a, b float64) bool { return a == b })},
		{"Floor", 1, "", rounding(math.Floor)},
		{"Greater", 2, "", predicate(func(a, b float64) bool { return a > b })},
		{"GreaterOrEqual", 2, "", predicate(func(a, b float64) bool { return a >= b })},
		{"Less", 2, "", predicate(func(a, b float64) bool { return a < b })},
		{"LessOrEqual", 2, "", predicate(func(a, b float64) bool { return a <= b })},
		{"Mod", 2, "fmod", (*call).mod},
		{"Not", 1, "", func(c *call) graph.Tensor { return c.Binary(graph.Sub, c.like(1), c.fixed(0)) }},
		{"Or", 2, "", predicate(func(a, b float64) bool { return a != 0 || b != 0 })},
		{"Range", 3, "stash_type", (*call).rangeNode},
		{"ReduceProd", 2, reduced, reduction((*call).product)},
		{"Round", 1, "", rounding(math.RoundToEven)},
		{"Shape", 1, "end start", (*call).shape},
		{"Size", 1, "", func(c *call) graph.Tensor { return c.Scalar(graph.Integer, float64(c.arg(0).Size())) }},
	}
}

// classOperators stand at the end of a classifier.
func classOperators() []operator {
	return []operator{
		{"ArgMax", 1, "axis keepdims select_last_index", (*call).argMax},
		{"LogSoftmax", 1, "axis", softmax(graph.LogSoftmax)},
		{"Softmax", 1, "axis", softmax(graph.Softmax)},
		{"ai.onnx.ml.ArrayFeatureExtractor", 2, "", (*call).arrayFeatureExtractor},
		{"ai.onnx.ml.ZipMap", 1, "classlabels_int64s classlabels_strings", (*call).identity},
	}
}
