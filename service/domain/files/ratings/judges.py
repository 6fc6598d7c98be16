"""Which rows or columns are the judges of one round, and which only stand beside them."""

import re
from collections import Counter
from itertools import compress

import numpy as np

from ogive.service.domain.files.ratings.layouts import Line, has_numbers, is_aside
from ogive.service.domain.files.ratings.schemas import RatingFileOptions
from ogive.service.domain.files.ratings.units import number
from ogive.service.domain.versions.reporting import MAX_JUDGES
from ogive.service.kit.errors import Cure, Invalid, TooLarge
from ogive.service.kit.files import names
from ogive.service.kit.files.table import Table
from ogive.service.kit.schema import Label, fits

# As in "Ann R2" or "Round 2: Ann". "R2" alone is a rater.
_ROUND = re.compile(r"(?<![a-z\d])(?:round|r)[ _]?(\d)(?![a-z\d])", re.IGNORECASE)
_INITIALS = {"sd", "se"}  # with no other statistic beside them, they may be a judge's
_EXTREMES = {"min", "max"}  # either alone may be a judge's name
_ROUNDING = 0.01  # of a mean, as a share of the largest rating


def among(table: Table, lines: list[Line], options: RatingFileOptions) -> list[Line]:
    """Return the judges' lines, and report the rest as left out. Ask about any in doubt."""
    named = {names.loose(name) for name in table.listed(options.judges)}
    rated = [line for line in lines if has_numbers(cell.text for cell in line.cells.values())]
    for line in rated:
        if (found := _ROUND.search(line.name)) and found[0] != line.name:
            line.round, line.name = found[1], line.name.replace(found[0], "").strip(" _-:.,()")
    aside = {names.loose(line.name) for line in rated if is_aside(line.name)}
    aside -= named | (_INITIALS if aside - _EXTREMES <= _INITIALS else set())
    aside -= set() if aside >= _EXTREMES else _EXTREMES
    judges = [line for line in rated if names.loose(line.name) not in aside]
    judges = _of_round(judges, options.round)
    if len(judges) > MAX_JUDGES:
        raise TooLarge(f"The file has {len(judges):,} judges, and the limit is {MAX_JUDGES}.")
    summaries = _summaries(judges)
    judges = [line for line in judges if line.name or line not in summaries]
    if not judges:
        message = "No judge has a number for any of the bank's items."
        raise table.refuse("missing", message, table.columns[0])
    seen = set()
    for line in judges:
        if not fits(Label, line.name):
            message = "These ratings need a judge's name, of at most 200 characters on one line."
            table.faults.add("missing", message, line.place, line.leaving_out)
        elif names.loose(line.name) in seen:
            message = f"{line.name!r} is here twice. Keep one round, or tell the two apart."
            table.faults.add("duplicate_judge", message, line.place, line.leaving_out)
        elif names.loose(line.name) not in named and (doubt := _doubt(line, judges, summaries)):
            keeping = Cure("judges", line.name, "if that is a judge")
            table.faults.add("ambiguous_judge", doubt, line.place, line.leaving_out, keeping)
        seen.add(names.loose(line.name))
    table.mark_read(line.column for line in judges if line.column)
    left_out = [row for line in lines if line not in judges for row in line.rows]
    table.skip(np.isin(np.arange(len(table)), left_out), "It is no judge's, or of another round.")
    return judges


def _of_round(judges: list[Line], wanted: str | None) -> list[Line]:
    rounds = list(dict.fromkeys(line.round for line in judges))
    if wanted in rounds or (wanted is None and len(rounds) < 2):
        return [line for line in judges if wanted in (None, line.round)]
    message = f"The file has no round {wanted!r}." if wanted else "The file has several rounds."
    cures = (Cure("round", each, "to set the cut by it") for each in rounds[::-1][:9] if each)
    raise Invalid.at("query.round", "ambiguous_round", message, *cures)


def _doubt(line: Line, judges: list[Line], summaries: set[Line]) -> str | None:
    """Say why a line may be a statistic under a name that is not a usual one."""
    stems = Counter(names.stem(each.name) for each in judges)
    if stems[names.stem(line.name)] > 1:
        return None
    if names.loose(line.name) in (*_EXTREMES, *_INITIALS, "n", "p"):
        return f"{line.name!r} could be a judge or a statistic."
    if stems.most_common(1)[0][1] > max(len(judges) / 2, 2):
        return f"{line.name!r} is not named as the judges are."
    return f"{line.name!r} holds the mean, sum or SD of others." if line in summaries else None


def _summaries(judges: list[Line]) -> set[Line]:
    """Find the lines that hold a statistic of the first several, unless those agree throughout."""
    items = list({item_id for line in judges for item_id in line.cells})
    texts = [[line.cells.get(item_id, [""])[0] for item_id in items] for line in judges]
    ratings, found = np.array([list(map(number, own)) for own in texts], float), set[Line]()
    ratings[abs(ratings) > 1e9] = np.nan
    for count in (n for n in range(2, len(judges)) if (np.ptp(ratings[:n], axis=0) > 0).any()):
        first, near = ratings[:count], _ROUNDING * np.nanmax(ratings[:count])
        for statistic in (first.mean(0), first.sum(0), first.std(0), first.std(0, ddof=1)):
            gaps = abs(ratings[count:] - statistic)
            found.update(compress(judges[count:], (gaps <= near).any(1) & ~(gaps > near).any(1)))
    return found
