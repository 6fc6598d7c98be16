"""The programme over the years: its forms' cuts, its pass rates and its cohorts' means."""

from collections.abc import Mapping, Sequence
from math import ceil
from typing import cast, get_args

import numpy as np
from fastapi import Response

from ogive.service.console.plots import Plot
from ogive.service.console.routing import BANK, READER, Pages
from ogive.service.console.visits import Visit
from ogive.service.domain.analyses.cohorts import Period, Results
from ogive.service.domain.programme import FormUse, get_programme_page

pages = Pages(BANK)

FORMS_PER_PAGE = 12
MOST_LABELS, LONGEST_LABEL = 4, 10  # what fits under a plot on a phone

# By its name, each series has an estimate and its standard error at some places on the axis.
Series = Mapping[str, Mapping[int, tuple[float, float]]]


@pages("page", "/programme", READER)
def programme(visit: Visit) -> Response:
    """Show each form's cut with its link's error, and how each form's and period's cohort did."""
    asked, periods = visit.asked("period"), get_args(Period)
    period = cast(Period, asked if asked in periods else "year")
    paging = visit.paging(FORMS_PER_PAGE)
    listing, cohorts = get_programme_page(visit.services, visit.bank.id, period, paging)
    forms, dated = listing.items[::-1], [each for each in reversed(cohorts) if each.period]
    names = [each.form_id or f"v{each.version}" for each in forms]
    by_form = {"Raw cut, in % of the points": _raw_cuts(forms), **_results(forms)}
    return visit.page(
        "programme.html",
        listing=listing,
        cohorts=cohorts,
        period=period,
        periods=periods,
        plots_by_form=_plots(names, by_form),
        plots_by_period=_plots([each.period or "" for each in dated], _results(dated)),
    )


def _raw_cuts(forms: Sequence[FormUse]) -> Series:
    found: dict[str, dict[int, tuple[float, float]]] = {}
    for at, form in enumerate(forms):
        for cut in form.cuts:
            if cut.raw_score is not None and cut.max_score:
                share = 100 / cut.max_score
                found.setdefault(cut.label, {})[at] = (
                    share * cut.raw_score,
                    share * (cut.link_se or 0),
                )
    return found


def _results(groups: Sequence[Results]) -> dict[str, Series]:
    """Gather the pass rates, and the means that are on the latest one's scale."""
    rates: dict[str, dict[int, tuple[float, float]]] = {}
    for at, group in enumerate(groups):
        for label, rate in group.pass_rates.items():
            rates.setdefault(label, {})[at] = 100 * rate, 100 * group.pass_rate_se[label]
    scale = next((each.scale_of for each in reversed(groups) if each.mean is not None), None)
    means = {
        at: (each.mean, each.mean_se or 0)
        for at, each in enumerate(groups)
        if each.mean is not None and each.scale_of == scale
    }
    return {"Pass rate, in %": rates, "Mean score": {"": means}}


def _plots(names: Sequence[str], figures: Mapping[str, Series]) -> dict[str, Plot]:
    """Plot each figure that has at least two estimates to compare."""
    return {
        title: _plot(names, series)
        for title, series in figures.items()
        if any(len(own) > 1 for own in series.values())
    }


def _plot(names: Sequence[str], series: Series) -> Plot:
    """Plot estimates in turn, each with a bar of one standard error to either side."""
    values, errors = np.array([pair for own in series.values() for pair in own.values()]).T
    low, high = (values - errors).min(), (values + errors).max()
    room = (high - low) / 4 or 1
    plot = Plot((-0.5, len(names) - 0.5), (low - room, high + room), 150)
    for at in range(len(names) - 1, -1, -ceil(len(names) / MOST_LABELS)):
        is_short = len(name := names[at]) <= LONGEST_LABEL
        plot.x_names[at] = name if is_short else f"{name[:3]}…{name[4 - LONGEST_LABEL :]}"
    for number, (label, own) in enumerate(series.items(), 1):
        places, (values, errors) = list(own), np.array(list(own.values())).T
        ends = np.column_stack([values - errors, values + errors, np.full(len(own), np.nan)])
        plot.line(places, values, number)
        plot.line(np.repeat(places, 3), ends.ravel(), number, "key")
        plot.dots(places, values, number)
        plot.key |= {number: label} if len(series) > 1 else {}
    return plot
