"""Effective draws a second: default MCMC on Model 4, at the DOMC paper's size."""

from benchmarks.timing import duration, row, table, timed, verdict
from ogive.engine import calibrate, simulate
from ogive.engine.simulation import domc_paper_design

# JAGS, updating each θ and each item parameter in turn, gave an ESS of 30 from 10,000 iterations in
# 1,190 s on a machine of the kind that the docs name. It is not run again here.
JAGS_ESS_PER_SECOND = 30 / 1190


def run(options):
    truth, forms = domc_paper_design(options.seed)
    responses = simulate(truth, 648, options.seed, forms).responses
    # Imports, the mode, warm-up and diagnostics all count.
    seconds, fit = timed(
        lambda: calibrate(responses, "lpe", estimator="mcmc", schedule_effect="free")
    )
    found = fit.mcmc
    ratio = found.min_ess / seconds / JAGS_ESS_PER_SECOND
    table(
        "MCMC, Model 4, N = 648",
        "Time",
        "Smallest ESS (tails)",
        "Largest R-hat",
        "Divergences",
        "ESS a second, to JAGS's",
        "Needed",
        "",
    )
    row(
        duration(seconds),
        f"{found.min_ess:,.0f} ({found.min_tail_ess:,.0f})",
        f"{found.max_r_hat:.3f}",
        found.divergences,
        f"{ratio:,.0f}×",
        "200×",
        verdict(ratio >= 200 and found.min_ess >= 400 and found.max_r_hat <= 1.02),
    )
