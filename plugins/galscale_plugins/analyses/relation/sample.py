"""From a user's table to the galaxies that the relation model fits."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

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
)
from galscale_plugins.analyses.relation import refusals
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.edges import (
    has_sharp_lower_edge,
    rounding_step,
    unrounded_limit,
)
from galscale_plugins.analyses.relation.fractional import in_dex_if_fractional
from galscale_plugins.analyses.relation.sources import Sources, find_sources
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.observables.logarithm import Logarithm
from galscale_plugins.selections.cuts import Cuts

_ROUGH_LOG_X = 0.2
_WILD = 12
"""In standard deviations of the other rows."""


@dataclass(frozen=True)
class RelationSample:
    data: xr.Dataset
    """In the model's names, with x after any logarithm."""
    linear_y: bool
    """Whether y and its errors are linear, though the relation describes log10 y."""
    sources: Sources
    left_out: dict[str, int]
    notes: list[str]


def select(config: RelationConfig, catalogs: Sequence[xr.Dataset]) -> RelationSample:
    """Each table keeps its own limits and weights."""
    parts = [_select_one(config, catalog) for catalog in catalogs]
    sample = parts[0] if len(parts) == 1 else _combined(parts)
    dex = config.log_y and in_dex_if_fractional(Galaxies.of(sample.data, log_y=True))
    if dex:
        data = sample.data.drop_vars(["y_err_lo", "y_err_hi"], errors="ignore")
        note = (
            f"The errors on {sample.sources['y']} grow with it, as fractional errors do, so they "
            "were converted to dex. Taking them as fixed would have lowered the intercept."
        )
        data = data.assign(y=("galaxy", dex[0]), y_err=("galaxy", dex[1]))
        sample = replace(sample, data=data, linear_y=False, notes=[*sample.notes, note])
    refusals.check_exactness(sample.data, sample.linear_y, config)
    return sample


def _combined(parts: Sequence[RelationSample]) -> RelationSample:
    each = [Galaxies.of(part.data, part.linear_y) for part in parts]
    names = [field.name for field in fields(Galaxies) if field.name != "log_y"]
    columns = {name: ("galaxy", np.concatenate([getattr(g, name) for g in each])) for name in names}
    row = np.concatenate([part.data["row"].values for part in parts])
    table = np.repeat(np.arange(1, len(parts) + 1), list(map(len, each)))
    data = xr.Dataset(columns, {"row": ("galaxy", row), "table": ("galaxy", table)})
    sources = {key: value for part in parts for key, value in part.sources.items()}
    for key in sources.keys() & {"x_min", "x_max"}:
        if any(part.sources.get(key) != sources[key] for part in parts):
            sources[key] = "each table's limit"
    left_out = sum((Counter(part.left_out) for part in parts), Counter[str]())
    notes = [f"Table {i}: {note}" for i, part in enumerate(parts, 1) for note in part.notes]
    return RelationSample(data, parts[0].linear_y, sources, dict(left_out), notes)


def _select_one(config: RelationConfig, catalog: xr.Dataset) -> RelationSample:
    sources = find_sources(config, catalog)
    sample = numeric_sample(catalog, [each for each in sources.values() if isinstance(each, str)])
    refusals.check_columns(sample.catalog, sources, config)
    sample = Cuts(*_terms(sources)).apply(sample)
    sample = _keep_loggable(sample, sources, config)
    refusals.check_sample(sample, sources)
    data = xr.Dataset(
        {part: ("galaxy", per_galaxy(sample.catalog, source)) for part, source in sources.items()},
        coords=sample.catalog.coords,
    )
    if "weight" in data:
        weight = data["weight"].values / data["weight"].values.max()
        # Eq. 11 keeps the count of galaxies; uneven weights carry less information than that.
        total = len(weight) if config.treatment == "published" else effective_size(weight)
        data["weight"] = ("galaxy", weight * total / weight.sum())
    selected = RelationSample(
        data, config.log_y, sources, sample.left_out, _wild_rows(sample, sources, config)
    )
    for part in ("x_min", "x_max"):
        if getattr(config, part) != "none":
            selected = _adopt_edge(selected, part, config)
    selected = _allow_for_rounding(selected)
    return _take_log_x(selected) if config.log_x else selected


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


def _allow_for_rounding(sample: RelationSample) -> RelationSample:
    """Rounding adds to the error on x, and can move a limit by half a step."""
    data, x = sample.data, sample.data["x"].values
    if not (data["x_err"].values.any() and (step := rounding_step(x))):
        return sample
    data = data.assign(x_err=np.hypot(data["x_err"], step / math.sqrt(12)))
    for part, side in (("x_min", 1), ("x_max", -1)):
        if part in data and not np.ptp(data[part].values):
            limit = side * unrounded_limit(side * x, side * float(data[part][0]), step)
            data[part] = xr.full_like(data[part], limit)
            # The values in a bin that the limit cuts through lie, on average, mid-way across it.
            inward = side * data["x"]
            data["x"] = side * np.maximum(inward, (side * limit + inward + step / 2) / 2)
    return replace(sample, data=data)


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
