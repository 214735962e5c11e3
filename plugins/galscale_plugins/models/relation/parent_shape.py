"""The flexible distribution of true x: a comb of Gaussians whose weights vary smoothly.

Fixed means, and a Gaussian prior on the log weights, keep the posterior close to a Gaussian and
give the part below a limit a sensible shape.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from galscale import Floats, weighted_quantiles, weighted_sd
from galscale_plugins.models.relation.data import Galaxies

_WIDTH_OVER_SPACING = 0.7
_MOST_COEFFICIENTS = 20


@dataclass(frozen=True)
class ParentShape:
    means: Floats
    width: float
    baseline: Floats
    """ln of each component's weight when all coefficients are zero."""
    basis: Floats
    """Shape (components, coefficients). Each coefficient has the prior N(0, 1)."""

    def weights(self, coefficients: Floats) -> Floats:
        """Normalised weights, one row for each row of coefficients."""
        log_weights = self.baseline + coefficients @ self.basis.T
        relative = log_weights - log_weights.max(axis=-1, keepdims=True)
        # The floor keeps the share that passes the limits from underflowing.
        weights = np.exp(np.maximum(relative, -200))
        return np.asarray(weights / weights.sum(axis=-1, keepdims=True))

    def passes(self, galaxies: Galaxies) -> Floats:
        """The chance that each component yields an x within each galaxy's limits."""
        sd = np.hypot(self.width, galaxies.x_limit_err)[:, None]
        if np.isinf(galaxies.x_max).all():
            return np.asarray(ndtr((self.means - galaxies.x_min[:, None]) / sd))
        low = (galaxies.x_min[:, None] - self.means) / sd
        high = (galaxies.x_max[:, None] - self.means) / sd
        side = np.where(low > 0, -1, 1)  # differences are only accurate in the lower tail
        return np.asarray(side * (ndtr(side * high) - ndtr(side * low)))


class Roughness(NamedTuple):
    """How far the log density may wander over one sd of x."""

    curvature: float
    slope: float = 0.0


@dataclass(frozen=True)
class Extent:
    """Where a sample's x lie, which is all that the prior on a comb knows of it."""

    centre: float
    scale: float
    error: float
    observed: tuple[float, float]
    true: tuple[float, float]
    narrowing: float = 1.0
    """The observed spread over the true one."""

    @classmethod
    def of(cls, galaxies: Galaxies, thinned: bool = False) -> Self:
        """A `thinned` sample has lost galaxies to something other than its limits on x."""
        x, weight = galaxies.x, galaxies.weight
        low, centre, high = weighted_quantiles(x, weight, [0.1, 0.5, 0.9])
        sd = weighted_sd(x, weight)
        scale = min(sd, 1.2 * (high - low) / 2.563 or sd)
        # Galaxies scatter across a limit from several errors beyond it.
        margin = 3.5 * float(np.quantile(galaxies.x_err, 0.8)) + 0.3 * scale
        true = (
            x.min() - margin * (thinned or np.isfinite(galaxies.x_min).any()),
            x.max() + margin * (thinned or np.isfinite(galaxies.x_max).any()),
        )
        error = float(np.median(galaxies.x_err))
        return cls(centre, scale, error, (x.min(), x.max()), true)

    def width(self, size: int) -> float:
        """The sd of each Gaussian in a comb of that many."""
        return float(_WIDTH_OVER_SPACING * (self.true[1] - self.true[0]) / (size - 1))

    def comb(self, size: int, roughness: Roughness) -> ParentShape:
        """A comb whose log weights are a broad parabola, plus random bends and kinks."""
        means = np.linspace(*self.true, size)
        u = (means - self.centre) / self.scale
        # Far outliers are drawn in, so that the parabola leaves them some probability.
        u = np.sign(u) * np.minimum(np.abs(u), 7 + np.log(np.maximum(np.abs(u) - 6, 1)))
        inner, steps = u[1:-1], (u[2:] - u[:-2]) / 2
        # A kink changes the slope on the side of it away from the centre; a bend, the curvature.
        kinks = np.maximum((u[:, None] - inner) * np.where(inner < 0, -1, 1), 0)
        # Past the last galaxy they die away, or a spike out there could mimic anything.
        outside = np.abs(means - means.clip(*self.observed))[1:-1]
        kinks *= np.exp(-0.5 * (outside / (0.75 * self.error + 0.1 * self.scale)) ** 2)
        bends = kinks * steps @ (kinks[1:-1] > 0)
        parabola = -0.5 * (self.narrowing * u) ** 2
        noise = np.hstack([roughness.curvature * bends, roughness.slope * kinks])
        columns = np.column_stack([2 * u, parabola, noise * np.sqrt(np.tile(steps, 2))])
        directions, sizes, _ = np.linalg.svd(columns - columns.mean(axis=0), full_matrices=False)
        kept = min(int((sizes > 0.05).sum()), _MOST_COEFFICIENTS, size - 1)
        basis = directions[:, :kept] * sizes[:kept] * np.where(directions[0, :kept] < 0, -1, 1)
        return ParentShape(means, self.width(size), parabola, basis)
