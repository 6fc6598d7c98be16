"""From one row of another program's parameters to a curve in our terms."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ogive.engine import MODELS
from ogive.engine.curve_rows import names_of
from ogive.engine.models import partial_credit_beside
from ogive.service.domain.files.parameters.columns import StepSeries
from ogive.service.domain.files.parameters.options import CurveFileOptions
from ogive.service.kit.errors import Cure

# The value at which a parameter makes no difference. mirt prints them all, whatever the model.
_NEUTRAL = {"a": 1, "c": 0, "xi": 1, "u": 1, "a2": 0}
_WITH = {
    "a": Cure("model", "2pl", "if the items have slopes, or a scaling constant"),
    "c": Cure("model", "3pl", "if the items have a guessing parameter"),
    "xi": Cure("model", "lpe", "if the items have an exponent"),
}
# In ours, a step is as steep as the points that it adds. Others take two scores as 0 and 1.
_WITH_ONE_STEP = {"pcm": "rasch", "gpcm": "2pl", "graded": "2pl"}
_DIVIDED = ("intercept", "sum", "shifted")  # kinds of step that are divided by the slope


class BadCurve(Exception):
    """The field, what is wrong with it, and any cures."""


@dataclass
class CurveConverter:
    model: str  # the version's
    options: CurveFileOptions
    series: StepSeries | None

    def curve(self, series: Any = (), weights: Any = (), **curve: Any) -> dict[str, Any]:
        """Convert one of `CurveColumns.rows` to the fields of a `Curve`, or raise `BadCurve`."""
        steps = [step for step in series if step is not None]
        if None in series[: len(steps)]:
            raise BadCurve("steps", "This item has an empty step before its last one. Fill it in.")
        kind, family = self.series or ("difficulty", None)
        if curve.pop("d0", None) is not None:
            family = "gpcm"
        if kind == "listed":
            steps = self._unlisted(curve, steps)
        a = curve.get("a", 1)
        if not a and ({"d", "xsi"} & curve.keys() or (steps and kind in _DIVIDED)):
            message = "The slope is 0, so the intercept cannot be turned into a difficulty."
            raise BadCurve("a", message, Cure("skip_rows", None, "to leave this row out"))
        if "d" in curve:
            curve["b"] = -curve.pop("d") / a
        if "xsi" in curve:
            curve.setdefault("b", curve.pop("xsi") / a)
        if steps:
            curve["steps"] = _difficulties(StepSeries(kind, family), steps, a, curve)
            slopes = [(weight or 0) / at for at, weight in enumerate(weights[: len(steps)], 1)]
            if any(abs(slope - slopes[0]) > 0.01 for slope in slopes):
                raise BadCurve("steps", "No model here has a separate slope for each category.")
            if len(steps) == 1:
                curve["b"] = curve.pop("steps")[0]
        is_stated = "model" in curve
        name = curve["model"] = self._model(curve, family)
        if kind == "shifted" and name == "graded":
            raise BadCurve("c", "These are a graded rating scale's columns. Fit the graded model.")
        own = names_of(MODELS[name], MODELS[self.model])
        if "a" not in MODELS[name].parameter_names:
            curve.setdefault("a", 1.0)
        curve |= {f: curve[f] * self.options.scaling for f in ("a", "a_se") if f in curve}
        for field, neutral in _NEUTRAL.items():
            if field not in own:
                curve.pop(f"{field}_se", None)
                if (value := curve.pop(field, neutral)) != neutral:
                    message = f"This model takes {field} to be {neutral}, but here it is {value:g}."
                    cures = [_WITH[field]] if field in _WITH and not is_stated else []
                    raise BadCurve(field, message, *cures)
        return curve

    def _unlisted(self, curve: dict[str, Any], values: list[float]) -> list[float]:
        """Put the first of a row's values in `curve` by their names, and return the steps."""
        model = MODELS[curve.get("model", self.model)]
        own = [n for n in model.parameter_names if n != "b" or not model.gives_partial_credit]
        if len(values) < len(own) or (len(values) > len(own)) != model.gives_partial_credit:
            raise BadCurve("steps", f"The model {model.name} has another number of parameters.")
        curve.update(zip(own, values, strict=False))
        return values[len(own) :]

    def _model(self, curve: dict[str, Any], family: str | None) -> str:
        first, stated = MODELS[self.model], curve.get("model")
        if "steps" not in curve:
            return _WITH_ONE_STEP.get(stated or self.model, stated or self.model)
        name = stated or self.options.partial_credit or (first.gives_partial_credit and self.model)
        if name and family and (name == "graded") != (family == "graded"):
            raise BadCurve("steps", f"These columns are named as the {family} model's, not {name}.")
        if name or family == "graded":
            return name or "graded"
        if first.has_slope and not family:
            cures = (Cure("partial_credit", m, "if it is that one") for m in ("gpcm", "graded"))
            raise BadCurve("steps", "These steps could belong to either of two models.", *cures)
        return partial_credit_beside(first).name


def _difficulties(series: StepSeries, cells: list[float], a: float, curve: Any) -> list[float]:
    rises = [later - earlier for earlier, later in pairwise([0, *cells])]
    match series.kind:
        case "shifted":
            shift = curve.pop("c", 0) / a
            return [step - shift for step in cells]
        case "offset" if "b" in curve:
            return [curve["b"] + offset for offset in cells]
        case "offset":
            raise BadCurve("b", "These steps are distances from the item's b. Fill that in.")
        case "intercept":
            return [-each / a for each in (cells if series.family == "graded" else rises)]
        case "sum":
            return [rise / a for rise in rises]
    return cells
