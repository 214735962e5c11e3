"""The collar relation that mergers act on, and how much it is seen to evolve."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

import galscale
from galscale import Floats, InputError

SDS = 3
"""The band is this many sd."""


@dataclass(frozen=True)
class Band:
    """The defaults are those of section 3.2 of Liu et al. (2025)."""

    mu: float = 1.51
    beta: float = -0.33
    pivot: float = 11.04
    aperture_kpc: float = 10.0
    z_span: tuple[float, float] = (0.17, 0.37)
    change: tuple[float, float] = (0.0, 0.0)
    """Of mu and beta, from the higher redshift to the lower."""
    sd: tuple[float, float] = (0.007, 0.05)
    mock: bool = False

    @classmethod
    def of(cls, result: galscale.Result) -> Self:
        name, found = result.directory, result.derived
        if result.analysis != "collar":
            raise InputError(f"{name} is a run of {result.analysis}. Give a run of collar.")
        if not result.converged:
            raise InputError(f"The collar run in {name} did not converge, so it sets no limit.")
        if not all(found.get(key, {}).get("sd") for key in ("zeta_mu", "zeta_beta")):
            raise InputError(
                f"The collar run in {name} has only one redshift, so it sets no limit."
            )
        zetas, z_span = (found["zeta_mu"], found["zeta_beta"]), tuple(result.details["z_span"])
        epochs = cls(z_span=z_span).epochs
        return cls(
            found["mu"]["value"],
            found["beta"]["value"],
            result.details["pivot"],
            result.provenance["config"]["aperture_kpc"],
            z_span,
            (-epochs * zetas[0]["value"], -epochs * zetas[1]["value"]),
            (epochs * zetas[0]["sd"], epochs * zetas[1]["sd"]),
            result.provenance["mock"],
        )

    @property
    def epochs(self) -> float:
        """The span in log10(1 + z)."""
        return math.log10((1 + self.z_span[1]) / (1 + self.z_span[0]))

    def zetas(self, changes: Floats) -> Floats:
        """Eqs. 24 and 25, per unit of log10(1 + z). Time runs towards lower redshift."""
        return -changes / self.epochs

    def distances(self, changes: Floats) -> Floats:
        """How far changes in mu and beta lie from those seen, in sd."""
        return np.asarray((changes - self.change) / self.sd)
