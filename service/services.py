"""What one process shares among all the work that it does."""

from threadpoolctl import threadpool_limits

from ogive.service.database import Database
from ogive.service.scores.scorer import Scorers
from ogive.service.settings import Settings
from ogive.service.webhooks.outbox import Outbox


class Services:
    def __init__(self, settings: Settings) -> None:
        # BLAS threads spin while they wait, which on a busy machine slows a fit many times over.
        threadpool_limits(1, user_api="blas")
        self.settings = settings
        self.database = Database(settings.database)
        self.outbox = Outbox(settings)
        self.scorers = Scorers()
