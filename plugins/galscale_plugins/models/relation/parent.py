"""The default treatment: the distribution of true x describes the population before the cut.

P(x, y) = int N(x | m) P(y | m) p(m) dm / int Phi((m - x_min) / x_err) p(m) dm
"""

from collections.abc import Callable
from copy import copy

import numpy as np

from galscale import Floats, Normal
from galscale_plugins.models.relation import mixture_kernels
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.parent_choice import choose_shape
from galscale_plugins.models.relation.stand_in import gaussian_stand_in
from galscale_plugins.models.relation.treatment import Treatment, observe_within


class ParentTreatment(Treatment):
    def __init__(self, galaxies: Galaxies, pivot: float) -> None:
        self.shape = choose_shape(galaxies)
        self.guess = np.zeros(self.shape.basis.shape[1])
        self.priors = {f"parent_{i + 1}": Normal(0, 1) for i in range(len(self.guess))}
        self.support = {}
        means = self.shape.means
        self._grid = (float(means[0] - pivot), float(means[1] - means[0]), self.shape.width)
        self._x = (galaxies.x - pivot, galaxies.x_err)
        self._passes: Floats = np.empty((len(galaxies), 0))
        if galaxies.limited:
            self._passes = self.shape.passes(galaxies)
        self._kernel: Callable[..., None]
        self._y: tuple[object, ...]
        if galaxies.y_is_gaussian:
            self._use_gaussian_y(galaxies)
        else:
            self._use_split_normal_y(galaxies)

    def _use_gaussian_y(self, galaxies: Galaxies) -> None:
        y, y_err, self.offset = gaussian_stand_in(galaxies)
        self._kernel, self._y = mixture_kernels.gaussian_y, (y, y_err)

    def _use_split_normal_y(self, galaxies: Galaxies) -> None:
        # An exact y is the limit of a very precise one, and likewise one side of an error.
        least = 1e-5 * (np.abs(galaxies.y) if galaxies.log_y else galaxies.y.std())
        least = np.maximum(least, 0.02 * np.maximum(galaxies.y_err_lo, galaxies.y_err_hi))
        errors = np.maximum(galaxies.y_err_lo, least), np.maximum(galaxies.y_err_hi, least)
        self._kernel = mixture_kernels.split_normal_y
        self._y, self.offset = (galaxies.y, *errors, galaxies.log_y), np.zeros(len(galaxies))

    def approximation(self, galaxies: Galaxies) -> Treatment | None:
        if galaxies.y_is_gaussian:
            return None
        cheap = copy(self)
        cheap._use_gaussian_y(galaxies)
        return cheap

    def add(self, line: Floats, shape: Floats, weight: Floats, out: Floats) -> None:
        weights = np.ascontiguousarray(self.shape.weights(shape).T)
        self._kernel(*self._x, *self._y, self._passes, weight, line, weights, self._grid, out)

    def draw_x(
        self, shape: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        below = np.cumsum(self.shape.passes(galaxies) * self.shape.weights(shape), axis=1)
        component = (below < rng.random((len(galaxies), 1)) * below[:, -1:]).sum(axis=1)
        mean, width = self.shape.means[component], self.shape.width
        sd = np.hypot(width, galaxies.x_err)
        x = observe_within(mean, sd, galaxies, rng)
        true = rng.normal(mean + (width / sd) ** 2 * (x - mean), width * galaxies.x_err / sd)
        return true, x
