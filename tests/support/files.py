"""Files for the readers, which need no database."""

import csv
import io
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile

import openpyxl
import pytest

from ogive.engine.responses import points_of
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.banks.schemas import Item
from ogive.service.domain.files.items import item_files
from ogive.service.domain.files.parameters import curve_files
from ogive.service.domain.files.responses import uploads
from ogive.service.domain.records.actions import UploadOptions
from ogive.service.domain.records.submission import CHOSEN, UNANSWERED
from ogive.service.kit.errors import Invalid
from ogive.service.kit.files.upload import Upload
from ogive.service.settings import Settings
from tests.support.api import places

ITEMS = [
    {"id": "q1"},
    {"id": "q2"},
    {"id": "d1", "domc": {"keys": 2, "options": 4}},
    {"id": "m1", "answer_keys": ["B"]},
    {"id": "m2", "answer_keys": ["A", "C"]},
    {"id": "n1", "answer_keys": ["3"]},
]
SETTINGS = Settings()
CSV = {"Accept": "text/csv"}
PARQUET = {"Accept": "application/vnd.apache.parquet"}
_REASONS = {outcome: name for name, outcome in UNANSWERED.items()}


@contextmanager
def upload(content, content_type="text/csv", max_bytes=2**24):
    data = content.encode() if isinstance(content, str) else content
    with NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        yield Upload(Path(file.name), content_type, len(data), max_bytes)


def read_batch(content, items=ITEMS, *, add_items=False, settings=SETTINGS, sent=None, **options):
    catalogue = Catalogue(Item(**item) for item in items)
    options = UploadOptions(**options)
    with upload(content, **sent or {}) as body:
        batch = uploads.read(body, settings, options, catalogue, add_items=add_items, to_store=True)
    if batch.sheets.doubts:
        batch.sheets.doubts.raise_any()
    return batch, catalogue.overlaid([*batch.new_items, *batch.keyed_items])


def read_records(content, items=ITEMS, **options):
    """{record: {item: outcome or answer, paired with the scheduled count if there is one}}."""
    batch, catalogue = read_batch(content, items, **options)
    sheets, found = batch.sheets, {}
    for position, record_id in enumerate(batch.details.ids):
        found[record_id] = responses = {}
        for entry in range(*sheets.offsets[position : position + 2]):
            outcome, count = sheets.outcome[entry], int(sheets.scheduled[entry])
            said = (
                sheets.detail.at(entry)
                if outcome == CHOSEN
                else _REASONS.get(outcome, points_of(outcome))
            )
            responses[catalogue.items[sheets.slot[entry]].id] = (said, count) if count else said
    return found


def read_items(content, **options):
    with upload(content) as body:
        return item_files.read(body, item_files.ItemFileOptions(**options), 2**24)


def read_curves(content, **options):
    with upload(content) as body:
        return curve_files.read(body, curve_files.CurveFileOptions(**options), 2**24)


def refusal(read, *arguments, **options):
    with pytest.raises(Invalid) as raised:
        read(*arguments, **options)
    return raised.value.details().model_dump()


def faults(read, *arguments, **options):
    return places(refusal(read, *arguments, **options))


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text)))
