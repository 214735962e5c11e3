"""Settings of `merger simulate`. The defaults are galscale's own choices, not the paper's."""

from collections.abc import Iterator
from typing import Literal, Self

from pydantic import Field, model_validator

from galscale import AnalysisConfig, Config
from galscale_simulations.mergers.config import Directory, Positive
from galscale_simulations.mergers.equilibrium import Halo

STARS, ACCURACY = 12_000, 0.4
"""The resolution of the library."""
SIZE_POWER = 0.6
"""A satellite's size goes as this power of its mass."""
_PERICENTRE = 0.05


class HaloConfig(Config):
    mass: Positive = Field(49.0, description="Over the stellar mass.")
    concentration: float = Field(8.0, ge=2, description="r_vir / r_s, at least 2.")
    scale: Positive = Field(11.6, description="r_s / R_e.")

    @property
    def halo(self) -> Halo:
        return Halo(self.mass, self.concentration, self.scale)


class SimulateConfig(AnalysisConfig):
    xi: float = Field(
        0.2, gt=0, le=1, description="The satellite's stellar mass over the main one's."
    )
    orbit: Literal["head-on", "off-axis"] = Field("head-on", description="Both are parabolic.")
    pericentre: float = Field(_PERICENTRE, gt=0, le=1, description="If off-axis, in virial radii.")
    satellite_size: Positive | None = Field(
        None, description="Its R_e over the main galaxy's. Default: xi^0.6.", examples=[0.4]
    )
    preset: Literal["default", "quick"] = Field(
        "default", description='"quick" takes about a minute, and is too coarse for science.'
    )
    stars: int | None = Field(
        None,
        ge=500,
        description="In the main galaxy: 500 up. Default: 12,000.",
        examples=[20000],
    )
    softening: Positive | None = Field(
        None, description="Of a star, in r*. Default: 0.1 at 12,000 stars.", examples=[0.1]
    )
    accuracy: Positive = Field(ACCURACY, description="Scales every time step.")
    settle: Positive = Field(128.0, description="Time to run on after the centres have merged.")
    max_time: Positive = Field(4000.0, description="Give up then. The unit is sqrt(r*^3 / G M*).")
    extend: Directory = Field(
        None, description="Go on from a run that stopped at its max_time.", examples=["runs/short"]
    )
    control: bool = Field(True, description="Also run the main galaxy alone, and subtract it.")
    initial_conditions: Literal["gadget4", "swift"] | None = Field(
        None, description="Only write them, for this code.", examples=["swift"]
    )
    re_kpc: Positive = Field(8.5, description="The main galaxy's size, in the files.")
    log_mstar: float = Field(11.3, gt=4, lt=14, description="Its stellar mass.")
    halo: HaloConfig = Field(HaloConfig(), description="The main galaxy's halo.")
    satellite_halo: HaloConfig = Field(
        HaloConfig(), description="The satellite's, on its own scale."
    )

    @model_validator(mode="after")
    def _pericentre_is_used(self) -> Self:
        if self.orbit == "head-on" and self.pericentre != _PERICENTRE:
            raise ValueError('pericentre needs the orbit "off-axis"')
        return self

    def warnings(self) -> Iterator[str]:
        if self.star_count < STARS:
            yield (
                f"{self.star_count:,} stars are too coarse for science: particle noise heats "
                f"them. Use {STARS:,} or more."
            )

    @property
    def size_ratio(self) -> float:
        return self.satellite_size or float(self.xi**SIZE_POWER)

    @property
    def star_count(self) -> int:
        return self.stars or (2000 if self.preset == "quick" else STARS)

    @property
    def star_softening(self) -> float:
        return self.softening or 0.1 * (self.star_count / STARS) ** (-1 / 3)
