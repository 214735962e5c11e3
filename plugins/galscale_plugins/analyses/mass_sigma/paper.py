"""Numbers from Cannarozzo, Sonnenfeld & Nipoti (2020)."""

from typing import NamedTuple

from galscale import Prior, Uniform

PIVOT, Z_PIVOT = 11.321, 0.10436
LOWEST_MASS, HIGHEST_MASS = 10.5, 12.19
LOCAL = {"intercept": (2.287, 0.004), "slope": (0.176, 0.011), "scatter": (0.075, 0.003)}
"""Table 5: the SDSS relation, with its errors."""
SIZE_EVOLUTION = (-1.05, 0.45)
"""Section 5.3: the middle and half the range of a_R in the literature."""

PRIORS: dict[str, Prior] = {
    "intercept": Uniform(1, 3),
    "slope": Uniform(0, 1),
    "scatter": Uniform(0, 1),
    **dict.fromkeys(("zeta", "eta", "xi"), Uniform(-2, 2)),
}
"""Table 4, for the relation."""


def mass_priors(model: str, extended: bool) -> dict[str, Prior]:
    """Table 4, for the skew-normal distribution of masses."""
    ranges = [(10, 13), (15, 30), (0, 2), (-10, 10), (-5, 15)]
    if not model.startswith("local"):
        ranges = [
            (7, 13),
            (-5, 5) if extended else (0, 10),
            (-5, 5),
            (-5, 5) if extended and model == "const_nes" else (-10, 10),
            (-10, 10) if model.startswith("const") and not extended else (-15, 15),
        ]
    names = ("x_location", "x_location_z", "x_scale", "x_scale_z", "x_shape")
    return {name: Uniform(*each) for name, each in zip(names, ranges, strict=True)}


class Literature(NamedTuple):
    """log sigma = mu + beta m + gamma m^2, with m = log M* - `PIVOT` (eq. 35)."""

    z: float
    reference: str
    mu: float
    beta: float
    masses: tuple[float, float] = (10.5, 12.0)
    gamma: float = 0.0


LITERATURE = (
    Literature(0.2, "Auger+ 2010", 2.38, 0.24, (11, 12)),
    Literature(0.2, "Auger+ 2010, with scatter", 2.38, 0.18, (11, 12)),
    Literature(0.2, "Hyde & Bernardi 2009, linear", 2.32, 0.29, (10.5, 11.5)),
    Literature(0.2, "Hyde & Bernardi 2009, quadratic", 2.32, 0.24, gamma=-0.044),
    Literature(0.35, "Damjanov+ 2018", 2.37, 0.25, (10.5, 11.4)),
    Literature(0.35, "Zahid+ 2016", 2.38, 0.31),
    Literature(0.35, "Mason+ 2015", 2.39, 0.18),
    Literature(1.23, "Belli+ 2014", 2.48, 0.30, (10.59, 11.35)),
    Literature(1.23, "Mason+ 2015", 2.43, 0.18),
    Literature(2, "Mason+ 2015", 2.46, 0.18),
)
"""Table 7."""
