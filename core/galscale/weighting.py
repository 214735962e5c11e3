"""Honest errors for a weighted fit.

Weights make the likelihood a pseudo-likelihood. Its posterior is centred correctly, but its width
is not the spread of the estimate between samples. The sandwich variance is.
"""

from dataclasses import replace

import numpy as np

from galscale.arrays import Floats, weighted_quantiles
from galscale.sampling import Draws
from galscale.target import Target


def with_sandwich_widths(draws: Draws, target: Target, galaxy_weights: Floats) -> Draws:
    """Stretch each primary parameter about its median by sqrt(sum w^2 a^2 / sum w a^2).

    Here w is a galaxy's weight and a its influence on the parameter: the slope of its ln P along
    the posterior's covariance with that parameter.
    """
    values, weights = draws.flat()
    z = target.to_normal(values).clip(-8, 8)
    centre = np.average(z, axis=0, weights=weights)
    covariance = np.atleast_2d(np.cov(z.T, aweights=weights, bias=True))
    steps = 0.1 * (covariance / np.sqrt(np.diag(covariance) + 1e-300)[:, None])[target.primary]
    up, down = (
        target.model.pointwise(target.with_fixed(target.from_normal(centre + sign * steps)))
        for sign in (1, -1)
    )
    squares = (up - down) ** 2 + 1e-300
    stretches = np.sqrt((squares @ galaxy_weights**2) / (squares @ galaxy_weights))
    for index, stretch in zip(target.primary, stretches, strict=True):
        median = weighted_quantiles(z[:, index], weights, 0.5)
        z[:, index] = median + stretch * (z[:, index] - median)
    return replace(draws, values=target.from_normal(z).reshape(draws.values.shape))
