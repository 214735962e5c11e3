"""From a user's table to the galaxies that the relation model fits."""

import math

import numpy as np
import xarray as xr

from galscale import (
    LowerLimit,
    Sample,
    Term,
    UpperLimit,
    Weight,
    effective_size,
    numeric_sample,
    per_galaxy,
    source_of,
)
from galscale_plugins.analyses.relation import adjustments, refusals
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.sources import Sources, carried_floor, find_sources
from galscale_plugins.models.relation.data import epoch_of
from galscale_plugins.selections.cuts import Cuts

_WILD = 12
"""In standard deviations of the other rows."""


def select(config: RelationConfig, catalog: xr.Dataset, alone: bool = True) -> RelationSample:
    """The usable rows of one table. Unless it is fitted `alone`, a single one will do."""
    sources = find_sources(config, catalog)
    sample = numeric_sample(catalog, [each for each in sources.values() if isinstance(each, str)])
    refusals.check_columns(sample.catalog, sources, config)
    if config.x_min is None and isinstance(limit := sources.get("x_min"), str):
        floor = carried_floor(catalog, str(sources["x"]))
        sample = sample.assign(**{limit: np.maximum(sample.catalog[limit].values, floor)})
    sample = Cuts(*_terms(sources)).apply(sample)
    sample = _keep_loggable(sample, sources, config)
    fewest = refusals.FEWEST_GALAXIES if alone else 1
    refusals.check_count(source_of(catalog), len(sample), sample.left_out, fewest)
    notes = _wild_rows(sample, sources, config)
    selected = RelationSample(_renamed(sample, sources, config), sources, sample.left_out, notes)
    if len(sample) >= refusals.FEWEST_GALAXIES:
        refusals.check_sample(sample, sources)
        for part in ("x_min", "x_max"):
            if getattr(config, part) != "none":
                selected = adjustments.adopt_edge(selected, part, config)
    selected = adjustments.allow_for_rounding(selected)
    selected = adjustments.take_log_x(selected) if config.log_x else selected
    return adjustments.convert_fractional_errors(selected) if config.log_y else selected


def choose_pivot(given: float | None, sample: RelationSample, log_x: bool = False) -> float:
    x = sample.data["x"].values
    if given is None:
        return round(float(np.median(x)), 2 - math.floor(math.log10(x.std())))
    refusals.check_pivot(given, x, log_x)
    return given


def _renamed(sample: Sample, sources: Sources, config: RelationConfig) -> xr.Dataset:
    columns = {part: per_galaxy(sample.catalog, source) for part, source in sources.items()}
    if "weight" in columns:
        weight = columns["weight"] / columns["weight"].max()
        # Eq. 11 keeps the count of galaxies; uneven weights carry less information than that.
        total = len(weight) if config.treatment == "published" else effective_size(weight)
        columns["weight"] = weight * total / weight.sum()
    if "z" in columns:
        columns["epoch"] = epoch_of(columns["z"], 0)  # until the pivot is known
    if config.log_y:
        columns["log_y"] = np.ones(len(sample), np.int8)
    return xr.Dataset({k: ("galaxy", each) for k, each in columns.items()}, sample.catalog.coords)


def _terms(sources: Sources) -> list[Term]:
    x = str(sources["x"])
    kinds: dict[str, type[LowerLimit | UpperLimit]] = {"x_min": LowerLimit, "x_max": UpperLimit}
    terms: list[Term] = [kind(x, sources[part]) for part, kind in kinds.items() if part in sources]
    return [*terms, Weight(str(sources["weight"]))] if "weight" in sources else terms


def _keep_loggable(sample: Sample, sources: Sources, config: RelationConfig) -> Sample:
    if config.log_x:
        positive = per_galaxy(sample.catalog, sources["x"]) > 0
        sample = sample.keep(positive, f"{sources['x']} not positive")
    if config.log_y:
        # Noise can take a positive quantity below zero. An exact zero marks a failed measurement.
        y = per_galaxy(sample.catalog, sources["y"])
        above = per_galaxy(sample.catalog, sources.get("y_err_hi", sources.get("y_err", 0)))
        sample = sample.keep((y != 0) & (y + 3 * above > 0), f"{sources['y']} not positive")
    return sample


def _wild_rows(sample: Sample, sources: Sources, config: RelationConfig) -> list[str]:
    """A warning for each axis on which some value looks like a slip rather than a galaxy."""
    notes = []
    for axis, logarithmic in (("x", config.log_x), ("y", config.log_y)):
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
