"""The steps from a table to the red sequence's luminosity-sigma relation."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from galscale import (
    Analysis,
    Findings,
    Fit,
    InputError,
    Like,
    MockRecipe,
    Plan,
    Plot,
    Registry,
    Result,
    Sample,
    Section,
    TaskContext,
    TaskRunner,
    resolve_priors,
    with_error,
)
from galscale_plugins import references
from galscale_plugins.analyses.luminosity_sigma import (
    absolute,
    cmass,
    imitation,
    mock,
    report,
    sample,
)
from galscale_plugins.analyses.luminosity_sigma.aperture import Aperture, size_lines
from galscale_plugins.analyses.luminosity_sigma.config import LuminositySigmaConfig
from galscale_plugins.analyses.luminosity_sigma.derived import Summariser
from galscale_plugins.analyses.luminosity_sigma.population import completed, components_of
from galscale_plugins.analyses.luminosity_sigma.slices import (
    Work,
    form_of,
    slice_edges,
    slice_names,
)
from galscale_plugins.models.deconvolution.model import LINE

_WIDE = 0.025
"""In redshift. Across a wider slice the change in c1 would pass for scatter."""
_SLICES_FOR_TRENDS = 3


class LuminositySigma(Analysis[LuminositySigmaConfig]):
    """The luminosity-velocity dispersion relation of a red sequence, from noisy spectra."""

    config_type = LuminositySigmaConfig
    citations = (references.MONTERO_DORTA,)

    def columns(self, config: LuminositySigmaConfig) -> Iterable[str]:
        return list(sample.columns(config))

    def plan(
        self, config: LuminositySigmaConfig, catalogs: Sequence[xr.Dataset], registry: Registry
    ) -> Plan:
        if not catalogs:
            raise InputError("luminosity-sigma needs a table. Give --catalog, or try --demo.")
        config = completed(config, catalogs)
        components, chosen = components_of(config), sample.select(config, catalogs)
        data, z = chosen.catalog, chosen.catalog["z"].values
        edges, rows = slice_edges(z, config.slice_width, config.min_galaxies, config.z_range)
        sampler = registry.load("sampler", config.sampler)()
        whole = Work(data, components, form_of(config, _z_pivot(config, z)), sampler, config)
        works = {}
        for name, (start, end) in zip(slice_names(edges), pairwise(rows), strict=True):
            wide = float(z[end - 1] - z[start]) > _WIDE
            form = replace(whole.form, z_pivot=float(z[start:end].mean()), evolving=["c1"] * wide)
            works[name] = replace(whole, data=data.isel(galaxy=slice(start, end)), form=form)
        evolving = [*LINE, "fraction"] if len(works) >= _SLICES_FOR_TRENDS else ["c1"]
        whole = replace(whole, form=replace(whole.form, evolving=evolving if np.ptp(z) else ()))
        some = data.isel(galaxy=slice(None, None, 1 + len(z) // 2000))
        resolve_priors(replace(whole, data=some).model(), config.priors)
        slices = _slices(works, edges, config)
        z_pivot = whole.form.z_pivot if len(works) > 1 else form.z_pivot
        summariser = Summariser(config, slices, Aperture.of(slices, config), z_pivot)
        return _Plan(config, chosen, whole, works, summariser)

    def sections(self, result: Result) -> Iterable[Section]:
        return report.sections(result)

    def mock_recipe(self, config: LuminositySigmaConfig) -> MockRecipe:
        return mock.recipe(config.mock)

    def mock_like(self, like: Like) -> MockRecipe:
        return imitation.recipe(like)

    def overlay(self, fits: Mapping[str, Fit]) -> Iterable[Plot]:
        return imitation.overlay(fits)


def _z_pivot(config: LuminositySigmaConfig, z: np.ndarray) -> float:
    low, middle, high = np.quantile(z, [0.2, 0.5, 0.8])
    usual = config.z_ref if low <= config.z_ref <= high else round(float(middle), 3)
    return usual if config.z_pivot is None else config.z_pivot


def _slices(
    works: Mapping[str, Work], edges: np.ndarray, config: LuminositySigmaConfig
) -> xr.Dataset:
    """What is known of each slice before it is fitted."""
    parts = [work.data for work in works.values()]
    z = np.array([work.form.z_pivot for work in works.values()])
    fractions = [(each["sigma_err"] / each["sigma"].clip(min=1)).median() for each in parts]
    columns = {
        "z": z,
        "z_low": edges[:-1],
        "z_high": edges[1:],
        "galaxies": [each.sizes["galaxy"] for each in parts],
        "error_dex": np.array(fractions) / math.log(10),
    }
    if (k := absolute.k_correction(z, config)) is not None:
        columns |= {"k": k, "modulus": absolute.distance_modulus(z) + k}
    return size_lines(parts, config.mag_pivot).assign({k: ("slice", v) for k, v in columns.items()})


@dataclass(frozen=True)
class _Plan(Plan):
    config: LuminositySigmaConfig
    sample: Sample
    whole: Work
    works: Mapping[str, Work]
    summariser: Summariser

    @property
    def files(self) -> Sequence[Path]:
        return [Path(file).expanduser() for file in self.config.k_correction.values()]

    def describe(self) -> Iterator[str]:
        yield self._caption()
        yield from (f"Left out: {n:,} {reason}" for reason, n in self.sample.left_out.items())
        yield from (
            f"{k}: {work.data.sizes['galaxy']:,} galaxies" for k, work in self.works.items()
        )
        yield from (f"Warning: {note}" for note in self._notes())

    def primary(self, runner: TaskRunner) -> Fit:
        name, work = next(iter(self.works.items()))
        if self.config.unbinned and len(self.works) > 1:
            name, work = "unbinned", self.whole
        return self._fit(work, runner.run({name: work.posterior})[name], f"The fit {name}.")

    def execute(self, runner: TaskRunner) -> Findings:
        config, works, summariser = self.config, self.works, self.summariser
        tasks: dict[str, Any] = {name: work.posterior for name, work in works.items()}
        tasks |= {f"methods {name}": work.simpler_methods for name, work in works.items()}
        if config.bootstrap:
            tasks |= {
                f"bootstrap {name}": partial(work.bootstrap, config.bootstrap)
                for name, work in works.items()
            }
        found = runner.run(tasks)
        fits = {name: self._fit(work, found[name], "One slice.") for name, work in works.items()}
        table = summariser.table(fits)
        table["simpler"] = xr.concat([found[f"methods {k}"]["line"] for k in works], "slice")
        groups = {"slices": table}
        if config.bootstrap:
            resampled = [found[f"bootstrap {name}"] for name in works]
            shared = [key for key in resampled[0] if all(key in each for each in resampled)]
            groups["bootstrap"] = xr.concat([each[shared] for each in resampled], "slice")
        if config.unbinned and len(works) == 1:  # which is that slice's fit
            fits = {"unbinned": next(iter(fits.values()))}
        elif config.unbinned:
            posterior = runner.run({"unbinned": self.whole.posterior})["unbinned"]
            fit = self._fit(self.whole, posterior, "All redshifts at once.")
            # The slices hold the curves already.
            data = fit.observed_data.drop_dims("grid")
            fits = {"unbinned": replace(fit, observed_data=data), **fits}
        first = next(iter(fits))
        if len(fits) == 1 or config.unbinned:
            fits[first] = replace(fits[first], left_out=self.sample.left_out)
        rng = TaskContext("derived", config.seed).rng()
        derived = dict(summariser.derived(table, fits.get("unbinned"), rng))
        notes = (*self._notes(), *_doubts(derived, len(self.sample)))
        return Findings(fits, derived, self._caption(), notes, self._details(table), groups)

    def _fit(self, work: Work, posterior: xr.Dataset, caption: str) -> Fit:
        caption = f"{caption} Its parameters hold at z = {work.form.z_pivot:.4g}."
        details = self.config.model_dump(include={"population", "z_ref", "mag_pivot"})
        return Fit(posterior, work.data, caption, details={"z_pivot": work.form.z_pivot, **details})

    def _details(self, table: xr.Dataset) -> dict[str, Any]:
        config, aperture = self.config, self.summariser.aperture
        trends = self.summariser.trends(table) if len(self.works) >= _SLICES_FOR_TRENDS else {}
        return {
            "population": config.population,
            "band": config.band,
            "components": list(config.component),
            "left_out": self.sample.left_out,
            "z_ref": config.z_ref,
            "mag_pivot": config.mag_pivot,
            "z_pivot": self.summariser.z_pivot,
            "trends": {name: each._asdict() for name, each in trends.items()},
            "sizes": aperture and {"a": aperture.a, "b": aperture.b, "fitted": aperture.fitted},
            "k_correction": config.k_correction.get("file") or config.filter,
            "passive_fading": self.summariser.passive(table),
        }

    def _caption(self) -> str:
        config, lost = self.config, sum(self.sample.left_out.values())
        membership = "constant" if config.published else "set by each galaxy's photometry"
        return (
            f"log sigma = 2.5 + c1 + c2 (mag_{config.band} - {config.mag_pivot:g}), with intrinsic "
            f"scatter, before any aperture correction, for each of {', '.join(config.component)}"
            f"{' as in CMASS' * (config.population == 'cmass')}. Membership is {membership}. A "
            f"name that ends in _z is a derivative by redshift. {len(self.sample):,} "
            f"galaxies{f', with {lost:,} more left out' * bool(lost)}."
        )

    def _notes(self) -> Iterator[str]:
        config, slices = self.config, self.summariser.slices
        yield from self.sample.notes
        widths = (slices["z_high"] - slices["z_low"]).values / config.slice_width
        if merged := [name for name, width in zip(self.works, widths, strict=True) if width > 1.5]:
            yield (
                f"Slices of under {config.min_galaxies:,} galaxies were merged, into "
                f"{', '.join(merged)}."
            )
        low, high = cmass.MEASURED_RANGE
        if config.population == "cmass" and not low < self.sample.catalog["z"].median() < high:
            yield (
                f"CMASS's luminosity functions and blue fraction were measured at z = {low} to "
                f"{high}, and are extrapolated to most of these galaxies."
            )
        if not self.summariser.aperture:
            yield "There are no radii, nor size_a and size_b, so no aperture correction or beta."
        if "modulus" not in slices:
            yield "With neither `filter` nor `k_correction`, there are no absolute magnitudes."


def _doubts(derived: Mapping[str, Mapping[str, float]], count: int) -> Iterator[str]:
    (slope, slope_sd), (scatter, scatter_sd) = (
        derived[k].values() for k in ("c2_rs", "scatter_rs")
    )
    if slope_sd > abs(slope) / 12 or scatter_sd > scatter / 12:
        yield (
            f"These {count:,} galaxies constrain little: the slope is "
            f"{with_error(slope, slope_sd)} and the scatter {with_error(scatter, scatter_sd)}, "
            "even taking the luminosity functions and any given fractions as exact. "
            "Montero-Dorta et al. (2016) had 600,000."
        )
    for name in ("beta_raw", "beta"):
        if name in derived and derived[name]["sd"] > abs(derived[name]["value"]) / 3:
            yield f"The slope is within 3 sd of zero, so {name} is not measured. Quote c2 instead."
