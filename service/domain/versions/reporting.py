"""How a version reports: its scale, its cuts, and the length of a complete record."""

from operator import not_
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from ogive.engine.scoring import reporting as engine
from ogive.service.domain.banks.schemas import MAX_RESPONSES, RawScore
from ogive.service.domain.forms.minimums import FormMinimum
from ogive.service.kit.schema import Id, Label, Schema

BELOW = "below"
FARTHEST_CUT = 100  # on θ
MAX_JUDGES = 100
MAX_MINIMUMS = 30

Method = Literal["eap", "map", "wle", "ml", "summed_eap", "tcc"]
Points = Annotated[float, Field(ge=-1e6, le=1e6)]
Slope = Annotated[float, Field(ge=1e-3, le=1e5)]
Theta = Annotated[float, Field(ge=-FARTHEST_CUT, le=FARTHEST_CUT)]
StatedScore = Annotated[float, Field(gt=0, le=1e6)]
ItemRatings = Annotated[
    dict[Id, Annotated[float, Field(ge=0, le=1e6)]], Field(min_length=1, max_length=MAX_RESPONSES)
]
Ratings = Annotated[dict[Label, ItemRatings], Field(min_length=1, max_length=MAX_JUDGES)]
Pins = Annotated[dict[Label, Points], Field(max_length=2)]

T = TypeVar("T")
# A field that only a reply has, so that the reply can be sent back. See shown_reporting.py.
Shown = Annotated[T | None, SkipJsonSchema(), Field(exclude_if=lambda value: value is None)]


class _Rounding(Schema):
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


class Scale(_Rounding):
    """scale_score = slope × θ + intercept, rounded with halves up, and held within the limits."""

    slope: Slope
    intercept: Points

    def for_engine(self) -> engine.Scale:
        """Convert to the engine's scale, on which a missing limit is infinite."""
        return engine.Scale(**self.model_dump(exclude_none=True))


class NewScale(_Rounding):
    """`slope` and `intercept`; or `slope` and one pinned cut; or two pinned cuts."""

    slope: Slope | None = None
    intercept: Points | None = None
    pin: Pins = Field({}, description='The score at which a cut is to fall, as in {"pass": 700}.')

    @model_validator(mode="after")
    def _fixes_one_line(self) -> Self:
        stated = self.slope is not None, self.intercept is not None, len(self.pin)
        if stated not in ((True, True, 0), (True, False, 1), (False, False, 2)):
            raise ValueError(
                "A scale needs a slope and an intercept, or a slope and one pinned cut, or two "
                "pinned cuts."
            )
        if any(round(score, self.decimals) != score for score in self.pin.values()):
            raise ValueError(f"A pinned score can have at most {self.decimals} decimals.")
        return self


class NewMinimum(Schema):
    """What a cut needs in one domain, whatever the total. One of `raw_score` and `theta`."""

    domain: Label
    raw_score: StatedScore | None = Field(
        None, description="The least that meets it, on the domain's items in the cut's test."
    )
    theta: Theta | None = Field(None, description="It takes the points expected at this ability.")

    max_score: Shown[float] = None
    form_id: Shown[Id] = None

    @property
    def is_shown(self) -> bool:
        """Whether it is a raw minimum as a reply shows it, which may give its θ too."""
        return self.max_score is not None

    @model_validator(mode="after")
    def _is_given_one_way(self) -> Self:
        if self.form_id and not self.is_shown:
            raise ValueError("A minimum is out of its cut's test, so put form_id on the cut.")
        count = 2 - [self.raw_score, self.theta].count(None)
        if not count or (count > 1 and not self.is_shown):
            raise ValueError("Give exactly one of raw_score and theta.")
        return self


class NewCut(Schema):
    """One of `scale_score`, `theta`, `raw_score`, `ratings` and `keep`."""

    label: Label
    scale_score: Points | None = None
    theta: Theta | None = None
    raw_score: StatedScore | None = Field(
        None, description="The least raw score that reaches the cut. It may be a fraction."
    )
    ratings: Ratings | None = Field(
        None,
        exclude_if=not_,
        description="An Angoff panel's: by judge and item, the points that a candidate who just "
        "meets the standard would earn. The mean of the judges' totals is the raw cut.",
    )
    keep: bool = Field(
        False, exclude_if=not_, description="It stays as the inherited cut with this label."
    )
    form_id: Id | None = Field(None, description="The form that a raw cut is out of.")
    items: Annotated[list[Id], Field(min_length=1, max_length=MAX_RESPONSES)] | None = Field(
        None, description="In place of `form_id`, the items themselves."
    )
    minimums: Annotated[list[NewMinimum], Field(max_length=MAX_MINIMUMS)] | None = Field(
        None,
        exclude_if=lambda minimums: minimums is None,
        description="This level and the higher ones need each of these too. If left out, they are "
        "those of the inherited cut with this label.",
    )

    accuracy: Shown[float] = None
    consistency: Shown[float] = None
    exact_raw_score: Shown[StatedScore] = None
    disagreement: Shown[Any] = None
    panel: Shown[Any] = None

    @property
    def is_shown(self) -> bool:
        """Whether it is a cut as a reply shows it, which may give it in several ways."""
        return None not in (self.accuracy, self.consistency)

    @property
    def is_raw(self) -> bool:
        """Whether the cut is stated in raw points, directly or by a panel."""
        return bool(self.raw_score or self.ratings)

    @model_validator(mode="after")
    def _is_given_one_way(self) -> Self:
        ways = self.scale_score, self.theta, self.raw_score, self.ratings, self.keep or None
        count = sum(way is not None for way in ways)
        if self.exact_raw_score and not (self.raw_score and self.is_shown):
            raise ValueError("To state a fraction, give it as raw_score.")
        if not count or (count > 1 and not self.is_shown):
            raise ValueError("Give exactly one of scale_score, theta, raw_score, ratings and keep.")
        minimums = self.minimums or []
        if len({each.domain for each in minimums}) < len(minimums):
            raise ValueError("A cut can have only one minimum for each domain.")
        has_raw_score = self.is_raw or any(each.raw_score for each in minimums)
        if (self.items or self.form_id) and not (has_raw_score or self.is_shown):
            raise ValueError(
                "form_id and items say what a raw cut is out of, so send them only with "
                "raw_score or ratings."
            )
        if self.items and self.form_id:
            raise ValueError("Give only one of form_id and items.")
        return self


class NewReporting(Schema):
    """On a version that stays on a scale, what is left out is inherited.

    A version's `reporting` can also be sent as it is shown, or with a cut's figure edited.
    """

    scale: NewScale | None = None
    cuts: Annotated[list[NewCut], Field(max_length=20)] | None = Field(
        None, description="From the lowest to the highest."
    )
    min_items: Annotated[int, Field(ge=1, le=MAX_RESPONSES)] | None = Field(
        None, description="A record that names no form is incomplete with fewer counted items."
    )
    method: Method | None = Field(
        None, description="Unless inherited, `tcc` with a raw cut, and otherwise `eap`."
    )

    pins: Shown[Pins] = None


class Judge(Schema):
    """One member of an Angoff panel."""

    name: str
    raw_score: float = Field(description="The sum of their ratings.")
    agreement: float | None = Field(
        description="The correlation of their ratings with what the model expects of each item at "
        "the cut. Null if either is the same for all items."
    )


class Panel(Schema):
    """The Angoff panel that set a cut, in raw points on the test that it rated."""

    mean: float = Field(description="Of the judges' raw scores.")
    max_score: RawScore
    sd: float | None = Field(description="Null if there is one judge.")
    se: float | None = Field(description="Of the mean: how far another panel's might be.")
    judges: list[Judge]


class Minimum(Schema):
    """What a cut needs in one domain. Any sitting needs the points that are expected at `theta`."""

    domain: str
    theta: float
    raw_score: RawScore | None = Field(
        None, description="If it was set as one, and that still holds."
    )
    max_score: RawScore | None = Field(None, description="What `raw_score` is out of.")
    form_id: str | None = None

    def __str__(self) -> str:
        if self.raw_score and self.max_score:
            return str(FormMinimum(**self.model_dump(include={*FormMinimum.model_fields})))
        theta = f"{self.theta:z.3f}".replace("-", "−")
        return f"θ = {theta} in {self.domain}"


class Cut(Schema):
    label: str
    scale_score: float | None = Field(description="The lowest score that reaches it.")
    theta: float
    accuracy: float = Field(description="The share of the population put on its true side.")
    consistency: float = Field(description="The share put on the same side in two sittings.")
    raw_score: RawScore | None = Field(None, description="If it was set as one, and still holds.")
    exact_raw_score: float | None = Field(
        None, exclude_if=not_, description="The fraction that `raw_score` was rounded up from."
    )
    form_id: str | None = None
    disagreement: float | None = Field(
        None, description="The share of the population whose raw score and level disagree."
    )
    panel: Panel | None = Field(None, exclude_if=not_, description="If ratings set the cut.")
    minimums: list[Minimum] = Field(
        default_factory=list, exclude_if=not_, description="The lower cuts' apply too."
    )


class Reporting(Schema):
    scale: Scale | None = None
    cuts: list[Cut] = Field(default_factory=list)
    min_items: int | None = None
    method: Method = "eap"
    pins: dict[str, float] = Field(
        {}, exclude_if=not_, description="The scale scores at which cuts stay, by label."
    )

    @property
    def levels(self) -> list[str]:
        """The levels' labels from the lowest, which is `below`."""
        return [BELOW, *(cut.label for cut in self.cuts)]

    @property
    def cuts_without_minimums(self) -> int:
        """How many cuts, from the lowest, a total alone can reach."""
        return next((at for at, cut in enumerate(self.cuts) if cut.minimums), len(self.cuts))

    def for_engine(self) -> engine.Cuts:
        """Convert to the engine's cuts, as scores on the scale, or on θ if there is none."""
        scale = self.scale.for_engine() if self.scale else engine.Scale()
        return engine.Cuts(scale, tuple(scale.score(cut.theta) for cut in self.cuts))


class RawStatement(Schema):
    """How a cut or a minimum was stated, if that was in raw points."""

    raw_rule: NewCut | None = None  # with its `items`, so that a later version can place it again
    raw_form_id: str | None = None
    raw_excluded: list[str] = Field([])  # the test's items that did not count when it was stated


class StoredMinimum(RawStatement, Minimum):
    pass


class StoredCut(RawStatement, Cut):
    minimums: list[StoredMinimum] = Field([], exclude_if=not_)  # type: ignore[assignment]
    keeps_fraction: bool = False  # 0.2.0 rounded a fraction up, and its cuts stay where they are
    set_in_version: int | None = None  # the earlier version that stated it; None if this one did


class StoredReporting(Reporting):
    """What a later version inherits. Replies show only the fields of `Reporting`."""

    cuts: list[StoredCut] = Field(default_factory=list)  # type: ignore[assignment]
    method_is_settled: bool = True  # by a request or by cuts; if not, a raw cut may choose it
    # 0.2.0 shrank every adaptive decision, and its versions go on as they began.
    shrinks_adaptive: bool = True
