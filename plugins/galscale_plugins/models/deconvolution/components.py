"""A population's intrinsic photometry, and what it implies about each observed galaxy."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from galscale import Floats

_RATE = 0.4 * math.log(10)
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(9)
_SKEW_THAT_MATTERS = 2e-6
"""A third cumulant, in magnitudes cubed, that would move ln P by about 2e-5."""


class Linear(NamedTuple):
    """A value at a reference redshift, and its derivative by redshift."""

    value: float
    per_z: float = 0.0

    def at(self, dz: Floats) -> Floats:
        return self.value + self.per_z * dz


class TrueMagnitudes(NamedTuple):
    """Eq. 14 as two Gaussians of one variance. The second's share is 0 if one will do."""

    means: Floats
    variance: Floats
    shares: Floats
    log_density: Floats
    """Of the observed photometry: eq. 6, less the selection and a constant."""


@dataclass(frozen=True)
class Component:
    """A Schechter function in magnitude (eq. 2), times a point or a Gaussian in any colours."""

    m_star: Linear
    alpha: float = -1.0
    fraction: Linear | None = None
    """Of the sample. The first component has what the others leave, and None is fitted."""
    colours: tuple[Linear, ...] = ()
    """The mean colours at m*."""
    colour_slopes: tuple[float, ...] | None = None
    """Their derivatives by magnitude."""
    colour_covariance: Floats | None = None

    def log_counts(self, below_star: Floats) -> Floats:
        """ln of the Schechter function at m - m*."""
        return np.asarray(_RATE * -(self.alpha + 1) * below_star - np.exp(-_RATE * below_star))

    def true_magnitudes(self, observed: Floats, covariance: Floats, dz: Floats) -> TrueMagnitudes:
        """`observed` has a column of magnitudes, and then one for each colour."""
        m_star = self.m_star.at(dz)
        centre, variance, log_density = self._along_magnitude(observed, covariance, dz)
        peak = centre
        for _ in range(8):
            bend = _RATE**2 * np.exp(-_RATE * peak)
            pull = bend / _RATE - _RATE * (self.alpha + 1) + (centre - peak) / variance
            peak = peak + pull / (1 / variance + bend)
        sd = (1 / variance + bend) ** -0.5
        offsets = sd * _NODES[:, None]
        heights = self.log_counts(peak + offsets) - (peak + offsets - centre) ** 2 / (2 * variance)
        highest = heights[len(_NODES) // 2]
        weights = np.exp(heights - highest + _NODES[:, None] ** 2 / 2) * _WEIGHTS[:, None]
        total = weights.sum(axis=0)
        mean = (weights * offsets).sum(axis=0) / total
        offsets -= mean
        moments = []
        for _ in range(4):
            weights *= offsets
            moments.append(weights.sum(axis=0) / total)
        split, narrower, shares = _two_gaussians(*moments[1:])
        means = (m_star + peak + mean)[:, None] + split
        return TrueMagnitudes(means, narrower, shares, log_density + highest + np.log(total * sd))

    def _along_magnitude(
        self, observed: Floats, covariance: Floats, dz: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """p(observed | true m) as a Gaussian in m - m*: its mean, variance and ln of its peak."""
        offsets = observed - np.column_stack([each.at(dz) for each in (self.m_star, *self.colours)])
        if not self.colours:
            return offsets[:, 0], covariance[:, 0, 0], -0.5 * np.log(covariance[:, 0, 0])
        if self.colour_covariance is not None:
            covariance = covariance + np.pad(self.colour_covariance, (1, 0))
        track = np.array([1, *(self.colour_slopes or [0] * len(self.colours))], float)
        precision = np.linalg.inv(covariance)
        variance = 1 / (precision @ track @ track)
        centre = variance * np.einsum("ij,ij->i", precision @ track, offsets)
        offsets -= centre[:, None] * track
        misfit = np.einsum("ij,ijk,ik->i", offsets, precision, offsets)
        return centre, variance, -0.5 * (misfit + np.linalg.slogdet(covariance)[1])


def _two_gaussians(second: Floats, third: Floats, fourth: Floats) -> tuple[Floats, Floats, Floats]:
    """Offsets, common variance and shares of the pair that has these central moments."""
    offsets, variance = np.zeros((len(second), 2)), second.copy()
    shares = np.tile([1.0, 0.0], (len(second), 1))
    rows = np.abs(third) > _SKEW_THAT_MATTERS
    third, excess = third[rows], (fourth - 3 * second**2)[rows]
    # The variance u between the two solves 2 u^3 + excess u = third^2.
    between = second[rows]
    for _ in range(25):
        between = (4 * between**3 + third**2) / (6 * between**2 + excess)
    middle = third / between / 2
    half = np.sqrt(middle**2 + between)
    offsets[rows] = np.column_stack([middle - half, middle + half])
    shares[rows] = np.column_stack([half + middle, half - middle]) / (2 * half[:, None])
    variance[rows] -= between
    return offsets, variance, shares
