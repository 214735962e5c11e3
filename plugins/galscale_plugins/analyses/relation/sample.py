"""From a user's table to the galaxies that the relation model fits."""

import math
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from galscale import (
    InputError,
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
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.edges import has_sharp_lower_edge
from galscale_plugins.analyses.relation.sources import Sources, find_sources
from galscale_plugins.observables.logarithm import Logarithm
from galscale_plugins.selections.cuts import Cuts

_FEWEST_GALAXIES = 5
_ROUGH_LOG_X = 0.2
_WILD = 12
"""In standard deviations of the other rows."""


@dataclass(frozen=True)
class RelationSample:
    data: xr.Dataset
    """In the model's names, with x after any logarithm."""
    sources: Sources
    left_out: dict[str, int]
    notes: list[str]


def select(config: RelationConfig, catalog: xr.Dataset) -> RelationSample:
    sources = find_sources(config, catalog)
    sample = numeric_sample(catalog, [each for each in sources.values() if isinstance(each, str)])
    _refuse_negative(sample.catalog, sources)
    if config.log_x:
        _refuse_logarithmic_limits(sample.catalog, sources)
    sample = Cuts(*_terms(sources)).apply(sample)
    sample = _keep_loggable(sample, sources, config)
    _refuse_degenerate(sample, sources)
    data = xr.Dataset(
        {part: ("galaxy", per_galaxy(sample.catalog, source)) for part, source in sources.items()},
        coords=sample.catalog.coords,
    )
    if "weight" in data:
        weight = data["weight"].values / data["weight"].values.max()
        # Eq. 11 keeps the count of galaxies; uneven weights carry less information than that.
        total = len(weight) if config.treatment == "published" else effective_size(weight)
        data["weight"] = ("galaxy", weight * total / weight.sum())
    selected = RelationSample(data, sources, sample.left_out, _wild_rows(sample, sources, config))
    for part in ("x_min", "x_max"):
        if getattr(config, part) != "none":
            selected = _adopt_edge(selected, part, config)
    return _take_log_x(selected) if config.log_x else selected


def _terms(sources: Sources) -> list[Term]:
    x = str(sources["x"])
    kinds: dict[str, type[LowerLimit | UpperLimit]] = {"x_min": LowerLimit, "x_max": UpperLimit}
    terms: list[Term] = [kind(x, sources[part]) for part, kind in kinds.items() if part in sources]
    return [*terms, Weight(str(sources["weight"]))] if "weight" in sources else terms


def _refuse_negative(catalog: xr.Dataset, sources: Sources) -> None:
    for part, source in sources.items():
        values = per_galaxy(catalog, source)
        if ("_err" in part or part == "weight") and len(rows := np.flatnonzero(values < 0)):
            what = "A weight" if part == "weight" else "An error"
            if not isinstance(source, str):
                raise InputError(f"{part} is {source:g}. {what} cannot be negative.")
            others = f", and {len(rows) - 1:,} more rows are negative" if len(rows) > 1 else ""
            raise InputError(
                f"{source_of(catalog)}, row {catalog['row'].values[rows[0]]}: {source} is "
                f"{values[rows[0]]:g}{others}. {what} cannot be negative: correct it, or leave "
                "it blank to skip the galaxy."
            )


def _refuse_logarithmic_limits(catalog: xr.Dataset, sources: Sources) -> None:
    x = per_galaxy(catalog, sources["x"])
    if not len(logs := np.log10(x[x > 0])):
        return
    for part in sorted(sources.keys() & {"x_min", "x_max"}):
        limit = float(np.median(per_galaxy(catalog, sources[part])))
        if 0 != limit < 10 ** logs.min() / 5 and logs.min() - 1 <= limit <= logs.max() + 1:
            raise InputError(
                f"{part} = {limit:g} looks like a logarithm, but with log_x a limit is in the "
                f"units of the column {sources['x']}. Write {10**limit:.6g}."
            )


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


def _refuse_degenerate(sample: Sample, sources: Sources) -> None:
    source = source_of(sample.catalog)
    if len(sample) < _FEWEST_GALAXIES:
        reasons = "; ".join(f"{count:,} {reason}" for reason, count in sample.left_out.items())
        raise InputError(
            f"{source}: too few rows. A fit needs {_FEWEST_GALAXIES}, and {len(sample)} are "
            f"usable{f' (left out: {reasons})' if reasons else ''}."
        )
    for axis in "xy":
        values = per_galaxy(sample.catalog, sources[axis])
        if np.ptp(values) <= 1e-12 * np.abs(values).max():
            raise InputError(
                f"{source}: {sources[axis]} is constant ({values[0]:g}), so there is no relation "
                f"to fit. Check the choice of {axis}."
            )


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


def _adopt_edge(sample: RelationSample, part: str, config: RelationConfig) -> RelationSample:
    """Treat a visible edge in x as a limit. That is valid even if the sample was not cut there."""
    data, side = sample.data, 1 if part == "x_min" else -1
    x, error = data["x"].values, data["x_err"].values
    inward = side * (np.log(x) if config.log_x else x)
    if not has_sharp_lower_edge(inward, error / x if config.log_x else error):
        return sample
    edge = float(x[inward.argmin()])
    declared = side * (data[part].values if part in data else np.full(len(x), -side * math.inf))
    # Under the right limit, a few galaxies' spacing or the rounding of x separates the two.
    tenth = np.unique(side * x)[:10][-1]
    if (side * edge - declared[np.argsort(inward)[:10]]).min() <= tenth - side * edge:
        return sample
    option = f"--{part.replace('_', '-')}"
    note = (
        f"{sample.sources['x']} {'starts' if side > 0 else 'ends'} abruptly at {edge:.6g}, as in a "
        f"sample cut there, but no such limit was declared. It was fitted as one, since ignoring "
        f"a cut biases the slope. Declare the real limit with {option}, or give {option} none."
    )
    return replace(
        sample,
        data=data.assign({part: ("galaxy", side * np.maximum(declared, side * edge))}),
        sources={**sample.sources, part: edge},
        notes=[*sample.notes, note],
    )


def _take_log_x(sample: RelationSample) -> RelationSample:
    linear, logarithm = sample.data, Logarithm("x")
    derived = logarithm.derive(linear)
    data = linear.assign(x=derived["log_x"], x_err=derived["log_x_err"])
    for part in ("x_max", "x_min"):
        if part in linear:
            real = linear[part].values > 0
            limit, error = logarithm.limit(linear, np.where(real, linear[part], linear["x"]))
            data[part] = ("galaxy", np.where(real, limit, -math.inf))
            data["x_limit_err"] = ("galaxy", error)
    fraction = float(np.median(linear["x_err"].values / linear["x"].values))
    note = (
        f"The errors on {sample.sources['x']} are typically {fraction:.0%}. Beyond "
        f"{_ROUGH_LOG_X:.0%}, their conversion to dex is rough: give log values with errors in dex."
    )
    return replace(sample, data=data, notes=sample.notes + [note] * (fraction > _ROUGH_LOG_X))
