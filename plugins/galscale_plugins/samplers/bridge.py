"""The evidence from Markov chains, by bridge sampling (Meng & Wong 1996)."""

import math

import numpy as np
from scipy.special import expit

from galscale import Draws, Target, TaskContext
from galscale_plugins.samplers.product import Product
from galscale_plugins.samplers.proposal import Proposal

_POINTS = 8192


def bridge_evidence(
    target: Target, draws: Draws, start: Proposal | Product, context: TaskContext
) -> tuple[float, float]:
    """ln Z and its error. Half of each chain shapes the proposal; the other half is bridged."""
    rng = context.rng("bridge")
    early, late = (
        rng.permutation(half.reshape(-1, target.dimension))[:_POINTS]
        for half in np.array_split(target.to_normal(draws.values).clip(-8, 8), 2, axis=1)
    )
    proposal = start.refitted(early, np.ones(len(early)), components=8)
    at_draws, at_proposed = (
        target.log_posterior(z) - proposal.log_density(z)
        for z in (late, proposal.draw(len(late), rng))
    )
    log_evidence = float(np.median(at_draws))
    for _ in range(100):
        gains, losses = expit(at_proposed - log_evidence), expit(log_evidence - at_draws)
        log_evidence += math.log(max(gains.mean(), 1e-300) / losses.mean())
    independent = 1 / (1 / len(late) + 2 / draws.ess.min())
    variance = gains.var() / gains.mean() ** 2 / len(gains)
    return log_evidence, math.sqrt(variance + losses.var() / losses.mean() ** 2 / independent)
