"""`merger simulate` as an analysis: the merger, its control, and their measurement."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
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
)
from galscale_simulations.mergers import encounter, report, snapshot_files
from galscale_simulations.mergers.analysis import findings_of, measured
from galscale_simulations.mergers.config import MeasureConfig
from galscale_simulations.mergers.design import SimulateConfig
from galscale_simulations.mergers.evolution import evolve, has_settled

_ENERGY_TOLERANCE, _DRIFT_TOLERANCE = 0.005, 0.02


class MergerSimulate(Analysis[SimulateConfig]):
    """An N-body dry merger. This is what `merger simulate` runs."""

    config_type = SimulateConfig

    def plan(
        self, config: SimulateConfig, catalogs: Sequence[xr.Dataset], registry: Registry
    ) -> Plan:
        if catalogs:
            raise InputError("merger-simulate takes no catalogue.")
        return _Plan(config, encounter.set_up(config, TaskContext("galaxies", config.seed)))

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


@dataclass(frozen=True)
class _Plan(Plan):
    config: SimulateConfig
    start: xr.Dataset

    def describe(self) -> Iterator[str]:
        config = self.config
        kpc = snapshot_files.units_of(config.re_kpc, config.log_mstar)[0]
        yield (
            f"A SIMULATED {config.orbit} merger of mass ratio {config.xi:g}, with "
            f"{self.start.sizes['particle']:,} particles, of which "
            f"{int(self.start['star'].sum()):,} are stars with a Plummer softening of "
            f"{config.star_softening * kpc:.3g} kpc."
        )

    def execute(self, runner: TaskRunner) -> Findings:
        config, start, [caption] = self.config, self.start, self.describe()
        if config.initial_conditions:
            return Findings({}, caption=caption, groups={"initial": start})
        end = runner.run({"merger": partial(evolve, start, config, None)})["merger"]
        alone = start.isel(particle=~start["satellite"].values)
        stages = {"initial": alone, "remnant": end}
        if config.control:
            task = partial(evolve, alone, config, end.attrs["time"])
            stages |= runner.run({"control": task})
        units = snapshot_files.units_of(config.re_kpc, config.log_mstar)
        sources = {
            role: snapshot_files.as_snapshot(f"the {role}", s, units) for role, s in stages.items()
        }
        settings = MeasureConfig(re_kpc=(config.re_kpc,))
        found = findings_of([measured("merger", config.xi, sources, settings)], settings)
        facts = {name: end.attrs[name] for name in ("time", "energy_error")}
        facts["settled"] = has_settled(end, config)
        caption += (
            f" It ran to t = {facts['time']:.0f} "
            f"({facts['time'] * 0.9778 * units[0] / units[2]:.1f} Gyr), and energy held to "
            f"{facts['energy_error']:.2%}. {found.caption}"
        )
        return replace(
            found,
            caption=caption,
            notes=(*self._notes(facts, found.details["runs"][0]), *found.notes),
            details={**found.details, **facts},
            groups={**found.groups, **stages, "initial": start},
        )

    def _notes(self, facts: Mapping[str, Any], row: Mapping[str, Any]) -> Iterator[str]:
        if self.config.preset == "quick":
            yield "The quick preset is too coarse for science: particle noise heats the stars."
        if not facts["settled"]:
            yield "NOT MERGED: the galaxies had not settled into one by max_time. Raise it."
        drift = row.get("control", row["initial"])["gamma10"] - row["initial"]["gamma10"]
        if abs(drift) > _DRIFT_TOLERANCE:
            yield (
                f"Left alone, the galaxy's gamma10 drifted by {drift:+.2f} through particle noise. "
                "That is subtracted, but the result is only approximate. Raise the setting stars."
            )
        if facts["energy_error"] > _ENERGY_TOLERANCE:
            yield "The energy error is large. Lower the setting accuracy."
