"""The rules of an adaptive form, as callers state them."""

from collections.abc import Sequence
from math import ceil
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ogive.engine.adaptive.rules import Rules
from ogive.engine.pool import PoolContent
from ogive.service.kit.schema import Label, Schema

MAX_LENGTH = 300
MAX_DOMAINS = 100

_USUAL_MIN_ITEMS = 10
_USUAL_EXPOSURE = 0.25
_ROUNDING = 0.02  # shares such as 0.33, 0.33 and 0.33 are meant to add up to 1

Length = Annotated[int, Field(ge=1, le=MAX_LENGTH)]


class StopRule(Schema):
    """One of `confidence` and `se`."""

    confidence: Annotated[float, Field(gt=0.5, lt=1)] | None = Field(
        None, description="Stop once `max_items` items would give the same level with this chance."
    )
    se: Annotated[float, Field(gt=0, le=5)] | None = Field(
        None, description="Stop once the EAP's standard error on θ is this small."
    )

    @model_validator(mode="after")
    def _is_one_rule(self) -> Self:
        if (self.confidence is None) == (self.se is None):
            raise ValueError("Give exactly one of confidence and se.")
        return self


class Adaptive(Schema):
    """Lengths are in items that count."""

    min_items: Length | None = Field(
        None, description=f"With `stop`, {_USUAL_MIN_ITEMS} by default."
    )
    max_items: Length
    stop: StopRule | None = Field(None, description="Without one, every sitting has `max_items`.")
    blueprint: dict[Label, Annotated[float, Field(ge=0, le=MAX_LENGTH)]] = Field(
        {},
        max_length=MAX_DOMAINS,
        description="Each domain's share; what is left goes to all other items. Numbers of items "
        "that add up to `max_items` will also do.",
    )
    max_exposure: Annotated[float, Field(gt=0, le=1)] | None = Field(
        None,
        description="The largest share of the population that may be given any one item. "
        f"By default {_USUAL_EXPOSURE}, or more in a small pool. 1 sets no limit.",
    )
    pretest_items: Annotated[int, Field(ge=0, le=MAX_LENGTH)] | None = Field(
        None, description="How many of the form's `pretest` each sitting gets; by default, all."
    )
    out_of_time: Literal["rest_wrong", "as_it_stands"] = Field(
        "rest_wrong", description="How a sitting is judged if its time runs out after `min_items`."
    )

    @model_validator(mode="after")
    def _agrees_with_itself(self) -> Self:
        if (self.min_items or 0) > self.max_items:
            raise ValueError("min_items cannot be more than max_items.")
        total = sum(self.blueprint.values())
        if total > 1 + _ROUNDING + 1e-9 and total != self.max_items:
            raise ValueError(
                f"The blueprint adds up to {total:g}. Give shares that add up to 1 at most, or "
                f"numbers of items that add up to max_items, {self.max_items}."
            )
        fewest = self.min_items or min(_USUAL_MIN_ITEMS, self.max_items)
        self.min_items = fewest if self.stop else self.max_items
        return self

    def for_engine(self) -> Rules:
        """Convert to the engine's rules, with the blueprint as shares."""
        total = sum(self.blueprint.values())
        whole = total if total >= 1 - _ROUNDING else 1
        return Rules(
            self.min_items or self.max_items,
            self.max_items,
            self.stop.se if self.stop else None,
            self.stop.confidence if self.stop else None,
            # In one order, so that a tie between domains falls the same way however it was sent.
            {domain: self.blueprint[domain] / whole for domain in sorted(self.blueprint)},
            self.max_exposure,
            self.pretest_items or 0,
            self.out_of_time == "as_it_stands",
        )


def usual_exposure(rules: Rules, item_ids: Sequence[str], content: PoolContent) -> float:
    """Choose a limit on exposure that leaves a pool room to choose, and to lose some items.

    It is twice the share of the scarcest domain that a sitting can use, or halfway from that share
    to 1 if that is less.
    """
    needed = rules.quotas[-1]
    sizes = np.bincount(content.strata(item_ids, rules.blueprint), minlength=len(needed))
    share = float((needed / sizes.clip(1)).max())
    limit = min(2 * share, (1 + share) / 2, 1)
    return max(_USUAL_EXPOSURE, ceil(round(20 * limit, 9)) / 20)
