"""The response models. A new one is a file here and an entry in `MODELS`."""

from ogive.engine.errors import EngineError
from ogive.engine.models.base import Model
from ogive.engine.models.cllm import Cllm
from ogive.engine.models.lpe import Lpe
from ogive.engine.models.nllm import Nllm
from ogive.engine.models.rasch import Rasch
from ogive.engine.models.three_pl import ThreePL
from ogive.engine.models.two_pl import TwoPL

__all__ = ["MODELS", "Model", "model_named"]

MODELS: dict[str, Model] = {
    model.name: model for model in (Cllm(), Nllm(), Rasch(), TwoPL(), ThreePL(), Lpe())
}


def model_named(name: str) -> Model:
    if name not in MODELS:
        raise EngineError(f"There is no model {name!r}. Choose from {', '.join(MODELS)}.")
    return MODELS[name]
