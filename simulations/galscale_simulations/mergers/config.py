"""Settings of `merger measure`, and kinds of setting that the other analyses share."""

import os
from typing import Annotated, Any, Self, TypeAlias

from pydantic import BeforeValidator, Field, model_validator

from galscale import AnalysisConfig, Result, listed, result_file

Positive: TypeAlias = Annotated[float, Field(gt=0)]
CHANGES = ("delta_gamma10", "delta_log_m10", "delta_log_mstar", "delta_log_re", "delta_log_sigma_e")
_AXES = {"x": (1, 0, 0), "y": (0, 1, 0), "z": (0, 0, 1)}


def _directory(given: Any) -> Any:
    given = result_file(given).parent if isinstance(given, Result) else given
    return os.fspath(given) if isinstance(given, os.PathLike) else given


Directory: TypeAlias = Annotated[str | None, BeforeValidator(_directory)]


def _words(given: Any) -> Any:
    parts = given.split(",") if isinstance(given, str) else listed(given)
    return [str(each).strip().lower() for each in parts]


def _direction(given: Any) -> Any:
    vector = _AXES.get(given.lower(), given.split(",")) if isinstance(given, str) else given
    if not hasattr(vector, "__len__") or len(vector) != 3:
        raise ValueError("give x, y, z, or three numbers as in 0,1,1")
    return vector


class MeasureConfig(AnalysisConfig):
    initial: str | None = Field(
        None, description="The main galaxy, alone or with its satellite.", examples=["start.hdf5"]
    )
    remnant: str | None = Field(None, description="The merged galaxy.", examples=["end.hdf5"])
    control: str | None = Field(
        None, description="The main galaxy after as long alone.", examples=["alone.hdf5"]
    )
    manifest: str | None = Field(
        None, description="Or a table of those three, and any name and xi.", examples=["runs.csv"]
    )
    mock: bool = Field(False, description="Or a mock pair, as with --demo.")
    re_kpc: Annotated[tuple[Positive, ...], BeforeValidator(listed)] = Field(
        (), description="Rescale the initial galaxy to each of these sizes.", examples=[[8.5]]
    )
    log_mstar: float | None = Field(
        None, gt=4, lt=14, description="Rescale it to this log stellar mass.", examples=[11.3]
    )
    length_kpc: Positive | None = Field(None, description="The unit of length.", examples=[1.0])
    mass_msun: Positive | None = Field(None, description="The unit of mass.", examples=[1e10])
    aperture_kpc: Positive = Field(10.0, description="Where mass and slope are measured.")
    stars: Annotated[tuple[str, ...], BeforeValidator(_words)] = Field(
        (), description="The particle types of the stars.", examples=[[2, 4]]
    )
    line_of_sight: Annotated[tuple[float, float, float], BeforeValidator(_direction)] = Field(
        (0, 0, 1), description='The normal to the orbital plane: "x", "y", "z" or a vector.'
    )
    views: int | None = Field(
        None, ge=2, le=1000, description="Or average over this many directions.", examples=[50]
    )

    @model_validator(mode="after")
    def _has_a_direction(self) -> Self:
        if not any(self.line_of_sight):
            raise ValueError("line_of_sight needs a direction")
        if self.views and self.line_of_sight != _AXES["z"]:
            raise ValueError("Give either line_of_sight or views")
        return self
