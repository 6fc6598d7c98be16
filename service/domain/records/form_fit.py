"""Whether a batch has the items of its records' forms, and its form if it names none."""

from collections.abc import Mapping, Sequence

import numpy as np

from ogive.engine.errors import listed
from ogive.service.domain.banks.catalogue import ABSENT, COUNTED, Catalogue
from ogive.service.domain.records.rows import StoredRecord
from ogive.service.domain.records.sheets import AnswerSheets
from ogive.service.domain.records.submission import NamedForms, Submission
from ogive.service.kit.errors import Cure, Faults


def recognised(sent: Submission, catalogue: Catalogue) -> list[str | None]:
    """Give each record the one fixed form that has exactly the file's items, if it has them all.

    Without a form, it would get no result under a raw cut.
    """
    slot = catalogue.slots_of(sent.item.values)[sent.item.codes]
    taken, fitting = np.isin(np.arange(len(catalogue.items)), slot), {}
    for form_id in catalogue.forms.keys() - catalogue.pooled_forms:
        roles = catalogue.roles(form_id)
        if taken[roles == COUNTED].all() and not taken[roles == ABSENT].any():
            fitting[form_id] = roles == COUNTED
    if len(fitting) != 1 or "is_seed" in sent.extras:
        return [None] * sent.count
    ((form_id, counts),) = fitting.items()
    lengths = np.bincount(sent.record[counts[slot]], minlength=sent.count)
    return [form_id if is_whole else None for is_whole in lengths == counts.sum()]


def keep_stored(
    sheets: AnswerSheets, ids: Sequence[str], stored: Mapping[str, StoredRecord]
) -> None:
    """Leave stored records their own forms, so that a file sent again is still unchanged."""
    pairs = zip(ids, sheets.form_ids or (), strict=True)
    sheets.form_ids = [stored[each].form_id if each in stored else own for each, own in pairs]


def ask_if_short(sent: Submission, forms: NamedForms, catalogue: Catalogue, faults: Faults) -> None:
    """Add a fault for each fixed form that counts an item which none of its records has."""
    roles, row = catalogue.role_table(forms.ids)
    taken = np.zeros(roles.shape, bool)
    taken[row[sent.record], catalogue.slots_of(sent.item.values)[sent.item.codes]] = True
    for at, first in zip(*np.unique(row, return_index=True), strict=True):
        lacking = [
            catalogue.items[s].id for s in np.flatnonzero((roles[at] == COUNTED) & ~taken[at])
        ]
        if lacking and taken[at].any() and forms.ids[first] not in catalogue.pooled_forms:
            message = (
                f"The form {forms.ids[first]!r} counts {(roles[at] == COUNTED).sum()} items, but "
                f"the file lacks {len(lacking)} of them, such as {listed(lacking[:3])}. Its "
                "records would be incomplete, and get no result. Check the form and the file."
            )
            cure = Cure("incomplete", "true", "to store them as they are")
            faults.add("incomplete_form", message, forms.place(first), cure)
