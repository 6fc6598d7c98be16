"""How long to sample, and whether the sampler is installed."""

from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Integral

from ogive.engine.errors import EngineError

RANGES = {
    "chains": (2, 16),
    "warmup": (50, 10_000),
    "draws": (100, 20_000),
    "target_accept": (0.5, 0.99),
}


@dataclass(frozen=True, slots=True)
class McmcSettings:
    """How long to sample. Each chain tunes itself for `warmup` steps, and then keeps `draws`."""

    chains: int = 4
    warmup: int = 150
    draws: int = 750
    target_accept: float = 0.8  # higher takes smaller steps, which diverge less

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            value, whole = getattr(self, name), isinstance(low, int)
            if not (
                isinstance(value, Integral if whole else float) and low <= float(value) <= high
            ):
                kind = "a whole number" if whole else "a number"
                raise EngineError(f"MCMC's {name} must be {kind} from {low} to {high:,}.")


def resolve_sampling(estimator: str, settings: McmcSettings | None) -> McmcSettings | None:
    """Return the settings or their defaults, or None for an estimator that does not sample."""
    if estimator == "mcmc":
        return settings or McmcSettings()
    if settings:
        raise EngineError(f"The settings in mcmc need the estimator mcmc, not {estimator}.")
    return None


def require_sampler() -> None:
    """Raise unless the sampler is installed. It is not imported, which would take seconds."""
    if not all(find_spec(name) for name in ("nutpie", "arviz")):
        raise EngineError(
            "The estimator mcmc needs the sampler, which is not installed. In a clone of ogive, "
            "run `make install`, or else `pip install '.[mcmc]'`."
        )
