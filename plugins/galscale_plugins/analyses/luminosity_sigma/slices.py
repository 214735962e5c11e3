"""Redshift slices, and the work done on each."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import xarray as xr

from galscale import FitConfig, Floats, Sampler, Target, TaskContext, effective_weights, fit_model
from galscale_plugins.analyses.luminosity_sigma import cmass
from galscale_plugins.analyses.luminosity_sigma.config import LuminositySigmaConfig
from galscale_plugins.models.deconvolution.components import Component
from galscale_plugins.models.deconvolution.model import Deconvolution, Form
from galscale_plugins.samplers.bootstrap import resampled_peaks
from galscale_plugins.samplers.peaks import find_peaks

METHODS = ("deconvolution", "one population", "best fits, red", "best fits, all")
"""Those of section 7.2."""


def slice_edges(
    z: Floats, width: float, fewest: int, z_range: tuple[float, float] | None = None
) -> tuple[Floats, np.ndarray]:
    """The edges in redshift and in rows, once thin slices have been merged. `z` is sorted."""
    low, high = z_range or (0, np.inf)
    steps = np.unique(np.floor((z - low) / width + 1e-9))
    starts = np.round(low + steps * width, 9)
    rows = np.searchsorted(z, starts - 1e-9 * width)
    kept = [0]
    for index, row in enumerate(rows):
        enough = min(row - rows[kept[-1]], len(z) - row) >= fewest
        kept += [index] * bool(enough and starts[index] < high)
    end = min(round(starts[-1] + width, 9), high)
    return np.append(starts[kept], end), np.append(rows[kept], len(z))


def slice_names(edges: Floats) -> list[str]:
    places = next((n for n in range(2, 9) if np.allclose(edges, edges.round(n), 0, 1e-9)), 9)
    return [f"z{low:.{places}f}-{high:.{places}f}" for low, high in pairwise(edges)]


def form_of(config: LuminositySigmaConfig, z_pivot: float) -> Form:
    return Form(
        pivot=config.mag_pivot,
        z_ref=config.z_ref,
        z_pivot=z_pivot,
        membership="constant" if config.published else "photometry",
        order=config.order or ("none" if config.colours and not config.published else "scatter"),
    )


def model_of(data: xr.Dataset, components: Mapping[str, Component], form: Form) -> Deconvolution:
    """Fractions follow redshift closely, however wide the range that is fitted."""
    counts = np.diff(slice_edges(data["z"].values, 0.01, 100)[1])
    data = data.assign(slice=("galaxy", np.repeat(np.arange(len(counts)), counts)))
    data["weight"] = "galaxy", effective_weights(data["weight"].values)
    return Deconvolution(data, components, form)


@dataclass(frozen=True)
class Work:
    """Some galaxies and how to fit them. Its methods are tasks, and build their own models."""

    data: xr.Dataset
    components: Mapping[str, Component]
    form: Form
    sampler: Sampler
    config: FitConfig

    def model(self) -> Deconvolution:
        return model_of(self.data, self.components, self.form)

    def posterior(self, context: TaskContext) -> xr.Dataset:
        model = self.model()
        return fit_model(model, self.sampler, self.config.for_parameters(model.priors), context)

    def bootstrap(self, resamples: int, context: TaskContext) -> xr.Dataset:
        """The peak of the posterior in each resample of the galaxies."""
        model = self.model()
        target = Target(model, self.config.for_parameters(model.priors).priors)
        values = np.transpose(list(resampled_peaks(target, model.reweighted, resamples, context)))
        return xr.Dataset({k: ("resample", v) for k, v in zip(target.names, values, strict=True)})

    def simpler_methods(self, context: TaskContext) -> xr.Dataset:
        """c1, c2 and scatter by methods 2 to 4. Without colours, none can cut out blue galaxies."""
        red = self.data["g_minus_i"].values > cmass.RED_CUT
        coloured = red.sum() >= 30
        name, component = next(iter(self.components.items()))
        alone = {name: Component(component.m_star, component.alpha)}
        data = self.data.isel(axis=[0], other_axis=[0], galaxy=red if coloured else slice(None))
        target = Target(replace(self, data=data, components=alone).model())
        peak = target.from_normal(find_peaks(target, context)[0].position)
        lines = [
            [peak[target.names.index(f"{key}_{name}")] for key in ("c1", "c2", "scatter")],
            self._least_squares(data) if coloured else [np.nan] * 3,
            self._least_squares(self.data),
        ]
        return xr.Dataset({"line": (("method", "term"), lines)})

    def _least_squares(self, data: xr.Dataset) -> list[float]:
        positive = data["sigma"].values > 0
        x = data["photometry"].values[positive, 0] - self.form.pivot
        y = np.log10(data["sigma"].values[positive]) - self.form.zero
        line = np.linalg.lstsq(design := np.column_stack([np.ones(len(x)), x]), y)[0]
        return [*line, (y - design @ line).std()]
