"""`merger library` as an analysis: run the suite, and reduce it to a library."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr
from pydantic import Field

from galscale import (
    Analysis,
    AnalysisConfig,
    Findings,
    InputError,
    Plan,
    Registry,
    Result,
    Section,
    TaskRunner,
)
from galscale_simulations.mergers.config import Positive
from galscale_simulations.mergers.design import ACCURACY, STARS, SimulateConfig
from galscale_simulations.responses import report, suite
from galscale_simulations.responses.library import FILE_NAME, Library


class LibraryConfig(AnalysisConfig):
    stars: int = Field(STARS, ge=500, description="Particles in the main galaxy.")
    accuracy: Positive = Field(ACCURACY, description="Scales every time step.")
    max_time: Positive = Field(2560.0, description="Give up on a merger then.")


class MergerLibrary(Analysis[LibraryConfig]):
    """The suite of mergers behind `merger-growth`. This is what `merger library` runs."""

    config_type = LibraryConfig

    def plan(
        self, config: LibraryConfig, catalogs: Sequence[xr.Dataset], registry: Registry
    ) -> Plan:
        if catalogs:
            raise InputError("merger-library takes no catalogue.")
        return _Plan(dict(suite.designs(**config.model_dump(exclude={"catalog"}))))

    def sections(self, result: Result) -> Iterable[Section]:
        return report.sections(Library(result.details["library"]))

    def demo_settings(self, config: LibraryConfig) -> Mapping[str, Any]:
        return {"stars": 500, "max_time": 1280}

    def export(self, result: Result, folder: Path) -> None:
        Library(result.details["library"]).save(folder)


@dataclass(frozen=True)
class _Plan(Plan):
    designs: Mapping[str, SimulateConfig]

    def describe(self) -> Iterator[str]:
        yield "The main galaxy alone, and these mergers:"
        yield from self.designs

    def execute(self, runner: TaskRunner) -> Findings:
        control = partial(suite.control, next(iter(self.designs.values())))
        mergers = {name: partial(suite.merger, each) for name, each in self.designs.items()}
        library = suite.library_of(self.designs, runner.run({"control": control, **mergers}))
        caption = (
            f"{len(mergers)} SIMULATED mergers, in {FILE_NAME}. To use them, give this directory "
            "to merger-growth as its setting library."
        )
        notes = tuple(report.warnings(library))
        return Findings({}, caption=caption, notes=notes, details={"library": library.stored})
