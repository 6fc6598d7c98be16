"""Records the archive's format: python -m tests.service.released.make_released_archive NAME

It saves the archive of a small simulated bank with a line in every file, and the replies that the
original gave.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ogive.service.app import create_app
from ogive.service.settings import Settings
from tests.support import archives
from tests.support.api import BANK
from tests.support.databases import Sqlite

READINGS = [
    *("", "/items", "/forms", "/forms/A", "/branding", "/versions/1", "/versions/2", "/uploads"),
    *("/records/waiting", "/records/sitting-4", "/records/sitting-2/scores", "/scores/summary"),
    *("/records/sitting-5/scores", "/examinees/person-1", "/scoring-runs", "/calibrations"),
]
ASKED = {
    "/score": archives.paper("AAAABB", form_id="A"),
    "/forms/drawn/draws": {"record_id": "drawing"},
    "/forms/adaptive/next-item": {"record_id": "adapting", "responses": []},
}


def record(api):
    archives.fill(api)
    calls = [{"method": "GET", "path": BANK + path} for path in READINGS]
    calls += ({"method": "POST", "path": BANK + path, "body": body} for path, body in ASKED.items())
    archive = archives.download(api)
    return archive, [
        call | {"reply": api.call(call["method"], call["path"], call.get("body"))} for call in calls
    ]


if __name__ == "__main__":
    saved = Path(__file__).parent / f"archive-{sys.argv[1]}.zip"
    if saved.exists():
        sys.exit(f"{saved.name} exists already, and a released format's files never change.")
    with (
        TemporaryDirectory() as folder,
        Sqlite(Path(folder)).fresh() as url,
        archives.another_server(create_app(Settings()), url, folder) as server,
    ):
        archive, made = record(server)
    saved.write_bytes(archive)
    saved.with_suffix(".json").write_text("[\n" + ",\n".join(map(json.dumps, made)) + "\n]\n")
