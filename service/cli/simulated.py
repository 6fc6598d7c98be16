"""Simulated tests in the forms that the API takes, for the demo and `ogive simulate`."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from ogive.engine import Parameters, Responses, simulation
from ogive.engine.arrays import Floats
from ogive.service.kit.files import writing

DOMAINS = ("Networks", "Security", "Storage", "Scripting")


@dataclass(frozen=True)
class Test:
    truth: Parameters
    responses: Responses
    theta: Floats


def domc_test(examinees: int, seed: int) -> Test:
    """Simulate a DOMC test of 83 items on two forms, which follow the LPE."""
    truth, forms = simulation.domc_paper_design(seed)
    made = simulation.simulate(truth, examinees, seed, forms)
    return Test(truth, made.responses, made.theta)


def standard_test(model: str, items: int, examinees: int, seed: int) -> Test:
    """Simulate a test of standard items that follow `model`, in which everyone sees every item."""
    truth = simulation.standard_bank(model, items, seed)
    made = simulation.simulate(truth, examinees, seed)
    return Test(truth, made.responses, made.theta)


def _examinee_ids(count: int) -> list[str]:
    return [f"sim-{number:0{len(str(count))}}" for number in range(1, count + 1)]


def as_items(responses: Responses) -> list[dict[str, Any]]:
    """Write the items as the API takes them, with domains dealt out in turn."""
    return [
        {
            "id": item.id,
            "domc": item.domc and asdict(item.domc),
            "domain": DOMAINS[position % len(DOMAINS)],
        }
        | ({"scores": item.scores} if item.has_points else {})
        for position, item in enumerate(responses.items)
    ]


def as_records(responses: Responses) -> list[dict[str, Any]]:
    """Write each examinee's responses as a record that the API takes."""
    columns = (responses.item.tolist(), responses.points.tolist(), responses.scheduled.tolist())
    entries = [
        {"item_id": responses.items[item].id}
        | ({"score": points} if responses.items[item].has_points else {"correct": bool(points)})
        | ({"scheduled_options": count} if count else {})
        for item, points, count in zip(*columns, strict=True)
    ]
    spans = zip(_examinee_ids(len(responses)), pairwise(responses.offsets), strict=True)
    return [
        {"id": name, "examinee_id": name, "responses": entries[slice(*span)]}
        for name, span in spans
    ]


def as_long_csv(responses: Responses) -> Iterator[bytes]:
    """Yield the parts of a CSV file with a row for each response."""
    points = "score" if any(item.has_points for item in responses.items) else "correct"
    yield writing.header(["examinee_id", "item_id", points, "scheduled_options"])
    examinees, items = _examinee_ids(len(responses)), [item.id for item in responses.items]
    for part in responses.chunks():
        names, examinees = examinees[: len(part)], examinees[len(part) :]
        yield writing.lines(
            [
                writing.coded(np.arange(len(part)).repeat(part.lengths), names),
                writing.coded(part.item.astype(int), items),
                part.points,
                writing.coded(part.scheduled.astype(int) - 1, range(1, 256)),
            ]
        )


def save(test: Test, folder: Path, bank_id: str) -> None:
    """Write a test's bank, responses and true values to a folder.

    It overwrites nothing, since real files could have these names.
    """
    truth = test.truth
    bank = {"id": bank_id, "title": "Simulated", "items": as_items(test.responses)}
    version = {
        "model": truth.model.name,
        "population": asdict(truth.population),
        "curves": truth.curves(),
    }
    abilities = writing.lines([_examinee_ids(len(test.theta)), test.theta])
    files: dict[str, Iterable[bytes]] = {
        "bank.json": [json.dumps(bank, indent=1).encode()],
        "responses.csv": as_long_csv(test.responses),
        "true_parameters.json": [json.dumps(version, indent=1).encode()],
        "true_abilities.csv": [writing.header(["examinee_id", "theta"]), abilities],
    }
    if taken := [name for name in files if (folder / name).exists()]:
        raise FileExistsError(f"{folder / taken[0]} exists already. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for name, parts in files.items():
        with (folder / name).open("wb") as file:
            file.writelines(parts)
