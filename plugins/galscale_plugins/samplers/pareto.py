"""Pareto smoothing of importance weights (Vehtari et al. 2024, JMLR 25, 72).

arviz-stats has it too, but importing that would add a third to a small fit's time. A test holds
the two equal.
"""

import math

import numpy as np
from scipy.special import softmax

from galscale import Floats

TRUSTED_K = 0.7
"""Above this, a few weights dominate and more draws do not help."""


def pareto_smoothed(weights: Floats) -> tuple[Floats, float]:
    """The weights, with the largest replaced by quantiles of a fit to them, and that fit's k."""
    size = math.ceil(min(len(weights) / 5, 3 * math.sqrt(len(weights))))
    order = np.argsort(weights)
    tail, cutoff = order[-size:], weights[order[-size - 1]]
    excess = weights[tail] - cutoff
    quartile = excess[int(size / 4 + 0.5) - 1]
    if quartile <= 1e-100 * excess[-1]:
        return weights, math.inf if excess[-1] > 0 else -math.inf
    # The generalised Pareto fit of Zhang & Stephens (2009), then a weak prior on k.
    points = 30 + math.isqrt(size)
    rates = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = softmax(size * (np.log(-rates / shapes) - shapes - 1)) @ rates
    shape = float(np.log1p(-rate * excess).mean())
    k = (size * shape + 5) / (size + 10)
    if k > TRUSTED_K:
        return weights, k
    quantiles = -shape / rate * np.expm1(-k * np.log1p(-(np.arange(size) + 0.5) / size)) / k
    smoothed = weights.copy()
    smoothed[tail] = np.minimum(cutoff + quantiles, weights.max())
    return smoothed, k
