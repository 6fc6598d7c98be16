"""A security check's form, its findings in plain words, and the evidence for one of them."""

from dataclasses import replace
from math import floor, log10
from typing import Any

from ogive.service.console import job_fields, words
from ogive.service.console.fields import Field, Section, one_of
from ogive.service.console.rendering import render
from ogive.service.domain.access.caller import Caller
from ogive.service.domain.analyses.security.actions import get_evidence
from ogive.service.domain.analyses.security.schemas import SecurityCheck, SecurityCheckResult
from ogive.service.domain.banks.schemas import Bank
from ogive.service.domain.overview import Choices
from ogive.service.domain.services import Services
from ogive.service.kit.errors import NotFound

HOLD_REASON = "review"  # any key that may read sees it, so it gives nothing away

_RAREST = 1e-6  # no model is good for more


def layout(bank: Bank, choices: Choices) -> list[Section]:
    """Lay out the form for a security check."""
    groups, versions = one_of(bank.attribute_names, "None"), choices.versions
    leaked = "Items that may have leaked. By default, those that a link found."
    main = (
        Field("by", "Compare groups by", help="Such as the test centre.", choices=groups),
        Field("exposed_items", "Exposed items", "ids", leaked),
    )
    version = Field("version", "Version", choices=one_of(versions, "The active version"))
    return [
        Section("", main),
        replace(job_fields.records(bank, choices), help="By default, all but the voided."),
        Section("Technical settings", [version], is_folded=True, is_technical=True),
    ]


def rarity(p_value: float, tests: int) -> str:
    """Say how often an honest exam would show such a finding, rounding towards more often."""
    chance = min(p_value * tests, 1)
    if chance <= _RAREST:
        return "under 1 in a million"
    unit = 10 ** floor(log10(1 / chance))
    return "often" if chance > 0.5 else f"1 in {floor(1 / chance / unit) * unit:,}"


def shown(result: SecurityCheckResult) -> dict[str, Any]:
    """Work out what the templates of a check need beside its result."""
    return {
        "rarity": rarity,
        "sittings": {each.record_id: each for each in result.sittings},
        "paired": list(dict.fromkeys(i for pair in result.pairs for i in pair.record_ids)),
        "hold_reason": HOLD_REASON,
        "as_field": lambda ids: Field("", kind="ids").written(ids)[0],
    }


def report(job: SecurityCheck, result: SecurityCheckResult, root: str | None) -> str:
    """Render the printable report of a check."""
    return render("reports/security_check.html", job=job, result=result, root=root, **shown(result))


def evidence_page(
    services: Services, caller: Caller, job_id: str, number: int, only: str | None, root: str | None
) -> str:
    """Render the evidence for a finding. Given `only`, it identifies that record and no other."""
    job, evidence = get_evidence(services, caller, job_id, number)
    assert job.result
    if only and only not in evidence.record_ids:
        raise NotFound(f"Finding {number} is not about the record {only!r}.")
    places = enumerate(evidence.record_ids, 1)
    names = {i: i if only in (None, i) else f"Other {words.number(at, 0)}" for at, i in places}
    values = {"evidence": evidence, "finding": evidence.finding, "only": only, "names": names}
    template = f"reports/findings/{evidence.kind}.html"
    return render(template, job=job, result=job.result, root=root, **values, **shown(job.result))
