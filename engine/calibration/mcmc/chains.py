"""Running NUTS chains with nutpie, on a density that is close to a standard normal."""

from collections.abc import Callable
from contextlib import suppress
from timeit import repeat
from typing import Any, NamedTuple

import numpy as np

from ogive.engine.arrays import Floats
from ogive.engine.calibration.mcmc.settings import McmcSettings
from ogive.engine.calibration.progress import Progress
from ogive.engine.parallel import THREADS

_REPORT_SECONDS = 0.05
_QUICK_SECONDS = 0.001  # chains whose gradients are quicker lose more to the GIL than threads gain

# A log-density and its gradient. The second argument is to be called often, and may raise.
Density = Callable[[Floats, Callable[[], None]], tuple[float, Floats]]


class Chains(NamedTuple):
    """The draws that the chains kept, and counts of their divergences and gradients."""

    draws: Floats  # (chains, draws, size)
    divergences: int
    gradients: int  # warm-up included


def run_chains(
    density: Density,
    size: int,
    settings: McmcSettings,
    seed: int,
    progress: Progress,
) -> Chains:
    """Sample a density of `size` dimensions with NUTS.

    The chains run in nutpie's threads. `progress` is called in this one, and may raise.
    """
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    errors: list[BaseException] = []  # the first one stops every chain
    steps = [0] * settings.chains

    def stop_if_asked() -> None:
        if errors:  # or a cancel would wait for a whole trajectory
            raise InterruptedError

    def guarded(position: Floats) -> tuple[float, Floats]:
        """nutpie panics at an exception, so one is kept for the calling thread to raise."""
        try:
            stop_if_asked()
            return density(position, stop_if_asked)
        except Exception as error:
            errors.append(error)
            return -np.inf, np.zeros(size)

    def recorder(_seed: int, _other_seed: int, chain: int) -> Callable[[Floats], Any]:
        def record(position: Floats) -> dict[str, Floats]:
            steps[chain] += 1
            return {"position": position.copy()}

        return record

    model = from_pyfunc(
        size,
        lambda: guarded,
        recorder,
        [np.dtype(float)],
        [(size,)],
        ["position"],
        make_initial_point_fn=lambda own: np.random.default_rng(own).standard_normal(size),
    )
    is_quick = min(repeat(lambda: guarded(np.zeros(size)), repeat=3, number=1)) < _QUICK_SECONDS
    sampler = nutpie.sample(
        model,
        chains=settings.chains,
        cores=1 if is_quick else THREADS,
        tune=settings.warmup,
        draws=settings.draws,
        target_accept=settings.target_accept,
        seed=seed,
        progress_bar=False,
        blocking=False,
    )
    total, trace = settings.chains * (settings.warmup + settings.draws), None
    try:
        while trace is None and not errors:
            progress(sum(steps) / total)
            with suppress(TimeoutError):
                trace = sampler.wait(timeout=_REPORT_SECONDS)
    except BaseException as error:
        errors.append(error)
    if errors or trace is None:
        with suppress(RuntimeError):  # a chain that could not start says so
            sampler.cancel()
        raise errors[0]
    kept, warmup = trace.sample_stats, trace.warmup_sample_stats
    return Chains(
        trace.posterior["position"].values,
        int(kept["diverging"].sum()),
        int(kept["n_steps"].sum() + warmup["n_steps"].sum()),
    )
