"""The Pareto k diagnostic of importance weights (Vehtari et al. 2024, JMLR 25, 72).

arviz-stats has it too, but importing that would add a third to a small fit's time. A test holds
the two equal.
"""

import math

import numpy as np
from scipy.special import softmax

from galscale import Floats

TRUSTED_K = 0.7
"""Above this, a few weights dominate and more draws do not help."""


def pareto_k(weights: Floats) -> float:
    """The shape of a generalised Pareto fit to the largest weights (Zhang & Stephens 2009)."""
    size = math.ceil(min(len(weights) / 5, 3 * math.sqrt(len(weights))))
    ordered = np.sort(weights)
    excess = ordered[-size:] - ordered[-size - 1]
    quartile = excess[int(size / 4 + 0.5) - 1]
    if quartile <= 1e-100 * excess[-1]:
        return math.inf if excess[-1] > 0 else -math.inf
    points = 30 + math.isqrt(size)
    rates = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    rate = softmax(size * (np.log(-rates / shapes) - shapes - 1)) @ rates
    return float((np.log1p(-rate * excess).sum() + 5) / (size + 10))
