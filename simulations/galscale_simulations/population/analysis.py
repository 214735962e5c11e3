"""`merger-evolve`: how mergers change three scaling relations together."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

import galscale
from galscale import Analysis, Findings, Fit, Floats, InputError, Plan, Sample, TaskContext
from galscale_simulations.growth import literature
from galscale_simulations.growth.band import Band
from galscale_simulations.population import catalogue, report
from galscale_simulations.population.config import EvolveConfig
from galscale_simulations.population.moving import QUANTITIES, Mergers
from galscale_simulations.population.relations import RELATIONS, STATES, Seen
from galscale_simulations.responses.library import Library

_FEWEST = 30
_RATES = {
    "collar": ("zeta_mu", "zeta_beta"),
    "size": ("zeta_size", "eta_size"),
    "sigma": ("zeta_sigma", "eta_sigma"),
}
"""The names for the evolution of each intercept and slope."""


class MergerEvolve(Analysis[EvolveConfig]):
    """A catalogue moved through a merger history, and its relations before and after."""

    config_type = EvolveConfig
    citations = ("Liu et al. 2025", "Moster et al. 2018, for the default growth")

    def plan(
        self, config: EvolveConfig, catalogs: Sequence[xr.Dataset], registry: galscale.Registry
    ) -> Plan:
        if len(catalogs) != 1:
            raise InputError("merger-evolve needs one table. Give --catalog, or try --demo.")
        sample = catalogue.population(catalogs[0], registry)
        growth = config.f_m or literature.emerge(config.z_to, config.z_from)
        mergers = Mergers.of(config, Library.load(config.library), growth)
        before, context = sample.catalog["values"].values, TaskContext("evolve", config.seed)
        states = [before, mergers.mean_shift(before), mergers.discrete(before, context.rng())]
        errors = (config.gamma10_err, *[config.mass_err] * 2, config.size_err, config.sigma_err)
        # One draw of the noise serves every state, so that it cancels from their differences.
        noise = context.rng("noise").normal(size=before.shape)
        noise[:, 2] = noise[:, 1]
        observed, seen = np.array(states) + noise * errors, {}
        for name, (x, y) in RELATIONS.items():
            columns = [QUANTITIES.index(x), QUANTITIES.index(y)]
            if not np.isnan(before[:, columns[1]]).any():
                limit = _limit(config, x, before, mergers)
                pivot, own = getattr(config, f"{x}_pivot"), np.take(errors, columns)
                seen[name] = Seen.of(observed[..., columns], own, limit, pivot)
        files = [Library.file_of(config.library)] if config.library else []
        return _Plan(config, sample, mergers, np.array(states), seen, files)

    def sections(self, result: galscale.Result) -> Iterable[galscale.Section]:
        return report.sections(result)

    def export(self, result: galscale.Result, folder: Path) -> None:
        galscale.write_catalog(result.groups["evolved"], folder / "evolved.fits")

    def mock_recipe(self, config: EvolveConfig) -> galscale.MockRecipe:
        return catalogue.recipe()

    def demo_settings(self, config: EvolveConfig) -> Mapping[str, Any]:
        return {"log_m10_min": 10.9, "log_m10_pivot": Band.pivot, "log_mstar_min": 11.1}


def _edge(galaxies: Floats, column: int) -> float:
    """The mass above which the catalogue is whole. It was cut in the one that starts abruptly."""
    starts = np.quantile(galaxies[:, 1:3], [0.005, 0.05, 0.2], axis=0)
    cut = int(np.argmin(starts[1] - starts[0]))
    near = galaxies[galaxies[:, 1 + cut] <= starts[2, cut]]
    return float(starts[0, cut] + np.quantile(near[:, column] - near[:, 1 + cut], 0.99))


def _limit(config: EvolveConfig, mass: str, galaxies: Floats, mergers: Mergers) -> float:
    """Galaxies that the catalogue lacks must not be able to reach it, by mergers or by noise."""
    edge = _edge(galaxies, column := QUANTITIES.index(mass))
    gains = mergers.changes[..., column].max(axis=1)
    reach = max(gains.max(), mergers.counts @ gains + 2 * math.sqrt(mergers.counts @ gains**2))
    complete = round(edge + math.hypot(reach, 2 * config.mass_err), 2)
    limit = getattr(config, f"{mass}_min") or complete
    if limit < complete or (galaxies[:, column] > limit).sum() < _FEWEST:
        raise InputError(
            f"The catalogue starts at {mass} = {edge:.2f}, so after mergers and noise it "
            f"is complete only above {complete:.2f}. {mass}_min must be that or more, and leave "
            f"{_FEWEST} galaxies. Give a catalogue that reaches lower."
        )
    return limit


@dataclass(frozen=True)
class _Plan(Plan):
    config: EvolveConfig
    sample: Sample
    mergers: Mergers
    states: Floats
    seen: Mapping[str, Seen]
    files: Sequence[Path] = ()

    def describe(self) -> Iterator[str]:
        config = self.config
        yield (
            f"{len(self.sample):,} galaxies grew by f_M = {self.mergers.growth:.3g} from z = "
            f"{config.z_from:g} to {config.z_to:g}, in SIMULATED mergers of mass ratio "
            f"{' and '.join(f'{xi:g}' for xi in config.xi)}, and were observed and fitted. In "
            "`mean`, each takes the average shift; in `discrete`, a whole number of mergers. Each "
            "zeta and eta is per unit of log10(1 + z), and its sd is that of the sample alone."
        )
        pivots = {RELATIONS[name][0]: each.pivot for name, each in self.seen.items()}
        yield f"Intercepts hold at {' and '.join(f'{k} = {v:g}' for k, v in pivots.items())}."
        yield from (f"Left out: {n:,} {why}." for why, n in self.sample.left_out.items())

    def execute(self, runner: galscale.TaskRunner) -> Findings:
        tasks = {
            f"{name}_{state}": partial(seen.posterior, index, self.config.seed)
            for name, seen in self.seen.items()
            for index, state in enumerate(STATES)
        }
        fits: dict[str, Fit] = {}
        found, derived = runner.run(tasks), {}
        band = Band(z_span=(self.config.z_to, self.config.z_from))
        for name, seen in self.seen.items():
            x, y = RELATIONS[name]
            caption = f"{y} against {x} - {seen.pivot:g}, for observed {x} >= {seen.limit:g}."
            own = [
                Fit(found[f"{name}_{state}"], seen.table(i), caption, details={"pivot": seen.pivot})
                for i, state in enumerate(STATES)
            ]
            fits |= {f"{name}_{state}": fit for state, fit in zip(STATES, own, strict=True)}
            for (parameter, state), (change, sd) in seen.changes(own).items():
                zeta = {"value": -change / band.epochs, "sd": sd / band.epochs}
                derived[f"{_RATES[name][parameter == 'slope']}_{state}"] = zeta
        details = {"f_m": self.mergers.growth, "left_out": self.sample.left_out}
        caption, groups = " ".join(self.describe()), {"evolved": self._evolved()}
        return Findings(fits, derived, caption, tuple(self._notes()), details, groups)

    def _evolved(self) -> xr.Dataset:
        columns = {
            f"{name}_{state}": ("galaxy", values)
            for state, galaxies in zip(STATES, self.states, strict=True)
            for name, values in zip(QUANTITIES, galaxies.T, strict=True)
            if not np.isnan(values).all()
        }
        return xr.Dataset({**self.sample.catalog.coords, **columns}).reset_coords()

    def _notes(self) -> Iterator[str]:
        slopes = self.states[0][self.states[0][:, 1] > self.seen["collar"].limit, 0]
        low, high = self.mergers.slopes[[0, -1]]
        if (share := np.mean((slopes < low) | (slopes > high))) > 0.05:
            yield (
                f"{share:.0%} of the galaxies lie outside the library's gamma10 = {low:.2f} to "
                f"{high:.2f}, and were given the response at its edge."
            )
