"""What release 0.2.0 stored is placed in its editions, and `outstanding` is true of it."""

from alembic import command

from ogive.service.kit import migrate
from tests.support.api import BANK, right
from tests.support.records import DIFFICULTIES, PASS_AT_520

PASSING = {"responses": right(5, DIFFICULTIES)}
NEW_COLUMNS = {
    "versions": ("edition", "current", "follows"),
    "scores": ("in_place_of", "edition", "kept_against"),
    "records": ("hold_reason", "upload"),
    "record_revisions": ("upload",),
    "banks": ("reported_attributes",),
}


def as_released_and_then_upgraded(api):
    """That release wrote no entry for a hold or a kept pass, and withheld no result."""
    unknown = "reason IN ('kept', 'held', 'withheld')"
    with api.services.database.write() as connection:
        for statement in (
            f"DELETE FROM scores WHERE {unknown}",
            'UPDATE scores SET "current" = number IN '
            "(SELECT max(number) FROM scores GROUP BY record_number)",
            *(f"DROP TABLE {name}" for name in ("record_holds", "uploads")),
            *(f'ALTER TABLE {t} DROP COLUMN "{c}"' for t, own in NEW_COLUMNS.items() for c in own),
            "UPDATE alembic_version SET version_num = '0006'",
        ):
            connection.exec_driver_sql(statement)
        command.upgrade(migrate.alembic_config(connection), "0007")


def test_editions_holds_and_kept_passes_carry_over(api):
    def put(name, query="", **fields):
        return api.put(f"{BANK}/records/{name}{query}", PASSING | fields)

    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520)
    put("kept", attributes={"site": "Lyon"})
    raised = {"cuts": [{"label": "pass", "scale_score": 600}]}
    api.post(f"{BANK}/versions", {"from_version": 1, "activate": True, "reporting": raised})
    api.run_job("scoring-runs", {"rescore": True, "keep_passes": True})
    api.import_version(DIFFICULTIES, same_scale_as=2, activate=True)
    put("withdrawn")
    api.put(f"{BANK}/active-version", {"version": 2})
    api.import_version(DIFFICULTIES, same_scale_as=2, activate=True)
    for name in ("released", "held"):
        put(name, "?hold=true")
    api.post(f"{BANK}/records/released/release")
    put("half-held")
    put("half-held", "?hold=true&replace=true", examinee_id="e")
    versions = api.get(f"{BANK}/versions")

    as_released_and_then_upgraded(api)

    assert api.get(f"{BANK}/versions") == versions
    bank = api.get(BANK)
    assert bank["outstanding"] == {"unscored": 0, "held": 2, "outdated": 2}
    assert bank["reported_attributes"] == ["site"]
    assert put("released", "?hold=true")["score"]
    api.run_job("scoring-runs", {"rescore": True})
    assert api.get(BANK)["outstanding"] == {"unscored": 0, "held": 2, "outdated": 0}
    issued = {e["record_id"]: e["score"]["version"] for e in api.get(f"{BANK}/scores")["items"]}
    assert issued == {"kept": 1, "withdrawn": 2, "released": 4}
    assert api.run_job("scoring-runs", {"release": True})["result"]["issued"] == 2
