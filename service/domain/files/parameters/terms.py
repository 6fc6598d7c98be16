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

    def curve(
        self, stated: dict[str, Any], steps: list[float], weights: list[float]
    ) -> dict[str, Any]:
        """Convert one row to the fields of a `Curve`, or raise `BadCurve`.

        `steps` are the row's cells of the series, and `weights` those of its categories.
        """
        curve = dict(stated)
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
            if any(
                abs(w - at * weights[0]) > 0.01 * at
                for at, w in enumerate(weights[: len(steps)], 1)
            ):
                raise BadCurve(
                    "steps",
                    "This item has a separate slope for each category, which no model here "
                    "allows. Calibrate it as a partial credit or graded item.",
                )
            if len(steps) == 1:
                curve["b"] = curve.pop("steps")[0]
        name = curve["model"] = self._model(curve, family)
        if kind == "shifted" and name == "graded":
            message = "These are a graded rating scale's columns. Fit the plain graded model."
            raise BadCurve("c", message)
        own = names_of(MODELS[name], MODELS[self.model])
        if "a" not in MODELS[name].parameter_names:
            curve.setdefault("a", 1.0)
        curve |= {
            field: curve[field] * self.options.scaling for field in ("a", "a_se") if field in curve
        }
        for field, neutral in _NEUTRAL.items():
            if field not in own:
                curve.pop(f"{field}_se", None)
                if (value := curve.pop(field, neutral)) != neutral:
                    raise BadCurve(field, self._not_neutral(name, field, value))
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
            raise BadCurve(
                "steps",
                f"The names of these columns belong to the model {family}, and not to {name}. "
                "Check the model that you stated.",
            )
        if name or family == "graded":
            return name or "graded"
        if first.has_slope and not family:
            cures = (
                Cure("partial_credit", each, "if they were fitted so")
                for each in ("gpcm", "graded")
            )
            raise BadCurve("steps", "These steps could belong to either of two models.", *cures)
        return partial_credit_beside(first).name

    def _not_neutral(self, model: str, field: str, value: float) -> str:
        cure = {
            "a": (
                "If the items have slopes or a scaling constant, use the model 2pl, or gpcm for "
                "items with steps."
            ),
            "c": "If the items have a guessing parameter, use the model 3pl.",
            "xi": "If the items have an exponent xi, use the model lpe.",
        }.get(field, "No model here has that parameter.")
        return (
            f"In the model {model}, {field} must be {_NEUTRAL[field]}, but here it is {value:g}. "
            f"{cure}"
        )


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
