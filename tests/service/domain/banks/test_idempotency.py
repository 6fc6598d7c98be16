from hashlib import sha256

import sqlalchemy as sa

from ogive.service.domain.banks.tables import replies
from tests.support.api import BANK
from tests.support.records import DIFFICULTIES


def test_requests_have_the_digests_that_released_databases_hold(api):
    api.create_bank(DIFFICULTIES)
    api.import_version(DIFFICULTIES)
    api.post(f"{BANK}/versions", {"from_version": 1}, headers={"Idempotency-Key": "1"})
    api.post(f"{BANK}/scoring-runs", {"rescore": True}, headers={"Idempotency-Key": "2"})
    api.post(f"{BANK}/calibrations", {"model": "2pl"}, headers={"Idempotency-Key": "3"})
    with api.services.database.read() as connection:
        stored = connection.scalars(sa.select(replies.c.request_digest).order_by("key")).all()
    assert stored == [
        sha256(text).hexdigest()
        for text in (
            b'NewVersion{"from_version":1}',
            b'ScoringRunRequest{"rescore":true}',
            b'CalibrationRequest{"model":"2pl","schedule_effect":"ordered"}',
        )
    ]
