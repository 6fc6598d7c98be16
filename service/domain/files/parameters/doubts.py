"""Tables that can mean two things, by how their program was run. The sender must say which."""

import numpy as np

from ogive.service.domain.files.parameters.columns import CurveColumns
from ogive.service.kit.errors import Cure
from ogive.service.kit.files import names

# A difficulty's standard error in logits, over its least, which is 1 / sqrt(n p q). It is higher
# the more that abilities spread. USCALE multiplies it.
_ERROR_IN_LOGITS = (0.95, 1.6)


def ask_how_fitted(found: CurveColumns) -> None:
    """Refuse a table whose numbers depend on something that neither it nor the query states."""
    table, columns = found.table, found.columns
    b = columns.get("b")
    if "xsi" in columns and "a" not in columns:
        column, cure = columns["xsi"], Cure("fitted_as", "tam.mml", "if it was that function")
        message = (
            "TAM's xsi are difficulties after tam.mml, but not after tam.mml.2pl, and the file "
            "does not say which made it. After tam.mml.2pl, send fit$item instead."
        )
    elif found.stem == "taucat" and (abs(found.numbers(columns.get("a")) - 1) > 0).any():
        column, cure = found.steps[0], Cure("fitted_as", "GPCM", "if irtmodel was GPCM")
        message = (
            "By default, tam.mml.2pl gives each category its own slope, which this table hides "
            'and no model here has. Only a fit with irtmodel = "GPCM" can be imported.'
        )
    elif b and names.squeezed(b.name) == "measure" and not _are_logits(found):
        column, cure = b, Cure("fitted_as", "logits", "if they are logits all the same")
        message = (
            "The standard errors do not show these measures to be logits. If Winsteps rescaled "
            "them, write the file again with USCALE=1."
        )
    else:
        return
    if found.options.fitted_as != cure.value:
        raise table.refuse("fit_unstated", message, column, cure)


def ask_if_constant(found: CurveColumns) -> None:
    """Refuse difficulties that are all the same, if an unread column of numbers varies."""
    table, b = found.table, found.columns.get("b")
    others = [c for c in table.free if c.name and np.count_nonzero(~np.isnan(c.numbers)) > 1]
    if b and others and len(b.texts) == 1 and not found.options.b_column:
        cures = (Cure("b_column", c.label, "if that one holds them") for c in (*others[:3], b))
        message = "Every item has the same value here, so it may not hold the difficulties."
        raise table.refuse("ambiguous_column", message, b, *cures)


def _are_logits(found: CurveColumns) -> bool:
    given = found.columns.get("b_se"), found.table.find(["count"]), found.table.find(["score"])
    error, count, right = map(found.numbers, given)
    known = (error > 0) & (right > 0) & (right < count)
    ratios = error[known] * np.sqrt(right[known] * (1 - right[known] / count[known]))
    return bool(known.any() and _ERROR_IN_LOGITS[0] < np.median(ratios) < _ERROR_IN_LOGITS[1])
