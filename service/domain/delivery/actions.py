"""What a platform asks for while it gives a sitting. Nothing here stores a record."""

from ogive.service.domain.delivery import schedules
from ogive.service.domain.delivery.schedules import ScheduleRequest, Schedules
from ogive.service.domain.scoring.actions import get_scorer
from ogive.service.domain.services import Services


def draw_schedules(services: Services, bank_id: str, request: ScheduleRequest) -> Schedules:
    """Draw balanced key positions for a form's DOMC items."""
    return schedules.draw(get_scorer(services, bank_id, request.version), request)
