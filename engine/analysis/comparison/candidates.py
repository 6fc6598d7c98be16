"""The models of a comparison: what each is called, and which is a special case of which."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from ogive.engine.calibration.settings import Specification
from ogive.engine.errors import EngineError, listed
from ogive.engine.items import Item
from ogive.engine.models import Model
from ogive.engine.parameters import has_fixed_unit

Relation = Literal["equivalent", "first_in_second", "second_in_first", "non_nested"]

_OPTIONS = ("model", "estimator", "schedule_effect", "population", "item_models", "partial_credit")

# The models and schedule effects that can reproduce all the curves of each.
_WIDER_MODELS = {
    "rasch": ("2pl", "3pl", "lpe"),
    "pcm": ("gpcm", "2pl", "3pl", "lpe"),
    "2pl": ("3pl", "lpe"),
}
_WIDER_EFFECTS = {
    "none": ("ordered", "free", "separate"),
    "linear": ("ordered", "free", "separate"),
    "ordered": ("free", "separate"),
    "free": ("separate",),
}


@dataclass(frozen=True)
class CandidateModel:
    """One entry in a comparison of models."""

    specification: Specification

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> "CandidateModel":
        """Build one from the keyword arguments of `calibrate`."""
        if "model" not in options or options.get("anchors"):
            raise EngineError(
                "Each entry in a comparison must name its `model`, and cannot have anchors."
            )
        return cls(
            Specification.from_options(**{key: options[key] for key in _OPTIONS if key in options})
        )

    @property
    def for_folds(self) -> Specification:
        """The specification that cross-validation fits, in which map stands in for mcmc."""
        own = self.specification
        return replace(own, estimator="ml" if own.estimator == "ml" else "map")

    @property
    def title(self) -> str:
        """The names of its models, such as `2pl + 3pl`."""
        own = self.specification
        others = sorted({model.name for model in own.item_models.values()} - {own.model.name})
        return " + ".join([own.model.name, *others])

    @property
    def traits(self) -> tuple[str, ...]:
        """Its other settings in words, which tell apart entries with the same title."""
        own = self.specification
        mean, sd = own.population.mean, own.population.sd
        mixed = sorted(f"{item_id} {model.name}" for item_id, model in own.item_models.items())
        return (
            own.partial_credit.name,
            own.effect,
            own.estimator,
            own.population.family,
            "" if mean is None else f"mean {mean:.15g}",
            "" if sd is None else f"SD {sd:.15g}",
            listed(mixed, 3),
        )

    def is_within(self, other: "CandidateModel", items: Sequence[Item]) -> bool:
        """Tell whether this is a special case of `other` on these items."""
        own, theirs = self.specification, other.specification
        if own.population.family != theirs.population.family:
            return False
        models, wider = own.models_of(items), theirs.models_of(items)
        # Slopes can undo any fixed SD, as difficulties can any mean.
        is_held = has_fixed_unit(theirs.model, wider) and theirs.population.sd is not None
        unit = own.population.sd, own.model.family
        if is_held and unit != (theirs.population.sd, theirs.model.family):
            return False
        return all(
            _is_within(item, model, own.effect, wide, theirs.effect)
            for item, model, wide in zip(items, models, wider, strict=True)
        )

    def relation_to(self, other: "CandidateModel", items: Sequence[Item]) -> Relation:
        """Tell whether the two are equivalent, nested either way, or not nested."""
        if self.is_within(other, items):
            return "equivalent" if other.is_within(self, items) else "first_in_second"
        return "second_in_first" if other.is_within(self, items) else "non_nested"


def _is_within(item: Item, model: Model, effect: str, wider: Model, wider_effect: str) -> bool:
    name = _plain_name(item, model)
    if _plain_name(item, wider) not in (name, *_WIDER_MODELS.get(name, ())):
        return False
    if item.domc is None or len(item.domc.counts) == 1:
        return True
    if effect == "separate" and len(model.parameter_names) == 1:
        effect = "free"  # with b alone, the two are one
    if model.scheduled_parameter != wider.scheduled_parameter and effect != "none":
        return wider_effect == "separate"
    return wider_effect in (effect, *_WIDER_EFFECTS.get(effect, ()))


def _plain_name(item: Item, model: Model) -> str:
    """Name the model, counting partial credit on two categories as the logistic model it is."""
    if not model.gives_partial_credit or len(item.scores) > 2:
        return model.name
    return "2pl" if model.has_slope else model.name if item.has_points else "rasch"


def names(candidates: Sequence[CandidateModel]) -> list[str]:
    """Name each entry, adding the settings that set it apart, as in `lpe (linear)`.

    An entry that is listed twice is refused.
    """
    found = []
    for number, candidate in enumerate(candidates):
        namesakes = [other.traits for other in candidates if other.title == candidate.title]
        traits = zip(candidate.traits, zip(*namesakes, strict=True), strict=True)
        apart = ", ".join(own for own, theirs in traits if own and len(set(theirs)) > 1)
        name = f"{candidate.title} ({apart})" if apart else candidate.title
        if candidate in candidates[:number]:
            raise EngineError(
                f"The comparison lists {name} twice, with the same settings. Remove one."
            )
        found.append(f"{name} no. {number + 1}" if name in found else name)
    return found
