"""An Angoff panel's ratings, checked against the test that they are for."""

from math import isnan

import numpy as np

from ogive.engine.analysis.angoff import angoff
from ogive.engine.errors import listed
from ogive.engine.points import written
from ogive.service.domain.versions.counted_forms import CountedForms
from ogive.service.domain.versions.raw_cuts import OutOf
from ogive.service.domain.versions.reporting import Judge, Panel, Ratings
from ogive.service.kit.errors import Faults, Invalid

_DECIMALS = 6  # or twenty ratings of 0.7 could add up to just over 14, and ask for 15


class RatedTest:
    """A panel's ratings of the items that count. Those of pretest or excluded items are dropped."""

    def __init__(self, ratings: Ratings, test: OutOf, forms: CountedForms, path: str) -> None:
        self._names, self._form = list(ratings), forms.parameters.only(test.counted)
        _check(ratings, test, forms, path)
        self._points = np.array([[own[i.id] for i in self._form.items] for own in ratings.values()])
        self.mean = round(float(self._points.sum(axis=1).mean()), _DECIMALS)
        if not self.mean:
            raise Invalid.at(path, "cut_off_the_scale", "Every rating is 0, so all would pass.")

    def panel(self, theta: float) -> Panel:
        """Describe the panel, whose cut lies at `theta`."""
        found = angoff(self._form, self._points, theta)
        columns = self._names, found.totals.tolist(), found.agreements.tolist()
        return Panel(
            mean=self.mean,
            max_score=sum(item.max_score for item in self._form.items),
            sd=_shown(found.sd),
            se=_shown(found.se),
            judges=[
                Judge(name=name, raw_score=round(total, _DECIMALS), agreement=_shown(agreement))
                for name, total, agreement in zip(*columns, strict=True)
            ],
        )


def _shown(value: float) -> float | None:
    return None if isnan(value) else round(value, 4)


def _check(ratings: Ratings, test: OutOf, forms: CountedForms, path: str) -> None:
    version, faults = forms.version, Faults()
    most = {item.id: item.max_score for item in forms.parameters.only(test.counted).items}
    pretest = (
        forms.declared[test.form_id].pretest
        if test.form_id
        else [item.id for item in version.items if item.status == "pretest"]
    )
    on_test = {*most, *test.excluded, *pretest}
    for judge, own in ratings.items():
        place = {"path": f"{path}.{judge}"}
        if strangers := [item_id for item_id in own if item_id not in on_test]:
            message = (
                f"{judge!r} rated items that are not on the test: {listed(strangers)}. Check "
                "their ids, and the form."
            )
            faults.add("unknown_item", message, place)
        if unrated := [item_id for item_id in most if item_id not in own]:
            message = (
                f"{judge!r} has no rating for {listed(unrated)}. Fill them in, leave the judge "
                "out, or set the cut on the items that every judge rated."
            )
            faults.add("missing", message, place)
        for item_id, rating in own.items():
            if rating > most.get(item_id, rating):
                message = (
                    f"{judge!r} gave {item_id!r} a rating of {rating:g}, but it is out of "
                    f"{written(most[item_id])}. Give the points expected, as in 0.7 for 70% of "
                    "one point."
                )
                faults.add("invalid_rating", message, {"path": f"{path}.{judge}.{item_id}"})
    faults.raise_any()
