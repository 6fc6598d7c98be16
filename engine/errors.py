"""The engine's errors and warnings. Each message says what to do, and each code is stable."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class FitWarning:
    """Something that the user should know, though it did not stop a calibration or analysis."""

    code: str
    item_id: str | None
    message: str


class EngineError(ValueError):
    code = "invalid_input"


class InvalidResponses(EngineError):
    code = "invalid_responses"


class TooLittleData(EngineError):
    code = "too_little_data"


class DisconnectedDesign(EngineError):
    code = "disconnected_design"


class NoFiniteEstimate(EngineError):
    code = "no_finite_estimate"


class NotConverged(EngineError):
    code = "not_converged"


class TooLarge(EngineError):
    code = "too_large"


class CurveFault(NamedTuple):
    curve: int | None  # position among the curves given; None for one that is missing
    field: str
    message: str


class InvalidCurves(EngineError):
    code = "invalid_curves"

    def __init__(self, faults: Sequence[CurveFault]) -> None:
        super().__init__(faults)
        self.faults = list(faults)

    def __str__(self) -> str:
        others = len(self.faults) - 1
        return self.faults[0].message + (f" ({others} more problems.)" if others else "")


def no_maximum(item_ids: Iterable[str], reason: str) -> NoFiniteEstimate:
    return NoFiniteEstimate(
        f"Maximum likelihood has no finite estimate for {listed(item_ids)}: {reason}. "
        "Use the estimator map or a simpler model, or leave those items out."
    )


def listed(names: Iterable[str], most: int = 10) -> str:
    """Names for a message: each once, and no more than `most`."""
    distinct = list(dict.fromkeys(names))
    others = len(distinct) - most
    return ", ".join(distinct[:most]) + (f" and {others} more" if others > 0 else "")
