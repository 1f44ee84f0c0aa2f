"""What the commands return."""

from dataclasses import dataclass, fields
from typing import Any, Literal, TypeVar

Verdict = Literal["unsat", "sat", "timeout", "unknown", "misclassified", "error"]
R = TypeVar("R", bound="Result")


@dataclass(frozen=True)
class Result:
    """A verdict. "unsat" means safe; after "sat", `input` violates. Arrays are flat."""

    verdict: Verdict
    seconds: float
    subproblems: int
    input: list[float] | None = None
    output: list[float] | None = None
    reason: str | None = None
    bound: float | None = None

    @classmethod
    def from_json(cls: type[R], answer: dict[str, Any]) -> R:
        return cls(**{f.name: answer[f.name] for f in fields(cls) if f.name in answer})


@dataclass(frozen=True)
class Answer(Result):
    """The result for one sample. `radius` sets `lower`, and `upper` if it has a counterexample."""

    index: int = 0
    label: int | None = None
    predicted: int | None = None
    adversarial: int | None = None
    off_target: bool = False
    lower: float | None = None
    upper: float | None = None


class Run(list[Answer]):
    """The answers for a data set, in its order."""

    @property
    def clean_accuracy(self) -> float:
        return self._share([a for a in self if _right(a)])

    @property
    def attacked_accuracy(self) -> float:
        return self._share([a for a in self if _right(a) and a.verdict != "sat"])

    @property
    def certified_accuracy(self) -> float:
        return self._share([a for a in self if a.verdict == "unsat"])

    def _share(self, some: list[Answer]) -> float:
        return len(some) / max(len(self), 1)


def _right(a: Answer) -> bool:
    return a.verdict != "misclassified" and not a.off_target and (a.verdict != "error" or a.predicted is not None)
