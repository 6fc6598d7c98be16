"""Pages that must not be shown, because they would mislead."""

from tests.support.api import BANK, answered
from tests.support.records import DIFFICULTIES, PASS_AT_520


def test_the_index_of_an_unknown_bank_is_not_found(api):
    api.create_bank(["a"])
    assert "<h2>exam" in api.get("/?bank_id=exam")
    api.get("/?bank_id=exan", status=404)


def test_a_replaced_record_has_no_report_until_it_is_scored_again(api):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, reporting=PASS_AT_520)
    api.put(f"{BANK}/records/r", {"responses": answered(**dict.fromkeys(DIFFICULTIES, True))})
    assert "<strong>pass<" in api.get(f"{BANK}/records/r/report")
    api.post(f"{BANK}/records?replace=true", content=b"record_id,a,b,c,d,e,f\nr,0,0,0,0,0,0\n")
    assert "scoring run" in api.get(f"{BANK}/records/r/report", status=409)["detail"]
    api.run_job("scoring-runs", {})
    assert "<strong>Below pass<" in api.get(f"{BANK}/records/r/report")
