"""A batch of records, from the body of a request to checked sheets."""

from ogive.service.banks.catalogue import Catalogue
from ogive.service.errors import Invalid
from ogive.service.files.upload import Upload
from ogive.service.records import from_json, validation
from ogive.service.records.schemas import RecordList
from ogive.service.records.sheets import Sheets
from ogive.service.records.submission import Heads
from ogive.service.schema import parse_json


def read(upload: Upload, catalogue: Catalogue, max_records: int) -> tuple[Heads, Sheets]:
    if not upload.is_json:
        raise Invalid("Send the records as application/json.")
    sent = parse_json(RecordList, upload.path.read_bytes())["records"]
    heads = from_json.heads(sent)
    validation.check_heads(heads, max_records)
    submission = from_json.submission([record["responses"] for record in sent])
    return heads, validation.check(submission, catalogue)
