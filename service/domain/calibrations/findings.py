"""Options, item fit, DIF and links, as they are stored and sent. A new field needs a default.

The engine has types of its own for these, so that it can change and stored results still open.
"""

from typing import Literal

from pydantic import BaseModel, Field


class Option(BaseModel):
    option: str | None = Field(description="Null stands for omitting the item.")
    key: bool
    n: int = Field(description="How many chose it or, in a DOMC item, accepted it.")
    shown: int = Field(description="How many saw it: in a standard item, all who reached that.")
    share: float | None = Field(description="Of those who saw it.")
    item_rest: float | None = Field(description="Correlation of choosing it with the rest score.")
    by_ability: list[float | None] = Field(
        description="The share in each fifth of the rest scores, from the lowest."
    )


class ItemStatistics(BaseModel):
    item_id: str
    n: int
    rmsd: float
    mean_deviation: float
    infit: float
    outfit: float
    q_value: float
    misfit: bool


class ObservedCurve(BaseModel):
    """A curve's responses in equal groups of rising ability: a point for each group."""

    item_id: str
    scheduled_options: int | None
    rmsd: float
    n_per_point: float
    theta: list[float]
    observed: list[float]
    expected: list[float]


class DependentPair(BaseModel):
    item_ids: tuple[str, str]
    q3: float
    n: int
    q_value: float


class Histogram(BaseModel):
    """The first and last bars take in whatever lies beyond them."""

    edges: list[float]
    counts: list[int]


class ItemFit(BaseModel):
    """Items and curves that had no responses are left out."""

    records: int
    items: list[ItemStatistics]
    curves: list[ObservedCurve]
    dependent_pairs: list[DependentPair]
    scores: Histogram


class Difference(BaseModel):
    """One item in one group, against the reference."""

    item_id: str
    group: str
    n: int
    shift: float
    shift_se: float
    slope_change: float | None
    mean_difference: float
    rms_difference: float
    p_value: float
    q_value: float = 1.0
    flagged: bool = False
    mh_delta: float | None = Field(
        None, description="Mantel-Haenszel's, between groups. Negative means harder for this one."
    )
    mh_delta_se: float | None = None
    mh_p_value: float | None = None
    severity: Literal["A", "B", "C"] | None = Field(
        None, description="ETS's class: negligible, moderate or large. Null against a version."
    )

    @property
    def needs_review(self) -> bool:
        """Whether the item is flagged, or is in ETS's class B or C."""
        return self.flagged or self.severity in ("B", "C")


class Leak(BaseModel):
    """Part of a cohort seems to have known old items beforehand. It names no examinee."""

    share: float = Field(description="Of the records, from 0 to 1.")
    items: list[str]
    records_left_out: int = Field(description="To keep the scale. They are not a list of suspects.")


class Link(BaseModel):
    """θ on the old scale is `slope` × θ on the cohort's own + `shift`. Some links use neither."""

    method: str
    anchors: list[str]
    drifted: list[Difference]
    slope: float | None
    shift: float | None
    leak: Leak | None = None
