"""What the studies share: their options, Markdown tables and small figures."""

from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable, Sequence
from itertools import chain
from math import isnan
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

FIGURES = Path(__file__).resolve().parents[1] / "docs" / "figures"

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")


def arguments(
    description: str | None, replications: int = 100, plots: bool = True
) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    parser.add_argument("--replications", type=_at_least_two, default=replications)
    parser.add_argument("--seed", type=int, default=0)
    if plots:
        parser.add_argument("--figures", type=Path, default=FIGURES, help="where plots are saved")
    return parser


def _at_least_two(text: str) -> int:
    if int(text) < 2:
        raise ArgumentTypeError("a spread needs at least 2")
    return int(text)


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], decimals: int = 2
) -> None:
    """Floats are rounded, and what is undefined is a dash."""
    print(f"\n{title}\n")
    for row in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(_cell(value, decimals) for value in row) + " |", flush=True)


def _cell(value: object, decimals: int) -> str:
    if value is None or (isinstance(value, float) and isnan(value)):
        return "–"
    return f"{value:z.{decimals}f}" if isinstance(value, float) else str(value)


def panels(rows: int, columns: int, **options: Any) -> tuple[Figure, Any]:
    """A figure and its (rows, columns) array of axes. `options` go to `Figure.subplots`."""
    figure = Figure(figsize=(3 * columns + 0.4, 2.4 * rows + 0.4), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **options)
    for each in axes.flat:
        each.set_prop_cycle(color=COLOURS)
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


def save(figure: Figure, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"{name}.png", dpi=90, metadata={"Software": None})
