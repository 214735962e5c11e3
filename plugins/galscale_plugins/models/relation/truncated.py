"""A linear regression on values that are in the sample only if they pass a cut."""

import math
from collections.abc import Callable

import numpy as np

from galscale import Floats


def truncated_regression(
    values: Floats, predictors: Floats, slopes: Floats, scatter: float,
    chance: Callable[[Floats, float], Floats],
) -> tuple[float, Floats, float]:  # fmt: skip
    """The intercept, slopes and scatter of all galaxies, with a weak prior about the given ones.

    `chance(mean, scatter)` is each galaxy's of passing the cut.
    """
    from scipy.optimize import minimize  # slow to import, and most fits never get here

    centre, sd = predictors.mean(axis=0), predictors.std(axis=0)
    sd = np.where(sd > 0, sd, 1)
    design = np.column_stack([np.ones(len(values)), (predictors - centre) / sd])
    start = np.array([values.mean(), *(slopes * sd)])

    def line(fit: Floats) -> tuple[Floats, float]:
        return start + scatter * fit[:-1], scatter * math.exp(fit[-1])

    def misfit(fit: Floats) -> float:
        coefficients, spread = line(fit)
        mean = design @ coefficients
        each = np.square((values - mean) / spread) / 2 + fit[-1] + np.log(chance(mean, spread))
        return float(each.sum() + fit @ fit / 8) / len(values)

    size = len(start) + 1
    (level, *rises), spread = line(minimize(misfit, np.zeros(size), bounds=[(-8, 8)] * size).x)
    return float(level - centre @ (rises / sd)), rises / sd, spread
