"""Small SVG plots. A report has hundreds, which a plotting library would take a minute to draw.

A plot is as wide as its place on the page. Marks are stretched to fit, and text keeps its size.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from math import ceil, floor, log10
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Range = tuple[float, float]

ACROSS = 1000  # the units of a mark's path, from left to right
_LONGEST_LABEL = 20


class Mark(NamedTuple):
    kind: str  # line, key, dots or bars: console.css says how each looks
    series: int | str  # picks the colour
    path: str


class Rule(NamedTuple):
    at: float  # in percent of the width
    label: str
    row: int
    is_before: bool  # the label is to the left of the line


def rules(cuts: Iterable[tuple[float, str, str]]) -> list[Rule]:
    """Lay out the cuts' lines from each one's place, name and score, with a row for each label.

    Labels run towards the middle, and the outermost is highest, so few lines cross one.
    """
    outermost_first = sorted(cuts, key=lambda cut: -abs(cut[0] - 50))
    return [
        Rule(round(at, 2), f"{_shortened(name)} {score}".strip(), row, at > 50)
        for row, (at, name, score) in enumerate(outermost_first)
    ]


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_LABEL else name[: _LONGEST_LABEL - 1] + "…"


@dataclass
class Plot:
    x: Range
    y: Range
    height: int = 130
    x_label: str = ""
    marks: list[Mark] = field(default_factory=list)
    x_names: dict[float, str] = field(default_factory=dict)  # in place of numbers on that axis
    key: dict[int | str, str] = field(default_factory=dict)  # what each series stands for
    key_title: str = ""
    _cuts: list[tuple[float, str, str]] = field(default_factory=list)

    def line(self, x: ArrayLike, y: ArrayLike, series: int = 0, kind: str = "line") -> None:
        """Draw a line, with gaps where it lies above the plot or is NaN."""
        shown = np.asarray(y) <= self.y[1]
        starts = shown & ~np.append(False, shown[:-1])
        points = self._points(np.asarray(x)[shown], np.asarray(y)[shown])
        moves = np.where(starts[shown], "M", "L").tolist()
        self.marks.append(Mark(kind, series, "".join(map(add, moves, points))))

    def dots(self, x: ArrayLike, y: ArrayLike, series: int = 0) -> None:
        """Draw a dot at each point."""
        self.marks.append(Mark("dots", series, "".join(f"M{at}h.01" for at in self._points(x, y))))

    def bars(self, edges: ArrayLike, heights: ArrayLike, series: int | str = 1) -> None:
        """Draw a bar of each height between its two edges."""
        across, tops = self._across(edges).round().astype(int).tolist(), self._down(heights)
        path = "".join(
            f"M{left} {self.height}V{top:.1f}H{right}V{self.height}"
            for left, right, top in zip(across, across[1:], tops.tolist(), strict=False)
            if top < self.height
        )
        self.marks.append(Mark("bars", series, path))

    def rule(self, x: float, name: str, score: str = "") -> None:
        """Draw a labelled vertical line, as for a cut."""
        self._cuts.append((self._percent(x), name, score))

    @property
    def rules(self) -> list[Rule]:
        return rules(self._cuts)

    def x_ticks(self) -> list[tuple[float, str]]:
        """List the x axis's labels, each with its place in percent of the width."""
        return [
            (self._percent(at), label)
            for at, label in self.x_names.items() or _ticks(self.x, 7 if self.x_label else 5)
        ]

    def y_ticks(self) -> list[tuple[float, str]]:
        """List the y axis's labels, each with its distance from the top."""
        ticks = _ticks(self.y, self.height // 36)
        return [(round(float(self._down(at)), 1), label) for at, label in ticks]

    def _percent(self, x: float) -> float:
        return round(100 * float(self._across(x)) / ACROSS, 2)

    def _across(self, x: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(x, float), self.x, (0, ACROSS)))

    def _down(self, y: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(y, float), self.y, (self.height, 0)))

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        pairs = zip(self._across(x).tolist(), self._down(y).tolist(), strict=True)
        return [f"{across:.0f} {down:.1f}" for across, down in pairs]


def round_step(rough: float) -> float:
    """The least of 1, 2, 5, 10, 20 and so on, or of their tenths, that is no less than `rough`."""
    return next(s for s in (m * 10.0 ** floor(log10(rough)) for m in (1, 2, 5, 10)) if s >= rough)


def _ticks(span: Range, most: int) -> list[tuple[float, str]]:
    low, high = span
    step = round_step((high - low) / most or 1)
    places = (n * step for n in range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1))
    return [(place, f"{place:,g}".replace("-", "−")) for place in places]
