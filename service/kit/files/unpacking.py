"""From the body of a request to the file in it."""

import gzip
import zlib
from io import BytesIO

from python_multipart.multipart import Field, File, parse_form

from ogive.service.kit.files import refusals
from ogive.service.kit.files.upload import GZIP, Upload


def unpack(upload: Upload) -> bytes:
    """Get the file's bytes from the body, out of any multipart form and gzip."""
    is_multipart = upload.content_type.lower().startswith("multipart/form-data")
    content = _part_named_file(upload) if is_multipart else upload.path.read_bytes()
    return _unzipped(content, upload.max_bytes) if content.startswith(GZIP) else content


def _part_named_file(upload: Upload) -> bytes:
    found: list[bytes] = []
    one_part = refusals.unreadable(
        "bad_multipart",
        "A multipart request must have one whole part, named file, as in curl -F "
        "file=@records.csv. Put any options in the query string.",
    )

    def keep(part: Field | File) -> None:
        if found or part.field_name != b"file":
            raise one_part
        if isinstance(part, Field):
            found.append(part.value or b"")
        else:
            with part.file_object as file:
                file.seek(0)
                found.append(file.read())

    content_type = b"multipart/form-data;" + upload.content_type.partition(";")[2].encode()
    try:
        with upload.path.open("rb") as body:
            parse_form({"Content-Type": content_type}, body, keep, keep)
    except ValueError:
        raise one_part from None
    if not found:
        raise one_part
    return found[0]


def _unzipped(content: bytes, limit: int) -> bytes:
    whole = BytesIO()
    try:
        with gzip.open(BytesIO(content)) as file:
            while part := file.read(2**20):
                whole.write(part)
                refusals.check_bytes(whole.tell(), limit)
                refusals.check_inflation(whole.tell(), len(content))
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise refusals.damaged("gzip file") from None
    return whole.getvalue()
