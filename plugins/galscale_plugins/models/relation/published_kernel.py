"""The likelihood of the published treatment, laid out like those in `mixture_kernels`."""

import math

import numpy as np

from galscale import Floats, inline, kernel
from galscale_plugins.models.relation.line import evolve
from galscale_plugins.models.vector_math import exp, log, normal_cdf

_NEGLIGIBLE = 1e-7
_MOST_NODES = 2000
_TINY = 1e-280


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
def skew_normal_x(
    x: Floats, x_err: Floats, x_min: Floats, limit_err: Floats, y: Floats, y_err: Floats,
    line_epoch: Floats, epoch: Floats, weight: Floats, lines: Floats, skews: Floats, out: Floats,
) -> None:  # fmt: skip
    """The three Gaussians in m merge into one; the rest is left to the trapezoid rule.

    The integrand is log-concave, so the rule walks outwards from near the peak until the nodes
    stop mattering. That follows the long low tail of a galaxy on the limit as far as it goes.

    `skews` has the rows (location, scale, shape), and then their derivatives by the epoch.
    """
    line, skew = np.empty((3, lines.shape[1])), np.empty((3, lines.shape[1]))
    work = np.empty((8, line.shape[1]))
    centre, precision, tilt, start = work[0], work[1], work[2], work[3]
    step, power, total, constant = work[4], work[5], work[6], work[7]
    location = skew[0]
    for i in range(len(x)):
        evolve(lines, line_epoch[i], line)
        evolve(skews, epoch[i], skew)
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
