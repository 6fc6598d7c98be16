"""A bank's adaptive forms under one version."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from threading import Lock
from typing import NamedTuple

import numpy as np

from ogive.engine import Parameters, Responses
from ogive.engine.adaptive import exposure
from ogive.engine.adaptive.form import AdaptiveForm, Lot, StopCheck
from ogive.engine.adaptive.rules import Rules
from ogive.engine.adaptive.stopping import Stopping
from ogive.engine.arrays import Mask
from ogive.engine.errors import InvalidResponses
from ogive.engine.pool import PoolContent
from ogive.engine.responses import Outcome
from ogive.engine.scoring.scorer import NUMBER_CORRECT
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.delivery import minimums, starts, tunings
from ogive.service.domain.delivery.starts import Terms
from ogive.service.domain.delivery.tunings import Pool, Tuning
from ogive.service.domain.forms import pools
from ogive.service.domain.versions.reporting import Method, Reporting, StoredReporting
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict, NotFound


def method_under(reporting: Reporting) -> Method:
    """Choose the scoring method for adaptive sittings: the version's, but never a raw score.

    Items that follow the responses give everyone about the same raw score, so it says little.
    Its place goes to a method that is shrunk only if it is, so that a cut means the same on both.
    """
    if reporting.method not in NUMBER_CORRECT:
        return reporting.method
    return "eap" if _is_shrunk(reporting) else "wle"


def _is_shrunk(reporting: Reporting) -> bool:
    return not isinstance(reporting, StoredReporting) or reporting.shrinks_adaptive


def usable(version: Version, bank_items: Catalogue) -> set[str]:
    """The items that a new sitting or form may count. An item is credited because it is faulty."""
    return pools.scored(bank_items).intersection(version.counted_items()) - {
        *version.credited_items
    }


def obstacles(version: Version, bank_items: Catalogue, form_id: str) -> list[str]:
    """Say why no sitting can begin on an adaptive or drawn form."""
    form, reporting = bank_items.forms[form_id], version.reporting or Reporting()
    if (rules := form.rules) is None:
        return []
    offered = sorted(usable(version, bank_items).intersection(form.counted))
    found = [each.message for each in rules.shortfalls(offered, pools.content(bank_items))]
    if rules.confidence and not reporting.cuts:
        found.append("The form stops on confidence, but the version has no cut to decide on.")
    if form.adaptive:
        return [*found, *minimums.of_adaptive(reporting, rules)]
    counts = dict(zip(rules.blueprint, rules.quotas[-1].tolist(), strict=False))
    return [*found, *minimums.of_blueprint(reporting, counts)]


def cannot_give(version: Version, form_id: str, reasons: Sequence[str]) -> Conflict:
    """Make the error for a form that a version cannot give, with the reasons."""
    return Conflict(f"Version {version.version} cannot give {form_id!r}. {' '.join(reasons)}")


def limits_exposure(rules: Rules) -> bool:
    """Whether the rules have a limit on exposure that could hold any item back."""
    return (rules.max_exposure or 1) < 1


def pool_of(version: Version, bank_items: Catalogue, form_id: str) -> Pool:
    """Say what a form chooses from under a version, with the bank's items as they are now."""
    stated = bank_items.forms[form_id]
    assert stated.rules
    offered = usable(version, bank_items).intersection(stated.counted)
    in_use = {item.id for item in bank_items.items if item.status != "retired"}
    pretest = in_use.intersection(stated.pretest).difference(version.excluded_items)
    return tunings.describe_pool(stated.rules, offered, pretest, pools.content(bank_items))


class ReadyForm:
    """An adaptive form as it is now, whose `terms` are those of any sitting that begins.

    Until it has a tuning, each item is eligible with the chance `max_exposure`. No item can then be
    given too often, but the best ones are given less often than they could be.
    """

    def __init__(self, form: AdaptiveForm, pool: Pool, obstacles: list[str], secret: bytes) -> None:
        self.form, self.pool, self.obstacles = form, pool, obstacles
        self.needs_tuning = limits_exposure(form.rules)
        self.has_asked_for_tuning = False
        self._tuning: Tuning | None = None
        self._limit = form.rules.max_exposure or 1.0
        form.eligibility = np.full(len(form.items), self._limit)
        self._secret = secret
        self.terms = self._terms()

    def adopt(self, tuning: Tuning | None) -> None:
        """Use a stored tuning. One for an earlier pool serves until this pool has its own."""
        if tuning and tuning != self._tuning and tuning.pool.rules == self.pool.rules:
            chances = [tuning.eligibility.get(item.id, self._limit) for item in self.form.items]
            self.form.eligibility = np.array(chances)
            self.terms = self._terms()
            self._tuning, self.needs_tuning = tuning, tuning.pool != self.pool

    def _terms(self) -> Terms:
        content = {
            "secret": self._secret.hex(),
            "items": [item.id for item in self.form.items],
            "eligibility": self.form.eligibility.tolist(),
            "pool": self.pool.model_dump(),
        }
        return starts.as_terms(content)


class FrozenForm(NamedTuple):
    """An adaptive form as it was when some sittings began."""

    form: AdaptiveForm
    secret: bytes

    def lot(self, record_id: str, earlier: Collection[str]) -> Lot:
        """Make the draws of one of those sittings."""
        return self.form.lot(self.secret + record_id.encode(), earlier)


class AdaptiveForms:
    """`parameters` are of the items that can count, and `catalogue` has the version's copies."""

    def __init__(
        self, version: Version, parameters: Parameters, catalogue: Catalogue, bank_items: Catalogue
    ) -> None:
        self._version, self._parameters = version, parameters
        self._catalogue, self._bank_items = catalogue, bank_items
        self._stop_checks: dict[str, StopCheck | None] = {}
        self._lock = Lock()
        self.ready: dict[str, ReadyForm] = {}
        self.frozen: dict[tuple[str, str], FrozenForm] = {}  # by id, and the digest of its terms

    def among(self, form_ids: Sequence[str | None] | None) -> dict[int, str]:
        """The records that name an adaptive form."""
        adaptive = self._catalogue.adaptive_forms
        if not (adaptive and form_ids):
            return {}
        return {
            at: form_id for at, form_id in enumerate(form_ids) if form_id and form_id in adaptive
        }

    def stopped(
        self, responses: Responses, forms: Mapping[int, str], known: Mapping[int, bool]
    ) -> set[int]:
        """Of the records with these `forms`, those that reached a stop."""
        return {
            at
            for at, form_id in forms.items()
            if (known[at] if at in known else self._has_stopped(form_id, responses.take([at])))
        }

    def _has_stopped(self, form_id: str, sitting: Responses) -> bool:
        with suppress(InvalidResponses):  # an item has another shape here than in the bank
            return bool(
                (stop_check := self._stop_check_on(form_id)) and stop_check.is_complete(sitting)
            )
        return False

    def out_of_time(self, responses: Responses, forms: Mapping[int, str]) -> Mask:
        """Mark what was not reached in the sittings that are judged as they stand."""
        stands = np.zeros(len(responses), bool)
        for at, form_id in forms.items():
            rules = self._catalogue.forms[form_id].adaptive
            stands[at] = rules and rules.judged_as_it_stands
        return np.asarray(stands[responses.record] & (responses.outcome == Outcome.NOT_REACHED))

    def freeze(self, form_id: str, terms: Terms) -> FrozenForm:
        """Put a form in `frozen`, as it was on these terms."""
        if frozen := self.frozen.get((form_id, terms.digest)):
            return frozen
        item_ids, pool = terms.content["items"], Pool(**terms.content["pool"])
        stated, stop_check = self._catalogue.forms[form_id], self._stop_check_on(form_id)
        if not (stop_check and {*stated.counted} <= {*item_ids} <= self._catalogue.slots.keys()):
            raise Conflict(f"The form {form_id!r} has changed since this sitting began.")
        content = PoolContent(pool.domains, pool.enemies)
        form = AdaptiveForm(stop_check, item_ids, pool.offered, pool.pretest, content)
        form.rules = replace(form.rules, pretest_items=pool.rules["pretest_items"])
        form.eligibility = np.array(terms.content["eligibility"])
        frozen = FrozenForm(form, bytes.fromhex(terms.content["secret"]))
        return self.frozen.setdefault((form_id, terms.digest), frozen)

    def make_ready(self, form_id: str) -> None:
        """Put a form in `ready`, for real sittings. It never tunes, so it is quick."""
        with self._lock:
            if form_id not in self.ready:
                self.ready[form_id] = self._untuned(form_id)

    def tuned(
        self, form_id: str, tick: Callable[[float], None], stored: Tuning | None = None
    ) -> tuple[AdaptiveForm, list[str]]:
        """A tuned form for a job, and its obstacles. It takes seconds unless `stored` fits."""
        found = self._untuned(form_id)
        found.adopt(stored)
        if found.needs_tuning and not found.obstacles:
            exposure.set_eligibility(found.form, tick)
        return found.form, found.obstacles

    def as_given(self, form_id: str, stored: Tuning | None) -> tuple[AdaptiveForm, list[str]]:
        """A form as sittings get it under a stored tuning or none, and its obstacles."""
        found = self._untuned(form_id)
        found.adopt(stored)
        return found.form, found.obstacles

    def _untuned(self, form_id: str) -> ReadyForm:
        if form_id not in self._catalogue.forms:
            raise NotFound(f"The bank has no form {form_id!r}.")
        if form_id not in self._catalogue.adaptive_forms:
            raise Conflict(
                f"The form {form_id!r} is not adaptive: every sitting has all its items."
            )
        stated, bank_items = self._catalogue.forms[form_id], self._bank_items
        reasons = obstacles(self._version, bank_items, form_id)
        if (stop_check := self._stop_check_on(form_id)) is None:
            raise cannot_give(self._version, form_id, reasons)
        pool = pool_of(self._version, bank_items, form_id)
        item_ids, content = [*stated.counted, *stated.pretest], pools.content(bank_items)
        form = AdaptiveForm(stop_check, item_ids, pool.offered, pool.pretest, content)
        return ReadyForm(form, pool, reasons, stated.secret)

    def _stop_check_on(self, form_id: str) -> StopCheck | None:
        """None if the version has none of the pool. Editing the bank's items changes no stop."""
        if form_id not in self._stop_checks:
            stated = self._catalogue.forms[form_id]
            reporting = self._version.reporting or Reporting()
            pool, stop_check = self._parameters.only(stated.counted), None
            if pool.items and stated.adaptive:
                cuts = reporting.for_engine().thresholds
                stopping = Stopping(pool, stated.adaptive, cuts, _is_shrunk(reporting))
                stop_check = StopCheck(stopping, self._catalogue.engine_items)
            self._stop_checks[form_id] = stop_check
        return self._stop_checks[form_id]
