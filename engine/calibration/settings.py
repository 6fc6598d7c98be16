"""What a caller may choose about a calibration."""

from dataclasses import dataclass

from ogive.engine.errors import EngineError
from ogive.engine.models import model_named
from ogive.engine.population import Population

ESTIMATORS = ("map", "ml", "mcmc")


@dataclass(frozen=True, slots=True)
class PopulationSpec:
    """The population to calibrate on. A mean or SD that is given is held fixed.

    With anchors, the rest is estimated. Without, the mean is 0, and the SD is 1 in a model with
    slopes and estimated in the others.
    """

    family: str = "normal"
    mean: float | None = None
    sd: float | None = None

    def __post_init__(self) -> None:
        self.filled_from(Population())

    def filled_from(self, default: Population) -> Population:
        mean = default.mean if self.mean is None else self.mean
        return Population(self.family, mean, default.sd if self.sd is None else self.sd)


def resolve_effect(model: str, estimator: str = "map", schedule_effect: str | None = None) -> str:
    """Check that the three go together, and return the schedule effect or its default."""
    effects = model_named(model).schedule_effects
    if estimator not in ESTIMATORS:
        raise EngineError(f"The estimator must be one of {', '.join(ESTIMATORS)}.")
    if schedule_effect is None:
        return "free" if estimator == "ml" else "ordered"
    if schedule_effect not in effects:
        raise EngineError(f"The schedule effect of {model} must be one of {', '.join(effects)}.")
    return schedule_effect
