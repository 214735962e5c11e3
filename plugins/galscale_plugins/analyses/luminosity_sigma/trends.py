"""Straight lines through the slices' values."""

from typing import NamedTuple, Self

import numpy as np

from galscale import Floats


class Trend(NamedTuple):
    """value + slope dz, beside the constant `mean`."""

    value: float
    value_sd: float
    slope: float
    slope_sd: float
    mean: float
    mean_sd: float
    delta_chi2: float
    """Of the constant, over that of the line."""

    @classmethod
    def of(cls, dz: Floats, values: Floats, errors: Floats, published: bool = False) -> Self:
        """The errors grow to match any excess scatter; `published` takes that scatter alone."""
        errors = honest_errors(dz, values, errors, published)
        mean = float(np.average(values, weights=errors**-2))
        mean_sd = float(values.std() if published and len(dz) > 2 else (errors**-2).sum() ** -0.5)
        if len(dz) < 3:
            return cls(mean, mean_sd, 0.0, 0.0, mean, mean_sd, 0.0)
        (slope, value), covariance = np.polyfit(dz, values, 1, w=1 / errors, cov="unscaled")
        slope_sd, value_sd = np.sqrt(np.diag(covariance))
        return cls(value, value_sd, slope, slope_sd, mean, mean_sd, (slope / slope_sd) ** 2)

    def at(self, dz: Floats) -> Floats:
        return self.value + self.slope * dz


def honest_errors(dz: Floats, values: Floats, errors: Floats, published: bool) -> Floats:
    errors = np.maximum(errors, 1e-12)
    if len(dz) < 3:
        return errors
    errors = np.ones(len(dz)) if published else errors
    misses = (values - np.polyval(np.polyfit(dz, values, 1, w=1 / errors), dz)) / errors
    excess = float(np.sqrt(misses @ misses / (len(dz) - 2)))
    return errors * max(excess, 1e-12 if published else 1)
