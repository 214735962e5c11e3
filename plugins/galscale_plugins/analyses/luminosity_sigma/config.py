"""Settings of the luminosity-sigma analysis."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from galscale import Config, FitConfig, PriorSetting, listed
from galscale_plugins.analyses.luminosity_sigma import cmass


def _with_slope(given: Any) -> Any:
    return (given, 0) if isinstance(given, int | float) else given


def _as_file(given: Any) -> Any:
    return {"file": given} if isinstance(given, str) else given


LinearSetting: TypeAlias = Annotated[tuple[float, float], BeforeValidator(_with_slope)]
"""A value at `z_ref`, or that and its derivative by redshift."""
Positive: TypeAlias = Annotated[float, Field(gt=0)]


class ComponentConfig(Config):
    m_star: LinearSetting | None = None
    alpha: float = Field(-1.0, gt=-3, lt=3)
    fraction: LinearSetting | None = None
    colours: tuple[LinearSetting, ...] = ()
    colour_slopes: tuple[float, ...] | None = None
    colour_covariance: tuple[tuple[float, ...], ...] | None = None


class MockConfig(Config):
    c1_rs: float = Field(-0.0547, description="At z = 0.55, before the aperture correction.")
    c1_rs_z: float = Field(0.452, description="Its derivative by redshift.")
    c2_rs: float = Field(-0.070, description="The red sequence's slope.")
    scatter_rs: float = Field(0.047, ge=0, description="Its scatter.")
    c1_bc: float = Field(-0.14, description="The blue cloud's zero point.")
    c2_bc: float = Field(-0.07, description="Its slope.")
    scatter_bc: float = Field(0.12, ge=0, description="Its scatter.")
    sigma_err: Positive = Field(30.0, description="The typical error, in km/s.")


class LuminositySigmaConfig(FitConfig):
    ess: int = Field(1000, ge=100, description="Effective draws wanted of each parameter.")
    priors: dict[str, PriorSetting] = Field(
        {}, description="Priors by parameter name.", examples=[{"c2_rs": "normal(-0.07, 0.02)"}]
    )
    preset: Literal["default", "published"] = Field(
        "default", description='"published" follows Montero-Dorta et al. (2016).'
    )
    population: Literal["cmass", "own"] | None = Field(
        None,
        description='"cmass" supplies its components and more. Default: so for the boss survey.',
        examples=["cmass"],
    )
    band: str | None = Field(None, description="The relation is against mag_BAND.", examples=["i"])
    z_range: tuple[float, float] | None = Field(
        None, description="Default: the table's, or that of CMASS.", examples=[[0.4, 0.7]]
    )
    z_ref: Positive = Field(
        cmass.Z_REF,
        description="Where each [value, slope] holds, and the band is shifted to. Outside CMASS, "
        "the default is the median redshift.",
    )
    z_pivot: Positive | None = Field(
        None,
        description="Where the unbinned fit holds. Default: z_ref, if that is amid the data.",
        examples=[0.55],
    )
    slice_width: Positive = Field(0.01, description="In redshift.")
    min_galaxies: int = Field(1000, ge=30, description="Thinner slices are merged.")
    unbinned: bool = Field(True, description="Also fit all redshifts at once.")
    bootstrap: int = Field(0, ge=0, description="Resamples of each slice.")
    fit_fractions: bool = Field(False, description="Fit the fractions, even where they are given.")
    order: Literal["scatter", "mean", "none"] | None = Field(
        None,
        description="Later components have more scatter, or a lower mean. Default: scatter, "
        "or none with colours.",
        examples=["scatter"],
    )
    colours: Annotated[tuple[str, ...], BeforeValidator(listed)] = Field(
        (), description="Colours that inform membership.", examples=[["g-r", "r-i"]]
    )
    sigma_grid: tuple[float, ...] | None = Field(
        None,
        min_length=2,
        description="The km/s of sigma_lnl, or its first and last, if the file does not say.",
        examples=[[0, 850]],
    )
    mag_pivot: float = Field(
        19.0, description="Where c1 holds. Outside CMASS, the default is the median magnitude."
    )
    abs_mag_pivot: float = Field(-23.0, description="The absolute one, for the zero point.")
    fibre_radius: Positive | None = Field(None, description="In arcsec.", examples=[1.0])
    aperture_exponent: float = Field(0.048, ge=0, description="Of R_e over the fibre's radius.")
    aperture_factor: Positive | None = Field(
        None, description="Observed sigma over sigma_e where the two are equal.", examples=[0.98]
    )
    size_a: LinearSetting | None = Field(
        None,
        description="log re_arcsec at mag_pivot, if the table has none.",
        examples=[[0.2, 1.5]],
    )
    size_b: LinearSetting | None = Field(
        None, description="Its derivative by magnitude.", examples=[-0.4]
    )
    filter: str | None = Field(
        None, description="kcorrect's name for the band, to K-correct.", examples=["decam_z"]
    )
    k_correction: Annotated[dict[Literal["file"], str], BeforeValidator(_as_file)] = Field(
        {}, description="Or a table with the columns z and k.", examples=[{"file": "k.csv"}]
    )
    fading: float | None = Field(
        None, description="Passive fading, in magnitudes per unit redshift.", examples=[1.18]
    )
    component: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9]+$")], ComponentConfig] = Field(
        {},
        description="Each population, the red sequence first, as [component.NAME].",
        examples=[{"rs.m_star": [20.37, 4.425], "bc.m_star": 20.7, "bc.fraction": 0.38}],
    )
    mock: MockConfig = Field(MockConfig(), description="The truth behind `mock` and `--demo`.")

    @model_validator(mode="after")
    def _rising(self) -> Self:
        if self.z_range and self.z_range[0] >= self.z_range[1]:
            raise ValueError("z_range needs the lower redshift first")
        return self

    @property
    def published(self) -> bool:
        return self.preset == "published"
