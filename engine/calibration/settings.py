"""What a caller may choose about a calibration."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ogive.engine.errors import EngineError, listed
from ogive.engine.items import Item
from ogive.engine.models import PARTIAL_CREDIT, Model, model_for, model_named, partial_credit_beside
from ogive.engine.parameters import Parameters
from ogive.engine.population import Population

ESTIMATORS = ("map", "ml", "mcmc")


@dataclass(frozen=True, slots=True)
class PopulationSpec:
    """The population to calibrate on. A mean or SD that is given is held fixed.

    With anchors, the rest is estimated. Without, the mean is 0, and the SD is 1 in a model with
    slopes and estimated in the others. With groups, these are the moments of all of them together.
    """

    family: str = "normal"
    mean: float | None = None
    sd: float | None = None

    def __post_init__(self) -> None:
        self.filled_from(Population())

    def filled_from(self, default: Population) -> Population:
        """Return the population, taking from `default` the mean or SD that is not given."""
        mean = default.mean if self.mean is None else self.mean
        return Population(self.family, mean, default.sd if self.sd is None else self.sd)


def resolve_effect(
    model: str,
    estimator: str = "map",
    schedule_effect: str | None = None,
    item_models: Mapping[str, str] | None = None,
) -> str:
    """Check that these go together, and return the schedule effect or its default."""
    models = map(model_named, (model, *(item_models or {}).values()))
    effects = dict.fromkeys(effect for each in models for effect in each.schedule_effects)
    if estimator not in ESTIMATORS:
        raise EngineError(f"The estimator must be one of {', '.join(ESTIMATORS)}.")
    if schedule_effect is None:
        return "free" if estimator == "ml" else "ordered"
    if schedule_effect not in effects:
        raise EngineError(f"The schedule effect of {model} must be one of {', '.join(effects)}.")
    return schedule_effect


@dataclass(frozen=True)
class Specification:
    """What is to be fitted, checked and with its defaults filled in."""

    model: Model
    item_models: Mapping[str, Model]
    partial_credit: Model
    estimator: str
    effect: str
    population: PopulationSpec
    anchors: Parameters | None

    @classmethod
    def from_options(
        cls,
        model: str,
        estimator: str = "map",
        schedule_effect: str | None = None,
        population: PopulationSpec | None = None,
        anchors: Parameters | None = None,
        item_models: Mapping[str, str] | None = None,
        partial_credit: str | None = None,
    ) -> "Specification":
        """Check the options of `calibrate`, and fill in their defaults.

        Anchors keep their own models, and new items with partial credit follow the anchors' by
        default.
        """
        first, named = model_named(model), dict(item_models or {})
        if anchors:
            if anchors.model is not first:
                raise EngineError(
                    f"The anchors follow {anchors.model.name}, so the model must too, not {model}."
                )
            held = anchors.model_names
            if other := [name for name in named if held.get(name, named[name]) != named[name]]:
                raise EngineError(
                    f"item_models would change these anchors' models: {listed(other)}."
                )
            named, partial_credit = held | named, partial_credit or anchors.partial_credit
        if partial_credit not in (None, *PARTIAL_CREDIT):
            raise EngineError(f"partial_credit must be one of {', '.join(PARTIAL_CREDIT)}.")
        return cls(
            first,
            {item_id: model_named(name) for item_id, name in named.items()},
            model_named(partial_credit) if partial_credit else partial_credit_beside(first),
            estimator,
            resolve_effect(model, estimator, schedule_effect, named),
            population or PopulationSpec(),
            anchors,
        )

    def check_items(self, items: Sequence[Item]) -> None:
        """Refuse `item_models` that name an item which is neither among these nor an anchor."""
        known = {item.id for item in (*items, *(self.anchors.items if self.anchors else ()))}
        if unknown := [item_id for item_id in self.item_models if item_id not in known]:
            raise EngineError(f"item_models names items that are not here: {listed(unknown)}.")

    def models_of(self, items: Sequence[Item]) -> tuple[Model, ...]:
        """Return each item's model, refusing one that does not suit the item or its anchor."""
        held = {item.id: item for item in self.anchors.items} if self.anchors else {}
        if other := [item.id for item in items if held.get(item.id, item) != item]:
            raise EngineError(
                f"These items differ in DOMC shape or scores from their anchors: {listed(other)}."
            )
        models = tuple(
            self.item_models.get(item.id) or model_for(item, self.model, self.partial_credit)
            for item in items
        )
        for item, model in zip(items, models, strict=True):
            if len(item.scores) > 2 and not model.gives_partial_credit:
                raise EngineError(
                    f"Item {item.id} has {len(item.scores)} scores, so its model must be one of "
                    f"{', '.join(PARTIAL_CREDIT)}, not {model.name}."
                )
            if item.domc and item.id not in held and self.effect not in model.schedule_effects:
                raise EngineError(
                    f"Item {item.id} follows the model {model.name}, which does not allow the "
                    f"schedule effect {self.effect}."
                )
        return models
