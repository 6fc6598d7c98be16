"""The stateful test of results, with the bank moving between the two databases as it goes."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import rule, run_state_machine_as_test

from ogive.service.domain.versions import accuracy
from tests.service.domain.archives.test_moving import history, stored
from tests.service.domain.results.test_any_order import Programme, responses
from tests.support.archives import another_server, download, restore
from tests.support.databases import on_sqlite


class MovingProgramme(Programme):
    """After a move, the model goes on judging all that the restored bank does."""

    def __init__(self, api, other, seen):
        super().__init__(api, lambda _: self.api.run_jobs(), seen)
        self.other = other

    @rule()
    def move(self):
        bank_id, sent = self.bank.rpartition("/")[2], {"responses": responses("AAAAB----A")}
        restore(self.other, download(self.api, self.bank), self.bank)
        before, after = (
            (stored(api, bank_id), history(api, self.bank), api.post(f"{self.bank}/score", sent))
            for api in (self.api, self.other)
        )
        assert after == before
        self.api.delete(f"{self.bank}?confirm={bank_id}")
        self.api, self.other = self.other, self.api
        self.seen.update(["moved", *(name for name, rows in after[0].items() if rows)])

    def teardown(self):
        if self.model.active:
            self.move()
            super().teardown()


@pytest.mark.slow
@on_sqlite
def test_results_follow_the_rule_as_the_bank_moves(api, app, postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(accuracy, "rate", lambda *_: None)
    seen = Counter()
    with postgres.fresh() as url, another_server(app, url, tmp_path) as other:
        run_state_machine_as_test(
            lambda: MovingProgramme(api, other, seen),
            settings=settings(
                max_examples=5,
                stateful_step_count=20,
                derandomize=True,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            ),
        )
    assert seen.keys() >= {"revisions.jsonl", "holds.jsonl", "starts.jsonl", "uploads.jsonl"}
