"""What a version that is not yet stored would make of the stored records."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import sqlalchemy as sa

from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.records.selection import RecordSelection, studied
from ogive.service.domain.results.decisions import Intent
from ogive.service.domain.results.issuing import Issuer, Plan
from ogive.service.domain.results.schemas import LevelChange
from ogive.service.domain.scoring.cache import Scorers
from ogive.service.domain.versions.reporting import BELOW, Reporting, StoredReporting
from ogive.service.domain.versions.schemas import CreatedVersion, Impact, TriedVersion

LISTED_CHANGES = 100

Test = tuple[str | None, int]  # a form's id, and how many items counted


@dataclass
class Trial:
    version: TriedVersion
    # How many records would have each level and reported score.
    scores: Counter[tuple[str | None, float]]
    # Of the complete records with the commonest form and length, how many have each raw score.
    raw_scores: Counter[float]
    moves: Counter[tuple[str | None, str | None]]  # from an issued level to another
    changes: list[LevelChange]  # the first few of those
    # Those of `scores` and `raw_scores` that miss a minimum of the first cut, and so pass at none.
    barred_scores: Counter[float]
    barred_raw_scores: Counter[float]
    raw_form_id: str | None  # the form of `raw_scores`


def try_on_records(
    connection: sa.Connection, scorers: Scorers, bank: Bank, version: CreatedVersion
) -> Trial:
    """Try a version on the stored records, as a rescore would."""
    reporting = StoredReporting.model_validate(
        version.reporting or Reporting(), from_attributes=True
    )
    levels = reporting.levels if reporting.cuts else []
    counts, spread = Counter[str | None](), Counter[tuple[str | None, float]]()
    moves, changes = Counter[tuple[str | None, str | None]](), list[LevelChange]()
    raw_by_form = defaultdict[Test, Counter[float]](Counter)
    barred, barred_by_form = Counter[float](), defaultdict[Test, Counter[float]](Counter)
    held_back = Counter({each.domain: 0 for cut in reporting.cuts for each in cut.minimums})
    on_total = reporting.for_engine()
    raw_cuts = [
        (cut, cut.raw_rule.items or (), at, list[bool]())
        for at, cut in enumerate(reporting.cuts, 1)
        if cut.raw_rule and cut.raw_score
    ]
    # A standard for later sittings is shown on the earlier ones, but moves none of them.
    is_retroactive = version.source.kind != "correction" or version.edition != version.version
    for plan in _plans(connection, scorers, bank, version):
        if is_retroactive and plan.case.shown and (change := plan.level_change) and not change.kept:
            moves[change.before.level, change.after.level] += 1
            if len(changes) < LISTED_CHANGES:
                changes.append(change)
        if (due := plan.decision.due) is None:
            counts[None] += 1
            continue
        score, form_id = due.score, plan.case.record.form_id
        level, reported = score.get("level"), score.get("scale_score", score["theta"])
        counts[level] += 1
        if reported is not None:
            spread[level, reported] += 1
        if level or not score["flags"]:
            raw_by_form[form_id, score["items_scored"]][score["raw_score"]] += 1
        if not level or reported is None:
            continue
        reached = on_total.reached(reported)
        if missed := score.get("missed_minimums"):
            held_back.update(missed if reached else ())
            if level == BELOW:
                barred[reported] += 1
                barred_by_form[form_id, score["items_scored"]][score["raw_score"]] += 1
        for cut, items, at, differs in raw_cuts:
            if form_id in (None, cut.form_id) and score["items_scored"] == len(items):
                differs.append((score["raw_score"] >= (cut.raw_score or 0)) != (reached >= at))
    judged = counts.total() - counts[None]
    impact = Impact(
        records=counts.total(),
        levels={level: counts[level] for level in levels},
        without_level=counts[None],
        pass_rates={
            level: _share(sum(counts[higher] for higher in levels[at:]), judged)
            for at, level in enumerate(levels[1:], 1)
        },
        disagreements={
            cut.label: _share(sum(differs), len(differs)) for cut, *_, differs in raw_cuts
        },
        levels_changed=moves.total(),
        held_back=held_back,
    )
    tried = TriedVersion(**dict(version) | {"active": False, "activated_at": None}, impact=impact)
    usual = max(raw_by_form, key=lambda form: raw_by_form[form].total(), default=(None, 0))
    raw, barred_raw = raw_by_form[usual], barred_by_form[usual]
    return Trial(tried, spread, raw, moves, changes, barred, barred_raw, usual[0])


def _plans(
    connection: sa.Connection, scorers: Scorers, bank: Bank, version: CreatedVersion
) -> Iterator[Plan]:
    """Plan the rescore of the records that a version concerns."""
    issuer = Issuer(connection, scorers, bank, version, brief=True)
    known = issuer.editions
    own = version.source.from_version and known.members[version.source.from_version].edition

    @cache
    def concerns(edition: int | None) -> bool:
        if own not in known.chain:  # it is new, and has no sittings yet
            return True
        return known.members[known.in_force(edition or known.chain[0])].edition == own

    intent = Intent("scoring_run", version.version, rescore=True)
    for cases in issuer.cases(studied(bank, RecordSelection())):
        yield from issuer.plan([case for case in cases if concerns(case.past.edition)], intent)


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
