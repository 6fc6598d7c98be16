"""The fields of a correction: lists for many items, or a choice for one."""

from typing import Any

from ogive.service.console.fields import Field, Section
from ogive.service.console.forms import Form
from ogive.service.domain.versions.schemas import NewVersion, Version
from ogive.service.kit.errors import Invalid, NotFound

_KEYS = Field("answer_keys", "New keys", "lists", "A line for each item, as in q07 = B, D.")
OF_MANY = Section(
    "Items",
    (
        Field("exclude_items", "Exclude", "list", "They count for nothing. Separate by commas."),
        Field("credit_items", "Credit", "list", "They count as right for all who had them."),
        _KEYS,
        Field("restore_items", "Restore", "list", "This undoes an exclusion or a credit."),
        Field("promote_items", "Promote", "list", "Pretest items that count from now on."),
    ),
)
_TREATMENTS = {
    "": "Leave it, or only change its key",
    "exclude_items": "Exclude it, so that it counts for nothing",
    "credit_items": "Credit it to all who had it",
    "restore_items": "Restore it, so that it counts as marked",
    "promote_items": "Promote it, so that it counts from now on",
}


def of_one(version: Version, item_id: str) -> Section:
    """Offer what can be done to one item, as the version has it."""
    item = next((each for each in version.items if each.id == item_id), None)
    if item is None:
        raise NotFound(f"Version {version.version} has no item {item_id!r}.")
    offered = ["promote_items"] if item.status == "pretest" else ["exclude_items", "credit_items"]
    if item_id in version.excluded_items:
        offered = ["restore_items", "credit_items"]
    elif item_id in version.credited_items:
        offered = ["restore_items", "exclude_items"]
    choices = {name: _TREATMENTS[name] for name in ("", *offered)}
    now = f"Now {', '.join(item.answer_keys or ['none'])}. Separate several by commas."
    return Section(
        "",
        (
            Field("treatment", "What to do", "select", choices=choices, is_own=True),
            Field("keys", "New key", "list", now, is_own=True),
        ),
    )


def read(form: Form, item_id: str) -> dict[str, Any]:
    """Read the corrections, of this one item if there is one, and refuse a form that has none."""
    if item_id:
        treatment, keys = form.text("treatment"), form.value("keys")
        found: dict[str, Any] = {"answer_keys": {item_id: keys}} if keys else {}
        found |= {treatment: [item_id]} if treatment and treatment in _TREATMENTS else {}
    else:
        found = {each.name: value for each in OF_MANY.fields if (value := form.value(each.name))}
    if not found:
        raise Invalid("This would correct nothing. Say what is to change.")
    return found


def as_query(correction: NewVersion, item_ids: list[str]) -> dict[str, str]:
    """Give the query that fills in the form with a correction's changes to these items."""
    query = {}
    for field in OF_MANY.fields[:3]:
        own = getattr(correction, field.name)
        named = [item_id for item_id in own if item_id in item_ids]
        value = {item_id: own[item_id] for item_id in named} if field is _KEYS else named
        if named:
            (query[field.name],) = field.written(value)
    return query
