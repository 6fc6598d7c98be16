"""A request body that waits on disk, so that another process can read it."""

from dataclasses import dataclass
from pathlib import Path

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

    @property
    def is_json(self) -> bool:
        """Whether the request labelled its body as JSON."""
        return is_json(self.content_type)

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
