"""A model whose posterior and evidence are known exactly."""

import math

import numpy as np
import xarray as xr

from galscale.arrays import Floats
from galscale.interfaces import PopulationModel
from galscale.priors import Normal


class GaussianMean(PopulationModel):
    """Values (a, b) with unit errors about unknown means, whose priors are N(0, 10)."""

    PRIOR_SD = 10.0

    def __init__(self, size: int = 25) -> None:
        self._values = np.random.default_rng(0).normal([1, -2], size=(size, 2))
        self.data = xr.Dataset({"value": (("galaxy", "axis"), self._values)})
        self.priors = dict.fromkeys("ab", Normal(0, self.PRIOR_SD))
        self.posterior_sd = (size + self.PRIOR_SD**-2) ** -0.5
        self.posterior_mean = self._values.sum(axis=0) * self.posterior_sd**2

    def pointwise(self, theta: Floats) -> Floats:
        squares = ((self.data["value"].values - theta[:, None]) ** 2).sum(axis=2)
        return np.asarray(-0.5 * squares - math.log(2 * math.pi))

    def simulate(self, theta: Floats, rng: np.random.Generator) -> xr.Dataset:
        return self.data.copy(data={"value": rng.normal(theta, size=self._values.shape)})

    @property
    def log_evidence(self) -> float:
        """ln(likelihood x prior / posterior), taken at the posterior's mean."""
        mean = self.posterior_mean
        prior_over_posterior = 2 * math.log(self.posterior_sd / self.PRIOR_SD)
        prior_over_posterior -= 0.5 * float(mean @ mean) / self.PRIOR_SD**2
        return float(self.log_likelihood(mean[None])[0]) + prior_over_posterior
