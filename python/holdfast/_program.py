"""Running the program."""

import json
import os
import shutil
import subprocess
import warnings
from collections.abc import Mapping
from typing import Any


class HoldfastError(Exception):
    """Bad input, or a fault of the program. The message names the cause."""


def call(command: str, files: list[str], flags: Mapping[str, object]) -> list[dict[str, Any]]:
    """Run a command and return the objects that it prints. Flags that are None are left out."""
    program = os.environ.get("HOLDFAST") or shutil.which("holdfast")
    if program is None:
        raise HoldfastError("the holdfast program is not on PATH; install it, or set HOLDFAST to its file")
    words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items() if value is not None]
    done = subprocess.run([program, command, "--json", *words, "--", *files], capture_output=True, encoding="utf-8")
    notes = [line.removeprefix("holdfast: ") for line in done.stderr.splitlines()]
    if done.returncode != 0:
        raise HoldfastError("\n".join(notes) or f"holdfast ended with status {done.returncode}")
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return [json.loads(line) for line in done.stdout.split("\n") if line]
