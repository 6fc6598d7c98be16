"""The stored tunings of adaptive forms, and how each sitting began."""

import sqlalchemy as sa

from ogive.service.domain.banks.tables import owning_bank
from ogive.service.domain.forms.tables import forms
from ogive.service.kit.database import Document, Timestamp, metadata

tunings = sa.Table(
    "tunings",
    metadata,
    owning_bank(primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("form_id", sa.Text, primary_key=True),
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("created_at", Timestamp, nullable=False),
    sa.Column("pool", Document, nullable=False),
    sa.Column("eligibility", Document, nullable=False),
)


def _on_a_form() -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint(
        ["bank", "form_id"], [*forms.c["bank", "id"]], ondelete="CASCADE"
    )


terms = sa.Table(
    "terms",
    metadata,
    sa.Column("bank", sa.Text, primary_key=True),
    sa.Column("form_id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, primary_key=True),
    sa.Column("content", Document, nullable=False),  # has the form's secret, so is never sent
    _on_a_form(),
)

starts = sa.Table(
    "starts",
    metadata,
    sa.Column("sitting", sa.Text, primary_key=True),  # see `starts.masked`
    sa.Column("form_id", sa.Text, primary_key=True),
    sa.Column("version", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("bank", sa.Text, nullable=False),
    sa.Column("terms", sa.Text, nullable=False),
    sa.Column("earlier", Document, nullable=False),
    sa.Column("begun_at", Timestamp, nullable=False),
    sa.Column("drawn", Document),
    _on_a_form(),
    sa.Index(None, "bank", "form_id", "begun_at"),
)
