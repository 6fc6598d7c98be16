"""The console's sessions, branding and links for score reports, and the ledger's figures."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "console_sessions",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("seal", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_console_sessions"),
    )
    op.create_table(
        "brandings",
        sa.Column("bank", sa.Text(), nullable=False),
        sa.Column("note", sa.Text()),
        sa.Column("name_attribute", sa.Text()),
        sa.Column("logo", sa.Text()),
        sa.ForeignKeyConstraint(
            ["bank"], ["banks.uuid"], name="fk_brandings_bank", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("bank", name="pk_brandings"),
    )
    op.create_table(
        "report_signers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("record", SERIAL, nullable=False),
        sa.Column("examinee_id", sa.Text()),
        sa.Column("secret", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["record"], ["records.number"], name="fk_report_signers_record", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name="pk_report_signers"),
    )
    for column in ("record", "examinee_id"):
        op.create_index(f"ix_report_signers_{column}", "report_signers", [column])
    _copy_figures_out_of_scores()


def _copy_figures_out_of_scores() -> None:
    op.add_column("scores", sa.Column("version", sa.Integer()))
    op.add_column("scores", sa.Column("level", sa.Text()))
    op.add_column("scores", sa.Column("reported", sa.Double()))
    figures = "version", "level", "reported"
    scores = sa.table("scores", sa.column("score", sa.JSON), *map(sa.column, figures))
    score = scores.c.score
    op.execute(
        scores.update()
        .where(score["items_scored"].as_integer() > 0)
        .values(
            version=score["version"].as_integer(),
            level=score["level"].as_string(),
            reported=sa.func.coalesce(score["scale_score"].as_float(), score["theta"].as_float()),
        )
    )
