"""An analysis with its settings checked and its catalogues read."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import xarray as xr

from galscale.citations import gathered
from galscale.config import merged, read_settings, validate
from galscale.errors import InputError
from galscale.forward.sources import FromSettings, mock_rng
from galscale.interfaces import Analysis, Plan, Reporter
from galscale.limits import MOST_GALAXIES, require_memory
from galscale.mocks import is_mock
from galscale.provenance import record
from galscale.registry import Registry
from galscale.results import Result
from galscale.surveys.build import Build
from galscale.surveys.matching import shared_galaxies
from galscale.tables.read import read_catalog
from galscale.tasks import TaskRunner

PathLike: TypeAlias = str | os.PathLike[str]
Layer: TypeAlias = PathLike | Mapping[str, Any] | None
ConfigSource: TypeAlias = Layer | Sequence[Layer]


def _layers(config: ConfigSource) -> list[Path | Mapping[str, Any]]:
    several = isinstance(config, Sequence) and not isinstance(config, str)
    listed: Any = config if several else [config]
    given = [each for each in listed if each]
    return [each if isinstance(each, Mapping) else Path(each).expanduser() for each in given]


def config_files(config: ConfigSource) -> list[Path]:
    return [each for each in _layers(config) if isinstance(each, Path)]


def gather_settings(config: ConfigSource, overrides: Mapping[str, Any]) -> dict[str, Any]:
    layers = (read_settings(each) if isinstance(each, Path) else each for each in _layers(config))
    return merged(*layers, overrides)


def load_analysis(name: str, registry: Registry) -> Analysis[Any]:
    if name in registry.names("model") and name not in registry.names("analysis"):
        from galscale.model_analysis import ModelAnalysis

        if (model := registry.load("model", name)).columns:
            return ModelAnalysis(name, model)
    analysis: Analysis[Any] = registry.load("analysis", name)()
    return analysis


def plan_for_mock(
    analysis: Analysis[Any], mock: xr.Dataset, settings: Mapping[str, Any], registry: Registry
) -> Plan:
    config = validate(analysis.config_type, settings)
    catalog = read(mock, analysis.columns(config), registry)
    return analysis.plan(
        config, [catalog.assign_attrs(source=mock.attrs.get("source", "the mock"))], registry
    )


@dataclass(frozen=True)
class Job:
    name: str
    analysis: Reporter
    plan: Plan
    provenance: Mapping[str, Any]
    input_files: Sequence[Path]
    config: Any = None

    def execute(
        self, jobs: int | None, scheduler: str | None, work: Path | None, progress: bool
    ) -> Result:
        with TaskRunner(
            self.provenance["config"]["seed"], jobs, work, progress, scheduler
        ) as runner:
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
    registry = registry.afresh()
    analysis = load_analysis(name, registry)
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
            sources = [FromSettings(name, analysis, config, {}).draw(None, mock_rng(config))]
        config = validate(analysis.config_type, merged(shown, settings))
    catalogs = [read(each, analysis.columns(config), registry) for each in sources]
    catalogs = [each.assign_attrs(source="the mock") for each in catalogs] if demo else catalogs
    _check_size(catalogs)
    notes = [
        *(note for each in catalogs for note in each.attrs["notes"]),
        *shared_galaxies(catalogs),
    ]
    files = [Path(file) for each in catalogs for file in each.attrs["files"]]
    files += config_files(config_source)
    plan = analysis.plan(config, catalogs, registry)
    provenance = record(name, config, catalogs, plan.files, notes, registry)
    provenance["mock"] |= plan.mock
    provenance["citations"] = gathered(registry, catalogs)
    return Job(name, analysis, plan, provenance, [*files, *plan.files], config)


def _check_size(catalogs: Sequence[xr.Dataset]) -> None:
    count, remedy = sum(each.sizes.get("galaxy", 0) for each in catalogs), "Cut or split the table"
    if count > MOST_GALAXIES:
        raise InputError(
            f"{count:,} galaxies are more than the {MOST_GALAXIES:,} allowed. {remedy}."
        )
    needed = 350 * count + 2 * sum(each.nbytes for each in catalogs)
    require_memory(needed, f"A fit of {count:,} galaxies", remedy)


def _recorded(source: Any) -> str | dict[str, Any] | None:
    if isinstance(source, str | os.PathLike):
        return str(Path(source).expanduser())
    return json.loads(json.dumps(source, default=str)) if _names_a_survey(source) else None


def _names_a_survey(source: Any) -> bool:
    return isinstance(source, Mapping) and "files" in source


def read(source: Any, columns: Iterable[str] | None, registry: Registry) -> xr.Dataset:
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
