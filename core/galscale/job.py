"""An analysis with its settings checked and its catalogues read."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import xarray as xr

from galscale.config import AnalysisConfig, merged, read_settings, validate
from galscale.errors import InputError
from galscale.interfaces import Analysis, Plan
from galscale.mocks import draw_mock
from galscale.provenance import record
from galscale.registry import Registry
from galscale.results import Result
from galscale.tables.columns import find_column
from galscale.tables.read import read_catalog
from galscale.tasks import TaskContext, TaskRunner

PathLike: TypeAlias = str | os.PathLike[str]
Layer: TypeAlias = PathLike | Mapping[str, Any] | None
ConfigSource: TypeAlias = Layer | list[Layer]


def _layers(config: ConfigSource) -> list[Path | Mapping[str, Any]]:
    given = [each for each in (config if isinstance(config, list) else [config]) if each]
    return [each if isinstance(each, Mapping) else Path(each).expanduser() for each in given]


def gather_settings(config: ConfigSource, overrides: Mapping[str, Any]) -> dict[str, Any]:
    read = (read_settings(each) if isinstance(each, Path) else each for each in _layers(config))
    return merged(*read, overrides)


def make_mock(
    name: str, analysis: Analysis[Any], config: AnalysisConfig, n: int | None
) -> xr.Dataset:
    if (recipe := analysis.mock_recipe(config)) is None:
        raise InputError(f"The analysis {name!r} has no mock catalogue.")
    if n is not None and n < 1:
        raise InputError(f"A mock needs at least one galaxy, not {n}.")
    return draw_mock(recipe, n or recipe.size, TaskContext("mock", config.seed).rng())


@dataclass(frozen=True)
class Job:
    name: str
    analysis: Analysis[Any]
    plan: Plan
    provenance: Mapping[str, Any]
    input_files: Sequence[Path]

    def execute(self, jobs: int | None, work: Path | None, progress: bool) -> Result:
        with TaskRunner(self.provenance["config"]["seed"], jobs, work, progress) as runner:
            found = self.plan.execute(runner)
        return Result(found.fits, found.derived, analysis=self.name, provenance=self.provenance)


def prepare(
    name: str,
    config_source: ConfigSource,
    catalog: Any,
    demo: bool,
    overrides: Mapping[str, Any],
    registry: Registry,
) -> Job:
    analysis: Analysis[Any] = registry.load("analysis", name)()
    settings = gather_settings(config_source, overrides)
    given = settings.get("catalog", []) if catalog is None else catalog
    sources = list(given) if isinstance(given, list | tuple) else [given]
    files = [Path(each).expanduser() for each in sources if isinstance(each, str | os.PathLike)]
    settings["catalog"] = [str(file) for file in files]
    config = validate(analysis.config_type, settings)
    if demo:
        if sources:
            raise InputError("--demo makes its own mock catalogue. Leave out --demo or the table.")
        sources = [make_mock(name, analysis, config, None)]
        config = validate(analysis.config_type, merged(analysis.demo_settings(config), settings))
    columns = analysis.columns(config)
    catalogs = [_read(each, None if columns is None else [*columns, "survey"]) for each in sources]
    files += [each for each in _layers(config_source) if isinstance(each, Path)]
    plan = analysis.plan(config, catalogs, registry)
    return Job(name, analysis, plan, record(name, config, catalogs, registry), files)


def _read(source: Any, columns: Sequence[str] | None) -> xr.Dataset:
    catalog = read_catalog(source, columns)
    survey = find_column(catalog, "survey")
    return catalog.assign_attrs(mock=bool(survey and np.isin("mock", catalog[survey].values)))
