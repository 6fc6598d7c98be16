"""The response models. A new one is a file here and an entry in `MODELS`."""

from ogive.engine.errors import EngineError
from ogive.engine.items import Item
from ogive.engine.models.base import Model
from ogive.engine.models.cllm import Cllm
from ogive.engine.models.graded import Graded
from ogive.engine.models.lpe import Lpe
from ogive.engine.models.nllm import Nllm
from ogive.engine.models.partial_credit import Gpcm, Pcm
from ogive.engine.models.rasch import Rasch
from ogive.engine.models.three_pl import ThreePL
from ogive.engine.models.two_pl import TwoPL

__all__ = ["MODELS", "PARTIAL_CREDIT", "Model", "model_for", "model_named", "partial_credit_beside"]

MODELS: dict[str, Model] = {
    model.name: model
    for model in (Cllm(), Nllm(), Rasch(), TwoPL(), ThreePL(), Lpe(), Pcm(), Gpcm(), Graded())
}
PARTIAL_CREDIT = tuple(name for name, model in MODELS.items() if model.gives_partial_credit)


def model_named(name: str) -> Model:
    """Look a model up in `MODELS`, or raise an error that lists them."""
    if not isinstance(name, str) or name not in MODELS:
        raise EngineError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[name]


def partial_credit_beside(model: Model) -> Model:
    """Return the default model of items worth more than a point, in a bank under `model`."""
    if model.gives_partial_credit:
        return model
    return MODELS["gpcm" if model.has_slope else "pcm"]


def model_for(item: Item, model: Model, partial_credit: Model) -> Model:
    """Return the model of an item that names none of its own."""
    return partial_credit if item.has_points and not item.domc else model
