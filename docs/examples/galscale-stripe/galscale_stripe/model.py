"""A model in plain NumPy. It takes the masses as exact, so a cut on them does no harm."""

import numpy as np
import xarray as xr

import galscale
from galscale import Floats, Uniform


class Saturating(galscale.PopulationModel):
    """sigma = ceiling m / (m + knee), for m = M* / 1e11, with scatter in km/s."""

    columns = ("log_mstar", "sigma", "sigma_err")

    def __init__(self, data: xr.Dataset) -> None:
        self.data = data
        self.priors = {
            "ceiling": Uniform(0, 1000),
            "knee": Uniform(0, 5),
            "scatter": Uniform(0, 200),
        }

    def _mean_and_sd(self, theta: Floats) -> tuple[Floats, Floats]:
        ceiling, knee, scatter = theta.T[:, :, None]
        mass = 10 ** (self.data["log_mstar"].values - 11)
        return ceiling * mass / (mass + knee), np.hypot(scatter, self.data["sigma_err"].values)

    def pointwise(self, theta: Floats) -> Floats:
        mean, sd = self._mean_and_sd(theta)
        return -0.5 * ((self.data["sigma"].values - mean) / sd) ** 2 - np.log(
            sd * np.sqrt(2 * np.pi)
        )

    def simulate(self, theta: Floats, rng: np.random.Generator) -> xr.Dataset:
        mean, sd = self._mean_and_sd(theta[None])
        return self.data.assign(sigma=("galaxy", rng.normal(mean[0], sd[0])))
