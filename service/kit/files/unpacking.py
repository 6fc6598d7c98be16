"""From the body of a request to the file in it."""

import gzip
import struct
import zlib
from io import BytesIO
from math import inf

import charset_normalizer
import pyarrow as pa
from python_multipart.multipart import Field, File, parse_form

from ogive.service.kit.files import refusals
from ogive.service.kit.files.upload import GZIP, Upload


def unpack(upload: Upload) -> bytes:
    is_multipart = upload.content_type.lower().startswith("multipart/form-data")
    content = _part_named_file(upload) if is_multipart else upload.path.read_bytes()
    return _unzipped(content, upload.max_bytes) if content.startswith(GZIP) else content


def _part_named_file(upload: Upload) -> bytes:
    found: list[bytes] = []
    one_part = refusals.unreadable(
        "bad_multipart",
        "Send one whole part, named file (curl -F file=@records.csv), and put any options in "
        "the query string.",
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


def as_utf8(content: bytes) -> bytes:
    """The text in UTF-8, without a byte-order mark."""
    if not _is_utf8(content):  # left to choose, the library takes some UTF-8 for Windows-1252
        # No text is too odd to take: by that measure a table of codes is hardly text at all.
        matches = charset_normalizer.from_bytes(
            content, cp_isolation=["utf_16", "cp1252"], threshold=inf, enable_fallback=False
        )
        if (text := matches.best()) is None:
            raise refusals.not_a_table("This is not text in UTF-8, UTF-16 or Windows-1252.")
        content = str(text).encode()
    return content.removeprefix("\N{BYTE ORDER MARK}".encode())


def _is_utf8(content: bytes) -> bool:
    """Checked in place, since decoding a large file would copy it at up to four times the size."""
    ends = pa.py_buffer(struct.pack("qq", 0, len(content)))
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, ends, pa.py_buffer(content)]).validate(
            full=True
        )
    except pa.ArrowInvalid:
        return False
    return True
