"""`galscale predict`: a stored fit applied to new galaxies, or to its own."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import xarray as xr

import galscale
from galscale import Fit, Floats, InputError, Result, TaskContext, losses, suggestion
from galscale_plugins.analyses.relation import refusals, stored
from galscale_plugins.analyses.relation.adjustments import RelationSample
from galscale_plugins.analyses.relation.config import RelationConfig
from galscale_plugins.analyses.relation.sample import keep_loggable, renamed, take_logs
from galscale_plugins.analyses.relation.settings import one_or_more
from galscale_plugins.analyses.relation.sources import candidate_columns, measured_sources
from galscale_plugins.analyses.relation.surveys import with_z_pivot
from galscale_plugins.models.relation.data import Galaxies
from galscale_plugins.models.relation.each_galaxy import (
    GeneralRelation,
    posterior_values,
    predicted_quantiles,
)
from galscale_plugins.models.relation.model import Relation

_FAR = 30
"""New galaxies this many sd from the fitted ones are in other units."""


def table_for(
    run: Result | str | os.PathLike[str], catalog: Any, name: str | None, mean: Any,
    settings: Mapping[str, Any],
) -> xr.Dataset:  # fmt: skip
    result = run if isinstance(run, Result) else galscale.load(run)
    fit = _chosen(result, name)
    if catalog is None and settings:
        raise InputError(f"{next(iter(settings))} describes new galaxies. Give their table too.")
    if catalog is None and "galaxies" in fit.groups:
        return _labelled(fit.groups["galaxies"], result)
    model, config = stored.rebuilt(fit, mean, GeneralRelation), _config(fit.details["variables"])
    same = result.provenance["versions"].get("galscale") == galscale.__version__
    theta = stored.draws(model, fit.posterior, same)
    if catalog is None:
        table = true_values(model, theta, config)
    else:
        given = {**fit.details["variables"], **_outdated(config, settings), **settings}
        if list(one_or_more(settings.get("x_err"))) in ([0], ["0"]):
            given["x_err"] = [0] * len(config.x)
        table = _predictions(model, theta, fit, catalog, _config(given))
    return _labelled(table, result)


def _labelled(table: xr.Dataset, result: Result) -> xr.Dataset:
    label = np.full(table.sizes["galaxy"], "mock")
    return table.assign(survey=("galaxy", label)) if result.provenance["mock"] else table


def _config(settings: Mapping[str, Any]) -> RelationConfig:
    return galscale.validate(RelationConfig, settings)


def _outdated(fitted: RelationConfig, settings: Mapping[str, Any]) -> dict[str, Any]:
    """What the fit's settings become when the new table has other columns or errors."""
    if "z" in settings and not fitted.z:
        raise InputError("The fit has no evolution, so it takes no redshifts. Leave out z.")
    found: dict[str, Any] = {"x_err": ()} if "x_err_lo" in settings else {}
    if settings.keys() & {"x", "x_err"}:
        found |= {"x_err_lo": None, "x_err_hi": None}
    if "x" in settings:
        names = galscale.listed(settings["x"])
        if len(names) != len(fitted.x):
            raise InputError(
                f"The fit's predictors are {', '.join(fitted.x)}. Give one x for each."
            )
        numbers = tuple(each if isinstance(each, float) else None for each in fitted.x_err)
        found["x_err"] = numbers if len(numbers) == len(names) else ()
        if (fitted.corr or fitted.cov) and not settings.keys() & {"corr", "cov"}:
            raise InputError("The predictors' errors are correlated. Give corr for the new names.")
    return found | ({"corr": (), "cov": ()} if settings.keys() & {"corr", "cov"} else {})


def _chosen(result: Result, name: str | None) -> Fit:
    fits = {key: fit for key, fit in result.fits.items() if "variables" in fit.details}
    if not fits:
        raise InputError(f"A run of {result.analysis} has no relation to predict from.")
    if name is not None and name not in fits:
        raise InputError(f"The run has no fit {name!r}. {suggestion(name, fits)}")
    fit = fits[name or next(iter(fits))]
    if not fit.converged:
        raise InputError("The fit did not converge, so its predictions could not be trusted.")
    return fit


def _some(theta: Floats, count: float) -> Floats:
    rows = TaskContext("predict").rng().permutation(len(theta))
    return np.asarray(theta[rows[: 8 * (int(count) // 8)]])


def true_values(model: Relation, theta: Floats, config: RelationConfig) -> xr.Dataset:
    """The posterior mean and sd of each fitted galaxy's true values."""
    # The more galaxies there are, the less the parameters' errors matter to any one.
    count = np.clip(5e5 / len(model.galaxies), 16, 1024)
    mean, sd, stray = posterior_values(model, _some(theta, count))
    columns = {"outlier_probability": stray} if model.form.outliers != "none" else {}
    for name, value, error in zip(_names(config), mean.T, sd.T, strict=True):
        columns |= {f"{name}_true": value, f"{name}_true_err": error}
    labels = {str(name): each.values for name, each in model.data.coords.items()}
    return xr.Dataset({name: ("galaxy", each) for name, each in (labels | columns).items()})


def _names(config: RelationConfig) -> list[str]:
    """A slash cannot be in a netCDF name."""
    return [("log_" * each.logged + each.column).replace("/", "_") for each in config.variables]


def _predictions(
    model: Relation, theta: Floats, fit: Fit, source: Any, config: RelationConfig
) -> xr.Dataset:
    catalog = galscale.read_catalog(source, candidate_columns(config))
    predictors = config.variables[:-1]
    sources = measured_sources(config, catalog, predictors)
    usable = galscale.numeric_sample(catalog, [s for s in sources.values() if isinstance(s, str)])
    refusals.check_columns(usable.catalog, sources, config.model_copy(update={"any_scale": True}))
    usable = keep_loggable(usable, sources, predictors)
    if not len(usable):
        raise InputError(
            f"{galscale.source_of(catalog)}: no row is usable ({losses(usable.left_out)})."
        )
    sample = take_logs(RelationSample(renamed(usable, sources, config), sources, {}, []), config)
    if "z" in sources:
        sample = with_z_pivot(sample, fit.details["z_pivot"])
    new = Galaxies.of(sample.data.assign(y=0 * sample.data["x"]))
    outside = _outside(model.galaxies, new, sample, galscale.source_of(catalog))
    low, middle, high = predicted_quantiles(
        model, _some(theta, np.clip(1e6 / len(new), 64, 2048)), new
    ).T
    size, rows, y = catalog.sizes["galaxy"], usable.catalog["row"].values - 1, _names(config)[-1]
    table = xr.Dataset({"row": ("galaxy", np.arange(1, size + 1))})
    if column := galscale.find_column(catalog, "id"):
        table["id"] = ("galaxy", catalog[column].values.astype(str))
    for each, name in zip(predictors, _names(config), strict=False):
        given = galscale.number_column(catalog, str(sources[each.part]))
        table[name.removeprefix("log_" * each.logged)] = ("galaxy", given)
    found = {"": middle, "_err": (high - low) / 2, "_q16": low, "_q84": high}
    for end, values in found.items():
        table[f"{y}_pred{end}"] = ("galaxy", np.full(size, np.nan))
        table[f"{y}_pred{end}"].values[rows] = values
    return table.assign(extrapolated=("galaxy", np.isin(np.arange(size), rows[outside])))


def _outside(fitted: Galaxies, new: Galaxies, sample: RelationSample, source: str) -> np.ndarray:
    """Which new galaxies lie beyond the fitted ones, in a predictor or in redshift."""
    known, asked = fitted.values()[:, :-1], new.values()[:, :-1]
    far = np.abs(asked - asked.clip(known.min(axis=0), known.max(axis=0))) / known.std(axis=0)
    if far.max() > _FAR:
        row, column = np.unravel_index(far.argmax(), far.shape)
        raise InputError(
            f"{source}, row {sample.data['row'].values[row]}: "
            f"{sample.sources[new.variables[column]]} gives {asked[row, column]:.4g}, but the fit "
            f"spans {known[:, column].min():.4g} to {known[:, column].max():.4g}. Check its units."
        )
    errors = np.column_stack([new.x_err, new.others_err]) / known.std(axis=0)
    if errors.max() > _FAR:
        row, column = np.unravel_index(errors.argmax(), errors.shape)
        raise InputError(
            f"{source}, row {sample.data['row'].values[row]}: the error on "
            f"{sample.sources[new.variables[column]]} is {errors.max():.3g} times the spread of "
            "the fitted galaxies. Check its units."
        )
    later = (new.epoch < fitted.epoch.min()) | (new.epoch > fitted.epoch.max())
    return np.asarray(far.any(axis=1) | later)
