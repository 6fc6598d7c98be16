from datetime import datetime
from typing import Annotated, ClassVar

from pydantic import BaseModel, Field

from ogive.service.domain.banks.schemas import RawScore
from ogive.service.domain.jobs.schemas import Job
from ogive.service.domain.records.selection import RecordSelection
from ogive.service.kit.schema import AttributeName, Id, VersionNumber, example

Number = Annotated[int, Field(description="Of the finding, whose evidence is at `/findings/{n}`.")]


class SecurityCheckRequest(RecordSelection):
    """Held records are checked too, since a sitting is often held for just this."""

    model_config = example({"by": "cohort"})

    by: AttributeName | None = Field(
        None, description="An attribute, such as the test centre, whose groups are compared."
    )
    exposed_items: Annotated[list[Id], Field(max_length=10_000)] | None = Field(
        None, description="Items that may have leaked. By default, those that a link found."
    )
    version: VersionNumber | None = Field(
        None, description="For the test on exposed items. By default, the active version."
    )


class Sitting(BaseModel):
    """A record that a finding names, as it was when it was checked."""

    record_id: str
    revision: int
    examinee_id: str | None
    group: str | None = Field(description="Its value of `by`.")


class Likeness(BaseModel):
    """How alike two sittings are, beside two people of their abilities who worked alone."""

    p_value: float = Field(description="The chance of so many matches. It is not adjusted.")
    items: int = Field(description="Those that both answered, and that were compared.")
    matches: int
    expected_matches: float
    usual_matches: tuple[int, int] = Field(description="The range of 95% of honest pairs.")
    least_to_name: int = Field(description="The fewest matches that would have named the pair.")
    wrong_matches: int = Field(description="Matches on answers that were not right.")
    expected_wrong_matches: float


class AlikePair(Likeness):
    number: Number
    record_ids: tuple[str, str] = Field(description="Their order says nothing of who copied.")


class Cluster(BaseModel):
    """The sittings of three people or more, joined by pairs."""

    number: Number
    record_ids: list[str]


class ComparedGroup(BaseModel):
    """A group of five people or more. It says nothing against any one of them."""

    number: int | None = Field(description="Of the finding, if the group stands out.")
    label: str
    people: int
    extra_matches: float = Field(description="Answers that two members share beyond chance.")
    extra_se: float
    p_value: float = Field(description="Not adjusted.")
    stands_out: bool = Field(description="At 5%, over all the groups.")
    record_ids: list[str] = Field(description="Listed only if it stands out.")


class PartScore(BaseModel):
    """A score on some items. It is for information, and is never issued."""

    theta: float | None
    se: float | None
    scale_score: float | None = None
    scale_se: float | None = None
    reaches: str | None = Field(None, description="The highest cut, or `below`. Minimums aside.")


class Advantage(BaseModel):
    """A sitting that did much better on the exposed items than on the rest."""

    number: Number
    record_id: str
    p_value: float = Field(description="Not adjusted.")
    exposed_points: RawScore
    exposed_max: RawScore
    expected_points: float = Field(description="On the exposed items, to judge by the rest.")
    rest_points: RawScore
    rest_max: RawScore
    score: PartScore | None = Field(description="On all the items. Null if the version lacks them.")
    rest_score: PartScore = Field(description="On the rest alone. If `score` is null, by the 2PL.")


class Exposure(BaseModel):
    exposed_items: list[str]
    version: int | None = Field(description="That gave the curves and the scores.")
    records_tested: int = Field(description="Those with both exposed items and others.")
    records_on_fitted_curves: int = Field(
        description="Of those, the ones whose items the version lacks. A 2PL was fitted for them."
    )
    candidates: list[Advantage] = Field(description="At 5%, over all the records tested.")


class SecurityCheckResult(BaseModel):
    records: int
    pairs_compared: int
    threshold: float = Field(description="5% over the pairs. A pair is named below this p-value.")
    reach: float = Field(description="The share of the records whose exact copy would be named.")
    share_with_options: float = Field(description="Of the answers. The rest have only a mark.")
    answers_filled_in: int = Field(description="Left out, as part of a long run of one answer.")
    lists_every_pair: bool = Field(
        description="If not, there were too many. Each sitting's closest pair is still listed."
    )
    pairs: list[AlikePair] = Field(description="The smallest p-value first, here and below.")
    clusters: list[Cluster]
    groups: list[ComparedGroup] = Field(description="Empty without `by`.")
    leak: Exposure | None = Field(description="Null if no item is known to be exposed.")
    sittings: list[Sitting] = Field(description="Those in `pairs` and `leak`.")

    @property
    def advantages(self) -> list[Advantage]:
        """The findings on exposed items, if that test was made."""
        return self.leak.candidates if self.leak else []


class SecurityCheck(Job):
    """Looks for signs of copying and of leaked items. It changes nothing, and needs `admin`."""

    kind: ClassVar = "security_check"

    request: SecurityCheckRequest
    result: SecurityCheckResult | None


class OwnFinding(BaseModel):
    """What a security check found of one person's sitting, with nothing of anyone else."""

    security_check_id: str
    checked_at: datetime | None
    record_id: str
    pairs: list[Likeness] = Field(description="One for each other sitting that it is too like.")
    cluster_size: int | None
    group: str | None = Field(description="Its group, if that stood out.")
    leak: Advantage | None
