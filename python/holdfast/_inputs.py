"""Turning arrays and modules into the files that the program reads."""

import array
import copy
import importlib
import inspect
import math
import os
import struct
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, TypeAlias

# Nested lists, a NumPy array or a torch tensor.
Array: TypeAlias = Any
# A file, or a torch.nn.Module.
Network: TypeAlias = Any


@dataclass(frozen=True)
class Constraint:
    """outputs · y + inputs · x, compared with `limit`. Coefficients are flat, and may be left out."""

    outputs: Array = ()
    relation: Literal["<=", "<", ">=", ">", "="] = "<="
    limit: float = 0
    inputs: Array = ()


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def flatten(values: Array) -> tuple[list[float], tuple[int, ...]]:
    """Return the elements in row-major order, and the shape."""
    if hasattr(values, "tolist"):
        values = values.tolist()
    if not isinstance(values, Sequence) or isinstance(values, str):
        return [float(values)], ()
    if all(isinstance(v, int | float) for v in values):
        return list(values), (len(values),)
    parts = [flatten(v) for v in values]
    if any(shape != parts[0][1] for _, shape in parts):
        raise ValueError("the rows of an array differ in shape")
    return [x for flat, _ in parts for x in flat], (len(parts), *parts[0][1])


def array_file(values: Array, path: Path) -> str:
    """Return the file of an array, which is written as .npy unless it is a path already."""
    if is_path(values):
        return os.fsdecode(values)
    if hasattr(values, "detach"):
        values = values.detach().cpu().numpy()
    if hasattr(values, "dtype"):
        importlib.import_module("numpy").save(path, values, allow_pickle=False)
        return str(path)
    flat, shape = flatten(values)
    order = "<" if sys.byteorder == "little" else ">"
    head = repr({"descr": order + "f8", "fortran_order": False, "shape": shape}).encode()
    head += b" " * (-(len(head) + 11) % 64) + b"\n"
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(head)) + head + array.array("d", flat).tobytes())
    return str(path)


def network_file(network: Network, shape: Sequence[int] | None, path: Path) -> str:
    """Return the file of a network. A module is exported, for a batch of one input of that shape."""
    if is_path(network):
        return os.fsdecode(network)
    if shape is None:
        raise ValueError("give input_shape, since the inputs are in a file and the network is not")
    torch = importlib.import_module("torch")
    module = copy.deepcopy(network).cpu().eval()
    example = torch.zeros(1, *shape, dtype=next((p.dtype for p in module.parameters()), torch.float32))
    # The tracing exporter needs no further packages. Folding would change the stored weights.
    options = {"dynamo": False} if "dynamo" in inspect.signature(torch.onnx.export).parameters else {}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(module, (example,), str(path), do_constant_folding=False, **options)
    return str(path)


def exact(x: float) -> str:
    if not math.isfinite(x):
        raise ValueError(f"{x} cannot be part of a property")
    return format(Decimal(x), "f")


def vnnlib(lower: Array, upper: Array, violation: Sequence[Constraint | Sequence[Constraint]]) -> str:
    """Return the query that some alternative of the violation holds in a box."""
    (lo, _), (hi, _) = flatten(lower), flatten(upper)
    alternatives = [[a] if isinstance(a, Constraint) else list(a) for a in violation]
    if len(lo) != len(hi) or not alternatives or not all(alternatives):
        raise ValueError("give bounds of one size, and at least one constraint in each alternative")
    outputs = max(len(flatten(c.outputs)[0]) for a in alternatives for c in a)
    lines = [f"(declare-const X_{i} Real)" for i in range(len(lo))]
    lines += [f"(declare-const Y_{i} Real)" for i in range(outputs)]
    for i, (low, high) in enumerate(zip(lo, hi, strict=True)):
        lines.append(f"(assert (>= X_{i} {exact(low)})) (assert (<= X_{i} {exact(high)}))")
    lines.append("(assert (or " + " ".join(f"(and {' '.join(map(_comparison, a))})" for a in alternatives) + "))")
    return "\n".join(lines)


def _comparison(c: Constraint) -> str:
    if c.relation not in ("<=", "<", ">=", ">", "="):
        raise ValueError(f"unknown relation {c.relation!r}")
    sides = (("Y", flatten(c.outputs)[0]), ("X", flatten(c.inputs)[0]))
    terms = [f"(* {exact(w)} {name}_{i})" for name, weights in sides for i, w in enumerate(weights) if w]
    return f"({c.relation} (+ 0 0 {' '.join(terms)}) {exact(float(c.limit))})"
