"""Simulated exam programmes, run year by year through the service's API with default settings."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import inf
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
from fastapi.testclient import TestClient
from pydantic import SecretStr
from scipy.optimize import brentq
from scipy.special import softmax

from ogive.engine import Item, Parameters, Population, Responses
from ogive.engine.scoring import classification, conversion
from ogive.engine.simulation import domc_paper_design, standard_bank
from ogive.service.app import create_app
from ogive.service.cli.simulated import as_items, as_long_csv
from ogive.service.domain.jobs import running
from ogive.service.kit import helpers, leases, logs
from ogive.service.kit.database import Database
from ogive.service.kit.migrate import migrate
from ogive.service.settings import Settings
from studies.cohorts import cohort, ids

LENGTH, ANCHORS = 60, 15
GAIN = 0.1  # in ability, from each cohort to the next
POOL, ADAPTIVE_LENGTH = 120, 30
SEEDS, SEEDS_EACH = 12, 6  # new items in a year, and in a sitting
_CHOICES = 5  # each adaptive item is drawn from the most informative few


@dataclass(frozen=True, eq=False)
class Year:
    """What the service made of one year. `form` has the items on which the cut is judged."""

    form: list[str]
    responses: Responses
    curves: Parameters
    cut: float  # on θ
    link_se: float | None
    sd: float  # of the cohort, on the version's scale


class Service:
    """The application in this process, which also does a worker's part."""

    def __init__(self, client: TestClient) -> None:
        self._client = client

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        """Send a request that must succeed, and return its JSON."""
        reply = self._client.request(method, f"/v1/{path}", json=body, **options)
        if not reply.is_success:
            raise RuntimeError(reply.text)
        return reply.json() if reply.content else None

    def upload(self, bank: str, responses: Responses, year: int) -> None:
        """Store a year's records, from a CSV file."""
        file = b"".join(as_long_csv(responses)).replace(b"sim-", b"%d-" % year)
        headers = {"Content-Type": "text/csv"}
        self.call("POST", f"banks/{bank}/records", content=file, headers=headers)

    def calibrate(self, bank: str, request: dict[str, Any]) -> Any:
        """Run a calibration that must succeed, and return the job."""
        job_id = self.call("POST", f"banks/{bank}/calibrations", request)["id"]
        running.run(self._client.app_state["services"], job_id)
        if (job := self.call("GET", f"calibrations/{job_id}"))["error"]:
            raise RuntimeError(job["error"])
        return job


@contextmanager
def serving() -> Iterator[Service]:
    """Start the service on a temporary database, and spare it what has no bearing on a cut."""
    key = token_hex(16)
    with (
        TemporaryDirectory() as folder,
        patch.object(leases, "LEASE_SECONDS", 0),  # which are for other processes
        patch.object(helpers, "LIGHT_BYTES", inf),  # so that there are none
        # The simulations behind a cut's accuracy and disagreement would take most of the time.
        patch.object(classification, "_EXAMINEES", 20),
        patch.object(conversion, "_EXAMINEES", 100),
        patch.object(logs.RequestLog, "add"),
    ):
        # Not from the environment, which might name a real database or webhooks.
        settings = Settings.model_construct(admin_key=SecretStr(key), data_dir=Path(folder))
        migrate(Database(settings.database))
        app = create_app(settings)
        with TestClient(app, headers={"Authorization": f"Bearer {key}"}) as client:
            yield Service(client)


def expected_score(curves: Parameters, form: Sequence[str], theta: float) -> float:
    """The test characteristic curve, averaged over the positions of DOMC keys."""
    own = curves.only(form)
    return float(own.index.probability @ own.expected_scores(np.array([theta]))[:, 0])


def ability_at(curves: Parameters, form: Sequence[str], raw_score: float) -> float:
    """The θ at which a raw score is the expected one."""
    return float(brentq(lambda theta: expected_score(curves, form, theta) - raw_score, -8, 8))


def true_bank(model: str, size: int, seed: int) -> Parameters:
    """Random items. Under the LPE they are DOMC items, like those of the DOMC paper."""
    if model != "lpe":
        return standard_bank(model, size, seed)
    rng, items, rows = np.random.default_rng(seed), list[Item](), list[dict[str, Any]]()
    while len(items) < size:
        part = domc_paper_design(int(rng.integers(2**31)))[0]
        chosen = rng.permutation(len(part.items))[: size - len(items)]
        names = {part.items[at].id: f"q{len(items) + n:03}" for n, at in enumerate(chosen)}
        shapes = {item.id: item.domc for item in part.items}
        items += [Item(new, shapes[old]) for old, new in names.items()]
        rows += [row | {"item_id": names[row["item_id"]]} for row in part.only(names).curves()]
    return Parameters.from_curves(model, Population(), items, rows)


class Programme:
    """A new form each year, which draws its anchors from the last one's items.

    The standard is the first form's expected score at θ = 0, rounded.
    """

    def __init__(self, model: str, examinees: int, seed: int, years: int = 10) -> None:
        self.model, self.examinees, self.years = model, examinees, years
        self._rng = np.random.default_rng([examinees, seed])
        self.truth = true_bank(model, self._size(years - 1), seed)

    def run(self, service: Service) -> list[Year]:
        """Calibrate the first year, and then link, publish and activate each of the others."""
        bank, years = f"b{token_hex(8)}", list[Year]()
        service.call("POST", "banks", {"id": bank})
        for year in range(self.years):
            form, responses = self._sit(years)
            new = set(ids(self.truth)[self._size(year - 1) if year else 0 : self._size(year)])
            described = [item for item in as_items(responses) if item["id"] in new]
            service.call("POST", f"banks/{bank}/items", {"items": described})
            service.call("PUT", f"banks/{bank}/forms/{year}", {"items": form})
            service.upload(bank, responses, year)
            if retired := self._retire(responses, year):
                changes = [{"id": item_id, "status": "retired"} for item_id in retired]
                service.call("POST", f"banks/{bank}/items", {"items": changes})
            job = service.calibrate(bank, {"model": self.model, "link": {} if year else None})
            publication = {"calibration_id": job["id"], "activate": True}
            if not year:
                raw_score = round(expected_score(self.truth, form, 0))
                publication["reporting"] = {"cuts": [{"label": "pass", "raw_score": raw_score}]}
            version = service.call("POST", f"banks/{bank}/versions", publication)
            (cut,) = service.call("GET", f"banks/{bank}/forms/{year}")["cuts"]
            items = self.truth.only(item["id"] for item in version["items"]).items
            population = Population(**version["population"])
            curves = Parameters.from_curves(self.model, population, items, version["curves"])
            sd = job["result"]["population"]["sd"]
            years.append(Year(form, responses, curves, cut["theta"], cut.get("link_se"), sd))
        service.call("DELETE", f"banks/{bank}", params={"confirm": bank})
        return years

    def _size(self, year: int) -> int:
        """How many items the bank has by a year."""
        return LENGTH + (LENGTH - ANCHORS) * year

    def _sit(self, earlier: Sequence[Year]) -> tuple[list[str], Responses]:
        year, form = len(earlier), ids(self.truth)[:LENGTH]
        if earlier:
            form = self._rng.choice(earlier[-1].form, ANCHORS, replace=False).tolist()
            form += ids(self.truth)[self._size(year - 1) : self._size(year)]
        return form, cohort(self.truth.only(form), self.examinees, self._seed(), GAIN * year)

    def _retire(self, responses: Responses, year: int) -> list[str]:
        return []

    def _seed(self) -> int:
        return int(self._rng.integers(2**31))


class AdaptiveProgramme(Programme):
    """A pool is calibrated on three fixed forms, and is then given adaptively, with seeds.

    Each year's seeds join the pool. Its most exposed items are retired, just before the link. The
    cut is judged on the bank's newest items, as if they were a form.
    """

    def __init__(
        self, model: str, examinees: int, seed: int, years: int = 10, retirements: int = SEEDS
    ) -> None:
        super().__init__(model, examinees, seed, years)
        self._retirements, self._retired = retirements, set[str]()

    def _size(self, year: int) -> int:
        return POOL + SEEDS * year

    def _sit(self, earlier: Sequence[Year]) -> tuple[list[str], Responses]:
        bank = self.truth.only(ids(self.truth)[: self._size(len(earlier))])
        if not earlier:
            forms = [ids(bank)[start:][:LENGTH] for start in (0, 30, 60)]
            return forms[-1], cohort(bank, self.examinees, self._seed(), forms=forms)
        return ids(bank)[-LENGTH:], self.sit_adaptively(earlier[-1].curves, len(earlier))

    def sit_adaptively(self, pool: Parameters, year: int) -> Responses:
        """Give a year's cohort items that `pool` chooses, and some of that year's seeds."""
        bank = self.truth.only(ids(self.truth)[: self._size(year)])
        answers = cohort(bank, self.examinees, self._seed(), GAIN * year).points
        right = answers.reshape(self.examinees, -1)
        seeds = self._rng.random((self.examinees, SEEDS)).argsort(axis=1) < SEEDS_EACH
        given = np.hstack([self._choose(pool, right), seeds])
        return Responses.from_matrix(np.where(given, right, np.nan), items=bank.items)

    def _choose(self, pool: Parameters, right: Any) -> Any:
        """Which items each examinee gets, by the active version's information in the posterior."""
        theta, each = np.linspace(-4, 4, 41), np.arange(self.examinees)
        chances, information = pool.expected_scores(theta), pool.functions.information(theta)
        information[np.isin(ids(pool), list(self._retired))] = 0
        logs = np.tile(pool.population.log_density(theta), (self.examinees, 1))
        given = np.zeros((self.examinees, len(pool.items)), bool)
        for _ in range(ADAPTIVE_LENGTH):
            ranked = np.argsort(np.where(given, 1, -softmax(logs, axis=1) @ information.T))
            item = ranked[each, self._rng.integers(_CHOICES, size=self.examinees)]
            given[each, item] = True
            logs += np.log(np.where(right[each, item, None], chances[item], 1 - chances[item]))
        return given

    def _retire(self, responses: Responses, year: int) -> list[str]:
        exposures = np.bincount(responses.item)[: self._size(year - 1)]
        chosen = np.argsort(-exposures)[: self._retirements if year else 0]
        self._retired.update(retired := [responses.items[at].id for at in chosen])
        return retired
