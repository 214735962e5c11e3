"""The logarithm of a column whose errors are linear."""

import math

import numpy as np
import xarray as xr

from galscale import Floats, Observable

_LN10 = math.log(10)


class Logarithm(Observable):
    """log10 of a column, with Gaussian errors in dex that leave a regression on it unbiased.

    Taking f = error / value from the noisy value ties each galaxy's error to its noise. If errors
    grow as value^gamma, then ln(value) + (2 gamma - 3/2) f^2 cancels that to first order in f^2.
    gamma is measured from the catalogue: 0 for constant errors, 1 for constant fractions.
    """

    def __init__(self, column: str = "sigma") -> None:
        self.column = column
        self.needs = {column: "", f"{column}_err": ""}
        self.gives = {f"log_{column}": "dex", f"log_{column}_err": "dex"}

    def derive(self, catalog: xr.Dataset) -> xr.Dataset:
        value, fraction, growth = self._measure(catalog)
        logs = np.log(value) + (2 * growth - 1.5) * _damped_square(fraction), fraction
        derived = zip(self.gives, logs, strict=True)
        return catalog.assign({name: ("galaxy", each / _LN10) for name, each in derived})

    def limit(self, catalog: xr.Dataset, limit: Floats) -> tuple[Floats, Floats]:
        """A limit on the linear column in dex, and the error that each galaxy would have there."""
        value, fraction, growth = self._measure(catalog)
        fraction = fraction * (limit / value) ** (growth - 1)
        return (np.log(limit) + (growth - 0.5) * _damped_square(fraction)) / _LN10, fraction / _LN10

    def _measure(self, catalog: xr.Dataset) -> tuple[Floats, Floats, float]:
        value, error = (catalog[name].values for name in self.needs)
        noisy = error > 0
        growth = 1.0
        if noisy.sum() > 2 and np.ptp(value[noisy]) > 0:
            (variance, covariance), _ = np.cov(np.log(value[noisy]), np.log(error[noisy]))
            growth = float(np.clip(covariance / variance, 0, 1))
        return value, error / value, growth


def _damped_square(fraction: Floats) -> Floats:
    """f^2, held back where the expansion in it fails."""
    return np.asarray(np.minimum(fraction, 0.5) ** 2)
