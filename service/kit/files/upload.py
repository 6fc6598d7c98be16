"""A request body that waits on disk, so that another process can read the file in it."""

import gzip
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path

from python_multipart.multipart import Field, File, parse_form

from ogive.service.kit.files import refusals

GZIP, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
PARQUET = b"PAR1\x15"  # with the first byte after the name, so that no header passes for it
_ANY_SIZE = 2**31  # a few hundred packed bytes can unfold into gigabytes
_BYTES_PER_LINE = 100  # however short it is, a line can stand for a whole row of blanks

# A helper process rests at about 170 MB, so a small file stays under 400 MB in all.
_SMALL_FILE, _SMALL_ALLOWANCE = 2**20, 200 * 10**6
_ALLOWANCE_PER_BYTE = 500  # gzipped JSON takes 400, a workbook up to 200, and plain CSV 30


@dataclass(frozen=True)
class Upload:
    path: Path
    content_type: str
    size: int
    max_bytes: int  # the stated limit, which holds after unzipping too

    def unpack(self) -> bytes:
        """Get the file's bytes from the body, out of any multipart form and gzip."""
        is_multipart = self.content_type.lower().startswith("multipart/form-data")
        content = _part_named_file(self) if is_multipart else self.path.read_bytes()
        return _unzipped(content, self.max_bytes) if content.startswith(GZIP) else content

    @property
    def unzipped_size(self) -> int:
        """How many bytes of work the body could come to, which says where it is safe to read it."""
        with self.path.open("rb") as file:
            start = file.read(2**18)  # anything longer goes to a helper process anyway
        # Base64, which a part of a multipart body may be in, would hide the usual signs.
        is_encoded = b"content-transfer-encoding" in start.lower()
        is_packed = is_encoded or any(sign in start for sign in (GZIP, ZIP, OLD_EXCEL, PARQUET))
        lines = max(start.count(b"\n"), start.count(b"\r"))
        return _ANY_SIZE if is_packed else self.size + _BYTES_PER_LINE * lines

    @property
    def memory_allowance(self) -> int:
        """The bytes of memory that reading the body, and storing or scoring it, may take."""
        return _SMALL_ALLOWANCE if self.size < _SMALL_FILE else _ALLOWANCE_PER_BYTE * self.size


def is_json(content_type: str) -> bool:
    """Tell whether a Content-Type is application/json, whatever its parameters."""
    return content_type.partition(";")[0].strip().lower() == "application/json"


def _part_named_file(upload: Upload) -> bytes:
    found: list[bytes] = []

    def keep(part: Field | File) -> None:
        if found or part.field_name != b"file":
            raise ValueError
        if isinstance(part, Field):
            found.append(part.value or b"")
        else:
            with part.file_object as file:
                file.seek(0)
                found.append(file.read())

    content_type = b"multipart/form-data;" + upload.content_type.partition(";")[2].encode()
    with suppress(ValueError, IndexError), upload.path.open("rb") as body:
        parse_form({"Content-Type": content_type}, body, keep, keep)
        return found[0]
    raise refusals.unreadable(
        "bad_multipart",
        "A multipart request must have one whole part, named file, as in curl -F "
        "file=@records.csv. Put any options in the query string.",
    )


def _unzipped(content: bytes, limit: int) -> bytes:
    whole = BytesIO()
    with refusals.refusing_damage("gzip file"), gzip.open(BytesIO(content)) as file:
        while part := file.read(2**20):
            whole.write(part)
            refusals.check_bytes(whole.tell(), limit)
            refusals.check_inflation(whole.tell(), len(content))
    return whole.getvalue()
