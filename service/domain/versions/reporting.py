"""How a version reports: its scale, its cuts, and the length of a complete record."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ogive.engine.scoring import reporting as engine
from ogive.service.domain.records.schemas import MAX_RESPONSES
from ogive.service.kit.schema import Id, Label, Schema

BELOW = "below"
FARTHEST_CUT = 100  # on θ

Method = Literal["eap", "map", "wle", "ml"]
Points = Annotated[float, Field(ge=-1e6, le=1e6)]


class Scale(Schema):
    """scale_score = slope × θ + intercept, rounded with halves up, and held within the limits."""

    slope: float = Field(ge=1e-3, le=1e5)
    intercept: Points
    min: Points | None = None
    max: Points | None = None
    decimals: int = Field(0, ge=0, le=6)

    @model_validator(mode="after")
    def _limits_are_scores(self) -> Self:
        limits = [limit for limit in (self.min, self.max) if limit is not None]
        if limits != sorted(set(limits)):
            raise ValueError("min must be below max.")
        if any(round(limit, self.decimals) != limit for limit in limits):
            raise ValueError(f"min and max can have at most {self.decimals} decimals.")
        return self

    def for_engine(self) -> engine.Scale:
        return engine.Scale(**self.model_dump(exclude_none=True))


class NewCut(Schema):
    """One of `scale_score`, `theta` and `raw_score`."""

    label: Label
    scale_score: Points | None = None
    theta: Annotated[float, Field(ge=-FARTHEST_CUT, le=FARTHEST_CUT)] | None = None
    raw_score: Annotated[float, Field(gt=0, le=MAX_RESPONSES)] | None = Field(
        None, description="Stands for the θ that is expected to get this many right."
    )
    items: Annotated[list[Id], Field(min_length=1, max_length=MAX_RESPONSES)] | None = Field(
        None, description="The form that `raw_score` is out of, if not all the counted items."
    )

    @model_validator(mode="after")
    def _is_given_one_way(self) -> Self:
        if [self.scale_score, self.theta, self.raw_score].count(None) != 2:
            raise ValueError("Give exactly one of scale_score, theta and raw_score.")
        if self.items and self.raw_score is None:
            raise ValueError("items goes only with raw_score.")
        return self


class NewReporting(Schema):
    """On a version that stays on a scale, what is left out is inherited."""

    scale: Scale | None = None
    cuts: Annotated[list[NewCut], Field(max_length=20)] | None = None
    min_items: Annotated[int, Field(ge=1, le=MAX_RESPONSES)] | None = Field(
        None, description="A record with fewer counted items is incomplete, and gets no level."
    )
    method: Method | None = Field(None, description="`eap` unless inherited.")


class Cut(Schema):
    label: str
    scale_score: float | None = Field(description="The lowest score that reaches it.")
    theta: float
    accuracy: float = Field(description="The share of the population put on its true side.")
    consistency: float = Field(description="The share put on the same side in two sittings.")


class Reporting(Schema):
    scale: Scale | None = None
    cuts: list[Cut] = Field(default_factory=list)
    min_items: int | None = None
    method: Method = "eap"

    @property
    def levels(self) -> list[str]:
        return [BELOW, *(cut.label for cut in self.cuts)]

    def for_engine(self) -> engine.Cuts:
        scale = self.scale.for_engine() if self.scale else engine.Scale()
        return engine.Cuts(scale, tuple(scale.score(cut.theta) for cut in self.cuts))
