"""Settings of `merger-evolve`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from galscale_simulations.growth.config import History

Size = Annotated[float, Field(ge=0)]


class EvolveConfig(History):
    z_from: Size = Field(0.37, description="The redshift at which the catalogue holds.")
    z_to: Size = Field(0.17, description="The lower one to which it is moved.")
    f_m: float | None = Field(
        None, gt=0, le=3, description="The mean growth in mass. Default: EMERGE's.", examples=[0.1]
    )
    mass_err: Size = Field(0.1, description="The error that is added to each log mass.")
    gamma10_err: Size = Field(0.02, description="Likewise, to gamma10.")
    size_err: Size = Field(0.03, description="To each log radius.")
    sigma_err: Size = Field(0.03, description="To each log dispersion.")
    log_m10_min: float | None = Field(
        None,
        description="The limit on observed collar mass. Default: the lowest that is complete.",
        examples=[10.9],
    )
    log_mstar_min: float | None = Field(None, description="Likewise.", examples=[11.1])
    log_m10_pivot: float | None = Field(
        None, description="Where mu holds. Default: the median.", examples=[11.04]
    )
    log_mstar_pivot: float | None = Field(
        None, description="Where the other intercepts hold.", examples=[11.3]
    )

    @model_validator(mode="after")
    def _forward_in_time(self) -> Self:
        if self.z_to >= self.z_from:
            raise ValueError("z_to must be lower than z_from, since mergers cannot be undone")
        return self
