"""Alembic runs this inside the transaction that ogive.service.kit.migrate opened."""

from alembic import context

from ogive.service.kit.database import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    # On SQLite the tables of DBOS lie beside ours, and are its own to migrate.
    include_name=lambda name, kind, _parents: kind != "table" or name in metadata.tables,
)
context.run_migrations()
