"""A bank's drawn forms under one version."""

from ogive.engine.adaptive.drawn import DrawnForm
from ogive.service.domain.banks.catalogue import Catalogue
from ogive.service.domain.delivery import adaptive
from ogive.service.domain.forms import pools
from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.schemas import Version
from ogive.service.kit.errors import Conflict, NotFound


def form_under(version: Version, bank_items: Catalogue, form_id: str) -> DrawnForm:
    """Make a form ready to draw from the bank's items as they are now, or say why it cannot be."""
    if (stated := bank_items.forms.get(form_id)) is None:
        raise NotFound(f"The bank has no form {form_id!r}.")
    if stated.drawn is None:
        cure = "Ask for its next-item" if stated.adaptive else "Every sitting has all its items"
        raise Conflict(f"The form {form_id!r} is not a drawn form. {cure}.")
    if reasons := adaptive.obstacles(version, bank_items, form_id):
        raise adaptive.cannot_give(version, form_id, reasons)
    pool = adaptive.pool_of(version, bank_items, form_id)
    return DrawnForm(
        version.parameters().only(pool.offered),
        stated.drawn,
        pools.content(bank_items),
        (version.reporting or Reporting()).for_engine().thresholds,
        [bank_items.engine_items[bank_items.slots[item_id]] for item_id in pool.pretest],
    )
