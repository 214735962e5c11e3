"""True x as a comb of Gaussians that describes the population before any cut."""

from dataclasses import replace

import numpy as np

from galscale import Floats, Normal, Prior
from galscale_plugins.models.relation import mixture_kernels
from galscale_plugins.models.relation.data import Galaxies, split_normal_moments
from galscale_plugins.models.relation.drift import Drift
from galscale_plugins.models.relation.parent_choice import Thinning, choose_shape
from galscale_plugins.models.relation.treatment import Treatment, draw_within

_TILT = 0.5
"""The prior sd of the tilt, in e-folds over one sd of x and one of the epoch."""


class CombTreatment(Treatment):
    priors: dict[str, Prior]

    def __init__(self, galaxies: Galaxies, pivot: float, thinning: Thinning = None) -> None:
        super().__init__(galaxies, pivot)
        self.drift = Drift.of(galaxies)
        moved = self.drift.removed(galaxies)
        self.shape = choose_shape(_centred(moved), thinning)
        self._count = self.shape.basis.shape[1]
        names = [*range(1, self._count + 1), *["tilt"] * bool(np.ptp(galaxies.epoch))]
        self.priors = {f"parent_{name}": Normal(0, 1) for name in names}
        self._own = len(names)
        self.guesses = np.zeros((1, self._own))
        means = self.shape.means
        self._grid = (float(means[0] - pivot), float(means[1] - means[0]), self.shape.width)
        self._tilt = _TILT * self._grid[1] / moved.spread()

    def _weights_and_tilt(self, shape: Floats) -> tuple[Floats, Floats]:
        """The comb at the mean epoch, and the change in ln(w[k + 1] / w[k]) for each sd from it."""
        tilt = self._tilt * shape[..., self._count : self._own].sum(axis=-1)
        return self.shape.weights(shape[..., : self._count]), tilt

    def draw_x(
        self, shape: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        moved = self.drift.removed(galaxies)
        weights, tilt = self._weights_and_tilt(shape)
        if tilt:
            teeth = np.linspace(-1, 1, len(weights))
            ends = (tilt * self.drift.age(galaxies) * (len(teeth) - 1) / 2)[:, None]
            most = mixture_kernels.STEEPEST_TILT
            weights = weights * np.exp(ends.clip(-most, most) * teeth)
        below = np.cumsum(self.shape.passes(moved) * weights, axis=1)
        component = (below < rng.random((len(galaxies), 1)) * below[:, -1:]).sum(axis=1)
        mean = self.shape.means[component] + self.drift.rate * self.drift.age(galaxies)
        width = self.shape.width
        sd = np.hypot(width, galaxies.x_err)
        x = draw_within(mean, sd, galaxies.x_min, galaxies.x_max, rng)
        true = rng.normal(mean + (width / sd) ** 2 * (x - mean), width * galaxies.x_err / sd)
        return true, x


def _centred(galaxies: Galaxies) -> Galaxies:
    """With x and its limits moved so that its errors average zero."""
    if not galaxies.x_is_lopsided:
        return galaxies
    mean = split_normal_moments(galaxies.x_err_lo, galaxies.x_err_hi)[0]
    x, x_min, x_max = galaxies.x + mean, galaxies.x_min + mean, galaxies.x_max + mean
    return replace(galaxies, x=x, x_min=x_min, x_max=x_max)
