"""Eq. 21 of Montero-Dorta et al. (2016) by a direct double integral."""

import numpy as np
from scipy import stats
from scipy.interpolate import CubicSpline


def schechter(m, m_star, alpha=-1):
    luminosity = 10 ** (0.4 * (m_star - m))
    return luminosity ** (alpha + 1) * np.exp(-luminosity)


def log_probability(grid, curve, magnitude, error, components, membership):
    """`components` holds (m_star, c1, c2, scatter) for each."""
    x = np.linspace(0.5, 3.6, 15_501)
    likelihood = np.exp(CubicSpline(grid, curve)((10**x).clip(grid[0], grid[-1])))
    m = magnitude + error * np.linspace(-7, 9, 161)
    total = 0
    for (m_star, c1, c2, scatter), share in zip(components, membership, strict=True):
        of_m = stats.norm.pdf(magnitude, m, error) * schechter(m, m_star)
        of_x = stats.norm.pdf(x, 2.5 + c1 + c2 * (m[:, None] - 19), scatter)
        total += share * np.trapezoid(of_x * likelihood, x) @ of_m / of_m.sum()
    return np.log(total)
