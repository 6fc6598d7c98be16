"""Noticing that another worker has died, which DBOS leaves to us."""

from ogive.service.domain.jobs.tables import heartbeats
from ogive.service.kit.database import Database, now

BEAT_SECONDS = 1
SILENT_BEATS = 10


class Heartbeat:
    """Counts our own beats while another's count stands still, so clocks need not agree.

    When the database is away or locked we cannot beat either, and accuse nobody.
    """

    def __init__(self, database: Database, worker_id: str) -> None:
        self._database = database
        self._worker_id = worker_id
        self._silences: dict[tuple[str, int], int] = {}

    def beat(self, *, working: bool = True) -> list[str]:
        """Record that this worker is alive, and list the workers that have gone silent."""
        with self._database.write() as connection:
            ours = heartbeats.update().where(heartbeats.c.worker_id == self._worker_id)
            state = {"worker_id": self._worker_id, "working_at": now() if working else None}
            if not connection.execute(ours.values(beats=heartbeats.c.beats + 1, **state)).rowcount:
                connection.execute(heartbeats.insert(), state | {"beats": 0})
            counts = [(row.worker_id, row.beats) for row in connection.execute(heartbeats.select())]
        self._silences = {count: self._silences.get(count, -1) + 1 for count in counts}
        return [worker for (worker, _), beats in self._silences.items() if beats >= SILENT_BEATS]

    def forget(self, worker_ids: list[str]) -> None:
        """Delete the heartbeats of workers that have stopped or been taken over."""
        with self._database.write() as connection:
            connection.execute(heartbeats.delete().where(heartbeats.c.worker_id.in_(worker_ids)))
