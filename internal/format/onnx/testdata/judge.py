"""Write random ONNX models, with onnxruntime's outputs, as lines of JSON.

Usage: judge.py SEED COUNT. Each maker below gives COUNT models. A model that
onnxruntime refuses is left out.
"""

import base64
import json
import random
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

Shape = list[int]
pick, between = random.choice, random.randint


def maybe(**attributes: Any) -> dict[str, Any]:
    """Keep about half of the attributes, so that defaults are tested too."""
    return {name: value for name, value in attributes.items() if random.random() < 0.6}


def some_shape(least: int = 1, most: int = 4) -> Shape:
    return [between(1, 4) for _ in range(between(least, most))]


def broadcastable(shape: Shape) -> Shape:
    return [pick([1, d, d]) for d in shape[between(0, len(shape)) :]]


class Model:
    """A model under construction, with a random point to run it on."""

    def __init__(self) -> None:
        self.opset = pick([7, 8, 9, 10, 11, 12, 13, 14, 17, 18, 19, 20, 21, 22, 24])
        self.dtype: type = np.float32
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[onnx.TensorProto] = []
        self.point: dict[str, np.ndarray] = {}

    def since(self, opset: int) -> None:
        self.opset = max(self.opset, opset)

    def numbers(self, shape: Shape, positive: bool) -> np.ndarray:
        return np.asarray(np.random.uniform(0.3 if positive else -2, 2, shape), self.dtype)

    def input(self, shape: Shape, positive: bool = False) -> str:
        name = f"x{len(self.point)}"
        self.point[name] = self.numbers(shape, positive)
        return name

    def const(self, value: Any, dtype: type | None = None) -> str:
        name, array = f"w{len(self.weights)}", np.asarray(value, dtype or self.dtype)
        listed = helper.make_tensor(name, helper.np_dtype_to_tensor_dtype(array.dtype), array.shape, array.flatten())
        self.weights.append(pick([listed, numpy_helper.from_array(array, name)]))
        return name

    def ints(self, value: Any) -> str:
        return self.const(value, np.int64)

    def weight(self, shape: Shape, positive: bool = False) -> str:
        return self.const(self.numbers(shape, positive))

    def either(self, shape: Shape, positive: bool = False) -> str:
        return pick([self.input, self.weight])(shape, positive)

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        return self.multi(op, 1, inputs, **attributes)[0]

    def multi(self, op: str, count: int, inputs: Sequence[str], **attributes: Any) -> list[str]:
        outputs = [f"t{len(self.nodes)}_{i}" for i in range(count)]
        self.nodes.append(helper.make_node(op, inputs, outputs, **attributes))
        return outputs

    def listed(self, op: str, x: str, name: str, values: Shape, moved: int, **attributes: Any) -> str:
        """Add a node whose list was an attribute until the opset `moved`."""
        if self.opset >= moved:
            return self.node(op, x, self.ints(values), **attributes)
        return self.node(op, x, **{name: values}, **attributes)

    def axes(self, rank: int, count: int) -> Shape:
        return [a - pick([0, rank]) * (self.opset >= 11) for a in random.sample(range(rank), count)]

    def serialise(self, outputs: list[str]) -> bytes:
        code = helper.np_dtype_to_tensor_dtype(np.dtype(self.dtype))
        inputs = [helper.make_tensor_value_info(name, code, x.shape) for name, x in self.point.items()]
        graph = helper.make_graph(self.nodes, "g", inputs, [onnx.ValueInfoProto(name=n) for n in outputs], self.weights)
        opsets = [helper.make_opsetid("", self.opset), helper.make_opsetid("ai.onnx.ml", 1)]
        return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


Maker = Callable[[Model], str | list[str]]
MAKERS: dict[str, Maker] = {}


def makes(names: str) -> Callable[[Callable[[Model, str], str | list[str]]], None]:
    def register(f: Callable[[Model, str], str | list[str]]) -> None:
        for name in names.split():
            MAKERS[name] = lambda m, name=name: f(m, name)

    return register


@makes("Relu Abs Neg Sigmoid Tanh Softplus Identity Dropout Sqrt Reciprocal HardSwish Mish")
def unary(m: Model, op: str) -> str:
    m.since({"HardSwish": 14, "Mish": 18}.get(op, 7))
    return m.node(op, m.input(some_shape(0), op in ("Sqrt", "Reciprocal")))


@makes("LeakyRelu Elu Celu Selu HardSigmoid Gelu Swish")
def activation(m: Model, op: str) -> str:
    m.since({"Celu": 12, "Gelu": 20, "Swish": 24}.get(op, 7))
    attributes = {"alpha": random.uniform(0.1 if op == "Celu" else -1, 3)}
    attributes |= {"Selu": {"gamma": 1.5}, "HardSigmoid": {"beta": random.uniform(-1, 1)}}.get(op, {})
    chosen = maybe(approximate=pick(["tanh", "none"])) if op == "Gelu" else maybe(**attributes)
    return m.node(op, m.input(some_shape()), **chosen)


@makes("Erf")
def expanded_gelu(m: Model, op: str) -> str:
    m.since(9)
    x, half = m.input(some_shape()), m.const(0.5)

    def either_order(op: str, *inputs: str) -> str:
        return m.node(op, *random.sample(inputs, 2))

    t = m.node("Div", x, m.const(2**0.5)) if pick([0, 1]) else either_order("Mul", x, m.const(0.5**0.5))
    first, second, third = random.sample([x, half, either_order("Add", m.node(op, t), m.const(1))], 3)
    return either_order("Mul", either_order("Mul", first, second), third)


@makes("Add Sub Mul Div Max Min Sum Mean")
def elementwise(m: Model, op: str) -> str:
    m.since(8)
    shape = some_shape()
    count = 2 if op in ("Add", "Sub", "Mul", "Div") else between(1, 5)
    inputs = [m.input(broadcastable(shape), op == "Div")]
    inputs += [pick([inputs[0], *[m.either(broadcastable(shape), op == "Div")] * 4]) for _ in range(count - 1)]
    return m.node(op, *random.sample(inputs, count))


@makes("PRelu")
def prelu(m: Model, op: str) -> str:
    shape = some_shape()
    return m.node(op, m.input(shape), m.either(broadcastable(shape)))


@makes("Pow")
def power(m: Model, op: str) -> str:
    exponent = pick([0, 1, 2, 3, 4, -1, -2, 0.5, 1.5])
    return m.node(op, m.input(some_shape(), exponent not in (1, 2, 3, 4)), m.const(exponent))


@makes("Clip")
def clip(m: Model, op: str) -> str:
    x, bounds = m.input(some_shape()), maybe(min=pick([-0.7, 1.2, -np.inf]), max=pick([0.9, 3.4028234663852886e38]))
    if m.opset < 11:
        return m.node(op, x, **bounds)
    return m.node(op, x, *[m.const(bounds[b]) if b in bounds else "" for b in ("min", "max")])


@makes("Gemm")
def gemm(m: Model, op: str) -> str:
    rows, inner, cols = between(1, 4), between(1, 20), between(1, 20)
    attributes = maybe(transA=pick([0, 1]), transB=pick([0, 1]), alpha=random.uniform(-2, 2), beta=pick([0.0, 1.0, -0.3]))
    a, b = pick([(m.input, m.weight), (m.input, m.weight), (m.weight, m.input), (m.input, m.input)])
    inputs = [a([inner, rows] if attributes.get("transA") else [rows, inner])]
    inputs += [b([cols, inner] if attributes.get("transB") else [inner, cols])]
    if m.opset < 11 or pick([0, 1]):
        inputs += [m.either(broadcastable([rows, cols]))]
    return m.node(op, *inputs, **attributes)


@makes("MatMul")
def matmul(m: Model, op: str) -> str:
    batch, inner = some_shape(0, 2), between(1, 9)
    a, b = pick([(m.input, m.weight), (m.weight, m.input), (m.input, m.input)])
    left, right = broadcastable(batch) + [between(1, 4), inner], broadcastable(batch) + [inner, between(1, 11)]
    return m.node(op, a(pick([left, left, [inner]])), b(pick([right, right, [inner]])))


def window(kernel: Shape, dilate: bool) -> dict[str, Any]:
    attributes = maybe(strides=[between(1, 3) for _ in kernel])
    if random.random() < 0.35:
        return attributes | {"auto_pad": pick(["SAME_UPPER", "SAME_LOWER", "VALID"])}
    attributes |= maybe(pads=[between(0, k - 1) for k in kernel * 2])
    return attributes | (maybe(dilations=[between(1, 2) for _ in kernel]) if dilate else {})


@makes("Conv ConvTranspose")
def conv(m: Model, op: str) -> str:
    kernel, groups = [between(1, 3) for _ in range(pick([1, 2, 2, 3]))], pick([1, 1, 2, 3])
    inner, outer, area = between(1, 3), between(1, 3), [between(3, 6) for _ in kernel]
    attributes = window(kernel, True) | maybe(kernel_shape=kernel) | ({"group": groups} if groups > 1 else {})
    shape = [groups * outer, inner] if op == "Conv" else [groups * inner, outer]
    if op == "ConvTranspose":
        strides = attributes.get("strides", [1] * len(kernel))
        attributes |= maybe(output_padding=[between(0, s - 1) for s in strides])
        if random.random() < 0.3:
            attributes["output_shape"] = [s * (d - 1) + k - between(0, 2) for s, d, k in zip(strides, area, kernel)]
    inputs = [m.input([between(1, 2), groups * inner, *area]), m.weight(shape + kernel)]
    return m.node(op, *inputs, *pick([[], [m.weight([groups * outer])]]), **attributes)


@makes("MaxPool AveragePool")
def pool(m: Model, op: str) -> str:
    kernel = [between(1, 3) for _ in range(between(1, 3))]
    attributes = window(kernel, m.opset >= (10 if op == "MaxPool" else 19))
    if "auto_pad" in attributes:  # onnxruntime would pad by a negative amount
        attributes["strides"] = [between(1, k) for k in kernel]
    elif m.opset >= 10:
        attributes |= maybe(ceil_mode=1)
    if op == "AveragePool":
        attributes |= maybe(count_include_pad=1)
    return m.node(op, m.input(some_shape(2, 2) + [between(5, 7) for _ in kernel]), kernel_shape=kernel, **attributes)


@makes("GlobalAveragePool GlobalMaxPool")
def global_pool(m: Model, op: str) -> str:
    return m.node(op, m.input(some_shape(3, 5)))


@makes("BatchNormalization")
def batch_normalization(m: Model, op: str) -> str:
    shape = some_shape(2)
    attributes = maybe(epsilon=0.1, momentum=0.5) | (maybe(spatial=0) if m.opset < 9 else {})
    each = shape[1:] if "spatial" in attributes else shape[1:2]
    return m.node(op, m.input(shape), *[m.weight(each, i == 3) for i in range(4)], **attributes)


@makes("Scaler")
def scaler(m: Model, op: str) -> str:
    width = between(1, 5)
    offset, scale = m.numbers([2, pick([1, width])], False).tolist()
    return m.node(op, m.input([between(1, 3), width]), offset=offset, scale=scale, domain="ai.onnx.ml")


@makes("ReduceSum ReduceMean ReduceMax ReduceMin")
def reduction(m: Model, op: str) -> str:
    shape, moved = some_shape(), 13 if op == "ReduceSum" else 18
    x, attributes = m.input(shape), maybe(keepdims=pick([0, 1]))
    if random.random() < 0.3:
        return m.node(op, x, **attributes, **(maybe(noop_with_empty_axes=1) if m.opset >= moved else {}))
    return m.listed(op, x, "axes", m.axes(len(shape), between(1, len(shape))), moved, **attributes)


@makes("Pad")
def pad(m: Model, op: str) -> str:
    shape = [d + 3 for d in some_shape(1, 3)]
    attributes = maybe(mode=pick(["constant", "reflect", "edge", "wrap"][: 3 + (m.opset >= 19)]))
    axes = m.axes(len(shape), between(1, len(shape))) if m.opset >= 18 and pick([0, 1]) else []
    x, pads = m.input(shape), [between(-1, 2) for _ in (axes or shape) * 2]
    if m.opset < 11:
        return m.node(op, x, pads=pads, **attributes, **maybe(value=0.3))
    return m.node(op, x, m.ints(pads), pick(["", m.const(-1.5)]), *([m.ints(axes)] if axes else []), **attributes)


@makes("Resize Upsample")
def resize(m: Model, op: str) -> str:
    m.opset = pick([7, 9]) if op == "Upsample" else max(m.opset, 10)
    shape, attributes = some_shape(2, 2) + [between(2, 7), between(2, 7)], maybe(mode=pick(["nearest", "linear", "linear"]))
    x, scales = m.input(shape), [1.0, 1.0] + [pick([1.0, 1.5, 2.0, 3.0, 1.7] + [0.5, 0.6] * (op == "Resize")) for _ in "hw"]
    if m.opset < 11:
        return m.node(op, x, scales=scales, **attributes) if m.opset < 9 else m.node(op, x, m.const(scales), **attributes)
    transforms = ["half_pixel", "asymmetric", "align_corners", "pytorch_half_pixel"]
    transforms += ["half_pixel_symmetric"] * (m.opset >= 19) + ["tf_half_pixel_for_nn"] * (m.opset < 13)
    attributes |= maybe(coordinate_transformation_mode=pick(transforms))
    attributes |= maybe(nearest_mode=pick(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]))
    sizes, none = shape[:2] + [between(1, 12), between(1, 12)], "" if m.opset >= 13 else m.const([])
    if m.opset >= 18 and pick([0, 1]):
        attributes |= {"axes": [3, 2]} | maybe(keep_aspect_ratio_policy=pick(["not_larger", "not_smaller"]))
        return m.node(op, x, none, none, m.ints(sizes[2:]), **attributes)
    return m.node(op, x, none, *pick([[m.const(scales)], [none, m.ints(sizes)]]), **attributes)


@makes("Concat")
def concat(m: Model, op: str) -> str:
    shape = some_shape()
    axis = m.axes(len(shape), 1)[0]
    parts = [m.input(shape)]
    for _ in range(between(0, 3)):
        shape[axis] = between(1, 3)
        parts.insert(between(0, len(parts)), m.either(shape))
    return m.node(op, *parts, axis=axis)


@makes("Split")
def split(m: Model, op: str) -> list[str]:
    shape, sizes = some_shape(), some_shape()
    axis = m.axes(len(shape), 1)[0]
    if pick([0, 1]):
        shape[axis] = len(sizes) * 3 - between(0, 1) * (m.opset >= 18)
        return m.multi(op, len(sizes), [m.input(shape)], axis=axis, **({"num_outputs": len(sizes)} if m.opset >= 18 else {}))
    shape[axis] = sum(sizes)
    if m.opset >= 13:
        return m.multi(op, len(sizes), [m.input(shape), m.ints(sizes)], axis=axis)
    return m.multi(op, len(sizes), [m.input(shape)], axis=axis, split=sizes)


@makes("Slice")
def slicing(m: Model, op: str) -> str:
    shape = [d + 3 for d in some_shape()]
    x, axes = m.input(shape), m.axes(len(shape), between(1, len(shape)))
    steps = [pick([1, 1, 2, 3, -1, -2]) if m.opset >= 10 else 1 for _ in axes]
    ranges = [[pick([0, 1, -3, -9, -(2**63)]), pick([3, -1, 9, 2**63 - 1])][:: 1 if s > 0 else -1] for s in steps]
    starts, ends = [list(r) for r in zip(*ranges)]
    if m.opset < 10:
        return m.node(op, x, starts=starts, ends=ends, axes=axes)
    return m.node(op, x, *map(m.ints, (starts, ends, axes, steps)))


@makes("Gather")
def gather(m: Model, op: str) -> str:
    shape = some_shape()
    axis = m.axes(len(shape), 1)[0]
    indices = np.random.randint(-shape[axis], shape[axis], some_shape(0, 2))
    return m.node(op, m.input(shape), m.const(indices, pick([np.int32, np.int64])), axis=axis)


@makes("Reshape Flatten Transpose Squeeze Unsqueeze Expand Tile Where DepthToSpace SpaceToDepth")
def rearrange(m: Model, op: str) -> str:
    m.since({"Expand": 8, "Where": 9, "DepthToSpace": 11}.get(op, 7))
    shape = {"DepthToSpace": [2, 8, 2, 3], "SpaceToDepth": [2, 3, 4, 6]}.get(op, some_shape(2))
    x, rank = m.input(shape), len(shape)
    ones = [a - pick([0, rank]) * (m.opset >= 11) for a, d in enumerate(shape) if d == 1][: between(0, 2)]
    return {
        "Reshape": lambda: m.node(op, x, m.ints(pick([[0, -1], [-1], [1, -1, shape[0]], shape[::-1]]))),
        "Flatten": lambda: m.node(op, x, **maybe(axis=between(-rank * (m.opset >= 11), rank))),
        "Transpose": lambda: m.node(op, x, **maybe(perm=random.sample(range(rank), rank))),
        "Squeeze": lambda: m.listed(op, x, "axes", ones, 13) if ones else m.node(op, x),
        "Unsqueeze": lambda: m.listed(op, x, "axes", m.axes(rank + 2, 2), 13),
        "Expand": lambda: m.node(op, x, m.ints(broadcastable([2] + [3 if d == 1 else d for d in shape]))),
        "Tile": lambda: m.node(op, x, m.ints(some_shape(rank, rank))),
        "Where": lambda: m.node(op, m.const(np.random.randint(0, 2, broadcastable(shape)), bool), x, m.either(shape[1:])),
        "DepthToSpace": lambda: m.node(op, x, blocksize=2, **maybe(mode=pick(["DCR", "CRD"]))),
        "SpaceToDepth": lambda: m.node(op, x, blocksize=2),
    }[op]()


@makes("Softmax LogSoftmax ArgMax")
def head(m: Model, op: str) -> str:
    shape = some_shape(2)
    x, attributes = m.input(shape), maybe(axis=m.axes(len(shape), 1)[0])
    if op == "ArgMax":  # Relu makes ties
        x = pick([m.node("Relu", x), m.node("Softmax", x, axis=len(shape) - 1) if attributes.get("axis") == -1 else x])
        attributes |= maybe(keepdims=0) | (maybe(select_last_index=1) if m.opset >= 12 else {})
    return m.node(op, x, **attributes)


@makes("ArrayFeatureExtractor")
def labels(m: Model, op: str) -> str:
    best = m.node("ArgMax", m.input([between(1, 3), 4]), axis=1)
    return m.node(op, m.const([7, -3, 11, 5], np.int32), best, domain="ai.onnx.ml")


@makes("Cast CastLike")
def cast(m: Model, op: str) -> str:
    m.since(15)
    m.dtype, stored = pick([np.float32, np.float64, np.float16]), pick([np.float32, np.float64, np.float16, np.int32])
    x, w = m.input([2, 5]), m.const(np.random.uniform(-3, 3, [5, 3]), stored)
    w = m.node(op, w, x) if op == "CastLike" else m.node(op, w, to=helper.np_dtype_to_tensor_dtype(np.dtype(m.dtype)))
    return m.node("Cast", m.node("MatMul", x, w), to=pick([onnx.TensorProto.FLOAT, onnx.TensorProto.DOUBLE]))


@makes(
    "Shape Size Range Constant ConstantOfShape ReduceProd Mod Floor Ceil Round "
    "Not And Or Equal Less Greater LessOrEqual GreaterOrEqual"
)
def static(m: Model, op: str) -> str:
    """Compute numbers from shapes, and make them visible by adding the input's sum."""
    m.since(15)
    x = m.input(some_shape(2))
    shape = m.node("Shape", x)
    signed = m.node("Div", m.node("Sub", m.node("Mul", shape, m.ints(5)), m.ints(12)), m.ints(2))
    halves = m.node("Div", m.node("Cast", signed, to=onnx.TensorProto.FLOAT), m.const(2))
    truths = [m.node("Cast", m.node("Sub", shape, m.ints(k)), to=onnx.TensorProto.BOOL) for k in (1, 2)]
    if op in ("Floor", "Ceil", "Round", "Not", "And", "Or", "Size", "ReduceProd"):
        y = m.node(op, *{"Not": truths[:1], "And": truths, "Or": truths, "Size": [x], "ReduceProd": [shape]}.get(op, [halves]))
    elif op == "Shape":
        y = m.node(op, x, **maybe(start=between(-6, 0), end=pick([-1, 1, 9])))
    elif op == "Range":
        y = m.node(op, *map(m.ints, pick([(1, 8, 3), (5, -2, -2)])))
    elif op == "Constant":
        y = m.node(op, **pick([{"value_int": 0}, {"value_ints": [3, -4]}, {"value_float": 0.1}, {"value_floats": [0.3, 2.0]}]))
    elif op == "ConstantOfShape":
        y = m.node(op, shape, **maybe(value=numpy_helper.from_array(np.array([3], np.int64))))
    else:
        y = m.node(op, signed, m.ints(pick([-3, 4, 1])), **(maybe(fmod=1) if op == "Mod" else {}))
    return m.node("Add", m.node("Cast", y, to=onnx.TensorProto.FLOAT), m.node("ReduceSum", x, keepdims=0))


@makes("chain1 chain2 chain3")
def chain(m: Model, _: str) -> list[str]:
    """Make a deep network with branches, in which every tensor has the same shape."""
    m.since(13)
    c, d = pick([1, 3, 9]), between(3, 5)
    same = {"kernel_shape": [3, 3], "pads": [1] * 4}
    tensors = [m.input([1, c, d, d])]

    def small(shape: Shape) -> str:
        return m.const(m.numbers(shape, False) / np.sqrt(np.prod(shape[1:])))

    def padded(x: str) -> str:
        return m.node("Pad", x, m.ints([0, 0, 1, 1] * 2), m.const(0.7), mode=pick(["constant", "reflect"]))

    steps: list[Callable[[str], str]] = [
        lambda x: m.node("Conv", x, small([c, c, 3, 3]), m.weight([c]), **same),
        lambda x: m.node("Conv", padded(x), small([c, 1, 3, 3]), group=c),
        lambda x: m.node("MatMul", x, small([d, d])),
        lambda x: m.node("BatchNormalization", x, *[m.weight([c], True) for _ in range(4)]),
        lambda x: m.node(pick(["MaxPool", "AveragePool"]), x, **same),
        lambda x: m.node(pick(["Relu", "Relu", "LeakyRelu", "Tanh", "Abs", "Neg", "HardSigmoid"]), x),
        lambda x: m.node(pick(["Add", "Sub", "Max"]), x, pick(tensors)),
        lambda x: m.node("Mul", x, m.node("Sigmoid", pick(tensors))),
        lambda x: m.node(pick(["Add", "Sub", "Mul", "Div"]), x, m.weight(broadcastable([1, c, d, d]), True)),
        lambda x: m.node("Sub", x, m.node("ReduceMean", x, **({"axes": [1]} if m.opset < 18 else {}))),
        lambda x: m.node("Transpose", x, perm=[0, 1, 3, 2]),
        lambda x: m.node("Where", m.const(np.random.randint(0, 2, [d]), bool), x, pick([*tensors, m.const(0.4)])),
    ]
    for _step in range(between(3, 9)):
        tensors.append(pick(steps)(pick([tensors[-1], tensors[-1], pick(tensors)])))
    return tensors[-2:]


def judge(name: str, maker: Maker) -> dict[str, Any] | None:
    m = Model()
    made = maker(m)
    data = m.serialise([made] if isinstance(made, str) else made)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        outputs = onnxruntime.InferenceSession(data, options).run(None, m.point)
    except Exception:  # onnxruntime's errors share no other base class
        return None
    y = [float(v) for output in outputs for v in output.flatten()]
    if not y or not np.all(np.abs(y) < 1e30):
        return None
    return {
        "Name": name,
        "Text": onnx.printer.to_text(onnx.load_from_string(data))[:1500],
        "Model": base64.b64encode(data).decode(),
        "X": [float(v) for x in m.point.values() for v in x.flatten()],
        "Y": y,
        "Shapes": [list(output.shape) for output in outputs],
    }


def main() -> None:
    seed, count = map(int, sys.argv[1:])
    random.seed(seed)
    np.random.seed(seed)
    for name, maker in MAKERS.items():
        for _ in range(count):
            if case := judge(name, maker):
                print(json.dumps(case))


if __name__ == "__main__":
    main()
