"""What follows from a fitted relation."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from galscale import Fit, Floats, derived_from
from galscale_plugins.models.relation.data import epoch_of

REFERENCE_MASS = 11.0


@dataclass(frozen=True)
class Evolution:
    """Posterior draws of the mean relation. Results have the draws along their last axis."""

    intercept: Floats
    slope: Floats
    zeta: Floats
    eta: Floats
    pivot: float
    z_pivot: float

    @classmethod
    def of(cls, fit: Fit) -> Self:
        zero = np.zeros(fit.posterior["slope"].size)
        intercept, slope, zeta, eta = (
            fit.posterior[name].values.ravel() if name in fit.posterior else zero
            for name in ("intercept", "slope", "zeta", "eta")
        )
        return cls(intercept, slope, zeta, eta, fit.details["pivot"], fit.details["z_pivot"])

    def slope_at(self, z: ArrayLike) -> Floats:
        return self.slope + self.eta * epoch_of(z, self.z_pivot)[..., None]

    def zeta_at(self, log_mstar: float) -> Floats:
        """The exponent of 1 + z at that mass. Eqs. 32 and 34 of the paper drop the second term."""
        return self.zeta + self.eta * (log_mstar - self.pivot)

    def log_sigma(self, log_mstar: ArrayLike, z: ArrayLike) -> Floats:
        at_pivot = self.intercept + self.zeta * epoch_of(z, self.z_pivot)[..., None]
        above = np.asarray(log_mstar, float)[..., None] - self.pivot
        return np.asarray(at_pivot + self.slope_at(z) * above)

    def log_mstar(self, log_sigma: Floats, z: float) -> Floats:
        return self.pivot + (log_sigma - self.log_sigma(self.pivot, z)) / self.slope_at(z)


def quantities(
    fit: Fit, between: tuple[float, float], highest_mass: float
) -> dict[str, dict[str, float]]:
    """The terms of eqs. 31 to 34, and the figures of section 6."""
    relation, (late, early) = Evolution.of(fit), between
    growth = relation.log_sigma(REFERENCE_MASS, early) - relation.log_sigma(REFERENCE_MASS, late)
    draws = {
        "log_sigma_11": relation.log_sigma(REFERENCE_MASS, 0),
        "slope_z0": relation.slope_at(0),
        "zeta_11": relation.zeta_at(REFERENCE_MASS),
        "sigma_factor": 10**growth,
        # Above this mass, sigma exceeds that of even the heaviest galaxy on the later relation.
        "log_mstar_must_lose": relation.log_mstar(relation.log_sigma(highest_mass, late), early),
    }
    return {name: derived_from(each) for name, each in draws.items()}


def offset_effect(plain: Fit, offset: Fit) -> dict[str, dict[str, float]]:
    """How a prior on the mass offsets moves zeta, and how much doubt it adds."""
    before, after = plain.parameters["zeta"], offset.parameters["zeta"]
    added = max(after.sd**2 - before.sd**2, 0) ** 0.5
    found = {"zeta_shift_by_offset": {"value": after.median - before.median, "sd": added}}
    free = [k for k, each in offset.parameters.items() if k.startswith("x_offset") and each.sd]
    if free:
        columns = [offset.posterior[name].values.ravel() for name in free]
        design = np.column_stack([*columns, np.ones(len(columns[0]))])
        rate = np.linalg.lstsq(design, Evolution.of(offset).zeta)[0][:-1].sum()
        slope = offset.parameters["slope"]
        found["zeta_per_dex_of_offset"] = {"value": rate, "sd": abs(rate * slope.sd / slope.median)}
    return found
