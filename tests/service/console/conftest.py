import pytest

from ogive.service.kit import helpers
from tests.support.api import BANK, right
from tests.support.console import Visitor
from tests.support.records import DIFFICULTIES, PASS_AT_520


@pytest.fixture
def admin(api, monkeypatch):
    """The operator, signed in. No helper process starts, since each takes seconds."""
    monkeypatch.setattr(helpers, "LIGHT_BYTES", 2**40)
    return Visitor(api)


@pytest.fixture
def scored(api):
    """Records r0 to r6, each with that many right. From r4 on, they pass."""
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES, "rasch", reporting=PASS_AT_520)
    for count in range(7):
        sitting = {"examinee_id": f"e{count}", "responses": right(count, DIFFICULTIES)}
        api.put(f"{BANK}/records/r{count}", sitting | {"attributes": {"Name": f"Sitter {count}"}})
