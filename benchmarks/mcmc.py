"""Effective draws per second: default MCMC on Model 4, at the DOMC paper's size (simulated)."""

import time
from argparse import ArgumentParser
from collections.abc import Sequence

from ogive.engine import calibrate, simulate
from ogive.engine.simulation import domc_paper_design

EXAMINEES = 648

# JAGS, updating each θ and each item parameter in turn: 10,000 iterations on a two-core machine.
JAGS_ESS, JAGS_SECONDS = 30, 1190


def main(argv: Sequence[str] | None = None) -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args(argv).seed
    parameters, forms = domc_paper_design(seed)
    responses = simulate(parameters, EXAMINEES, seed, forms).responses

    started = time.perf_counter()  # imports, the mode, warm-up and diagnostics all count
    fit = calibrate(responses, "lpe", estimator="mcmc", schedule_effect="free", seed=seed)
    seconds, found = time.perf_counter() - started, fit.mcmc
    assert found

    print(f"{fit.parameter_count} parameters, {found.gradients:,} gradients, {seconds:.1f} s")
    print(f"largest R-hat {found.max_r_hat:.3f}, {found.divergences} divergences")
    for name, ess in (("bulk", found.min_ess), ("tail", found.min_tail_ess)):
        rate = ess / seconds
        print(
            f"smallest {name} ESS {ess:,.0f}: {rate:.1f} a second, "
            f"{rate * JAGS_SECONDS / JAGS_ESS:,.0f} times JAGS"
        )


if __name__ == "__main__":
    main()
