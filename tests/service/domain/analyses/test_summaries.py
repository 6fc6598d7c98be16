"""Pass rates and distributions, against a count of the feed of scores."""

import csv
import io
import itertools

import numpy as np
import pytest

from tests.support import exam
from tests.support.api import BANK, places, right
from tests.support.databases import on_sqlite

CSV = {"Accept": "text/csv"}

SUMMARY = f"{BANK}/scores/summary"


def test_each_group_is_a_count_of_its_issued_scores(api):
    sent = exam.store(api, 60, site="=South")
    exam.publish(api)
    assert api.get(SUMMARY) == {"items": []}
    issued = exam.issue(api)
    api.post(f"{BANK}/records/r59/void", {})

    groups = api.get(f"{SUMMARY}?by=Site,month,form&first_attempts=true")["items"]
    assert len(groups) == 8
    for found in groups:
        own = [
            issued[r["id"]]
            for r in sent[:54]
            if [r["attributes"]["site"], r["taken_at"][:7], r["form_id"]]
            == [found["group"][name] for name in ("Site", "month", "form")]
        ]
        scores, passed = [s["scale_score"] for s in own], sum(s["level"] == "pass" for s in own)
        assert found["levels"] == {"below": len(own) - passed, "pass": passed}
        assert found["pass_rates"] == {"pass": round(passed / len(own), 4)}
        figures = found["n"], found["mean"], found["sd"], found["percentiles"]["median"]
        expected = len(own), np.mean(scores), np.std(scores, ddof=1), np.median(scores)
        assert figures == pytest.approx(expected)
        edges, counts = found["histogram"].values()
        assert edges == groups[0]["histogram"]["edges"]
        assert counts == [sum(a <= s < b for s in scores) for a, b in itertools.pairwise(edges)]

    attempts = api.get(f"{SUMMARY}?by=attempt")["items"]
    assert [(g["group"]["attempt"], g["n"]) for g in attempts] == [("first", 54), ("repeat", 5)]
    assert api.get(f"{SUMMARY}?attribute=site=North&form_id=A")["items"][0]["n"] == 20
    rows = list(csv.DictReader(io.StringIO(api.get(f"{SUMMARY}?by=site", headers=CSV))))
    assert [(row["group.site"], row["n"]) for row in rows] == [("'=South", "20"), ("North", "39")]
    assert sum(int(n) for name, n in rows[0].items() if name.startswith("histogram.")) == 20

    assert places(api.get(f"{SUMMARY}?by=sight", status=422)) == [
        ("unknown_attribute", "query.by[0]")
    ]
    api.get(f"{SUMMARY}?attribute=site", status=422)


@on_sqlite
def test_scores_on_two_scales_are_counted_but_not_averaged(api):
    api.create_bank(["a", "b"])
    cuts = [{"label": "pass", "theta": -0.5}, {"label": "merit", "theta": 0.3}]
    for number, scale in enumerate(({"slope": 10, "intercept": 50}, exam.SCALE)):
        reporting = {"scale": scale, "cuts": cuts[: number + 1], "min_items": 2}
        options = {"reporting": reporting, "activate": True, "new_scale": True}
        api.import_version({"a": 0, "b": 0}, "rasch", **options)
        record = {"attributes": {"month": f"no. {number}"}, "responses": right(2, "ab")}
        api.put(f"{BANK}/records/r{number}", record)
    api.put(f"{BANK}/records/short", {"responses": right(1, "a")})

    (everyone,) = api.get(SUMMARY)["items"]
    assert (everyone["n"], everyone["mean"], everyone["without_level"]) == (3, None, 1)
    assert everyone["pass_rates"] == {"pass": 1, "merit": 1}
    apart = api.get(f"{SUMMARY}?by=month")["items"]
    assert [group["group"]["month"] for group in apart] == ["no. 0", "no. 1", None]
    assert apart[0]["mean"] < 100 < apart[1]["mean"]
