"""An item's options as a plot by ability, with the table that is also its key to the colours."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ogive.service.console.plots import Plot
from ogive.service.domain.calibrations.findings import Option
from ogive.service.domain.calibrations.warnings import FitWarning

COLOURS = 6  # besides black, which is for omissions


class Panel(NamedTuple):
    plot: Plot
    rows: list[tuple[Option, int | None]]  # with its series, unless it is too rare to be drawn
    better_key: str | None


def by_item(
    options: Mapping[str, Sequence[Option]], warnings: Iterable[FitWarning]
) -> dict[str, Panel]:
    """Make a panel for each item, with any better key that a warning names."""
    rivals = {warning.item_id: warning.better_key for warning in warnings if warning.better_key}
    return {item_id: panel(own, rivals.get(item_id)) for item_id, own in options.items()}


def panel(options: Sequence[Option], better_key: str | None, height: int = 130) -> Panel:
    """Plot the share that chose each option by ability. Keys, then the commonest, get colours."""
    groups = np.arange(len(options[0].by_ability))
    names = {0.0: "lowest", groups[-1] / 2: "middle", float(groups[-1]): "highest"}
    plot = Plot((-0.3, groups[-1] + 0.3), (0, 1), height, x_names=names)
    named = [each for each in options if each.option is not None]
    commonest = sorted(named, key=lambda each: (not each.key, -each.n))[:COLOURS]
    drawn = [each.option for each in named if each in commonest]
    series = {None: 0} | {option: place for place, option in enumerate(drawn, 1)}
    for each in options:
        if each.option in series:
            shares = np.array(each.by_ability, float)
            known = ~np.isnan(shares)  # ties can leave a group empty
            kind = "key" if each.key else "line"
            plot.line(groups[known], shares[known], series[each.option], kind)
    return Panel(plot, [(each, series.get(each.option)) for each in options], better_key)
