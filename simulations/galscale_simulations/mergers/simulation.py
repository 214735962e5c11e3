"""`merger simulate` as an analysis: the merger, its control, and their measurement."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import galscale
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
)
from galscale_simulations.mergers import encounter, report, snapshot_files
from galscale_simulations.mergers.analysis import findings_of, measured
from galscale_simulations.mergers.changes import FEWEST_INSIDE
from galscale_simulations.mergers.config import MeasureConfig
from galscale_simulations.mergers.design import SimulateConfig
from galscale_simulations.mergers.evolution import evolve, has_settled

_ENERGY_TOLERANCE = 0.005


class MergerSimulate(Analysis[SimulateConfig]):
    """An N-body dry merger. This is what `merger simulate` runs."""

    config_type = SimulateConfig

    def plan(
        self, config: SimulateConfig, catalogs: Sequence[xr.Dataset], registry: Registry
    ) -> Plan:
        if catalogs:
            raise InputError("merger-simulate takes no catalogue.")
        if config.extend:
            file = galscale.result_file(config.extend)
            return _Plan(config, _unfinished(config.extend, config), [file])
        start = encounter.set_up(config, TaskContext("galaxies", config.seed))
        _check_aperture(encounter.main_galaxy(start), config)
        return _Plan(config, {"initial": start})

    def sections(self, result: Result) -> Iterable[Section]:
        return report.sections(result) if "runs" in result.details else ()

    def demo_settings(self, config: SimulateConfig) -> Mapping[str, Any]:
        return {"preset": "quick"}

    def export(self, result: Result, folder: Path) -> None:
        config = result.provenance["config"]
        units = snapshot_files.units_of(config["re_kpc"], config["log_mstar"])
        for name in result.groups.keys() - {"images"}:
            path = folder / f"{name}.hdf5"
            snapshot_files.write(path, result.groups[name], units, config["initial_conditions"])


def _units(config: SimulateConfig) -> tuple[float, float, float]:
    return snapshot_files.units_of(config.re_kpc, config.log_mstar)


def _check_aperture(alone: xr.Dataset, config: SimulateConfig) -> None:
    """With room for the remnant to spread, so that no finished run fails to be measured."""
    stars = alone["position"].values[alone["star"].values]
    radii = np.hypot(*(stars - np.median(stars, axis=0))[:, :2].T) * _units(config)[0]
    if (inside := (radii < MeasureConfig().aperture_kpc).sum()) < 5 * FEWEST_INSIDE:
        raise InputError(
            f"Only {inside} stars would lie within 10 kpc. Raise stars, or lower re_kpc."
        )


def _unfinished(folder: str, config: SimulateConfig) -> Mapping[str, xr.Dataset]:
    """The particles of a run that this one continues."""
    result = galscale.load(folder)
    if result.details.get("settled", True):
        raise InputError(f"{folder} is not a merger that stopped at its max_time.")
    before = result.provenance["config"]
    now = before | config.model_dump(mode="json", exclude={"max_time", "extend"})
    if changed := "; ".join(galscale.differences(before, now)):
        raise InputError(f"To extend {folder}, keep its settings: {changed}.")
    if config.max_time <= result.details["time"]:
        raise InputError(f"{folder} ran to {result.details['time']:g}. Set max_time beyond that.")
    return result.groups


@dataclass(frozen=True)
class _Plan(Plan):
    config: SimulateConfig
    stages: Mapping[str, xr.Dataset]
    """The initial pair, and any remnant and control from which to go on."""
    files: Sequence[Path] = ()

    def describe(self) -> Iterator[str]:
        config, start = self.config, self.stages["initial"]
        yield (
            f"A SIMULATED {config.orbit} merger of mass ratio {config.xi:g}, with "
            f"{start.sizes['particle']:,} particles, of which {int(start['star'].sum()):,} are "
            "stars. The main galaxy's have a Plummer softening of "
            f"{config.star_softening * _units(config)[0]:.3g} kpc."
        )

    def execute(self, runner: TaskRunner) -> Findings:
        config, start, [caption] = self.config, self.stages["initial"], self.describe()
        alone = encounter.main_galaxy(start)
        if config.initial_conditions:
            return self._for_another_code(alone, caption)
        task = partial(evolve, self.stages.get("remnant", start), config, None)
        end = runner.run({"merger": task})["merger"]
        stages = {"initial": alone, "remnant": end}
        if config.control:
            task = partial(evolve, self.stages.get("control", alone), config, end.attrs["time"])
            stages |= runner.run({"control": task})
        sources = {
            role: snapshot_files.as_snapshot(f"the {role}", each, _units(config))
            for role, each in stages.items()
        }
        settings = MeasureConfig(re_kpc=(config.re_kpc,))
        found = findings_of([measured("merger", config.xi, sources, settings)], settings)
        facts = {name: end.attrs[name] for name in ("time", "energy_error")}
        facts["settled"] = has_settled(end, config)
        found.details["runs"][0]["merged"] &= facts["settled"]
        caption += (
            f" It ran to t = {facts['time']:.0f} ({facts['time'] * self._gyr:.1f} Gyr), and energy "
            f"held to {facts['energy_error']:.2%}. {found.caption}"
        )
        return replace(
            found,
            caption=caption,
            notes=(*self._notes(facts), *found.notes),
            details={**found.details, **facts},
            groups={**found.groups, **stages, "initial": start},
        )

    @property
    def _gyr(self) -> float:
        """In the solver's unit of time."""
        return snapshot_files.GYR * _units(self.config)[0] / _units(self.config)[2]

    def _for_another_code(self, alone: xr.Dataset, caption: str) -> Findings:
        config = self.config
        stars = config.star_softening * _units(config)[0]
        facts = {
            "star_softening_kpc": stars,
            "halo_softening_kpc": encounter.HALO_SOFTENING * stars,
            "duration_gyr": (encounter.likely_merger_time(config) + config.settle) * self._gyr,
            "first_satellite_id": alone.sizes["particle"] + 1,
        }
        caption += (
            f" Give that to type 4, and {facts['halo_softening_kpc']:.3g} kpc to type 1. Expect to "
            f"need roughly {facts['duration_gyr']:.0f} Gyr. The satellite's IDs start at "
            f"{facts['first_satellite_id']}."
        )
        at_rest = encounter.placed(alone, position=0, velocity=0)
        control = {"alone": at_rest} if config.control else {}
        return Findings({}, caption=caption, details=facts, groups={**self.stages, **control})

    def _notes(self, facts: Mapping[str, Any]) -> Iterator[str]:
        if not facts["settled"]:
            yield (
                "NOT MERGED: the galaxies had not settled into one by max_time. To go on from "
                "here, raise it and set extend to this run's directory."
            )
        yield from self.config.warnings()
        if facts["energy_error"] > _ENERGY_TOLERANCE:
            yield "The energy error is large. Lower the setting accuracy."
