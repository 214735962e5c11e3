"""One table's selected galaxies, and the changes that their values need before a fit."""

import math
from dataclasses import dataclass, field, replace

import numpy as np
import xarray as xr

from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.edges import (
    has_sharp_lower_edge,
    rounding_step,
    unrounded_limit,
)
from galscale_plugins.analyses.relation.fractional import in_dex_if_fractional
from galscale_plugins.analyses.relation.sources import Sources
from galscale_plugins.models.relation.data import Galaxies, split_normal_moments
from galscale_plugins.models.relation.steps import Selection
from galscale_plugins.observables.logarithm import Logarithm

_ROUGH_LOG_X = 0.2


@dataclass(frozen=True)
class RelationSample:
    data: xr.Dataset
    """In the model's names, with x after any logarithm."""
    sources: Sources
    left_out: dict[str, int]
    notes: list[str]
    selection: Selection = field(default_factory=Selection)

    def __len__(self) -> int:
        return self.data.sizes["galaxy"]


def adopt_edge(sample: RelationSample, part: str, config: RelationConfig) -> RelationSample:
    """Treat a visible edge in x as a limit. That is valid even if the sample was not cut there."""
    data, side = sample.data, 1 if part == "x_min" else -1
    x, error = data["x"].values, data["x_err"].values
    inward = side * (np.log(x) if config.log_x[0] else x)
    if not has_sharp_lower_edge(inward, error / x if config.log_x[0] else error):
        return sample
    edge = float(x[inward.argmin()])
    declared = side * (data[part].values if part in data else np.full(len(x), -side * math.inf))
    # Under the right limit, a few galaxies' spacing or the rounding of x separates the two.
    tenth = np.unique(side * x)[:10][-1]
    if (side * edge - declared[np.argsort(inward)[:10]]).min() <= tenth - side * edge:
        return sample
    note = edge_note(str(sample.sources["x"]), side, edge, config.limit_advice(part))
    return replace(
        sample,
        data=data.assign({part: ("galaxy", side * np.maximum(declared, side * edge))}),
        sources={**sample.sources, part: edge},
        notes=[*sample.notes, note],
    )


def edge_note(column: str, side: int, edge: float, advice: str) -> str:
    return (
        f"{column} {'starts' if side > 0 else 'ends'} abruptly at {edge:.6g}, as in a sample cut "
        "there, but no such limit was declared. It was fitted as one, since ignoring a cut biases "
        f"the slope. {advice}"
    )


def allow_for_rounding(sample: RelationSample) -> RelationSample:
    """Rounding adds to the error on x, and can move a limit by half a step."""
    data, x = sample.data, sample.data["x"].values
    if not (data["x_err"].values.any() and (step := rounding_step(x))):
        return sample
    errors = [name for name in ("x_err", "x_err_lo", "x_err_hi") if name in data]
    data = data.assign({name: np.hypot(data[name], step / math.sqrt(12)) for name in errors})
    for part, side in (("x_min", 1), ("x_max", -1)):
        if part in data and not np.ptp(data[part].values):
            limit = side * unrounded_limit(side * x, side * float(data[part][0]), step)
            data[part] = xr.full_like(data[part], limit)
            # The values in a bin that the limit cuts through lie, on average, mid-way across it.
            inward = side * data["x"]
            data["x"] = side * np.maximum(inward, (side * limit + inward + step / 2) / 2)
    return replace(sample, data=data)


def _in_dex(linear: xr.Dataset, x: str) -> xr.Dataset:
    logarithm = Logarithm(x)
    derived = logarithm.derive(linear)
    data = linear.assign({x: derived[f"log_{x}"], f"{x}_err": derived[f"log_{x}_err"]})
    for part in sorted({f"{x}_max", f"{x}_min"} & linear.keys(), key=str):
        real = linear[part].values > 0
        limit, error = logarithm.limit(linear, np.where(real, linear[part], linear[x]))
        data[part] = ("galaxy", np.where(real, limit, -math.inf))
        data["x_limit_err"] = ("galaxy", error)
    return data


def _in_dex_by_side(linear: xr.Dataset) -> xr.Dataset:
    """The ends of each error bar keep their places."""
    x = linear["x"].values
    lo = -np.log10(np.maximum(1 - linear["x_err_lo"].values / x, 0.1))
    hi = np.log10(1 + linear["x_err_hi"].values / x)
    columns = {"x_err_lo": lo, "x_err_hi": hi, "x_err": split_normal_moments(lo, hi)[1]}
    for part in {"x", "x_min", "x_max"} & linear.keys():
        value = linear[part].values
        columns[str(part)] = np.log10(value, out=np.full(len(x), -math.inf), where=value > 0)
    return linear.assign({name: ("galaxy", each) for name, each in columns.items()})


def take_log(sample: RelationSample, x: str) -> RelationSample:
    """Of the predictor that the model calls `x`."""
    linear = sample.data
    data = _in_dex_by_side(linear) if f"{x}_err_lo" in linear else _in_dex(linear, x)
    fraction = float(np.median(linear[f"{x}_err"].values / linear[x].values))
    note = (
        f"The errors on {sample.sources[x]} are typically {fraction:.0%}. Beyond "
        f"{_ROUGH_LOG_X:.0%}, their conversion to dex is rough: give log values with errors in dex."
    )
    return replace(sample, data=data, notes=sample.notes + [note] * (fraction > _ROUGH_LOG_X))


def convert_fractional_errors(sample: RelationSample) -> RelationSample:
    if not (dex := in_dex_if_fractional(Galaxies.of(sample.data))):
        return sample
    data = sample.data.drop_vars(["y_err_lo", "y_err_hi", "log_y"], errors="ignore")
    note = (
        f"The errors on {sample.sources['y']} grow with it, as fractional errors do, so they "
        "were converted to dex. Taking them as fixed would have lowered the intercept."
    )
    data = data.assign(y=("galaxy", dex[0]), y_err=("galaxy", dex[1]))
    return replace(sample, data=data, notes=[*sample.notes, note])
