"""A batch of records, from the body of a request to checked sheets."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

import numpy as np
from pydantic import ValidationError
from pydantic_core import to_json

from ogive.service.domain.banks.catalogue import Catalogue, unknown_form
from ogive.service.domain.banks.schemas import MAX_ITEMS, Item
from ogive.service.domain.records import from_json, validation
from ogive.service.domain.records.files import heads, usual_names, wide
from ogive.service.domain.records.files.cell_codes import Codes
from ogive.service.domain.records.files.long import LongFile
from ogive.service.domain.records.files.options import RecordFileOptions
from ogive.service.domain.records.schemas import NewRecord, RecordList
from ogive.service.domain.records.sheets import Sheets
from ogive.service.domain.records.submission import Heads, NamedForms, Submission
from ogive.service.kit.errors import Faults, Invalid, Place, json_path
from ogive.service.kit.files import json_lines, names, refusals
from ogive.service.kit.files.reading import Content
from ogive.service.kit.files.table import Table
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import Id, adapter, composed, fits
from ogive.service.settings import Settings


@dataclass
class Batch:
    heads: Heads
    sheets: Sheets
    new_items: list[Item]  # which take the slots after the catalogue's, in this order
    ignored_columns: list[str] | None = None  # None unless it was a table


def read(
    upload: Upload,
    settings: Settings,
    options: RecordFileOptions,
    catalogue: Catalogue,
    *,
    add_items: bool = False,
) -> Batch:
    reader = _Reader(catalogue, settings.max_batch_records, add_items, options.form_id)
    content = Content.of(upload)
    if content.is_document("records"):
        return reader.of_json(content.document(RecordList, settings.max_json_bytes)["records"])
    if content.first_line_has("responses"):
        refusals.check_bytes(len(content.data), settings.max_json_bytes, "JSON")
        return reader.of_json_lines(content.data)
    is_usual = names.knowing([*usual_names.ALL, *options.named_columns])
    find_item = wide.item_finder(catalogue.slots)
    table = content.table(lambda name: is_usual(name) or bool(find_item(name)), options)
    del content  # the largest thing in memory
    return reader.of_table(table, options)


class _Reader:
    def __init__(
        self, catalogue: Catalogue, max_records: int, add_items: bool, form_id: str | None
    ) -> None:
        self.catalogue, self.max_records, self.add_items = catalogue, max_records, add_items
        self.form_id = form_id
        self.new_items: list[Item] = []

    def of_json(self, records: Sequence[NewRecord]) -> Batch:
        found, faults = from_json.heads(records), Faults()
        validation.check_heads(found, self.max_records, faults)
        sent = from_json.submission(records)
        self.add(sent.item.values)
        return Batch(found, self.check(sent, faults), self.new_items)

    def of_json_lines(self, text: bytes) -> Batch:
        """A whole record on each line. A fault's column is its path within the line."""
        faults, records, numbers = Faults(), [], []
        for number, line in json_lines.numbered(text):
            numbers.append(number)
            try:
                records.append(adapter(NewRecord).validate_json(line, strict=True))
            except ValidationError as error:
                faults.add_validation(
                    error.errors(include_input=False),
                    lambda steps: {"row": numbers[-1], "column": json_path(steps)["path"]},
                )
        faults.raise_any()

        def on_its_line(path: str) -> Place:
            position, _, rest = path.removeprefix("records[").partition("].")
            return {"row": numbers[int(position)], "column": rest}

        try:
            batch = self.of_json(records)
        except Invalid as problem:
            for fault in problem.faults.listed:
                fault.update(on_its_line(fault.pop("path")))  # type: ignore[typeddict-item]
            problem.faults.raise_any()
            raise
        batch.heads.place = lambda position: {"row": numbers[position], "column": "id"}
        return batch

    def of_table(self, table: Table, options: RecordFileOptions) -> Batch:
        codes = Codes(options)
        is_named = names.knowing(options.named_columns)
        usual = (n for n in usual_names.ITEM if not (n in self.catalogue.slots or is_named(n)))
        if item := table.take(usual, options.item_column):
            columns = heads.find_columns(table, options, is_long=True)
            long = LongFile.of(table, item, options)
            found, forms, record = heads.read(
                table, columns, options.time_zone, self.max_records, is_long=True
            )
            validation.check_heads(found, self.max_records, table.faults)
            self.add(item.values)
            sent = long.submission(record, len(found.ids), self.catalogue, codes)
        else:
            items = wide.claim_items(table, self.catalogue, options)
            columns = heads.find_columns(table, options, is_long=False)
            file = wide.WideFile.of(table, items, options, self.add_items)
            found, forms, _ = heads.read(
                table, columns, options.time_zone, self.max_records, is_long=False
            )
            validation.check_heads(found, self.max_records, table.faults)
            self.add(list(file.items))
            sent = file.submission(self.catalogue, codes)
        sent.forms = forms
        sheets = self.check(sent, table.faults)
        if not columns.ids:
            prefix = _digest(sheets)
            found.ids = [f"{prefix}-{number}" for number in found.ids]
        return Batch(found, sheets, self.new_items, table.ignored)

    def check(self, sent: Submission, faults: Faults) -> Sheets:
        if self.form_id:
            if self.form_id not in self.catalogue.forms:
                raise Invalid.at("query.form_id", "unknown_form", unknown_form(self.form_id))
            own, place = sent.forms or ([None] * sent.count, lambda _: {"path": "query.form_id"})
            sent.forms = NamedForms([form_id or self.form_id for form_id in own], place)
        return validation.check(sent, self.catalogue, faults)

    def add(self, item_ids: Sequence[str]) -> None:
        """What cannot be an id is left for the validator to refuse as unknown."""
        if not self.add_items:
            return
        named = dict.fromkeys(map(composed, dict.fromkeys(item_ids)))
        new = [name for name in named if name not in self.catalogue.slots and fits(Id, name)]
        if len(self.catalogue.items) + len(new) > MAX_ITEMS:
            raise Invalid(f"A bank holds at most {MAX_ITEMS:,} items, and this adds {len(new):,}.")
        self.new_items = [Item(id=item_id) for item_id in new]
        self.catalogue = self.catalogue.overlaid(self.new_items)


def _digest(sheets: Sheets) -> str:
    """Of the responses alone, so that they get the same ids however the file is saved."""
    digest = sha256()
    for array in (sheets.offsets, sheets.slot, sheets.scheduled, sheets.outcome):
        digest.update(array.astype(array.dtype.newbyteorder("<")).tobytes())
    if sheets.detail:
        answers = sorted(sheets.detail.values)
        rank = {answer: position for position, answer in enumerate(answers)}
        ranks = np.array([*map(rank.get, sheets.detail.values), -1], "<i4")
        digest.update(to_json(answers) + ranks[sheets.detail.codes].tobytes())
    return digest.hexdigest()[:12]
