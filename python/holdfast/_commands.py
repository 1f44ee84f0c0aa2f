"""The commands. Any further keyword is a flag of the program, with _ for -."""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ._inputs import Array, Constraint, Network, array_file, flatten, is_path, network_file, vnnlib
from ._program import call
from ._results import Answer, Result, Run


def verify(
    network: Network,
    query: str | os.PathLike[str] | None = None,
    *,
    lower: Array = None,
    upper: Array = None,
    violation: Sequence[Constraint | Sequence[Constraint]] = (),
    input_shape: Sequence[int] | None = None,
    **flags: object,
) -> Result:
    """Decide a query file, or else whether any input from `lower` to `upper` violates.

    The violation is a list of alternatives, each a constraint or a list that must hold together.
    For a module, the bounds have the shape of one input, without the batch.
    """
    if (lower is None) != (upper is None) or query is not None and (lower is not None or violation):
        raise ValueError("give either a query file, or lower, upper and violation")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if lower is not None:
            query = folder / "query.vnnlib"
            query.write_text(vnnlib(lower, upper, violation), encoding="utf-8")
            input_shape = input_shape or flatten(lower)[1]
        files = [network_file(network, input_shape, folder / "network.onnx")]
        return Result.from_json(call("verify", files + ([os.fsdecode(query)] if query else []), flags)[0])


def robust(network: Network, data: Array, labels: Array = None, *, eps: Array, **flags: Array) -> Run:
    """Decide, for each sample, whether the network is right on every input within `eps` of it.

    Data and labels are arrays or files. `eps`, `mean` and `std` are numbers, arrays, or exact
    text such as "2/255". A module needs `input_shape` if the data are a file.
    """
    return _over_data("robust", network, data, labels, {"eps": eps, **flags})


def radius(network: Network, data: Array, labels: Array = None, **flags: Array) -> Run:
    """Bracket each sample's largest safe radius. The arguments are those of `robust`."""
    return _over_data("radius", network, data, labels, flags)


def _over_data(command: str, network: Network, data: Array, labels: Array, flags: dict[str, Array]) -> Run:
    with tempfile.TemporaryDirectory() as name:
        folder, shape = Path(name), flags.pop("input_shape", None)
        if shape is None and not is_path(data):
            shape = flatten(data[0])[1]
        for flag in ("eps", "mean", "std", "tolerance"):
            if flags.get(flag) is not None and not isinstance(flags[flag], str):
                path = folder / f"{flag}.txt"  # a list may be too long for a command line
                path.write_text(" ".join(map(repr, flatten(flags[flag])[0])), encoding="utf-8")
                flags[flag] = f"@{path}"
        out = flags.get("out")
        flags["data"] = _kept(array_file(data, folder / "data.npy"), folder, out)
        flags["labels"] = None if labels is None else _kept(array_file(labels, folder / "labels.npy"), folder, out)
        answers = call(command, [_kept(network_file(network, shape, folder / "network.onnx"), folder, out)], flags)
        return Run(sorted(map(Answer.from_json, answers), key=lambda a: a.index))


def _kept(file: str, temporary: Path, out: str | os.PathLike[str] | None) -> str:
    """Move a file that we wrote to beside the run folder, if any, which must find its inputs again."""
    path = Path(file)
    if out is None or path.parent != temporary:
        return file
    kept = Path(f"{Path(out)}.inputs", hashlib.sha256(path.read_bytes()).hexdigest()[:16], path.name)
    kept.parent.mkdir(parents=True, exist_ok=True)
    return str(shutil.move(path, kept))
