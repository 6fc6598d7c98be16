"""What the search for a leak adds to a link's time, on simulated cohorts."""

from functools import partial

from benchmarks.timing import best_of, duration, row, table
from ogive.engine.analysis.linking.link import calibrate_linked
from studies.leaks import MODELS, TwoYears, plain_link

SIZES = (300, 1000, 20_000)


def run(options):
    header = "Model", "Records", "No search", "No leak", "Ratio", "30% know 14 anchors"
    table("A link of 60 items by 20 anchors, with standard errors", *header)
    for model in MODELS:
        for size in SIZES:
            years = TwoYears(model, size, options.seed)
            honest, asked = years.second.responses, years.options | {"standard_errors": True}
            plain, searched, repaired = (
                best_of(partial(link, responses, years.base, **asked), 0.5)[0]
                for link, responses in (
                    (plain_link, honest),
                    (calibrate_linked, honest),
                    (calibrate_linked, years.responses(0.3, 14)),
                )
            )
            times = duration(plain), duration(searched), f"{searched / plain:.2f}"
            row(model, f"{size:,}", *times, duration(repaired))
