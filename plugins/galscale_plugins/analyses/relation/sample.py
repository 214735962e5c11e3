"""From a user's table to the galaxies that the relation model fits."""

import math
from collections.abc import Sequence

import numpy as np
import xarray as xr

from galscale import (
    Cuts,
    Sample,
    Weight,
    effective_weights,
    numeric_sample,
    per_galaxy,
    source_of,
)
from galscale_plugins.analyses.relation import adjustments, censoring, limits, refusals, second_cut
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.analyses.relation.config import RelationConfig, Variable
from galscale_plugins.analyses.relation.sources import Sources, find_sources
from galscale_plugins.models.relation.data import epoch_of, split_normal_moments

_WILD = 12
"""In standard deviations of the other rows."""


def select(config: RelationConfig, catalog: xr.Dataset, alone: bool = True) -> RelationSample:
    """The usable rows of one table. Unless it is fitted `alone`, a single one will do."""
    catalog, sources = limits.flagged_rows(config, catalog), find_sources(config, catalog)
    if config.general:
        catalog, sources = censoring.marked(config, catalog, sources)
    catalog, terms = limits.declared(config, catalog, sources)
    sources |= limits.bounds_on(str(sources["x"]), "x", terms)
    needed = [
        *sources.values(),
        *(name for term in terms for name in (term.column, *term.modelled)),
    ]
    sample = numeric_sample(catalog, dict.fromkeys(n for n in needed if isinstance(n, str)))
    refusals.check_columns(sample.catalog, sources, config)
    weights = [Weight(str(sources["weight"]))] if "weight" in sources else []
    sample = keep_loggable(Cuts(*terms, *weights).apply(sample), sources, config.variables)
    fewest = refusals.FEWEST_GALAXIES if alone else 1
    refusals.check_count(source_of(catalog), len(sample), sample.left_out, fewest)
    notes = [] if config.outliers != "none" else _wild_rows(sample, sources, config)
    selected = RelationSample(renamed(sample, sources, config), sources, sample.left_out, notes)
    if len(sample) >= refusals.FEWEST_GALAXIES:
        refusals.check_sample(sample, sources, selected.data, limited=bool(terms))
        for part in ("x_min", "x_max"):
            if getattr(config, part)[:1] != ("none",):
                selected = adjustments.adopt_edge(selected, part, config)
    selected = take_logs(adjustments.allow_for_rounding(selected), config)
    selected = adjustments.convert_fractional_errors(selected) if config.log_y else selected
    if config.general:
        selected = second_cut.added(selected, sample.catalog, catalog, terms, config)
    return selected


def take_logs(sample: RelationSample, config: RelationConfig) -> RelationSample:
    for each in config.variables[:-1]:
        sample = adjustments.take_log(sample, each.part) if each.logged else sample
    return sample


def choose_pivot(
    given: float | None, sample: RelationSample, log_x: bool = False, part: str = "x"
) -> float:
    x = sample.data[part].values
    if given is None:
        return round(float(np.median(x)), 2 - math.floor(math.log10(x.std())))
    refusals.check_pivot(given, x, log_x)
    return given


def renamed(sample: Sample, sources: Sources, config: RelationConfig) -> xr.Dataset:
    """The columns under the model's names."""
    columns = {part: per_galaxy(sample.catalog, source) for part, source in sources.items()}
    if "x_err_lo" in columns:
        columns["x_err"] = split_normal_moments(columns["x_err_lo"], columns["x_err_hi"])[1]
    for part in [part for part in columns if part.startswith("cov_")]:
        _, a, b = part.split("_")
        errors = columns[f"{a}_err"] * columns.get(f"{b}_err", 1.0)
        columns[f"corr_{a}_{b}"] = columns.pop(part) / (errors + 1e-300)
    if "weight" in columns:
        weight = columns["weight"] / columns["weight"].max()
        published = config.treatment == "published"  # eq. 11 keeps the count of galaxies
        columns["weight"] = weight / weight.mean() if published else effective_weights(weight)
    if "z" in columns:
        columns["epoch"] = epoch_of(columns["z"], 0)  # until the pivot is known
    if config.log_y and "y" in columns:
        columns["log_y"] = np.ones(len(sample), np.int8)
    data = xr.Dataset({k: ("galaxy", each) for k, each in columns.items()}, sample.catalog.coords)
    refusals.check_correlations(data, sources, source_of(sample.catalog))
    return data


def keep_loggable(sample: Sample, sources: Sources, variables: Sequence[Variable]) -> Sample:
    for part in (each.part for each in variables if each.logged):
        value = per_galaxy(sample.catalog, sources[part])
        # Noise can take a positive y below zero. An exact zero marks a failed measurement.
        above = per_galaxy(sample.catalog, sources.get("y_err_hi", sources.get("y_err", 0)))
        noisy = (part == "y") & (per_galaxy(sample.catalog, sources.get("censored", 0)) == 0)
        usable = (value != 0) & (value + 3 * above * noisy > 0)
        sample = sample.keep(usable, f"{sources[part]} not positive")
    return sample


def _wild_rows(sample: Sample, sources: Sources, config: RelationConfig) -> list[str]:
    """A warning for each axis on which some value looks like a slip rather than a galaxy."""
    notes = []
    for axis, logarithmic in ((each.part, each.logged) for each in config.variables):
        values = per_galaxy(sample.catalog, sources[axis])
        scaled = np.log(np.where(values > 0, values, np.nan)) if logarithmic else values
        low, middle, high = np.quantile(np.nan_to_num(scaled), [0.15, 0.5, 0.85])
        # Noise can take a linear y to nearly zero, which is harmless.
        distance = scaled - middle if logarithmic and axis == "y" else np.abs(scaled - middle)
        if high > low and (wild := np.flatnonzero(distance > _WILD * (high - low) / 2)).size:
            others = f", and so do {len(wild) - 1:,} more" if len(wild) > 1 else ""
            notes.append(
                f"Row {sample.catalog['row'].values[wild[0]]} lies far from all the rest in "
                f"{sources[axis]} ({values[wild[0]]:g}){others}. One wrong value can set the "
                "whole fit, so check it."
            )
    return notes
