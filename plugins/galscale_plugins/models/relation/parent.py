"""The default treatment: the distribution of true x describes the population before the cut.

P(x, y) = int N(x | m) P(y | m) p(m) dm / int Phi((m - x_min) / x_err) p(m) dm
"""

from copy import copy

import numpy as np

from galscale import Floats
from galscale_plugins.models.relation import mixture_kernels
from galscale_plugins.models.relation.comb import CombTreatment
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.line import intercept_terms
from galscale_plugins.models.relation.stand_in import gaussian_stand_in
from galscale_plugins.models.relation.treatment import Treatment


class ParentTreatment(CombTreatment):
    """For a straight line in one predictor, cut only in x. `GeneralTreatment` does the rest."""

    def __init__(self, galaxies: Galaxies, pivot: float) -> None:
        super().__init__(galaxies, pivot)
        moved = self.drift.removed(galaxies)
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
        self._gaussian, self.offset = False, np.zeros(len(galaxies))
        self._y = (galaxies.y, *galaxies.positive_y_errors(), galaxies.log_y.astype(float))

    def approximation(self) -> Treatment:
        if self._gaussian:
            return self
        cheap = copy(self)
        cheap._use_gaussian_y()
        return cheap

    def add(self, line: Floats, shape: Floats, weight: Floats, out: Floats) -> None:
        weights, tilt = self._weights_and_tilt(shape)
        kernel = mixture_kernels.gaussian_y if self._gaussian else mixture_kernels.split_normal_y
        per_galaxy = (*self._x, *self._y, self._passes, self._times, weight)
        kernel(*per_galaxy, line, np.ascontiguousarray(weights.T), tilt, self._grid, out)  # type: ignore[call-arg, arg-type]
