"""`merger measure` as an analysis, so that its results are stored and reported like any other."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from galscale import (
    Analysis,
    Findings,
    InputError,
    Plan,
    Registry,
    Result,
    Section,
    TaskContext,
    TaskRunner,
    find_column,
    optional_column,
    read_catalog,
    require_column,
    suggestion,
    text_column,
)
from galscale_simulations.mergers import mock, report
from galscale_simulations.mergers.changes import measure_run
from galscale_simulations.mergers.config import MeasureConfig
from galscale_simulations.snapshots.read import files_of

_ROLES = ("initial", "remnant", "control")


@dataclass(frozen=True)
class Run:
    name: str
    sources: Mapping[str, str]
    """By role."""
    xi: float | None = None


class MergerMeasure(Analysis[MeasureConfig]):
    """What dry mergers do to the 10 kpc collar. This is what `merger measure` runs."""

    config_type = MeasureConfig

    def plan(
        self, config: MeasureConfig, catalogs: Sequence[xr.Dataset], registry: Registry
    ) -> Plan:
        sources = {role: path for role in _ROLES if (path := getattr(config, role))}
        if config.mock:
            if catalogs or sources or config.manifest:
                raise InputError("The demo makes its own mock snapshots. Leave out the files.")
            return _MockPlan(config)
        if catalogs or (sources if config.manifest else not sources.keys() >= set(_ROLES[:2])):
            raise InputError("Give two snapshots, INITIAL and REMNANT, or else --manifest.")
        runs = _listed(Path(config.manifest)) if config.manifest else [Run("merger", sources)]
        paths = [each for run in runs for each in run.sources.values()]
        files = dict.fromkeys(file for path in paths for file in files_of(path))
        return _Plan(config, runs, [*files, *map(Path, filter(None, [config.manifest]))])

    def sections(self, result: Result) -> Iterable[Section]:
        return report.sections(result)

    def demo_settings(self, config: MeasureConfig) -> Mapping[str, Any]:
        return {"mock": True}


def _listed(manifest: Path) -> list[Run]:
    """Its paths are relative to itself."""
    table = read_catalog(manifest, text=["*"])
    require_column(table, "initial"), require_column(table, "remnant")
    for name in (str(each).lower() for each in table):
        if name not in _ROLES and get_close_matches(name, _ROLES):
            raise InputError(f"{manifest} has a column {name!r}. {suggestion(name, _ROLES)}")
    if not table.sizes["galaxy"]:
        raise InputError(f"{manifest} lists no runs.")
    columns = {k: text_column(table, n) for k in (*_ROLES, "name") if (n := find_column(table, k))}
    runs = []
    for row, xi in enumerate(optional_column(table, "xi")):
        cells = {key: str(column[row]) for key, column in columns.items() if column[row]}
        if not cells.keys() >= set(_ROLES[:2]):
            raise InputError(f"{manifest}, row {row + 1}: give both initial and remnant.")
        paths = {
            k: str(manifest.parent / Path(cells[k]).expanduser()) for k in _ROLES if k in cells
        }
        runs.append(Run(cells.get("name", cells["remnant"]), paths, float(xi) if xi > 0 else None))
    return runs


def measured(
    name: str, xi: float | None, sources: Mapping[str, Any], config: MeasureConfig
) -> xr.Dataset:
    rows, images = measure_run(sources, config)
    rows = [{"name": name, "xi": xi or 10 ** r["delta_log_mstar"] - 1, **r} for r in rows]
    return xr.Dataset({"image": (("panel", "y", "x"), images)}, attrs={"rows": json.dumps(rows)})


def _measure(run: Run, config: MeasureConfig, context: TaskContext) -> xr.Dataset:
    return measured(run.name, run.xi, run.sources, config)


def findings_of(found: Sequence[xr.Dataset], config: MeasureConfig) -> Findings:
    rows = [row for each in found for row in json.loads(each.attrs["rows"])]
    changes = {k: v for k, v in rows[0].items() if f"{k}_err" in rows[0] and len(rows) == 1}
    derived = {name: {"value": v, "sd": rows[0][f"{name}_err"]} for name, v in changes.items()}
    caption = report.caption(rows, config)
    named = (
        f"{row['name']}: {note}" if len(found) > 1 else note
        for row in rows
        for note in row["warnings"]
    )
    notes = tuple(dict.fromkeys(named))
    return Findings({}, derived, caption, notes, {"runs": rows}, {"images": found[0].drop_attrs()})


@dataclass(frozen=True)
class _Plan(Plan):
    config: MeasureConfig
    runs: Sequence[Run]
    files: Sequence[Path] = ()

    def describe(self) -> Iterator[str]:
        yield from (f"{run.name}: {', '.join(run.sources.values())}" for run in self.runs)

    def execute(self, runner: TaskRunner) -> Findings:
        tasks = {
            f"run {i}": partial(_measure, run, self.config) for i, run in enumerate(self.runs, 1)
        }
        return findings_of(list(runner.run(tasks).values()), self.config)


@dataclass(frozen=True)
class _MockPlan(Plan):
    config: MeasureConfig
    mock = True

    def describe(self) -> Iterator[str]:
        yield mock.CAPTION

    def execute(self, runner: TaskRunner) -> Findings:
        pair = mock.snapshots(self.config.stars, TaskContext("mock", self.config.seed).rng())
        found = findings_of([measured("mock", None, pair, self.config)], self.config)
        return replace(found, caption=f"{mock.CAPTION} {found.caption}")
