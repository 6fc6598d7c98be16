from typing import Any

import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.domain.scoring.schemas import Score
from ogive.service.kit.database import Document, SearchableDocument, Serial, Timestamp, metadata

# A ledger: each row supersedes the record's row before it. Numbers are handed out under the
# bank's lock, so within a bank they commit in order and make an exact cursor. The result of a held
# or voided record is in a row whose reason is `withheld`, which is never current.
scores = sa.Table(
    "scores",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    owning_bank(),
    # No foreign key: a last row, with nothing personal in it, tells of the record's deletion.
    sa.Column("record_number", Serial, nullable=False, index=True),
    sa.Column("current", sa.Boolean, nullable=False),
    sa.Column("reason", sa.Text, nullable=False),
    sa.Column("note", sa.Text),
    sa.Column("scoring_run_id", sa.Text),
    sa.Column("issued_at", Timestamp, nullable=False),
    # The record as it was when it was scored.
    sa.Column("record_id", sa.Text),
    sa.Column("revision", sa.Integer),
    sa.Column("examinee_id", sa.Text),
    sa.Column("taken_at", Timestamp),
    sa.Column("utc_offset", sa.Integer),
    sa.Column("form_id", sa.Text),
    sa.Column("attributes", SearchableDocument),
    sa.Column("score", Document),
    sa.Column("in_place_of", Document),  # the lower result that a kept pass stands against
    sa.Column("edition", sa.Integer),  # the sitting's; if null, that of the score's version
    # Copied out by `figures`, so that scores are counted without decoding them.
    sa.Column("kept_against", sa.Integer),  # the version of `in_place_of`
    sa.Column("version", sa.Integer),
    sa.Column("level", sa.Text),
    sa.Column("reported", sa.Double),  # the scale score, or else θ
    sa.Index(None, "bank", "current", "number"),
    sa.Index(None, "examinee_id", "bank", "current", "number"),
    sqlite_autoincrement=True,
)


FIGURES = "kept_against", "version", "level", "reported"


def figures(
    score: Score | None, in_place_of: dict[str, Any] | None
) -> tuple[int | None, int | None, str | None, float | None]:
    """Work out the columns that are copied from two others, as `FIGURES` lists them."""
    kept_against = in_place_of["version"] if in_place_of else None
    if not score:
        return kept_against, None, None, None
    reported = score.get("scale_score", score["theta"])
    return kept_against, score["version"], score.get("level"), reported
