"""Taking a table's next numbers ahead of the rows that will have them."""

import sqlalchemy as sa


def take_numbers(connection: sa.Connection, table: sa.Table, count: int) -> list[int]:
    """Take rising values for a table's `number`, which no other row has had or will be given."""
    named = {"name": table.name, "count": count}
    if connection.dialect.name == "postgresql":
        sequence = "pg_get_serial_sequence(:name, 'number')"
        draws = f"SELECT nextval((SELECT {sequence}::regclass)) FROM generate_series(1, :count)"
        return sorted(connection.scalars(sa.text(draws), named))
    # The table needs `sqlite_autoincrement`. It has no row here until it has had one of its own.
    update = "UPDATE sqlite_sequence SET seq = seq + :count WHERE name = :name RETURNING seq"
    insert = "INSERT INTO sqlite_sequence (name, seq) VALUES (:name, :count) RETURNING seq"
    last = connection.scalar(sa.text(update), named) or connection.scalar(sa.text(insert), named)
    return list(range(last - count + 1, last + 1))
