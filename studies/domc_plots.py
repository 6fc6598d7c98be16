"""The DOMC study's figures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ogive.engine import Fit, Parameters
from studies.domc_data import Sitting
from studies.reporting import COLOURS, panels

_THETA = np.linspace(-3, 3, 121)


def curves_by_count(sittings: Mapping[str, Sitting], fits: Mapping[str, Fit]) -> Figure:
    """The first item with each number of keys that is on both forms."""
    figure, axes = panels(len(sittings), 3, sharex=True, sharey=True)
    for row, (source, sitting) in zip(axes, sittings.items(), strict=True):
        index, truth = sitting.design.index, sitting.chances(_THETA)
        for keys, each in enumerate(row, 1):
            item = _common_item(sitting, keys)
            _draw_item(each, fits[source].parameters, item)
            for curve in np.flatnonzero(index.item == item):
                colour = COLOURS[index.scheduled[curve] - 1]
                each.plot(_THETA, truth[curve], ":", color=colour, linewidth=1)
            each.set_title(f"{source} data, {keys} key{'s' * (keys > 1)}", fontsize="medium")
        row[0].set_ylabel("P(correct)")
    figure.supxlabel("θ. Solid: Model 4 by MCMC. Dotted: the truth", fontsize="medium")
    return figure


def one_item(sitting: Sitting, fit: Fit) -> Figure:
    figure, ((axes,),) = panels(1, 1)
    figure.set_size_inches(6.4, 3.4)
    _draw_item(axes, fit.parameters, _common_item(sitting, 1))
    axes.set(xlabel="Ability, θ", ylabel="P(correct)")
    axes.get_legend().set_title("Scheduled options", prop={"size": "small"})
    axes.set_title("One DOMC item's fitted curves (simulated data)", fontsize="medium")
    return figure


def shrinkage(fits: Mapping[str, Mapping[str, Fit]]) -> Figure:
    figure, axes = panels(len(fits), 2, sharex=True)
    for (left, right), (source, by_model) in zip(axes, fits.items(), strict=True):
        theta = {name: fit.mcmc.theta for name, fit in by_model.items() if fit.mcmc}
        for name in ("Model 2", "Model 4"):
            left.hist(theta[name], np.arange(-3.5, 3.6, 0.25), histtype="step", label=name)
        left.legend(frameon=False, fontsize="small", loc="upper left")
        left.set_ylabel("Examinees")
        left.set_title(f"{source} data", fontsize="medium")
        right.plot(theta["Model 2"], theta["Model 4"] - theta["Model 2"], ".", markersize=2)
        right.axhline(0, color="grey", linewidth=0.5)
        right.set_ylabel("Model 4 − Model 2")
    axes[-1, 0].set_xlabel("Posterior mean of θ")
    axes[-1, 1].set_xlabel("θ under Model 2")
    return figure


def luck(sds: Mapping[str, Mapping[str, float]]) -> Figure:
    figure, (axes,) = panels(1, len(sds), sharex=True, sharey=True)
    for each, (source, by_score) in zip(axes, sds.items(), strict=True):
        each.barh(list(by_score), list(by_score.values()))
        each.set_title(f"{source} data", fontsize="medium")
    axes[0].invert_yaxis()
    figure.supxlabel("SD of key-location luck, in SDs of the score", fontsize="medium")
    return figure


def _common_item(sitting: Sitting, keys: int) -> int:
    """Or the first of all, if no item with so many keys is on both forms."""
    items = sitting.design.items
    own = [n for n, item in enumerate(items) if item.domc and item.domc.keys == keys]
    return max(own, key=lambda n: sum(items[n].id in form for form in sitting.forms))


def _draw_item(axes: Any, parameters: Parameters, item: int) -> None:
    index, chances = parameters.index, parameters.expected_scores(_THETA)
    for curve in np.flatnonzero(index.item == item):
        count = index.scheduled[curve]
        axes.plot(_THETA, chances[curve], color=COLOURS[count - 1], label=f"k = {count}")
    axes.set_ylim(0, 1)
    axes.legend(frameon=False, fontsize="small", loc="upper left")
