"""Small SVG plots. A report has hundreds, which a plotting library would take a minute to draw."""

from dataclasses import dataclass, field
from math import ceil, floor, log10
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

Range = tuple[float, float]

LEFT, RIGHT, TOP, BOTTOM = 34, 10, 8, 20


class Mark(NamedTuple):
    kind: str  # line, key, dots or bars: page.css says how each looks
    series: int  # picks the colour
    path: str


@dataclass
class Plot:
    x: Range
    y: Range
    width: int = 240
    height: int = 160
    marks: list[Mark] = field(default_factory=list)
    x_names: dict[float, str] = field(default_factory=dict)  # in place of numbers on that axis
    rules: list[tuple[float, str]] = field(default_factory=list)

    @property
    def frame(self) -> tuple[int, int, int, int]:
        """Left, top, right and bottom."""
        return LEFT, TOP, self.width - RIGHT, self.height - BOTTOM

    def line(self, x: ArrayLike, y: ArrayLike, series: int = 0, kind: str = "line") -> None:
        """What lies above the plot, or is NaN, is left out."""
        shown = np.asarray(y) <= self.y[1]
        starts = shown & ~np.append(False, shown[:-1])
        steps = zip(
            starts[shown], self._points(np.asarray(x)[shown], np.asarray(y)[shown]), strict=True
        )
        self.marks.append(Mark(kind, series, "".join("LM"[int(new)] + at for new, at in steps)))

    def dots(self, x: ArrayLike, y: ArrayLike, series: int = 0) -> None:
        self.marks.append(Mark("dots", series, "".join(f"M{at}h0" for at in self._points(x, y))))

    def bars(self, edges: ArrayLike, heights: ArrayLike, series: int = 0) -> None:
        outline = self._points(np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1))
        self.marks.append(Mark("bars", series, "M" + "L".join(outline)))

    def rule(self, x: float, label: str) -> None:
        """A vertical line, as for a cut."""
        self.rules.append((round(float(self._across(x)), 1), label))

    def x_ticks(self) -> list[tuple[float, str]]:
        return [
            (round(float(self._across(at)), 1), label)
            for at, label in self.x_names.items() or _ticks(self.x, self.width // 45)
        ]

    def y_ticks(self) -> list[tuple[float, str]]:
        return [
            (round(float(self._down(at)), 1), label)
            for at, label in _ticks(self.y, self.height // 45)
        ]

    def _across(self, x: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(x, float), self.x, self.frame[0::2]))

    def _down(self, y: ArrayLike) -> np.ndarray:
        return np.asarray(np.interp(np.asarray(y, float), self.y, self.frame[:0:-2]))

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        pairs = zip(self._across(x).tolist(), self._down(y).tolist(), strict=True)
        return [f"{across:.1f} {down:.1f}" for across, down in pairs]


def _ticks(span: Range, most: int) -> list[tuple[float, str]]:
    low, high = span
    rough = (high - low) / most
    step = next(s for s in (m * 10.0 ** floor(log10(rough)) for m in (1, 2, 5, 10)) if s >= rough)
    places = (n * step for n in range(ceil(low / step - 1e-9), floor(high / step + 1e-9) + 1))
    return [(place, f"{place:,g}".replace("-", "−")) for place in places]
