"""Who answered what in a calibration, which is all that its sampling error depends on."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.fit import Fit
from ogive.engine.responses import Responses


@dataclass(frozen=True)
class CohortCounts:
    """A group of a calibration's examinees, with its mean and SD on the scale."""

    records: int
    mean: float
    sd: float
    responses: Mapping[str, int]  # to each item that it answered


@dataclass(frozen=True)
class Design:
    """A calibration's cohorts. Each item that they answered got a new curve, or was an anchor."""

    cohorts: Sequence[CohortCounts]
    anchors: Collection[str] = ()


def cohorts_of(fit: Fit, responses: Responses) -> list[CohortCounts]:
    """The groups of a fit to these responses."""
    counts, ids = responses_by_group(fit, responses), [item.id for item in fit.parameters.items]
    return [
        CohortCounts(
            group.records,
            group.mean,
            group.sd,
            {item_id: int(n) for item_id, n in zip(ids, own.tolist(), strict=True) if n},
        )
        for group, own in zip(fit.groups, counts, strict=True)
    ]


def responses_by_group(fit: Fit, responses: Responses) -> Floats:
    """How many of each of the fit's groups reached each of its items, (G, I)."""
    counts, start = np.zeros((len(fit.groups), len(responses.items))), 0
    for part in responses.chunks():
        reached = part.reached()
        group = fit.mixture.membership[start : start + len(part)].repeat(reached.lengths)
        cells = np.bincount(group * counts.shape[1] + reached.item, minlength=counts.size)
        counts += cells.reshape(counts.shape)
        start += len(part)
    places = {item.id: place for place, item in enumerate(responses.items)}
    return counts[:, [places[item.id] for item in fit.parameters.items]]
