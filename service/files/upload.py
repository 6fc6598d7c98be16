"""A request body that waits on disk, so that another process can read it."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Upload:
    path: Path
    content_type: str
    size: int
    max_bytes: int  # the stated limit, which holds after unzipping too

    @property
    def is_json(self) -> bool:
        return is_json(self.content_type)


def is_json(content_type: str) -> bool:
    return content_type.partition(";")[0].strip().lower() == "application/json"
