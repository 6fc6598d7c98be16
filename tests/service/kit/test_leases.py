"""Whatever changes what replicas hold on a lease waits it out, once and after committing."""

import pytest

from ogive.service.kit import leases
from tests.support.api import BANK, answered
from tests.support.records import DIFFICULTIES

NEW_ITEM = {"records": [{"id": "r", "responses": answered(new=1)}]}


@pytest.fixture
def waits(api, monkeypatch):
    """The number of entries in the audit log, as another connection sees it at each wait."""
    api.create_bank(DIFFICULTIES)
    for _ in range(2):
        api.import_version(DIFFICULTIES)
    seen = []
    monkeypatch.setattr(leases, "_wait", lambda: seen.append(audit_entries(api)))
    return seen


def audit_entries(api):
    with api.services.database.read() as connection:
        return connection.exec_driver_sql("SELECT count(*) FROM audit_log").scalar()


@pytest.mark.parametrize(
    ("method", "path", "body", "must_wait"),
    [
        ("POST", "/items", {"items": [{"id": "new"}]}, True),
        ("POST", "/items?dry_run=true", {"items": [{"id": "new"}]}, False),
        ("POST", "/records?add_items=true", NEW_ITEM, True),
        (
            "POST",
            "/versions",
            {"from_version": 1, "answer_keys": {"a": ["B"]}, "activate": True},
            True,
        ),
        ("PUT", "/active-version", {"version": 2, "new_scale": True}, True),
        ("PUT", "/records/r", {"responses": answered(a=1)}, False),
        ("DELETE", "", None, True),
    ],
)
def test_a_change_to_a_bank(api, waits, method, path, body, must_wait):
    api.call(method, BANK + path, body)
    assert waits == [audit_entries(api)] * must_wait


def test_revoking_a_key(api, waits):
    api.delete(f"/v1/keys/{api.post('/v1/keys', {'scopes': ['read']})['id']}")
    assert waits == [audit_entries(api)]
