"""No kind of job keeps anything of a person who has been erased."""

import sqlalchemy as sa

from ogive.service.domain.job_kinds import KINDS
from ogive.service.kit.database import metadata
from tests.support.api import BANK
from tests.support.databases import on_sqlite
from tests.support.records import DIFFICULTIES, PASS_AT_520, simulated


@on_sqlite
def test_no_request_or_result_of_any_kind_of_job_outlives_an_erasure(api):
    api.create_bank(DIFFICULTIES)
    api.put(f"{BANK}/forms/A", {"items": [*DIFFICULTIES]})
    api.put(f"{BANK}/forms/cat", {"items": [*DIFFICULTIES], "adaptive": {"max_items": 3}})
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520)
    records = simulated(120, form_id="A")
    for at, record in enumerate(records):
        record["attributes"] = {"tutor": f"tutor {at % 2}"}
    records[0] |= {"id": "erase-1", "examinee_id": "erase-me", "attributes": {"tutor": "erase-2"}}
    api.post(f"{BANK}/records", {"records": records})

    chosen = {"where": {"tutor": ["erase-2", "tutor 0", "tutor 1"]}}
    jobs = {
        "calibrations": chosen | {"model": "rasch", "group": "tutor"},
        "comparisons": chosen
        | {"models": [{"model": "rasch"}, {"model": "cllm"}], "group": "tutor", "folds": 2},
        "scoring-runs": chosen | {"record_ids": ["erase-1"], "note": "For erase-me."},
        "assemblies": {"forms": ["B"], "length": 3},
        "simulations": {"form_id": "cat", "examinees": 100},
        "item-fits": chosen,
        "dif-runs": chosen | {"attribute": "tutor"},
        "technical-reports": chosen | {"by": ["tutor"], "title": "The appeal of erase-me"},
        "version-comparisons": chosen | {"version": 1},
    }
    assert len(jobs) == len(KINDS)
    for plural, request in jobs.items():
        api.run_job(plural, request)

    api.delete(f"{BANK}/examinees/erase-me")
    with api.services.database.read() as connection:
        rows = [row for t in metadata.tables.values() for row in connection.execute(sa.select(t))]
    assert [row for row in rows if "erase-" in str(list(row))] == []
