"""Call the Holdfast neural-network verifier.

This package only writes files, runs the `holdfast` program and reads its answers.
"""

from ._commands import radius, robust, verify
from ._inputs import Constraint
from ._program import HoldfastError
from ._results import Answer, Result, Run

__all__ = ["Answer", "Constraint", "HoldfastError", "Result", "Run", "radius", "robust", "verify"]
