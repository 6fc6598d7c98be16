from typing import Annotated, Literal, NotRequired

from pydantic import Field, with_config
from typing_extensions import TypedDict

from ogive.service.domain.banks.schemas import RawScore
from ogive.service.domain.files.responses.blanks import BlankCounts
from ogive.service.domain.records.schemas import EXAMPLE_RESPONSES, Paper
from ogive.service.domain.versions.reporting import Method
from ogive.service.kit.files.options import SkippedRow
from ogive.service.kit.schema import AT_COMMAS, CLOSED, Schema, VersionNumber, example

Part = Literal["domains", "luck", "person_fit", "items"]


class Explanations(Schema):
    include: Annotated[list[Part], AT_COMMAS] = Field(
        [], description="Explanations to add, separated by commas."
    )


class ScoreOptions(Explanations):
    version: VersionNumber | None = Field(None, description="By default, the active version.")
    method: Method | None = Field(None, description="Only the version's own method gives a level.")


@with_config(CLOSED | example({"responses": EXAMPLE_RESPONSES}))
class ScoreRequest(Paper):
    pass


class DomainScore(TypedDict):
    domain: str
    theta: float | None
    se: float | None
    items_scored: int
    raw_score: RawScore
    scale_score: NotRequired[float | None]
    scale_se: NotRequired[float | None]


class Luck(TypedDict):
    """What the scheduled counts did to the raw score. θ already allows for them."""

    raw_points: Annotated[
        float, Field(description="Given (+) or cost (−), against an average draw.")
    ]
    expected_raw_score: Annotated[float, Field(description="To be expected under an average draw.")]


class PersonFit(TypedDict):
    lz_star: Annotated[float | None, Field(description="About N(0, 1); very negative is misfit.")]
    p_value: Annotated[float | None, Field(description="One-sided.")]


class ItemContribution(TypedDict):
    item_id: str
    scheduled_options: int | None
    correct: Annotated[bool, Field(description="Whether it earned full marks.")]
    probability: Annotated[
        float,
        Field(description="Of a right answer at this θ; or the expected share of the points."),
    ]
    score: NotRequired[Annotated[RawScore, Field(description="On an item that is not 0 or 1.")]]
    expected_score: NotRequired[float]
    contribution: Annotated[
        float, Field(description="θ, less the θ by the same method without this response.")
    ]


class MinimumScore(TypedDict):
    """A sitting's points in a domain that has a minimum."""

    domain: str
    raw_score: RawScore
    max_score: RawScore
    needed: Annotated[
        dict[str, RawScore], Field(description="By cut, the least that meets it on these items.")
    ]


class Score(TypedDict):
    version: int
    model: str
    method: Method
    theta: Annotated[float | None, Field(description="Null when there is no finite estimate.")]
    se: float | None
    items_scored: int
    raw_score: RawScore
    unscored_items: Annotated[list[str], Field(description="Given, but not counted.")]
    flags: list[str]
    excluded_items: NotRequired[
        Annotated[list[str], Field(description="Those that would count, but for a correction.")]
    ]
    undecided_items: NotRequired[
        Annotated[list[str], Field(description="DOMC items credited after a correction of keys.")]
    ]
    scale_score: NotRequired[float | None]
    scale_se: NotRequired[float | None]
    level: NotRequired[
        Annotated[str | None, Field(description="The highest cut reached, or `below`.")]
    ]
    level_probabilities: NotRequired[dict[str, float] | None]
    missed_minimums: NotRequired[
        Annotated[
            list[str] | None,
            Field(description="Domains too low for the first cut, or for one the total reaches."),
        ]
    ]
    minimums: NotRequired[list[MinimumScore]]
    domains: NotRequired[list[DomainScore]]
    luck: NotRequired[Luck | None]
    person_fit: NotRequired[PersonFit]
    items: NotRequired[list[ItemContribution]]


class RecordScore(Score):
    id: str


class ScoreList(TypedDict):
    scores: Annotated[list[RecordScore], Field(description="In the order of the records.")]


class BatchScores(ScoreList):
    ignored_columns: NotRequired[Annotated[list[str], Field(description="Of a table.")]]
    encoding: NotRequired[str]
    skipped_rows: NotRequired[list[SkippedRow]]
    blanks: NotRequired[BlankCounts]
    notes: NotRequired[list[str]]
