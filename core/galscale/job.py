"""An analysis with its settings checked and its catalogues read."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import xarray as xr

from galscale.config import AnalysisConfig, merged, read_settings, validate
from galscale.errors import InputError
from galscale.interfaces import Analysis, Plan
from galscale.mocks import MockRecipe, draw_surveys, is_mock
from galscale.provenance import record
from galscale.registry import Registry
from galscale.results import Result
from galscale.surveys.build import Build
from galscale.surveys.matching import shared_galaxies
from galscale.tables.read import read_catalog
from galscale.tasks import TaskContext, TaskRunner

PathLike: TypeAlias = str | os.PathLike[str]
Layer: TypeAlias = PathLike | Mapping[str, Any] | None
ConfigSource: TypeAlias = Layer | Sequence[Layer]


def _layers(config: ConfigSource) -> list[Path | Mapping[str, Any]]:
    several = isinstance(config, Sequence) and not isinstance(config, str)
    listed: Any = config if several else [config]
    given = [each for each in listed if each]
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
    recipes = [recipe] if isinstance(recipe, MockRecipe) else recipe
    return draw_surveys(recipes, n, TaskContext("mock", config.seed).rng())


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
        return Result(**vars(found), analysis=self.name, provenance=self.provenance)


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
    settings["catalog"] = list(filter(None, map(_recorded, sources)))
    config = validate(analysis.config_type, settings)
    if demo:
        if sources:
            raise InputError("--demo makes its own mock catalogue. Leave out --demo or the table.")
        shown = analysis.demo_settings(config)
        if analysis.mock_recipe(config) is not None or not shown:
            sources = [make_mock(name, analysis, config, None)]
        config = validate(analysis.config_type, merged(shown, settings))
    catalogs = [_read(each, analysis.columns(config), registry) for each in sources]
    notes = [
        *(note for each in catalogs for note in each.attrs["notes"]),
        *shared_galaxies(catalogs),
    ]
    files = [Path(file) for each in catalogs for file in each.attrs["files"]]
    files += [each for each in _layers(config_source) if isinstance(each, Path)]
    plan = analysis.plan(config, catalogs, registry)
    provenance = record(name, config, catalogs, plan.files, notes, registry)
    return Job(name, analysis, plan, provenance, [*files, *plan.files])


def _recorded(source: Any) -> str | dict[str, Any] | None:
    if isinstance(source, str | os.PathLike):
        return str(Path(source).expanduser())
    return json.loads(json.dumps(source, default=str)) if _names_a_survey(source) else None


def _names_a_survey(source: Any) -> bool:
    return isinstance(source, Mapping) and "files" in source


def _read(source: Any, columns: Iterable[str] | None, registry: Registry) -> xr.Dataset:
    """A catalogue, with the `files` behind it and the `notes` on it as attributes."""
    if _names_a_survey(source):
        settings = dict(source)
        build = Build.of(settings.pop("survey", None), settings.pop("files"), settings, registry)
        sample = build.run()
        return sample.catalog.assign_attrs(
            files=list(map(str, build.inputs)),
            notes=sample.notes,
            mock=is_mock(sample.catalog),
            left_out=json.dumps(sample.left_out),
        )
    catalog = read_catalog(source, None if columns is None else [*columns, "survey", "ra", "dec"])
    return catalog.assign_attrs(
        files=[catalog.attrs["source"]] if isinstance(source, str | os.PathLike) else [],
        notes=(),
        mock=is_mock(catalog),
    )
