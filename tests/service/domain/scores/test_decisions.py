"""Who is scored, kept or skipped."""

import pytest

from ogive.service.domain.scores.decisions import Decision, Needs, Occasion, Past, decide


def score(version, level="pass", flags=(), unscored=(), items=20, **more):
    fields = {"flags": list(flags), "unscored_items": list(unscored), "items_scored": items}
    return {"version": version, "level": level, **fields, **more}


OLD, NEW, LOWER = score(1), score(2), score(2, "below")
EMPTY = score(1, None, ["no_scored_items"], items=0)
PARTLY = score(1, None, ["uncalibrated_items"], ["a"])
LACKING = score(2, None, ["incomplete"], ["a"])
GUTTED = score(2, None, ["too_few_items_left"], ["a"], excluded_items=["a"])
MERIT, SEEDED = score(1, "merit"), score(2, unscored=["seed"])

FRESH = Past()
SCORED = Past(last=OLD, is_current=True, first=OLD)
RENAMED = Past(last=OLD)  # the same responses, with another attribute
MENDED = Past(last=OLD, same_paper=False)
HELD = Past(held=True)

PUT, REINSTATE = Occasion("submitted", 2), Occasion("reinstated", 2)
RUN = Occasion("scoring_run", 2, corrected=[2, 1], levels=["below", "pass"])
RESCORE = RUN._replace(rescore=True)
KEEP = RESCORE._replace(keep_passes=True)

CASES = {
    "a new sitting is scored by the active version": (FRESH, PUT, {}, Needs(2)),
    "and issued": (FRESH, PUT, {2: NEW}, Decision("issued", NEW, "submitted")),
    "or by its pin": (Past(pin=1), PUT, {}, Needs(1)),
    "with no version it waits": (FRESH, Occasion("submitted", None), {}, Decision("unscored")),
    "a retry gets the first score": (
        SCORED._replace(last=NEW),
        PUT,
        {},
        Decision("unchanged", OLD),
    ),
    "a voided record gets none": (SCORED._replace(voided=True), PUT, {}, Decision("voided")),
    "nor in a rescore": (SCORED._replace(voided=True), RESCORE, {}, Decision("voided")),
    "a retry releases nothing": (HELD, PUT, {}, Decision("held")),
    "nor does a run": (HELD, RESCORE, {}, Decision("held")),
    "nor reinstating": (MENDED._replace(held=True), REINSTATE, {}, Decision("held")),
    "unless asked": (
        HELD,
        RUN._replace(release=True),
        {2: NEW},
        Decision("issued", NEW, "released"),
    ),
    "a beta sitting waits": (Past(pin=1), PUT, {1: EMPTY}, Decision("uncalibrated")),
    "as does half of one": (Past(pin=1), PUT, {1: PARTLY}, Decision("uncalibrated")),
    "a run looks past a pin that is no use": (Past(pin=1), RUN, {1: EMPTY}, Needs(2)),
    "and scores it": (Past(pin=1), RUN, {1: EMPTY, 2: NEW}, Decision("issued", NEW, "scoring_run")),
    "a run leaves a score alone": (SCORED, RUN, {}, Decision("unchanged", OLD)),
    "a new attribute keeps the score": (RENAMED, PUT, {}, Decision("issued", OLD, "replaced")),
    "a mended response keeps the version": (MENDED, RUN, {}, Needs(1)),
    "unless it is pinned anew": (MENDED._replace(pin=3, same_pin=False), PUT, {}, Needs(3)),
    "or rescored": (MENDED, KEEP, {2: LOWER}, Decision("issued", LOWER, "replaced")),
    "reinstating restores": (RENAMED, REINSTATE, {}, Decision("issued", OLD, "reinstated")),
    "or scores what was mended": (MENDED, REINSTATE, {}, Needs(1)),
    "but issues no first score": (FRESH, REINSTATE, {}, Decision("unscored")),
    "a rescore issues": (SCORED, RESCORE, {2: LOWER}, Decision("issued", LOWER, "rescored")),
    "once": (SCORED._replace(last=NEW), RESCORE, {}, Decision("unchanged", NEW)),
    "a pin yields to a correction": (SCORED._replace(pin=1), RESCORE, {}, Needs(2)),
    "and to nothing else": (
        SCORED._replace(pin=1),
        RESCORE._replace(corrected=[2]),
        {},
        Decision("pinned", OLD),
    ),
    "another form is left": (SCORED, RESCORE, {2: LACKING}, Decision("other_form", OLD)),
    "a gutted form loses its level": (
        SCORED,
        RESCORE,
        {2: GUTTED},
        Decision("issued", GUTTED, "rescored"),
    ),
    "a pass is kept": (SCORED, KEEP, {2: LOWER}, Decision("kept", OLD, None, LOWER)),
    "against no level too": (SCORED, KEEP, {2: GUTTED}, Decision("kept", OLD, None, GUTTED)),
    "and with its label gone": (
        SCORED._replace(last=MERIT),
        KEEP,
        {2: NEW},
        Decision("kept", MERIT, None, NEW),
    ),
    "and on a new revision": (RENAMED, KEEP, {2: LOWER}, Decision("kept", OLD, "replaced", LOWER)),
    "an equal level is issued": (SCORED, KEEP, {2: NEW}, Decision("issued", NEW, "rescored")),
    "a recount issues under the same version": (
        SCORED._replace(last=SEEDED),
        RESCORE._replace(recount=True),
        {2: NEW},
        Decision("issued", NEW, "rescored"),
    ),
    "if it adds an item": (
        SCORED._replace(last=NEW),
        RESCORE._replace(recount=True),
        {2: NEW},
        Decision("unchanged", NEW),
    ),
}


@pytest.mark.parametrize(("past", "occasion", "fresh", "expected"), CASES.values(), ids=CASES)
def test_decision(past, occasion, fresh, expected):
    assert decide(past, occasion, fresh) == expected
