"""The line and its evolution: eqs. 21 to 23 of Cannarozzo, Sonnenfeld & Nipoti (2020).

At epoch t = log10((1 + z) / (1 + z_pivot)), true y is normal with

    mean = intercept + zeta t + (slope + eta t) (true x - pivot),    sd = scatter + xi t
"""

import math

import numpy as np

from galscale import Floats, Prior, Uniform, inline, weighted_sd
from galscale_plugins.models.relation.data import Galaxies

LINE = ("intercept", "slope", "scatter")
EVOLUTION = ("zeta", "eta", "xi")
"""The derivatives of `LINE` with respect to the epoch."""
ROWS = (*LINE, *EVOLUTION, "anchor_zeta", "shift")
"""Of an array of lines. The anchor has a zeta of its own, and the others may be shifted in y."""


def intercept_terms(galaxies: Galaxies) -> Floats:
    """What multiplies each of the last two `ROWS` in each galaxy's intercept."""
    return np.array([galaxies.epoch * galaxies.anchored, ~galaxies.anchored])


def line_of_each(line: Floats, galaxies: Galaxies) -> Floats:
    """`LINE` for every galaxy, from one column of `ROWS`."""
    each = line[:3] + line[3:6] * galaxies.line_epoch
    each[0] += (line[6:8] * intercept_terms(galaxies)).sum(axis=0)
    return np.asarray(each)


@inline
def evolve(line: Floats, epoch: float, now: Floats) -> None:
    """Set `now`, with a row for each of `LINE`, from `line`, which has `EVOLUTION` below them."""
    for row in range(3):
        for b in range(now.shape[1]):
            now[row, b] = line[row, b] + epoch * line[row + 3, b]


def default_priors(galaxies: Galaxies, pivot: float) -> dict[str, Prior]:
    """Flat, and wide enough for any line that could pass through the data."""
    y, y_err = galaxies.rough_y()
    height = max(weighted_sd(y, galaxies.weight), float(np.median(y_err)))
    steepest = round_up(10 * height / galaxies.spread())
    reach = 10 * height + steepest * abs(pivot - galaxies.x.mean())
    epoch, rates = galaxies.line_epoch, {}
    span = float(np.ptp(epoch)) or float(np.abs(epoch).max())
    if span:
        changes = (reach, steepest / 2, 2 * height)
        rates = {name: round_up(c / span) for name, c in zip(EVOLUTION, changes, strict=True)}
    farther = 1 + (abs(epoch.mean()) / span if span else 0)
    reach, steepest = round_up(reach * farther), round_up(steepest * farther)
    middle = round(float(y.mean()), 1 - math.floor(math.log10(reach)))
    return {
        "intercept": Uniform(*(float(f"{middle + side:.12g}") for side in (-reach, reach))),
        "slope": Uniform(-steepest, steepest),
        "scatter": Uniform(0, round_up(5 * height)),
        **{name: Uniform(-rate, rate) for name, rate in rates.items()},
    }


def rough_lines(galaxies: Galaxies, pivot: float) -> list[dict[str, float]]:
    """A line near each peak of the posterior. What it leaves out is zero."""
    y, y_err = galaxies.rough_y()
    weight = galaxies.weight / (np.median(y_err) ** 2 + y.var() + y_err**2)
    zeta, epoch = 0.0, galaxies.line_epoch
    if np.ptp(epoch):
        root = np.sqrt(weight)
        zeta = np.linalg.lstsq(galaxies.design() * root[:, None], y * root)[0][-1] / epoch.std()
        y = y - zeta * epoch
    (x_var, covariance), (_, y_var) = np.cov(galaxies.x, y, aweights=weight)
    x_mean, y_mean = np.average([galaxies.x, y], axis=1, weights=weight)
    slopes = [covariance / galaxies.spread() ** 2]
    if galaxies.spread() ** 2 < 0.5 * x_var and len(galaxies) < 2000:
        # When x is mostly noise, steep lines of either sign can fit.
        slopes += [sign * math.sqrt(y_var) / galaxies.spread() for sign in (1, -1)]
    scatter = math.sqrt(max(y_var - covariance**2 / x_var - np.median(y_err) ** 2, y_var / 100))
    return [
        {"intercept": y_mean + s * (pivot - x_mean), "slope": s, "scatter": scatter, "zeta": zeta}
        for s in slopes
    ]


def round_up(value: float) -> float:
    """To two significant digits, so that a printed prior is the prior."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return float(f"{math.ceil(value / unit - 1e-9) * unit:.2g}")
