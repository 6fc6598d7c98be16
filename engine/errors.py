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
    """Input that the engine refuses, or a fit that it cannot make. `code` says which."""

    code = "invalid_input"


class InvalidResponses(EngineError):
    """The responses are malformed, or do not suit their items."""

    code = "invalid_responses"


class TooLittleData(EngineError):
    """There are too few records, items or anchors."""

    code = "too_little_data"


class DisconnectedDesign(EngineError):
    """Some forms have no items in common with the rest."""

    code = "disconnected_design"


class NoFiniteEstimate(EngineError):
    """The responses do not determine some parameter."""

    code = "no_finite_estimate"


class NotConverged(EngineError):
    """A search or a sampler did not settle."""

    code = "not_converged"


class TooLarge(EngineError):
    """The work would pass a limit on size or memory."""

    code = "too_large"


class CurveFault(NamedTuple):
    """One thing that is wrong with a row of parameters."""

    curve: int | None  # position among the curves given; None for one that is missing
    field: str
    message: str


class InvalidCurves(EngineError):
    """Rows of parameters that cannot be used. `faults` lists all that is wrong."""

    code = "invalid_curves"

    def __init__(self, faults: Sequence[CurveFault]) -> None:
        super().__init__(faults)
        self.faults = list(faults)

    def __str__(self) -> str:
        others = len(self.faults) - 1
        return self.faults[0].message + (f" ({others} more problems.)" if others else "")


def no_maximum(item_ids: Iterable[str], reason: str) -> NoFiniteEstimate:
    """Build the error for items that have no maximum-likelihood estimate."""
    return NoFiniteEstimate(
        f"Maximum likelihood has no finite estimate for {listed(item_ids)}: {reason}. "
        "Use the estimator map or a simpler model, or leave those items out."
    )


def listed(names: Iterable[str], most: int = 10) -> str:
    """Join names for a message, each once, and count those beyond the first `most`."""
    distinct = list(dict.fromkeys(names))
    others = len(distinct) - most
    return ", ".join(distinct[:most]) + (f" and {others} more" if others > 0 else "")
