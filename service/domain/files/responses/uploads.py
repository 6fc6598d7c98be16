"""A batch of records, from the body of a request to checked sheets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from pydantic import Field, ValidationError

from ogive.service.domain.banks.catalogue import Catalogue, unknown_form
from ogive.service.domain.banks.schemas import MAX_ITEMS, Item
from ogive.service.domain.files.responses import heads, layouts, usual_names, wide_columns
from ogive.service.domain.files.responses.blanks import BlankCounts, Blanks
from ogive.service.domain.files.responses.long import LongFile
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.wide import WideFile
from ogive.service.domain.records import from_json, repeats, validation
from ogive.service.domain.records.schemas import NewRecord, RecordList
from ogive.service.domain.records.sheets import Sheets
from ogive.service.domain.records.submission import Heads, NamedForms, Submission
from ogive.service.kit.errors import Faults, Invalid, json_path
from ogive.service.kit.files import json_lines, names, refusals, spaced
from ogive.service.kit.files.options import FileReport
from ogive.service.kit.files.reading import Content
from ogive.service.kit.files.table import Table
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import Id, adapter, composed, fits
from ogive.service.settings import Settings


class RecordFileReport(FileReport):
    blanks: BlankCounts | None = Field(None, exclude_if=lambda counts: counts is None)


@dataclass
class Batch:
    heads: Heads
    sheets: Sheets
    new_items: list[Item]  # which take the slots after the catalogue's, in this order
    keyed_items: list[Item] = field(default_factory=list)  # with their first keys, new ones too
    report: RecordFileReport = field(default_factory=RecordFileReport)
    digest: str | None = None  # that starts the ids, if the file and the query gave none


def read(
    upload: Upload,
    settings: Settings,
    options: RecordFileOptions,
    catalogue: Catalogue,
    *,
    add_items: bool = False,
    to_store: bool = False,
) -> Batch:
    reader = _Reader(catalogue, settings.max_batch_records, options, add_items, to_store)
    content = Content.of(upload, options)
    if content.is_document("records"):
        return reader.of_json(content.document(RecordList, settings.max_json_bytes)["records"])
    if content.first_line_has("responses"):
        refusals.check_bytes(len(content.data), settings.max_json_bytes, "JSON")
        return reader.of_json_lines(content.data)
    table = _table(content, options, catalogue)
    del content  # the largest thing in memory
    return reader.of_table(table)


def _table(content: Content, options: RecordFileOptions, catalogue: Catalogue) -> Table:
    is_id = names.knowing([*usual_names.RECORD, *usual_names.EXAMINEE, "id"])
    if options.fixed_width and content.encoding:
        split = partial(layouts.run_of_items, catalogue, options.form_id)
        table = spaced.read_fixed(content.data, options.fixed_width, split, options.skip_rows)
        return content.trimmed(table, is_id)
    is_usual = names.knowing([*usual_names.ALL, *usual_names.WIDE_RECORD, *options.named_columns])
    find = wide_columns.item_finder(catalogue.slots)
    return content.table(lambda name: is_usual(name) or bool(find(layouts.item_in(name))), is_id)


@dataclass
class _Reader:
    catalogue: Catalogue
    max_records: int
    options: RecordFileOptions
    add_items: bool
    to_store: bool
    new_items: list[Item] = field(default_factory=list)

    def of_json(self, records: Sequence[NewRecord]) -> Batch:
        found, faults = from_json.heads(records), Faults()
        validation.check_heads(found, self.max_records, faults)
        sent = from_json.submission(records)
        self.add(sent.item.values, lambda item_id: Item(id=item_id))
        sent.forms = self.with_default(sent.forms, sent.count)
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

        def relocate(faults: Faults) -> None:
            for fault in faults.listed:
                if fault["path"].startswith("records["):
                    position, _, rest = fault.pop("path").removeprefix("records[").partition("].")
                    fault.update({"row": numbers[int(position)], "column": rest})

        try:
            batch = self.of_json(records)
        except Invalid as problem:
            relocate(problem.faults)
            problem.faults.raise_any()
            raise
        relocate(batch.sheets.doubts or Faults())
        batch.heads.place = lambda position: {"row": numbers[position], "column": "id"}
        return batch

    def of_table(self, table: Table) -> Batch:
        options, file = self.options, self.layout(table)
        is_long = isinstance(file, LongFile)
        found, forms, record = heads.read(
            table, file.heads, file.codes.options, self.max_records, is_long=is_long
        )
        validation.check_heads(found, self.max_records, table.faults)
        forms = self.with_default(forms, len(found.ids))
        self.add(
            file.item.values if isinstance(file, LongFile) else list(file.items), file.new_item
        )
        new, keyed = {item.id for item in self.new_items}, []
        blanks = Blanks(self.catalogue, forms and forms.ids)
        if isinstance(file, LongFile):
            sent = file.submission(record, len(found.ids), self.catalogue, new, blanks)
        else:
            # A version marks by its own keys, so a batch to score gives it none.
            if (keyed := file.keyed_items(self.catalogue, new)) and self.to_store:
                self.catalogue = self.catalogue.overlaid(keyed)
            sent = file.submission(self.catalogue, new, blanks)
        sent.forms = forms
        sheets, digest = self.check(sent, table.faults), None
        if not file.heads.ids:
            digest = None if options.id_prefix else repeats.digest(sheets)
            found.ids = [f"{options.id_prefix or digest}-{number}" for number in found.ids]
        report = RecordFileReport(**dict(table.report()), blanks=blanks.counts)
        return Batch(found, sheets, self.new_items, keyed, report, digest)

    def layout(self, table: Table) -> LongFile | WideFile:
        options, is_named = self.options, names.knowing(self.options.named_columns)
        usual = [n for n in usual_names.ITEM if not (n in self.catalogue.slots or is_named(n))]
        is_wide = options.item_columns or options.key_row
        if not is_wide and (item := table.take(usual, options.item_column)):
            return LongFile.of(table, item, options)
        return WideFile.of(table, self.catalogue, options, self.add_items)

    def with_default(self, forms: NamedForms | None, count: int) -> NamedForms | None:
        if not (default := self.options.form_id):
            return forms
        if default not in self.catalogue.forms:
            raise Invalid.at("query.form_id", "unknown_form", unknown_form(default))
        own, place = forms or ([None] * count, lambda _: {"path": "query.form_id"})
        return NamedForms([form_id or default for form_id in own], place)

    def check(self, sent: Submission, faults: Faults) -> Sheets:
        return validation.check(sent, self.catalogue, faults, to_store=self.to_store)

    def add(self, item_ids: Sequence[str], make: Callable[[str], Item]) -> None:
        """What cannot be an id is left for the validator to refuse as unknown."""
        if not self.add_items:
            return
        named = dict.fromkeys(map(composed, dict.fromkeys(item_ids)))
        new = [name for name in named if name not in self.catalogue.slots and fits(Id, name)]
        if len(self.catalogue.items) + len(new) > MAX_ITEMS:
            raise Invalid(
                f"A bank holds at most {MAX_ITEMS:,} items, and the {len(new):,} new ones would "
                "take it past that. Check the item ids, or use another bank."
            )
        self.new_items = list(map(make, new))
        self.catalogue = self.catalogue.overlaid(self.new_items)
