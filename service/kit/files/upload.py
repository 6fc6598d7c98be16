"""A request body that waits on disk, so that another process can read it."""

from dataclasses import dataclass
from pathlib import Path

GZIP, ZIP, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_BEST_COMPRESSION = 1032  # of deflate, which both use


@dataclass(frozen=True)
class Upload:
    path: Path
    content_type: str
    size: int
    max_bytes: int  # the stated limit, which holds after unzipping too

    @property
    def is_json(self) -> bool:
        return is_json(self.content_type)

    @property
    def unzipped_size(self) -> int:
        """The most that the body can come to, which says where it is safe to read it."""
        with self.path.open("rb") as file:
            start = file.read(2**20)
        is_packed = any(sign in start for sign in (GZIP, ZIP, OLD_EXCEL))
        return self.size * (_BEST_COMPRESSION if is_packed else 1)


def is_json(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower() == "application/json"
