"""A batch of records, from the body of a request to checked sheets."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from operator import not_

from pydantic import Field, ValidationError

from ogive.service.domain.banks.catalogue import Catalogue, unknown_form
from ogive.service.domain.banks.schemas import MAX_ITEMS, Item
from ogive.service.domain.files.qti import documents, results
from ogive.service.domain.files.responses import headless, layouts, usual_names, wide_columns
from ogive.service.domain.files.responses.blanks import BlankCounts, Blanks
from ogive.service.domain.files.responses.long import LongTable
from ogive.service.domain.files.responses.options import RecordFileOptions
from ogive.service.domain.files.responses.response_table import ResponseTable
from ogive.service.domain.files.responses.wide import WideTable
from ogive.service.domain.records import form_fit, from_json, repeats, validation
from ogive.service.domain.records.from_json import IN_LIST, Source
from ogive.service.domain.records.schemas import NewRecord, RecordList
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import NamedForms, RecordDetails, Submission
from ogive.service.kit.errors import Faults, Invalid, json_path
from ogive.service.kit.files import json_lines, names, refusals, spaced
from ogive.service.kit.files.options import FileReport
from ogive.service.kit.files.reading import SentFile
from ogive.service.kit.files.table import Table
from ogive.service.kit.files.upload import Upload
from ogive.service.kit.schema import Id, adapter, composed, fits
from ogive.service.settings import Settings


class RecordFileReport(FileReport):
    blanks: BlankCounts | None = Field(None, exclude_if=lambda counts: counts is None)
    form_id: str | None = Field(None, exclude_if=not_, description="Recognised by its items.")
    notes: documents.Notes = Field([])


@dataclass
class Batch:
    details: RecordDetails
    sheets: AnswerSheets
    new_items: list[Item]  # which take the slots after the catalogue's, in this order
    keyed_items: list[Item] = field(default_factory=list)  # with their first keys, new ones too
    report: RecordFileReport = field(default_factory=RecordFileReport)
    digest: str | None = None  # that starts the ids, if the file and the query gave none
    widened_items: list[Item] = field(default_factory=list)  # with a score that they lacked


def read(
    upload: Upload,
    settings: Settings,
    options: RecordFileOptions,
    catalogue: Catalogue,
    *,
    add_items: bool = False,
    to_store: bool = False,
    as_marks: bool = False,
    reading: results.Reading | None = None,
) -> Batch:
    """Read and check a batch of records from JSON, JSON Lines, QTI, or a long or wide table.

    With `to_store`, the order of responses is kept, and faults that are only doubts are returned
    with the batch and not raised. With `as_marks`, a blank is a mark that has not been given.
    """
    reader = _Reader(catalogue, settings.max_batch_records, options, add_items, to_store, as_marks)
    sent_file = SentFile(upload, options)
    if documents.are_in(sent_file):
        how = {"add_items": add_items, "as_marks": as_marks}
        found = results.read(sent_file, options, catalogue, settings, reading, **how)
        return reader.read_qti(found)
    if sent_file.is_document("records"):
        return reader.read_json(sent_file.document(RecordList, settings.max_json_bytes)["records"])
    if sent_file.first_line_has("responses"):
        refusals.check_bytes(len(sent_file.data), settings.max_json_bytes, "JSON")
        return reader.read_json_lines(sent_file.data)
    table = _table(sent_file, options, catalogue)
    del sent_file  # the largest thing in memory
    return reader.read_table(table)


def _table(sent_file: SentFile, options: RecordFileOptions, catalogue: Catalogue) -> Table:
    is_id = names.knowing([*usual_names.RECORD, *usual_names.EXAMINEE, "id"])
    if options.fixed_width and sent_file.encoding:
        split = partial(headless.run_of_items, catalogue, options.form_id)
        table = spaced.read_fixed(sent_file.data, options.fixed_width, split, options.skip_rows)
        return sent_file.trimmed(table, is_id)
    is_usual = names.knowing([*usual_names.ALL, *usual_names.WIDE_RECORD, *options.named_columns])
    find = wide_columns.item_finder(catalogue.slots)
    header = partial(headless.header, catalogue, options) if options.header else None
    return sent_file.table(lambda n: is_usual(n) or bool(find(layouts.item_in(n))), is_id, header)


@dataclass
class _Reader:
    catalogue: Catalogue
    max_records: int
    options: RecordFileOptions
    add_items: bool
    to_store: bool
    as_marks: bool
    new_items: list[Item] = field(default_factory=list)

    def read_json(
        self, records: Sequence[NewRecord], source: Source = IN_LIST, faults: Faults | None = None
    ) -> Batch:
        found, faults = from_json.details(records, source), faults or Faults()
        validation.check_details(found, self.max_records, faults)
        sent = from_json.submission(records, source)
        self.add(sent.item.values, lambda item_id: Item(id=item_id))
        if self.options.form_id:
            unnamed = NamedForms([None] * sent.count, found.place)
            sent.forms = self.with_default(sent.forms or unnamed)
        return Batch(found, self.check(sent, faults), self.new_items)

    def read_qti(self, found: results.Results) -> Batch:
        self.add(list(found.new_items), found.new_items.__getitem__)
        self.add_items = False
        batch = self.read_json(found.records, found.place, found.doubts)
        return replace(batch, report=RecordFileReport(notes=found.notes))

    def read_json_lines(self, text: bytes) -> Batch:
        """Read a whole record from each line. A fault's column is its path within the line."""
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
        return self.read_json(records, lambda at, field: {"row": numbers[at], "column": field})

    def read_table(self, table: Table) -> Batch:
        options, file = self.options, self.layout(table)
        found, forms, record = file.records.read(self.max_records)
        validation.check_details(found, self.max_records, table.faults)
        forms = self.with_default(forms)
        widened = file.widened_items(self.catalogue) if self.add_items else []
        self.catalogue = self.catalogue.overlaid(widened) if widened else self.catalogue
        self.add(file.item_ids, file.new_item)
        new = {item.id for item in self.new_items}
        blanks = Blanks(self.catalogue, forms.ids, table.faults)
        if self.as_marks:
            blanks = Blanks(self.catalogue, [None] * len(forms.ids), Faults())
        # A version marks by its own keys, so a batch to score gives it none.
        if (keyed := file.keyed_items(self.catalogue, new)) and self.to_store:
            self.catalogue = self.catalogue.overlaid(keyed)
        sent = file.submission(record, self.catalogue, new, blanks)
        sent.can_set_marking, recognised = options.can_add, None
        if any(forms.ids) and self.to_store and not options.incomplete:
            form_fit.ask_if_short(sent, forms, self.catalogue, table.faults)
        elif self.catalogue.forms and not (self.as_marks or options.form_id or file.records.form):
            forms = forms._replace(ids=form_fit.recognised(sent, self.catalogue))
            recognised = next(filter(None, forms.ids), None)
        sent.forms = forms if any(forms.ids) else None
        sheets, digest = self.check(sent, table.faults), None
        if not file.records.ids:
            digest = None if options.id_prefix else repeats.digest(sheets)
            found.ids = [f"{options.id_prefix or digest}-{number}" for number in found.ids]
        report = RecordFileReport(**dict(table.report()), blanks=blanks.counts, form_id=recognised)
        return Batch(found, sheets, self.new_items, keyed, report, digest, widened)

    def layout(self, table: Table) -> ResponseTable:
        options, is_named = self.options, names.knowing(self.options.named_columns)
        usual = [n for n in usual_names.ITEM if not (n in self.catalogue.slots or is_named(n))]
        is_wide = options.item_columns or options.key_row
        if not is_wide and (item := table.take(usual, options.item_column)):
            return LongTable(table, item, options)
        return WideTable(table, self.catalogue, options, self.add_items)

    def with_default(self, forms: NamedForms) -> NamedForms:
        if not (default := self.options.form_id):
            return forms
        if default not in self.catalogue.forms:
            raise Invalid.at("query.form_id", "unknown_form", unknown_form(default))
        return forms._replace(ids=[form_id or default for form_id in forms.ids])

    def check(self, sent: Submission, faults: Faults) -> AnswerSheets:
        is_stored = self.to_store or self.as_marks
        return validation.check(sent, self.catalogue, faults, to_store=is_stored)

    def add(self, item_ids: Sequence[str], make: Callable[[str], Item]) -> None:
        """Make the items that the bank lacks, if asked to. The validator refuses invalid ids."""
        if not self.add_items:
            return
        named = dict.fromkeys(map(composed, dict.fromkeys(item_ids)))
        new = [name for name in named if name not in self.catalogue.slots and fits(Id, name)]
        if len(self.catalogue.items) + len(new) > MAX_ITEMS:
            raise Invalid(f"A bank holds at most {MAX_ITEMS:,} items, and this adds {len(new):,}.")
        self.new_items = list(map(make, new))
        self.catalogue = self.catalogue.overlaid(self.new_items)
