"""The relation's likelihoods by brute-force quadrature, straight from their definitions."""

import numpy as np
from scipy import stats
from scipy.integrate import simpson


def y_given_mean(galaxy, means, scatter, log_y):
    """P(observed y) where the line gives `means`, integrating over true y."""
    lo, hi = galaxy["y_err_lo"], galaxy["y_err_hi"]
    if lo == hi and not log_y:
        return stats.norm.pdf(galaxy["y"], means, np.hypot(scatter, lo))

    def measured(true):
        miss = (10**true if log_y else true) - galaxy["y"]
        return (
            np.exp(-0.5 * (miss / np.where(miss > 0, hi, lo)) ** 2) * np.sqrt(2 / np.pi) / (lo + hi)
        )

    if scatter == 0:
        return measured(means)
    offsets = np.linspace(-12, 12, 2401)
    return simpson(
        measured(means[:, None] + scatter * offsets) * stats.norm.pdf(offsets), x=offsets
    )


def numerator(galaxy, line, pivot, density, log_y):
    intercept, slope, scatter = line
    nested = log_y or galaxy["y_err_lo"] != galaxy["y_err_hi"]
    m = galaxy["x"] + galaxy["x_err"] * np.linspace(-30, 12, 1681 if nested else 20_001)
    of_x = np.exp(stats.norm.logpdf(galaxy["x"], m, galaxy["x_err"]) + density(m))
    matter = of_x > 1e-40 * of_x.max()
    of_y = y_given_mean(galaxy, intercept + slope * (m[matter] - pivot), scatter, log_y)
    return simpson(of_x[matter] * of_y, x=m[matter])


def parent(galaxy, line, pivot, means, width, weights, log_y=False):
    def density(m):
        return np.log(stats.norm.pdf(m[:, None], means, width) @ weights + 1e-300)

    m = np.linspace(means[0] - 9 * width, means[-1] + 9 * width, 8001)
    passes = stats.norm.cdf(m, galaxy["x_min"], galaxy["x_err"]) if galaxy["x_min"] > -np.inf else 1
    if galaxy["x_max"] < np.inf:
        passes = passes - stats.norm.cdf(m, galaxy["x_max"], galaxy["x_err"])
    selected = simpson(np.exp(density(m)) * passes, x=m)
    return np.log(numerator(galaxy, line, pivot, density, log_y) / selected)


def published(galaxy, line, pivot, location, scale, shape, log_y=False):
    def density(m):
        passes = stats.norm.logcdf(m, galaxy["x_min"], galaxy["x_err"])
        return np.minimum(stats.skewnorm.logpdf(m, shape, location, scale) - passes, 600)

    return np.log(numerator(galaxy, line, pivot, density, log_y))
