"""Replays counterexamples in onnxruntime, and judges them with no tolerance.

Reads a JSON list of [network, property, result file] from standard input, and
prints a JSON list with the fault of each, which is empty if it replays.
"""

import functools
import gzip
import json
import math
import operator
import re
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

Values = dict[str, Fraction]
COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "=": operator.eq}
TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(float16)": np.float16}


def read(path: str) -> bytes:
    data = Path(path).read_bytes()
    return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data


def parse(path: str) -> list[Any]:
    stack: list[list[Any]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(";.*", "", read(path).decode("utf-8-sig"))):
        if token == "(":
            stack.append([])
        elif token == ")":
            stack[-2].append(stack.pop())
        else:
            stack[-1].append(token)
    return stack[0]


def term(e: Any, values: Values) -> Fraction:
    if isinstance(e, str):
        return values[e] if e[0] in "XY" else Fraction(e)
    first, *rest = (term(a, values) for a in e[1:])
    if e[0] == "-":
        return first - sum(rest) if rest else -first
    if e[0] == "+":
        return first + sum(rest)
    return {"*": operator.mul, "/": operator.truediv}[e[0]](first, math.prod(rest))


def conjuncts(e: Any) -> Iterator[Any]:
    if e[0] == "and":
        for part in e[1:]:
            yield from conjuncts(part)
    else:
        yield e


def into_gaps(parts: list[Any], values: Values) -> Values:
    """Moves each input whose range holds no float32 from a neighbour into the range."""
    bounds: dict[tuple[str, str], list[Fraction]] = {}
    for e in parts:
        if e[0] in ("<=", ">=") and all(isinstance(a, str) for a in e) and e[1][0] == "X" and e[2][0] not in "XY":
            bounds.setdefault((e[1], e[0]), []).append(Fraction(e[2]))
    moved = {}
    for name, side in bounds:
        if side == "<=" and (name, ">=") in bounds:
            lo, hi, x = max(bounds[name, ">="]), min(bounds[name, "<="]), values[name]
            beyond = Fraction(float(np.nextafter(np.float32(x), np.float32(math.inf if x < lo else -math.inf))))
            if min(x, beyond) < lo <= hi < max(x, beyond):
                moved[name] = lo
    return values | moved if moved else values


def holds(e: Any, values: Values) -> bool:
    if e[0] == "and":
        parts = list(conjuncts(e))
        values = into_gaps(parts, values)
        return all(holds(part, values) for part in parts)
    if e[0] == "or":
        return any(holds(part, values) for part in e[1:])
    if e[0] == "not":
        return not holds(e[1], values)
    terms = [term(a, values) for a in e[1:]]
    return all(map(COMPARISONS[e[0]], terms, terms[1:]))


@functools.lru_cache(maxsize=4)
def session(network: str) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(read(network), providers=["CPUExecutionProvider"])


def fault(network: str, query: str, result: str) -> str:
    x = [float(value) for name, value in parse(result)[1] if name[0] == "X"]
    feed, values = {}, {}
    for port in session(network).get_inputs():
        shape = [d if isinstance(d, int) and d > 0 else 1 for d in port.shape]
        feed[port.name] = np.array(x[len(values) :][: math.prod(shape)], TYPES[port.type]).reshape(shape)
        for v in feed[port.name].flat:
            values[f"X_{len(values)}"] = Fraction(float(v))
    y = [float(v) for output in session(network).run(None, feed) for v in np.ravel(output)]
    values |= {f"Y_{i}": Fraction(v) for i, v in enumerate(y)}
    if holds(["and", *(e[1] for e in parse(query) if e[0] == "assert")], values):
        return ""
    return f"the point does not violate; onnxruntime's outputs begin {y[:10]}"


if __name__ == "__main__":
    onnxruntime.set_default_logger_severity(3)
    json.dump([fault(*job) for job in json.load(sys.stdin)], sys.stdout)
