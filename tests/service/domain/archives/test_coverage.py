"""Whatever is added to the database must be archived, or be left out on purpose."""

import re
from pathlib import Path

from ogive.service.domain.archives import members
from ogive.service.domain.job_kinds import KINDS
from ogive.service.kit.database import metadata
from tests.support.archives import unzipped

MEMBERS = members.included(with_records=True)


def test_every_table_and_column_is_archived_or_is_left_out_on_purpose(app):
    by_table = {member.table.name: member for member in MEMBERS}
    assert metadata.tables.keys() - by_table.keys() == members.TABLES_LEFT_OUT
    for name, member in by_table.items():
        unarchived = {*member.table.c.keys()} - {*member.fields, "bank"}
        assert unarchived == members.COLUMNS_LEFT_OUT.get(name, set()), name


def test_the_bank_of_these_tests_has_a_line_in_every_file(original):
    assert all(unzipped(original["zip"]).values())


def test_a_job_gives_a_records_number_only_where_the_archive_renumbers_it():
    for kind in KINDS.values():
        for name, shape in kind.shape.model_json_schema()["$defs"].items():
            fields = shape.get("properties", {})
            numbers = {field for field in fields if re.search("(record|upload)_number", field)}
            assert numbers <= {"record_number"} and (not numbers or "record_id" in fields), name  # noqa: PT018


def test_the_reference_describes_every_field():
    manual = (Path(__file__).parents[4] / "service/api/reference/get_archive.md").read_text()
    for member in MEMBERS:
        (row,) = re.findall(rf"^\| `{member.name}` .*", manual, re.MULTILINE)
        if member is members.REVISIONS:
            row += next(line for line in manual.splitlines() if line.startswith("| `records.j"))
        assert [name for name in member.fields if f"`{name}`" not in row] == [], member.name
