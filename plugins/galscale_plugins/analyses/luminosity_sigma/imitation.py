"""Mocks with a fit's relations, and the photometry and errors of its galaxies."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import xarray as xr

from galscale import (
    Cuts,
    Fit,
    InputError,
    Like,
    MockRecipe,
    Plot,
    Sample,
    find_column,
    in_rounds,
    new_figure,
    numeric_sample,
    require_column,
    select,
    source_of,
)
from galscale_plugins.analyses.luminosity_sigma import mock, sample
from galscale_plugins.analyses.luminosity_sigma.config import LuminositySigmaConfig
from galscale_plugins.analyses.luminosity_sigma.population import completed, components_of
from galscale_plugins.analyses.luminosity_sigma.slices import form_of, model_of
from galscale_plugins.models.deconvolution.curves import gaussian_curves
from galscale_plugins.models.deconvolution.model import LINE, Deconvolution

_SHARED = ("population", "z_ref", "mag_pivot", "z_pivot")


def recipe(like: Like) -> MockRecipe:
    if like.deeper:
        raise InputError(
            "luminosity-sigma takes the photometry as given, so cannot go deeper. Forecast with n "
            "and errors."
        )
    known = {name: like.fit.details[name] for name in _SHARED}
    settings = like.settings(*LuminositySigmaConfig.model_fields.keys() - {"mock"}) | known
    imitation = _Imitation.of(like, completed(like.config.model_copy(update=known), []))
    size, cmass = like.fit.observed_data.sizes["galaxy"], known["population"] == "cmass"
    observe = imitation.observe if cmass else None
    return MockRecipe(
        imitation.population, None, Cuts(), size, {}, "boss" * cmass, settings, observe
    )


@dataclass(frozen=True)
class _Imitation:
    config: LuminositySigmaConfig
    model: Deconvolution
    theta: np.ndarray

    @classmethod
    def of(cls, like: Like, config: LuminositySigmaConfig) -> Self:
        data, truth = like.fit.observed_data.drop_dims("grid", errors="ignore"), like.truth
        error = data["sigma_err"].values * like.errors
        curves = gaussian_curves(data["sigma"].values, error, sample.WIDE_GRID)
        data = data.assign(
            curve=xr.DataArray(curves, {"grid": sample.WIDE_GRID}, ("galaxy", "grid")),
            sigma_err=("galaxy", error),
        )
        rates = {name.partition("_")[0] for name in truth if name.endswith("_z")}
        form = replace(form_of(config, like.fit.details["z_pivot"]), evolving=rates)
        model = model_of(data, components_of(config), form)
        return cls(config, model, np.array([truth.get(name, 0.0) for name in model.priors]))

    def population(self, n: int, rng: np.random.Generator) -> xr.Dataset:
        data, (bands, matrix) = self.model.data, sample.bands_of(self.config)
        rows, inverse = in_rounds(data.sizes["galaxy"], n, rng), np.linalg.inv(matrix)
        component, true = self.model.true_values(self.theta, rows, rng)
        columns = {name: data[name].values[rows] for name in ("z", "weight", "re_arcsec")}
        variances = np.einsum("bi,gij,bj->bg", inverse, data["covariance"].values, inverse)
        magnitudes = inverse @ data["photometry"].values.T
        for band, values, variance in zip(bands, magnitudes, variances, strict=True):
            columns |= {band: values[rows], f"{band}_err": np.sqrt(variance[rows])}
        error = data["sigma_err"].values[rows]
        columns |= {"sigma": rng.normal(true, error), "sigma_err": error}
        columns |= {"true_sigma": true, "true_component": component}
        return xr.Dataset({name: ("galaxy", each) for name, each in columns.items()})

    def observe(self, table: Sample, rng: np.random.Generator) -> Sample:
        """With the photometric errors of the mock CMASS, and errors on sigma from the real one."""
        wanted = ["z", "sigma", "mag_g", "mag_r", "mag_i"]
        wanted += ["re_arcsec"] * bool(find_column(table.catalog, "re_arcsec"))
        names = {require_column(table.catalog, name): name for name in wanted}
        found = numeric_sample(table.catalog, names)
        true = found.catalog.rename(names).drop_vars(["id", "row"], errors="ignore")
        if len(found) and not 15 < (typical := float(true["mag_i"].median())) < 27:
            raise InputError(
                f"{source_of(table.catalog)}: mag_i is typically {typical:.3g}. Give apparent ones."
            )
        seen = mock.measured(np.array([true[f"mag_{band}"] for band in "gri"]), rng)
        real = self.model.data.sortby(self.model.data["photometry"][:, 0])
        count = real.sizes["galaxy"]
        place = np.searchsorted(real["photometry"].values[:, 0], seen["mag_i"].values)
        place = (place + rng.normal(0, 0.02 * count, len(place))).astype(int)
        error = real["sigma_err"].values[count - 1 - np.abs(count - 1 - np.abs(place))]
        seen = seen.assign(true.rename({name: f"true_{name}" for name in wanted[1:5]}))
        measured = Sample(seen, table.left_out | found.left_out).assign(
            sigma=rng.normal(true["sigma"].values, error), sigma_err=error
        )
        return select(measured, mock.CUTS, rng)


def overlay(fits: Mapping[str, Fit]) -> Iterator[Plot]:
    figure = new_figure()
    axes = figure.add_subplot()
    for index, (name, fit) in enumerate(fits.items()):
        first = next(iter(fit.parameters)).removeprefix("c1_")
        c1, c2, scatter = (fit.posterior[f"{key}_{first}"].values.ravel() for key in LINE)
        magnitude = np.linspace(*np.quantile(fit.observed_data["photometry"][:, 0], [0.005, 1]))
        lines = 2.5 + c1 + c2 * (magnitude[:, None] - fit.details["mag_pivot"])
        low, middle, high = np.quantile(lines, [0.025, 0.5, 0.975], axis=1)
        axes.fill_between(magnitude, low, high, color=f"C{index}", alpha=0.4, linewidth=0)
        axes.plot(magnitude, middle, f"C{index}", label=f"{name}, z = {fit.details['z_pivot']:.3g}")
        edges = middle[:, None] + np.array([-1, 1]) * np.median(scatter)
        axes.plot(magnitude, edges, f"C{index}--", linewidth=1)
    axes.set(xlabel="apparent magnitude", ylabel="log10 of sigma / (km/s)")
    axes.legend()
    yield Plot("overlay", figure, "Each red sequence, with its 95% band and intrinsic scatter.")
