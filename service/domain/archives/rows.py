"""What a line of each file in an archive holds. The API reference describes the same fields.

This is a stored format: archives that earlier releases wrote must still restore. So a field that
is added is `NotRequired`, and any other change needs a new `schemas.FORMAT_VERSION`.

Names and texts are checked more loosely than a request's, as a bank can hold what an earlier
release accepted.
"""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from pydantic import AwareDatetime, ConfigDict, Field, with_config
from typing_extensions import TypedDict

from ogive.service.domain.banks.schemas import MAX_ITEMS, MAX_RESPONSES, Item, ItemStatus, Marking
from ogive.service.domain.delivery.tunings import Pool
from ogive.service.domain.forms.drawn import Drawn
from ogive.service.domain.forms.rules import Adaptive
from ogive.service.domain.jobs.schemas import JobError, Status
from ogive.service.domain.records import packing
from ogive.service.domain.reports.schemas import Logo, Paragraphs
from ogive.service.domain.results.schemas import Reason, Standing
from ogive.service.domain.scoring.schemas import Score
from ogive.service.domain.versions.model_names import ModelName
from ogive.service.domain.versions.reporting import StoredReporting
from ogive.service.domain.versions.schemas import Curve, Population, Source
from ogive.service.kit.schema import CLOSED, AttributeName, VersionNumber

Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^/\x00-\x1f]*$")]
Names = Annotated[list[Name], Field(max_length=MAX_ITEMS)]
Words = Annotated[str, Field(max_length=500, pattern=r"^[^\x00-\x1f]*$")]
Token = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]  # a random id, or a digest
Count = Annotated[int, Field(ge=0, le=10**9)]
Number = Annotated[int, Field(ge=1, lt=2**63)]  # of a row, on the server that wrote the archive
Time = Annotated[
    AwareDatetime, Field(ge=datetime(2, 1, 1, tzinfo=UTC), lt=datetime(9999, 6, 1, tzinfo=UTC))
]
Offset = Annotated[int, Field(gt=-86_400, lt=86_400)]
Secret = Annotated[bytes, Field(min_length=32, max_length=32)]
Chance = Annotated[float, Field(ge=0, le=1)]
AttributeNames = Annotated[list[AttributeName], Field(max_length=10_000)]


@with_config(CLOSED | ConfigDict(val_json_bytes="hex"))
class Line(TypedDict):
    pass


class BankLine(Line):
    id: Name
    title: Words | None
    active_version: VersionNumber | None
    attribute_names: AttributeNames
    reported_attributes: AttributeNames
    created_at: Time


class ItemLine(Line):
    """It is also checked as an `Item`."""

    slot: Annotated[int, Field(ge=0, lt=MAX_ITEMS)]
    id: Name
    domc: Any
    status: ItemStatus
    domain: str | None
    answer_keys: Any
    marking: Marking
    option_ids: Any
    max_score: float
    scores: Any
    enemies: Any


class FormLine(Line):
    id: Name
    items: Annotated[list[Name], Field(min_length=1, max_length=MAX_RESPONSES)]
    pretest: Annotated[list[Name], Field(max_length=MAX_RESPONSES)]
    former_pretest: Names | None
    adaptive: Adaptive | None
    drawn: Drawn | None
    secret: Secret | None


class BrandingLine(Line):
    note: Paragraphs | None
    name_attribute: AttributeName | None
    logo: Logo | None


class VersionLine(Line):
    version: VersionNumber
    scale: VersionNumber
    edition: VersionNumber
    parent: VersionNumber | None
    follows: VersionNumber | None
    current: bool
    source: Source
    created_at: Time
    activated_at: Time | None
    model: ModelName
    population: Population
    reporting: StoredReporting | None
    excluded_items: Names
    credited_items: Names
    items: list[Item]
    curves: list[Curve]


class TuningLine(Line):
    version: VersionNumber
    form_id: Name
    number: Count
    created_at: Time
    pool: Pool
    eligibility: dict[Name, Chance]


class TermsContent(Line):
    secret: Secret
    items: Names
    eligibility: list[Chance]
    pool: Pool


class TermsLine(Line):
    form_id: Name
    digest: Token
    content: TermsContent


class StartLine(Line):
    sitting: Token
    form_id: Name
    version: VersionNumber
    begun_at: Time
    terms: Token | Literal[""]
    earlier: Names
    drawn: Annotated[dict[Name, Count | None], Field(max_length=MAX_RESPONSES)] | None


class UploadLine(Line):
    number: Number
    id: Token
    key_id: Name
    form_id: Name | None
    created: Count
    replaced: Count
    stored_at: Time
    undone_at: Time | None


class _Content(Line):
    revision: Annotated[Count, Field(ge=1)]
    examinee_id: Name | None
    taken_at: Time | None
    utc_offset: Offset | None
    form_id: Name | None
    attributes: dict[Name, Words] | None
    pinned_version: VersionNumber | None
    upload: Number | None
    key_id: Name | None
    stored_at: Time
    pending: bool
    format: Annotated[int, Field(ge=packing.FORMAT, le=packing.FORMAT)]
    responses: Annotated[bytes, Field(max_length=packing.ENTRY.itemsize * MAX_ITEMS)]
    answers: str | None
    positions: bytes | None
    durations: bytes | None


class _Record(Line):
    number: Number
    id: Name
    voided: bool
    held: bool
    hold_reason: Words | None


class RecordLine(_Record, _Content):
    pass


class _OfRecord(Line):
    record: Number


class RevisionLine(_OfRecord, _Content):
    pass


class HoldLine(_OfRecord):
    reason: Words
    placed_at: Time
    released_at: Time | None
    upload: Number | None


class SignerLine(_OfRecord):
    id: Annotated[str, Field(pattern=r"^[0-9a-f]{24}$")]
    examinee_id: Name | None
    secret: Secret


class ScoreLine(Line):
    record_number: Number
    record_id: Name | None
    current: bool
    reason: Reason | Literal["erased"]
    note: Words | None
    scoring_run_id: Token | None
    issued_at: Time
    revision: Count | None
    examinee_id: Name | None
    taken_at: Time | None
    utc_offset: Offset | None
    form_id: Name | None
    attributes: dict[Name, Words] | None
    edition: VersionNumber | None
    score: Score | None
    in_place_of: Standing | None


class JobLine(Line):
    """Its request and result are also checked as those of its kind."""

    id: Token
    kind: str
    status: Status
    progress: float
    created_at: Time
    started_at: Time | None
    finished_at: Time | None
    request: dict[str, Any]
    error: JobError | None
    result: dict[str, Any] | None


class ReplyLine(Line):
    key: Words
    request_digest: Words
    reply: dict[str, Any]


class AuditLine(Line):
    at: Time
    key_id: Name
    action: Annotated[str, Field(max_length=100, pattern=r"^[a-z_]+\.[a-z_]+$")]
    details: dict[str, Any]


class WebhookLine(Line):
    url: Annotated[str, Field(max_length=4000, pattern=r"^https?://\S+$")]
    events: list[Name] | None
