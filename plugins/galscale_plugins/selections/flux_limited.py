"""What the flux-limited surveys share: a mass limit for every galaxy."""

import math
from collections.abc import Iterator
from typing import ClassVar, Literal, TypeVar

import numpy as np
import xarray as xr
from pydantic import Field

from galscale import InputError, Plot, Sample, Survey, SurveyConfig
from galscale_plugins.selections.completeness import Completeness, CompletenessConfig
from galscale_plugins.selections.completeness_plots import completeness_plot

_SHORTFALL = 0.02


class FluxLimitedConfig(SurveyConfig):
    mag_max: float | None = Field(
        None, description="The flux limit, in magnitudes.", examples=[20.0]
    )
    completeness: CompletenessConfig = Field(
        CompletenessConfig(), description="How the flux limit becomes log_mstar_min."
    )


ConfigT = TypeVar("ConfigT", bound=FluxLimitedConfig)


class FluxLimitedSurvey(Survey[ConfigT]):
    """Adds `log_mstar_min`. The rows below it stay in the catalogue; a fit leaves them out."""

    magnitude: str
    paper: ClassVar[Literal["cannarozzo2020", "liu2025"]] = "cannarozzo2020"
    lowest_limit: ClassVar[float] = -math.inf
    _completeness: Completeness | None = None

    def finish(self, sample: Sample) -> Sample:
        settings, catalog, faintest = self.config.completeness, sample.catalog, self.config.mag_max
        if settings.recipe == "none" or faintest is None or "log_mstar" not in catalog:
            return sample
        try:
            if missing := {"z", self.magnitude} - set(map(str, catalog)):
                raise InputError(f"A mass limit needs the column {missing.pop()}.")
            # A filter, or the file itself, may stop short of the survey's limit.
            if (reached := float(catalog[self.magnitude].max())) < faintest - _SHORTFALL:
                faintest = reached
            settings = settings.model_copy(update={"paper": settings.paper or self.paper})
            found = self._completeness = Completeness(catalog, self.magnitude, faintest, settings)
        except InputError as error:
            return sample.noted(f"This sample is NOT known to be complete in mass. {error}")
        limits = np.maximum(found.limits(catalog["z"].values), self.lowest_limit)
        above = int((catalog["log_mstar"].values >= limits).sum())
        return sample.assign(log_mstar_min=limits).noted(
            f"{above:,} galaxies lie above log_mstar_min, the {100 * found.level:g}% completeness "
            f"limit for {self.magnitude} < {faintest:.2f} ({settings.recipe} recipe). A fit on "
            "log_mstar uses only those."
        )

    def figures(self, catalog: xr.Dataset) -> Iterator[Plot]:
        if self._completeness is not None:
            yield completeness_plot(self._completeness)
