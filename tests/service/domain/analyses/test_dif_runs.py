"""What a DIF run gives a reviewer: classes, anchors and a page."""

import pytest

from tests.support import exam


@pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)
def test_groups_get_classes_and_drift_gets_none(api):
    exam.store(api, 400)
    exam.publish(api)
    job = api.run_job("dif-runs", {"attribute": "site"})
    first, anchors = job["result"]["items"][0], job["result"]["anchors"]
    assert (first["item_id"], first["severity"], first["mh_delta"] < -1.5) == ("m5", "C", True)
    assert ("m5" in anchors, "m4" in anchors) == (False, True)
    page = api.get(f"/v1/dif-runs/{job['id']}/report")
    assert "m5" in page.partition('class="marked"')[2].partition("</tr>")[0]

    job = api.run_job("dif-runs", {})
    assert {each["severity"] for each in job["result"]["items"]} == {None}
    assert "Drift in exam" in api.get(f"/v1/dif-runs/{job['id']}/report")
