"""The models of a comparison: what each is called, and which is a special case of which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ogive.engine.calibration.settings import PopulationSpec, resolve_effect
from ogive.engine.errors import EngineError
from ogive.engine.models import model_named

Relation = Literal["equivalent", "first_in_second", "second_in_first", "non_nested"]

# The models and schedule effects that can reproduce all the curves of each.
_WIDER_MODELS = {"rasch": ("2pl", "3pl", "lpe"), "2pl": ("3pl", "lpe")}
_WIDER_EFFECTS = {
    "none": ("ordered", "free", "separate"),
    "linear": ("ordered", "free", "separate"),
    "ordered": ("free", "separate"),
    "free": ("separate",),
}


@dataclass(frozen=True)
class Candidate:
    model: str
    estimator: str
    schedule_effect: str
    population: PopulationSpec

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Candidate":
        """From the keyword arguments of `calibrate`."""
        if "model" not in options or options.get("anchors"):
            raise EngineError("Each model of a comparison needs `model`, and takes no anchors.")
        model, estimator = options["model"], options.get("estimator", "map")
        effect = resolve_effect(model, estimator, options.get("schedule_effect"))
        return cls(model, estimator, effect, options.get("population", PopulationSpec()))

    @property
    def point_estimator(self) -> str:
        """A sampler's folds use the mode of its posterior."""
        return "ml" if self.estimator == "ml" else "map"

    @property
    def traits(self) -> tuple[str, ...]:
        mean, sd = self.population.mean, self.population.sd
        return (
            self.schedule_effect,
            self.estimator,
            self.population.family,
            "" if mean is None else f"mean {mean:.15g}",
            "" if sd is None else f"SD {sd:.15g}",
        )

    def is_within(self, other: "Candidate", counts_vary: bool) -> bool:
        """Whether `other` can give every distribution of responses that this can."""
        model, wider = model_named(self.model), model_named(other.model)
        if self.population.family != other.population.family:
            return False
        if other.model not in (self.model, *_WIDER_MODELS.get(self.model, ())):
            return False
        # Slopes can undo any fixed SD, as difficulties can any mean.
        if not wider.has_slope and other.population.sd not in (None, self.population.sd):
            return False
        if not counts_vary:
            return True
        effect, wider_effect = self.schedule_effect, other.schedule_effect
        if effect == "separate" and len(model.parameter_names) == 1:
            effect = "free"  # with b alone, the two are one
        if model.scheduled_parameter != wider.scheduled_parameter and effect != "none":
            return wider_effect == "separate"
        return wider_effect in (effect, *_WIDER_EFFECTS.get(effect, ()))

    def relation_to(self, other: "Candidate", counts_vary: bool) -> Relation:
        if self.is_within(other, counts_vary):
            return "equivalent" if other.is_within(self, counts_vary) else "first_in_second"
        return "second_in_first" if other.is_within(self, counts_vary) else "non_nested"


def names(candidates: Sequence[Candidate]) -> list[str]:
    """Each model's name, with whatever sets it apart from its namesakes: `lpe (linear)`."""
    found = []
    for candidate in candidates:
        namesakes = [other.traits for other in candidates if other.model == candidate.model]
        traits = zip(candidate.traits, zip(*namesakes, strict=True), strict=True)
        apart = ", ".join(own for own, theirs in traits if own and len(set(theirs)) > 1)
        found.append(f"{candidate.model} ({apart})" if apart else candidate.model)
        if found.count(found[-1]) > 1:
            raise EngineError(f"The comparison lists {found[-1]} twice, with the same settings.")
    return found
