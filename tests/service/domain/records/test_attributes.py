"""A bank keeps the names of its records' attributes."""

from alembic import command

from ogive.service.domain.banks import banks
from ogive.service.domain.records import attributes, queries
from ogive.service.kit import migrate
from tests.support.api import BANK, places
from tests.support.databases import opened

RECORDS = f"{BANK}/records"


def matching(connection, **wanted):
    bank = banks.find(connection, "exam")
    query = queries.select(bank, queries.with_attributes(bank, wanted))
    return sorted(row.id for row in connection.execute(query))


def test_names_that_differ_in_case_are_one_attribute(api):
    api.create_bank(["q"])
    api.post(RECORDS, content="id,q,attributes.site\na,1,north\n")
    later = "id,q,attributes.Site,attributes.Room\nb,1,north,7\n"
    assert api.post(RECORDS, content=later)["created"] == 1
    assert api.post(RECORDS, content=later)["unchanged"] == 1
    assert api.get(BANK)["attribute_names"] == ["site", "Room"]
    assert api.get(f"{RECORDS}/b")["attributes"] == {"site": "north", "Room": "7"}
    with api.services.database.read() as connection:
        assert matching(connection, SITE=["north"]) == ["a", "b"]
    both = {"attributes": {"site": "x", "SITE": "y"}, "responses": []}
    assert places(api.put(f"{RECORDS}/c", both, status=422)) == [("duplicate_attribute", "id")]


def test_a_bank_has_only_so_many_names(api, monkeypatch):
    monkeypatch.setattr(attributes, "MAX_NAMES", 2)
    api.create_bank([])
    sent = [{"id": name, "attributes": {name: "x"}, "responses": []} for name in "abc"]
    refused = api.post(RECORDS, {"records": sent}, status=422)
    assert places(refused) == [("too_many_attributes", "records[2].id")]
    api.post(RECORDS, {"records": sent[:1]})
    api.delete(f"{RECORDS}/a")
    assert api.post(RECORDS, {"records": sent[1:]})["created"] == 2


def test_the_migration_finds_the_names_of_stored_records(request, tmp_path):
    with request.getfixturevalue("postgres").fresh("template0") as postgres:
        for url in (f"sqlite:///{tmp_path}/old.db", postgres):
            with opened(url) as database, database.write() as connection:
                command.upgrade(migrate.alembic_config(connection), "0002")
                _store_as_released(connection)
                command.upgrade(migrate.alembic_config(connection), "head")
                assert banks.find(connection, "exam").attribute_names == ["old", "site", "Site"]
                assert matching(connection, site=["n"]) == ["a", "c"]


def _store_as_released(connection):
    common = "1, 1, '', '2027-01-01 00:00:00'"
    for statement in (
        "banks (uuid, id, items_revision, item_count, record_count, created_at) "
        "VALUES ('u', 'exam', 0, 0, 3, '2027-01-01 00:00:00')",
        "records (bank, id, attributes, revision, format, responses, stored_at) VALUES "
        f"""('u', 'a', '{{"site": "n"}}', {common}), ('u', 'b', NULL, {common}), """
        f"""('u', 'c', '{{"Site": "n"}}', {common})""",
        "record_revisions (record, attributes, revision, format, responses, stored_at) "
        f"""VALUES (1, '{{"old": "x"}}', {common})""",
    ):
        connection.exec_driver_sql(f"INSERT INTO {statement}")
