"""flexMIRT's -prm.txt, which has no header, as a table in our own terms.

A line is 1 for an item or 0 for a group, then the label, the group and the number of factors. An
item goes on with its model, its number of categories, and parameters for the logit aθ + c.
"""

import re

import numpy as np
from scipy.special import expit

from ogive.service.kit.errors import Cure, Refusal
from ogive.service.kit.files import cells, refusals
from ogive.service.kit.files.assembly import assemble, encoded
from ogive.service.kit.files.options import among
from ogive.service.kit.files.table import Table
from ogive.service.kit.files.writing import LIST_SEPARATOR

_FIRST_LINE = re.compile(rb"\s*1\t[^\t\r\n]+\t\d+\t\d+\t\d\t\d+\t-?\d")
_THREE_PL, _GRADED, _NOMINAL = 1, 2, 3
_HEADER = ("item_id", "model", "a", "b", "c", "steps", "population_mean", "population_sd")


def is_parameter_file(text: bytes) -> bool:
    """Tell whether a text starts as flexMIRT's -prm.txt does."""
    return bool(_FIRST_LINE.match(text))


def read(text: bytes, skip_rows: list[str], is_rasch: bool) -> Table:
    """Turn the file into a table with ogive's own columns."""
    refusals.check_shape(text.count(b"\n"), len(_HEADER), refusals.cell_limit(0))
    lines = text.decode().splitlines()
    is_skipped = among(skip_rows, range(1, len(lines) + 1))
    rows: dict[int, dict[str, object]] = {}
    population: dict[str, object] = {}
    for number, line in enumerate(lines, 1):
        try:
            if is_skipped[number - 1]:
                rows[number] = {"item_id": "skipped"}  # so that the reply lists it
            elif line.strip():
                kind, label, *texts = line.strip().split("\t")
                _group, factors, *rest = map(cells.required_number, texts)
                if factors != 1:
                    raise Refusal("It has several factors, but every model here has only one.")
                if kind != "0":
                    rows[number] = {"item_id": label, **_item(rest, is_rasch)}
                elif population:
                    raise Refusal("It is a second group, but a version has only one population.")
                else:
                    population = _population(rest)
        except (ValueError, IndexError, ArithmeticError) as error:
            why = error if isinstance(error, Refusal) else "It is cut short, or has a slope of 0."
            message = f"This line of the flexMIRT file cannot be read. {why}"
            cure = Cure("skip_rows", str(number), "if the line is not needed")
            raise refusals.unreadable("invalid_curve", message, cure, row=number) from None
    columns = (
        encoded([cells.text_of((row | population).get(name)) for row in rows.values()])
        for name in _HEADER
    )
    return assemble(_HEADER, columns, np.array(list(rows), np.int32), 1)


def _population(values: list[float]) -> dict[str, object]:
    """Read a group's mean and SD. For an empirical histogram, the caller must give them."""
    is_histogram, mean, variance, *_ = values
    if is_histogram:
        return {"population_mean": None}
    return {"population_mean": mean, "population_sd": abs(variance) ** 0.5}


def _item(values: list[float], is_rasch: bool) -> dict[str, object]:
    model, categories, *rest = values
    if model == _THREE_PL:
        logit_of_guessing, intercept, a = rest
        return {"model": "3pl", "a": a, "b": -intercept / a, "c": float(expit(logit_of_guessing))}
    if model == _GRADED and len(rest) == categories > 1:
        *intercepts, a = rest
        name, steps = "graded", [-intercept / a for intercept in intercepts]
    elif model == _NOMINAL and len(rest) == 2 * categories + 1 > 3:
        name, (a, steps) = "pcm" if is_rasch else "gpcm", _gpcm(rest, int(categories) - 1)
    else:
        raise Refusal("Only 3PL, graded and generalised partial credit items can be imported.")
    if len(steps) == 1:
        return {"model": "rasch" if is_rasch else "2pl", "a": a, "b": steps[0]}
    return {"model": name, "a": a, "steps": LIST_SEPARATOR.join(map(str, steps))}


def _gpcm(values: list[float], count: int) -> tuple[float, list[float]]:
    """Convert a nominal item to the GPCM's slope and steps, if its scoring function is linear.

    Its intercepts are given as that trend and a series of sines (Thissen, Cai and Bock, 2010).
    """
    contrast, *scoring = values[: count + 1]
    a, other_contrast, trend, *waves = values[count + 1 :]
    if contrast or other_contrast or scoring != [1] + [0] * (count - 1):
        raise Refusal("A nominal item can be imported only if it is GPC, with trend contrasts.")
    category = np.arange(count + 1)
    sines = np.sin(np.pi * np.outer(category, np.arange(1, count)) / count)
    return a, [-rise / a for rise in np.diff(trend * category + sines @ waves).tolist()]
