"""The treatment of Cannarozzo, Sonnenfeld & Nipoti (2020): true x describes the selected sample.

    P(x, y) = int N(x | m) N(y | m) p(m) / Phi((m - x_min) / x_err) dm       (eqs. 26 and 40)

with a skew-normal p(m) (eqs. 14 and 15). It is sampled by its mean, sd and shape, since the
posterior of the paper's location and scale is a thin arc.
"""

import math

import numpy as np

from galscale import Floats, InputError, Uniform, weighted_sd
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.stand_in import gaussian_stand_in
from galscale_plugins.models.relation.treatment import Treatment, observe_within
from galscale_plugins.models.vector_math import exp, inline, kernel, log, normal_cdf

_NEGLIGIBLE = 1e-7
_MOST_NODES = 2000
_TINY = 1e-280


class PublishedTreatment(Treatment):
    def __init__(self, galaxies: Galaxies, pivot: float) -> None:
        if np.isfinite(galaxies.x_max).any():
            raise InputError(
                "The published treatment cannot normalise an upper limit on x. "
                "Use treatment = 'parent'."
            )
        mean = float(np.average(galaxies.x, weights=galaxies.weight))
        sd = weighted_sd(galaxies.x, galaxies.weight)
        self.priors = {
            "x_mean": Uniform(mean - 5 * sd, mean + 5 * sd),
            "x_sd": Uniform(0.05 * sd, 5 * sd),
            "x_shape": Uniform(-15, 15),
        }
        self.support = {"x_sd": (0, math.inf)}
        self.guess = _skew_normal_by_moments(galaxies, mean)
        self._pivot = pivot
        y, y_err, self.offset = gaussian_stand_in(galaxies)
        self._data = (
            galaxies.x - pivot,
            np.maximum(galaxies.x_err, 1e-7 * sd),
            np.maximum(galaxies.x_min - pivot, -1e6 * sd + galaxies.x.min() - pivot),
            np.maximum(galaxies.x_limit_err, galaxies.x_err).clip(min=1e-7 * sd),
            y,
            y_err,
        )

    def add(self, line: Floats, shape: Floats, weight: Floats, out: Floats) -> None:
        location, scale, skew = _location_scale_shape(*shape.T)
        rows = np.array([location - self._pivot, scale, skew])
        _likelihood(*self._data, weight, line, rows, out)

    def draw_x(
        self, shape: Floats, galaxies: Galaxies, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        location, scale, skew = _location_scale_shape(*shape)
        folded, plain = rng.normal(size=(2, len(galaxies)))
        true = location + scale * (skew * np.abs(folded) + plain) / math.hypot(1, skew)
        return true, observe_within(true, galaxies.x_err, galaxies, rng)


def _location_scale_shape(mean: Floats, sd: Floats, shape: Floats) -> tuple[Floats, Floats, Floats]:
    shift = math.sqrt(2 / math.pi) * shape / np.hypot(1, shape)
    scale = sd / np.sqrt(1 - shift**2)
    return mean - scale * shift, scale, shape


def _skew_normal_by_moments(galaxies: Galaxies, mean: float) -> Floats:
    sd = galaxies.spread()
    skewness = np.average(((galaxies.x - mean) / sd) ** 3, weights=galaxies.weight)
    offset = np.cbrt(2 * np.clip(skewness, -0.85, 0.85) / (4 - math.pi))
    delta = math.sqrt(math.pi / 2) * offset / math.hypot(1, offset)
    return np.array([mean, sd, delta / math.sqrt(1 - delta**2)])


@inline
def _integrand(
    m: float, centre: float, precision: float, location: float, tilt: float, limit: float,
    sharpness: float,
) -> tuple[float, float]:  # fmt: skip
    """(a, b) such that the integrand, less its constants, is a e^b."""
    skew, skew_power = normal_cdf(tilt * (m - location))
    cut, cut_power = normal_cdf(sharpness * (m - limit))
    return skew / cut, skew_power - cut_power - 0.5 * precision * (m - centre) ** 2


@kernel
def _likelihood(
    x: Floats, x_err: Floats, x_min: Floats, limit_err: Floats, y: Floats, y_err: Floats,
    weight: Floats, line: Floats, skew: Floats, out: Floats,
) -> None:  # fmt: skip
    """The three Gaussians in m merge into one; the rest is left to the trapezoid rule.

    The integrand is log-concave, so the rule walks outwards from near the peak until the nodes
    stop mattering. That follows the long low tail of a galaxy on the limit as far as it goes.
    """
    work = np.empty((8, line.shape[1]))
    centre, precision, tilt, start = work[0], work[1], work[2], work[3]
    step, power, total, constant = work[4], work[5], work[6], work[7]
    location = skew[0]
    for i in range(len(x)):
        of_x, limit, sharpness = 1 / x_err[i] ** 2, x_min[i], 1 / limit_err[i]
        for b in range(len(total)):
            slope, offset = line[1, b], y[i] - line[0, b]
            of_y = 1 / (line[2, b] ** 2 + y_err[i] ** 2 + _TINY)
            of_parent = 1 / (skew[1, b] ** 2 + _TINY)
            p = of_x + of_parent + slope * slope * of_y
            m = (
                x[i]
                + ((location[b] - x[i]) * of_parent + slope * (offset - slope * x[i]) * of_y) / p
            )
            misfit = (m - x[i]) ** 2 * of_x + (m - location[b]) ** 2 * of_parent
            misfit += (offset - slope * m) ** 2 * of_y
            a = skew[2, b] * math.sqrt(of_parent)
            h = 1 / math.sqrt(p + a * a)
            centre[b], precision[b], tilt[b], step[b] = m, p, a, h
            start[b] = m + a * a * h * h * (location[b] - m) if a * (m - location[b]) < 0 else m
            constant[b] = log(h * math.sqrt(of_x * of_y * of_parent)) - 0.5 * misfit
        for b in range(len(total)):
            total[b], power[b] = _integrand(
                start[b], centre[b], precision[b], location[b], tilt[b], limit, sharpness
            )
        for direction in (1, -1):
            for node in range(1, _MOST_NODES):
                unfinished = 0
                for b in range(len(total)):
                    m = start[b] + direction * node * step[b]
                    factor, exponent = _integrand(
                        m, centre[b], precision[b], location[b], tilt[b], limit, sharpness
                    )
                    added = factor * exp(min(exponent - power[b], 600.0))
                    total[b] += added
                    unfinished += added > _NEGLIGIBLE * total[b]
                if not unfinished:
                    break
        row = out[min(i, len(out) - 1)]
        for b in range(len(total)):
            value = constant[b] + power[b] + log(total[b] * (2 / (2 * math.pi) ** 1.5))
            row[b] += weight[i] * value
