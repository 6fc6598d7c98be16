"""The margin of error that a candidate is shown."""

from tests.support.api import BANK, right
from tests.support.databases import on_sqlite


@on_sqlite
def test_a_paper_below_chance_gets_no_band_that_reaches_the_cut(api):
    items = [f"q{number}" for number in range(20)]
    api.create_bank(items)
    curves = [{"item_id": item, "a": 0.7, "b": 0, "c": 0.25} for item in items]
    reporting = {
        "scale": {"slope": 100, "intercept": 500, "min": 200, "max": 800},
        "cuts": [{"label": "pass", "raw_score": 13}],
        "min_items": 20,
    }
    api.import_version({}, "3pl", curves=curves, reporting=reporting)
    for count, has_band in ((2, False), (12, True)):
        api.put(f"{BANK}/records/r{count}", {"responses": right(count, items)})
        assert ("The band, from" in api.get(f"{BANK}/records/r{count}/report")) == has_band
