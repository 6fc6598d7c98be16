"""How two versions differ in all that decides a score, but for their curves."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from ogive.service.domain.versions.reporting import Reporting
from ogive.service.domain.versions.schemas import Version


class Change(BaseModel):
    item_id: str | None = Field(description="Null for a setting of the whole version.")
    field: str
    before: Any
    after: Any


def changes(before: Version, after: Version) -> Iterator[Change]:
    """Yield each setting and item field that differs. An added or lost item is one of status."""
    earlier, later = _settings(before), _settings(after)
    for item_id in earlier | later:
        old, new = earlier.get(item_id, {}), later.get(item_id, {})
        for field in [name for name in old if name in new] or ["status"]:
            if old.get(field) != new.get(field):
                yield Change(
                    item_id=item_id, field=field, before=old.get(field), after=new.get(field)
                )


def _settings(version: Version) -> dict[str | None, dict[str, Any]]:
    """Collect a version's own settings under None, and each item's fields under its id."""
    reporting = version.reporting or Reporting()
    own = version.model_dump(include={"model", "population"})
    own |= reporting.model_dump(include={"scale", "min_items", "method"})
    own["cuts"] = [
        cut.model_dump(include={"label", "scale_score", "theta"}) for cut in reporting.cuts
    ]
    own["minimums"] = [
        {"label": cut.label, **each.model_dump(include={"domain", "theta"})}
        for cut in reporting.cuts
        for each in sorted(cut.minimums, key=lambda each: each.domain)
    ]
    settings: dict[str | None, dict[str, Any]] = {None: own}
    for item in version.items:
        settings[item.id] = item.model_dump(exclude={"id"})
    for status, item_ids in (
        ("excluded", version.excluded_items),
        ("credited", version.credited_items),
    ):
        for item_id in item_ids:
            settings.setdefault(item_id, {})["status"] = status
    return settings
