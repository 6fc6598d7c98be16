"""Scoring that stores nothing."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from pydantic_core import to_json

from ogive.service.domain.files.responses import uploads
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.uploads import Batch
from ogive.service.domain.records import from_json, validation
from ogive.service.domain.scoring import export
from ogive.service.domain.scoring.schemas import Score, ScoreOptions, ScoreRequest
from ogive.service.domain.scoring.scorer import VersionScorer
from ogive.service.domain.services import Services
from ogive.service.domain.versions import versions
from ogive.service.kit.errors import Invalid
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.files.writing import Part

QUICK_RESPONSES = 1024


class BatchOptions(RecordFileOptions, ScoreOptions):
    pass


async def score(
    services: Services, bank_id: str, sent: ScoreRequest, options: ScoreOptions
) -> Score:
    """Score one examinee's responses, and store nothing.

    This nearly always needs no query and no thread.
    """
    bank = await services.leased_banks.get(bank_id)
    number = versions.chosen(bank, options.version)
    ready = services.scorers.ready(bank, number)
    scorer = ready or await services.helpers.run(0, get_scorer, bank_id, number)

    def score_all(papers: list[ScoreRequest]) -> list[Score]:
        sheets = validation.check(from_json.submission(papers, ""), scorer.catalogue)
        return scorer.score(sheets, options)

    async def at_once(papers: list[ScoreRequest]) -> list[Score]:
        return score_all(papers)

    # A scorer's first score builds a table, which other banks' requests must not wait for.
    if ready and not options.include and len(sent["responses"]) <= QUICK_RESPONSES:
        found = await services.batcher.join((scorer, options.method), at_once, sent)
    else:
        (found,) = await services.helpers.in_thread(partial(score_all, [sent]))
    if not found["items_scored"]:
        message = "None of these responses is to an item that counts."
        raise Invalid.at("responses", "no_scored_items", message)
    return found


def score_batch(
    services: Services, bank_id: str, upload: Upload, options: BatchOptions
) -> Iterator[bytes]:
    """Score a file of records, and yield the JSON of `BatchScores` in parts."""
    batch, parts = _scored(services, bank_id, upload, options)
    report = batch.report.model_dump()
    yield to_json({**report, "scores": []}).removesuffix(b"]}")
    for position, scores in enumerate(parts):
        yield b"," * bool(position) + to_json(scores)[1:-1]
    yield b"]}"


def export_batch(
    services: Services, bank_id: str, upload: Upload, options: BatchOptions
) -> Iterator[Part]:
    """Score a file of records, and give the scores as the parts of a table."""
    _, parts = _scored(services, bank_id, upload, options)
    return export.to_table(parts)


def _scored(
    services: Services, bank_id: str, upload: Upload, options: BatchOptions
) -> tuple[Batch, Iterator[list[dict[str, Any]]]]:
    """Read a file, and score it a part at a time, as scores take more memory than responses."""
    scorer = get_scorer(services, bank_id, options.version)
    reading = partial(services.reading, bank_id)
    batch = uploads.read(upload, services.settings, options, scorer.catalogue, reading=reading)
    ids, width = batch.details.ids, len(export.ALWAYS)
    if options.include:
        width += np.diff(batch.sheets.offsets).max(initial=0)

    def parts() -> Iterator[list[dict[str, Any]]]:
        for part in export.in_parts(range(len(ids)), width):
            scores = scorer.score(batch.sheets.between(part[0], part[-1] + 1), options)
            yield [{"id": ids[at], **found} for at, found in zip(part, scores, strict=True)]

    return batch, parts()


def get_scorer(services: Services, bank_id: str, version: int | None) -> VersionScorer:
    """Get the scorer of a version, by default the active one."""
    with services.reading(bank_id) as (connection, bank):
        return services.scorers.get(connection, bank, versions.chosen(bank, version))
