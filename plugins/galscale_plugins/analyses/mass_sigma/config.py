"""Settings of the mass-sigma analysis."""

from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from galscale import Config, Filters, FitConfig, PriorSetting, listed
from galscale_plugins.analyses.mass_sigma import paper

ModelName: TypeAlias = Literal["const", "evo", "const_nes", "evo_nes"]
Name: TypeAlias = Annotated[str, BeforeValidator(str)]
Names: TypeAlias = Annotated[tuple[Name, ...], BeforeValidator(listed)]
Measured: TypeAlias = tuple[float, Annotated[float, Field(ge=0)]]
Redshift: TypeAlias = Annotated[float, Field(ge=0)]


class LocalConfig(Config):
    file: str | None = Field(
        None, description="The directory of a mass-sigma or fit run.", examples=["runs/sdss"]
    )
    intercept: Measured | None = Field(
        None, description="Or [value, error], at pivot and z_pivot.", examples=[[2.287, 0.004]]
    )
    slope: Measured | None = Field(None, description="Likewise.", examples=[[0.176, 0.011]])
    scatter: Measured | None = Field(None, description="Likewise.", examples=[[0.075, 0.003]])
    paper: bool = Field(False, description="Or the SDSS relation of Cannarozzo et al. (2020).")

    @model_validator(mode="before")
    @classmethod
    def _short_form(cls, given: Any) -> Any:
        return {"file": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        values = [self.intercept, self.slope, self.scatter]
        if values.count(None) in (1, 2) or bool(self.file) + any(values) + self.paper > 1:
            raise ValueError("give just one of: file; intercept, slope and scatter; paper = true")
        return self

    @property
    def given(self) -> bool:
        return bool(self.file or self.intercept or self.paper)


class Refit(Config):
    name: str = Field(pattern=r"^\w+$")
    surveys: Names = ()
    """Those to cut. By default, each that has the columns."""
    where: Filters = ()
    uvj: tuple[str, str] | None = None
    """The columns of rest-frame U - V and V - J."""

    @model_validator(mode="after")
    def _cuts_something(self) -> Self:
        if not (self.where or self.uvj):
            raise ValueError("give a cut, with where or uvj")
        return self


class MockConfig(Config):
    intercept: float = Field(paper.LOCAL["intercept"][0], description="At the paper's pivots.")
    slope: float = Field(paper.LOCAL["slope"][0], description="At the paper's pivot redshift.")
    scatter: float = Field(paper.LOCAL["scatter"][0], ge=0, description="Likewise.")
    zeta: float = Field(0.398, description="The true evolution of the intercept.")
    eta: float = Field(0.0, description="The true evolution of the slope.")
    xi: float = Field(0.0, description="The true evolution of the scatter.")
    size_evolution: float = Field(-0.8, description="The true a_R.")


class MassSigmaConfig(FitConfig):
    preset: Literal["default", "published"] = Field(
        "default", description='"published" follows Cannarozzo et al. (2020) in every choice.'
    )
    anchor: Name | None = Field(
        None,
        description='The survey that sets the local relation, or "none". Default: the nearest.',
        examples=["sdss"],
    )
    extended: Names | None = Field(
        None,
        description="The surveys that only join the extended sample. Default: high-z.",
        examples=[["high-z"]],
    )
    models: Annotated[tuple[ModelName, ...], BeforeValidator(listed)] = Field(
        ("const_nes", "evo_nes", "const", "evo"),
        min_length=1,
        description="The evolving models. The first is the one that refits and offsets use.",
    )
    zero_scatter: bool = Field(False, description="Also fit local_ns, const_ns and evo_ns.")
    pivot: float | None = Field(
        None,
        description="The log mass at which intercept and zeta hold. Default: the anchor's median.",
        examples=[paper.PIVOT],
    )
    z_pivot: Redshift | None = Field(
        None,
        description="The redshift of the local relation. Default: the anchor's mean.",
        examples=[paper.Z_PIVOT],
    )
    log_mstar_min: float | None = Field(
        None, description="A floor under every survey's own limit.", examples=[paper.LOWEST_MASS]
    )
    mass_offset: PriorSetting | None = Field(
        None,
        description="A prior on how far each survey's log masses lie above the anchor's scale.",
        examples=["normal(0, 0.1)"],
    )
    between: tuple[Redshift, Redshift] = Field(
        (0, 1), description="The redshifts for sigma_factor and log_mstar_must_lose."
    )
    log_mstar_today: float | None = Field(
        None,
        gt=8,
        lt=14,
        description="The highest log mass that a galaxy can grow to. Default: the anchor's.",
        examples=[paper.HIGHEST_MASS],
    )
    size_evolution: Measured | None = Field(
        None,
        description="[a_R, error], for the homology check. Default: fitted to re_kpc, if present.",
        examples=[list(paper.SIZE_EVOLUTION)],
    )
    other_masses: Names = Field(
        (), description="Columns of other log masses, to set beside log_mstar.", examples=[["m14"]]
    )
    refit: Annotated[tuple[Refit, ...], BeforeValidator(listed)] = Field(
        (), description="Refits under an extra cut, each as [[refit]] with name, and where or uvj."
    )
    local: LocalConfig = Field(
        LocalConfig(), description="A local relation to anchor on, in place of a survey."
    )
    mock: MockConfig = Field(MockConfig(), description="The truth behind `mock` and `--demo`.")

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.local.given and self.anchor not in (None, "none"):
            raise ValueError("Give either anchor or local, not both")
        if self.between[0] >= self.between[1]:
            raise ValueError("between needs two redshifts, the lower one first")
        return self

    @property
    def published(self) -> bool:
        return self.preset == "published"

    @property
    def treatment(self) -> Literal["parent", "published"]:
        return "published" if self.published else "parent"
