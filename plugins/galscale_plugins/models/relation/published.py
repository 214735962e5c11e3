"""The treatment of Cannarozzo, Sonnenfeld & Nipoti (2020): true x describes the selected sample.

    P(x, y) = int N(x | m) N(y | m) p(m) / Phi((m - x_min) / x_err) dm       (eqs. 26 and 40)

with a skew-normal p(m) (eqs. 14 and 15).
"""

import math
from abc import abstractmethod

import numpy as np

from galscale import Floats, InputError, Mask, Uniform, weighted_sd
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.published_kernel import skew_normal_x
from galscale_plugins.models.relation.stand_in import gaussian_stand_in
from galscale_plugins.models.relation.treatment import Treatment, draw_within


def published_treatment(galaxies: Galaxies, pivot: float) -> Treatment:
    if np.isfinite(galaxies.x_max).any():
        raise InputError(
            "The published treatment cannot normalise an upper limit on x. "
            "Use treatment = 'parent'."
        )
    return (_Drifting if np.ptp(galaxies.epoch) else _Steady)(galaxies, pivot)


class _SkewNormal(Treatment):
    def __init__(self, galaxies: Galaxies, pivot: float) -> None:
        super().__init__(galaxies, pivot)
        self._mean = float(np.average(galaxies.x, weights=galaxies.weight))
        self._sd = sd = weighted_sd(galaxies.x, galaxies.weight)
        y, y_err, self.offset = gaussian_stand_in(galaxies)
        self._x = (
            galaxies.x - pivot,
            np.maximum(galaxies.x_err, 1e-7 * sd),
            np.maximum(galaxies.x_min - pivot, -1e6 * sd + galaxies.x.min() - pivot),
            np.maximum(galaxies.x_limit_err, galaxies.x_err).clip(min=1e-7 * sd),
        )
        self._y = (y, y_err, galaxies.line_epoch, galaxies.epoch)

    @abstractmethod
    def _skews(self, shape: Floats) -> Floats:
        """The rows (location, scale, shape), and then their derivatives by the epoch."""

    def add(self, line: Floats, shape: Floats, weight: Floats, out: Floats) -> None:
        skews = self._skews(shape)
        skews[0] -= self.pivot
        line = line.copy()
        line[0] += line[7]  # this treatment never has an anchor beside shifted galaxies
        skew_normal_x(*self._x, *self._y, weight, line, skews, out)

    def draw_x(
        self, shape: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        skews = self._skews(shape[None])
        true = draw_skew_normal(*(skews[:3] + skews[3:] * galaxies.epoch), rng=rng)
        return true, draw_within(true, galaxies.x_err, galaxies.x_min, galaxies.x_max, rng)


class _Steady(_SkewNormal):
    """Sampled by mean, sd and shape, since the posterior of location and scale is a thin arc."""

    def __init__(self, galaxies: Galaxies, pivot: float) -> None:
        super().__init__(galaxies, pivot)
        mean, sd = self._mean, self._sd
        self.priors = {
            "x_mean": Uniform(mean - 5 * sd, mean + 5 * sd),
            "x_sd": Uniform(0.05 * sd, 5 * sd),
            "x_shape": Uniform(-15, 15),
        }
        self.support = {"x_sd": (0, math.inf)}
        sd = galaxies.spread()
        skewness = np.average(((galaxies.x - mean) / sd) ** 3, weights=galaxies.weight)
        offset = np.cbrt(2 * np.clip(skewness, -0.85, 0.85) / (4 - math.pi))
        delta = math.sqrt(math.pi / 2) * offset / math.hypot(1, offset)
        self.guesses = np.array([[mean, sd, delta / math.sqrt(1 - delta**2)]])

    def _skews(self, shape: Floats) -> Floats:
        return np.vstack([_location_scale_shape(*shape.T), np.zeros((3, len(shape)))])


class _Drifting(_SkewNormal):
    """Location and scale are linear in the epoch (eqs. 16 and 17), and sampled as they stand."""

    def __init__(self, galaxies: Galaxies, pivot: float) -> None:
        super().__init__(galaxies, pivot)
        epoch = galaxies.epoch
        self._ends = epoch.min(), epoch.max()
        rate = 10 * self._sd / float(np.ptp(epoch))
        reach = 5 * self._sd + rate * abs(float(epoch.mean()))
        self.priors = {
            "x_location": Uniform(self._mean - reach, self._mean + reach),
            "x_location_z": Uniform(-rate, rate),
            "x_scale": Uniform(-reach, reach),
            "x_scale_z": Uniform(-rate, rate),
            "x_shape": Uniform(-15, 15),
        }
        trend, mean = np.polyfit(epoch, galaxies.x, 1)
        sd = (galaxies.x - trend * epoch).std()
        starts = (_location_scale_shape(mean, sd, np.array(s)) for s in (-2, -0.5, 0.5, 2, 6))
        self.guesses = np.array([[at, trend, scale, 0, shape] for at, scale, shape in starts])

    def _skews(self, shape: Floats) -> Floats:
        return np.vstack([shape.T[[0, 2, 4, 1, 3]], np.zeros(len(shape))])

    def allowed(self, shape: Floats) -> Mask:
        return np.asarray(np.minimum(*(shape[:, 2] + t * shape[:, 3] for t in self._ends)) > 0)


def draw_skew_normal(
    location: Floats, scale: Floats, shape: Floats, *, rng: np.random.Generator
) -> Floats:
    folded, plain = rng.normal(size=(2, len(location)))
    return np.asarray(location + scale * (shape * np.abs(folded) + plain) / np.hypot(1, shape))


def _location_scale_shape(mean: Floats, sd: Floats, shape: Floats) -> tuple[Floats, Floats, Floats]:
    shift = math.sqrt(2 / math.pi) * shape / np.hypot(1, shape)
    scale = sd / np.sqrt(1 - shift**2)
    return mean - scale * shift, scale, shape
