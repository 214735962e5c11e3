"""The default treatment: the distribution of true x describes the population before the cut.

P(x, y) = int N(x | m) P(y | m) p(m) dm / int Phi((m - x_min) / x_err) p(m) dm
"""

from copy import copy

import numpy as np

from galscale import Floats, Normal
from galscale_plugins.models.relation import mixture_kernels
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.drift import Drift
from galscale_plugins.models.relation.line import intercept_terms
from galscale_plugins.models.relation.parent_choice import choose_shape
from galscale_plugins.models.relation.stand_in import gaussian_stand_in
from galscale_plugins.models.relation.treatment import Treatment, observe_within

_TILT = 0.5
"""The prior sd of the tilt, in e-folds over one sd of x and one of the epoch."""


class ParentTreatment(Treatment):
    def __init__(self, galaxies: Galaxies, pivot: float) -> None:
        super().__init__(galaxies)
        self.drift = Drift.of(galaxies)
        moved = self.drift.removed(galaxies)
        self.shape = choose_shape(moved)
        self._count = self.shape.basis.shape[1]
        names = [*range(1, self._count + 1), *["tilt"] * bool(np.ptp(galaxies.epoch))]
        self.priors = {f"parent_{name}": Normal(0, 1) for name in names}
        self.guesses = np.zeros((1, len(names)))
        means = self.shape.means
        self._grid = (float(means[0] - pivot), float(means[1] - means[0]), self.shape.width)
        self._tilt = _TILT * self._grid[1] / moved.spread()
        self._x = (moved.x - pivot, galaxies.x_err)
        self._passes: Floats = np.empty((len(galaxies), 0))
        self._times: Floats = np.empty((0, 5))
        if galaxies.limited or galaxies.epoch.any():
            self._passes = self.shape.passes(moved)
        if galaxies.epoch.any():
            times = galaxies.line_epoch, galaxies.x - moved.x, self.drift.age(galaxies)
            self._times = np.column_stack([*times, *intercept_terms(galaxies)])
        self._y: tuple[Floats, ...]
        if galaxies.y_is_gaussian.all():
            self._use_gaussian_y()
        else:
            self._use_split_normal_y(galaxies)

    def _use_gaussian_y(self) -> None:
        y, y_err, self.offset = gaussian_stand_in(self.galaxies)
        self._gaussian, self._y = True, (y, y_err)

    def _use_split_normal_y(self, galaxies: Galaxies) -> None:
        # An exact y is the limit of a very precise one, and likewise one side of an error.
        least = 1e-5 * np.where(galaxies.log_y, np.abs(galaxies.y), galaxies.rough_y()[0].std())
        least = np.maximum(least, 0.02 * np.maximum(galaxies.y_err_lo, galaxies.y_err_hi))
        errors = np.maximum(galaxies.y_err_lo, least), np.maximum(galaxies.y_err_hi, least)
        self._gaussian, self.offset = False, np.zeros(len(galaxies))
        self._y = (galaxies.y, *errors, galaxies.log_y.astype(float))

    def approximation(self) -> Treatment:
        if self._gaussian:
            return self
        cheap = copy(self)
        cheap._use_gaussian_y()
        return cheap

    def _weights_and_tilt(self, shape: Floats) -> tuple[Floats, Floats]:
        """The comb at the mean epoch, and the change in ln(w[k + 1] / w[k]) for each sd from it."""
        tilt = self._tilt * shape[..., self._count :].sum(axis=-1)
        return self.shape.weights(shape[..., : self._count]), tilt

    def add(self, line: Floats, shape: Floats, weight: Floats, out: Floats) -> None:
        weights, tilt = self._weights_and_tilt(shape)
        kernel = mixture_kernels.gaussian_y if self._gaussian else mixture_kernels.split_normal_y
        per_galaxy = (*self._x, *self._y, self._passes, self._times, weight)
        kernel(*per_galaxy, line, np.ascontiguousarray(weights.T), tilt, self._grid, out)  # type: ignore[call-arg, arg-type]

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
        x = observe_within(mean, sd, galaxies, rng)
        true = rng.normal(mean + (width / sd) ** 2 * (x - mean), width * galaxies.x_err / sd)
        return true, x
