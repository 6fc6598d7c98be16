"""No small file takes much memory, however it comes in, and honest large ones still load."""

import base64
import gzip
import resource
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from ogive.service.kit import helpers
from ogive.service.kit.files import upload
from tests.support import costly_files
from tests.support.api import BANK
from tests.support.console import HOME, Visitor
from tests.support.databases import on_sqlite

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")

ITEMS = [f"q{at}" for at in range(400)]
MOST_BYTES = 400 * 10**6


@pytest.fixture
def peaks(api, monkeypatch):
    """The most memory that each helper process has had, by the kernel's count.

    Each is also capped, so that a failing test cannot starve the machine.
    """
    found, done, start = {}, threading.Event(), helpers._Helper.__init__

    def start_capped(helper, *arguments):
        start(helper, *arguments)
        resource.prlimit(helper._process.pid, resource.RLIMIT_DATA, (2**32, 2**32))
        found[helper._process.pid] = 0

    def watch():
        while not done.wait(0.002):
            for pid in list(found):
                try:
                    status = Path(f"/proc/{pid}/status").read_text()
                    found[pid] = 1024 * int(status.partition("VmHWM:")[2].split()[0])
                except (OSError, IndexError):  # it has ended
                    pass

    monkeypatch.setattr(helpers._Helper, "__init__", start_capped)
    api.create_bank(ITEMS)
    api.import_version(dict.fromkeys(ITEMS, 0))
    (watching := threading.Thread(target=watch)).start()
    yield found
    done.set()
    watching.join()


def sparse_lines():
    """Light by its size, and nine million responses once its blanks are filled in."""
    return "".join(f'{{"q{at % 400}":1}}\n' for at in range(23_000))


@pytest.mark.parametrize(
    ("path", "make"),
    [
        ("score/batch", costly_files.repeated_cell),
        ("items", costly_files.shared_string),
        ("versions/import", costly_files.far_cells),
        ("records", costly_files.far_cell_in_xls),
        ("records", lambda: gzip.compress(costly_files.far_cell_in_xls())),
        pytest.param("records?omitted=", sparse_lines, marks=pytest.mark.slow),
    ],
)
@on_sqlite
def test_a_small_file_that_unfolds_is_refused_before_it_takes_much(api, peaks, path, make):
    problem = api.post(f"{BANK}/{path}", content=make(), status=413)
    assert "200 MB of memory" in problem["detail"]
    assert 0 < max(peaks.values()) < MOST_BYTES
    assert api.get(BANK)["record_count"] == 0


@pytest.mark.slow
@on_sqlite
def test_the_console_says_so_and_the_next_file_is_read(api, peaks):
    admin, sent = Visitor(api), costly_files.repeated_cell()
    admin.get(f"{HOME}/upload/records")
    assert "MB of memory" in admin.post(f"{HOME}/upload/records", status=413, file=sent).text
    assert max(peaks.values()) < MOST_BYTES
    assert api.post(f"{BANK}/records", content=gzip.compress(b"id,q1\nr,1\n"))["created"] == 1


def test_whatever_could_unfold_is_kept_out_of_the_api_process(tmp_path):
    workbook = costly_files.far_cell_in_xls()
    in_base64 = (
        b'--b\r\nContent-Disposition: form-data; name="file"; filename="f"\r\n'
        b"Content-Transfer-Encoding: base64\r\n\r\n%b\r\n--b--\r\n" % base64.b64encode(workbook)
    )

    def is_light(body):
        (path := tmp_path / "body").write_bytes(body)
        return upload.Upload(path, "", len(body), 2**30).unzipped_size <= helpers.LIGHT_BYTES

    assert not any(map(is_light, [gzip.compress(workbook), in_base64, sparse_lines().encode()]))
    assert is_light(b"id,q1\n" + b"r,1\n" * 1000)


@pytest.mark.slow
@on_sqlite
def test_a_large_file_may_take_more(api, peaks):
    marks = np.random.default_rng(1).integers(2, size=(20_000, len(ITEMS))).tolist()
    lines = [["id", *ITEMS], *([f"r{at}", *row] for at, row in enumerate(marks))]
    text = "\n".join(",".join(map(str, line)) for line in lines)
    assert api.post(f"{BANK}/records", content=gzip.compress(text.encode(), 3))["created"] == 20_000
    assert max(peaks.values()) > MOST_BYTES


@pytest.mark.slow
@on_sqlite
def test_a_small_file_is_not_charged_for_a_large_bank(api):
    names, counts = [f"q{at}" for at in range(15_000)], range(1, 5)
    api.create_bank({"id": name, "domc": {"keys": 1, "options": 4}} for name in names)
    curves = [{"item_id": name, "scheduled_options": k, "b": k} for name in names for k in counts]
    api.import_version({}, curves=curves)
    sent = gzip.compress(b"record_id,item_id,correct,scheduled_options\nr,q1,1,2\n")
    assert api.post(f"{BANK}/score/batch", content=sent)["scores"][0]["items_scored"] == 1
