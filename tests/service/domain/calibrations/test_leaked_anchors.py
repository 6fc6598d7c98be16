"""A link through the service when part of the cohort knew the anchors."""

import numpy as np
import pytest

from ogive.engine.simulation import standard_bank
from ogive.service.cli.simulated import as_items, as_long_csv
from ogive.service.kit import helpers
from studies.cohorts import cohort, ids
from studies.leaks import leaked, raw_score
from tests.support.api import BANK
from tests.support.console import HOME, Visitor
from tests.support.databases import on_sqlite

TRUTH = standard_bank("rasch", 70, 1)
FORMS = {"A": ids(TRUTH)[:45], "B": ids(TRUTH)[25:]}
KNOWN = FORMS["B"][:14]


def store(api, form, responses):
    file = b"".join(as_long_csv(responses)).replace(b"sim-", form.encode())
    options = {"headers": {"Content-Type": "text/csv"}, "params": {"form_id": form}}
    api.post(f"{BANK}/records", content=file, **options)


@pytest.mark.slow
@on_sqlite
def test_the_cut_stays_and_the_leak_is_put_in_words(api, monkeypatch):
    monkeypatch.setattr(helpers, "LIGHT_BYTES", 2**40)  # a helper process takes seconds to start
    api.create_bank(as_items(TRUTH))
    for name, items in FORMS.items():
        api.put(f"{BANK}/forms/{name}", {"items": items})
    store(api, "A", cohort(TRUTH, 500, 1, forms=[FORMS["A"]]))
    cut = {"label": "pass", "raw_score": round(raw_score(TRUTH, FORMS["A"], 0)), "form_id": "A"}
    api.publish(api.calibrate("rasch"), reporting={"cuts": [cut], "method": "tcc"})

    later = cohort(TRUTH, 500, 2, forms=[FORMS["B"]])
    store(api, "B", leaked(later, np.arange(500) < 150, KNOWN))
    job = api.calibrate("rasch", link={})
    result, leak = job["result"], job["result"]["link"]["leak"]
    assert result["warnings"][0]["code"] == "leaked_anchors"
    assert leak["share"] == pytest.approx(0.3, abs=0.03)
    assert leak["items"] == KNOWN
    assert result["records"] == result["item_fit"]["records"] == 500 - leak["records_left_out"]
    assert not any(each["misfit"] for each in result["item_fit"]["items"])

    api.publish(job, activate=True)
    (carried,) = api.get(f"{BANK}/forms/B")["cuts"]
    assert carried["raw_score"] == pytest.approx(raw_score(TRUTH, FORMS["B"], 0), abs=1)
    assert 0.1 < carried["link_se"] < 0.5

    said, admin = f"About {leak['share']:.0%} of these candidates got", Visitor(api)
    for path in (f"{HOME}/jobs/{job['id']}", f"/v1/calibrations/{job['id']}/report"):
        assert said in admin.get(path).text
    assert f"{HOME}/start/security-check" in admin.get(f"{HOME}/jobs/{job['id']}").links
    assert api.run_job("security-checks", {})["request"]["exposed_items"] == KNOWN
    report = api.run_job("technical-reports", {})
    assert "known 14 items beforehand" in api.get(f"/v1/technical-reports/{report['id']}/report")
