"""The rules of a drawn form as callers state them, and what trial draws show of it."""

from typing import Annotated, Self

from pydantic import BaseModel, Field, model_validator

from ogive.engine.adaptive.rules import Rules
from ogive.service.domain.forms.rules import MAX_DOMAINS, MAX_LENGTH, Adaptive, Length
from ogive.service.kit.schema import Label, Schema

_ROUNDING = 0.02  # shares such as 0.34, 0.34 and 0.33 are meant to add up to 1


class Drawn(Schema):
    """Each sitting is drawn its own items from the pool, all at once."""

    length: Length = Field(description="How many items count in each sitting.")
    blueprint: dict[Label, Annotated[int | float, Field(ge=0, le=MAX_LENGTH)]] = Field(
        {},
        max_length=MAX_DOMAINS,
        description="The number of items from each domain; the places left go to all other items. "
        "Shares, such as 0.3, will also do.",
    )
    max_exposure: Annotated[float, Field(gt=0, le=1)] | None = Field(
        None,
        description="The largest share of sittings that may be given any one item. By default "
        "0.25, or more if the pool is small. 1 turns the limit off.",
    )
    pretest_items: Annotated[int, Field(ge=0, le=MAX_LENGTH)] | None = Field(
        None, description="How many of the form's `pretest` each sitting gets; by default, all."
    )

    @property
    def _is_in_items(self) -> bool:
        return all(number % 1 == 0 for number in self.blueprint.values())

    @model_validator(mode="after")
    def _fits_its_length(self) -> Self:
        total = sum(self.blueprint.values())
        if total > (self.length if self._is_in_items else 1 + _ROUNDING + 1e-9):
            raise ValueError(
                f"The blueprint adds up to {total:g}. Give whole numbers of items that add up to "
                f"the length, {self.length}, at most, or shares that add up to 1 at most."
            )
        return self

    def for_engine(self) -> Rules:
        """State the rules as those of an adaptive test whose length is fixed."""
        if not self._is_in_items:
            shares = (
                Adaptive(max_items=self.length, blueprint=self.blueprint).for_engine().blueprint
            )
        else:
            shares = {name: self.blueprint[name] / self.length for name in sorted(self.blueprint)}
        return Rules(
            self.length,
            self.length,
            blueprint=shares,
            max_exposure=self.max_exposure,
            pretest_items=self.pretest_items or 0,
        )


class TrialCut(BaseModel):
    label: str
    expected_score: float = Field(description="In raw points, of a candidate who is at the cut.")
    difference: float = Field(description="In that, between the easiest form and the hardest.")
    accuracy: float
    consistency: float


class Trial(BaseModel):
    """What a drawn form gave to simulated first-time candidates."""

    forms: int
    highest_exposure: float = Field(description="It can pass the limit a little by chance.")
    items_used: int
    cuts: list[TrialCut]
