"""What one process shares among all the work that it does."""

from ogive.service.database import Database
from ogive.service.scores.scorer import Scorers
from ogive.service.settings import Settings
from ogive.service.webhooks.outbox import Outbox


class Services:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database)
        self.outbox = Outbox(settings)
        self.scorers = Scorers()
