"""A version's curves, information and standard errors, under its own population."""

from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, Field

from ogive import engine
from ogive.engine.analysis import precision
from ogive.engine.analysis.probit import cll_to_probit
from ogive.engine.arrays import Floats
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import MAX_ITEMS
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.domain.versions.schemas import Population, Version
from ogive.service.kit.errors import Invalid
from ogive.service.kit.paging import Page
from ogive.service.kit.schema import Id, Schema

REACH = 4  # in SDs of the population
MAX_CELLS = 100_000  # curves × points in one page

Ability = Annotated[float, Field(ge=-100, le=100)]


class RangeQuery(Schema):
    items: list[Id] = Field([], max_length=MAX_ITEMS, description="Repeat it for each item.")
    theta_min: Ability | None = Field(None, description="By default, 4 SDs below the mean.")
    theta_max: Ability | None = Field(None, description="By default, 4 SDs above it.")
    points: int = Field(81, ge=1, le=401, description="Evenly spaced, from theta_min.")

    def abilities(self, population: Population) -> Floats:
        """Space the query's points over its range of θ, and refuse a range that runs backwards."""
        reach = REACH * population.sd
        low = population.mean - reach if self.theta_min is None else self.theta_min
        high = population.mean + reach if self.theta_max is None else self.theta_max
        if low > high:
            message = f"theta_min ({low:g}) must not be above theta_max ({high:g})."
            raise Invalid.at("query.theta_min", "empty_range", message)
        return np.linspace(low, high, self.points).round(12)


class CurvesQuery(RangeQuery):
    limit: int = Field(100, ge=1, le=1000)
    after: Id | None = Field(None, description="The `next` of the page before.")


class Precision(BaseModel):
    """Each list has an entry for each θ."""

    scheduled_options: int | None = Field(description="Null for the average over P(k).")
    information: list[float]
    se: list[float | None] = Field(description="1 / √information; null where that is infinite.")


class ItemProfile(Precision):
    probability: list[float] = Field(description="Of a right answer; or the share of the points.")
    expected_score: list[float]


class FormProfile(Precision):
    expected_score: list[float]
    scale_se: list[float | None] | None = Field(description="If the version has a scale.")


class ItemCurves(BaseModel):
    item_id: str
    average: ItemProfile = Field(description="Over P(k); a standard item's only curve.")
    by_count: list[ItemProfile]


class Curves(Page[ItemCurves]):
    version: int
    theta: list[float]


class Information(BaseModel):
    version: int
    model: ModelName
    population: Population
    items_scored: int
    unscored_items: list[str] = Field(
        description="Those asked for that the version does not count."
    )
    marginal_reliability: float = Field(description="The mean of I / (I + 1 / σ²).")
    cll_to_probit: float | None = Field(description="The link's scaling constant, under cllm.")
    theta: list[float]
    density: list[float] = Field(description="Of the population.")
    scale_score: list[float] | None = Field(description="Of each θ, if the version has a scale.")
    average: FormProfile
    by_count: list[FormProfile] = Field(
        description="With every DOMC item at this count, or the nearest that it can have."
    )


def information(version: Version, catalogue: Catalogue, query: RangeQuery) -> Information:
    """Work out the precision of the named items as a form, or else of all that count.

    A credited item adds its points to the expected score, and no information.
    """
    named = [item.id for item in catalogue.require(query.items, "query.items[{}]")]
    counted = set(version.counted_items())
    scored = counted.intersection(named) if named else counted
    if not scored:
        message = (
            f"Version {version.version} counts none of these items. Name items that it scores, or "
            "leave items out."
        )
        raise Invalid.at("query.items", "no_scored_items", message)
    credited = scored.intersection(version.credited_items)
    sure_points = sum(item.max_score for item in version.items if item.id in credited)
    form, theta = version.parameters().only(scored - credited), query.abilities(version.population)
    profiles = precision.form_profiles(form, theta)
    scale = version.reporting.scale if version.reporting else None

    def shown(count: int | None, profile: precision.Profile) -> FormProfile:
        return FormProfile(
            **_precision(count, profile),
            expected_score=(profile.expected_score + sure_points).tolist(),
            scale_se=_finite(scale.slope * profile.se) if scale else None,
        )

    return Information(
        version=version.version,
        model=version.model,
        population=version.population,
        items_scored=len(scored),
        unscored_items=[item_id for item_id in named if item_id not in counted],
        marginal_reliability=precision.marginal_reliability(form),
        cll_to_probit=cll_to_probit().constant if version.model == "cllm" else None,
        theta=theta.tolist(),
        density=np.exp(form.population.log_density(theta)).tolist(),
        scale_score=list(map(scale.for_engine().score, theta.tolist())) if scale else None,
        average=shown(None, profiles.average),
        by_count=[shown(*each) for each in profiles.by_count.items()],
    )


def curves(version: Version, query: CurvesQuery) -> Curves:
    """Evaluate a page of the named items, or else of all that the version has, counted or not."""
    left = _left_to_show(version, query)
    sizes = np.cumsum([len(item.domc.counts) + 1 if item.domc else 1 for item in left])
    page = [item.id for item in left[: min(query.limit, sum(sizes * query.points <= MAX_CELLS))]]
    theta = query.abilities(version.population)
    found = precision.item_profiles(version.parameters().only(page), theta)

    def shown(item: engine.Item, count: int | None, profile: precision.Profile) -> ItemProfile:
        return ItemProfile(
            **_precision(count, profile),
            probability=(profile.expected_score / item.max_score).tolist(),
            expected_score=profile.expected_score.tolist(),
        )

    items = [
        ItemCurves(
            item_id=item.id,
            average=shown(item, None, found[item.id].average),
            by_count=[shown(item, *each) for each in found[item.id].by_count.items()],
        )
        for item in left[: len(page)]
    ]
    cursor = page[-1] if len(page) < len(left) else None
    return Curves(items=items, next=cursor, version=version.version, theta=theta.tolist())


def _left_to_show(version: Version, query: CurvesQuery) -> list[engine.Item]:
    items = {item.id: item.for_engine() for item in version.items}
    for position, item_id in enumerate(query.items):
        if item_id not in items:
            message = f"Version {version.version} has no item {item_id!r}."
            raise Invalid.at(f"query.items[{position}]", "unknown_item", message)
    ids = list(dict.fromkeys(query.items) or items)
    if query.after is not None:
        if query.after not in ids:
            raise Invalid.at(
                "query.after", "bad_cursor", "`after` must be the `next` of an earlier page."
            )
        ids = ids[ids.index(query.after) + 1 :]
    return [items[item_id] for item_id in ids]


def _precision(count: int | None, profile: precision.Profile) -> dict[str, Any]:
    information = profile.information.tolist()
    return {"scheduled_options": count, "information": information, "se": _finite(profile.se)}


def _finite(values: Floats) -> list[float | None]:
    return [value if value < np.inf else None for value in values.tolist()]
