"""Settings of the collar analysis, and the numbers that it takes from Liu et al. (2025)."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from galscale import Config, FitConfig

PIVOT, LOWEST_MASS = 11.04, 10.9
Z_RANGE, Z_SPAN = (0.15, 0.4), (0.17, 0.37)
"""Of the sample, and between its outer bins."""
BIN_SCATTER = (0.007, 0.05)
"""Of the intercept and slope."""

Size = Annotated[float, Field(ge=0)]


class MockConfig(Config):
    cut: Literal["collar", "flux", "total"] = Field(
        "collar", description='In "collar" mass and flux, in "flux" alone, or in "total" mass.'
    )
    intercept: float = Field(1.51, description="The true gamma10 at 11.04 and z = 0.3.")
    slope: float = Field(-0.33, description="The true slope.")
    scatter: Size = Field(0.1, description="The true intrinsic scatter.")
    zeta_mu: float = Field(0.0, description="The intercept's change per unit of log10(1 + z).")
    zeta_beta: float = Field(0.0, description="The slope's.")
    mass_err: Size = Field(0.13, description="The typical error on log_mstar.")


class OtherConfig(Config):
    re_kpc: str | None = Field(None, description="A column of other radii.", examples=["re_i"])
    sersic_n: str | None = Field(None, description="Their indices.", examples=["n_i"])
    log_mstar: str = Field("log_mstar", description="Their masses.")
    log_m10: str | None = Field(None, description="Or another collar mass.", examples=["logm_10"])

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.re_kpc) != bool(self.sersic_n) or (self.re_kpc and self.log_m10):
            raise ValueError("give either re_kpc and sersic_n, or log_m10")
        return self


class CollarConfig(FitConfig):
    preset: Literal["default", "published"] = Field(
        "default", description='"published" follows Liu et al. (2025).'
    )
    aperture_kpc: float = Field(10.0, gt=0, description="Where mass and slope are measured.")
    ml_gradient: float = Field(
        0.0, gt=-1, lt=1, description="dlog(M/L) / dlog R; negative for blue outskirts."
    )
    bins: int = Field(4, ge=1, le=50, description="Redshift bins of equal width.")
    z_range: tuple[Size, Size] | None = Field(
        None, description="Default: the table's.", examples=[list(Z_RANGE)]
    )
    pivot: float | None = Field(
        None, description="Where the intercept holds. Default: the median.", examples=[PIVOT]
    )
    z_pivot: Size | None = Field(
        None, description="Where the unbinned fit holds. Default: the median.", examples=[0.3]
    )
    log_m10_min: float | None = Field(
        None, description="A floor under any other limit.", examples=[LOWEST_MASS]
    )
    log_mstar_min: float | None = Field(
        None, description="The total mass at which the table was cut.", examples=[11.0]
    )
    magnitude: str = Field("mag_r", description="The column in which the table is flux-limited.")
    completeness: float | None = Field(
        None, ge=0.5, lt=1, description="At the mass limit. Default: 0.99.", examples=[0.95]
    )
    floor: tuple[Size, Size] = Field(
        BIN_SCATTER, description="The systematic sd of the change in intercept, and in slope."
    )
    other: OtherConfig = Field(OtherConfig(), description="A second measurement, to compare.")
    mock: MockConfig = Field(MockConfig(), description="The truth behind `mock` and `--demo`.")

    @property
    def published(self) -> bool:
        return self.preset == "published"
